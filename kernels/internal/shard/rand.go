package shard

import (
	"encoding/binary"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// rand gives the cells that one twister would, in the order of the rows. The ranks first find
// out together where in its sequences each of them must start.
func (c *call) rand() bool {
	c.provideApart()
	e, mine, finish := c.inPlace(c.EvenEnds(c.step.Rows))
	defer finish()
	p := c.params.(prim.Rand)
	start := prim.Start{Cell: e[c.Rank] * p.Shape.Cols}
	if c.tryDrawingFreely(p, start, mine) {
		return true
	}
	if p.Exceptions() > 0 {
		ctx, level := c.local.Host()
		start.Picks = c.locate(p.Picks(), start.Cell)
		count := func(above int) int { return above }
		if !c.idle() && c.Rank+1 < c.Ranks {
			count = p.CountExceptions(ctx, level, start, mine.Shape().Cells())
		}
		c.fail(ctx.Err())
		start.Exceptions = c.relay(count)
	}
	c.draw(p, start, mine)
	return true
}

// draw fills this rank's rows, of whose start all is known but the place of their values.
func (c *call) draw(p prim.Rand, start prim.Start, mine *array.Array) {
	start.Values = c.locate(p.Values(), p.ValuesBefore(start))
	if rows := mine.Shape().Rows; rows > 0 {
		c.assign(mine, p.Rows(start, rows))
	}
}

// tryDrawingFreely spares the survey for a full matrix of Float64. All the ranks draw their rows
// as if 0 were allowed, and report whether none has come up, as is nearly always so.
func (c *call) tryDrawingFreely(p prim.Rand, start prim.Start, mine *array.Array) bool {
	if mine.Type() != op.Float64 || p.Kept() < p.Shape.Cells() || p.Values().IsRegular() {
		return false
	}
	p.NonZero = false
	c.draw(p, start, mine)
	return c.countRows(c.countNonZeros(expr.Ref(mine)))[c.Ranks] == p.Shape.Cells()
}

// locate returns the place in a sequence that has so many values before it. Each rank surveys a part.
func (c *call) locate(s prim.Sequence, before int) prim.Place {
	var surveys []uint64
	if c.err == nil && c.Ranks > 1 && !s.IsRegular() {
		ctx, level := c.local.Host()
		mine := s.Survey(ctx, level, c.Rank, c.Ranks)
		c.fail(ctx.Err())
		surveys, c.err = c.Everyones(mine...)
		c.met = true
	}
	return s.Locate(surveys, before)
}

// relay hands a number from each rank to the next, and returns what this one has received.
// Rank 0 receives 0, and each sends on what next makes of its number.
func (c *call) relay(next func(received int) int) int {
	if !c.agree() {
		return 0
	}
	message := make([]byte, 8)
	if c.Rank > 0 {
		c.Swap(ranks.Leg{From: c.Rank - 1, In: message})
	}
	received := int(binary.LittleEndian.Uint64(message))
	if c.Rank+1 < c.Ranks {
		binary.LittleEndian.PutUint64(message, uint64(next(received)))
		c.Swap(ranks.Leg{To: c.Rank + 1, Out: message})
	}
	return received
}
