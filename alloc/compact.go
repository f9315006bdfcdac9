package alloc

import "slices"

// A slice shares the object of its parent, and keeps all of it alive when the parent
// has gone. Compacting copies such survivors to objects of their own. Most of them die
// soon after their parent, so it is put off until the pool would have to grow, or
// until they have lasted for as long as idle memory is kept.

// wasteRatio is how many times larger than its survivors an object must be for
// them to be copied.
const wasteRatio = 8

// isWasteful reports whether compacting o is possible, and would free much.
func (o *object) isWasteful() bool {
	if o.needed > o.rows*o.cols/wasteRatio || len(o.sharers) == 0 || o.leases > 0 || o.compacted || o.wrapped() {
		return false
	}
	held := 0
	for _, p := range o.placements {
		held += p.size
	}
	return o.needed*o.cell+len(o.sharers)*blockStep <= held/wasteRatio
}

// reportWaste asks the contexts that hold o to compact it when they need the memory.
func (o *object) reportWaste() {
	for _, p := range o.placements {
		if p.reported || p.source != nil {
			continue
		}
		p.reported = true
		c := p.context
		c.mu.Lock()
		c.wasteful[p] = c.idle.ticks
		c.watchIdle()
		c.mu.Unlock()
	}
}

// compact compacts the objects that were reported to c at least age ticks ago. The
// caller must hold no lock of an object or a context.
func (c *Context) compact(age int) {
	var due []*placement
	c.mu.Lock()
	for p, since := range c.wasteful {
		if c.idle.ticks-since >= age {
			due = append(due, p)
			delete(c.wasteful, p)
		}
	}
	c.mu.Unlock()
	for _, p := range due {
		o := p.object
		o.mu.Lock()
		p.reported = false
		if o.isWasteful() { // if a lease is in the way, its end reports o again
			o.compact(c.options.FixedPitch)
		}
		o.mu.Unlock()
	}
}

// compact moves every sharer of o to an object of its own, in the same memories. A
// failure loses nothing, since the sharer then stays where it is.
func (o *object) compact(wholeRows bool) {
	for _, s := range slices.Clone(o.sharers) {
		if s.users == 0 {
			o.split(s, wholeRows)
		}
	}
	// Views that cross, like a row and a column, need the whole rectangle around them.
	copied := 0
	for _, s := range o.sharers {
		copied += s.rows * s.cols
	}
	for len(o.sharers) > 0 && copied <= o.rows*o.cols/2 {
		if o.expel(o.sharers[0], nil, Range{}) != nil {
			break
		}
	}
	o.compacted = true
	o.sweep()
}
