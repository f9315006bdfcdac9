package kernels

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Grid is the cells of an array in host memory, for as long as they are leased.
type Grid struct {
	Shape
	Type  op.Type
	Bytes []byte // from the first cell to the last
	Pitch int    // bytes from a row to the next
}

func (g Grid) inner() array.Grid {
	return array.Grid{Shape: array.Shape(g.Shape), Type: g.Type, Bytes: g.Bytes, Pitch: g.Pitch}
}

func outerGrid(g array.Grid) Grid { return Grid{Shape(g.Shape), g.Type, g.Bytes, g.Pitch} }

// RowBytes returns the memory of row i.
func (g Grid) RowBytes(i int) []byte { return g.inner().RowBytes(i) }

// Row returns row i of g, whose type must have the size of T. No T has that of the narrow types.
func Row[T op.Number](g Grid, i int) []T { return array.Row[T](g.inner(), i) }

// At returns a cell. A loop over cells is many times faster with [Row].
func (g Grid) At(i, j int) op.Scalar { return g.inner().At(i, j) }

// Set gives a cell the value of v, converted to the type of g.
func (g Grid) Set(i, j int, v op.Scalar) { g.inner().Set(i, j, v) }

// Access calls f with the cells of a, which f must not keep. If the mode only
// writes, f must set every cell. If f fails, they keep their old values or have
// those that f gave them.
//
// Of an array that is stored narrow, f gets a Float32 copy. If the mode writes, that
// is rounded and stored when f returns.
func (e *Engine) Access(a *Array, mode alloc.Mode, f func(Grid) error) error {
	return outerError(e.inner.Access(a.inner(), mode, func(g array.Grid) error { return f(outerGrid(g)) }))
}

// Build returns a new array, every cell of which f must set.
//
// With op.Float16 or op.BFloat16, the array is stored narrow, and the grid has that type.
// Then f may put the bits of the cells in [Grid.RowBytes], two bytes each with the low one
// first, and [Engine.ReadBands] gives the same bits back.
func (e *Engine) Build(t op.Type, shape Shape, f func(Grid) error) (*Array, error) {
	return outerArray(e.inner.Build(t, array.Shape(shape), func(g array.Grid) error { return f(outerGrid(g)) }))
}

// Get returns one cell. While cells are read that the host lacks, it fetches
// ever larger ranges around them, so that reading them all takes few transfers.
func (e *Engine) Get(a *Array, row, col int) (v op.Scalar, err error) {
	v, err = e.inner.Get(a.inner(), row, col)
	return v, outerError(err)
}

// Set writes one cell, on the host and without waiting. The next kernel that
// needs it takes it along in its device's queue. An array that is stored narrow rounds v.
func (e *Engine) Set(a *Array, row, col int, v op.Scalar) error {
	return e.inner.Set(a.inner(), row, col, v)
}
