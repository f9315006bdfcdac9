package cpu

import (
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/gemm"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// A worker computes tiles, one after another.
type worker struct {
	*run
	memory        arena
	base          unsafe.Pointer
	tiles         []simd.Operand // of each value
	call          simd.Call
	row, col      int // of the tile's first cell
	height, width int
	count         int // tiles before this one in its task
	block, chunk  int
}

func (w *worker) task(task int) {
	if w.fault.Load() != nil {
		return
	}
	w.base = w.memory.reserve(w.scratch)
	w.tiles = slices.Grow(w.tiles[:0], len(w.instrs))[:len(w.instrs)]
	w.block, w.chunk = task/w.chunks, task%w.chunks
	w.col = w.chunk * w.cols
	w.width = min(w.cols, w.Width-w.col)
	first, end := w.block*w.taskRows, min((w.block+1)*w.taskRows, w.Rows)
	for w.row, w.count = first, 0; w.row < end; w.row, w.count = w.row+w.rows, w.count+1 {
		w.height = min(w.rows, end-w.row)
		for i := range w.instrs {
			if in := &w.instrs[i]; !in.absorbed && !w.compute(in, &w.tiles[i]) {
				w.fault.CompareAndSwap(nil, &plan.Fault{Code: in.Code, Site: in.Site})
				return
			}
		}
		// Stores come last, because they may overwrite what the other sinks read.
		for i := range w.sinks {
			if s := &w.sinks[i]; s.Kind != plan.Store {
				w.aggregate(s, w.partials[i])
			}
		}
		for i := range w.sinks {
			if s := &w.sinks[i]; s.Kind == plan.Store && !s.done {
				w.call.Dst, w.call.A = w.locate(s.Operand), w.tiles[s.Value]
				w.shape(&s.prefetch, w.colsOf(s.Value), s.typ.Size(), w.call.Dst, w.call.A)
				s.copy(&w.call)
			}
		}
	}
	for i := range w.sinks {
		w.conclude(&w.sinks[i], w.partials[i], min(w.rows, end-first))
	}
}

func (w *worker) colsOf(value int) int { return w.program.width(value, w.width) }

func (w *worker) buffer(offset, stride int) simd.Operand {
	return simd.Operand{Ptr: unsafe.Add(w.base, offset), Stride: stride}
}

// locate returns the tile's part of an operand.
func (w *worker) locate(operand int) simd.Operand {
	m := &w.Operands[operand]
	if m.Cols == 1 {
		return rowsOf(*m).At(w.row, 0)
	}
	return rowsOf(*m).At(w.row, w.col*m.ColStride)
}

// readAhead points the next call at its share of the next tile.
func (w *worker) readAhead(p *prefetch) {
	w.call.Ahead, w.call.AheadStep = uintptr(w.base), 0
	if p.step == 0 {
		return
	}
	if m := &w.Operands[p.stream]; m.ColStride <= 8 && (w.rows == 1 || m.RowStride <= 2*m.Cols*m.ColStride) {
		w.call.Ahead, w.call.AheadStep = uintptr(w.locate(p.stream).Ptr)+uintptr(w.rows*m.RowStride+p.skip), p.step
	}
}

// shape sizes the next call: as one long row, if a and b have no gaps.
func (w *worker) shape(p *prefetch, cols, cell int, a, b simd.Operand) {
	w.readAhead(p)
	if w.call.Rows, w.call.Cols = w.height, cols; a.Stride == cols*cell && b.Stride == cols*cell {
		w.call.Rows, w.call.Cols = 1, w.height*cols
	}
}

// compute sets a value's tile, and reports whether it met no fault.
func (w *worker) compute(in *instr, tile *simd.Operand) bool {
	c, rows, cols := &w.call, w.height, min(in.Width, w.width)
	*tile = w.buffer(in.buffer, cols*in.cell)
	if in.Uniform {
		rows, tile.Stride = 1, 0
	} else if in.direct >= 0 {
		*tile = w.locate(in.direct)
	}
	switch in.Action {
	case plan.Scalar:
		*tile = simd.Operand{Ptr: unsafe.Pointer(&w.Scalars[in.Operand])}
	case plan.Load:
		w.load(in, tile, cols)
	case plan.RowIndex, plan.ColIndex:
		w.number(in.Action, *tile, cols)
	case plan.Pick:
		if in.absorbs {
			return w.pickRows(in, *tile, rows, cols)
		}
		return w.pick(in, *tile, rows, cols)
	case plan.Multiply:
		w.readAhead(&in.prefetch)
		in.multiplier.Direct(c, &gemm.Product{
			M: rows, N: cols, K: w.Values[in.Args[0]].Width,
			A: gemm.Matrix{Operand: w.tiles[in.Args[0]]}, B: gemm.Matrix{Operand: rowsOf(w.Operands[in.Operand])}, C: *tile,
		})
	case plan.Fold:
		w.readAhead(&in.prefetch)
		c.Dst, c.A, c.B, c.Rows, c.Cols = *tile, w.tiles[in.Args[0]], w.tiles[in.Args[len(in.Args)-1]], rows, w.Values[in.Args[0]].Width
		in.f(c)
	default:
		if in.outside != nil && w.excluded(in) {
			return false
		}
		w.readAhead(&in.prefetch)
		dense, operands := tile.Stride == cols*in.cell, [...]*simd.Operand{&c.A, &c.B, &c.C}
		for i, arg := range in.Args {
			*operands[i] = w.tiles[arg]
			dense = dense && w.tiles[arg].Stride == cols*w.instrs[arg].cell*int(^in.splat>>i&1)
		}
		if c.Dst, c.Rows, c.Cols = *tile, rows, cols; dense {
			c.Rows, c.Cols = 1, rows*cols
		}
		in.f(c)
	}
	return true
}

// load points at the operand itself, unless it lies transposed.
func (w *worker) load(in *instr, tile *simd.Operand, cols int) {
	m, at := &w.Operands[in.Operand], w.locate(in.Operand)
	from, transposed := stored(*m, in.Type)
	if !transposed {
		*tile = at
		return
	}
	w.call = simd.Call{Dst: *tile, A: simd.Operand{Ptr: at.Ptr, Stride: from.Stride}, Rows: w.height, Cols: cols}
	if m.RowStride == 0 {
		w.call.Rows, tile.Stride = 1, 0
	}
	in.f(&w.call)
}

func (w *worker) excluded(in *instr) bool {
	arg := in.Args[len(in.Args)-1]
	w.call.Dst, w.call.A = w.buffer(w.column, in.cell), w.tiles[arg]
	if w.shape(&prefetch{}, w.colsOf(arg), in.cell, w.call.A, w.call.A); w.call.A.Stride == 0 {
		w.call.Rows = 1
	}
	return in.outside(&w.call)
}

// aggregate adds the tile to what a sink has gathered in this task.
func (w *worker) aggregate(s *sink, partial simd.Operand) {
	c, tile, cols, cell := &w.call, w.tiles[s.Value], w.colsOf(s.Value), s.typ.Size()
	other, reduce := tile, s.reduce
	if s.factors != nil {
		tile, other, reduce = w.tiles[s.factors[0]], w.tiles[s.factors[1]], s.dot
	}
	switch {
	case s.Kind == plan.FoldRows:
		w.readAhead(&s.prefetch)
		c.Dst, c.A, c.B, c.Rows, c.Cols = simd.Operand{Ptr: partial.At(w.chunk, w.row*cell).Ptr, Stride: cell}, tile, other, w.height, cols
		reduce(c)
	case s.Kind == plan.FoldCols && s.factors != nil:
		w.readAhead(&s.prefetch)
		if c.Dst, c.A, c.B, c.Rows, c.Cols = partial.At(w.block, w.col*cell), tile, other, w.height, cols; w.count == 0 {
			clear(unsafe.Slice((*byte)(c.Dst.Ptr), cols*cell))
		}
		reduce(c)
	case s.Kind == plan.FoldCols: // into a whole tile, so that narrow rows fill vectors too
		sums := w.buffer(s.buffer, cols*cell)
		w.shape(&s.prefetch, cols, cell, sums, tile)
		if c.Dst, c.A, c.B = sums, sums, tile; w.count > 0 {
			s.combine(c)
		} else {
			c.A = simd.Operand{Ptr: unsafe.Pointer(&s.identity)}
			s.start(c)
		}
	case s.Kind == plan.FoldAll:
		c.Dst, c.A, c.B = w.buffer(w.column, cell), tile, other
		w.shape(&s.prefetch, cols, cell, tile, other)
		reduce(c)
		w.reduceRun(s, w.buffer(s.buffer+w.count*cell, 0), c.Dst, c.Rows)
	default:
		w.readAhead(&s.prefetch)
		n := w.Values[s.Other].Width
		s.multiplier.Direct(c, &gemm.Product{
			M: cols, N: n, K: w.height, A: gemm.Matrix{Operand: tile, Transposed: true}, B: gemm.Matrix{Operand: w.tiles[s.Other]},
			C: simd.Operand{Ptr: partial.At(w.block, 0).Ptr, Stride: n * cell}, Accumulate: w.count > 0,
		})
	}
}

func (w *worker) reduceRun(s *sink, dst, cells simd.Operand, n int) {
	w.call = simd.Call{Dst: dst, A: cells, Rows: 1, Cols: n, Ahead: uintptr(w.base)}
	s.reduce(&w.call)
}

// conclude writes a task's partial result. Its first tile had the given rows.
func (w *worker) conclude(s *sink, partial simd.Operand, rows int) {
	switch cols, cell := w.colsOf(s.Value), s.typ.Size(); {
	case s.Kind == plan.FoldCols && s.factors == nil:
		sums := w.buffer(s.buffer, cols*cell)
		w.foldDown(s, sums, rows, cols)
		w.call = simd.Call{Dst: partial.At(w.block, w.col*cell), A: sums, Rows: 1, Cols: cols, Ahead: uintptr(w.base)}
		s.copy(&w.call)
	case s.Kind == plan.FoldAll:
		w.reduceRun(s, partial.At(w.block*w.chunks+w.chunk, 0), w.buffer(s.buffer, 0), w.count)
	}
}
