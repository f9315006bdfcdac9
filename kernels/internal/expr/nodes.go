package expr

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the nodes that pipelines are made of.

// Broadcast returns the shape to which sizes of 1 stretch, if there is one.
func Broadcast(args ...*Expr) (array.Shape, bool) {
	shape, ok := array.Column(1), true
	stretch := func(have *int, n int) {
		if *have == 1 {
			*have = n
		}
		ok = ok && (n == 1 || n == *have)
	}
	for _, x := range args {
		stretch(&shape.Rows, x.node.Rows)
		stretch(&shape.Cols, x.node.Cols)
	}
	return shape, ok
}

// Map applies code to each cell.
func Map(code op.Code, args ...*Expr) *Expr { return new(Expr).becomeMap(code, args...) }

func (x *Expr) becomeMap(code op.Code, args ...*Expr) *Expr {
	if failed := FirstFailed(args...); failed != nil {
		return failed
	}
	if len(args) == 0 || len(args) != code.Arity() {
		return Failedf("%v of %d operands: %w", code, len(args), errs.ErrType)
	}
	t := args[0].Type()
	if !code.Takes(t) || slices.ContainsFunc(args, func(arg *Expr) bool { return arg.Type() != t }) {
		return Mismatch(code, args, (*Expr).Type, errs.ErrType)
	}
	shape, ok := Broadcast(args...)
	if !ok {
		return Mismatch(code, args, (*Expr).Shape, errs.ErrShape)
	}
	if shape == args[0].Shape() {
		if simple := simplified(code, args); simple != nil {
			return simple
		}
	}
	x = x.become(plan.Map, t, shape, args...)
	x.node.Code = code
	return x
}

// Cast converts each cell to type t.
func Cast(x *Expr, t op.Type) *Expr {
	switch {
	case x.err != nil || x.Type() == t:
		return FullWidth(x)
	case array.IsNarrow(t):
		return failedOnNarrow(t)
	}
	if v, ok := FillOf(x); ok {
		return Fill(v.To(t), x.Shape())
	}
	if x.node.Kind == plan.Cast && x.isMask() { // every type has 1 and 0
		return Cast(x.args[0], t)
	}
	return newExpr(plan.Cast, t, x.Shape(), x)
}

// Transpose returns the transpose of x.
func Transpose(x *Expr) *Expr {
	if x.err != nil {
		return x
	}
	return newExpr(plan.Transpose, x.Type(), x.Shape().Transposed(), x)
}

// Reduce combines cells by a code that has an identity.
func Reduce(code op.Code, axis op.Axis, x *Expr) *Expr {
	if x.err != nil {
		return x
	}
	identity, ok := code.Identity(x.Type())
	shape := array.Column(1)
	switch axis {
	case op.PerRow:
		shape.Rows = x.node.Rows
	case op.PerCol:
		shape.Cols = x.node.Cols
	case op.All:
	default:
		ok = false
	}
	if !ok {
		return Failedf("aggregate by %v along %v: %w", code, axis, alloc.ErrRange)
	}
	if x.Shape().Cells() == 0 {
		return Fill(identity, shape)
	}
	y := newExpr(plan.Reduce, x.Type(), shape, x)
	y.node.Code, y.node.Axis = code, axis
	return y
}

// MatMul returns the matrix product of a and b.
func MatMul(a, b *Expr) *Expr { return new(Expr).becomeProduct(a, b) }

func (x *Expr) becomeProduct(a, b *Expr) *Expr {
	if failed := FirstFailed(a, b); failed != nil {
		return failed
	}
	shape := array.Shape{Rows: a.node.Rows, Cols: b.node.Cols}
	switch {
	case a.Type() != b.Type():
		return Failedf("multiply %v by %v: %w", a.Type(), b.Type(), errs.ErrType)
	case a.node.Cols != b.node.Rows:
		return Failedf("multiply %v by %v: %w", a.Shape(), b.Shape(), errs.ErrShape)
	case a.node.Cols == 0:
		return Fill(op.Int(a.Type(), 0), shape)
	default:
		return x.become(plan.MatMul, a.Type(), shape, a, b)
	}
}

// Gather returns the cells of x at the given rows and columns. If it is unsure
// that they are inside x, and their expressions do not show it, an evaluation waits to find out.
func Gather(x, rows, cols *Expr, unsure bool) *Expr {
	if failed := FirstFailed(x, rows, cols); failed != nil {
		return failed
	}
	shape, ok := Broadcast(rows, cols)
	switch {
	case rows.Type() != op.Int64 || cols.Type() != op.Int64:
		return Mismatch("gather at", []*Expr{rows, cols}, (*Expr).Type, errs.ErrType)
	case !ok:
		return Mismatch("gather at", []*Expr{rows, cols}, (*Expr).Shape, errs.ErrShape)
	case x.Shape().Cells() == 0 && shape.Cells() > 0:
		return Failedf("gather from a %v matrix: a position is %w", x.Shape(), alloc.ErrRange)
	}
	y := newExpr(plan.Gather, x.Type(), shape, x, rows, cols)
	inRange := rows.staysBelow(x.node.Rows) && cols.staysBelow(x.node.Cols)
	y.node.Unsure = unsure && !inRange
	return y
}

// Reshape returns the cells of x, row by row, in another shape.
func Reshape(x *Expr, shape array.Shape) *Expr {
	if x.err != nil {
		return x
	}
	if err := shape.Check(x.Type()); err != nil {
		return Failed(err)
	}
	switch {
	case shape.Cells() != x.Shape().Cells():
		return Failedf("reshape %v to %v: %w", x.Shape(), shape, errs.ErrShape)
	case shape == x.Shape():
		return FullWidth(x)
	case shape == x.Shape().Transposed() && min(shape.Rows, shape.Cols) == 1:
		return Transpose(x)
	default:
		return newExpr(plan.Reshape, x.Type(), shape, x)
	}
}
