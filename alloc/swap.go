package alloc

import (
	"cmp"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// A host that swaps treats the disk as a GPU treats the host: it evicts its bands, and
// first saves there the cells that have no other copy. This file has what differs.

// mostSwappingBands bounds the bands of one object in a host that swaps. Each lease looks
// at them all, and reads all over a large file would otherwise make one for every granule.
const mostSwappingBands = 4 * maxBands

// Swaps reports whether c is a host that evicts to the disk.
func (c *Context) Swaps() bool { return c.swaps.Load() }

// evicts reports whether c gives up bands when it is short of memory. The copies of any
// other context are the last resort of all the rest.
func (c *Context) evicts() bool { return !c.isDisk && (!c.info.Host || c.Swaps()) }

// spill returns the context that takes the cells for which c has no room, or nil.
func (c *Context) spill() *Context {
	if c.Swaps() {
		return c.disk
	}
	return c.options.Spill
}

func (p *placement) onDisk() bool { return p.context != nil && p.context.isDisk }

// isTooWide reports whether the columns of r, which share the rows of o, had better have
// rows of their own. In the rows of o they would fill much of the host, or not fit at all,
// or else the host has [Options.FixedPitch].
func (o *object) isTooWide(host *Context, r Range) bool {
	switch {
	case host == nil || r.Empty():
		return false
	case host.options.FixedPitch:
		return r.Cols() < o.cols
	default:
		return host.Swaps() && r.Cols() <= o.cols/2 && r.Rows()*o.cols*o.cell > host.largest()/4
	}
}

// limitBands evicts the oldest band of o in c, if there are too many.
func (o *object) limitBands(c *Context) error {
	if len(o.placements) < mostSwappingBands || !c.Swaps() {
		return nil
	}
	unused := slices.DeleteFunc(slices.Clone(o.placements), func(p *placement) bool { return p.context != c || p.pinned() })
	if len(unused) == 0 {
		return nil
	}
	oldest := slices.MinFunc(unused, func(a, b *placement) int { return cmp.Compare(a.used.Load(), b.used.Load()) })
	_, err := o.evict(oldest, causeEviction)
	return err
}

// leaveDisk follows a write of r in p. If p is on the host, it takes over the whole rows
// around r from the disk. Scattered cells or columns would otherwise leave the disk's
// copies full of holes, and every piece between them would be read by itself.
// A placement on the disk that has nothing left is dropped.
func (o *object) leaveDisk(p *placement, r Range) {
	for i := len(o.placements) - 1; i >= 0; i-- {
		q := o.placements[i]
		if !q.onDisk() {
			continue
		}
		if p.onHost() {
			rows := max(granule/(o.cols*o.cell), 1)
			around := Range{r.Row0 / rows * rows, intmath.RoundUp(r.Row1, rows), 0, o.cols}
			o.takeOver(p, q, around.intersect(p.band()))
		}
		if len(q.valid) == 0 {
			o.drop(q)
		}
	}
}

// takeOver moves to p the cells of r that are valid in q. After a failure they stay in q.
func (o *object) takeOver(p, q *placement, r Range) {
	for _, part := range q.valid.within(r) {
		if o.fetch(p, part, causeFragmentation) == nil && p.valid.covers(part) {
			q.valid.remove(part)
		}
	}
}

// Room returns the bytes that a new storage can count on in c: those that are free, or
// in a host that swaps at least half of its budget.
func (c *Context) Room() int {
	free := c.options.Budget - c.Counters().LiveBytes
	if c.Swaps() {
		return max(free, c.options.Budget/2)
	}
	return free
}
