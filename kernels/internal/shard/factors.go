package shard

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// This file factorises a tall matrix. Each rank reduces its rows to a triangle, and all then
// factorise the stack of the triangles.

// tallEnds returns the ends for the rows of operand i, if that is tall enough for the stack to be far smaller.
func (c *call) tallEnds(i int) (ends, bool) {
	const leastRatio = 4
	return c.endsOfAtLeast(c.endsOf(i), leastRatio*c.shapeOf(i).Cols)
}

// tallQR leaves the top square of the matrix as it is, above the triangles. The signs of a QR follow
// from that square and the lengths below it, so they come out as one process would give them.
func (c *call) tallQR() bool {
	const q, r, sign, tall = 0, 1, 2, 3
	e, ok := c.tallEnds(tall)
	if !ok {
		return false
	}
	c.provideApart()
	n := c.shapeOf(tall).Cols
	squares := func(rank int) int {
		if e.rows(rank) == 0 {
			return 0
		}
		if e[rank] == 0 {
			return 2
		}
		return 1
	}
	places := c.endsBy(func(rank int) int { return n * squares(rank) })
	x := c.myRows(tall, e)
	rows, held := x.Shape().Rows, places.rows(c.Rank)
	top := max(held-n, 0) // rows that are left as they are
	reduced := c.temp(x.Type(), array.Shape{Rows: held, Cols: n})
	var myQ *array.Array
	if rows > 0 {
		left, triangle, _ := prim.QR(expr.Slice(x, alloc.Range{Row0: top, Row1: rows, Col1: n}))
		factors := c.computeAll(left, triangle)
		myQ = factors[0]
		c.assign(rowsBetween(reduced, 0, top), expr.Slice(x, alloc.Whole(top, n)))
		c.assign(rowsBetween(reduced, top, held), expr.Ref(factors[1]))
	}
	factors := c.computeAll(prim.QR(expr.Ref(c.stack(reduced, places))))
	mine := c.temp(x.Type(), x.Shape())
	if rows > 0 {
		myPart := rowsBetween(factors[q], places[c.Rank], places[c.Rank+1])
		c.assign(rowsBetween(mine, 0, top), expr.Ref(rowsBetween(myPart, 0, top)))
		c.assign(rowsBetween(mine, top, rows), expr.MatMul(expr.Ref(myQ), expr.Ref(rowsBetween(myPart, top, held))))
		myQ.Close()
	}
	c.setRows(q, mine, e)
	c.setResult(r, factors[r])
	c.setResult(sign, factors[sign])
	return true
}

// leastSquares reduces the right sides along with the rows.
func (c *call) leastSquares() bool {
	const tall, sides = 1, 2
	e, ok := c.tallEnds(tall)
	if !ok {
		return false
	}
	c.provideApart()
	n := c.shapeOf(tall).Cols
	places := c.endsBy(func(rank int) int { return min(e.rows(rank), n) })
	a, b := c.myRows(tall, e), c.myRows(sides, e)
	if e.rows(c.Rank) > 0 {
		a, b = prim.ReduceSystem(a, b)
	}
	reduced := c.computeAll(a, b)
	a, b = expr.Ref(c.stack(reduced[0], places)), expr.Ref(c.stack(reduced[1], places))
	c.setResult(0, c.compute(prim.LeastSquares(a, b, c.params.(float64))))
	return true
}
