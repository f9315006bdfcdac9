package kernels

import (
	"cmp"
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Slice returns the range r of x. Of a [Ref], and of a short expression of
// elementwise work, transposes and products, it reads only what that range needs.
func Slice(x *Expr, r alloc.Range) *Expr {
	if x.err != nil {
		return x
	} else if !r.In(x.Shape().Whole()) {
		return Failed(fmt.Errorf("%v of a %v matrix: %w", r, x.Shape(), alloc.ErrRange))
	}
	// Each slice copies the nodes that it passes, so without a limit slices of
	// slices would grow exponentially.
	budget := 32
	if y := narrowed(x, r, &budget); y != nil {
		return y
	}
	rows, cols := Index(op.PerRow, Shape{r.Rows(), 1}), Index(op.PerCol, Shape{r.Rows(), r.Cols()})
	return Gather(x, Map(op.Add, rows, like(rows, r.Row0)), Map(op.Add, cols, like(cols, r.Col0)))
}

// narrowed returns the range r of x in terms of ranges of its operands, or nil.
func narrowed(x *Expr, r alloc.Range, budget *int) *Expr {
	shape := Shape{r.Rows(), r.Cols()}
	*budget--
	switch a, kind := x.array, x.node.Kind; {
	case shape == x.Shape():
		return x
	case a != nil:
		return Ref(&Array{storage: a.storage, cells: r.Shift(a.cells.Row0, a.cells.Col0), typ: a.typ, owner: cmp.Or(a.owner, a)})
	case x.isFill() || r.Empty():
		return Fill(op.FromBits(x.Type(), x.scalar), shape)
	case *budget < 0 || kind != plan.Map && kind != plan.Cast && kind != plan.Transpose && kind != plan.MatMul:
		return nil
	}
	y := *x
	y.node.Rows, y.node.Cols = shape.Rows, shape.Cols
	for i := range x.node.Operands() {
		part, whole, product := r, x.args[i].Shape(), x.node.Kind == plan.MatMul
		if x.node.Kind == plan.Transpose {
			part = alloc.Range{Row0: r.Col0, Row1: r.Col1, Col0: r.Row0, Col1: r.Row1}
		}
		if whole.Rows == 1 || product && i == 1 {
			part.Row0, part.Row1 = 0, whole.Rows
		}
		if whole.Cols == 1 || product && i == 0 {
			part.Col0, part.Col1 = 0, whole.Cols
		}
		if y.args[i] = narrowed(x.args[i], part, budget); y.args[i] == nil {
			return nil
		}
	}
	return &y
}
