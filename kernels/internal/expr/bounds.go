package expr

import (
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file shows that positions are in range, where they are arithmetic on an Index. Those
// repeat or tile the rows of a matrix, and a GPU need not be waited for to check them.

// staysBelow reports whether every cell of x is sure to be from 0 up to n.
func (x *Expr) staysBelow(n int) bool {
	const depth = 6 // shared operands would make a deeper search take exponential time
	most, ok := x.bound(depth)
	return ok && most < n
}

// bound returns a number that no cell of x exceeds, if it can tell one and no cell is negative.
func (x *Expr) bound(depth int) (most int, ok bool) {
	if x.Type() != op.Int64 || depth == 0 {
		return 0, false
	}
	switch x.node.Kind {
	case plan.Fill:
		return intmath.Product(int(x.scalar))
	case plan.Index:
		if x.node.Axis == op.PerRow {
			return x.node.Rows - 1, true
		}
		return x.node.Cols - 1, true
	case plan.Transpose, plan.Slice, plan.Reshape:
		return x.args[0].bound(depth - 1)
	case plan.Map:
		return x.boundOfMap(depth)
	default:
		return 0, false
	}
}

func (x *Expr) boundOfMap(depth int) (most int, ok bool) {
	if x.node.Code.Arity() != 2 {
		return 0, false
	}
	left, leftOK := x.args[0].bound(depth - 1)
	right, rightOK := x.args[1].bound(depth - 1)
	isDivisor := x.args[1].node.Kind == plan.Fill && right > 0
	switch code := x.node.Code; {
	case !leftOK || !rightOK:
		return 0, false
	case code == op.Add:
		return intmath.Product(left + right) // which refuses what a further sum could overflow
	case code == op.Mul:
		return intmath.Product(left, right)
	case code == op.Div && isDivisor:
		return left / right, true
	case code == op.Mod && isDivisor:
		return min(left, right-1), true
	default:
		return 0, false
	}
}
