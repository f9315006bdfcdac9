package expr

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Call is one use of a primitive.
type Call struct {
	Primitive uint8 // its position in the table of package prim
	Params    any   // for the primitive's own functions; they must never change
	Results   []Result

	// Moves is set if its one result only has copies of cells of those operands that have its
	// type. It must then take narrow cells too, which spares it widening its last operand.
	Moves bool
}

// A Result describes a matrix that a primitive writes.
type Result struct {
	Type  op.Type
	Shape array.Shape
}

// MostOperands is the number of operands that a node has room for.
const MostOperands = len(Expr{}.args)

// On returns the results of the call on some operands. The primitive runs once in
// an evaluation, however many of them are used.
//
// A primitive never meets an empty matrix: if any operand or result is one, all
// the results are zeros.
func (c Call) On(operands ...*Expr) []*Expr {
	failed := FirstFailed(operands...)
	empty := slices.ContainsFunc(operands, func(x *Expr) bool { return x.Shape().Cells() == 0 })
	for _, r := range c.Results {
		if err := r.Shape.Check(r.Type); err != nil && failed == nil {
			failed = Failed(err)
		}
		if array.IsNarrow(r.Type) && failed == nil {
			failed = failedOnNarrow(r.Type)
		}
		empty = empty || r.Shape.Cells() == 0
	}
	results := make([]*Expr, len(c.Results))
	for i, r := range c.Results {
		switch {
		case failed != nil:
			results[i] = failed
		case empty:
			results[i] = Fill(op.Int(r.Type, 0), r.Shape)
		case i == 0:
			first := newExpr(plan.Call, r.Type, r.Shape, operands...)
			first.node.Primitive, first.node.Arity = c.Primitive, uint8(len(operands))
			first.detail = &detail{call: &c}
			results[i] = first
		default:
			results[i] = newExpr(plan.Further, r.Type, r.Shape, results[0])
			results[i].detail = &detail{result: i}
		}
	}
	return results
}
