package alloc

import (
	"cmp"
	"fmt"
)

// A Mode says what a kernel does with a range.
type Mode uint8

// The modes.
const (
	Read      Mode = 1 << iota // it only reads
	Write                      // it writes every cell, and reads none first
	ReadWrite = Read | Write
)

// Memory locates a range in one context.
type Memory struct {
	Region        // for the descriptor's transfers; Buffer is nil in wrapped memory
	Addr   uint64 // of the first cell, for a device's kernels
	Bytes  []byte // from the first cell on, in a host context
}

// advance moves the start of m on by n bytes.
func (m *Memory) advance(n int) {
	m.Offset += n
	m.Addr += uint64(n)
	if m.Bytes != nil {
		m.Bytes = m.Bytes[n:]
	}
}

// A Lease is memory that stays put until it is released. On a device, that may
// be as soon as the work that uses it is queued. Its cells keep their values
// whatever becomes of the storage and its clones, unless they are written through
// that same storage. A Lease must not be copied and then ended twice. The zero
// Lease is empty.
type Lease struct {
	Memory

	context   *Context
	placement *placement
	hold      int // its index in the placement
	mode      Mode
	old       *Storage // the values that an abort must bring back, if any
	scratch   *block   // the memory, if it belongs to no storage
}

// Acquire leases r in c. If mode reads, the cells that c lacks are fetched; if
// it only writes, their content is unspecified.
func (s *Storage) Acquire(c *Context, r Range, mode Mode) (Lease, error) {
	if c.isUnmade() {
		return Lease{}, fmt.Errorf("acquire %v in a context that is nil or was never made: %w", r, ErrNoDevice)
	}
	if mode == 0 || mode&^ReadWrite != 0 {
		return Lease{}, fmt.Errorf("acquire %v: mode %d: %w", r, mode, ErrRange)
	}
	l := Lease{mode: mode, context: c}
	for {
		if err := s.update(r, l.take); err != nil {
			l.restore(s, r)
			return Lease{}, err
		}
		if l.placement != nil || r.Empty() {
			return l, nil
		}
	}
}

// take leases r of o, the locked object of s. It leaves the lease empty if s has
// moved to another object, on which the caller must try again.
func (l *Lease) take(s *Storage, o *object, r Range) error {
	if r.Empty() {
		return nil
	}
	c := l.context
	reads, writes := l.mode&Read != 0, l.mode&Write != 0
	if writes {
		old, err := o.unshare(s, cmp.Or(c.unitedHost(), c), r, reads)
		if l.old == nil {
			l.old = old
		} else if old != nil { // an earlier try has kept the true old values
			o.removeUser(old, old.whole())
		}
		if err != nil || s.object.Load() != o {
			return err
		}
	}
	p, memory, err := o.placeFor(c, r, l.mode)
	if err == nil && reads && (o.wrapped() || !p.valid.covers(r)) {
		err = o.fetchForLease(p, c, r)
	}
	if err == nil && c.info.Host {
		err = p.settle(l.mode)
	}
	if err != nil {
		return err
	}
	l.placement = p
	l.hold = p.addHold(s, r, writes)
	l.Memory = memory
	l.advance(p.offset(r))
	if c.evicts() {
		p.used.Store(c.clock.Add(1))
	}
	return nil
}

// fetchForLease makes r valid in p. A read in the context of wrapped memory is how
// its owner brings it up to date, so that goes on even if p is another placement.
func (o *object) fetchForLease(p *placement, c *Context, r Range) error {
	if first := o.placements[0]; first != p && o.wrapped() && first.serves(c) {
		if err := o.fetch(first, r, causeRead); err != nil {
			return err
		}
	}
	return o.fetch(p, r, causeRead)
}

// Release ends the lease. If it writes, its memory now has the only good copy
// of its range. Ending a lease again does nothing.
func (l *Lease) Release() { l.end(true) }

// Abort ends a lease whose work failed. The range keeps its old values, unless
// their only copy was the one leased and the work has begun to change it.
func (l *Lease) Abort() { l.end(false) }

func (l *Lease) end(done bool) {
	if l.scratch != nil {
		l.context.give(l.scratch)
	}
	if l.placement != nil {
		l.unpin(done)
	}
	*l = Lease{}
}

// unpin ends the lease of a storage's cells.
func (l *Lease) unpin(done bool) {
	p := l.placement
	o := p.object
	o.mu.Lock()
	h := &p.holds[l.hold]
	s := h.storage
	p.noteQueued(l.context, h.writes)
	if !h.writes {
		p.removeHold(l.hold)
		o.sweep()
		o.mu.Unlock()
		return
	}
	cells := h.cells
	written := cells.Shift(-s.row, -s.col) // a storage does not move while it is written
	p.removeHold(l.hold)
	for t := s; t != nil; t = t.parent {
		t.version.Add(1)
	}
	if done {
		o.wrote(p, cells)
		if l.context.info.Host {
			o.fillAround(p, cells)
		}
		o.leaveDisk(p, cells)
	} else {
		o.distrust(p, cells)
	}
	o.sweep()
	o.mu.Unlock()
	if !done {
		l.restore(s, written)
	} else if l.old != nil {
		l.old.Release()
	}
}

// restore brings back the values of the range r of s, which were left behind for a
// write that did not happen. If that fails too, reading r reports [ErrLost].
func (l *Lease) restore(s *Storage, r Range) {
	if l.old == nil {
		return
	}
	defer l.old.Release()
	host := cmp.Or(l.context.options.Spill, l.context)
	_ = s.update(r, func(_ *Storage, o *object, r Range) error {
		o.discard(r)
		p, err := o.placeOrSpill(host, r, Write, urgent)
		if err != nil {
			return err
		}
		// Nobody locks these two in the other order, since only this lease knows l.old.
		previous := l.old.lock()
		defer previous.mu.Unlock()
		w := l.old.window()
		if err := previous.copyOut(p, w.Row0-r.Row0, w.Col0-r.Col0, rangeSet{w}, causeUnshare); err != nil {
			return err
		}
		o.wrote(p, r)
		return nil
	})
}
