package kernels

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the ways in and out for arrays that the host cannot hold.

// FromSource returns an array whose cells are read from a source when they are needed, as
// [alloc.Context.FromSource] describes. It takes over closing the source.
func (e *Engine) FromSource(t op.Type, shape Shape, source alloc.Source) (*Array, error) {
	return outerArray(e.inner.FromSource(t, array.Shape(shape), source))
}

// ReadBands lends f the rows of a from row0 up to row1 to read, from the top down, in one call
// or in several. Unlike [Engine.Access], it does not need room for all of them at once, and
// it lends narrow cells as they are: the grids have the type [Array.StoredAs].
func (e *Engine) ReadBands(a *Array, row0, row1 int, f func(Grid) error) error {
	return outerError(e.inner.ReadBands(a.inner(), row0, row1, func(g array.Grid) error { return f(outerGrid(g)) }))
}
