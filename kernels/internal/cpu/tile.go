package cpu

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gemm"
	"github.com/daphne-lite/daphne-lite/kernels/internal/jit"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// A worker computes tiles, one after another.
type worker struct {
	*run
	memory        Arena
	base          unsafe.Pointer // of the program's scratch
	tiles         []simd.Operand // of each value
	call          simd.Call
	drawer        *simd.Drawer // made when it is first needed
	chainCall     *jit.Call    // likewise
	down, across  int          // the task's position in the run's split
	row, col      int          // of the tile's first cell
	height, width int          // of the tile
	count         int          // tiles before this one in its task
}

// task computes one chunk of the columns of one run of rows.
func (w *worker) task(task int) {
	if fault := w.fault.Load(); fault != nil && fault.Tier == 0 {
		return
	}
	w.base = w.memory.Reserve(w.scratchBytes())
	w.tiles = reuse.Resized(w.tiles, len(w.instrs))
	w.down, w.across = task/w.split.Across, task%w.split.Across
	w.col = w.across * w.cols
	w.width = min(w.cols, w.Width-w.col)
	first := w.down * w.taskRows
	end := min(first+w.taskRows, w.Rows)
	w.count = 0
	rows := w.rows
	if w.seamless && len(w.bundles) == 0 {
		rows = w.taskRows
	}
	for w.row = first; w.row < end; w.row += rows {
		w.height = min(rows, end-w.row)
		w.moveColumns(false)
		if !w.computeTile() {
			return
		}
		// Stores come last, because they may overwrite what the other sinks read.
		for i := range w.sinks {
			if s := &w.sinks[i]; s.Kind != plan.Store {
				w.aggregate(s, w.partialRow(i))
			}
		}
		for i := range w.sinks {
			if s := &w.sinks[i]; s.Kind == plan.Store {
				w.store(s)
			}
		}
		w.moveColumns(true)
		w.count++
	}
	for i := range w.sinks {
		if s := &w.sinks[i]; s.Kind != plan.Store {
			w.conclude(s, w.partialRow(i), min(w.rows, end-first))
		}
	}
}

// computeTile runs the passes. It reports false if a fault has ended the work.
func (w *worker) computeTile() bool {
	for _, p := range w.passes {
		switch in := &w.instrs[p.value]; {
		case p.chain != nil:
			if !w.runChain(p.chain) {
				return false
			}
		case in.steady && w.count > 0: // it is still there from the task's first tile
		case in.Action == plan.Scalar:
			w.tiles[p.value] = simd.Operand{Ptr: unsafe.Pointer(&w.Scalars[in.Operand])}
		case in.Action == plan.Load:
			w.tiles[p.value] = w.load(in)
		case !w.compute(in, &w.tiles[p.value]):
			return false
		}
	}
	return true
}

// outlasts notes that an instruction has met a fault, and reports whether the work is to go on.
// It is for as long as a fault of a lower tier may come.
func (r *run) outlasts(faulty *instr) bool {
	for {
		known := r.fault.Load()
		if known != nil && known.Tier <= faulty.Tier {
			return known.Tier > 0
		}
		r.fault.CompareAndSwap(known, &plan.Fault{Code: faulty.Code, Site: faulty.Site, Tier: faulty.Tier})
	}
}

// store copies the tile of a sink to its operand, unless it was computed there.
func (w *worker) store(s *sink) {
	if in := &w.instrs[s.Value]; in.result == s.Operand && w.goesStraight(in) {
		return
	}
	w.call.Dst, w.call.A = w.locate(s.Operand), w.tiles[s.Value]
	w.shape(&s.lookahead, w.colsOf(s.Value), s.typ.Size(), w.call.Dst, w.call.A)
	s.copy(&w.call)
}

// goesStraight reports whether a value is computed in the tile of its result.
func (w *worker) goesStraight(in *instr) bool {
	switch {
	case in.result < 0:
		return false
	case w.isStaged(in.result): // where no load can be
		return true
	case in.gapless:
		return in.early && w.Operands[in.result].RowStride == min(in.Width, w.width)*in.cell
	default:
		return in.early
	}
}

// partialRow returns the task's row of the partial results of a sink.
func (w *worker) partialRow(sink int) simd.Operand {
	return w.partials[sink].memory.At(w.split.PartialRow(w.sinks[sink].Kind, w.down, w.across), 0)
}

func (w *worker) colsOf(value int) int { return w.program.width(value, w.width) }

func (w *worker) buffer(offset, stride int) simd.Operand {
	return simd.Operand{Ptr: unsafe.Add(w.base, offset), Stride: stride}
}

// locate returns the tile's part of an operand, which is in the scratch if that is staged.
func (w *worker) locate(operand int) simd.Operand {
	if w.isStaged(operand) {
		return w.buffer(w.staged[operand].buffer, w.staged[operand].cell)
	}
	return w.within(&w.Operands[operand])
}

// within returns the tile's part of an operand's own memory.
func (w *worker) within(m *plan.Memory) simd.Operand {
	tile := simd.Operand{Ptr: unsafe.Add(m.Ptr, w.row*m.RowStride), Stride: m.RowStride}
	if m.Cols > 1 {
		tile.Ptr = unsafe.Add(tile.Ptr, w.col*m.ColStride)
	}
	return tile
}

// nextTile returns the address of the tile below this one in an operand's own memory. It may be past the end.
func (w *worker) nextTile(m *plan.Memory) uintptr {
	return uintptr(w.within(m).Ptr) + uintptr(w.rows*m.RowStride)
}

// readAhead points the next call at the piece of the next tile that it is to ask for,
// unless the operand lies transposed or has wide gaps between its rows.
func (w *worker) readAhead(p *lookahead) {
	w.call.Ahead, w.call.AheadStep = uintptr(w.base), 0
	if p.step == 0 {
		return
	}
	m := &w.Operands[p.stream]
	if m.ColStride != p.cell {
		return
	}
	next, rowBytes := w.nextTile(m), m.Cols*p.cell
	switch {
	case w.rows == 1 || m.RowStride <= 2*rowBytes:
		w.call.Ahead, w.call.AheadStep = next+uintptr(p.skip), p.step
	case p.skip == 0 && rowBytes <= lineBytes:
		// Of a few columns of a wide matrix, the slowest routine asks for a line of each row.
		w.call.Ahead, w.call.AheadStep = next, m.RowStride
	}
}

// shape sizes the next call: as one long row, if a and b have no gaps.
func (w *worker) shape(p *lookahead, cols, cell int, a, b simd.Operand) {
	w.readAhead(p)
	w.call.Rows, w.call.Cols = w.height, cols
	if a.Stride == cols*cell && b.Stride == cols*cell {
		w.call.Rows, w.call.Cols = 1, w.height*cols
	}
}

// destination returns where a value of the given columns is to be computed.
func (w *worker) destination(in *instr, cols int) simd.Operand {
	if w.goesStraight(in) {
		return w.locate(in.result)
	}
	return w.buffer(in.buffer, cols*in.cell)
}

// compute sets the tile of a value that takes work, and reports whether the work is to go on.
func (w *worker) compute(in *instr, tile *simd.Operand) bool {
	c := &w.call
	rows, cols := w.height, min(in.Width, w.width)
	*tile = w.destination(in, cols)
	if in.steady {
		rows = 1
		tile.Stride = 0
	}
	switch in.Action {
	case plan.RowIndex, plan.ColIndex:
		w.number(in, *tile)
	case plan.Draw:
		w.draw(in, *tile, cols)
	case plan.Pick:
		return w.pick(in, tile, rows, cols) || w.outlasts(in)
	case plan.Multiply:
		w.readAhead(&in.lookahead)
		in.multiplier.Direct(c, &gemm.Product{
			M: rows, N: cols, K: w.Values[in.Args[0]].Width,
			A: gemm.Matrix{Operand: w.tiles[in.Args[0]]}, B: gemm.Matrix{Operand: rowsOf(w.Operands[in.Operand])}, C: *tile,
		})
	case plan.Fold:
		w.readAhead(&in.lookahead)
		c.Dst = *tile
		c.A, c.B = w.tiles[in.Args[0]], w.tiles[in.Args[len(in.Args)-1]]
		c.Rows, c.Cols = rows, w.Values[in.Args[0]].Width
		in.f(c)
	default:
		if in.outside != nil && w.excluded(in) && !w.outlasts(in) {
			return false
		}
		w.readAhead(&in.lookahead)
		dense := tile.Stride == cols*in.cell // whether the call can take the tile as one long row
		operands := [...]*simd.Operand{&c.A, &c.B, &c.C}
		for i, arg := range in.Args {
			*operands[i] = w.tiles[arg]
			denseStride := cols * w.instrs[arg].cell
			if in.splat&(1<<i) != 0 {
				denseStride = 0
			}
			dense = dense && w.tiles[arg].Stride == denseStride
		}
		c.Dst = *tile
		c.Rows, c.Cols = rows, cols
		if dense {
			c.Rows, c.Cols = 1, rows*cols
		}
		in.f(c)
	}
	return true
}

// load returns the operand's own cells, unless it lies transposed or is a short row that stands for all.
func (w *worker) load(in *instr) simd.Operand {
	tile := w.locate(in.Operand)
	if m := &w.Operands[in.Operand]; liesTransposed(m, in.cell) {
		tile = w.loadTransposed(in, simd.Operand{Ptr: tile.Ptr, Stride: m.ColStride}, m.RowStride == 0)
	}
	if tile.Stride == 0 && w.repeatsRow(in) {
		return w.repeatRow(in, tile.Ptr)
	}
	return tile
}

// loadTransposed copies the tile's part of an operand whose rows lie as columns.
func (w *worker) loadTransposed(in *instr, from simd.Operand, broadcast bool) simd.Operand {
	rows, cols := w.height, min(in.Width, w.width)
	tile := w.destination(in, cols)
	if broadcast {
		rows, tile.Stride = 1, 0
	}
	w.call = simd.Call{Dst: tile, A: from, Rows: rows, Cols: cols}
	in.f(&w.call)
	return tile
}

// excluded reports whether the last argument has a cell outside the operation's domain.
func (w *worker) excluded(in *instr) bool {
	arg := in.Args[len(in.Args)-1]
	w.call.Dst, w.call.A = w.buffer(w.column, in.cell), w.tiles[arg]
	w.shape(&lookahead{}, w.colsOf(arg), in.cell, w.call.A, w.call.A)
	if w.call.A.Stride == 0 {
		w.call.Rows = 1
	}
	return in.outside(&w.call)
}
