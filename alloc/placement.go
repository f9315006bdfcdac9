package alloc

import (
	"slices"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

const (
	granule  = 256 << 10 // bytes in the smallest band worth keeping apart
	maxBands = 64        // in one context, before they are merged into one
)

// A placement is a band of an object's rows in one memory. The band may reach below
// the object's last row, to leave room for appending.
type placement struct {
	object     *object
	context    *Context      // nil for Go memory that the user owns
	block      *block        // nil for a source, and for any memory that the user owns, which is never dropped
	source     *sharedSource // if not nil, the band lies there, and is never written
	memory     Memory        // of the band's first cell
	row0, row1 int
	size       int          // in bytes; for the user's memory so many that place always prefers it
	used       atomic.Int64 // the context's clock at the last lease
	index      int          // in context.residents, under the context's lock

	// The object's lock guards the rest.
	valid              rangeSet
	holds              []hold
	vacant             []int // indices in holds
	lastUse, lastWrite int64 // by a GPU, if it is the host's; see [union]
	reported           bool  // whether it is in context.wasteful

	// Most placements have one of each, and need no further allocation.
	firstValid [1]Range
	firstHold  [1]hold
}

func (p *placement) band() Range { return Range{p.row0, p.row1, 0, p.object.cols} }

func (p *placement) onHost() bool { return p.context == nil || p.context.info.Host }

// serves reports whether the kernels of c can reach p.
func (p *placement) serves(c *Context) bool {
	return c != nil && p.source == nil && (p.context == c || p.onHost() && c.info.Host)
}

// offset returns the bytes from the start of the band to the first cell of r.
func (p *placement) offset(r Range) int { return (r.Row0-p.row0)*p.memory.Pitch + r.Col0*p.object.cell }

// at returns the memory that starts at the first cell of r.
func (p *placement) at(r Range) Memory {
	m := p.memory
	m.advance(p.offset(r))
	return m
}

// place returns a placement that c can reach, whose band holds the rows of r, and
// in which r can be used in the given mode without harm to an open lease. It
// merges into it the bands that lie within it, unless they are leased.
func (o *object) place(c *Context, r Range, mode Mode, u urgency) (*placement, error) {
	var best *placement
	for _, p := range o.placements {
		if p.serves(c) && r.In(p.band()) && (best == nil || p.size > best.size) && p.admits(r, mode) {
			best = p
		}
	}
	if best == nil {
		err := o.limitBands(c)
		if err != nil {
			return nil, err
		}
		row0, row1 := o.chooseBand(c, r)
		if best, err = o.newPlacement(c, row0, o.withSpareRows(c, row0, row1), u); err != nil {
			return nil, err
		}
	}
	for i := len(o.placements) - 1; i >= 0 && !best.pinned(); i-- {
		p := o.placements[i]
		if p == best || !p.serves(c) || p.pinned() || !p.band().In(best.band()) {
			continue
		}
		for _, part := range p.valid {
			if err := o.fetch(best, part, causeRead); err != nil {
				return nil, err
			}
		}
		o.drop(p)
	}
	return best, nil
}

// chooseBand returns the rows to allocate in c for the sake of r. They may be more
// than r has, because fewer and larger bands mean fewer copies later.
func (o *object) chooseBand(c *Context, r Range) (row0, row1 int) {
	if c.isDisk { // where rows take no room until they are written
		return 0, o.rows
	}
	if row0, row1, ok := o.confinedBand(c, r); ok {
		return row0, row1
	}
	pitch := o.cols * o.cell
	affordable := c.largest() / 4 / pitch                  // rows that may be allocated on a guess
	step := intmath.Clamp(granule/pitch, 1, affordable/16) // rows in the smallest band
	nearlyAll := r.Rows() >= o.rows-o.rows/8
	if o.rows <= step || nearlyAll && o.rows <= affordable {
		return 0, o.rows
	}
	row0, row1 = r.Row0, r.Row1
	if r.Rows() < step {
		row0, row1 = row0/step*step, min(intmath.RoundUp(row1, step), o.rows)
	}
	bands := 0
	for _, p := range o.placements {
		if !p.serves(c) {
			continue
		}
		bands++
		if p.row1 == row0 && r.Rows() < step { // a walk down the rows: double the stride
			row1 = max(row1, min(row0+min(2*(p.row1-p.row0), affordable/4), o.rows))
		}
	}
	if bands >= maxBands && o.rows <= affordable {
		return 0, o.rows
	}
	// Take in the bands that overlap, so that place can merge them.
	top, bottom := row0, row1
	for _, p := range o.placements {
		if p.serves(c) && !p.pinned() && p.row0 < row1 && row0 < p.row1 {
			top, bottom = min(top, p.row0), max(bottom, p.row1)
		}
	}
	// A window that slides down would otherwise copy its whole trail at each step.
	if top < row0 && bottom == row1 {
		bottom = min(bottom+(bottom-top)/2, o.rows)
	}
	if bottom-top <= affordable {
		return top, bottom
	}
	return row0, row1
}

func (o *object) newPlacement(c *Context, row0, row1 int, u urgency) (*placement, error) {
	pitch := o.cols * o.cell
	// Under one lock, so that closing c finds every placement that has a block.
	c.mu.Lock()
	defer c.mu.Unlock()
	b, err := c.takeLocked((row1-row0)*pitch, u)
	if err != nil {
		return nil, err
	}
	p := &placement{object: o, context: c, block: b, memory: c.memory(b, pitch), row0: row0, row1: row1, size: b.size}
	p.lastUse = c.latestFreed()
	p.valid = p.firstValid[:0]
	p.holds = p.firstHold[:0]
	p.used.Store(c.clock.Add(1))
	p.index = len(c.residents)
	c.residents = append(c.residents, p)
	c.counters.MatrixBytes += p.size
	o.placements = append(o.placements, p)
	return p, nil
}

// drop removes p and frees its memory.
func (o *object) drop(p *placement) {
	i := slices.Index(o.placements, p)
	o.placements = slices.Delete(o.placements, i, i+1)
	if p.source != nil {
		p.source.release()
		return
	}
	c := p.context
	if p.isQueued() {
		raise(&c.union.Load().freed, p.lastUse)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counters.MatrixBytes -= p.size
	last := len(c.residents) - 1
	c.residents[p.index] = c.residents[last]
	c.residents[p.index].index = p.index
	c.residents[last] = nil
	c.residents = c.residents[:last]
	if p.reported {
		delete(c.wasteful, p)
	}
	c.giveLocked(p.block)
}
