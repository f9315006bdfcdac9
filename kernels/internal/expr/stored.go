package expr

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the expressions that are stored as float16 or bfloat16.
//
// No expression that a user holds has one of those types. It is a Float32 cast of the narrow
// cells, or a Float32 Fill, and so suits every operation. It also notes the narrow type,
// so that an evaluation of the expression itself can leave the cast out.

// StoredAs returns the type of the cells that evaluating x puts in memory.
func (x *Expr) StoredAs() op.Type {
	if x.narrow != 0 {
		return x.narrow
	}
	return x.Type()
}

// StoreAs returns the Float32 x rounded to type t, and stored as that.
func StoreAs(x *Expr, t op.Type) *Expr {
	switch {
	case x.err != nil:
		return x
	case x.Type() != op.Float32 || t != op.Float32 && !array.IsNarrow(t):
		return Failedf("store %v as %v: %w: only float32 has a choice, of float16, bfloat16 and float32", x.Type(), t, errs.ErrType)
	case t == op.Float32:
		return FullWidth(x)
	default:
		return widened(InMemory(x, t))
	}
}

// FullWidth returns x with its own type as that in memory. An operation that changes
// no cell returns that, so that no shortcut decides how a result is stored.
func FullWidth(x *Expr) *Expr {
	if x.narrow == 0 {
		return x
	}
	y := *x
	y.narrow = 0
	return &y
}

// InMemory returns what an evaluation computes to put x in an array of type t. That
// is x itself, unless t is narrow and x is Float32.
func InMemory(x *Expr, t op.Type) *Expr {
	if x.Type() != op.Float32 || !array.IsNarrow(t) {
		return x
	}
	if v, ok := FillOf(x); ok {
		return new(Expr).becomeFill(v.To(t), x.Shape())
	}
	if x.node.Kind == plan.Cast && x.args[0].Type() == t {
		return x.args[0]
	}
	if operands := x.operands(); x.node.Kind == plan.Call && x.detail.call.Moves && operands[len(operands)-1].narrow == t {
		return x.movingNarrow(t)
	}
	y := newExpr(plan.Cast, t, x.Shape(), x)
	y.node.Site = x.node.Site
	return y
}

// movingNarrow returns a call that only moves cells, with them rounded to t before and not after.
func (x *Expr) movingNarrow(t op.Type) *Expr {
	y := *x
	y.node.Type = t
	for i, operand := range x.operands() {
		y.args[i] = InMemory(operand, t)
	}
	return &y
}

// widened returns narrow cells as the expression that users see.
func widened(cells *Expr) *Expr {
	if cells.err != nil {
		return cells
	}
	var x *Expr
	if v, ok := FillOf(cells); ok {
		x = Fill(v.To(op.Float32), cells.Shape())
	} else {
		x = newExpr(plan.Cast, op.Float32, cells.Shape(), cells)
	}
	if x.err == nil {
		x.narrow = cells.Type()
	}
	return x
}

// widenedArray returns the array of which x is a Float32 cast, if its cells are shorter. Otherwise it returns nil.
func (x *Expr) widenedArray() *array.Array {
	if x.node.Kind != plan.Cast || x.Type() != op.Float32 || !plan.IsShort(x.args[0].Type()) {
		return nil
	}
	return x.args[0].array
}

// failedOnNarrow is the failure of an operation that was asked for narrow values.
func failedOnNarrow(t op.Type) *Expr {
	return Failedf("compute in %v: %w: it is only a way to store float32, which StoreAs chooses", t, errs.ErrType)
}
