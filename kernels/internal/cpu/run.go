package cpu

import (
	"cmp"
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// A run is one execution of a program. Runs are pooled, with their memory.
type run struct {
	*program
	*plan.Batch
	staging
	taskRows int
	split    plan.Split // into tasks
	partials []partials // by sink
	workers  []*worker
	fault    atomic.Pointer[plan.Fault]

	partialsArena Arena
	turnedArenas  []Arena
	turned        int // how many of those are in use

	// These are for the step that combines a sink's partial results.
	combining    plan.Batch
	combiningRun *run
}

// partials are those of one sink, with their memory.
type partials struct {
	plan.Partials
	memory simd.Operand
	apart  bool // whether that is other memory than the sink's operand
}

func (e *Executor) newRun() *run { return &run{workers: make([]*worker, e.threads)} }

// pipeline runs a batch of p, with the memory of r.
func (e *Executor) pipeline(ctx context.Context, r *run, p *plan.Pipeline, b *plan.Batch) error {
	g := e.programFor(p, b)
	r.program = g
	r.Batch = b
	workers := e.divide(r)
	r.stage()
	r.findPartials()
	r.turnOperands()
	err := e.runTasks(ctx, r, workers)
	fault := r.fault.Load()
	complete := fault == nil || fault.Tier > 0
	for i := 0; i < len(g.sinks) && err == nil && complete; i++ {
		if r.partials[i].apart {
			err = e.finish(ctx, r, i)
		}
	}
	if fault != nil {
		r.fault.Store(nil)
		err = cmp.Or[error](err, *fault)
	}
	return err
}

// divide splits the batch into tasks, and returns how many workers repay. Where the tasks decide how
// a sum is rounded, they do not depend on the threads.
func (e *Executor) divide(r *run) (workers int) {
	const enoughTasks = 64                     // to keep any number of threads evenly busy
	if r.Rows <= r.rows && r.Width <= r.cols { // one tile takes less time than the divisions below
		r.split, r.taskRows = plan.Split{Down: 1, Across: 1}, r.rows
		return 1
	}
	r.split.Across = intmath.CeilDiv(r.Width, r.cols)
	least := r.minTiles
	workers = r.workersOf(least)
	if workers < e.threads && r.onlyStores() {
		fewer := intmath.CeilDiv(least, awakeGain)
		if awake := min(r.workersOf(fewer), e.team.Awake()+1, e.threads); awake > workers {
			least, workers = fewer, awake
		}
	}
	tiles := intmath.Clamp(r.Rows/r.rows*r.split.Across/enoughTasks, least, maxTaskTiles)
	if r.Combines {
		tiles = 2 // a task takes its tiles in sequence, so more would not be pairwise
	}
	r.taskRows = r.rows * tiles
	r.split.Down = intmath.CeilDiv(r.Rows, r.taskRows)
	return workers
}

// workersOf returns how many workers can each have so many tiles.
func (r *run) workersOf(least int) int {
	workers := intmath.CeilDiv(r.Rows, r.rows) * r.split.Across / least
	if r.cached && workers < 4 { // Such tiles are quicker than was estimated, but slow to fetch from a distant core.
		return 1
	}
	return max(workers, 1)
}

func (e *Executor) runTasks(ctx context.Context, r *run, workers int) error {
	tasks := r.split.Down * r.split.Across
	if tasks == 1 || workers == 1 { // too little for a second goroutine, or to be worth cancelling
		for task := range tasks {
			r.worker(0).task(task)
		}
		return nil
	}
	return e.team.Run(ctx, min(workers, e.threads), tasks, func(worker, task int) { r.worker(worker).task(task) })
}

// findPartials finds memory for the partial results. If a sink has only one row of
// them, that is its result, so the task writes it straight there if it can.
func (r *run) findPartials() {
	r.partials = reuse.Resized(r.partials, len(r.sinks))
	bytes := 0
	for i := range r.sinks {
		s, p := &r.sinks[i], &r.partials[i]
		p.apart = false
		if s.Kind == plan.Store {
			continue
		}
		p.Partials = r.Partials(s.Sink, r.Rows, r.split)
		result := &r.Operands[s.Operand]
		p.memory = simd.Operand{Ptr: result.Ptr}
		p.apart = p.Count > 1 || result.Rows > 1 && result.RowStride != result.Cols*result.ColStride
		if p.apart {
			bytes += intmath.RoundUp(p.Bytes(), lineBytes)
		}
	}
	if bytes == 0 {
		return
	}
	next := r.partialsArena.Reserve(bytes + lineBytes) // so that next never points past the end
	for i := range r.partials {
		if p := &r.partials[i]; p.apart {
			p.memory = simd.Operand{Ptr: next, Stride: p.Layout().RowStride}
			next = unsafe.Add(next, intmath.RoundUp(p.Bytes(), lineBytes))
		}
	}
}

// turnOperands replaces with copies the operands that every tile reads whole, if their
// rows lie in memory as columns: the right sides of products, and rows that are broadcast.
func (r *run) turnOperands() {
	const longestRow = 1 << 16 // bounds the memory that a run keeps
	r.turned = 0
	for _, value := range r.products {
		r.turn(&r.instrs[value])
	}
	if r.Rows <= r.rows { // each cell is read once anyway
		return
	}
	for i := range r.instrs {
		in := &r.instrs[i]
		if in.Action == plan.Load && in.Width <= longestRow && r.Operands[in.Operand].RowStride == 0 {
			r.turn(in)
		}
	}
}

// turn copies the operand of an instruction whose routine transposes, if it needs that.
func (r *run) turn(in *instr) {
	m := &r.Operands[in.Operand]
	if !liesTransposed(m, in.cell) {
		return
	}
	if r.turned == len(r.turnedArenas) {
		r.turnedArenas = append(r.turnedArenas, nil)
	}
	from, to := simd.Operand{Ptr: m.Ptr, Stride: m.ColStride}, plan.Dense(in.Type, m.Rows, m.Cols)
	to.Ptr = r.turnedArenas[r.turned].Reserve(to.Rows * to.RowStride)
	r.turned++
	if m.RowStride == 0 {
		to.RowStride = 0
	}
	*m = to
	call := &r.worker(0).call
	*call = simd.Call{Dst: rowsOf(to), A: from, Rows: to.Rows, Cols: to.Cols}
	in.f(call)
}

func (r *run) worker(i int) *worker {
	if r.workers[i] == nil {
		r.workers[i] = &worker{run: r}
	}
	return r.workers[i]
}

// finish turns the partial results of a sink into its operand, from which they are apart.
func (e *Executor) finish(ctx context.Context, r *run, sink int) error {
	s := &r.sinks[sink]
	p := &r.partials[sink]
	result := r.Operands[s.Operand]
	if p.Count == 1 {
		cells := simd.Operand{Ptr: p.memory.Ptr, Stride: result.Cols * s.typ.Size()}
		call := &r.worker(0).call
		*call = simd.Call{Dst: rowsOf(result), A: cells, Rows: result.Rows, Cols: result.Cols}
		s.copy(call)
		return nil
	}
	if r.combiningRun == nil {
		r.combiningRun = e.newRun()
	}
	rows := p.Layout()
	rows.Ptr = p.memory.Ptr
	r.combining = plan.Batch{Rows: p.Count, Operands: append(r.combining.Operands[:0], rows, result)}
	return e.pipeline(ctx, r.combiningRun, r.Combiner(p.Partials), &r.combining)
}
