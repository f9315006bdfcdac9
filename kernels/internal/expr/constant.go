package expr

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the rewrites of matrices that take no memory.

// An assumption is that an array is constant, so that a graph has its values in place of it.
type assumption struct {
	array  *array.Array
	values alloc.Constant
}

// constantOf returns the values of a if they take no memory, and notes that g relies on them.
func (g *Graph) constantOf(a *array.Array) (alloc.Constant, bool) {
	k, ok := a.Constant()
	if ok {
		g.assumed = append(g.assumed, assumption{a, k})
	}
	return k, ok
}

// Current reports whether g still stands for the expressions that it was built from.
// That ends when a matrix is closed, or one that took no memory is written.
func (g *Graph) Current() bool {
	for _, assumed := range g.assumed {
		if k, ok := assumed.array.Constant(); !ok || k != assumed.values {
			return false
		}
	}
	return !slices.ContainsFunc(g.Inputs, (*array.Array).Closed)
}

// Assumes reports whether g has the values of an array that matches in place of that array.
func (g *Graph) Assumes(matches func(*array.Array) bool) bool {
	return slices.ContainsFunc(g.assumed, func(assumed assumption) bool { return matches(assumed.array) })
}

// fromNoMemory returns the expression that computes a constant matrix.
func fromNoMemory(k alloc.Constant, t op.Type, shape array.Shape) *Expr {
	if array.IsNarrow(t) {
		return InMemory(fromNoMemory(widenedConstant(k, t), op.Float32, shape), t)
	}
	usual := Fill(op.FromBits(t, k.Bits), shape)
	if !k.HasOdd {
		return usual
	}
	at := func(axis op.Axis, i int) *Expr { return Map(op.Eq, Index(axis, shape), Const(op.Of(int64(i)))) }
	isOdd := Map(op.Mul, at(op.PerRow, k.OddRow), at(op.PerCol, k.OddCol))
	return Map(op.Select, Cast(isOdd, t), Const(op.FromBits(t, k.OddBits)), usual)
}

// widenedConstant returns values of type t as Float32.
func widenedConstant(k alloc.Constant, t op.Type) alloc.Constant {
	k.Bits = op.FromBits(t, k.Bits).To(op.Float32).Bits()
	k.OddBits = op.FromBits(t, k.OddBits).To(op.Float32).Bits()
	return k
}

// closedForm returns a sum or an extreme of a constant matrix as a Fill, since
// walking the matrix may take for ever. For anything else it returns nil.
func (g *Graph) closedForm(x *Expr) *Expr {
	if x.node.Kind != plan.Reduce || x.node.Code == op.Mul {
		return nil
	}
	of, code, t := x.args[0], x.node.Code, x.Type()
	k, ok := alloc.Constant{Bits: of.scalar}, of.node.Kind == plan.Fill
	if of.array != nil {
		k, ok = g.constantOf(of.array)
	} else if a := of.widenedArray(); a != nil {
		k, ok = g.constantOf(a)
		k = widenedConstant(k, a.Type())
	}
	n := of.Shape().Along(x.node.Axis)
	if !ok || k.HasOdd && (x.node.Axis != op.All || n == 1) {
		return nil
	}
	total, _ := code.Identity(t)
	if k.HasOdd {
		total = code.Apply(total, op.FromBits(t, k.OddBits))
		n--
	}
	usual := op.FromBits(t, k.Bits)
	if code == op.Add {
		usual = op.Mul.Apply(usual, op.Int(t, int64(n)))
	}
	return Fill(code.Apply(total, usual), x.Shape())
}
