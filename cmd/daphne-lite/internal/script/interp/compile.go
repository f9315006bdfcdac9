package interp

import (
	"errors"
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
		test := in.condition(s.Exprs[0])
		then, otherwise := in.sequence(s.Body, false), in.sequence(s.Else, false)
		return func(f valueList) bool {
			if test(f) {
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

func (in *Interpreter) whileLoop(s *check.Stmt) statement {
	test := in.condition(s.Exprs[0])
	body := in.sequence(s.Body, false)
	l := in.newLoop(s)
	return func(f valueList) bool {
		for skipTest := s.Kind == check.Do; skipTest || test(f); skipTest = false {
			in.pause(l)
			if body(f) {
				return true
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

func (in *Interpreter) number(x *check.Expr) func(valueList) op.Scalar {
	compute := in.expression(x)
	at := in.at(x.Pos)
	isDeadline := mapsMatrix(x)
	return func(f valueList) op.Scalar {
		v := compute(f)
		if v.ref == nil {
			if isDeadline {
				in.store.deadline()
			}
			return v.number()
		}
		defer v.release()
		return at.number(v)
	}
}

func (in *Interpreter) condition(x *check.Expr) func(valueList) bool {
	number := in.number(x)
	return func(f valueList) bool { return number(f).Float64() != 0 }
}

func (in *Interpreter) forLoop(s *check.Stmt) statement {
	var bounds []func(valueList) op.Scalar
	for _, x := range s.Exprs {
		if x != nil {
			bounds = append(bounds, in.number(x))
		}
	}
	body := in.sequence(s.Body, false)
	slot := s.Slots[0]
	l := in.newLoop(s)
	if !reads(s.Body, slot) {
		l.triesLeft = recordingTries
	}
	return func(f valueList) bool {
		from, to := bounds[0](f).Int64(), bounds[1](f).Int64()
		step := int64(1)
		if len(bounds) > 2 {
			step = bounds[2](f).Int64()
		} else if to < from {
			step = -1
		}
		// The steps are counted in a uint64, because a counter that is compared with
		// the end would overflow when the end is the largest or smallest int64.
		distance, stride := uint64(to-from), uint64(step)
		switch {
		case step == 0:
			in.must(s.Pos, errors.New("the step of a loop must not be 0"))
		case from != to && (to < from) != (step < 0):
			return false
		case step < 0:
			distance, stride = -distance, -stride
		}
		for left := distance / stride; ; left-- {
			in.pause(l)
			f[slot] = value{Type: scalarOf(check.SI64), bits: uint64(from)}
			var returned bool
			if in.store.wantsRecording(l, left) {
				returned, left = in.recordTurn(l, body, f, left)
			} else {
				returned = body(f)
			}
			if returned || left == 0 {
				return returned
			}
			from += step
		}
	}
}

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
