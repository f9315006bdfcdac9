package gemm

import (
	"context"
	"sync"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// Tasks are equal and few, because each packs B for itself. But cores are not equal: a laptop
// has slow ones that save power. So a worker that finds no task left takes rows from those under
// way. A cell's terms are still added in the same order, so its bits do not depend on who does it.

// leastTakenRows is the rows that repay packing their slabs a second time.
const leastTakenRows = 8 * simd.TileRows

// A cursor says how far a worker has come with a strip. It takes each slab in turn, and for each
// slab its rows from the top.
type cursor struct {
	mu           sync.Mutex
	row0, row1   int // the half-open range of the rows that are still its own
	term, terms  int // the first term of the present slab, and the terms in one
	begun, ended int // the rows that it is working on
}

// reset puts c at the start of p.
func (c *cursor) reset(p *piece) {
	c.row0, c.row1 = p.rowsOf(0, p.N)
	c.term, c.terms = 0, p.slabDepth()
	c.begun, c.ended = c.row0, c.row0
}

// next returns the slab and the rows to compute now, at most so many, and how many rows that slab has.
func (c *cursor) next(height int) (term, from, to, rows int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended == c.row1 {
		c.term, c.ended = c.term+c.terms, c.row0
	}
	c.begun, c.ended = c.ended, min(c.ended+height, c.row1)
	return c.term, c.begun, c.ended, c.row1 - c.row0
}

// A share is a strip of which other workers may take rows.
type share struct {
	piece
	cursor
}

// An offer is some rows of a share, from a term on.
type offer struct{ row0, row1, term int }

// offer returns up to half of the work that is left. That is either the last rows, which
// have yet to meet the present slab, or the first, which are done with it. The caller holds the lock.
func (s *share) offer() offer {
	if s.term >= s.K {
		return offer{}
	}
	later := (s.K - s.term - 1) / s.terms // slabs
	half := (s.row1 - s.ended + later*(s.row1-s.row0)) / 2
	last := min(s.row1-s.ended, half/(later+1))
	if later > 0 {
		if first := min(s.begun-s.row0, half/later); first > last {
			return offer{s.row0, s.row0 + first, s.term + s.terms}
		}
	}
	return offer{s.row1 - last, s.row1, s.term}
}

// worth returns the multiplications of an offer, or 0 if taking it would not pay.
func (s *share) worth(o offer) float64 {
	work := float64(o.row1-o.row0) * float64(s.N) * float64(s.K-o.term)
	if o.row1-o.row0 < leastTakenRows || work < 4*taskWork {
		return 0
	}
	return work
}

// peek returns the worth of what take would return.
func (s *share) peek() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.worth(s.offer())
}

// take returns a share of the rows that s gives up, or nil.
func (s *share) take() *share {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.offer()
	if s.worth(o) == 0 {
		return nil
	}
	if o.term > s.term {
		s.row0 = o.row1
	} else {
		s.row1 = o.row0
	}
	return &share{s.piece, cursor{row0: o.row0, row1: o.row1, term: o.term, terms: s.terms, begun: o.row0, ended: o.row0}}
}

// A crew is the workers of one product.
type crew struct {
	*Multiplier

	mu        sync.Mutex
	shares    []*share
	unstarted int // tasks
}

// runTasks computes the strips that each task yields. Those are no wider than a slab.
func (m *Multiplier) runTasks(ctx context.Context, workers, tasks int, whole *piece, strips func(task int, yield func(piece))) error {
	if workers == 1 || whole.thin != notThin || whole.M < 2*leastTakenRows || whole.work() < 16*taskWork*float64(workers) {
		compute := func(p piece) { m.compute(&p) }
		return m.team.Run(ctx, workers, tasks, func(_, task int) { strips(task, compute) })
	}
	c := &crew{Multiplier: m, unstarted: tasks}
	return m.team.Run(ctx, workers, tasks, func(_, task int) {
		var own []*share
		strips(task, func(p piece) {
			s := &share{piece: p}
			s.reset(&p)
			own = append(own, s)
		})
		c.start(own)
		c.work(own...)
		for ctx.Err() == nil {
			taken := c.takeOver()
			if taken == nil {
				break
			}
			c.work(taken)
		}
	})
}

// start makes the shares of a task known.
func (c *crew) start(shares []*share) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shares = append(c.shares, shares...)
	c.unstarted--
}

// work computes what the others leave of some shares.
func (c *crew) work(shares ...*share) {
	w := c.workspaces.Get().(*workspace)
	for _, s := range shares {
		c.strip(w, &s.piece, &s.cursor)
	}
	c.workspaces.Put(w)
}

// takeOver returns the best of the offers, or nil. A whole task is better than any.
func (c *crew) takeOver() *share {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unstarted > 0 {
		return nil
	}
	var best *share
	most := 0.0
	for _, s := range c.shares {
		if work := s.peek(); work > most {
			best, most = s, work
		}
	}
	if best == nil {
		return nil
	}
	taken := best.take()
	if taken != nil {
		c.shares = append(c.shares, taken)
	}
	return taken
}
