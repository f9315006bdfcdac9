package kernels

import (
	"context"
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An operation whose shape depends on values is an algorithm: it computes the shape
// first, and then the cells.

// computeWithSize evaluates some expressions, along with a 1x1 one that it reads.
// The caller closes the results.
func (e *Engine) computeWithSize(ctx context.Context, size *Expr, list ...*Expr) (results []*Array, n int, err error) {
	jobs := []Job{{Expr: size}}
	for _, x := range list {
		jobs = append(jobs, Job{Expr: x})
	}
	if err := e.Eval(ctx, jobs); err != nil {
		return nil, 0, err
	}
	defer jobs[0].Result.Close()
	value, err := e.Get(jobs[0].Result, 0, 0)
	for _, job := range jobs[1:] {
		if err != nil {
			job.Result.Close()
		}
		results = append(results, job.Result)
	}
	return results, int(value.Int64()), err
}

// Find computes the Int64 positions of the cells of a column that are not 0. Only
// their number comes to the host. With [TakeRows], it filters rows.
func (e *Engine) Find(ctx context.Context, x *Expr) (*Array, error) { return e.find(ctx, x, false) }

func (e *Engine) find(ctx context.Context, x *Expr, onlyOnes bool) (*Array, error) {
	if x.Err() == nil && x.Shape().Cols != 1 {
		return nil, fmt.Errorf("find in %v, which is not a column: %w", x.Shape(), ErrShape)
	}
	if len(e.Contexts()) == 1 && e.World() == nil && x.Shape().Rows > 0 {
		return e.findOnHost(ctx, x, onlyOnes)
	}
	marks := Cast(with(op.Ne, x, 0), op.Int64)
	count := Reduce(op.Add, op.All, marks)
	if onlyOnes {
		strays := Reduce(op.Add, op.All, Map(op.Sub, marks, Cast(with(op.Eq, x, 1), op.Int64)))
		count = Where(strays, like(count, -1), count)
	}
	computed, n, err := e.computeWithSize(ctx, count, x)
	if err != nil {
		return nil, err
	}
	column := computed[0]
	defer column.Close()
	if n < 0 { // the host says which cell is at fault
		return e.findOnHost(ctx, Ref(column), onlyOnes)
	}
	return e.Compute(ctx, outer(prim.Find(Ref(column).inner(), n)))
}

// findOnHost plans nothing but x, since planning takes longer than searching a short column.
func (e *Engine) findOnHost(ctx context.Context, x *Expr, onlyOnes bool) (positions *Array, err error) {
	column := expr.ArrayOf(x.inner())
	if column == nil {
		computed, err := e.Compute(ctx, x)
		if err != nil {
			return nil, err
		}
		defer computed.Close()
		column = computed.inner()
	}
	err = e.inner.Access(column, alloc.Read, func(g array.Grid) error {
		marks := prim.CountMarks(g, e.Threads())
		if onlyOnes && marks.Stray >= 0 {
			return fmt.Errorf("a filter has only 0 and 1, but its row %d is %v", marks.Stray, g.At(marks.Stray, 0))
		}
		positions, err = outerArray(e.inner.Build(op.Int64, array.Column(marks.Count), func(to array.Grid) error {
			marks.Write(op.Cells[int64](to.Bytes))
			return ctx.Err()
		}))
		return err
	})
	return positions, outerError(err)
}
