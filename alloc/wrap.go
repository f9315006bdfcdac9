package alloc

import (
	"fmt"
	"math"
)

// Wrap returns a storage, with one user, whose host copy is data itself, in
// which rows start pitch bytes apart. While the storage is in use, data may be
// touched only under a lease in a host context.
func Wrap(data []byte, rows, cols, cell, pitch int) (*Storage, error) {
	return wrap(nil, Memory{Region: Region{Pitch: pitch}, Bytes: data}, len(data), rows, cols, cell)
}

// Wrap is [Wrap] for a region of a buffer that the caller has from c's device,
// and must not free while the storage is in use. It is outside the budget.
func (c *Context) Wrap(r Region, rows, cols, cell int) (*Storage, error) {
	if c.isUnmade() {
		return nil, fmt.Errorf("wrap a region in a context that is nil or was never made: %w", ErrNoDevice)
	}
	if r.Buffer == nil || r.Offset < 0 || r.Offset > r.Buffer.Size || !r.isAligned(cell) {
		return nil, fmt.Errorf("wrap a region that is outside its buffer or not aligned: %w", ErrRange)
	}
	if c.info.Host && len(r.Buffer.Bytes) < r.Buffer.Size {
		return nil, fmt.Errorf("wrap a buffer that is not in the memory of %s: %w", c.info.Name, ErrRange)
	}
	m := Memory{Region{r.Buffer, 0, r.Pitch}, r.Buffer.Addr, r.Buffer.Bytes}
	m.advance(r.Offset)
	return wrap(c, m, r.Buffer.Size-r.Offset, rows, cols, cell)
}

// isAligned reports whether every row of r starts at a multiple of the size of a cell.
func (r Region) isAligned(cell int) bool {
	if cell <= 0 {
		return true // and NewStorage says what is wrong
	}
	return (r.Buffer.Addr+uint64(r.Offset))%uint64(cell) == 0 && r.Pitch%cell == 0
}

func wrap(c *Context, m Memory, size, rows, cols, cell int) (*Storage, error) {
	s, err := NewStorage(rows, cols, cell, Constant{})
	if err != nil || rows == 0 || cols == 0 {
		return s, err
	}
	if m.Pitch < cols*cell || !(Extent{cols * cell, rows}).Fits(size, 0, m.Pitch) {
		return nil, fmt.Errorf("wrap %d bytes as %dx%d cells of %d, rows %d apart: %w", size, rows, cols, cell, m.Pitch, ErrRange)
	}
	o := s.object.Load()
	o.blank = nil
	o.placements = append(o.placements, &placement{
		object: o, context: c, memory: m, row1: rows, size: math.MaxInt, valid: rangeSet{Whole(rows, cols)},
	})
	return s, nil
}

// wrapped reports whether o's first copy belongs to the user.
func (o *object) wrapped() bool { return len(o.placements) > 0 && o.placements[0].isWrapped() }

// isWrapped reports whether p is memory that belongs to the user.
func (p *placement) isWrapped() bool { return p.block == nil && p.source == nil }
