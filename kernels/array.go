package kernels

import (
	"fmt"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Shape is the size of a matrix.
type Shape struct{ Rows, Cols int }

// String returns the shape as "2x3".
func (s Shape) String() string { return fmt.Sprintf("%dx%d", s.Rows, s.Cols) }

// Cells returns the number of cells.
func (s Shape) Cells() int { return s.Rows * s.Cols }

// Whole returns the range of every cell.
func (s Shape) Whole() alloc.Range { return alloc.Whole(s.Rows, s.Cols) }

// An Array is a matrix whose value type is a tag. It must be closed.
type Array struct {
	storage *alloc.Storage
	cells   alloc.Range
	typ     op.Type
	owner   *Array // if it is a window, which has no claim of its own
	closed  atomic.Bool
	misses  atomic.Int32 // cells that Get has had to fetch
	missed  atomic.Int64 // from this version of the storage
}

// NewArray returns a matrix of zeros, which takes no memory until it is written.
func NewArray(t op.Type, shape Shape) (*Array, error) {
	return NewConstant(t, shape, alloc.Constant{})
}

// NewConstant returns a matrix of the given values, which takes no memory until
// it is written.
func NewConstant(t op.Type, shape Shape, values alloc.Constant) (*Array, error) {
	storage, err := alloc.NewStorage(shape.Rows, shape.Cols, t.Size(), values)
	if err != nil {
		return nil, fmt.Errorf("make a %v matrix: the size is %w", shape, alloc.ErrRange)
	}
	return &Array{storage: storage, cells: shape.Whole(), typ: t}, nil
}

// ViewOf returns the range r of a storage whose cells have type t. It becomes
// one more user of the storage.
func ViewOf(storage *alloc.Storage, t op.Type, r alloc.Range) (*Array, error) {
	if !storage.Retain() {
		return nil, alloc.ErrClosed
	}
	return &Array{storage: storage, cells: r, typ: t}, nil
}

// Type returns the type of the cells.
func (a *Array) Type() op.Type { return a.typ }

// Shape returns the size of a.
func (a *Array) Shape() Shape { return Shape{a.cells.Rows(), a.cells.Cols()} }

// Locate returns a's storage, and where the range r of a lies in it.
func (a *Array) Locate(r alloc.Range) (*alloc.Storage, alloc.Range, error) {
	if a.isClosed() {
		return nil, r, fmt.Errorf("a %v matrix: %w", a.Shape(), alloc.ErrClosed)
	}
	if !r.In(a.Shape().Whole()) {
		return nil, r, fmt.Errorf("%v of a %v matrix: %w", r, a.Shape(), alloc.ErrRange)
	}
	return a.storage, r.Shift(a.cells.Row0, a.cells.Col0), nil
}

// View returns a part of a. The two see each other's writes, and either may be
// closed first.
func (a *Array) View(r alloc.Range) (*Array, error) {
	storage, r, err := a.Locate(r)
	if err != nil {
		return nil, err
	}
	return ViewOf(storage, a.typ, r)
}

// Acquire leases a range of a in a context, as [alloc.Storage.Acquire] does.
func (a *Array) Acquire(c *alloc.Context, r alloc.Range, mode alloc.Mode) (alloc.Lease, error) {
	storage, r, err := a.Locate(r)
	if err != nil {
		return alloc.Lease{}, err
	}
	return storage.Acquire(c, r, mode)
}

// Close gives up a's claim on its memory. Closing again, or closing nil, does nothing.
func (a *Array) Close() {
	if a != nil && !a.closed.Swap(true) && a.owner == nil {
		a.storage.Release()
	}
}

func (a *Array) isClosed() bool { return a.closed.Load() || a.owner != nil && a.owner.closed.Load() }

func (a *Array) same(b *Array) bool { return a.storage == b.storage && a.cells == b.cells }

func (a *Array) overlaps(b *Array) bool { return a.storage == b.storage && a.cells.Overlaps(b.cells) }
