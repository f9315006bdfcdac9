package shard

import (
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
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
	r := router{call: c, puts: !adds, owners: e, mine: mine, start: c.myRows(scatterStart, e)}
	positions := c.myRows(scatterPositions, from)
	c.checkPositions(positions, int64(e[c.Ranks])-1)
	r.route(positions, c.myRows(scatterValues, from))
	return true
}

// checkPositions fails at the first of an Int64 column that is negative or beyond the last.
func (c *call) checkPositions(x *expr.Expr, last int64) {
	if x.Shape().Rows == 0 {
		return
	}
	defer c.release(len(c.temps))
	isBad := func(position int64) bool { return position < 0 || position > last }
	extremes := c.computeAll(expr.Reduce(op.Min, op.All, x), expr.Reduce(op.Max, op.All, x))
	if !isBad(c.integers(extremes[0])[0]) && !isBad(c.integers(extremes[1])[0]) {
		return
	}
	lendCells(c, c.compute(x), alloc.Read, func(positions []int64) {
		c.failAsStep(prim.BadPosition(c.step, positions[slices.IndexFunc(positions, isBad)]))
	})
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
	row, col := prim.TablePositions(c.myRows(rows, from)), prim.TablePositions(c.myRows(cols, from))
	c.checkPositions(expr.Map(op.Min, row, col), math.MaxInt64)
	values := expr.Fill(op.Int(mine.Type(), 1), row.Shape())
	if len(c.operands) > weights {
		values = c.myRows(weights, from)
	}
	r := router{call: c, owners: e, mine: mine, start: expr.Fill(op.Int(mine.Type(), 0), mine.Shape())}
	r.route(cellsOfTable(row, col, table), values)
	return true
}

// cellsOfTable returns the number of the cell at each row and column, which are not negative. It is -1 beyond the table.
func cellsOfTable(row, col *expr.Expr, table array.Shape) *expr.Expr {
	integer := func(n int) *expr.Expr { return expr.Const(op.Of(int64(n))) }
	inside := expr.Map(op.Mul, expr.Map(op.Lt, row, integer(table.Rows)), expr.Map(op.Lt, col, integer(table.Cols)))
	cell := expr.Map(op.Add, expr.Map(op.Mul, row, integer(table.Cols)), col)
	return expr.Map(op.Select, inside, cell, integer(-1))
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
