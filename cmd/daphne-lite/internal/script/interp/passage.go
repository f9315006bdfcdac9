package interp

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
)

// A passage is consecutive statements whose indexed assignments may wait as edits until
// its end. It starts and ends with a statement that has one, and may have branches and
// innermost loops. Once it has assigned to a part of a variable, it only indexes that
// variable or asks for its size. So no other builtin, function or variable ever meets a
// matrix that has edits, and what follows the passage fuses as if none had waited.
type passage struct {
	updates int                  // indexed assignments
	targets map[int]bool         // the slots that they assign to
	loops   map[*check.Stmt]bool // that have some
	nested  int                  // branches around the statement in hand
}

// findPassage returns the passage with which code starts, and the number of its statements.
// That is 0 if no assignment would have another to wait for.
func findPassage(code []*check.Stmt) (p *passage, length int) {
	p = &passage{targets: map[int]bool{}, loops: map[*check.Stmt]bool{}}
	for i, s := range code {
		before := p.updates
		if !p.admit(s, false) || p.updates == 0 {
			break
		}
		if p.updates > before && (p.updates > 1 || len(p.loops) > 0) {
			length = i + 1
		}
	}
	return p, length
}

// admit adds s to the passage, and reports whether it may be there.
func (p *passage) admit(s *check.Stmt, inLoop bool) bool {
	if slices.ContainsFunc(s.Exprs, p.takesTarget) {
		return false
	}
	switch s.Kind {
	case check.Assign:
		if isUpdate(s) {
			p.updates++
			p.targets[s.Slots[0]] = true
		}
		return true
	case check.Drop:
		return true
	case check.If:
		// Each branch of a chain looks for a passage, and must not walk all the later ones.
		const mostNested = 16
		p.nested++
		defer func() { p.nested-- }()
		return p.nested <= mostNested && p.admitAll(s.Body, inLoop) && p.admitAll(s.Else, inLoop)
	case check.For, check.While, check.Do:
		before := p.updates
		if inLoop || !p.admitAll(s.Body, true) {
			return false
		}
		if p.updates > before {
			p.loops[s] = true
		}
		// The next turn meets the edits of this one.
		next := passage{targets: p.targets}
		return !slices.ContainsFunc(s.Exprs, p.takesTarget) && next.admitAll(s.Body, true)
	default:
		return false
	}
}

// isUpdate reports whether s is an indexed assignment, which check makes a statement of its own.
func isUpdate(s *check.Stmt) bool { return s.Exprs[0].Name == check.UpdateName }

func (p *passage) admitAll(code []*check.Stmt, inLoop bool) bool {
	return !slices.ContainsFunc(code, func(s *check.Stmt) bool { return !p.admit(s, inLoop) })
}

// takesTarget reports whether x uses a target in a way that knows nothing of edits.
func (p *passage) takesTarget(x *check.Expr) bool {
	if x == nil {
		return false
	}
	if x.IsVariable() {
		return p.targets[x.Slot]
	}
	args := x.Args
	if b, ok := x.Builtin.(*builtin); ok && b.knowsEdits && args[len(args)-1].IsVariable() {
		args = args[:len(args)-1]
	}
	return slices.ContainsFunc(args, p.takesTarget)
}

// passage compiles the statements of p.
func (in *Interpreter) passage(p *passage, code []*check.Stmt, echo bool) statement {
	in.within = p
	var steps []statement
	for _, s := range code {
		steps = append(steps, in.statement(s, echo))
	}
	in.within = nil
	body := inOrder(steps)
	return func(f valueList) bool {
		body(f)
		in.store.flushEdits()
		in.store.gathering.loop = nil
		return false
	}
}
