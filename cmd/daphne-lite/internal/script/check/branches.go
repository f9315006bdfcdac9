package check

import (
	"maps"
	"slices"
)

// This file has the liveness of an if, together with the else ifs that follow it. Each branch
// frees what only later ones need. Those lists share their memory, or a chain would take quadratic time.

// A chain is what the walk knows of the branches that it has passed, which are the later ones.
type chain struct {
	*liveness
	after *liveSet // that the walk came with; it goes on in another while all those branches return

	// These are how the live set differs from what was live after the chain.
	gained   []int       // which only grows
	position map[int]int // in gained
	lost     map[int]bool
}

// branches walks over an if and its else ifs, with their conditions.
func (l *liveness) branches(first *Stmt) {
	var ifs []*Stmt
	var bodies []path
	for s := first; s != nil; s = elseIf(s) {
		ifs, bodies = append(ifs, s), append(bodies, l.walk(s.Body))
	}
	last := l.walk(ifs[len(ifs)-1].Else)
	c := chain{liveness: l, after: l.live, position: map[int]int{}, lost: map[int]bool{}}
	c.enter(last)
	rest := last.code
	for i, s := range slices.Backward(ifs) {
		s.Body, s.Else = c.join(bodies[i], rest)
		changes := len(l.live.flipped)
		l.uses(s.Exprs)
		c.noteGains(changes)
		rest = []*Stmt{s}
	}
}

// elseIf returns the if that is all of the else of s, or nil.
func elseIf(s *Stmt) *Stmt {
	code := s.Else
	for len(code) > 0 && code[0].isDrop() { // a survey left it here
		code = code[1:]
	}
	if len(code) == 1 && code[0].Kind == If {
		return code[0]
	}
	return nil
}

// enter makes live what is so at the start of p, in place of what is so after the chain.
func (c *chain) enter(p path) {
	if p.returns {
		c.live = &liveSet{slots: p.touched}
		return
	}
	c.live = c.after
	changes := len(c.live.flipped)
	for _, slot := range slices.Sorted(maps.Keys(p.touched)) {
		if p.touched[slot] {
			c.live.set(slot, true)
		}
	}
	c.noteGains(changes)
	for slot, live := range p.touched {
		if !live && c.live.slots[slot] {
			c.live.set(slot, false)
			c.lost[slot] = true
		}
	}
}

// noteGains notes the slots that have become live since the live set had so many changes.
func (c *chain) noteGains(changes int) {
	if c.live != c.after {
		return
	}
	for _, slot := range c.live.flipped[changes:] {
		if c.lost[slot] {
			delete(c.lost, slot)
		} else {
			c.position[slot] = len(c.gained)
			c.gained = append(c.gained, slot)
		}
	}
}

// revive makes slots live, and returns the code that frees those which were not.
func (c *chain) revive(slots []int) []*Stmt {
	changes := len(c.live.flipped)
	slices.Sort(slots)
	for _, slot := range slots {
		c.live.set(slot, true)
	}
	c.noteGains(changes)
	return drop(slices.Clone(c.live.flipped[changes:]))
}

// join adds a branch before the rest of the chain, and returns both with their Drops.
func (c *chain) join(body path, rest []*Stmt) (then, otherwise []*Stmt) {
	switch {
	case body.returns:
		otherwise = append(c.revive(slices.Collect(maps.Keys(body.touched))), rest...)
		return body.withDrops(nil, c.live), otherwise
	case c.live != c.after:
		returning := path{code: rest, touched: c.live.slots, returns: true}
		c.enter(body)
		then = append(c.revive(slices.Collect(maps.Keys(returning.touched))), body.code...)
		return then, returning.withDrops(nil, c.live)
	}
	var needed, overwritten []int
	for slot, live := range body.touched {
		_, isGained := c.position[slot]
		if live {
			needed = append(needed, slot)
		} else if c.live.slots[slot] && !isGained {
			overwritten = append(overwritten, slot)
		}
	}
	then = slices.Concat(drop(overwritten), c.dropGained(needed), body.code)
	for slot := range c.lost {
		if _, touched := body.touched[slot]; !touched {
			needed = append(needed, slot)
		}
	}
	return then, append(c.revive(needed), rest...)
}

// dropGained returns the code that frees the gained slots, but for some.
func (c *chain) dropGained(kept []int) (code []*Stmt) {
	ends := []int{len(c.gained)}
	for _, slot := range kept {
		if i, ok := c.position[slot]; ok {
			ends = append(ends, i)
		}
	}
	slices.Sort(ends)
	start := 0
	for _, end := range ends {
		if start < end {
			code = append(code, &Stmt{Kind: Drop, Slots: c.gained[start:end]})
		}
		start = end + 1
	}
	return code
}
