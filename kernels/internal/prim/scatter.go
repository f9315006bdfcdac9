package prim

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A scatter takes each row of some values to a row of its result, and adds it or puts
// it there. The number of that row is the key. There are two ways to give the keys:
//
//   - The operands of AddToRows, PutRows and PutCols are a column of keys, the values,
//     and the matrix that the result starts as.
//   - The operands of a cross table are two columns of positions and, unless it only
//     counts, the values. Its result starts as zeros, and is one column of all the
//     table's cells. The key is the number of the cell at the two positions.
type scatter struct {
	put    bool        // whether a value replaces what is there
	byCols bool        // whether the keys are columns, so that the result is written transposed
	table  array.Shape // of a cross table
}

func (s scatter) isTable() bool { return s.table != array.Shape{} }

// positionColumns returns how many of the operands give the keys.
func (s scatter) positionColumns() int {
	if s.isTable() {
		return 2
	}
	return 1
}

// perCellScattered is the work of a primitive that updates a matrix. It does not grow
// with that matrix.
func perCellScattered(shapes []array.Shape) float64 {
	const values = 2
	return 20 * float64(shapes[values].Cells())
}

// CrossTable adds weights[k] at [rows[k], cols[k]] of a matrix of zeros.
func CrossTable(rows, cols, weights *expr.Expr, shape array.Shape) *expr.Expr {
	if failed := expr.FirstFailed(rows, cols, weights); failed != nil {
		return failed
	}
	if rows.Shape().Cols != 1 || cols.Shape() != rows.Shape() {
		return expr.Failedf("cross table of %v and %v, which are not equally long columns: %w", rows.Shape(), cols.Shape(), errs.ErrShape)
	}
	t := weights.Type()
	if err := shape.Check(t); err != nil {
		return expr.Failed(err)
	}
	switch weights.Shape() {
	case array.Column(1):
		counts := call("ctable", scatter{table: shape}, result(op.Int64, shape.Cells(), 1)).On(rows, cols)[0]
		return expr.Reshape(weigh(counts, weights), shape)
	case rows.Shape():
		sums := call("weighted ctable", scatter{table: shape}, result(t, shape.Cells(), 1)).On(rows, cols, weights)[0]
		return expr.Reshape(sums, shape)
	default:
		return expr.Failedf("cross table of %d pairs with %v weights, and not a column of as many: %w", rows.Shape().Rows, weights.Shape(), errs.ErrShape)
	}
}

// TablePositions returns a column as the Int64 positions that a [CrossTable] takes it for.
func TablePositions(x *expr.Expr) *expr.Expr {
	positions := expr.Cast(x, op.Int64)
	if !x.Type().IsFloat() {
		return positions
	}
	isNaN := expr.Cast(expr.Map(op.IsNaN, x), op.Int64)
	return expr.Map(op.Select, isNaN, expr.Const(op.Of[int64](nanPosition)), positions)
}

// weigh multiplies counts by a 1x1 weight. A count of 0 gives 0, whatever 0 times the weight is.
func weigh(counts, weight *expr.Expr) *expr.Expr {
	t := weight.Type()
	if w, known := expr.FillOf(weight); known && w == op.Int(t, 1) {
		return expr.Cast(counts, t)
	}
	// A narrow integer that wraps to 0 has the product 0 too.
	counts = expr.Cast(counts, t)
	return expr.Map(op.Select, counts, expr.Map(op.Mul, counts, weight), expr.Const(op.Int(t, 0)))
}

// AddToRows adds each row of values to the row of x at its position.
func AddToRows(x, positions, values *expr.Expr) *expr.Expr {
	return scatter{}.update("addToRows", x, positions, values)
}

// PutRows replaces rows of x. Of equal positions the last wins.
func PutRows(x, positions, values *expr.Expr) *expr.Expr {
	return scatter{put: true}.update("putRows", x, positions, values)
}

// PutCols is [PutRows] for columns.
func PutCols(x, positions, values *expr.Expr) *expr.Expr {
	return scatter{put: true, byCols: true}.update("putCols", x, positions, values)
}

func (s scatter) update(name string, x, positions, values *expr.Expr) *expr.Expr {
	if failed := expr.FirstFailed(x, positions, values); failed != nil {
		return failed
	}
	n := positions.Shape().Rows
	touched := array.Shape{Rows: n, Cols: x.Shape().Cols}
	if s.byCols {
		touched = array.Shape{Rows: x.Shape().Rows, Cols: n}
	}
	whole := broadcastTo(values, touched)
	switch {
	case positions.Shape().Cols != 1:
		return expr.Failedf("%s: the positions are %v, not a column: %w", name, positions.Shape(), errs.ErrShape)
	case positions.Type() != op.Int64:
		return expr.Failedf("%s: the positions are %v, not int64: %w", name, positions.Type(), errs.ErrType)
	case values.Type() != x.Type():
		return expr.Failedf("%s of %v into %v: %w", name, values.Type(), x.Type(), errs.ErrType)
	case whole.Shape() != touched:
		return expr.Failedf("%s of %v, where the positions select %v: %w", name, values.Shape(), touched, errs.ErrShape)
	case touched.Cells() == 0:
		return expr.FullWidth(x)
	case x.Shape().Cells() == 0:
		return expr.Failedf("%s into a %v matrix: a position is %w", name, x.Shape(), alloc.ErrRange)
	}
	if s.byCols {
		whole = expr.Transpose(whole)
	}
	c := call(name, s, resultLike(x))
	c.Moves = s.put
	return c.On(positions, whole, x)[0]
}

// broadcastTo repeats x along its sizes of 1. If that cannot give the shape, the result has another.
func broadcastTo(x *expr.Expr, shape array.Shape) *expr.Expr {
	if x.Shape() == shape {
		return x
	}
	return expr.Map(op.Select, expr.Fill(op.Int(x.Type(), 1), shape), x, x)
}
