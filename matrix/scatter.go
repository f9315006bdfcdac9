package matrix

import (
	"context"

	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// AddToRows returns x with row k of rows added to its row positions[k], for each k.
// Equal positions all add, in an order that is the same from run to run. A size of 1 in
// rows stretches. A position outside x is [ErrRange]; to find that out, an evaluation
// on a GPU waits for its kernels.
//
// In m.Assign(m.AddToRows(...)), the other rows of m cost nothing.
func (x Expr[T]) AddToRows(positions Operand[int64], rows Operand[T]) Expr[T] {
	p, r := exprOf(positions), exprOf(rows)
	return derive[T](kernels.AddToRows(x.node(), p.node(), r.node()), x.owner, p.owner, r.owner)
}

// PutRows is [Expr.AddToRows] for rows that replace those of x. Of equal positions the last wins.
func (x Expr[T]) PutRows(positions Operand[int64], rows Operand[T]) Expr[T] {
	p, r := exprOf(positions), exprOf(rows)
	return derive[T](kernels.PutRows(x.node(), p.node(), r.node()), x.owner, p.owner, r.owner)
}

// PutCols is [Expr.PutRows] for columns. The positions are still a column.
func (x Expr[T]) PutCols(positions Operand[int64], cols Operand[T]) Expr[T] {
	p, c := exprOf(positions), exprOf(cols)
	return derive[T](kernels.PutCols(x.node(), p.node(), c.node()), x.owner, p.owner, c.owner)
}

// WeightedCrossTable returns a rows×cols matrix to which weights[k] is added at
// (i[k], j[k]) for each k. The weights are a column like i and j, or a [Const]. Pairs
// beyond the matrix are skipped, and a negative position or size is [ErrRange].
func WeightedCrossTable[T Number](i, j Operand[int64], weights Operand[T], rows, cols int) Expr[T] {
	table := kernels.CrossTable(nodeOf(i), nodeOf(j), nodeOf(weights), kernels.Shape{Rows: rows, Cols: cols})
	return derive[T](table, ownerOf(i, j), ownerOf(weights))
}

// CrossTable returns a rows×cols matrix to which weight is added at (i[k], j[k])
// for each k. Pairs beyond it are skipped. A negative size is as large as needed.
// For a column of weights, or for an expression, use [WeightedCrossTable].
func CrossTable[T Number](i, j Operand[int64], weight T, rows, cols int) (*DenseMatrix[T], error) {
	return create[T](choose(ownerOf(i, j).place(), nil), func(ctx context.Context, e *kernels.Engine) (*kernels.Array, error) {
		return e.CrossTable(ctx, nodeOf(i), nodeOf(j), kernels.Const(op.Of(weight)), kernels.Shape{Rows: rows, Cols: cols})
	})
}

// OneHot takes a width for each column of x. It copies the columns of width -1,
// drops those of 0, and expands the codes in the others to that many columns.
func (x Expr[T]) OneHot(widths ...int) (*DenseMatrix[T], error) {
	return evalIn[T](kernels.OneHot(x.node(), widths...), x.owner)
}
