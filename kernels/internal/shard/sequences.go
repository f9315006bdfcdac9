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

// rand gives the cells that one twister would, in the order of the rows.
func (c *call) rand() bool {
	c.provideApart()
	e, mine, finish := c.inPlace(c.EvenEnds(c.step.Rows))
	defer finish()
	if p := c.params.(prim.Rand); p.CanStartLate() {
		c.randAfterJump(p, mine, e[c.Rank])
	} else if e.rows(c.Rank) > 0 {
		c.produceInOrder(mine, e)
	}
	return true
}

// randAfterJump has each rank start as if no try above its rows had missed. A miss moves all the
// later cells, so the ranks count theirs and then draw in earnest. Floats miss only by being 0,
// which is so rare that their first draw can usually stand.
func (c *call) randAfterJump(whole prim.Rand, mine *array.Array, top int) {
	p := whole
	p.Shape, p.Density = mine.Shape(), 1
	p.SkippedTries = top * whole.Shape.Cols
	first := p
	if mine.Type().IsFloat() {
		first.NonZero = false
	} else {
		first.MarksMisses = true
	}
	c.assign(mine, first.Expr())
	if !first.MarksMisses && !whole.RedrawsZeros() {
		return
	}
	misses := c.countRows(c.count(op.Eq, expr.Ref(mine)))
	if first.MarksMisses || misses[c.Rank+1] > 0 {
		p.SkippedValues = misses[c.Rank]
		c.assign(mine, p.Expr())
	}
}

// count returns the number of cells that compare so with 0.
func (c *call) count(comparison op.Code, x *expr.Expr) int {
	marks := expr.Cast(expr.Map(comparison, x, expr.Const(op.Int(x.Type(), 0))), op.Int64)
	return int(c.integers(c.compute(expr.Reduce(op.Add, op.All, marks)))[0])
}

// produceInOrder passes through the rows above this rank's, and keeps none of them.
func (c *call) produceInOrder(mine *array.Array, e ends) {
	height := max(messageBytes/mine.Type().Size()/mine.Shape().Cols, 1)
	passed := c.temp(mine.Type(), array.Shape{Rows: height, Cols: mine.Shape().Cols})
	run := func(rows *array.Array, first int) {
		n := rows.Shape().Rows
		c.run(c.step, Piece{Operands: []*array.Array{rows}, Row0: first, Rows: n, Fraction: float64(n) / float64(c.step.Rows)})
	}
	for row := 0; row < e[c.Rank]; row += height {
		run(rowsBetween(passed, 0, min(height, e[c.Rank]-row)), row)
	}
	run(mine, e[c.Rank])
}

// find has each rank find its own marks, and puts their positions one below another.
func (c *call) find() bool {
	const column = 1
	c.provideApart()
	e := c.endsOf(column)
	x := c.myRows(column, e)
	count := c.count(op.Ne, x)
	c.setRows(0, c.compute(plus(prim.Find(x, count), e[c.Rank])), c.countRows(count))
	return true
}
