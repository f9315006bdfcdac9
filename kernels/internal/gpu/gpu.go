// Package gpu runs steps on any [alloc.Launcher], by generating a kernel in the
// IR for each. Sizes and scalars are arguments, so a loop compiles once.
package gpu

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Executor implements [plan.Executor] for one GPU. The kernels of steps that run at
// the same time may alternate in the device's queue.
type Executor struct {
	context *alloc.Context
	device  alloc.Launcher
	hardware
	strict    bool // whether all faults wait for [Executor.Check]
	verifying bool // whether each use of a cached kernel is checked; see verify.go

	launches  atomic.Int64
	queues    sync.Pool
	compiling singleflight.Group // by description
	libraries libraries
	speeds    speeds

	mu          sync.Mutex // held while a kernel is queued, but never while one is compiled
	kernels     cache
	queued      float64      // seconds of work since [Executor.limitQueue] last waited
	words       []uint64     // the arguments of a launch
	faults      faultWord    // for all steps but those that have one of their own
	spareFaults []*faultWord // that such steps have given back
}

// hardware is what kernels are written for.
type hardware struct {
	limits  alloc.Limits
	threads int // in a group
}

// mostThreads returns the size of the largest group, a power of two.
func (d hardware) mostThreads() int {
	return min(maxRowThreads, 1<<(bits.Len(uint(d.limits.Threads))-1))
}

// New returns the executor of the device that c owns, which must be a Launcher.
// It is strict if its steps are planned for a [plan.Target] that is.
func New(c *alloc.Context, strict bool) *Executor {
	device := c.Descriptor().(alloc.Launcher)
	d := hardware{limits: device.Limits()}
	d.threads = min(256, d.mostThreads())
	e := &Executor{context: c, device: device, hardware: d, strict: strict, verifying: underTest(), kernels: newCache(device)}
	e.queues.New = func() any { return &Queue{e: e} }
	return e
}

// Target implements [plan.Executor].
func (e *Executor) Target() plan.Target {
	narrowCells := 64 * 64
	if e.limits.Tensor64 {
		narrowCells *= 2
	}
	return plan.Target{RowWidth: e.mostThreads() * maxRowCells, NarrowCells: narrowCells, Fits: e.fits, Widens: e.limits.ByteAccess}
}

func (d hardware) fits(s *plan.Step) bool {
	if s.Pipeline == nil {
		return true
	}
	_, ok := d.layoutOf(s.Pipeline, s.Rows)
	return ok
}

// Runs implements [plan.Executor].
func (e *Executor) Runs(s *plan.Step) bool {
	lacks := func(t op.Type) bool {
		return plan.IsShort(t) && !e.limits.ByteAccess || t == op.Float64 && !e.limits.Float64
	}
	return !slices.ContainsFunc(s.Types, lacks) && e.threads >= kir.Warp && e.fits(s)
}

// Launches implements [plan.Executor].
func (e *Executor) Launches() int { return int(e.launches.Load()) }

// Run implements [plan.Executor].
func (e *Executor) Run(ctx context.Context, s *plan.Step, b *plan.Batch) error {
	return e.Do(ctx, s, pipelineProgram(s, b))
}

func pipelineProgram(s *plan.Step, b *plan.Batch) func(*Queue) error {
	return func(q *Queue) error { return q.pipeline(q.e.flattened(s.Pipeline, b), b) }
}

// Close implements [plan.Executor]. The kernels and the fault words go with the device.
func (e *Executor) Close() error {
	err := e.libraries.close()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.faults.armed = false
	return err
}

// named adds the device's name to an error.
func (e *Executor) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", e.device.Info().Name, err)
}

func (e *Executor) upload(to alloc.Region, words []uint64) error {
	bytes := op.Bytes(words)
	return e.device.Upload(to, bytes, 0, alloc.Extent{Width: len(bytes), Rows: 1})
}

func (e *Executor) download(words []uint64, from alloc.Region) error {
	bytes := op.Bytes(words)
	return e.device.Download(bytes, 0, from, alloc.Extent{Width: len(bytes), Rows: 1})
}

// scratch returns a temporary matrix without gaps.
func (e *Executor) scratch(t op.Type, rows, cols int) (alloc.Lease, plan.Memory, error) {
	lease, err := e.context.Scratch(rows * cols * t.Size())
	return lease, dense(lease.Addr, t, rows, cols), err
}

func dense(addr uint64, t op.Type, rows, cols int) plan.Memory {
	m := plan.Dense(t, rows, cols)
	m.Addr = addr
	return m
}

// flag returns 1 for true and 0 for false.
func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

// flags returns a number with a bit for each condition.
func flags(conditions ...bool) (bits int) {
	for _, b := range conditions {
		bits = 2*bits + flag(b)
	}
	return bits
}
