// Package cpu runs steps on the host.
//
// A pipeline is interpreted over tiles that fit the first level of cache, one
// routine of package simd at a time, while the next tile is prefetched. Tiles
// are grouped into tasks whatever the number of threads, and partial aggregates
// are combined pairwise, so results do not depend on that number.
//
// Once a pipeline is hot, its elementwise operations are joined into chains, each of
// which is one routine from package jit. That changes no bit of any result.
package cpu

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gemm"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/jit"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Executor implements [plan.Executor] for the host.
type Executor struct {
	level    isa.Level
	threads  int
	space    *jit.Space // of the chains' code
	hotWork  int64      // after which a pipeline gets chains
	team     *parallel.Team
	launches atomic.Int64
	runners  sync.Pool

	multipliers [1 << 8]atomic.Pointer[gemm.Multiplier] // by type, made at their first use
}

// New returns an executor that uses up to the given number of threads of a team.
func New(level isa.Level, threads int, team *parallel.Team) *Executor {
	e := &Executor{level: level, threads: threads, team: team, space: jit.NewSpace(codeBytes), hotWork: hotWork}
	e.runners.New = func() any { return new(Runner) }
	return e
}

// Target implements [plan.Executor].
func (*Executor) Target() plan.Target {
	return plan.Target{RowWidth: 4096, NarrowCells: 128 * 128, StripNodes: 512}
}

// Runs implements [plan.Executor]: the host runs everything.
func (*Executor) Runs(*plan.Step) bool { return true }

// Check implements [plan.Executor]. Run has already returned every fault.
func (*Executor) Check() error { return nil }

// Launches implements [plan.Executor].
func (e *Executor) Launches() int { return int(e.launches.Load()) }

// Close implements [plan.Executor].
func (*Executor) Close() error { return nil }

// Run implements [plan.Executor].
func (e *Executor) Run(ctx context.Context, s *plan.Step, b *plan.Batch) error {
	r := e.runners.Get().(*Runner)
	defer e.runners.Put(r)
	return e.RunWith(ctx, r, s, b)
}

// A Runner is the memory for running one pipeline at a time. The zero Runner is ready for use.
type Runner struct{ run *run }

// RunWith is [Executor.Run] for a caller that keeps a Runner of its own.
func (e *Executor) RunWith(ctx context.Context, r *Runner, s *plan.Step, b *plan.Batch) error {
	if r.run == nil {
		r.run = e.newRun()
	}
	e.launches.Add(1)
	return e.pipeline(ctx, r.run, s.Pipeline.Flatten(b), b)
}

// CountLaunch adds a primitive's call to [Executor.Launches].
func (e *Executor) CountLaunch() { e.launches.Add(1) }

// Level returns the instructions that the executor may use.
func (e *Executor) Level() isa.Level { return e.level }

// Threads returns the number of workers that [Executor.Parallel] may use.
func (e *Executor) Threads() int { return e.threads }

// Parallel calls f once for each task, as [parallel.Team.Run] does.
func (e *Executor) Parallel(ctx context.Context, tasks int, f func(worker, task int)) error {
	return e.team.Run(ctx, e.threads, tasks, f)
}

// Team returns the goroutines of [Executor.Parallel].
func (e *Executor) Team() *parallel.Team { return e.team }

// Multiplier returns what computes products of type t.
func (e *Executor) Multiplier(t op.Type) *gemm.Multiplier {
	known := &e.multipliers[t]
	if known.Load() == nil {
		known.CompareAndSwap(nil, gemm.New(e.level, t, e.team))
	}
	return known.Load()
}

func rowsOf(m plan.Memory) simd.Operand { return simd.Operand{Ptr: m.Ptr, Stride: m.RowStride} }

// liesTransposed reports whether the rows of m, whose cells have the given bytes, lie in memory as columns.
func liesTransposed(m *plan.Memory, cell int) bool { return m.ColStride != cell && m.Cols > 1 }

// AsStored returns m as it lies in memory, and whether its transpose is meant.
func AsStored(m plan.Memory, t op.Type) gemm.Matrix {
	if liesTransposed(&m, t.Size()) {
		return gemm.Matrix{Operand: simd.Operand{Ptr: m.Ptr, Stride: m.ColStride}, Transposed: true}
	}
	return gemm.Matrix{Operand: rowsOf(m)}
}
