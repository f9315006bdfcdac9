package shard

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The operands of addToRows, putRows and putCols, after their result.
const (
	scatterPositions = 1 + iota
	scatterValues
	scatterStart
)

// scatter sends each row of the values to the rank that owns its position. If many rows
// add to a small matrix, the ranks sum whole copies of that instead.
func (c *call) scatter() bool {
	adds := c.step.Name == "addToRows"
	from := c.balancedEnds(c.step.Rows)
	if adds && c.isSmallBeside(0, c.step.Rows) {
		c.provideApart()
		c.addToCopies(from)
		return true
	}
	preferred := c.endsOf(scatterStart)
	c.provide(preferred)
	e, mine, finish := c.inPlace(preferred)
	defer finish()
	start := c.myRows(scatterStart, e)
	positions := c.integers(c.compute(c.myRows(scatterPositions, from)))
	if bad := slices.IndexFunc(positions, func(p int64) bool { return p < 0 || p >= int64(e[c.Ranks]) }); bad >= 0 {
		c.failAsStep(prim.BadPosition(c.step, positions[bad]))
	}
	values := c.myRows(scatterValues, from)
	if adds {
		c.routeSums(mine, start, e, positions, values)
	} else {
		c.route(mine, start, e, positions, values, prim.PutRows)
	}
	return true
}

// isSmallBeside reports whether a copy of result i is small, or has no more rows than a rank's part of so many.
func (c *call) isSmallBeside(i, rows int) bool {
	return !c.isLargeOperand(i) || c.shapes[i].Rows <= rows/c.Ranks
}

// addToCopies has the first rank that has rows add them to the matrix, and the others to zeros.
func (c *call) addToCopies(from ends) {
	start := c.myRows(scatterStart, c.endsBy(func(rank int) int {
		if from[rank] == 0 && from.rows(rank) > 0 {
			return c.shapes[0].Rows
		}
		return 0
	}))
	positions, values := c.myRows(scatterPositions, from), c.myRows(scatterValues, from)
	if from[c.Rank] > 0 {
		start = expr.Fill(op.Int(values.Type(), 0), c.shapes[0])
	}
	var mine *array.Array
	if from.rows(c.Rank) > 0 {
		mine = c.compute(prim.AddToRows(start, positions, values))
	}
	c.setResult(0, c.combine(mine, 0, from, op.Add))
}

// crossTable sums copies of a small table, and routes the pairs of a large one to the owners of their cells.
func (c *call) crossTable() bool {
	const rows, cols, weights = 1, 2, 3
	if c.isSmallBeside(0, c.step.Rows) {
		return c.sumOverRows()
	}
	c.provideApart()
	from, table := c.balancedEnds(c.step.Rows), prim.TableShape(c.params)
	e, mine, finish := c.inPlace(c.EvenEnds(table.Cells()))
	defer finish()
	side := func(i int) []int64 { return c.integers(c.compute(prim.TablePositions(c.myRows(i, from)))) }
	cells, columns := side(rows), side(cols)
	for i, row := range cells {
		switch col := columns[i]; {
		case row < 0:
			c.failAsStep(prim.BadPosition(c.step, row))
		case col < 0:
			c.failAsStep(prim.BadPosition(c.step, col))
		case row < int64(table.Rows) && col < int64(table.Cols):
			cells[i] = row*int64(table.Cols) + col
		default:
			cells[i] = -1
		}
	}
	values := expr.Fill(op.Int(mine.Type(), 1), array.Column(len(cells)))
	if len(c.operands) > weights {
		values = c.myRows(weights, from)
	}
	c.routeSums(mine, expr.Fill(op.Int(mine.Type(), 0), mine.Shape()), e, cells, values)
	return true
}

// putCols has each rank put all the columns in its own rows.
func (c *call) putCols() bool {
	preferred := c.endsOf(scatterStart)
	c.provide(preferred)
	e, mine, finish := c.inPlace(preferred)
	defer finish()
	n := c.step.Rows
	positions := c.block(scatterPositions, everyone(array.Column(n).Whole()))
	values := c.block(scatterValues, byRows(e, array.Column(n).Transposed()).transposed())
	start := c.myRows(scatterStart, e)
	c.assign(mine, prim.PutCols(start, c.operandOf(scatterPositions, positions), expr.Transpose(c.operandOf(scatterValues, values))))
	return true
}
