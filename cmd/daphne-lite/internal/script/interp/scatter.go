package interp

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func contingency(c *call) value {
	shape := kernels.Shape{Rows: -1, Cols: -1}
	n := len(c.args)
	if n >= 4 {
		shape = kernels.Shape{Rows: c.int(n - 2), Cols: c.int(n - 1)}
	}
	weighted := n%2 == 1
	lazy := min(shape.Rows, shape.Cols) >= 0
	if !lazy { // the engine is about to be called, and only the store may compute what is pending
		for _, v := range c.args {
			if v.matrix() != nil {
				c.cursor.array(v)
			}
		}
	}
	weights := kernels.Const(op.Of(1.0))
	if weighted {
		weights = c.expr(2)
	}
	if lazy {
		return c.giveDue(kernels.CrossTable(c.expr(0), c.expr(1), weights, shape))
	}
	table, err := c.in.engine.CrossTable(c.in.ctx, c.expr(0), c.expr(1), weights, shape)
	return c.adopt(c.typ(), table, err)
}

func addToRows(c *call) value {
	const operand, positions, rows = 0, 1, 2
	if v := c.args[rows]; v.Kind == check.Scalar && v.Value != c.typ() {
		c.args.set(rows, c.exactly(v, c.typ()))
	}
	return c.giveDue(kernels.AddToRows(c.expr(operand), c.positionsToWrite(positions, c.shape(operand).Rows), c.as(rows)))
}

func oneHot(c *call) value {
	if c.shape(1) != (kernels.Shape{Rows: 1, Cols: c.shape(0).Cols}) {
		c.fail("oneHot of %v by %v, which is not a row of as many columns: %w", c.shape(0), c.shape(1), kernels.ErrShape)
	}
	c.unify(check.SI64, 1, 2)
	var widths []int
	c.must(c.in.engine.Access(c.array(1), alloc.Read, func(g kernels.Grid) error {
		for _, width := range op.Cells[int64](g.Bytes) {
			widths = append(widths, int(width))
		}
		return nil
	}))
	x := c.expr(0)
	if c.args[0].Value == check.Str {
		x = numberedByColumn(x)
	}
	return c.giveDue(kernels.OneHot(x, widths...))
}

func tableRule(_ *check.Expr, args []check.Type) ([]check.Type, error) {
	if len(args)%2 == 1 {
		return one(matrixOf(args[2].Value))
	}
	return one(matrixOf(check.F64))
}

// addToRowsRule holds the rows to what an indexed assignment would take.
func addToRowsRule(_ *check.Expr, args []check.Type) ([]check.Type, error) {
	target, rows := args[0], args[2]
	if !assignable(rows, target) {
		return nil, fmt.Errorf("%v cannot be added to rows of %v; cast it first", rows, target)
	}
	return one(target)
}
