package gpu

import (
	"cmp"
	"context"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file is all that a primitive's GPU program sees of the executor.

// A Queue takes the kernels of one step: a call of a primitive, or a pipeline.
type Queue struct {
	e           *Executor
	ctx         context.Context
	step        *plan.Step
	seconds     float64 // that the step is expected to take, or 0 if that is negligible
	scratch     []alloc.Lease
	description []byte     // of the next kernel
	ownFaults   *faultWord // see [Queue.faultWord]
	recording   *Recording // that takes the launches in place of the device, or nil

	// These spare each launch of a pipeline its allocations.
	ofPipeline launch
	numbers    [2]int
}

// Do lends a queue to the GPU program of a primitive. Unless the executor is strict,
// it waits for the kernels of an unsure step, and returns their [plan.Fault].
func (e *Executor) Do(ctx context.Context, s *plan.Step, program func(*Queue) error) error {
	return e.do(ctx, s, nil, program)
}

func (e *Executor) do(ctx context.Context, s *plan.Step, r *Recording, program func(*Queue) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	q := e.queues.Get().(*Queue)
	defer q.end()
	q.ctx, q.step, q.recording = ctx, s, r
	if r == nil {
		q.seconds = e.Seconds(s, negligibleStep)
	}
	if err := program(q); err != nil {
		return err
	}
	if err := e.limitQueue(q.seconds); err != nil || q.ownFaults == nil {
		return err
	}
	return e.readFault(q.ownFaults)
}

// end releases all that q holds, and gives it back to its pool.
func (q *Queue) end() {
	for i := range q.scratch {
		q.release(&q.scratch[i])
	}
	if q.ownFaults != nil {
		q.e.giveBack(q.ownFaults)
	}
	*q = Queue{e: q.e, scratch: q.scratch[:0], description: q.description[:0]}
	q.e.queues.Put(q)
}

// Err returns that of the step's context. A program of many launches stops at it.
func (q *Queue) Err() error { return q.ctx.Err() }

// Limits says what kernels may assume.
func (q *Queue) Limits() alloc.Limits { return q.e.limits }

// Threads returns the usual number of threads in a group, a power of two.
func (q *Queue) Threads() int { return q.e.threads }

// Scratch returns a matrix of unspecified content, without gaps between its rows,
// that lasts until the program returns.
func (q *Queue) Scratch(t op.Type, rows, cols int) (plan.Memory, error) {
	lease, m, err := q.e.scratch(t, rows, cols)
	q.scratch = append(q.scratch, lease)
	return m, err
}

// Copy queues a copy between matrices of one shape, whatever their strides.
func (q *Queue) Copy(t op.Type, dst, src plan.Memory) error {
	p := &plan.Pipeline{
		Values: []plan.Value{{Action: plan.Load, Type: t, Width: src.Cols}},
		Sinks:  []plan.Sink{{Kind: plan.Store, Operand: 1}},
		Width:  src.Cols,
	}
	return q.pipeline(p, &plan.Batch{Rows: src.Rows, Operands: []plan.Memory{src, dst}})
}

// A Kernel is one launch of a kernel that a primitive writes.
type Kernel struct {
	// Write writes the code. Kernels are cached by Name, Variant and Threads, which must
	// tell apart all that it depends on. Tests call it at each launch, to check that.
	Name    string
	Variant []int
	Write   func(*Writer)
	Threads int  // in a group: a power of two within the limits, or 0 for [Queue.Threads]
	Checks  bool // whether it calls [Writer.Fail], as only an unsure primitive may

	// These are arguments, and may change from launch to launch.
	Groups   int
	Operands []plan.Memory
	Numbers  []int
}

// Launch queues a kernel.
func (q *Queue) Launch(k Kernel) error {
	l := &launch{Batch: &plan.Batch{Operands: k.Operands}, groups: k.Groups, numbers: k.Numbers, checks: k.Checks}
	if k.Checks {
		fault := faultBits(plan.Fault{Site: q.step.Site, Tier: q.step.Tier, Primitive: q.step.Primitive})
		l.numbers = append(slices.Clip(k.Numbers), int(fault))
	}
	q.describe(k.Variant...)
	write := func(g *generator) { k.Write(&Writer{g.Builder, g}) }
	return q.launch(k.Name, cmp.Or(k.Threads, q.e.threads), l, write)
}

// A Writer writes the code of a [Kernel]. The values that it adds to those of
// the builder are all U64.
type Writer struct {
	*kir.Builder
	g *generator
}

// Fail reports a fault with an I64 detail, unless an earlier kernel has reported one.
// This kernel and the later ones still run, and must stay within their operands.
func (w *Writer) Fail(detail kir.Value) {
	fault := w.g.count("fault", func(l *launch) int { return l.numbers[len(l.numbers)-1] })
	word := w.g.pairOf(fault)
	w.If(w.Eq(w.Load(kir.U64, word), w.Like(word, 0)), func() {
		w.Store(word, fault)
		w.Store(w.Plus(word, 8), detail)
	})
}

// Limits says what the kernel may assume.
func (w *Writer) Limits() alloc.Limits { return w.g.limits }

// Apply returns an elementwise operation of its operands.
func (w *Writer) Apply(code op.Code, args ...kir.Value) kir.Value {
	return irmath.Apply(w.Builder, w.g.limits, code, args...)
}

// GroupNumber returns the number of the thread's group, from 0 up to Kernel.Groups.
func (w *Writer) GroupNumber() kir.Value { return w.g.group() }

// ThreadNumber returns the number of the thread among those of all groups.
func (w *Writer) ThreadNumber() kir.Value {
	return w.Add(w.Times(w.g.group(), w.g.threads), w.g.wide(w.Thread()))
}

// Number returns Kernel.Numbers[i].
func (w *Writer) Number(i int) kir.Value { return w.g.number(i) }

// Rows returns the number of rows of Kernel.Operands[i].
func (w *Writer) Rows(i int) kir.Value { return w.g.rowsOf(i) }

// Cols returns the number of columns of Kernel.Operands[i].
func (w *Writer) Cols(i int) kir.Value { return w.g.colsOf(i) }

// Cell returns the address of a cell of Kernel.Operands[i], whatever its strides.
func (w *Writer) Cell(i int, row, col kir.Value) kir.Value { return w.g.cell(i, row, col) }

// Address returns that of the first cell of Kernel.Operands[i].
func (w *Writer) Address(i int) kir.Value { return w.g.address(i) }

// RowStride returns the bytes from a row of Kernel.Operands[i] to the next.
func (w *Writer) RowStride(i int) kir.Value { return w.g.rowStride(i) }

// ColStride returns the bytes from a column of Kernel.Operands[i] to the next.
func (w *Writer) ColStride(i int) kir.Value { return w.g.colStride(i) }
