package interp

import (
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A statement reports whether it has returned from its function.
type statement func(valueList) bool

// An expression returns its first result. If it has several, Interpreter.results
// has them all.
type expression func(valueList) value

// sequence compiles statements. With echo, the values of bare expressions are printed.
func (in *Interpreter) sequence(code []*check.Stmt, echo bool) statement {
	var body []statement
	code = nestBinds(code)
	for len(code) > 0 {
		var p *passage
		length := 0
		if in.within == nil {
			p, length = findPassage(code)
		}
		if length > 0 {
			body = append(body, in.passage(p, code[:length], echo))
		} else {
			body = append(body, in.statement(code[0], echo))
		}
		code = code[max(length, 1):]
	}
	return inOrder(body)
}

func inOrder(body []statement) statement {
	if len(body) == 1 {
		return body[0]
	}
	return func(f valueList) bool {
		for _, s := range body {
			if s(f) {
				return true
			}
		}
		return false
	}
}

func (in *Interpreter) statement(s *check.Stmt, echo bool) statement {
	switch s.Kind {
	case check.Assign:
		return in.assign(s, echo)
	case check.Drop:
		return func(f valueList) bool {
			for _, slot := range s.Slots {
				f.set(slot, value{})
			}
			return false
		}
	case check.DropOthers:
		return dropOthers(s.Slots)
	case check.If:
		test := in.need(s.Exprs[0])
		then, otherwise := in.sequence(s.Body, false), in.sequence(s.Else, false)
		return func(f valueList) bool {
			if isTrue(test.of(f)) {
				return then(f)
			}
			return otherwise(f)
		}
	case check.For:
		return in.forLoop(s)
	case check.Return:
		values := in.expressions(s.Exprs)
		return func(f valueList) bool {
			base := in.push(values, f)
			in.results = append(in.results[:0], in.stack[base:]...)
			in.stack = in.stack[:base]
			return true
		}
	default:
		return in.whileLoop(s)
	}
}

// dropOthers frees all variables but the scalars and those in some sorted slots.
func dropOthers(kept []int) statement {
	return func(f valueList) bool {
		for slot, v := range f {
			if v.Kind != check.Matrix && !v.Kind.HoldsMatrices() {
				continue
			}
			if _, isKept := slices.BinarySearch(kept, slot); !isKept {
				f.set(slot, value{})
			}
		}
		return false
	}
}

// poll abandons the script if it has been interrupted.
func (in *Interpreter) poll(pos syntax.Pos) {
	if in.interrupted.Load() {
		in.must(pos, in.ctx.Err())
	}
}

func (in *Interpreter) assign(s *check.Stmt, echo bool) statement {
	x := in.expression(s.Exprs[0])
	resultCount := len(s.Exprs[0].Types)
	if len(s.Slots) == 1 {
		slot := s.Slots[0]
		return func(f valueList) bool {
			f.set(slot, x(f))
			return false
		}
	}
	at := in.at(s.Pos)
	return func(f valueList) bool {
		first := x(f)
		if resultCount <= 1 {
			in.results = append(in.results[:0], first)[:resultCount]
		}
		for i, v := range in.results {
			if s.Slots != nil {
				f.set(s.Slots[i], v)
				continue
			}
			if echo {
				shown := at.dressed(at.outward(v))
				at.print(in.options.Stdout, shown, true)
				shown.release()
			}
			v.release()
		}
		return false
	}
}

// A need is an expression whose value the interpreter must know, such as a condition.
type need struct {
	cursor
	compute    expression
	isDeadline bool
}

func (in *Interpreter) need(x *check.Expr) *need {
	compute := in.expression(x)
	return &need{in.at(x.Pos), compute, mapsMatrix(x)}
}

// of returns the number that the expression gives.
func (n *need) of(f valueList) op.Scalar { return n.meet(n.compute(f)) }

// meet returns a value that the expression has given, and which it takes over, as a number.
func (n *need) meet(v value) op.Scalar {
	if n.isDeadline && v.matrix() == nil {
		n.in.store.deadline()
	}
	if v.ref == nil {
		return v.number()
	}
	defer v.release()
	return n.number(v)
}

func isTrue(n op.Scalar) bool { return n.Float64() != 0 }

func (in *Interpreter) expressions(list []*check.Expr) (compiled []expression) {
	for _, x := range list {
		compiled = append(compiled, in.expression(x))
	}
	return compiled
}

// push puts the values of expressions on the stack, and returns where they start.
func (in *Interpreter) push(list []expression, f valueList) int {
	base := len(in.stack)
	for _, x := range list {
		v := x(f)
		in.stack = append(in.stack, v)
	}
	return base
}

func (in *Interpreter) expression(x *check.Expr) expression {
	switch {
	case x == nil:
		return func(valueList) value { return value{} }
	case x.Literal != nil:
		v := literal(x)
		return func(valueList) value { return v }
	case x.IsVariable() && x.Last:
		// The variable hands over its hold, so that the matrix can be written over.
		return func(f valueList) value {
			v := f[x.Slot]
			f[x.Slot] = value{}
			return v
		}
	case x.IsVariable():
		slot := x.Slot
		return func(f valueList) value { return f[slot].retain() }
	case x.Builtin != nil:
		return in.builtinCall(x, false)
	}
	args := in.expressions(x.Args)
	return func(f valueList) value { return in.invoke(x, in.push(args, f)) }
}

func literal(x *check.Expr) value {
	switch t := x.Type().Value; {
	case t == check.Str:
		return textValue(x.Literal.Text)
	case t.IsFloat():
		return numberValue(t, op.Of(math.Float64frombits(x.Literal.Bits)))
	default:
		return value{Type: scalarOf(t), bits: x.Literal.Bits}
	}
}
