package interp

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A factorisation is computed even if nothing uses it, since it may fail.

func solve(c *call) value { return c.solveFor(c.as(1)) }

func inverse(c *call) value {
	shape := c.shape(0)
	if shape.Rows != shape.Cols {
		c.fail("inverse of %v, which is not square: %w", shape, kernels.ErrShape)
	}
	ones := kernels.Fill(op.Int(cellType(c.typ()), 1), kernels.Shape{Rows: shape.Rows, Cols: 1})
	return c.solveFor(kernels.DiagonalMatrix(ones))
}

// solveFor refuses only what is exactly singular, as DAPHNE does. It warns of what is
// nearly so, once for each position in the script.
func (c *call) solveFor(b *kernels.Expr) value {
	x, doubt := kernels.Solve(c.as(0), b)
	solution := c.give(x)
	report := c.due(scalarOf(check.F64), doubt)
	defer report.release()
	report.matrix().inspect = func(a *kernels.Array) error {
		condition, err := c.in.engine.Get(a, 0, 0)
		if err == nil && condition.Float64() > 0 && !c.warned {
			c.warned = true
			c.warn(fmt.Sprintf("%s: %v, or nearly, so the result may be wrong: its condition number is %.1e", c.Name, kernels.ErrSingular, condition.Float64()))
		}
		return err
	}
	return solution
}

func solveTriangular(c *call) value {
	return c.giveDue(kernels.SolveTriangular(c.as(0), c.as(1), c.flag(2, true)))
}

func leastSquares(c *call) value { return c.giveDue(kernels.LeastSquares(c.as(0), c.as(1))) }

func determinant(c *call) value {
	det, _ := kernels.Det(convert(c.expr(0), c.args[0].Value.Float()))
	return c.giveDue(det)
}

func logDeterminant(c *call) value {
	_, log := kernels.Det(convert(c.expr(0), c.args[0].Value.Float()))
	return c.giveDue(log)
}

func condition(c *call) value {
	a := convert(c.expr(0), c.args[0].Value.Float())
	shape := a.Shape()
	if shape.Rows < shape.Cols {
		c.fail("cond of %v, which is wider than tall: %w", shape, kernels.ErrShape)
	}
	if shape.Rows > shape.Cols {
		return c.giveDue(kernels.FactorQR(a).Cond())
	}
	return c.giveDue(kernels.FactorLU(a).Cond())
}

func lu(c *call) value {
	factors := kernels.FactorLU(c.as(0))
	return c.several(c.give(factors.Left()), c.giveDue(factors.Right()), c.lazy(c.results[2], factors.Order()))
}

// factorising returns the builtin of a factorisation that has one result.
func factorising(f func(*kernels.Expr) *kernels.Expr) func(*call) value {
	return func(c *call) value { return c.giveDue(f(c.as(0))) }
}

func qr(c *call) value {
	q, r := kernels.QR(c.as(0))
	return c.several(c.give(q), c.giveDue(r))
}

func svd(c *call) value {
	u, s, v := kernels.SVD(c.as(0))
	return c.several(c.give(u), c.giveDue(s), c.give(v))
}

func blockMatMul(c *call) value {
	cut := kernels.Blocks{Down: c.int(2), Across: c.int(3), TransposeLeft: c.flag(4, false), TransposeRight: c.flag(5, false)}
	return c.give(kernels.BlockMatMul(c.as(0), c.as(1), cut))
}

func gemv(c *call) value {
	if c.shape(1).Cols != 1 {
		c.fail("gemv by %v, which is not a column: %w", c.shape(1), kernels.ErrShape)
	}
	return c.give(kernels.MatMul(kernels.Transpose(c.as(0)), c.as(1)))
}

func eigen(c *call) value {
	values, vectors := kernels.EigenSym(c.as(0))
	return c.several(c.giveDue(values), c.give(vectors))
}
