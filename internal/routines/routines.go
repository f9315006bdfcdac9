// Package routines has the operations that scripts and the Go API share beyond
// the kernels' own. Those that are methods of [Host] run only on the host.
// Each tells its engine so, for the report. The caller closes the results.
package routines

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/bytesize"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Host runs routines on an engine, until a context ends.
type Host struct {
	Context context.Context
	*kernels.Engine
}

func column(rows int) kernels.Shape { return kernels.Shape{Rows: rows, Cols: 1} }

// Afford refuses working memory that would have the system kill the process.
func (h Host) Afford(cells, size int) error {
	if room := h.Host().Budget() - h.Host().Counters().LiveBytes; cells < 0 || cells > room/size {
		return fmt.Errorf("%d values of %s each: %w", cells, bytesize.Format(size), alloc.ErrNoMemory)
	}
	return nil
}

// Read returns f of each cell of a, row by row.
func Read[T any](h Host, a *kernels.Array, f func(op.Scalar) T) (cells []T, err error) {
	if err := h.Afford(a.Shape().Cells(), 16); err != nil {
		return nil, err
	}
	err = h.Access(a, alloc.Read, func(g kernels.Grid) error {
		cells = make([]T, 0, g.Cells())
		for i := 0; i < g.Rows && g.Cols > 0; i++ {
			for j := range g.Cols {
				cells = append(cells, f(g.At(i, j)))
			}
		}
		return nil
	})
	return cells, err
}

// Generate returns a matrix of the values of f, which it calls row by row.
func (h Host) Generate(t op.Type, shape kernels.Shape, f func(cell int) op.Scalar) (*kernels.Array, error) {
	return h.Build(t, shape, func(g kernels.Grid) error {
		for i, cell := 0, 0; i < g.Rows && g.Cols > 0; i++ {
			for j := range g.Cols {
				if g.Set(i, j, f(cell)); cell&0xffff == 0 && h.Context.Err() != nil {
					return h.Context.Err()
				}
				cell++
			}
		}
		return nil
	})
}

func fromSlice[T op.Number](h Host, t op.Type, shape kernels.Shape, cells []T) (*kernels.Array, error) {
	return h.Generate(t, shape, func(i int) op.Scalar { return op.Of(cells[i]) })
}

func scalar(v op.Scalar) op.Scalar { return v }

// compare orders values of one type, with NaN last.
func compare(a, b op.Scalar) int {
	switch t := a.Type(); {
	case t.IsFloat():
		return cmp.Compare(-b.Float64(), -a.Float64())
	case t.IsSigned():
		return cmp.Compare(a.Int64(), b.Int64())
	default:
		return cmp.Compare(a.Bits(), b.Bits())
	}
}

// Seq returns the column from, from+step, ... up to and including to, by
// repeated addition. All three have one type; an unsigned step may be a negative
// number that has wrapped.
func (h Host) Seq(from, to, step op.Scalar) (*kernels.Array, error) {
	h.NoteFallback("seq")
	t, stride := from.Type(), step.Float64()
	if !t.IsFloat() {
		stride = float64(step.Int64())
	}
	if stride == 0 || math.IsNaN(from.Float64()+stride) || math.IsNaN(to.Float64()) {
		return nil, fmt.Errorf("seq from %v to %v by %v: %w: the step must not be 0, and nothing may be nan", from, to, step, alloc.ErrRange)
	}
	direction := compare(to, from)
	if float64(direction)*stride < 0 {
		return kernels.NewArray(t, column(0))
	}
	steps := math.Ceil(math.Abs(op.Sub.Apply(to, from).Float64()) / math.Abs(stride))
	if !t.IsFloat() {
		distance := uint64((to.Int64() - from.Int64()) * int64(direction))
		steps = float64(distance / uint64(max(step.Int64(), -step.Int64())))
	}
	if err := h.Afford(int(min(steps, 1<<61)), t.Size()); err != nil || math.IsNaN(steps) {
		return nil, fmt.Errorf("seq from %v to %v by %v is too long: %w", from, to, step, alloc.ErrNoMemory)
	}
	n, next := int(steps)+1, from
	advance := func(int) op.Scalar {
		v := next
		next = op.Add.Apply(next, step)
		return v
	}
	if t.IsFloat() {
		for i := range n - 1 {
			advance(i)
		}
		if (next.Float64()-to.Float64())*math.Copysign(1, stride) > 1e-13 {
			n--
		}
		next = from
	}
	return h.Generate(t, column(n), advance)
}

// A Key is a column to sort by.
type Key struct {
	Col       int
	Ascending bool
}

// Order returns the Int64 positions of the rows of a, stably sorted. If less is
// not nil, it compares cells instead of their values.
func (h Host) Order(a *kernels.Array, keys []Key, less func(a, b op.Scalar) int) (*kernels.Array, error) {
	h.NoteFallback("order")
	for _, k := range keys {
		if k.Col < 0 || k.Col >= a.Shape().Cols {
			return nil, fmt.Errorf("order a %v matrix by column %d: %w", a.Shape(), k.Col, alloc.ErrRange)
		}
	}
	if less == nil {
		less = compare
	}
	if err := h.Afford(a.Shape().Rows, 16); err != nil {
		return nil, err
	}
	rows := make([]int64, a.Shape().Rows)
	for i := range rows {
		rows[i] = int64(i)
	}
	err := h.Access(a, alloc.Read, func(g kernels.Grid) error {
		slices.SortFunc(rows, func(i, j int64) int {
			for _, k := range keys {
				if c := less(g.At(int(i), k.Col), g.At(int(j), k.Col)); c != 0 && k.Ascending {
					return c
				} else if c != 0 {
					return -c
				}
			}
			return cmp.Compare(i, j)
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return fromSlice(h, op.Int64, column(len(rows)), rows)
}
