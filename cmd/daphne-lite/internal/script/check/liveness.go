package check

import (
	"maps"
	"slices"
)

// A liveSet is the slots whose matrices or lists may still be read. It logs its
// changes, so that walking a branch costs as much as the branch changes, however
// many slots are live.
type liveSet struct {
	slots   map[int]bool
	flipped []int // each slot that was added or removed, in order
}

func newLiveSet() *liveSet { return &liveSet{slots: map[int]bool{}} }

func (s *liveSet) set(slot int, live bool) {
	if s.slots[slot] != live {
		s.flip(slot)
		s.flipped = append(s.flipped, slot)
	}
}

func (s *liveSet) flip(slot int) {
	if s.slots[slot] {
		delete(s.slots, slot)
	} else {
		s.slots[slot] = true
	}
}

// rewind undoes all but the first n changes. It returns whether each slot that they
// touched was live after them.
func (s *liveSet) rewind(n int) map[int]bool {
	touched := map[int]bool{}
	for _, slot := range s.flipped[n:] {
		touched[slot] = s.slots[slot]
	}
	for _, slot := range s.flipped[n:] {
		s.flip(slot)
	}
	s.flipped = s.flipped[:n]
	return touched
}

// liveness walks code backwards. It marks last uses, and adds a Drop wherever a
// variable dies without one, so that no frame holds a matrix that is not needed.
type liveness struct {
	live *liveSet // at the point that the walk has reached

	// surveying is set while a loop's body is walked only to learn what it reads.
	// The marks and Drops of that walk are replaced by those of the next.
	surveying bool
}

// markLastUses returns code with its Drops, and the slots that are live before it.
func markLastUses(code []*Stmt, liveAfter []int) ([]*Stmt, map[int]bool) {
	l := liveness{live: newLiveSet()}
	for _, slot := range liveAfter {
		l.live.set(slot, true)
	}
	code = l.sequence(code)
	return code, l.live.slots
}

// drop returns the code that frees some slots, which is none if there are none.
func drop(dead []int) []*Stmt {
	if len(dead) == 0 {
		return nil
	}
	slices.Sort(dead)
	return []*Stmt{{Kind: Drop, Slots: dead}}
}

func (s *Stmt) isDrop() bool { return s.Kind == Drop || s.Kind == DropOthers }

// sequence returns code with its Drops.
func (l *liveness) sequence(code []*Stmt) []*Stmt {
	var reversed []*Stmt
	for _, s := range slices.Backward(code) {
		if s.isDrop() { // a survey left it here
			continue
		}
		reversed = append(reversed, drop(l.statement(s))...)
		reversed = append(reversed, s)
	}
	slices.Reverse(reversed)
	return reversed
}

// statement walks over s, and returns the slots to drop after it.
func (l *liveness) statement(s *Stmt) (dead []int) {
	switch s.Kind {
	case Assign:
		for i, slot := range slices.Backward(s.Slots) {
			unused := !l.live.slots[slot] && s.Exprs[0].Types[i].Kind != Scalar
			if unused && !slices.Contains(s.Slots[i+1:], slot) {
				dead = append(dead, slot)
			}
			if i == 0 {
				s.Exprs[0].FirstUnused = unused
			}
			l.live.set(slot, false)
		}
	case Return:
		l.live = newLiveSet()
	case If:
		l.branches(s)
		return nil
	default:
		return l.loop(s)
	}
	l.uses(s.Exprs)
	return dead
}

// A path is code that may or may not run, and what is live at its start.
type path struct {
	code []*Stmt

	// If the path always returns, touched has all that is live at its start.
	// Otherwise, a slot that it lacks is as live as it is after the path.
	touched map[int]bool
	returns bool
}

// walk walks a path, and leaves the live set as it was.
func (l *liveness) walk(code []*Stmt) path {
	after := l.live
	changes := len(after.flipped)
	p := path{code: l.sequence(code)}
	p.touched = after.rewind(changes)
	if l.live != after {
		p.touched = l.live.slots
		p.returns = true
		l.live = after
	}
	return p
}

// withDrops returns the code of p, which first frees what only other paths need. A
// path that returns names the slots to keep, since all the others may be many.
func (p path) withDrops(dead []int, before *liveSet) []*Stmt {
	switch {
	case !p.returns:
		return append(drop(dead), p.code...)
	case len(before.slots) > len(p.touched):
		return append([]*Stmt{{Kind: DropOthers, Slots: slices.Sorted(maps.Keys(p.touched))}}, p.code...)
	default:
		return p.code
	}
}

// loop walks over a loop, and returns the slots to drop after it.
func (l *liveness) loop(s *Stmt) (dead []int) {
	for slot := range exposed(s) {
		if !l.live.slots[slot] {
			dead = append(dead, slot)
			l.live.set(slot, true)
		}
	}
	// What a condition reads is exposed, so none of its uses is marked as the last.
	if s.Kind != For {
		l.uses(s.Exprs)
	}
	// A body that may not run changes nothing more of what a survey asks.
	if !l.surveying || s.Kind == Do {
		l.loopBody(s)
	}
	if s.Kind == For {
		l.uses(s.Exprs)
	}
	return dead
}

func (l *liveness) loopBody(s *Stmt) {
	body := l.walk(s.Body)
	var overwritten []int
	for slot, live := range body.touched {
		if !live && l.live.slots[slot] {
			overwritten = append(overwritten, slot)
		}
	}
	s.Body = body.withDrops(overwritten, l.live)
	if s.Kind != Do {
		return
	}
	// The body of a do loop always runs, so only what it needs is live before it.
	if body.returns {
		l.live = newLiveSet()
	}
	for slot, live := range body.touched {
		l.live.set(slot, live)
	}
}

// exposed returns the slots that a step of a loop may read before it writes them.
// They are worked out once, or nested loops would take exponential time.
func exposed(loop *Stmt) map[int]bool {
	if loop.exposed == nil {
		survey := liveness{live: newLiveSet(), surveying: true}
		survey.sequence(loop.Body)
		if loop.Kind != For {
			survey.uses(loop.Exprs)
		}
		loop.exposed = survey.live.slots
	}
	return loop.exposed
}

// uses walks over expressions: what they read becomes live, and a read of what was
// not yet live is the last.
func (l *liveness) uses(list []*Expr) {
	for _, x := range slices.Backward(list) {
		switch {
		case x == nil:
		case !x.IsVariable():
			l.uses(x.Args)
		case x.Type().Kind != Scalar:
			x.Last = !l.live.slots[x.Slot]
			l.live.set(x.Slot, true)
		}
	}
}
