package alloc

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc/internal/rowcopy"
)

// This file lets some cells of a storage be in another process. They are then valid nowhere
// in this one, and whoever has discarded them must restore them before they are read.

// Bounds returns the range of every cell of s.
func (s *Storage) Bounds() Range { return s.whole() }

// confine says that only the rows from row0 up to row1 will be used, so that they get their
// memory in one piece and the others get none. From now on s does not count as [Storage.Constant].
// It reports false, and does nothing, for wrapped memory, which must keep all its cells.
func (s *Storage) confine(row0, row1 int) bool {
	if o := s.lock(); o != nil {
		defer o.mu.Unlock()
		if o.wrapped() {
			return false
		}
		if row1-row0 < s.rows {
			o.confined = Range{Row0: s.row + row0, Row1: s.row + row1, Col1: o.cols}.intersect(o.whole())
		}
	}
	s.noBlanks.Store(true)
	return true
}

// discard forgets the values of r, so that reading them is [ErrLost]. Clones keep theirs, as
// after a write, for which they may need memory in the context host.
func (s *Storage) discard(host *Context, r Range) error {
	for done := r.Empty(); !done; {
		if s.remnants.Load() != nil {
			return s.discardInRemnants(host, r)
		}
		err := s.update(r, func(s *Storage, o *object, r Range) error {
			if o.wrapped() {
				return fmt.Errorf("discard %v of wrapped memory: %w", r, ErrRange)
			}
			if _, err := o.unshare(s, host, r, true); err != nil {
				return err
			}
			if done = s.object.Load() == o; done {
				o.discard(r)
			}
			return nil
		})
		if err != nil && s.remnants.Load() == nil {
			return err
		}
	}
	return nil
}

func (s *Storage) discardInRemnants(host *Context, r Range) error {
	for _, part := range s.remnantList() {
		if part.cells.Overlaps(r) && !part.storage.isReleased() {
			if err := part.storage.discard(host, r.intersect(part.cells).Shift(-part.cells.Row0, -part.cells.Col0)); err != nil {
				return err
			}
		}
	}
	return nil
}

// restore is the reverse of [Storage.CopyTo], for cells that have been discarded. They must be
// the values that s has there, and so are those of the clones that share its memory: unlike a
// write, it copies nothing for them. The cells become valid in the context host.
func (s *Storage) restore(host *Context, r Range, memory []byte) error {
	if host.isUnmade() || !host.info.Host {
		return fmt.Errorf("restore cells in a context that is not a host's: %w", ErrNoDevice)
	}
	if len(memory) < r.cells()*s.cell {
		return fmt.Errorf("restore %d cells of %d bytes from %d bytes: %w", r.cells(), s.cell, len(memory), ErrRange)
	}
	for done := r.Empty(); !done; {
		err := s.update(r, func(s *Storage, o *object, r Range) error {
			// The bands of a much larger object would stay long after s has gone.
			if o.whole().cells()/2 > s.whole().cells() && s.writers == 0 {
				defer o.sweep()
				return o.expel(s, host, Range{})
			}
			p, err := o.place(host, r, Write, canWait)
			if err == nil {
				err = p.settle(Write)
			}
			if done = err == nil; done {
				width := r.Cols() * o.cell
				rowcopy.Copy(p.at(r).Bytes, p.memory.Pitch, memory, width, width, r.Rows())
				p.valid.add(r)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// confinedBand returns the rows of [Storage.confine], if they are worth allocating in c for the sake of r.
func (o *object) confinedBand(c *Context, r Range) (row0, row1 int, ok bool) {
	band := o.confined
	fit := c.largest() / (o.cols * o.cell)
	nearlyAll := r.Rows() >= band.Rows()-band.Rows()/8
	return band.Row0, band.Row1, r.In(band) && (band.Rows() <= fit/4 || nearlyAll && band.Rows() <= fit)
}
