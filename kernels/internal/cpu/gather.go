package cpu

import (
	"fmt"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/prefetch"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// This file has the values that are positions, and those that pick cells by them.

// number fills a tile with the numbers of its rows, or with one row of
// the numbers of its columns.
func (w *worker) number(in *instr, tile simd.Operand) {
	first, n := w.col, min(in.Width, w.width)
	if in.Action == plan.RowIndex {
		first, n = w.Row0+w.row, w.height
	}
	if in.Action == plan.RowIndex && tile.Stride != in.cell { // it is a column of a wider result
		for i := range n {
			*(*int64)(tile.At(i, 0).Ptr) = int64(first + i)
		}
		return
	}
	*(*int64)(tile.Ptr) = int64(first)
	c := &w.call
	c.Dst, c.A = tile, tile
	c.Rows, c.Cols = 1, n
	w.readAhead(&in.lookahead)
	in.f(c)
}

// A line is a row or a column of a tile, or of a matrix.
type line struct {
	first unsafe.Pointer
	step  int // bytes from a cell to the next; 0 repeats one
}

func (l line) at(i int) unsafe.Pointer { return unsafe.Add(l.first, i*l.step) }
func (l line) position(i int) int      { return int(*(*int64)(l.at(i))) }

// repeats reports whether the first n positions are equal.
func (l line) repeats(n int) bool {
	for i := n - 1; i > 0; i-- {
		if l.position(i) != l.position(0) {
			return false
		}
	}
	return true
}

// lines are the rows or the columns of a tile.
type lines struct {
	line
	apart int // bytes from a line to the next
}

func (l lines) number(i int) line { return line{unsafe.Add(l.first, i*l.apart), l.step} }
func (l lines) crosswise() lines  { return lines{line{l.first, l.apart}, l.step} }

// These are the fewest cells of a row that repay a copy, and a loop of their own.
const leastCopied, leastLooped = 8, 32

// pick gathers cells, and reports whether their positions were all in range. It goes
// along the rows of the tile, or down its columns if the rows are short.
func (w *worker) pick(in *instr, tile *simd.Operand, rows, cols int) bool {
	positions := func(value int) lines {
		const cell = 8
		o := w.tiles[value]
		return lines{line{o.Ptr, cell * min(w.colsOf(value)-1, 1)}, o.Stride}
	}
	dst, down, along := lines{line{tile.Ptr, in.cell}, tile.Stride}, positions(in.Args[0]), positions(in.Args[1])
	m := &w.Operands[in.Operand]
	if cols >= leastCopied && w.instrs[in.Args[1]].Action == plan.ColIndex && down.step == 0 && m.ColStride == in.cell {
		return w.pickRows(in, tile, down.crosswise().line, rows, cols)
	}
	if cols < leastLooped && rows > cols {
		dst, down, along = dst.crosswise(), down.crosswise(), along.crosswise()
		rows, cols = cols, rows
	}
	f := picker(in.cell)
	for i := range rows {
		if !f(m, dst.number(i), down.number(i), along.number(i), cols) {
			return false
		}
	}
	return true
}

// pickRows is pick for cells that stay in their columns, and lie side by side. If all the rows are
// the same one, as those of a group are, the tile may be that row where it lies.
func (w *worker) pickRows(in *instr, tile *simd.Operand, down line, rows, cols int) bool {
	m := &w.Operands[in.Operand]
	bytes := cols * m.ColStride
	if r := down.position(0); in.onlyMapped && uint(r) < uint(m.Rows) && w.col+cols <= m.Cols && down.repeats(rows) {
		*tile = simd.Operand{Ptr: rowsOf(*m).At(r, w.col*m.ColStride).Ptr}
		return true
	}
	for i := range rows {
		r := down.position(i)
		if uint(r) >= uint(m.Rows) || w.col+cols > m.Cols {
			return false
		}
		if later := i + prefetch.RowLead; later < rows && uint(down.position(later)) < uint(m.Rows) {
			prefetch.Row(rowsOf(*m).At(down.position(later), w.col*m.ColStride).Ptr, bytes)
		}
		from := rowsOf(*m).At(r, w.col*m.ColStride)
		copy(unsafe.Slice((*byte)(tile.At(i, 0).Ptr), bytes), unsafe.Slice((*byte)(from.Ptr), bytes))
	}
	return true
}

// picker returns pickLine for cells of so many bytes.
func picker(cell int) func(m *plan.Memory, dst, down, along line, n int) bool {
	switch cell {
	case 1:
		return pickLine[uint8]
	case 2:
		return pickLine[uint16]
	case 4:
		return pickLine[uint32]
	case 8:
		return pickLine[uint64]
	default:
		panic(fmt.Sprintf("cpu: no way to pick cells of %d bytes", cell))
	}
}

// pickLine sets n cells of dst to those of m at the rows down and the columns along.
func pickLine[T any](m *plan.Memory, dst, down, along line, n int) bool {
	r, c := down.position(0), along.position(0)
	switch {
	case uint(r) >= uint(m.Rows) || uint(c) >= uint(m.Cols):
		return false
	case down.step == 0:
		return pickWithin[T](line{unsafe.Add(m.Ptr, r*m.RowStride), m.ColStride}, m.Cols, dst, along, n)
	case along.step == 0:
		return pickWithin[T](line{unsafe.Add(m.Ptr, c*m.ColStride), m.RowStride}, m.Rows, dst, down, n)
	}
	for i := range n {
		r, c := down.position(i), along.position(i)
		if uint(r) >= uint(m.Rows) || uint(c) >= uint(m.Cols) {
			return false
		}
		*(*T)(dst.at(i)) = *(*T)(unsafe.Add(m.Ptr, r*m.RowStride+c*m.ColStride))
	}
	return true
}

// pickWithin is pickLine for cells of one row or one column, of the given length. Its loop
// has the registers to itself, and is short enough for the processor to wait for many
// cells at once, which is what a shuffle's time goes on.
//
//go:noinline
func pickWithin[T any](from line, length int, dst, positions line, n int) bool {
	for to, at := 0, 0; n > 0; n-- {
		i := int(*(*int64)(unsafe.Add(positions.first, at)))
		if uint(i) >= uint(length) {
			return false
		}
		*(*T)(unsafe.Add(dst.first, to)) = *(*T)(from.at(i))
		to += dst.step
		at += positions.step
	}
	return true
}
