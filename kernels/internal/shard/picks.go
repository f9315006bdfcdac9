package shard

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file gathers rows from a large matrix that is sharded. The first half of the pipeline
// says which rows a rank needs. It asks their owners for them, and the second half gathers from those.

// remotePicks returns the operands that the step gathers rows from, unless a copy of all of one
// would be no larger than the rows that each rank takes of it.
func (c *call) remotePicks() (operands []int) {
	if c.step.Pipeline == nil {
		return nil
	}
	for _, v := range c.step.Pipeline.Values {
		if v.Action != plan.Pick || c.step.Pipeline.Values[v.Args[0]].Width > 1 {
			continue
		}
		i := v.Operand
		if c.isLargeOperand(i) && c.IsSharded(c.operands[i]) && c.shapeOf(i).Rows > c.step.Rows/c.Ranks {
			operands = append(operands, i)
		}
	}
	return operands
}

// storeTransposedPicks replaces each transposed operand among the picks by a sharded copy that is not.
func (d *division) storeTransposedPicks() {
	for _, i := range d.picks {
		if !d.step.Operands[i].Transposed {
			continue
		}
		shape := d.shapeOf(i)
		t := d.aim(d.temp(d.step.Operands[i].Type, shape), true, d.EvenEnds(shape.Rows))
		mark := len(d.temps)
		d.assign(t.Window(t.kept(d.Rank)), d.myRows(i, t.owners))
		d.release(mark)
		d.written(t)
		step := *d.step
		step.Operands = slices.Clone(step.Operands)
		step.Operands[i].Transposed = false
		d.step, d.operands[i], d.shapes[i] = &step, t.Array, shape
	}
}

// pick gives a piece the rows that it gathers from operand i, and returns the step that gathers from those.
func (d *division) pick(s *plan.Step, i int, p *Piece) (rest *plan.Step) {
	first, rest := s.SplitAtPick(i)
	column := d.temp(op.Int64, array.Column(p.Rows))
	if p.Rows > 0 {
		d.run(first, withColumn(*p, column))
	}
	if !rest.Operands[len(rest.Operands)-1].Sliced {
		column = rowsBetween(column, 0, min(p.Rows, 1))
	}
	positions := d.integers(column)
	p.Operands[i] = d.askFor(d.operands[i], positions)
	*p = withColumn(*p, d.column(positions))
	return rest
}

func withColumn(p Piece, column *array.Array) Piece {
	p.Operands = append(slices.Clip(p.Operands), column)
	return p
}

// askFor returns the rows of a sharded matrix at some positions, and replaces each position by the
// place of its row among those. One that is out of range stays so.
func (c *call) askFor(a *array.Array, positions []int64) *array.Array {
	owners := ends(c.Ends(a))
	wanted, out := groupByOwner(positions, owners)
	asking := c.newHandover(out)
	asked := asking.apply(c.column(wanted))
	mine := a.Window(owners.of(c.Rank, a.Shape().Cols))
	rows := c.landing(a.Type(), array.Shape{Rows: max(len(wanted), 1), Cols: a.Shape().Cols})
	// Answering one rank at a time bounds the memory, even if all ask for the same row.
	for distance := range c.Ranks {
		mark := len(c.temps)
		receiver, sender := c.peers(distance)
		theirs := rowsBetween(asked, asking.in[receiver], asking.in[receiver+1])
		answer := c.takeRows(mine, plus(expr.Ref(theirs), -owners[c.Rank]))
		from := side{array: answer, parts: only(receiver, answer.Shape().Whole())}
		c.swap(from, receiver, side{array: rows, parts: byRows(asking.out, rows.Shape()).parts}, sender)
		c.release(mark)
	}
	return rows
}

// groupByOwner returns the positions that are in range, in a run for each owner. It replaces each
// by its place in that list, and the others by -1.
func groupByOwner(positions []int64, owners ends) (grouped []int64, runs ends) {
	ranks := len(owners) - 1
	places := make([]int, len(positions))
	owners.findOwners(places, positions)
	runs = placeByRank(places, ranks)
	grouped = make([]int64, runs[ranks])
	for i, place := range places {
		if place >= 0 {
			grouped[place] = positions[i]
		}
		positions[i] = int64(place)
	}
	return grouped, runs
}
