package kernels

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Shape is the size of a matrix.
type Shape struct{ Rows, Cols int }

// String returns the shape as "2x3".
func (s Shape) String() string { return array.Shape(s).String() }

// Cells returns the number of cells.
func (s Shape) Cells() int { return array.Shape(s).Cells() }

// Whole returns the range of every cell.
func (s Shape) Whole() alloc.Range { return array.Shape(s).Whole() }

// An Array is a matrix whose value type is a tag. It must be closed.
type Array array.Array

func (a *Array) inner() *array.Array { return (*array.Array)(a) }

func outerArray(a *array.Array, err error) (*Array, error) { return (*Array)(a), outerError(err) }

// NewArray returns a matrix of zeros, which takes no memory until it is written.
func NewArray(t op.Type, shape Shape) (*Array, error) {
	return NewConstant(t, shape, alloc.Constant{})
}

// NewConstant returns a matrix of the given values, which takes no memory until
// it is written.
func NewConstant(t op.Type, shape Shape, values alloc.Constant) (*Array, error) {
	return outerArray(array.New(t, array.Shape(shape), values))
}

// ViewOf returns the range r of a storage whose cells have type t. It becomes
// one more user of the storage.
func ViewOf(storage *alloc.Storage, t op.Type, r alloc.Range) (*Array, error) {
	return outerArray(array.ViewOf(storage, t, r))
}

// Type returns the type of the values, which is Float32 for an array that is stored narrow.
func (a *Array) Type() op.Type { return array.ValueType(a.inner().Type()) }

// StoredAs returns the type of the cells in memory. That is [Array.Type], unless a is stored
// narrow: as op.Float16 or op.BFloat16. [StoreAs] makes such an array, and so does every
// function that makes an array of a given type.
func (a *Array) StoredAs() op.Type { return a.inner().Type() }

// Shape returns the size of a.
func (a *Array) Shape() Shape { return Shape(a.inner().Shape()) }

// Locate returns a's storage, and where the range r of a lies in it.
func (a *Array) Locate(r alloc.Range) (*alloc.Storage, alloc.Range, error) {
	return a.inner().Locate(r)
}

// View returns a part of a. The two see each other's writes, and either may be
// closed first.
func (a *Array) View(r alloc.Range) (*Array, error) { return outerArray(a.inner().View(r)) }

// Acquire leases a range of a in a context, as [alloc.Storage.Acquire] does.
//
// For an array that is stored narrow it fails with [ErrType], so that no kernel takes its cells
// for Float32. One that is written for them leases the storage that [Array.Locate] gives.
func (a *Array) Acquire(c *alloc.Context, r alloc.Range, mode alloc.Mode) (alloc.Lease, error) {
	if a.StoredAs() != a.Type() {
		return alloc.Lease{}, fmt.Errorf("lease the float32 cells of a matrix that is stored as %v: %w", a.StoredAs(), ErrType)
	}
	return a.inner().Acquire(c, r, mode)
}

// Close gives up a's claim on its memory. Closing again, or closing nil, does nothing.
func (a *Array) Close() { a.inner().Close() }
