package engine

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file lends cells to the host's own code.

// Access calls f with the values of a. Of narrow cells it lends a Float32 copy.
func (e *Engine) Access(a *array.Array, mode alloc.Mode, f func(array.Grid) error) error {
	if array.IsNarrow(a.Type()) {
		return e.AccessStored(a, mode, func(cells array.Grid) error { return e.lendWidened(cells, mode, f) })
	}
	return e.AccessStored(a, mode, f)
}

// AccessStored calls f with the cells of a as they lie in memory.
func (e *Engine) AccessStored(a *array.Array, mode alloc.Mode, f func(array.Grid) error) error {
	if e.team != nil {
		return e.accessOnRanks(a, mode, f)
	}
	return e.accessHere(a, mode, f)
}

// accessHere is [Engine.AccessStored] for cells that this process has, and of which no other rank hears.
func (e *Engine) accessHere(a *array.Array, mode alloc.Mode, f func(array.Grid) error) error {
	return e.access(a, a.Shape().Whole(), mode, f)
}

// lendWidened calls f with a Float32 copy of narrow cells, and rounds back what it has written.
func (e *Engine) lendWidened(cells array.Grid, mode alloc.Mode, f func(array.Grid) error) error {
	if cells.Cells() == 0 {
		return f(array.Grid{Shape: cells.Shape, Type: op.Float32})
	}
	lease, err := e.host.context.Scratch(cells.Cells() * op.Float32.Size())
	if err != nil {
		return err
	}
	defer lease.Release()
	values := array.GridOf(op.Cells[float32](lease.Bytes), cells.Shape)
	if mode&alloc.Read != 0 {
		e.convert(values, cells)
	}
	if err := f(values); err != nil {
		return err
	}
	if mode&alloc.Write != 0 {
		e.convert(cells, values)
	}
	return nil
}

// convert casts the cells of one grid into another of the same shape.
func (e *Engine) convert(to, from array.Grid) {
	const runCells = 1 << 20 // between which Go can interrupt the goroutine
	cast := simd.Cast(e.host.cpu.Level(), to.Type, from.Type)
	height := max(runCells/to.Cols, 1)
	for row := 0; row < to.Rows; row += height {
		end := min(row+height, to.Rows)
		dst, src := to.RowRange(row, end), from.RowRange(row, end)
		call := simd.Call{
			Dst: simd.Operand{Ptr: dst.Start(), Stride: dst.Pitch}, A: simd.Operand{Ptr: src.Start(), Stride: src.Pitch},
			Rows: dst.Rows, Cols: dst.Cols, Ahead: uintptr(src.Start()),
		}
		if dst.Dense() && src.Dense() {
			call.Rows, call.Cols = 1, dst.Cells()
		}
		cast(&call)
	}
}

func (e *Engine) access(a *array.Array, r alloc.Range, mode alloc.Mode, f func(array.Grid) error) error {
	lease, err := a.Acquire(e.host.context, r, mode)
	if err != nil {
		return err
	}
	defer lease.Abort()
	if mode&alloc.Read != 0 {
		if err := e.Check(); err != nil { // or the values would be those of a failed kernel
			return err
		}
	}
	if err := f(array.GridAt(unsafe.Pointer(unsafe.SliceData(lease.Bytes)), a.Type(), array.ShapeOf(r), lease.Pitch)); err != nil {
		return err
	}
	lease.Release()
	return nil
}

// Build returns a new array, every cell of which f must set as it lies in memory.
func (e *Engine) Build(t op.Type, shape array.Shape, f func(array.Grid) error) (*array.Array, error) {
	return filled(t, shape, func(a *array.Array) error { return e.AccessStored(a, alloc.Write, f) })
}

// build is [Engine.Build] for a matrix of which no other rank hears.
func (e *Engine) build(t op.Type, shape array.Shape, f func(array.Grid) error) (*array.Array, error) {
	return filled(t, shape, func(a *array.Array) error { return e.accessHere(a, alloc.Write, f) })
}

// filled returns a new array, if it can be filled.
func filled(t op.Type, shape array.Shape, fill func(*array.Array) error) (*array.Array, error) {
	a, err := array.New(t, shape, alloc.Constant{})
	if err != nil {
		return nil, err
	}
	if err := fill(a); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Clone returns a copy of a range of a, which shares its memory until either is written.
func (e *Engine) Clone(a *array.Array, r alloc.Range) (*array.Array, error) {
	if e.team != nil {
		return e.team.Clone(a, r)
	}
	return a.Clone(e.host.context, r)
}

// Get returns the value of one cell.
func (e *Engine) Get(a *array.Array, row, col int) (op.Scalar, error) {
	v, err := e.getStored(a, row, col)
	if array.IsNarrow(v.Type()) {
		v = v.To(op.Float32)
	}
	return v, err
}

func (e *Engine) getStored(a *array.Array, row, col int) (op.Scalar, error) {
	if e.team != nil && e.team.Lacks(a, row, col) {
		return e.team.Get(a, row, col)
	}
	cell := alloc.Whole(1, 1).Shift(row, col)
	if grip := a.Grab(cell, alloc.Read); grip.Ptr != nil {
		v := array.LoadCell(grip.Ptr, a.Type())
		grip.Release()
		return v, e.Check()
	}
	storage, r, err := a.Locate(cell)
	if err != nil {
		return op.Scalar{}, err
	}
	if v, ok := a.Window(cell).Uniform(); ok {
		return v, nil
	}
	fetched := cell
	if storage.Missing(e.host.context, r) > 0 {
		fetched = a.Around(row, col, e.host.mostFetched(a))
	}
	var v op.Scalar
	err = e.access(a, fetched, alloc.Read, func(g array.Grid) error {
		v = g.At(row-fetched.Row0, col-fetched.Col0)
		return nil
	})
	return v, err
}

// Set writes one cell.
func (e *Engine) Set(a *array.Array, row, col int, v op.Scalar) error {
	if e.team != nil {
		return e.team.Set(a, row, col, v, func() error { return e.setHere(a, row, col, v) })
	}
	return e.setHere(a, row, col, v)
}

func (e *Engine) setHere(a *array.Array, row, col int, v op.Scalar) error {
	cell := alloc.Whole(1, 1).Shift(row, col)
	if grip := a.Grab(cell, alloc.Write); grip.Ptr != nil {
		array.StoreCell(grip.Ptr, v.To(a.Type()))
		grip.Release()
		return nil
	}
	if e.team == nil && a.SetOdd(row, col, v) {
		return nil
	}
	return e.access(a, cell, alloc.Write, func(g array.Grid) error {
		g.Set(0, 0, v)
		return nil
	})
}
