package alloc

import "unsafe"

// This file has the shortcuts that the engine takes for very small work. Programs
// have no need of them: a lease does all that they do.

// A Grip is a lease for work that takes less time than a [Lease] would.
//
// Deprecated: Use a [Lease].
type Grip struct {
	Ptr   unsafe.Pointer // to the first cell
	Pitch int
	held  *object
}

// Grab returns r in host memory if that takes no bookkeeping: r is valid there, it has
// no other copy, and a writer shares with no clone. Otherwise, or if the
// storage is busy, the Grip has a nil Ptr. Every other use of the storage and its
// clones waits until the Grip is released.
//
// Deprecated: Use [Storage.Acquire].
func (s *Storage) Grab(r Range, mode Mode) Grip {
	o := s.object.Load()
	if o == nil {
		if remnant, within := s.findRemnant(r); remnant != nil {
			return remnant.Grab(within, mode)
		}
		return Grip{}
	}
	inside := r.Row0 >= 0 && r.Col0 >= 0 && r.Row1 <= s.rows && r.Col1 <= s.cols
	if !inside || r.Empty() || !o.mu.TryLock() {
		return Grip{}
	}
	if s.object.Load() == o && !o.isBusy() {
		r = r.Shift(s.row, s.col)
		if p := o.soleCopy(r); p != nil && !p.isQueued() && (mode == Read || o.isPrivate(r)) {
			return Grip{unsafe.Pointer(&p.memory.Bytes[p.offset(r)]), p.memory.Pitch, o}
		}
	}
	o.mu.Unlock()
	return Grip{}
}

// isBusy reports whether o is leased, which mostly means that several goroutines use it.
// They then keep to leases, since those can be held side by side. Wrapped memory is
// excepted, because its owner asks through a grip whether it is the only copy.
func (o *object) isBusy() bool { return o.leases > 0 && !o.wrapped() }

// soleCopy returns the placement that has r in one piece, if no other has any of r,
// and all of them are on the host. Otherwise it returns nil.
func (o *object) soleCopy(r Range) *placement {
	if len(o.placements) != 1 {
		return o.soleBand(r)
	}
	if p := o.placements[0]; p.onHost() && p.valid.holds(r) {
		return p
	}
	return nil
}

// soleBand is [object.soleCopy] for any number of placements.
func (o *object) soleBand(r Range) (sole *placement) {
	for _, p := range o.placements {
		switch {
		case p.onDisk() && p.valid.count(r) == 0:
		case !p.onHost() || p.isWrapped():
			return nil
		case sole == nil && p.valid.holds(r):
			sole = p
		case p.valid.count(r) > 0:
			return nil
		}
	}
	return sole
}

// isPrivate reports whether a write to r would concern no clone, no lease
// that a clone has left behind, and no record of blank cells.
func (o *object) isPrivate(r Range) bool {
	return len(o.sharers) == 1 && o.orphans == 0 && (len(o.blank) == 0 || o.blank.count(r) == 0)
}

// Release ends the grip, if it holds anything.
func (g *Grip) Release() {
	if g.held != nil {
		g.held.mu.Unlock()
		g.held = nil
	}
}

// Exclusive reports whether r is all of a storage that has one user, no lease,
// and memory of its own, so that writing over it disturbs nobody else.
//
// Deprecated: A lease that writes never disturbs a clone, so there is no need to ask.
func (s *Storage) Exclusive(r Range) bool {
	o := s.lock()
	if o == nil {
		return false
	}
	defer o.mu.Unlock()
	return s.users == 1 && !s.hasPartUsers() && o.leases == 0 && len(o.sharers) == 1 && !o.wrapped() && r == o.whole()
}

// SetOdd sets one cell of a constant storage without giving it memory, and
// reports whether it could. If not, the caller needs a lease.
//
// Deprecated: Give [NewStorage] a [Constant] with an odd cell, or write under a lease.
func (s *Storage) SetOdd(row, col int, bits uint64) bool {
	s, o, r, err := s.open(Whole(1, 1).Shift(row, col))
	if err != nil {
		return false
	}
	defer o.mu.Unlock()
	k := o.constant.within(s.window())
	oddElsewhere := k.HasOdd && !o.constant.within(r).HasOdd
	if s.leases > 0 || !o.blank.covers(s.window()) || oddElsewhere {
		return false
	}
	fresh := newObject(s.rows, s.cols, s.cell)
	fresh.constant = Constant{Bits: k.Bits, HasOdd: true, OddRow: r.Row0 - s.row, OddCol: r.Col0 - s.col, OddBits: bits}
	fresh.blank.add(fresh.whole())
	o.detach(s)
	o.sweep()
	fresh.attach(s, 0, 0)
	return true
}
