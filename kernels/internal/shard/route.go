package shard

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// This file takes the rows of a scatter to the ranks that own their positions.

// route sets this rank's rows of a result, which have the given ends, to those of start with the
// values of all ranks added or put. Positions that are out of range are left out.
//
// Each round deals with the positions of one remainder, so the rows of a position stay in their order.
func (c *call) route(mine *array.Array, start *expr.Expr, owners ends, positions []int64, values *expr.Expr, adds bool) {
	apply := prim.PutRows
	if adds {
		apply = prim.AddToRows
	}
	p := parcel{adds: adds}
	for round := range int64(leastRounds) {
		temps := len(c.temps)
		p.choose(positions, round, owners)
		joined := c.rowsAt(values, p.rows)
		if len(p.repeats) > 0 {
			joined = prim.AddToRows(joined, expr.Ref(c.column(p.repeated)), c.rowsAt(values, p.repeats))
		}
		exchange := c.newShuffle(p.runs)
		at := plus(expr.Ref(exchange.apply(c.column(p.positions))), -owners[c.Rank])
		c.assign(mine, apply(start, at, expr.Ref(exchange.apply(c.compute(joined)))))
		start = expr.Ref(mine)
		c.release(temps)
	}
}

// rowsAt returns the rows of x at some positions.
func (c *call) rowsAt(x *expr.Expr, positions []int64) *expr.Expr {
	return gatherRows(x, expr.Ref(c.column(positions)))
}

// A parcel is what a rank sends in one round. Its rows of the same position are joined before they
// travel, so that no rank can get more from another than it owns. The next round reuses its memory.
type parcel struct {
	adds bool

	positions []int64 // which are different, in a run for each owner
	runs      ends
	rows      []int64 // of the values: for each position, the first that is added or the last that is put

	repeats  []int64 // the other rows that are added
	repeated []int64 // the place of each one's position

	chosen, wanted []int64 // the rows of the round, and their positions
	words          []uint64
}

// choose fills the parcel for a round.
func (p *parcel) choose(positions []int64, round int64, owners ends) {
	p.chosen, p.wanted = p.chosen[:0], p.wanted[:0]
	for row, position := range positions {
		if 0 <= position && position%leastRounds == round && position < int64(owners[len(owners)-1]) {
			p.chosen, p.wanted = append(p.chosen, int64(row)), append(p.wanted, position)
		}
	}
	p.join()
	p.positions, p.runs = groupByOwner(p.wanted, owners)
	places := p.wanted
	p.rows = append(p.rows[:0], p.chosen...)
	for i, row := range p.chosen {
		p.rows[places[i]] = row
	}
	for i, first := range p.repeated {
		p.repeated[i] = places[first]
	}
}

// join leaves each position once among those that are wanted, and lists the repeats.
func (p *parcel) join() {
	const width = 2 // a position plus 1, and its place
	p.words = append(p.words[:0], make([]uint64, width*(2*len(p.wanted)+1))...)
	table, different := numbering.NewTable(p.words, width), 0
	p.repeats, p.repeated = p.repeats[:0], p.repeated[:0]
	for i, position := range p.wanted {
		row, key := p.chosen[i], uint64(position)+1
		switch entry := table.Find(key); {
		case entry[0] == 0:
			entry[0], entry[1] = key, uint64(different)
			p.chosen[different], p.wanted[different] = row, position
			different++
		case p.adds:
			p.repeats, p.repeated = append(p.repeats, row), append(p.repeated, int64(entry[1]))
		default:
			p.chosen[entry[1]] = row
		}
	}
	p.chosen, p.wanted = p.chosen[:different], p.wanted[:different]
}
