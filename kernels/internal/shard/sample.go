package shard

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/rects"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// leastRounds is about the fewest rounds in which a sample is drawn.
const leastRounds = 16

// sample gives the different values that one twister would.
func (c *call) sample() bool {
	c.provideApart()
	e, mine, finish := c.inPlace(c.EvenEnds(c.step.Rows))
	defer finish()
	if mine.Type().IsFloat() {
		c.sampleFloats(mine, e)
	} else {
		c.sampleIntegers(mine, e)
	}
	return true
}

// A sampler draws the steps of a sample in rounds, which keep the working memory small. In each, every
// rank draws one block of the next steps.
type sampler struct {
	*call
	drawer prim.Drawer
	steps  int      // that all the ranks have drawn
	draws  []uint64 // of this rank's block
}

func (c *call) newSampler() *sampler {
	p, block := c.params.(prim.Sampling), c.sampleBlock()
	_, level := c.local.Host()
	return &sampler{call: c, drawer: p.Drawer(level, c.findLandmarks(p, block)), draws: make([]uint64, block)}
}

// sampleBlock returns the steps in a block, which are a power of two. In each round, a block is spread over
// all the ranks. So blocks grow with the ranks, or else the messages would shrink and none would be saved.
func (c *call) sampleBlock() int {
	const (
		cached       = 1 << 15 // steps, whose buffers stay in the cache
		leastMessage = 1 << 12 // steps, below which the waits for messages slow a round down

		// The buffers lie outside the budget, so larger ones must be small beside that and beside the sample.
		// Rounding up to a power of two may double them.
		bufferBytes = 128 // for each step
		budgetParts = 16
		sampleParts = 32
	)
	share := c.step.Rows / c.Ranks
	affordable := min(c.sizes.Budget/budgetParts/bufferBytes, share/sampleParts)
	most := max(cached, min(leastMessage*c.Ranks, affordable))
	return intmath.CeilPow2(intmath.Clamp(share/leastRounds, 1, most))
}

// findLandmarks returns those of the blocks' first steps, as far as it pays to look for them together.
func (c *call) findLandmarks(p prim.Sampling, block int) (landmarks []prim.Landmark) {
	ctx, level := c.local.Host()
	var reached prim.Landmark
	for c.err == nil {
		lap, ok := p.NextLap(level, reached, c.step.Rows, c.Ranks)
		if !ok {
			break
		}
		section := lap.Survey(ctx, c.Rank)
		c.fail(ctx.Err())
		progress := c.relay(func(progress int) int { return section.Cross(ctx, progress) })
		if c.err != nil {
			break
		}
		var mine []uint64
		for _, l := range section.Landmarks(ctx, progress, block) {
			mine = append(mine, uint64(l.Word), uint64(l.Step))
		}
		c.fail(ctx.Err())
		all, err := c.Everyones(mine...)
		c.err = err
		for pair := range slices.Chunk(all, 2) {
			reached = prim.Landmark{Word: int(pair[0]), Step: int(pair[1])}
			landmarks = append(landmarks, reached)
		}
	}
	return landmarks
}

// roundOf returns the ends of the ranks' blocks in a round, if so many steps are left.
func (s *sampler) roundOf(steps int) ends {
	return s.endsBy(func(int) int { return len(s.draws) }).window(alloc.Range{Row1: steps})
}

// share returns how many of so many steps this rank draws.
func (s *sampler) share(steps int) int {
	perRound := len(s.draws) * s.Ranks
	return steps/perRound*len(s.draws) + s.roundOf(steps%perRound).rows(s.Rank)
}

// draw returns this rank's draws in the next round, and the step of the first. If the
// call has been cancelled, this rank fails, and the others learn of that within the round.
func (s *sampler) draw(round ends) (draws []uint64, first int) {
	ctx, _ := s.local.Host()
	s.fail(ctx.Err())
	draws, first = s.draws[:round.rows(s.Rank)], s.steps+round[s.Rank]
	s.drawer(draws, first)
	s.steps += round[s.Ranks]
	return draws, first
}

// sampleFloats leaves out the draws that have come before, so further passes draw what is still wanted.
func (c *call) sampleFloats(mine *array.Array, owners ends) {
	s, n := c.newSampler(), c.step.Rows
	seen, marks := newLedger[uint64](c, len(s.draws), 0, n), make([]uint64, len(s.draws))
	for found := 0; found < n && c.err == nil; {
		steps := max(n-found, n/leastRounds+1)
		values := c.landing(op.Float64, array.Column(s.share(steps)))
		var rounds []ends
		for end, held := s.steps+steps, 0; s.steps < end && c.err == nil; {
			fresh := s.newFloats(seen, marks, s.roundOf(end-s.steps))
			lendCells(c, values, alloc.ReadWrite, func(values []uint64) { copy(values[held:], fresh) })
			held += len(fresh)
			rounds = append(rounds, c.countRows(len(fresh)))
		}
		if mine.Type() != op.Float64 {
			values = c.compute(expr.Cast(expr.Ref(values), mine.Type()))
		}
		found = c.collect(mine, owners, found, values, rounds)
	}
}

// newFloats returns those of this rank's draws in a round that have not come before.
func (s *sampler) newFloats(seen *ledger[uint64], marks []uint64, round ends) []uint64 {
	draws, _ := s.draw(round)
	seen.exchange(draws, marks[:len(draws)])
	fresh := draws[:0]
	for i, draw := range draws {
		if marks[i] == 0 {
			fresh = append(fresh, draw)
		}
	}
	return fresh
}

// collect puts the values of some rounds in a column, one round below another from a first row on, and
// returns the row after them. The column has the given ends, and this rank's rows of it are mine. It closes the values.
func (c *call) collect(mine *array.Array, owners ends, first int, values *array.Array, rounds []ends) (end int) {
	between := func(sender, receiver int) (sent, received []alloc.Range) {
		row, held := first, 0
		for _, e := range rounds {
			run := e.of(sender, 1).Shift(row, 0)
			if part := rects.Intersect(run, owners.of(receiver, 1)); !part.Empty() {
				sent, received = append(sent, part.Shift(held-run.Row0, 0)), append(received, part)
			}
			row += e[c.Ranks]
			held += run.Rows()
		}
		return sent, received
	}
	defer values.Close()
	if first == 0 {
		c.reserve(mine)
	}
	if c.meet() {
		c.move(
			side{array: values, parts: func(rank int) []alloc.Range {
				sent, _ := between(c.Rank, rank)
				return sent
			}},
			side{array: mine, origin: owners.of(c.Rank, 1), parts: func(rank int) []alloc.Range {
				_, received := between(rank, c.Rank)
				return received
			}},
		)
	}
	for _, e := range rounds {
		first += e[c.Ranks]
	}
	return first
}
