package alloc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daphne-lite/daphne-lite/internal/bytesize"
)

// relieve returns nil if err was a shortage and it has made room, so that the
// caller should try again. The caller must hold no lock.
func relieve(err error) error {
	s, ok := errors.AsType[*shortage](err)
	if !ok {
		return err
	}
	c := s.context
	if s.bytes > c.largest() {
		return fmt.Errorf("%s: allocate %s: %w: the limit is %s",
			c.info.Name, bytesize.Format(s.bytes), ErrNoMemory, bytesize.Format(c.largest()))
	}
	c.tidy(!s.routine)
	if s.routine {
		return nil
	}
	if room, err := c.hasRoom(s.bytes); room || err != nil {
		return err
	}
	if c.evicts() {
		if room, err := c.evictFor(s.bytes); room || err != nil {
			return err
		}
	}
	return c.explain(s.bytes)
}

// tidy frees the memory that costs no transfer to free. Looking for forgotten
// storages is slow, so it does that only if memory is short or has doubled.
func (c *Context) tidy(short bool) {
	c.compact(0)
	c.mu.Lock()
	collect := c.isCollectionDue() || short && c.options.Collect != nil
	c.mu.Unlock()
	if !collect {
		return
	}
	c.options.Collect()
	c.compact(0)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.collectAt = 2*c.counters.LiveBytes + collectFloor
}

// hasRoom reports whether n bytes can be had, and leaves them in the pool.
func (c *Context) hasRoom(n int) (bool, error) {
	b, err := c.take(n, urgent)
	if err == nil {
		c.give(b)
	} else if !errors.Is(err, ErrNoMemory) {
		return false, err
	}
	return err == nil, nil
}

// evictFor evicts until n bytes can be had: first the placements that cost no
// transfer, then the others, the least recently used of each first.
func (c *Context) evictFor(n int) (bool, error) {
	// Each shortage runs Go's collector. A host asks for little at a time, so it frees more.
	mostLive := c.options.Budget
	if c.info.Host {
		mostLive -= c.options.Budget / 8
	}
	placements := c.byAge()
	for _, cleanOnly := range [...]bool{true, false} {
		for _, p := range placements {
			if cleanOnly && !p.isClean() {
				continue
			}
			evicted, err := p.evict(causeEviction)
			if err != nil {
				return false, err
			}
			if !evicted || c.Counters().LiveBytes > mostLive {
				continue
			}
			if room, err := c.hasRoom(n); room || err != nil {
				return room, err
			}
		}
	}
	return c.hasRoom(n)
}

// Purge gives the driver back all that it can. A device, or a host that swaps,
// first evicts every band that is not leased.
func (c *Context) Purge() error {
	if err := c.evictAll(causeEviction); err != nil {
		return err
	}
	return c.Trim()
}

// evictAll goes on after a failure, and returns the first.
func (c *Context) evictAll(cause string) (first error) {
	if !c.evicts() {
		return nil
	}
	for _, p := range c.byAge() {
		_, err := p.evict(cause)
		first = cmp.Or(first, err)
	}
	return first
}

// byAge returns the placements in c, the least recently used first.
func (c *Context) byAge() []*placement {
	type aged struct {
		*placement
		used int64 // a snapshot, because the order must hold still while sorting
	}
	c.mu.Lock()
	list := make([]aged, len(c.residents))
	for i, p := range c.residents {
		list[i] = aged{p, p.used.Load()}
	}
	c.mu.Unlock()
	slices.SortFunc(list, func(a, b aged) int { return cmp.Compare(a.used, b.used) })
	placements := make([]*placement, len(list))
	for i, a := range list {
		placements[i] = a.placement
	}
	return placements
}

// explain returns the error that says who holds the memory.
func (c *Context) explain(n int) error {
	c.mu.Lock()
	live, count := c.counters.LiveBytes, len(c.residents)
	var largest *placement
	if count > 0 {
		largest = slices.MaxFunc(c.residents, func(a, b *placement) int { return cmp.Compare(a.size, b.size) })
	}
	c.mu.Unlock()
	holders := ""
	if largest != nil {
		o := largest.object
		o.mu.Lock()
		holders = fmt.Sprintf(" in %d allocations, the largest %s of a %dx%d matrix", count, bytesize.Format(largest.size), o.rows, o.cols)
		o.mu.Unlock()
	}
	return fmt.Errorf("%s: allocate %s: %w: %s of %s are in use%s", c.info.Name, bytesize.Format(n), ErrNoMemory,
		bytesize.Format(live), bytesize.Format(c.options.Budget), holders)
}

// isClean reports whether p can be dropped without a transfer.
func (p *placement) isClean() bool {
	p.object.mu.Lock()
	defer p.object.mu.Unlock()
	return len(p.object.onlyIn(p, p.band())) == 0
}

// evict removes p, and reports whether it could.
func (p *placement) evict(cause string) (bool, error) {
	o := p.object
	o.mu.Lock()
	evicted, err := o.evict(p, cause)
	if evicted {
		o.sweep() // so that the host hears of it if the cells that it has taken are mostly waste
	}
	o.mu.Unlock()
	// A shortage on the host must not reach the caller as one that can be relieved,
	// or it would try the same eviction for ever.
	if s, ok := errors.AsType[*shortage](err); ok {
		err = s.context.explain(s.bytes)
	}
	return evicted, err
}

// evict is [placement.evict] for a caller who has locked o.
func (o *object) evict(p *placement, cause string) (bool, error) {
	if !slices.Contains(o.placements, p) || p.pinned() && cause != causeClose {
		return false, nil
	}
	start := time.Now()
	if dirty := o.onlyIn(p, p.band()); len(dirty) > 0 {
		spill := p.context.spill()
		if spill == nil {
			return false, nil
		}
		if err := o.save(spill, dirty, cause); err != nil {
			return false, err
		}
	}
	o.drop(p)
	if cause != causeClose {
		p.context.record(kindEvict, cause, p.band().intersect(o.whole()), p.size, start)
	}
	return true, nil
}

// save makes cells valid in c, or where c spills.
func (o *object) save(c *Context, cells rangeSet, cause string) error {
	q, err := o.placeOrSpill(c, cells.hull(), Read, urgent)
	for _, r := range cells {
		if err == nil {
			err = o.fetch(q, r, cause)
		}
	}
	return err
}

// onlyIn returns the cells of r that would be lost with p.
func (o *object) onlyIn(p *placement, r Range) rangeSet {
	cells := p.valid.within(r)
	cells.removeAll(o.blank)
	for _, q := range o.placements {
		if q != p {
			cells.removeAll(q.valid)
		}
	}
	return cells
}
