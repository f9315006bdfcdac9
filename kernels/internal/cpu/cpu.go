// Package cpu runs steps on the host.
//
// A pipeline is interpreted over tiles that fit the first level of cache, one
// primitive of package simd at a time, while the next tile is prefetched. Tiles
// are grouped into tasks whatever the number of threads, and partial aggregates
// are combined pairwise, so results do not depend on that number.
package cpu

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gemm"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Executor implements [plan.Executor] for the host.
type Executor struct {
	level       isa.Level
	threads     int
	team        parallel.Team
	multipliers [op.Float64 + 1]func() *gemm.Multiplier
	launches    atomic.Int64
	runs        sync.Pool
	small       [op.Select][op.Float64 + 1][2]atomic.Pointer[simd.Func]
}

// New returns an executor that uses up to the given number of threads.
func New(level isa.Level, threads int) *Executor {
	e := &Executor{level: level, threads: threads}
	for t := op.Int8; t <= op.Float64; t++ {
		e.multipliers[t] = sync.OnceValue(func() *gemm.Multiplier { return gemm.New(level, t, &e.team) })
	}
	e.runs.New = func() any { return &run{workers: make([]*worker, threads)} }
	return e
}

// Target implements [plan.Executor].
func (*Executor) Target() plan.Target { return plan.Target{RowWidth: 4096, NarrowCells: 128 * 128} }

// Runs implements [plan.Executor]: the host runs everything.
func (*Executor) Runs(*plan.Step) bool { return true }

// Check implements [plan.Executor]. Run has already returned every fault.
func (*Executor) Check() error { return nil }

// Launches implements [plan.Executor].
func (e *Executor) Launches() int { return int(e.launches.Load()) }

// Close implements [plan.Executor].
func (*Executor) Close() error { return nil }

// Run implements [plan.Executor].
func (e *Executor) Run(ctx context.Context, s *plan.Step, b *plan.Binding) error {
	e.launches.Add(1)
	switch s.Kind {
	case plan.MatMul:
		t, c := s.Type(), b.Operands[0]
		return e.multipliers[t]().Multiply(ctx, e.threads, gemm.Product{
			M: c.Rows, N: c.Cols, K: b.Operands[1].Cols, C: rowsOf(c), Accumulate: b.Accumulate,
			A: factor(b.Operands[1], t), B: factor(b.Operands[2], t),
		})
	case plan.Scan:
		e.scan(s.Code, s.Type(), b.Operands[0], b.Operands[1])
		return nil
	default:
		return e.pipeline(ctx, s.Pipeline.Flatten(b), b)
	}
}

func rowsOf(m plan.Memory) simd.Operand { return simd.Operand{Ptr: m.Ptr, Stride: m.RowStride} }

// stored returns m as it lies in memory, and whether that is its transpose.
func stored(m plan.Memory, t op.Type) (simd.Operand, bool) {
	if m.ColStride != t.Size() && m.Cols > 1 {
		return simd.Operand{Ptr: m.Ptr, Stride: m.ColStride}, true
	}
	return rowsOf(m), false
}

func factor(m plan.Memory, t op.Type) gemm.Matrix {
	o, transposed := stored(m, t)
	return gemm.Matrix{Operand: o, Transposed: transposed}
}

// scan relies on a primitive's taking its rows in order.
func (e *Executor) scan(code op.Code, t op.Type, dst, src plan.Memory) {
	to := rowsOf(dst)
	from, transposed := stored(src, t)
	if transposed {
		simd.Transpose(e.level, t)(&simd.Call{Dst: to, A: from, Rows: dst.Rows, Cols: dst.Cols})
		from = to
	}
	if dst.Cols < 4 {
		simd.Scan(code, t)(&simd.Call{Dst: to, A: from, Rows: dst.Rows, Cols: dst.Cols})
		return
	}
	simd.Copy(e.level, t, 0)(&simd.Call{Dst: to, A: from, Rows: 1, Cols: dst.Cols})
	if dst.Rows > 1 {
		simd.Map(e.level, code, t, 0)(&simd.Call{Dst: to.At(1, 0), A: to, B: from.At(1, 0), Rows: dst.Rows - 1, Cols: dst.Cols})
	}
}
