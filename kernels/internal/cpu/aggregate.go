package cpu

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/gemm"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// This file turns the tiles of one task into its row of each sink's partial results.

// aggregate adds the tile to what a sink has gathered in this task.
func (w *worker) aggregate(s *sink, partial simd.Operand) {
	c := &w.call
	cols := w.colsOf(s.Value)
	cell := s.typ.Size()
	tile, other := w.tiles[s.Value], w.tiles[s.Value]
	reduce := s.reduce
	if s.factors != nil {
		tile, other = w.tiles[s.factors[0]], w.tiles[s.factors[1]]
		reduce = s.dot
	}
	switch {
	case s.Kind == plan.FoldRows:
		w.readAhead(&s.lookahead)
		c.Dst = simd.Operand{Ptr: partial.At(0, w.row*cell).Ptr, Stride: cell}
		c.A, c.B = tile, other
		c.Rows, c.Cols = w.height, cols
		reduce(c)
	case s.Kind == plan.FoldCols && s.factors != nil:
		w.readAhead(&s.lookahead)
		c.Dst = partial.At(0, w.col*cell)
		c.A, c.B = tile, other
		c.Rows, c.Cols = w.height, cols
		if w.count == 0 {
			clear(unsafe.Slice((*byte)(c.Dst.Ptr), cols*cell))
		}
		reduce(c)
	case s.Kind == plan.FoldCols: // into a whole tile, so that narrow rows fill vectors too
		sums := w.buffer(s.buffer, cols*cell)
		w.shape(&s.lookahead, cols, cell, sums, tile)
		c.Dst = sums
		if w.count == 0 {
			c.A, c.B = simd.Operand{Ptr: unsafe.Pointer(&s.identity)}, tile
			s.start(c)
		} else {
			c.A, c.B = sums, tile
			s.combine(c)
		}
	case s.Kind == plan.FoldAll: // into a cell for each row, and those into a cell for the tile
		c.Dst = w.buffer(w.column, cell)
		c.A, c.B = tile, other
		w.shape(&s.lookahead, cols, cell, tile, other)
		reduce(c)
		w.reduceRun(s, w.buffer(s.buffer+w.count*cell, 0), c.Dst, c.Rows)
	case s.Kind == plan.Outer:
		w.readAhead(&s.lookahead)
		n := w.Values[s.Other].Width
		p := gemm.Product{
			M: cols, N: n, K: w.height, A: gemm.Matrix{Operand: tile, Transposed: true}, B: gemm.Matrix{Operand: w.tiles[s.Other]},
			C: simd.Operand{Ptr: partial.Ptr, Stride: n * cell}, Accumulate: w.count > 0,
		}
		if s.symmetric() {
			s.multiplier.DirectUpper(c, &p)
		} else {
			s.multiplier.Direct(c, &p)
		}
	}
}

// conclude writes what aggregate has left in the scratch to the task's partial
// result. The task's first tile had the given rows.
func (w *worker) conclude(s *sink, partial simd.Operand, rows int) {
	switch {
	case s.Kind == plan.FoldCols && s.factors == nil:
		cols := w.colsOf(s.Value)
		cell := s.typ.Size()
		sums := w.buffer(s.buffer, cols*cell)
		w.foldDown(s, sums, rows, cols)
		w.call = simd.Call{Dst: partial.At(0, w.col*cell), A: sums, Rows: 1, Cols: cols, Ahead: uintptr(w.base)}
		s.copy(&w.call)
	case s.Kind == plan.FoldAll:
		w.reduceRun(s, partial, w.buffer(s.buffer, 0), w.count)
	case s.symmetric():
		side := w.colsOf(s.Value)
		s.multiplier.Mirror(&w.call, simd.Operand{Ptr: partial.Ptr, Stride: side * s.typ.Size()}, side)
	}
}

// symmetric reports whether s is t(X) @ X, of which the tiles add up only the upper triangle.
func (s *sink) symmetric() bool { return s.Kind == plan.Outer && s.Value == s.Other }

// reduceRun combines n neighbouring cells into dst.
func (w *worker) reduceRun(s *sink, dst, cells simd.Operand, n int) {
	w.call = simd.Call{Dst: dst, A: cells, Rows: 1, Cols: n, Ahead: uintptr(w.base)}
	s.reduce(&w.call)
}

// foldDown combines the rows of a tile without gaps, pairwise, into the first of them.
func (w *worker) foldDown(s *sink, tile simd.Operand, rows, cols int) {
	for rows > 1 {
		half := rows / 2
		rows -= half
		w.call = simd.Call{Dst: tile, A: tile, B: tile.At(rows, 0), Rows: 1, Cols: half * cols, Ahead: uintptr(tile.Ptr)}
		s.combine(&w.call)
	}
}
