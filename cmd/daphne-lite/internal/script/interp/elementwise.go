package interp

import (
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func castTo(c *call) value {
	// A list cannot be cast. It comes here only to have its type checked, which the rule has done.
	if v := c.args[0]; v.Kind == check.List {
		return v.retain()
	}
	if c.results[0].Kind == check.Frame {
		return c.splitIntoColumns(c.args[0])
	}
	return c.cast(c.args[0], c.results[0])
}

func elementwise(code op.Code) func(*call) value {
	return func(c *call) value {
		t := c.typ()
		switch operands := promoted(c.given); {
		case operands == check.Str:
			return c.onText(code)
		case (code == op.And || code == op.Or) && operands.IsFloat():
			t = operands
			for i, v := range c.args { // a float is true if it does not truncate to 0
				like := check.Type{Kind: v.Kind, Value: t}
				c.args.set(i, c.compute(like, op.Abs, t, v))
				c.args.set(i, c.compute(like, op.Ge, t, c.args[i], numberValue(t, op.Of(1.0))))
			}
		}
		return c.compute(c.results[0], code, t, c.args...)
	}
}

// compute applies code to numbers in the value type t.
func (c *call) compute(result check.Type, code op.Code, t check.ValueType, args ...value) value {
	if c.computesAtOnce(result.Kind, code, t, args) {
		var numbers [2]op.Scalar
		for i, v := range args {
			numbers[i] = c.number(v)
		}
		switch n, ok := applyToNumbers(code, cellType(t), numbers[0], numbers[len(args)-1]); {
		case ok && result.Kind == check.Matrix && c.in.roundsTwoWays(code, cellType(t)):
			return value{Type: result, bits: c.applyToCell(code, numbers[0].To(cellType(t))).Bits()}
		case ok:
			return value{Type: result, bits: numberValue(result.Value, n).bits}
		case result.Kind == check.Scalar: // a matrix fails only if it is used
			c.must(kernels.OutsideDomain(code))
		}
	}
	return c.pendingMap(result, c.mapped(code, t, args), args)
}

// applyToNumbers applies code in type t to its first and last operands, which may be the same one.
// It reports false if they are outside its domain.
func applyToNumbers(code op.Code, t op.Type, first, last op.Scalar) (op.Scalar, bool) {
	numbers := [...]op.Scalar{first.To(t), last.To(t)}
	if code.Domain(t).Excludes(numbers[1].Float64()) {
		return numbers[1], false
	}
	return code.Apply(numbers[:code.Arity()]...), true
}

// mapped returns the expression that applies code to numbers in the value type t.
func (c *call) mapped(code op.Code, t check.ValueType, args []value) *kernels.Expr {
	var operands [2]*kernels.Expr
	for i, v := range args {
		if v.ref == nil {
			operands[i] = c.constant(i, v.number().To(cellType(t)))
		} else {
			operands[i] = kernels.Cast(c.cells(v), cellType(t))
		}
	}
	return c.memo.apply(code, operands)
}

func logarithm(c *call) value {
	t := c.typ()
	for i, v := range c.args {
		c.args.set(i, c.compute(check.Type{Kind: v.Kind, Value: t}, op.Ln, t, v))
	}
	return c.compute(c.results[0], op.Div, t, c.args...)
}

// broadcasting checks that two matrices stretch to one shape, so that the error can
// name the operator.
func broadcasting(run func(*call) value) func(*call) value {
	stretch := func(m, n int) bool { return m == n || m == 1 || n == 1 }
	return func(c *call) value {
		if c.args[0].Kind == check.Matrix && c.args[1].Kind == check.Matrix {
			if a, b := c.shape(0), c.shape(1); !stretch(a.Rows, b.Rows) || !stretch(a.Cols, b.Cols) {
				c.fail("%s on %v and %v: %w", describe(c.Expr), a, b, kernels.ErrShape)
			}
		}
		return run(c)
	}
}

// isNaN also takes strings, none of which is nan.
func isNaN(c *call) value {
	switch v := c.args[0]; {
	case v.Value != check.Str:
		return c.compute(c.results[0], op.IsNaN, c.typ(), v)
	case v.Kind == check.Matrix:
		return c.give(kernels.Fill(op.Of[int64](0), c.shape(0)))
	default:
		return value{Type: c.results[0]}
	}
}

func outer(run func(*call) value) func(*call) value {
	return func(c *call) value {
		if c.shape(0).Cols != 1 || c.shape(1).Rows != 1 {
			c.fail("%s takes a column and a row, not %v and %v: %w", c.Name, c.shape(0), c.shape(1), kernels.ErrShape)
		}
		return run(c)
	}
}

func choose(c *call) value {
	if c.args[0].Kind == check.Scalar {
		chosen := c.args[1]
		if !c.flag(0, false) {
			chosen = c.args[2]
		}
		if chosen.Kind.HoldsMatrices() {
			return chosen.retain()
		}
		return c.cast(chosen, c.results[0])
	}
	for i := 1; i <= 2; i++ {
		if c.args[i].Kind == check.Matrix && c.shape(i) != c.shape(0) {
			c.fail("choose from %v by %v: %w", c.shape(i), c.shape(0), kernels.ErrShape)
		}
	}
	return c.give(kernels.Where(c.expr(0), c.as(1), c.as(2)))
}

// unary and binary are builtins that are expressions in the result's value type.
func unary(f func(x *kernels.Expr) *kernels.Expr) func(*call) value {
	return func(c *call) value { return c.give(f(c.as(0))) }
}

func binary(f func(a, b *kernels.Expr) *kernels.Expr) func(*call) value {
	return func(c *call) value { return c.give(f(c.as(0), c.as(1))) }
}

// axisAt returns the axis that argument i gives, or All if it is left out.
func (c *call) axisAt(i int) op.Axis {
	switch {
	case !c.has(i):
		return op.All
	case c.int(i) == 0:
		return op.PerRow
	case c.int(i) != 1:
		c.must(badAxis(c.Expr, c.int(i)))
	}
	return op.PerCol
}

func aggregate(f func(op.Axis, *kernels.Expr) *kernels.Expr) func(*call) value {
	return func(c *call) value {
		axis := c.axisAt(1)
		return c.give(f(axis, c.as(0)))
	}
}

func sum(axis op.Axis, x *kernels.Expr) *kernels.Expr { return kernels.Reduce(op.Add, axis, x) }

func product(axis op.Axis, x *kernels.Expr) *kernels.Expr { return kernels.Reduce(op.Mul, axis, x) }

// extreme is aggMin or aggMax. They pass over NaN, and give it only if there is
// nothing else. For no cells at all they give the identity of the second code.
func extreme(code, ofNone op.Code) func(*call) value {
	return func(c *call) value {
		axis := c.axisAt(1)
		x := c.as(0)
		if x.Shape().Cells() > 0 {
			return c.give(kernels.Reduce(code, axis, x))
		}
		// Sizes show as unsigned, so the greatest of none is 0, as it is for ui64.
		if c.typ() == check.Size && ofNone == op.MaxLeft {
			x = convert(x, check.UI64)
		}
		return c.give(kernels.Reduce(ofNone, axis, x))
	}
}

func position(code op.Code) func(*call) value {
	return func(c *call) value { return c.give(kernels.ArgReduce(code, c.axisAt(1), c.expr(0))) }
}

func scan(code op.Code) func(*call) value {
	return unary(func(x *kernels.Expr) *kernels.Expr { return kernels.Scan(code, x) })
}

func sparsity(c *call) value {
	return c.give(kernels.Mean(op.All, kernels.Cast(convert(c.expr(0), check.Bool), op.Float64)))
}
