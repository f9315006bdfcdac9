package shard

import (
	"errors"
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has what the algorithms are made of: work on this rank's own matrices, and the
// stacking of their rows. After a failure, results are zeros.

// assign evaluates x into a matrix.
func (c *call) assign(into *array.Array, x *expr.Expr) {
	c.assignAll([]*array.Array{into}, []*expr.Expr{x})
}

// assignAll reports a failure as one of the step.
func (c *call) assignAll(into []*array.Array, list []*expr.Expr) {
	if c.idle() {
		return
	}
	for _, x := range list {
		x.From(c.step.Site) // for a GPU's faults, which come later
	}
	err := c.local.Assign(into, list)
	if flaw, ok := errors.AsType[errs.Flaw](err); ok {
		err = fmt.Errorf("%s: %w", c.step.Name, flaw)
	}
	c.failAsStep(err)
}

// failAsStep keeps an error, if there is one, as if the step's primitive had met it.
func (c *call) failAsStep(err error) {
	if err != nil && c.step.Site != 0 {
		err = &errs.Sited{Site: c.step.Site, Tier: c.step.Tier, Err: err}
	}
	c.fail(err)
}

// compute evaluates x as a temporary matrix.
func (c *call) compute(x *expr.Expr) *array.Array { return c.computeAll(x)[0] }

func (c *call) computeAll(list ...*expr.Expr) (results []*array.Array) {
	for _, x := range list {
		results = append(results, c.temp(x.StoredAs(), x.Shape()))
	}
	c.assignAll(results, list)
	return results
}

// operandOf returns what has been fetched of operand i, as the step sees it.
func (c *call) operandOf(i int, fetched *array.Array) *expr.Expr {
	if c.step.Operands[i].Transposed {
		return expr.Transpose(expr.Ref(fetched))
	}
	return expr.Ref(fetched)
}

// shapeOf returns the shape of operand i, as the step sees it.
func (c *call) shapeOf(i int) array.Shape {
	if c.step.Operands[i].Transposed {
		return c.shapes[i].Transposed()
	}
	return c.shapes[i]
}

// endsOf returns the ranks that had best work on the rows of operand i.
func (c *call) endsOf(i int) ends {
	if e := ends(c.Ends(c.operands[i])); e != nil && !c.step.Operands[i].Transposed && e.isBalanced() {
		return e
	}
	return c.EvenEnds(c.shapeOf(i).Rows)
}

// myRows returns this rank's rows of operand i, as the step sees it.
func (c *call) myRows(i int, e ends) *expr.Expr { return c.operandOf(i, c.fetchRows(i, e)) }

// fetchRows returns the same cells as they are stored.
func (c *call) fetchRows(i int, e ends) *array.Array {
	cols := c.shapeOf(i).Cols
	var d demand = func(rank int) alloc.Range { return e.of(rank, cols) }
	if c.step.Operands[i].Transposed {
		d = d.transposed()
	}
	return c.fetch(c.operands[i], d)
}

// integers returns the cells of an Int64 column.
func (c *call) integers(a *array.Array) []int64 { return cellsOf[int64](c, a) }

// cellsOf returns the cells of a column of type T.
func cellsOf[T op.Number](c *call, a *array.Array) []T {
	cells := make([]T, a.Shape().Rows)
	c.lend(a, alloc.Read, func(g array.Grid) { array.GridOf(cells, g.Shape).Copy(g) })
	return cells
}

// column returns integers as a temporary matrix.
func (c *call) column(cells []int64) *array.Array { return columnOf(c, cells) }

// columnOf is column for cells of any type.
func columnOf[T op.Number](c *call, cells []T) *array.Array {
	a := c.temp(op.TypeOf[T](), array.Column(len(cells)))
	c.lend(a, alloc.Write, func(g array.Grid) { g.Copy(array.GridOf(cells, g.Shape)) })
	return a
}

// lend calls f with the cells of a, if it has any.
func (c *call) lend(a *array.Array, mode alloc.Mode, f func(array.Grid)) {
	if !c.idle() && a.Shape().Cells() > 0 {
		err := c.local.Access(a, mode, func(g array.Grid) error {
			f(g)
			return nil
		})
		if err != nil {
			c.failAsStep(fmt.Errorf("%s: %w", c.step.Name, err))
		}
	}
}

// lendCells calls f with the cells of a temporary matrix, if it has any. They must be of T's size, unless T is a byte.
func lendCells[T op.Number](c *call, a *array.Array, mode alloc.Mode, f func([]T)) {
	c.lend(a, mode, func(g array.Grid) { f(op.Cells[T](g.Bytes[:g.Type.Size()*g.Cells()])) })
}

// lendAll calls f with the bytes of some temporary matrices. Unlike lend, it always does. A matrix that is empty or cannot be lent has none.
func (c *call) lendAll(list []*array.Array, mode alloc.Mode, f func([][]byte)) {
	if len(list) == 0 {
		f(nil)
		return
	}
	lendRest := func(first []byte) {
		c.lendAll(list[1:], mode, func(rest [][]byte) { f(append([][]byte{first}, rest...)) })
	}
	lent := false
	lendCells(c, list[0], mode, func(bytes []byte) {
		lent = true
		lendRest(bytes)
	})
	if !lent {
		lendRest(nil)
	}
}

// takeRows returns the rows of a at a column of positions, stored as a is.
func (c *call) takeRows(a *array.Array, positions *expr.Expr) *array.Array {
	return c.takeRowsOf(expr.Ref(a), a.Type(), positions)
}

// takeRowsOf returns the rows of x at a column of positions, stored as t.
func (c *call) takeRowsOf(x *expr.Expr, t op.Type, positions *expr.Expr) *array.Array {
	taken := c.temp(t, array.Shape{Rows: positions.Shape().Rows, Cols: x.Shape().Cols})
	if taken.Shape().Cells() > 0 {
		c.assign(taken, expr.Gather(x, positions, expr.Index(op.PerCol, taken.Shape()), false))
	}
	return taken
}

// integer returns a constant of type Int64.
func integer(n int) *expr.Expr { return expr.Const(op.Of(int64(n))) }

// plus adds a number to Int64 cells.
func plus(x *expr.Expr, n int) *expr.Expr { return expr.Map(op.Add, x, integer(n)) }

// rowsBetween returns a window on the rows of a from first up to end.
func rowsBetween(a *array.Array, first, end int) *array.Array {
	return a.Window(alloc.Range{Row0: first, Row1: end, Col1: a.Shape().Cols})
}

// stack returns to every rank the rows of them all, one rank below another. They have the given ends there.
func (c *call) stack(mine *array.Array, e ends) *array.Array {
	all := c.landing(mine.Type(), array.Shape{Rows: e[c.Ranks], Cols: mine.Shape().Cols})
	c.deliver(target{Array: all}, mine, byRows(e, all.Shape()))
	return all
}

// endsBy returns the ends of so many rows for each rank.
func (t *Team) endsBy(rows func(rank int) int) ends {
	e := make(ends, t.Ranks+1)
	for rank := range t.Ranks {
		e[rank+1] = e[rank] + rows(rank)
	}
	return e
}

// countRows returns the ends of the rows that the ranks have found, which none knows of another.
func (c *call) countRows(mine int) ends {
	e := make(ends, c.Ranks+1)
	if c.err == nil {
		e, c.err = c.Group.Ends(mine)
	}
	c.met = true
	return e
}
