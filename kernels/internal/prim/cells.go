package prim

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file gives host functions their cells as slices of the type that suits them,
// so that each need not be written for all eight.

// scratch returns n > 0 cells of unspecified content, which last as long as the
// call. They count towards the host's budget, so too many are an error.
func scratch[T op.Number](h *hostCall, n int) ([]T, error) {
	t := op.TypeOf[T]()
	if err := array.Column(n).Check(t); err != nil {
		return nil, err
	}
	lease, err := h.memory.Scratch(n * t.Size())
	if err != nil {
		return nil, err
	}
	h.leases = append(h.leases, lease)
	return op.Cells[T](lease.Bytes)[:n:n], nil
}

func rowsOf(g array.Grid) simd.Operand { return simd.Operand{Ptr: g.Start(), Stride: g.Pitch} }

// convert copies the cells of src to dst, which has their shape, as a cast does.
func (h *hostCall) convert(dst, src array.Grid) {
	c := &simd.Call{Dst: rowsOf(dst), A: rowsOf(src), Rows: dst.Rows, Cols: dst.Cols, Ahead: uintptr(src.Start())}
	if dst.Dense() && src.Dense() {
		c.Rows, c.Cols = 1, dst.Cells()
	}
	if dst.Type == src.Type {
		simd.Copy(h.Level(), dst.Type, 0)(c)
	} else {
		simd.Cast(h.Level(), dst.Type, src.Type)(c)
	}
}

// copyOf returns the cells of g, row by row, in memory that the caller may change.
func copyOf[T op.Number](h *hostCall, g array.Grid) ([]T, error) {
	cells, err := scratch[T](h, g.Cells())
	if err == nil {
		h.convert(array.GridOf(cells, g.Shape), g)
	}
	return cells, err
}

// read is copyOf for cells that are only read, and copies only if it must.
func read[T op.Number](h *hostCall, g array.Grid) ([]T, error) {
	if g.Type == op.TypeOf[T]() && g.Dense() {
		return op.Cells[T](g.Bytes), nil
	}
	return copyOf[T](h, g)
}

// write sets g to the given cells, row by row.
func write[T op.Number](h *hostCall, g array.Grid, cells []T) {
	h.convert(g, array.GridOf(cells, g.Shape))
}

// runCells is the most cells that produce asks for at once.
const runCells = 4096

// A Production is how far a primitive that produces its result has got.
type Production struct {
	resume func(*hostCall) error // fills the next batch
}

// produce sets the cells of g in order, a run at a time, to what next puts in that run.
func produce[T op.Number](h *hostCall, g array.Grid, next func(run []T)) error {
	if h.Step.Operands[0].Sliced && !h.last() {
		h.Production.resume = func(h *hostCall) error { return produce(h, h.results[0], next) }
	}
	buffer := make([]T, min(g.Cells(), runCells))
	height := max(runCells/g.Cols, 1)
	for row := 0; row < g.Rows; row += height {
		for col := 0; col < g.Cols; col += runCells {
			part := g.Part(alloc.Range{Row0: row, Row1: min(row+height, g.Rows), Col0: col, Col1: min(col+runCells, g.Cols)})
			next(buffer[:part.Cells()])
			write(h, part, buffer)
			if err := h.ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}
