package alloc

// This file counts the users of a storage. It knows which cells each of them
// needs, so that a few small views do not keep a large matrix in memory.

// Retain adds a user, and reports whether it could: not after the last Release.
func (s *Storage) Retain() bool {
	if o := s.lock(); o != nil {
		defer o.mu.Unlock()
		o.countUsers(s, s.whole(), 1)
		return true
	}
	retained := false
	for _, part := range s.remnantList() {
		retained = part.storage.Retain() || retained
	}
	return retained
}

// Release removes a user. With the last, the memory that no clone and no lease
// needs returns to its pools.
func (s *Storage) Release() {
	if o := s.lock(); o != nil {
		defer o.mu.Unlock()
		o.removeUser(s, s.whole())
		return
	}
	for _, part := range s.remnantList() {
		part.storage.Release()
	}
}

// retainRange is [Storage.Retain] for a user that needs only the cells of r, and
// that ends with [Storage.releaseRange] of the same r. Once a storage has only such
// users, it may drop its other cells, and any use of those is [ErrClosed].
func (s *Storage) retainRange(r Range) bool {
	if !s.isPart(r) {
		return s.Retain()
	}
	s, o, r, err := s.open(r)
	if err != nil {
		return false
	}
	defer o.mu.Unlock()
	o.countUsers(s, r.Shift(-s.row, -s.col), 1)
	return true
}

// releaseRange removes a user that [Storage.retainRange] added. For the range of
// every cell, it is the same as [Storage.Release].
func (s *Storage) releaseRange(r Range) {
	if !s.isPart(r) {
		s.Release()
		return
	}
	s, o, r, err := s.open(r)
	if err != nil {
		return
	}
	defer o.mu.Unlock()
	o.removeUser(s, r.Shift(-s.row, -s.col))
}

// isPart reports whether r is some of the cells of s, but not all.
func (s *Storage) isPart(r Range) bool { return r != s.whole() && r.In(s.whole()) && !r.Empty() }

// needed returns how many cells the users of s need, at most.
func (s *Storage) needed() int {
	if s.users > 0 {
		return s.rows * s.cols
	}
	return min(s.partCells(), s.rows*s.cols)
}

// countUsers adds n, which may be negative, to the users of the range r of s.
func (o *object) countUsers(s *Storage, r Range, n int) {
	o.needed -= s.needed()
	if r == s.whole() {
		s.users = max(s.users+n, 0)
	} else {
		s.countPartUsers(r, n)
	}
	o.needed += s.needed()
}

// partUsers counts the users of a storage that need only some of its cells.
type partUsers struct {
	byRange map[Range]int
	cells   int // in those ranges
}

func (s *Storage) countPartUsers(r Range, n int) {
	if s.parts == nil {
		s.parts = &partUsers{byRange: map[Range]int{}}
	}
	p := s.parts
	before := p.byRange[r]
	if before > 0 {
		p.cells -= r.cells()
	}
	if before+n > 0 {
		p.byRange[r] = before + n
		p.cells += r.cells()
	} else {
		delete(p.byRange, r)
	}
}

// partCells returns the cells that the users of parts need, with overlaps counted again.
func (s *Storage) partCells() int {
	if s.parts == nil {
		return 0
	}
	return s.parts.cells
}

func (s *Storage) hasPartUsers() bool { return s.parts != nil && len(s.parts.byRange) > 0 }

func (o *object) removeUser(s *Storage, r Range) {
	o.countUsers(s, r, -1)
	o.compacted = false
	if s.users == 0 && !s.hasPartUsers() {
		o.detach(s)
		s.object.Store(nil)
	}
	o.sweep()
}

// isReleased reports whether the last user of s has gone.
func (s *Storage) isReleased() bool {
	if s.object.Load() != nil {
		return false
	}
	remnant, _ := s.findRemnant(Range{})
	return remnant == nil
}
