package alloc

// A hold is a placement's record of one open lease. It pins the placement, and
// tells which of its cells nobody else may overwrite. Without a storage, it is vacant.
type hold struct {
	storage *Storage
	cells   Range // of the object
	writes  bool
}

// pinned reports whether p must stay where it is, because it is leased or is the user's.
func (p *placement) pinned() bool { return len(p.holds) > 0 || p.isWrapped() }

// addHold records a lease, and returns its index, which stays the same until it ends.
func (p *placement) addHold(s *Storage, cells Range, writes bool) int {
	p.object.leases++
	s.leases++
	if writes {
		p.object.writers++
		s.writers++
	}
	i := len(p.holds)
	if last := len(p.vacant) - 1; last >= 0 {
		i = p.vacant[last]
		p.vacant = p.vacant[:last]
	} else {
		p.holds = append(p.holds, hold{})
	}
	h := &p.holds[i]
	h.storage, h.cells, h.writes = s, cells, writes
	return i
}

// removeHold ends the hold at an index, and leaves that vacant.
func (p *placement) removeHold(i int) {
	h, o := &p.holds[i], p.object
	o.leases--
	if p.isOrphan(h) {
		o.orphans--
	} else {
		h.storage.leases--
	}
	if h.writes {
		o.writers--
		h.storage.writers--
	}
	h.storage = nil
	if len(p.vacant) == len(p.holds)-1 {
		p.holds, p.vacant = p.holds[:0], p.vacant[:0]
	} else {
		p.vacant = append(p.vacant, i)
	}
}

// isOrphan reports whether the storage of h has left p's object since the lease
// began, by being released or by moving. Copy on write keeps the writes of clones
// away from a storage's cells only while it is there, so from then on the hold must.
func (p *placement) isOrphan(h *hold) bool { return h.storage.object.Load() != p.object }

// guards yields the holds whose cells a fetch into p must leave alone. It would undo
// the work of a lease that writes, and show a clone's values to an orphan.
func (p *placement) guards(yield func(*hold) bool) {
	if p.object.writers == 0 && p.object.orphans == 0 {
		return
	}
	for i := range p.holds {
		h := &p.holds[i]
		if h.storage != nil && (h.writes || p.isOrphan(h)) && !yield(h) {
			return
		}
	}
}

// admits reports whether a lease of r in p would leave its open leases unharmed.
func (p *placement) admits(r Range, mode Mode) bool {
	if len(p.holds) == 0 {
		return true
	}
	for h := range p.guards {
		common := h.cells.intersect(r)
		if common.Empty() {
			continue
		}
		if mode&Write != 0 && p.isOrphan(h) || mode&Read != 0 && !p.valid.covers(common) {
			return false
		}
	}
	return true
}
