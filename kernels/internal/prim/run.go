package prim

import (
	"context"
	"fmt"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// A Run is a step that calls a primitive, with all that it runs on.
type Run struct {
	Step   *plan.Step
	Batch  *plan.Batch
	Params any

	// Production must be the same for all batches of the step. It may be nil if there is only one.
	Production *Production
}

// A GPU tells a row of the table what it has. Asking may load a library, so a row asks last.
type GPU interface {
	HasSolver() bool
}

// Declines reports whether a step calls a primitive that has no GPU program, or whose
// program does not take that call on the given GPU.
func Declines(g GPU, s *plan.Step) bool {
	if s.Pipeline != nil {
		return false
	}
	p := &table[s.Primitive]
	return p.gpu == nil || p.suits != nil && !p.suits(g, s.Shapes)
}

// HostOnly reports whether every GPU declines a step.
func HostOnly(s *plan.Step) bool { return Declines(bestGPU{}, s) }

type bestGPU struct{}

func (bestGPU) HasSolver() bool { return true }

// Delay returns the seconds that a GPU spends on the parts of a step that must follow each other.
func Delay(s *plan.Step) float64 {
	if s.Pipeline != nil || table[s.Primitive].delay == 0 {
		return 0
	}
	columns := 0
	for _, shape := range s.Shapes {
		columns = max(columns, min(shape.Rows, shape.Cols))
	}
	return table[s.Primitive].delay * float64(columns)
}

// NeedsWidening reports whether a step has short cells that its GPU program does not take.
// That is so only in a plan that was made for another device.
func NeedsWidening(s *plan.Step) bool {
	return s.Pipeline == nil && !table[s.Primitive].shortCells && !table[s.Primitive].widens && slices.ContainsFunc(s.Types, plan.IsShort)
}

// Failure returns the error for a fault that a primitive's GPU program has reported.
func Failure(f plan.Fault) error {
	p := &table[f.Primitive]
	return fmt.Errorf("%s: %w", p.name, p.fault(f.Detail))
}

// last reports whether no batch follows this one.
func (r Run) last() bool { return r.Batch.Row0+r.Batch.Rows == r.Step.Rows }

// A gpuCall is what a GPU program is given.
type gpuCall struct {
	*gpu.Queue
	Run
}

// A Lender has queues for GPU programs. It is a [gpu.Executor], or a [gpu.Recording].
type Lender interface {
	Do(ctx context.Context, s *plan.Step, program func(*gpu.Queue) error) error
}

// OnGPU queues the primitive's GPU program.
func (r Run) OnGPU(ctx context.Context, queues Lender) error {
	return queues.Do(ctx, r.Step, func(q *gpu.Queue) error { return table[r.Step.Primitive].gpu(&gpuCall{q, r}) })
}

// A hostCall is what a host function is given. It must write every cell of its
// results, which overlap no operand unless the primitive updates it. Any of them may have gaps between its rows.
type hostCall struct {
	*cpu.Executor
	Run
	ctx               context.Context
	results, operands []array.Grid // unless the primitive is strided

	memory *alloc.Context
	leases []alloc.Lease
}

// Threads returns the number of workers that [hostCall.Parallel] may use. Each may need
// working memory of its own, so a small budget allows only a few.
func (h *hostCall) Threads() int {
	const budgetEach = 2 << 20
	return intmath.Clamp(h.memory.Budget()/budgetEach, 1, h.Executor.Threads())
}

// Parallel is [cpu.Executor.Parallel] for those workers.
func (h *hostCall) Parallel(ctx context.Context, tasks int, f func(worker, task int)) error {
	return h.Team().Run(ctx, h.Threads(), tasks, f)
}

// OnHost runs the primitive's host function, with working memory from a context.
func (r Run) OnHost(ctx context.Context, e *cpu.Executor, memory *alloc.Context) error {
	e.CountLaunch()
	h := &hostCall{Executor: e, Run: r, ctx: ctx, memory: memory}
	defer func() {
		for i := range h.leases {
			h.leases[i].Release()
		}
	}()
	p := &table[r.Step.Primitive]
	if !p.strided {
		if err := h.findGrids(); err != nil {
			return err
		}
	}
	if p.produces && r.Batch.Row0 > 0 {
		return r.Production.resume(h)
	}
	return p.host(h)
}

func (h *hostCall) findGrids() error {
	for i, o := range h.Step.Operands {
		m := h.Batch.Operands[i]
		shape := array.Shape{Rows: m.Rows, Cols: m.Cols}
		stored := cpu.AsStored(m, o.Type)
		pitch := m.Cols * o.Type.Size()
		var g array.Grid
		if !stored.Transposed {
			g = array.GridAt(m.Ptr, o.Type, shape, max(m.RowStride, pitch)) // a single row has no stride
		} else {
			bytes, err := scratch[uint8](h, m.Rows*pitch)
			if err != nil {
				return err
			}
			g = array.Grid{Shape: shape, Type: o.Type, Bytes: bytes, Pitch: pitch}
			simd.Transpose(h.Level(), o.Type)(&simd.Call{Dst: rowsOf(g), A: stored.Operand, Rows: m.Rows, Cols: m.Cols})
		}
		if o.Written {
			h.results = append(h.results, g)
		} else {
			h.operands = append(h.operands, g)
		}
	}
	return nil
}
