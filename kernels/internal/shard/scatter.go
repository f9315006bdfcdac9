package shard

import (
	"math"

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
	if adds && c.sumsCopies() {
		c.provideApart()
		c.addToCopies(from)
		return true
	}
	preferred := c.endsOf(scatterStart)
	c.provide(preferred)
	e, mine, finish := c.inPlace(preferred)
	defer finish()
	positions := c.myRows(scatterPositions, from)
	c.checkPositions(positions, int64(e[c.Ranks])-1)
	c.copyStart(mine, e)
	r := router{call: c, puts: !adds, transposed: c.step.Operands[scatterValues].Transposed, owners: e, mine: mine}
	r.route(positions, c.myRows(scatterValues, from))
	return true
}

// copyStart gives this rank's rows of the result their values before the scatter, unless that works in place.
func (c *call) copyStart(mine *array.Array, e ends) {
	defer c.release(len(c.temps))
	start := c.fetchRows(scatterStart, e)
	if start.Extent() != mine.Extent() || c.step.Operands[scatterStart].Transposed {
		c.assign(mine, c.operandOf(scatterStart, start))
	}
}

// checkPositions fails at the first of an Int64 column that is negative or beyond the last.
func (c *call) checkPositions(x *expr.Expr, last int64) {
	rows := x.Shape().Rows
	if rows == 0 {
		return
	}
	defer c.release(len(c.temps))
	isBad := expr.Map(op.Add, expr.Map(op.Lt, x, integer(0)), expr.Map(op.Lt, expr.Const(op.Of(last)), x))
	badRows := expr.Map(op.Select, isBad, expr.Index(op.PerRow, x.Shape()), integer(rows))
	if row := int(c.integers(c.compute(expr.Reduce(op.Min, op.All, badRows)))[0]); row < rows {
		position := c.integers(c.compute(expr.Slice(x, alloc.Whole(1, 1).Shift(row, 0))))[0]
		if !c.idle() {
			c.failAsStep(prim.BadPosition(c.step, position))
		}
	}
}

// sumsCopies reports whether each rank had better add its rows to a copy of the whole result. That must be
// small, or else have no more rows than the rank has to add, and fit in the budget several times.
func (c *call) sumsCopies() bool {
	const copies = 3 // its own, one that it receives, and at most one for the start and the result
	shape, cellBytes := c.shapes[0], c.step.Operands[0].Type.Size()
	fits := shape.Cells()*cellBytes <= c.sizes.Budget/copies
	return !c.isLargeOperand(0) || shape.Rows <= c.step.Rows/c.Ranks && fits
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
	if c.sumsCopies() {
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
	c.assign(mine, expr.Fill(op.Int(mine.Type(), 0), mine.Shape()))
	r := router{call: c, owners: e, mine: mine}
	r.route(cellsOfTable(row, col, table), values)
	return true
}

// cellsOfTable returns the number of the cell at each row and column, which are not negative. It is -1 beyond the table.
func cellsOfTable(row, col *expr.Expr, table array.Shape) *expr.Expr {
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
