package alloc

import "fmt"

// maxScanned is the most sharers that a write examines. With more, it is
// cheaper for the writer to leave once than to look at them all every time.
const maxScanned = 64

// Clone returns a new storage, with one user, that has the values that r has
// now. The two share memory until either is written. Only wrapped memory is
// copied at once, and a few columns of rows that would fill a host that swaps; host is
// the context that takes the copy.
func (s *Storage) Clone(host *Context, r Range) (*Storage, error) {
	var clone *Storage
	err := s.update(r, func(s *Storage, o *object, r Range) error {
		if !o.wrapped() && s.writers == 0 && !o.isTooWide(host, r) {
			clone = o.share(r)
			return nil
		}
		if host.isUnmade() {
			return fmt.Errorf("clone into a context that is nil or was never made: %w", ErrNoDevice)
		}
		fresh, err := o.extract(host, r, Range{})
		if err == nil {
			clone = fresh.share(fresh.whole())
		}
		return err
	})
	return clone, err
}

// unshare arranges that s can write r, of its object o, unseen by its clones.
// Either they get copies of their own or s does, whichever copies less. That goes
// for clones of its other cells too. So of two sharers that overlap, at most one is
// being written, and the other is free to move.
//
// If s leaves and keep is false, r is not copied. The result is then a storage
// with the old values of r, which are needed if the write is aborted.
func (o *object) unshare(s *Storage, c *Context, r Range, keep bool) (old *Storage, err error) {
	if len(o.sharers) == 1 || o.isAppending(s, r) {
		return nil, nil
	}
	hole := r
	if keep {
		hole = Range{}
	}
	others, stay := o.whoLeaves(s, hole)
	if stay {
		for _, t := range others {
			if err := o.expel(t, c, Range{}); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
	if !keep {
		old = o.share(r)
	}
	if err := o.expel(s, c, hole); err != nil {
		if old != nil {
			o.removeUser(old, old.whole())
		}
		return nil, err
	}
	o.sweep()
	return old, nil
}

// whoLeaves decides whether s, which is to be written, stays in o. If it does, the
// sharers that overlap it must leave. If s leaves, it need not take the hole along.
//
// A storage that is being written cannot leave. One that is being read can, but its
// lease would keep the old memory in use, so it had better stay.
func (o *object) whoLeaves(s *Storage, hole Range) (others []*Storage, stay bool) {
	if len(o.sharers) > maxScanned && s.leases == 0 {
		return nil, false
	}
	theirs := 0 // cells to copy
	leased := false
	for _, t := range o.sharers {
		if t != s && t.window().Overlaps(s.window()) {
			others = append(others, t)
			theirs += t.window().cells()
			leased = leased || t.leases > 0
		}
	}
	all := s.window().cells()
	cheaper := theirs <= all-hole.cells() && theirs < all
	return others, s.writers > 0 || !leased && (cheaper || s.leases > 0)
}

// expel moves s to an object of its own, which [object.extract] makes.
func (o *object) expel(s *Storage, near *Context, hole Range) error {
	fresh, err := o.extract(near, s.window(), hole)
	if err != nil {
		return err
	}
	o.detach(s)
	fresh.attach(s, 0, 0)
	return nil
}
