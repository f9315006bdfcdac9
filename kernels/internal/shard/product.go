package shard

import (
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The operands of a product.
const (
	product = iota
	left
	right
)

// multiply divides a product along whichever of its three sizes makes the fewest cells travel.
func (c *call) multiply() bool {
	c.provideApart()
	size := func(i int) float64 { return float64(c.shapes[i].Cells()) }
	ranks := float64(c.Ranks)
	// whole and cut are the cells that a rank receives, to have all of a factor or its own part.
	whole := func(i int) float64 {
		if !c.IsSharded(c.operands[i]) {
			return 0
		}
		return size(i)
	}
	cut := func(i int, byColumns bool) float64 {
		if byColumns == c.step.Operands[i].Transposed {
			return 0
		}
		return whole(i) / ranks
	}
	ifHeld := func(i int, cost float64) float64 { // for a way that needs all of an operand at once
		if c.isLargeOperand(i) && size(i) > max(size(product), size(left), size(right))/ranks {
			return math.Inf(1)
		}
		return cost
	}
	down := cut(left, false) + whole(right)
	inner := ifHeld(product, cut(left, true)+cut(right, false)+2*size(product))
	across := ifHeld(left, whole(left)+cut(right, true)+size(product)/ranks)
	switch min(down, inner, across) {
	case down:
		c.multiplyDown()
	case inner:
		c.multiplyInner()
	default:
		c.multiplyAcross()
	}
	return true
}

// block returns this rank's block of a factor, for a demand on it as the product sees it.
func (c *call) block(i int, d demand) *array.Array {
	if c.step.Operands[i].Transposed {
		d = d.transposed()
	}
	return c.fetch(c.operands[i], d)
}

// columnEnds returns the ranks that had best work on the columns of a factor.
func (c *call) columnEnds(i int) ends {
	if e := ends(c.Ends(c.operands[i])); e != nil && c.step.Operands[i].Transposed && e.isBalanced() {
		return e
	}
	return c.EvenEnds(c.shapeOf(i).Cols)
}

// multiplyBlocks sets or adds to a block of the product, unless there is nothing to multiply.
func (c *call) multiplyBlocks(result, a, b *array.Array, accumulate bool) {
	if a.Shape().Cells() > 0 && b.Shape().Cells() > 0 {
		fraction := float64(a.Shape().Cells()) / float64(c.shapes[left].Cells()) * float64(result.Shape().Cols) / float64(c.shapes[product].Cols)
		c.run(c.step, Piece{Operands: []*array.Array{result, a, b}, Rows: result.Shape().Rows, Fraction: fraction, Accumulate: accumulate})
	}
}

// multiplyDown gives each rank some rows of the product. A large right factor passes by in panels.
func (c *call) multiplyDown() {
	t := c.result(product, c.endsOf(left))
	e := t.owners
	if e == nil {
		e = c.endsOf(left)
	}
	mine := t.Window(t.kept(c.Rank))
	if t.owners == nil {
		mine = c.temp(t.Type(), array.ShapeOf(e.of(c.Rank, t.Shape().Cols)))
	}
	depth, panels := c.shapeOf(right).Rows, 1
	if c.IsSharded(c.operands[right]) && c.isLargeOperand(right) {
		panels = min(2*c.Ranks, depth)
	}
	for panel := range panels {
		mark := len(c.temps)
		first, end := depth*panel/panels, depth*(panel+1)/panels
		a := c.block(left, func(rank int) alloc.Range { return alloc.Range{Row0: e[rank], Row1: e[rank+1], Col0: first, Col1: end} })
		b := c.block(right, func(rank int) alloc.Range {
			return alloc.Range{Row0: first, Row1: end, Col1: min(e.rows(rank), 1) * t.Shape().Cols}
		})
		c.multiplyBlocks(mine, a, b, panel > 0)
		c.release(mark)
	}
	if t.owners == nil {
		c.deliver(t, mine, byRows(e, t.Shape()))
	}
	c.written(t)
}

// multiplyInner gives each rank some terms of every sum, as suits t(X) @ Y.
func (c *call) multiplyInner() {
	e := c.endsOf(right)
	if c.shapes[left].Cells() > c.shapes[right].Cells() {
		e = c.columnEnds(left)
	}
	shape := c.shapes[product]
	a := c.block(left, demand(func(rank int) alloc.Range { return e.of(rank, shape.Rows) }).transposed())
	b := c.block(right, func(rank int) alloc.Range { return e.of(rank, shape.Cols) })
	var mine *array.Array
	if e.rows(c.Rank) > 0 {
		mine = c.temp(c.step.Operands[product].Type, shape)
		c.multiplyBlocks(mine, a, b, false)
	}
	c.setResult(product, c.combine(mine, product, e, op.Add))
}

// multiplyAcross gives each rank some columns of the product, as suits Q @ t(X) with a small Q.
func (c *call) multiplyAcross() {
	e := c.columnEnds(right)
	columnsOf := func(rows int) demand {
		return demand(func(rank int) alloc.Range { return e.of(rank, rows) }).transposed()
	}
	a := c.block(left, everyone(c.shapeOf(left).Whole()))
	b := c.block(right, columnsOf(c.shapeOf(right).Rows))
	t := c.evenResult(product)
	computed := columnsOf(t.Shape().Rows)
	mine := c.temp(t.Type(), array.ShapeOf(computed(c.Rank)))
	c.multiplyBlocks(mine, a, b, false)
	c.deliver(t, mine, computed)
	c.written(t)
}
