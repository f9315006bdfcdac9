package prim

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A scoring is the elementwise work that turns a product into the scores of a search,
// such as a scale, a bias or the norms of a distance. Its other operands are numbers
// and vectors, so it can be done on any piece of the product.
//
// A primitive has three operands. They are the left factor, the scoring's columns side
// by side, and the right factor with the scoring's rows below it.
type scoring struct {
	// values are those of a pipeline whose operands are the product and then the
	// vectors. Those that are as wide as the product have the width anyWidth.
	values  []plan.Value
	scalars []uint64
	columns []bool // for each vector, whether it is a column and not a row

	// ofFloat32 is set if the product is Float32, and so may be given operands of short cells.
	// With rows below it, the right factor is computed, and never short.
	ofFloat32 bool
}

const (
	anyWidth     = 2
	mostInScores = 32 // operations and operands, which bounds the work of recognising them
)

// scoringOf takes apart a product, or elementwise work on one. It returns nil if x is
// anything else, or is better left to the planner.
func scoringOf(x *expr.Expr) (*scoring, []*expr.Expr) {
	r := &scoreReader{shape: x.Shape(), numbers: map[orientedExpr]int{}}
	r.findProduct(orientedExpr{x, false}, map[*expr.Expr]bool{})
	if r.product.Expr == nil || r.read(orientedExpr{x, false}) < 0 {
		return nil, nil
	}
	if dependsOn(r.product.Expr, map[*expr.Expr]bool{}, slices.Concat(r.columnList, r.rowList)...) {
		return nil, nil // the product is stored anyway
	}
	_, factors := expr.LastStep(r.product.Expr)
	left, right := factors[0], factors[1]
	if r.product.turned {
		left, right = transposedIf(true, right), transposedIf(true, left)
	}
	// The planner computes one column of scores, and all that leads to it, in one pass.
	if x.Shape().Cols == 1 && (len(r.values) > 1 || expr.ArrayOf(left) == nil) {
		return nil, nil
	}
	r.ofFloat32 = left.Type() == op.Float32
	return &r.scoring, []*expr.Expr{left, sideBySideOr(left, r.columnList), withRowsBelow(right, r.rowList)}
}

// An orientedExpr is an expression or its transpose.
type orientedExpr struct {
	*expr.Expr
	turned bool
}

// lastStep is [expr.LastStep] with the transposes on top taken off.
func (x orientedExpr) lastStep() (orientedExpr, plan.Node, []*expr.Expr) {
	node, operands := expr.LastStep(x.Expr)
	if node.Kind == plan.Transpose {
		return orientedExpr{operands[0], !x.turned}.lastStep()
	}
	return x, node, operands
}

// A scoreReader turns an expression into a scoring.
type scoreReader struct {
	scoring
	shape               array.Shape // of the scores
	product             orientedExpr
	columnList, rowList []*expr.Expr
	numbers             map[orientedExpr]int // of the values
}

// findProduct looks below elementwise work for a product of the shape of the scores.
func (r *scoreReader) findProduct(x orientedExpr, visited map[*expr.Expr]bool) {
	x, node, operands := x.lastStep()
	if visited[x.Expr] || len(visited) > mostInScores || x.Shape().Cells() != r.shape.Cells() {
		return
	}
	visited[x.Expr] = true
	switch node.Kind {
	case plan.MatMul:
		// A column times a row is elementwise work, unless there is no other product.
		if r.product.Expr == nil || operands[0].Shape().Cols > 1 {
			r.product = x
		}
	case plan.Map, plan.Cast:
		for _, operand := range operands {
			r.findProduct(orientedExpr{operand, x.turned}, visited)
		}
	default:
	}
}

// read returns the number of the value that computes x, or -1 if none can.
func (r *scoreReader) read(x orientedExpr) int {
	x, node, operands := x.lastStep()
	if number, ok := r.numbers[x]; ok {
		return number
	}
	r.numbers[x] = -1
	v := plan.Value{Type: x.Type(), Width: 1}
	switch constant, isFill := expr.FillOf(x.Expr); {
	case len(r.numbers) > mostInScores:
		return -1
	case x == r.product:
		v.Action, v.Width = plan.Load, anyWidth
	case isFill:
		v.Action, v.Uniform, v.Operand = plan.Scalar, true, len(r.scalars)
		r.scalars = append(r.scalars, constant.Bits())
	case min(node.Rows, node.Cols) == 1 && x.Type() == r.product.Type():
		v = r.vector(transposedIf(x.turned, x.Expr))
	case node.Kind == plan.Cast:
		v.Action = plan.Convert
	case node.Kind == plan.Map && withinDomain(node, operands[0]):
		v.Action, v.Code = plan.Apply, node.Code
	case node.Kind == plan.MatMul && operands[0].Shape().Cols == 1:
		v.Action, v.Code = plan.Apply, op.Mul
	default:
		return -1
	}
	if v.Action == plan.Apply || v.Action == plan.Convert {
		v.Uniform = true
		for _, operand := range operands {
			arg := r.read(orientedExpr{operand, x.turned})
			if arg < 0 {
				return -1
			}
			v.Args = append(v.Args, arg)
			v.Width = max(v.Width, r.values[arg].Width)
			v.Uniform = v.Uniform && r.values[arg].Uniform
		}
	}
	r.numbers[x] = len(r.values)
	r.values = append(r.values, v)
	return r.numbers[x]
}

// vector returns the value that loads a row or a column.
func (r *scoreReader) vector(x *expr.Expr) plan.Value {
	isColumn := x.Shape().Rows > 1
	r.columns = append(r.columns, isColumn)
	v := plan.Value{Action: plan.Load, Type: x.Type(), Width: 1, Operand: len(r.columns)}
	if isColumn {
		r.columnList = append(r.columnList, x)
	} else {
		r.rowList = append(r.rowList, x)
		v.Width = anyWidth
	}
	return v
}

// withinDomain reports whether a Map is sure to have no operand that a strict engine
// would refuse. A scoring has no checks.
func withinDomain(node plan.Node, operand *expr.Expr) bool {
	domain := node.Code.Domain(node.Type)
	if domain != op.NonNegative {
		return domain == op.Everything
	}
	inner, operands := expr.LastStep(operand)
	notNegative := func(x *expr.Expr) bool {
		constant, isFill := expr.FillOf(x)
		return isFill && constant.Float64() >= 0
	}
	clamped := (inner.Code == op.Max || inner.Code == op.MaxLeft) && slices.ContainsFunc(operands, notNegative)
	return inner.Kind == plan.Map && (inner.Code == op.Abs || clamped)
}

// dependsOn reports whether computing any of a list needs x.
func dependsOn(x *expr.Expr, visited map[*expr.Expr]bool, list ...*expr.Expr) bool {
	return slices.ContainsFunc(list, func(y *expr.Expr) bool {
		if visited[y] {
			return false
		}
		visited[y] = true
		_, operands := expr.LastStep(y)
		return y == x || dependsOn(x, visited, operands...)
	})
}

// sideBySideOr returns some columns as one matrix, or else a stand-in that costs nothing.
func sideBySideOr(standIn *expr.Expr, columns []*expr.Expr) *expr.Expr {
	if len(columns) == 0 {
		return standIn
	}
	return overwritten(columns[0], expr.Index(op.PerCol, array.Shape{Rows: 1, Cols: len(columns)}), 1, columns[1:])
}

// withRowsBelow returns x with some rows added. A row of one cell is stretched.
func withRowsBelow(x *expr.Expr, rows []*expr.Expr) *expr.Expr {
	if len(rows) == 0 {
		return x
	}
	s := x.Shape()
	numbers := expr.Index(op.PerRow, array.Column(s.Rows+len(rows)))
	lastRow := expr.Const(op.Of(int64(s.Rows - 1)))
	padded := expr.Gather(x, expr.Map(op.Min, numbers, lastRow), expr.Index(op.PerCol, array.Shape{Rows: 1, Cols: s.Cols}), false)
	return overwritten(padded, numbers, s.Rows, rows)
}

// overwritten returns x with vector i wherever numbers has first+i.
func overwritten(x, numbers *expr.Expr, first int, vectors []*expr.Expr) *expr.Expr {
	for i, vector := range vectors {
		here := expr.Map(op.Eq, numbers, expr.Const(op.Of(int64(first+i))))
		x = expr.Map(op.Select, expr.Cast(here, x.Type()), vector, x)
	}
	return x
}

// plain reports whether the scores are the product itself.
func (s *scoring) plain() bool { return len(s.values) == 1 }

// pipeline returns what turns the range r of the product into scores. It is given the
// primitive's last two operands, the type of the first of them, and the number of rows of its right factor.
func (s *scoring) pipeline(r alloc.Range, scores, product, columns, rows plan.Memory, columnsType op.Type, depth int) (*plan.Pipeline, *plan.Batch) {
	operands := []plan.Memory{product}
	types := make([]op.Type, 1+len(s.columns)) // of those that may be short
	column, row := 0, depth
	for _, isColumn := range s.columns {
		var m plan.Memory
		if isColumn {
			m = within(columns, alloc.Range{Row0: r.Row0, Row1: r.Row1, Col0: column, Col1: column + 1})
			types[len(operands)] = columnsType
			column++
		} else {
			m = within(rows, alloc.Range{Row0: row, Row1: row + 1, Col0: r.Col0, Col1: r.Col1})
			m.RowStride = 0
			row++
		}
		operands = append(operands, m)
	}
	values := plan.LoadingAs(s.values, types)
	for i, v := range values {
		if v.Width == anyWidth {
			values[i].Width = r.Cols()
		}
	}
	store := plan.Sink{Kind: plan.Store, Value: len(values) - 1, Operand: len(operands)}
	return &plan.Pipeline{Values: values, Sinks: []plan.Sink{store}, Width: r.Cols()},
		&plan.Batch{Rows: r.Rows(), Operands: append(operands, scores), Scalars: s.scalars}
}
