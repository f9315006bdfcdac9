package kernels

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Constant returns the one value of x, if it is known without computing.
func (x *Expr) Constant() (op.Scalar, bool) {
	if x.array == nil {
		return op.FromBits(x.Type(), x.scalar), x.isFill()
	}
	return x.array.constant(x.Shape().Whole())
}

// values returns the values of a range, if they take no memory.
func (a *Array) values(r alloc.Range) (alloc.Constant, bool) {
	storage, r, err := a.Locate(r)
	if err != nil {
		return alloc.Constant{}, false
	}
	return storage.Constant(r)
}

func (a *Array) constant(r alloc.Range) (op.Scalar, bool) {
	k, ok := a.values(r)
	if k.HasOdd {
		k.Bits, ok = k.OddBits, r.Rows() == 1 && r.Cols() == 1
	}
	return op.FromBits(a.typ, k.Bits), ok
}

// Get returns one cell. While cells are read that the host lacks, it fetches
// ever larger blocks around them, so that reading them all takes few transfers.
func (e *Engine) Get(a *Array, row, col int) (v op.Scalar, err error) {
	cell := alloc.Whole(1, 1).Shift(row, col)
	storage, r, err := a.Locate(cell)
	if err != nil {
		return v, err
	}
	if grip := storage.Grab(r, alloc.Read); grip.Ptr != nil {
		v = cellGrid(grip, a.typ).At(0, 0)
		grip.Release()
		return v, e.Check()
	}
	if v, ok := a.constant(cell); ok {
		return v, nil
	}
	block := cell
	if storage.Missing(e.host.context, r) > 0 {
		block = a.around(row, col)
	}
	err = e.access(a, block, alloc.Read, func(g Grid) error {
		v = g.At(row-block.Row0, col-block.Col0)
		return nil
	})
	return v, err
}

func cellGrid(g alloc.Grip, t op.Type) Grid {
	return Grid{Shape: Shape{1, 1}, Type: t, Bytes: unsafe.Slice((*byte)(g.Ptr), t.Size())}
}

// around returns an aligned block that holds a cell, twice as large as the last
// unless the array has been written since.
func (a *Array) around(row, col int) alloc.Range {
	const mostDoublings = 22
	if version := a.storage.Version(); a.missed.Swap(version) != version {
		a.misses.Store(0)
	}
	shape, cells := a.Shape(), 1<<min(a.misses.Add(1)-1, mostDoublings)
	rows, cols := max(cells/shape.Cols, 1), min(cells, shape.Cols)
	row, col = row/rows*rows, col/cols*cols
	return alloc.Range{Row0: row, Row1: min(row+rows, shape.Rows), Col0: col, Col1: min(col+cols, shape.Cols)}
}

// Set writes one cell, on the host and without waiting. The next kernel that
// needs it takes it along in its device's queue.
func (e *Engine) Set(a *Array, row, col int, v op.Scalar) error {
	cell := alloc.Whole(1, 1).Shift(row, col)
	storage, r, err := a.Locate(cell)
	if err != nil {
		return err
	}
	if grip := storage.Grab(r, alloc.Write); grip.Ptr != nil {
		cellGrid(grip, a.typ).Set(0, 0, v)
		grip.Release()
		return nil
	}
	if storage.SetOdd(r.Row0, r.Col0, v.To(a.typ).Bits()) {
		return nil
	}
	return e.access(a, cell, alloc.Write, func(g Grid) error {
		g.Set(0, 0, v)
		return nil
	})
}
