package shard

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file takes the rows of a scatter to the ranks that own their positions.

// A scattering is prim.AddToRows or prim.PutRows.
type scattering func(x, positions, values *expr.Expr) *expr.Expr

// routeSums is route for values that are added. If they are many, each rank sends them in rounds,
// so that those on their way take little memory. Rows that are put cannot go so: the last must
// come last, and a later round of a lower rank would overtake it.
func (c *call) routeSums(mine *array.Array, start *expr.Expr, owners ends, positions []int64, values *expr.Expr) {
	const manyRounds = 8
	rounds, cols := 1, values.Shape().Cols
	if c.IsLarge(array.Shape{Rows: c.step.Rows, Cols: cols}, values.Type()) {
		rounds = manyRounds
	}
	for round := range rounds {
		run := alloc.Range{Row0: len(positions) * round / rounds, Row1: len(positions) * (round + 1) / rounds, Col1: cols}
		c.route(mine, start, owners, positions[run.Row0:run.Row1], expr.Slice(values, run), prim.AddToRows)
		start = expr.Ref(mine)
	}
}

// route sets this rank's rows of a result, which have the given ends, to those of start with the
// values of all ranks applied. Rows of the same position are joined before they travel, so that no
// rank can get more from another than it owns. Positions that are out of range are left out.
// It overwrites the positions.
func (c *call) route(mine *array.Array, start *expr.Expr, owners ends, positions []int64, values *expr.Expr, apply scattering) {
	defer c.release(len(c.temps))
	places := numbering.Distinct(positions, owners[c.Ranks])
	wanted, runs := groupByOwner(places, owners) // which turns each into its place among those wanted
	for i, number := range positions {
		positions[i] = int64(len(wanted)) // a spare row
		if number >= 0 {
			positions[i] = places[number]
		}
	}
	zeros := expr.Fill(op.Int(values.Type(), 0), array.Shape{Rows: len(wanted) + 1, Cols: values.Shape().Cols})
	joined := c.compute(apply(zeros, expr.Ref(c.column(positions)), values))
	exchange := c.newShuffle(runs)
	at := plus(expr.Ref(exchange.apply(c.column(wanted))), -owners[c.Rank])
	c.assign(mine, apply(start, at, expr.Ref(exchange.apply(joined))))
}
