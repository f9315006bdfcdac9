// Package array gives a range of an [alloc.Storage] a value type and a lifetime.
package array

import (
	"fmt"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Array is a matrix whose value type is a tag. It keeps its storage alive
// until it is closed.
type Array struct {
	storage *alloc.Storage
	cells   alloc.Range
	typ     op.Type
	owner   *Array // set if it is a window
	closed  atomic.Bool
	top     bool // whether it comes from [Array.Top]

	// For [Array.Around].
	misses        atomic.Int32
	missedVersion atomic.Int64
}

// New returns a matrix of the given values, which takes no memory until it is written.
func New(t op.Type, shape Shape, values alloc.Constant) (*Array, error) {
	storage, err := alloc.NewStorage(shape.Rows, shape.Cols, t.Size(), values)
	if err != nil {
		return nil, shape.outOfRange()
	}
	return &Array{storage: storage, cells: shape.Whole(), typ: t}, nil
}

// NewIn returns a matrix that has memory in a context, of unspecified content.
func NewIn(c *alloc.Context, t op.Type, shape Shape) (*Array, error) {
	a, err := New(t, shape, alloc.Constant{})
	if err != nil {
		return nil, err
	}
	return a.withMemory(c, alloc.Write)
}

// CopyIn returns a copy of a in a host context, which unlike a clone shares no memory with it.
func (a *Array) CopyIn(host *alloc.Context) (*Array, error) {
	clone, err := a.Clone(host, a.Shape().Whole())
	if err != nil {
		return nil, err
	}
	return clone.withMemory(host, alloc.ReadWrite)
}

// withMemory gives a new array memory of its own in a context, or closes it.
func (a *Array) withMemory(c *alloc.Context, mode alloc.Mode) (*Array, error) {
	lease, err := a.storage.Acquire(c, a.cells, mode)
	if err != nil {
		a.Close()
		return nil, err
	}
	lease.Release()
	return a, nil
}

// ViewOf returns the range r of a storage whose cells have type t. It becomes
// one more user of the storage, which needs only those cells.
func ViewOf(storage *alloc.Storage, t op.Type, r alloc.Range) (*Array, error) {
	if !storage.Sealed(sealed.Key{}).RetainRange(r) {
		return nil, alloc.ErrClosed
	}
	return &Array{storage: storage, cells: r, typ: t}, nil
}

// Type returns the type of the cells in memory, which may be narrow.
func (a *Array) Type() op.Type { return a.typ }

// IsNarrow reports whether cells of type t only store the values of Float32.
func IsNarrow(t op.Type) bool { return t == op.Float16 || t == op.BFloat16 }

// ValueType returns the type of the values that cells of type t hold.
func ValueType(t op.Type) op.Type {
	if IsNarrow(t) {
		return op.Float32
	}
	return t
}

// Shape returns the size of a.
func (a *Array) Shape() Shape { return ShapeOf(a.cells) }

// An Extent identifies cells. Arrays that are the same cells have equal extents.
type Extent struct {
	Storage *alloc.Storage
	Range   alloc.Range
}

// Extent returns the cells of a, whether or not it is still open.
func (a *Array) Extent() Extent { return Extent{a.storage, a.cells} }

// StripCols is the most columns of a strip.
const StripCols = 8

// IsStrip reports whether a is a few columns of several longer rows. A pass over it
// then fetches much of its neighbours too.
func (a *Array) IsStrip() bool {
	cols := a.cells.Cols()
	return cols <= StripCols && a.cells.Rows() > 1 && cols*a.typ.Size() < a.storage.Pitch()
}

// Is reports whether a is the given cells. It is quicker than comparing extents.
func (a *Array) Is(e *Extent) bool {
	r, s := &a.cells, &e.Range
	return a.storage == e.Storage && r.Row0 == s.Row0 && r.Row1 == s.Row1 && r.Col0 == s.Col0 && r.Col1 == s.Col1
}

// Overlaps reports whether a and b have a cell in common.
func (a *Array) Overlaps(b *Array) bool { return a.storage == b.storage && a.cells.Overlaps(b.cells) }

// CheckOpen returns an error if a has been closed.
func (a *Array) CheckOpen() error {
	if a.Closed() {
		return a.errClosed()
	}
	return nil
}

func (a *Array) errClosed() error { return fmt.Errorf("a %v matrix: %w", a.Shape(), alloc.ErrClosed) }

// Locate returns a's storage, and where the range r of a lies in it.
func (a *Array) Locate(r alloc.Range) (*alloc.Storage, alloc.Range, error) {
	if err := a.CheckOpen(); err != nil {
		return nil, r, err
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

// Top is [Array.View] for the first rows of a new array that is about to be filled.
// They can get their values from [Array.ShareRows].
func (a *Array) Top(rows int) (*Array, error) {
	top, err := a.View(alloc.Whole(rows, a.cells.Cols()))
	if err != nil {
		return nil, err
	}
	top.top = true
	return top, nil
}

// ShareRows gives a the values of old without a copy, and reports whether it could.
// The two must have one shape and type. It cannot unless a comes from [Array.Top].
func (a *Array) ShareRows(old *Array) bool {
	return a.top && old != nil && !old.Closed() && a.storage.Sealed(sealed.Key{}).Extend(old.storage, old.cells)
}

// HandOver closes a, which must be no window, and returns an array that has its
// cells and its claim on them. That is quicker than a View and a Close.
func (a *Array) HandOver() (*Array, error) {
	if a.closed.Swap(true) {
		return nil, alloc.ErrClosed
	}
	return &Array{storage: a.storage, cells: a.cells, typ: a.typ}, nil
}

// Window is [Array.View] for a range that is known to be inside a. The result
// needs no closing: it is open for as long as its [Array.Owner] is.
func (a *Array) Window(r alloc.Range) *Array {
	return &Array{storage: a.storage, cells: r.Shift(a.cells.Row0, a.cells.Col0), typ: a.typ, owner: a.Owner()}
}

// Owner returns the array that keeps a open, which is a itself unless it is a window.
func (a *Array) Owner() *Array {
	if a.owner != nil {
		return a.owner
	}
	return a
}

// Clone returns a copy of the range r of a, which shares its memory until either
// is written. Wrapped memory is copied at once, into the context host.
func (a *Array) Clone(host *alloc.Context, r alloc.Range) (*Array, error) {
	storage, r, err := a.Locate(r)
	if err != nil {
		return nil, err
	}
	clone, err := storage.Clone(host, r)
	if err != nil {
		return nil, err
	}
	return &Array{storage: clone, cells: ShapeOf(r).Whole(), typ: a.typ}, nil
}

// Acquire leases a range of a in a context, as [alloc.Storage.Acquire] does.
func (a *Array) Acquire(c *alloc.Context, r alloc.Range, mode alloc.Mode) (alloc.Lease, error) {
	storage, r, err := a.Locate(r)
	if err != nil {
		return alloc.Lease{}, err
	}
	return storage.Acquire(c, r, mode)
}

// Missing returns the number of bytes of a that a read in c would transfer.
func (a *Array) Missing(c *alloc.Context) int { return a.storage.Missing(c, a.cells) }

// Constant returns the values of a, if it is open and they take no memory.
func (a *Array) Constant() (alloc.Constant, bool) {
	if a.Closed() {
		return alloc.Constant{}, false
	}
	return a.storage.Constant(a.cells)
}

// Uniform returns the one value that all cells of a have, if that takes no memory.
func (a *Array) Uniform() (op.Scalar, bool) {
	k, ok := a.Constant()
	if k.HasOdd {
		return op.FromBits(a.typ, k.OddBits), a.Shape().Cells() == 1
	}
	return op.FromBits(a.typ, k.Bits), ok
}

// Around returns an aligned range that holds a cell. It is twice as large as the
// last one, unless the array has been written since, and has at most the given cells.
func (a *Array) Around(row, col, mostCells int) alloc.Range {
	const mostDoublings = 22
	if version := a.storage.Version(); a.missedVersion.Swap(version) != version {
		a.misses.Store(0)
	}
	return AlignedAround(a.Shape(), row, col, min(1<<min(a.misses.Add(1)-1, mostDoublings), mostCells))
}

// AlignedAround cuts a shape into ranges of at most so many cells, and returns the one that holds a cell.
func AlignedAround(shape Shape, row, col, cells int) alloc.Range {
	rows, cols := max(cells/shape.Cols, 1), min(cells, shape.Cols)
	row, col = row/rows*rows, col/cols*cols
	return alloc.Range{Row0: row, Row1: min(row+rows, shape.Rows), Col0: col, Col1: min(col+cols, shape.Cols)}
}

// Close gives up a's claim on its memory. Closing again, or closing nil, does nothing.
func (a *Array) Close() {
	if a != nil && !a.closed.Swap(true) && a.owner == nil {
		a.storage.Sealed(sealed.Key{}).ReleaseRange(a.cells)
	}
}

// Closed reports whether a, or its owner, has been closed.
func (a *Array) Closed() bool { return a.closed.Load() || a.owner != nil && a.owner.closed.Load() }
