package check

import (
	"maps"
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
)

// Options are what a script's meaning depends on beside its text.
type Options struct {
	Builtins    map[string]Builtin
	Unsupported map[string]string      // functions of DAPHNE that are left out, and their features
	Args        map[string]syntax.Expr // the values of $names
	ImportPaths map[string][]string

	// Interactive keeps all variables of the top level alive, for later pieces.
	Interactive bool
}

// A Checker checks a script, whole or piece by piece.
type Checker struct {
	options   Options
	top       *body
	importing []string // the files in the course of being imported
	depth     int      // the nesting of all the functions that are being typed

	// lateTypes is set once a builtin has given a value type that is known only
	// while running, as that of a file is.
	lateTypes bool
}

// A body is the state of checking one function, or the top level of one file.
type body struct {
	*Checker
	fn        *Func
	def       *syntax.Def // nil at the top level
	variables *variableTable
	functions *functionTable
	visible   int // how many of the functions were defined before this point
	imports   importState
	out       []*Stmt
	returned  bool // whether every path to this point has returned

	loops         map[syntax.Pos]*loopState
	innermostLoop *loopState // around this point, or nil
}

// New returns a checker that has seen nothing yet.
func New(options Options) *Checker {
	c := &Checker{options: options}
	c.top = c.newBody(&Func{}, nil, newFunctionTable())
	return c
}

func (c *Checker) newBody(fn *Func, def *syntax.Def, functions *functionTable) *body {
	return &body{Checker: c, fn: fn, def: def, variables: newVariableTable(), functions: functions, loops: map[syntax.Pos]*loopState{}}
}

// Check checks the next piece of the top level. After an error, it is as if
// that piece had never been seen.
func (c *Checker) Check(script []syntax.Stmt) (*Func, error) {
	b := *c.top
	c.importing = nil
	c.depth = 0
	start := b.variables.mark()
	if err := syntax.Catch(func() { b.statements(script) }); err != nil {
		b.variables.rewind(start)
		b.functions.truncate(c.top.visible)
		return nil, err
	}
	var kept []int
	for _, v := range b.variables.byName {
		if c.options.Interactive && v.typ.Kind != Scalar {
			kept = append(kept, v.slot)
		}
	}
	b.fn.Body, _ = markLastUses(b.out, kept)
	b.out = nil
	c.top = &b
	return b.fn, nil
}

// Resume says what the top level's slots hold after a piece has failed midway.
// The zero Type stands for nothing.
func (c *Checker) Resume(holds func(slot int) Type) {
	survivors := newVariableTable()
	for name, v := range c.top.variables.byName {
		v.typ = holds(v.slot)
		if v.typ.Kind != Any {
			survivors.set(name, v)
		}
	}
	c.top.variables = survivors
}

func fail(pos syntax.Pos, format string, args ...any) {
	syntax.Fail(syntax.Parsing, pos, format, args...)
}

func (b *body) emit(code ...*Stmt) { b.out = append(b.out, code...) }

func (b *body) newSlot() int {
	b.fn.Slots++
	return b.fn.Slots - 1
}

func (b *body) statements(list []syntax.Stmt) {
	for _, s := range list {
		b.statement(s)
	}
}

// alternative checks code that may or may not run, and returns it. The variables
// stay as they were; it returns the new types of those that the code changes.
func (b *body) alternative(check func()) (code []*Stmt, changed map[string]Type) {
	outer := b.out
	start := b.variables.mark()
	b.out = nil
	check()
	code = b.out
	b.out = outer
	return code, b.variables.rewind(start)
}

// statement checks a statement, which may be nil, and emits its code.
func (b *body) statement(stmt syntax.Stmt) {
	switch s := stmt.(type) {
	case *syntax.Assign:
		b.assign(s)
	case *syntax.Compound:
		start := b.variables.mark()
		b.statements(s.Body)
		// Its own variables die, and the outer ones keep their new types.
		b.variables.setTypes(b.variables.rewind(start))
	case *syntax.If:
		b.branch(s)
	case *syntax.While:
		b.whileLoop(s)
	case *syntax.For:
		b.forLoop(s)
	case *syntax.Return:
		b.ret(s)
	case *syntax.Def:
		b.define(s)
	case *syntax.Import:
		b.importAll(s)
	}
}

// number checks an expression that is used as one number.
func (b *body) number(x syntax.Expr, what string) *Expr {
	value := b.value(x)
	if t := value.Type(); t.Kind.HoldsMatrices() || t.Value == Str {
		syntax.Fail(syntax.Typing, value.Pos, "%s must be a number, not %v", what, t)
	}
	return value
}

// slotFor returns the slot in which a name takes a value of type t. It makes the
// variable if there is none.
func (b *body) slotFor(name *syntax.Name, t Type) int {
	v, exists := b.variables.byName[name.Name]
	if v.readOnly {
		fail(name.Pos, "%s counts its loop, and cannot be assigned to", name.Name)
	}
	if !exists {
		v.slot = b.newSlot()
	}
	v.typ = t
	b.variables.set(name.Name, v)
	return v.slot
}

func assignment(pos syntax.Pos, slot int, value *Expr) *Stmt {
	return &Stmt{Pos: pos, Slots: []int{slot}, Exprs: []*Expr{value}}
}

func (b *body) assign(s *syntax.Assign) {
	value := b.expr(s.Value)
	if len(s.Targets) == 0 {
		b.emit(&Stmt{Pos: s.Pos, Exprs: []*Expr{value}})
		return
	}
	b.needResults(value, len(s.Targets))
	if index, ok := s.Targets[0].(*syntax.Index); ok && len(s.Targets) == 1 {
		b.update(index, value)
		return
	}
	all := &Stmt{Pos: s.Pos, Exprs: []*Expr{value}}
	b.emit(all)
	for i, target := range s.Targets {
		if name, ok := target.(*syntax.Name); ok {
			all.Slots = append(all.Slots, b.slotFor(name, value.Types[i]))
			continue
		}
		all.Slots = append(all.Slots, b.newSlot())
		b.update(target.(*syntax.Index), &Expr{Pos: s.Pos, Types: value.Types[i : i+1], Slot: all.Slots[i]})
	}
}

// update checks X[...] = value as X = update(..., value, X). X comes last so
// that this is its last use, and it can be changed in place.
func (b *body) update(target *syntax.Index, value *Expr) {
	call := b.index(UpdateName, target, value)
	b.needResults(call, 1)
	slot := b.slotFor(target.X.(*syntax.Name), call.Type())
	b.emit(assignment(target.Pos, slot, call))
}

func (b *body) branch(s *syntax.If) {
	stmt := &Stmt{Pos: s.Pos, Kind: If, Exprs: []*Expr{b.number(s.Cond, "a condition")}}
	returnedBefore := b.returned
	var then, otherwise map[string]Type
	stmt.Body, then = b.alternative(func() { b.statement(s.Then) })
	thenReturned := b.returned
	b.returned = returnedBefore
	stmt.Else, otherwise = b.alternative(func() { b.statement(s.Else) })
	elseReturned := b.returned
	b.returned = thenReturned && elseReturned
	b.emit(stmt)
	switch {
	case elseReturned:
		b.variables.setTypes(then)
	case thenReturned:
		b.variables.setTypes(otherwise)
	default:
		b.joinBranches(s.Pos, then, otherwise)
	}
}

// joinBranches gives one type to each variable that either branch of an if changes.
func (b *body) joinBranches(pos syntax.Pos, then, otherwise map[string]Type) {
	typeAfter := func(branch map[string]Type, name string) Type {
		if t, changed := branch[name]; changed {
			return t
		}
		return b.variables.byName[name].typ
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(then)), maps.Keys(otherwise))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		x, y := typeAfter(then, name), typeAfter(otherwise, name)
		switch {
		case x.Fits(y):
			b.variables.setType(name, join(x, y))
		case b.widenForBranches(name, x, y):
			b.variables.setType(name, Type{x.Kind, Promote(x.Value, y.Value)})
		default:
			fail(pos, "after this if, %s is %v or %v, but it must have one type", name, x, y)
		}
	}
}

func (v variable) read(pos syntax.Pos) *Expr {
	return &Expr{Pos: pos, Types: []Type{v.typ}, Slot: v.slot}
}
