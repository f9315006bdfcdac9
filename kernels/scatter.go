package kernels

import (
	"context"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// AddToRows returns x with row k of rows added to its row positions[k], for each k.
// The positions are a column of Int64, and one outside x gives a [CellError]. A size
// of 1 in rows stretches.
//
// Equal positions all add, in an order fixed by the operands and the device. If x is
// spent, or is the Into of the job, the rows at other positions cost nothing.
func AddToRows(x, positions, rows *Expr) *Expr {
	return outer(prim.AddToRows(x.inner(), positions.inner(), rows.inner()))
}

// PutRows is [AddToRows] for rows that replace those of x. Of equal positions the last wins.
func PutRows(x, positions, rows *Expr) *Expr {
	return outer(prim.PutRows(x.inner(), positions.inner(), rows.inner()))
}

// PutCols is [PutRows] for columns. The positions are still a column.
func PutCols(x, positions, cols *Expr) *Expr {
	return outer(prim.PutCols(x.inner(), positions.inner(), cols.inner()))
}

// CrossTable returns the matrix of zeros to which weights[k] is added at
// [rows[k], cols[k]], for each k. The three are equally long columns, or the weights
// are 1x1. The result has their type.
//
// Positions of any type are cast to Int64. Pairs beyond the shape are skipped, and a
// negative position or NaN gives a [CellError].
func CrossTable(rows, cols, weights *Expr, shape Shape) *Expr {
	return outer(prim.CrossTable(rows.inner(), cols.inner(), weights.inner(), array.Shape(shape)))
}

// CrossTable computes a [CrossTable] in which a negative size is as large as needed.
func (e *Engine) CrossTable(ctx context.Context, rows, cols, weights *Expr, shape Shape) (*Array, error) {
	// A side of unknown size has two jobs: its greatest position, and the positions, which
	// are kept so that they are not computed again.
	positions, sizes := [...]*Expr{rows, cols}, [...]int{shape.Rows, shape.Cols}
	var unknown []int
	var jobs []Job
	for side, x := range positions {
		if sizes[side] < 0 {
			unknown = append(unknown, side)
			jobs = append(jobs, Job{Expr: Reduce(op.MaxLeft, op.All, x)}, Job{Expr: x})
		}
	}
	if err := e.Eval(ctx, jobs); err != nil {
		return nil, err
	}
	for _, job := range jobs {
		defer job.Result.Close()
	}
	for i, side := range unknown {
		greatest, err := e.Get(jobs[2*i].Result, 0, 0)
		if err != nil {
			return nil, err
		}
		positions[side] = Ref(jobs[2*i+1].Result)
		sizes[side] = 0
		if positions[side].Shape().Cells() > 0 {
			sizes[side] = intmath.Clamp(int(greatest.Int64()), 0, math.MaxInt-1) + 1
		}
	}
	return e.Compute(ctx, CrossTable(positions[0], positions[1], weights, Shape{sizes[0], sizes[1]}))
}

// OneHot takes a width for each column of x. It copies the columns of width -1,
// drops those of 0, and expands the codes in the others to that many columns.
// A code that its column has no room for is an error, so a GPU is waited for.
func OneHot(x *Expr, widths ...int) *Expr { return outer(prim.OneHot(x.inner(), slices.Clone(widths))) }
