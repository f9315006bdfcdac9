package shard

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the primitives whose rows depend on all those above them.

// inPlace returns the ends by which the first result is computed, and this rank's rows of it.
// They are a temporary matrix if every rank keeps the result, and finish then delivers them.
func (c *call) inPlace(preferred ends) (e ends, mine *array.Array, finish func()) {
	t := c.result(0, preferred)
	if t.owners != nil {
		return t.owners, t.Window(t.kept(c.Rank)), func() { c.written(t) }
	}
	mine = c.temp(t.Type(), array.ShapeOf(preferred.of(c.Rank, t.Shape().Cols)))
	return preferred, mine, func() {
		c.deliver(t, mine, byRows(preferred, t.Shape()))
		c.written(t)
	}
}

// scan has each rank total its rows, and then go on from the totals of the ranks above it.
func (c *call) scan() bool {
	const scanned = 2
	c.provideApart()
	code := c.params.(op.Code)
	e, mine, finish := c.inPlace(c.endsOf(scanned))
	defer finish()
	fetched := c.read(scanned, e)
	x := c.operandOf(scanned, fetched)
	shape, first := x.Shape(), e[c.Rank]
	total := expr.Reduce(code, op.PerCol, x)
	if first == 0 && shape.Rows > 0 { // a scan starts from its first row, and an aggregate from the identity
		rest := shape.Whole()
		rest.Row0 = 1
		total = expr.Map(code, expr.Slice(x, array.Shape{Rows: 1, Cols: shape.Cols}.Whole()), expr.Reduce(code, op.PerCol, expr.Slice(x, rest)))
	}
	places := c.endsBy(func(rank int) int { return min(e.rows(rank), 1) })
	totals := c.stack(rowsBetween(c.compute(total), 0, places.rows(c.Rank)), places)
	if shape.Rows == 0 {
		return true
	}
	carry := c.temp(mine.Type(), total.Shape())
	if above := places[c.Rank]; above > 0 {
		running := c.compute(prim.Scan(code, expr.Ref(rowsBetween(totals, 0, above))))
		c.assign(carry, expr.Ref(rowsBetween(running, above-1, above)))
	}
	c.run(c.step, Piece{
		Operands: []*array.Array{mine, carry, fetched}, Row0: first, Rows: shape.Rows,
		Fraction: float64(shape.Rows) / float64(c.step.Rows), Accumulate: first > 0,
	})
	return true
}

func (c *call) seq() bool {
	c.provideApart()
	e, mine, finish := c.inPlace(c.EvenEnds(c.step.Rows))
	defer finish()
	if rows := e.rows(c.Rank); rows > 0 {
		c.assign(mine, prim.SeqRows(c.params, mine.Type(), e[c.Rank], rows))
	}
	return true
}

// countNonZeros returns the number of cells that are not 0.
func (c *call) countNonZeros(x *expr.Expr) int {
	marks := expr.Cast(expr.Map(op.Ne, x, expr.Const(op.Int(x.Type(), 0))), op.Int64)
	return int(c.integers(c.compute(expr.Reduce(op.Add, op.All, marks)))[0])
}

// find has each rank find its own marks, and puts their positions one below another.
func (c *call) find() bool {
	const column = 1
	c.provideApart()
	e := c.endsOf(column)
	x := c.myRows(column, e)
	count := c.countNonZeros(x)
	c.setRows(0, c.compute(plus(prim.Find(x, count), e[c.Rank])), c.countRows(count))
	return true
}
