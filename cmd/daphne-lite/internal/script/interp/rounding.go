package interp

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The host has two routines for a function such as exp, which may round differently: one for
// numbers, and one for the cells of matrices. This file makes the choice between them depend on the
// script alone, and not on whether a cell happens to be at hand or a turn is being recorded.

// isApproximate reports whether code, on floats, has results that need not be correctly rounded.
func isApproximate(code op.Code) bool {
	switch code {
	case op.Exp, op.Expm1, op.Ln, op.Log1p, op.Pow, op.Erf, op.Sigmoid, op.Sinh, op.Cosh, op.Tanh,
		op.Sin, op.Cos, op.Tan, op.Asin, op.Acos, op.Atan, op.Atan2:
		return true
	default:
		return false
	}
}

// roundsTwoWays reports whether the choice matters for code in type t. A GPU has one routine,
// from which the host's for numbers is generated.
func (in *Interpreter) roundsTwoWays(code op.Code, t op.Type) bool {
	return isApproximate(code) && t.IsFloat() && len(in.engine.Contexts()) == 1
}

// standForNumbers reports whether the values would all be known or bare, if every cell that
// counts as computed were at hand.
func standForNumbers(values ...value) bool {
	return !slices.ContainsFunc(values, func(v value) bool {
		m := v.matrix()
		return m != nil && (m.shape().Cells() != 1 || !m.isOverdue() && !m.ofNumbers)
	})
}

// applyToCell is [op.Code.Apply] for the cell of a bare matrix, by the routine for matrices.
func (at cursor) applyToCell(code op.Code, n op.Scalar) op.Scalar {
	in := at.in
	cell, ok := in.cells[n.Type()]
	if !ok {
		a, err := kernels.NewArray(n.Type(), kernels.Shape{Rows: 1, Cols: 1})
		at.must(err)
		cell = workCell{a, kernels.Ref(a)}
		in.cells[n.Type()] = cell
	}
	at.must(in.engine.Set(cell.array, 0, 0, n))
	at.must(in.engine.Assign(in.ctx, cell.array, &kernels.Operation{Code: code, Left: cell.expr}))
	n, err := in.engine.Get(cell.array, 0, 0)
	at.must(err)
	return n
}

// A workCell is where [cursor.applyToCell] computes.
type workCell struct {
	array *kernels.Array
	expr  *kernels.Expr
}
