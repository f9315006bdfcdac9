package routines

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Marked returns the Int64 positions of the ones in a column of n zeros and ones.
// With a GPU open it uses kernels, so that only their number comes to the host.
func (h Host) Marked(mask *kernels.Array, n int) (*kernels.Array, error) {
	if mask.Shape() != column(n) {
		return nil, fmt.Errorf("filter by %v where %v is needed: %w", mask.Shape(), column(n), kernels.ErrShape)
	}
	if len(h.Contexts()) > 1 && n > 0 {
		if positions, err := h.search(kernels.Ref(mask)); positions != nil || err != nil {
			return positions, err
		}
	}
	var positions []int64
	err := h.Access(mask, alloc.Read, func(g kernels.Grid) error {
		for i := range n {
			if mark := g.At(i, 0).Float64(); mark == 1 {
				positions = append(positions, int64(i))
			} else if mark != 0 {
				return fmt.Errorf("a filter has only 0 and 1, but its row %d is %v", i, mark)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return fromSlice(h, op.Int64, column(len(positions)), positions)
}

// search finds the kth one by bisecting the running count of the ones. It returns
// nothing if the mask has other values, or no ones.
func (h Host) search(mask *kernels.Expr) (*kernels.Array, error) {
	n, integer := mask.Shape().Rows, func(x *kernels.Expr) *kernels.Expr { return kernels.Cast(x, op.Int64) }
	ones := integer(apply(op.Eq, mask, 1))
	spoilt := kernels.Reduce(op.Max, op.All, sub(integer(apply(op.Ne, mask, 0)), ones))
	jobs := []kernels.Job{
		{Expr: kernels.Scan(op.Add, ones)},
		{Expr: mul(kernels.Reduce(op.Add, op.All, ones), apply(op.Eq, spoilt, 0))},
	}
	if err := h.Eval(h.Context, jobs); err != nil {
		return nil, err
	}
	defer jobs[0].Result.Close()
	defer jobs[1].Result.Close()
	count, err := h.Get(jobs[1].Result, 0, 0)
	if err != nil || count.Int64() == 0 {
		return nil, err
	}
	k := kernels.Index(op.PerRow, column(int(count.Int64())))
	position := apply(op.Mul, k, 0)
	for step := intmath.CeilPow2(n) / 2; step > 0; step /= 2 {
		probe := apply(op.Min, apply(op.Add, position, float64(step-1)), float64(n-1))
		further := kernels.Map(op.Le, kernels.TakeRows(kernels.Ref(jobs[0].Result), probe), k)
		position = kernels.Map(op.Add, position, apply(op.Mul, further, float64(step)))
	}
	return h.Compute(h.Context, position)
}
