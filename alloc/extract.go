package alloc

import (
	"errors"
	"slices"
)

// extract returns a new object with the values of window, except in the hole.
// Each cell is copied within a memory that has it, and within that of near if
// possible. If near is nil, each cell is copied within every memory that has it.
func (o *object) extract(near *Context, window, hole Range) (*object, error) {
	fresh := newObject(window.Rows(), window.Cols(), o.cell)
	fresh.constant = o.constant.within(window)
	fresh.confined = o.confined.intersect(window).Shift(-window.Row0, -window.Col0)
	// An eviction may find the new placements before they are filled.
	fresh.mu.Lock()
	defer fresh.mu.Unlock()
	x := extraction{from: o, to: fresh, near: near, window: window, hole: hole}
	if err := x.run(); err != nil {
		fresh.sweep()
		return nil, err
	}
	return fresh, nil
}

// An extraction is one call of [object.extract]. Its ranges are those of the old object.
type extraction struct {
	from, to     *object
	near         *Context
	window, hole Range
	wanted       rangeSet // the cells that are still to be copied
}

// inside returns where r lies in the new object.
func (x *extraction) inside(r Range) Range { return r.Shift(-x.window.Row0, -x.window.Col0) }

func (x *extraction) run() error {
	x.wanted.add(x.window)
	x.wanted.remove(x.hole)
	// A reader that comes before the hole is written gets values, if arbitrary ones.
	x.to.blank.add(x.inside(x.hole))
	for _, r := range x.from.blank {
		for _, part := range x.wanted.within(r) {
			x.to.blank.add(x.inside(part))
		}
	}
	x.wanted.removeAll(x.from.blank)
	cheapestFirst := slices.Clone(x.from.placements)
	slices.SortStableFunc(cheapestFirst, func(a, b *placement) int { return x.rank(a) - x.rank(b) })
	for _, p := range cheapestFirst {
		if err := x.copyFrom(p); err != nil {
			return err
		}
	}
	return nil
}

// rank is lower for the placements from which cells are better taken.
func (x *extraction) rank(p *placement) int {
	switch {
	case p.source != nil:
		return 0
	case p.serves(x.near):
		return 1
	case !p.onDisk():
		return 2
	default:
		return 3
	}
}

// copyFrom copies the wanted cells that are valid in p.
func (x *extraction) copyFrom(p *placement) error {
	var parts rangeSet
	for _, r := range p.valid {
		parts = append(parts, x.wanted.within(r)...)
	}
	if len(parts) == 0 {
		return nil
	}
	if p.source != nil {
		x.shareSource(p, parts)
		return nil
	}
	home, rows := p.context, parts.hull()
	if p.serves(x.near) {
		home = x.near
		if !x.hole.Empty() { // take in the writer's rows, so that its lease needs no second band
			rows = rows.hull(x.hole)
		}
	}
	u := urgent // compacting is itself the tidying that others wait for
	if x.near != nil {
		u = canWait
		x.wanted.removeAll(parts)
	}
	q, err := x.to.placeOrSpill(home, x.inside(rows), Write, u)
	if err != nil {
		return err
	}
	if err := x.from.copyOut(q, x.window.Row0, x.window.Col0, slices.Clone(parts), causeUnshare); err != nil {
		return err
	}
	for _, r := range parts {
		q.valid.add(x.inside(r))
	}
	return nil
}

// shareSource has the new object read some cells from the source of p. A source never
// changes, so they need no copy.
func (x *extraction) shareSource(p *placement, parts rangeSet) {
	q := x.to.addSource(p.context, p.source, p.at(x.window).Region)
	for _, r := range parts {
		q.valid.add(x.inside(r))
	}
	if x.near != nil {
		x.wanted.removeAll(parts)
	}
}

// placeOrSpill is place, but where c spills if it is full or closed. Making room in c
// instead could evict the very cells that are being copied, over and over.
func (o *object) placeOrSpill(c *Context, r Range, mode Mode, u urgency) (*placement, error) {
	p, err := o.place(c, r, mode, u)
	if s, ok := errors.AsType[*shortage](err); ok && s.routine {
		return nil, err
	}
	if spill := c.spill(); spill != nil && (errors.Is(err, ErrNoMemory) || errors.Is(err, ErrClosed)) {
		return o.placeOrSpill(spill, r, mode, u)
	}
	return p, err
}
