package kernels

import (
	"fmt"
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the operations that are expressions in the primitive ones, and
// so run fused on every device with no kernel of their own.

func like(x *Expr, v int) *Expr { return Const(op.Int(x.Type(), int64(v))) }

// count returns the number of cells that each value of an aggregate stands for.
func count(axis op.Axis, shape Shape) int {
	return [...]int{op.PerRow: shape.Cols, op.PerCol: shape.Rows, op.All: shape.Cells()}[min(axis, op.All)]
}

// Mean returns the averages of the floats in x.
func Mean(axis op.Axis, x *Expr) *Expr {
	if x.err != nil {
		return x
	}
	return Map(op.Div, Reduce(op.Add, axis, x), like(x, count(axis, x.Shape())))
}

// Variance returns the population variances of the floats in x. It subtracts
// the mean first, so that a large one cancels nothing.
func Variance(axis op.Axis, x *Expr) *Expr {
	deviation := Map(op.Sub, x, Mean(axis, x))
	return Mean(axis, Map(op.Mul, deviation, deviation))
}

// ArgReduce returns the Int64 position, along each row or column, of the first
// cell that equals the aggregate by code, or 0 if none does. NaN equals NaN.
func ArgReduce(code op.Code, axis op.Axis, x *Expr) *Expr {
	switch {
	case x.err != nil:
		return x
	case axis >= op.All:
		return Failed(fmt.Errorf("position of the %v: %v is %w; the axis is PerRow or PerCol", code, axis, alloc.ErrRange))
	case count(axis, x.Shape()) == 0:
		return Failed(fmt.Errorf("position of the %v among none of the cells of %v: %w", code, x.Shape(), ErrShape))
	}
	best := Reduce(code, axis, x)
	hit := Map(op.Eq, x, best)
	if x.Type().IsFloat() && (code == op.Min || code == op.Max) {
		hit = Map(op.Max, hit, Map(op.IsNaN, x))
	}
	// Floats are faster, as long as they can count the positions.
	t, n := x.Type(), count(axis, x.Shape())
	if t != op.Float64 && (t != op.Float32 || n >= 1<<24) {
		t = op.Int64
	}
	positions := Index(op.PerRow+op.PerCol-axis, [...]Shape{op.PerRow: {1, n}, op.PerCol: {n, 1}}[axis])
	none := Const(op.Int(t, int64(n)))
	first := Reduce(op.MinLeft, axis, Map(op.Select, Cast(hit, t), Cast(positions, t), none))
	return Cast(Map(op.Mul, first, Map(op.Ne, first, none)), op.Int64)
}

// Where returns a where cond, of any type, is not zero, and b elsewhere.
func Where(cond, a, b *Expr) *Expr {
	if x := firstFailed(cond, a, b); x != nil {
		return x
	}
	if cond.Type() != a.Type() {
		cond = Cast(Map(op.Ne, cond, like(cond, 0)), a.Type())
	}
	return Map(op.Select, cond, a, b)
}

// TakeRows returns the rows of x at a column of Int64 positions. One outside x
// gives a [CellError].
func TakeRows(x, positions *Expr) *Expr {
	if y := checkPositions(x, positions); y != nil {
		return y
	}
	return gather(x, positions, Index(op.PerCol, Shape{positions.node.Rows, x.node.Cols}), true)
}

// TakeCols is [TakeRows] for columns.
func TakeCols(x, positions *Expr) *Expr {
	if y := checkPositions(x, positions); y != nil {
		return y
	}
	return gather(x, Index(op.PerRow, Shape{x.node.Rows, 1}), Transpose(positions), true)
}

func checkPositions(x, positions *Expr) *Expr {
	if y := firstFailed(x, positions); y != nil || positions.node.Cols == 1 {
		return y
	}
	return Failed(fmt.Errorf("the positions are %v, not a column: %w", positions.Shape(), ErrShape))
}

// Reverse returns the rows of x in reverse order.
func Reverse(x *Expr) *Expr {
	rows := Index(op.PerRow, Shape{x.node.Rows, 1})
	return Gather(x, Map(op.Sub, like(rows, x.node.Rows-1), rows), Index(op.PerCol, x.Shape()))
}

// Reshape returns the cells of x, row by row, in another shape.
func Reshape(x *Expr, shape Shape) *Expr {
	switch y := firstFailed(x, Index(op.PerRow, shape)); {
	case y != nil:
		return y
	case shape.Cells() != x.Shape().Cells():
		return Failed(fmt.Errorf("reshape %v to %v: %w", x.Shape(), shape, ErrShape))
	case shape == x.Shape():
		return x
	case shape == Shape{x.node.Cols, x.node.Rows} && min(shape.Rows, shape.Cols) == 1:
		return Transpose(x)
	}
	return newExpr(plan.Reshape, x.Type(), shape, x)
}

// Diagonal returns the diagonal of a square matrix as a column.
func Diagonal(x *Expr) *Expr {
	if x.node.Rows != x.node.Cols {
		return Failed(fmt.Errorf("take the diagonal of %v, which is not square: %w", x.Shape(), ErrShape))
	}
	i := Index(op.PerRow, Shape{x.node.Rows, 1})
	return Gather(x, i, i)
}

// DiagonalMatrix returns the square matrix with the column x on its diagonal.
func DiagonalMatrix(x *Expr) *Expr {
	if x.err == nil && x.node.Cols != 1 {
		return Failed(fmt.Errorf("make a diagonal of %v, which is not a column: %w", x.Shape(), ErrShape))
	}
	return Keep(op.Eq, Shape{x.node.Rows, x.node.Rows}, x)
}

// Keep stretches x to a shape, and clears each cell whose row and column do not
// stand in the relation: op.Le keeps the upper triangle.
func Keep(relation op.Code, shape Shape, x *Expr) *Expr {
	if x.err != nil {
		return x
	}
	return Where(Map(relation, Index(op.PerRow, shape), Index(op.PerCol, shape)), x, like(x, 0))
}

// simplePower returns x^n by arithmetic, if that is as accurate, and else nil.
func simplePower(x *Expr, n float64) *Expr {
	switch float := x.Type().IsFloat(); {
	case n == 2:
		return Map(op.Mul, x, x)
	case n == 3:
		return Map(op.Mul, simplePower(x, 2), x)
	case n == 4:
		return simplePower(simplePower(x, 2), 2)
	case n == -1 && float:
		return Map(op.Div, like(x, 1), x)
	case n == 0.5: // unlike a root, it is never outside its domain, and -Inf gives +Inf
		negative := Map(op.Mul, Map(op.Lt, x, like(x, 0)), Map(op.Ne, x, Const(x.Type().Lowest())))
		return Map(op.Select, negative, Const(op.Float(x.Type(), math.NaN())), Map(op.Sqrt, Map(op.Abs, x)))
	default:
		return nil
	}
}
