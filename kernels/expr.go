package kernels

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Expr describes a matrix that can be computed. It never changes, and keeps
// no array open. One that was built from unsuitable operands carries an error,
// as does every Expr built from it.
type Expr struct {
	node   plan.Node // but for its Args
	args   [3]*Expr
	array  *Array
	scalar uint64
	err    error
}

// Failed returns an expression that carries err.
func Failed(err error) *Expr { return &Expr{err: err} }

func newExpr(kind plan.Kind, t op.Type, shape Shape, args ...*Expr) *Expr {
	return new(Expr).become(kind, t, shape, args...)
}

// become makes x, which nothing uses, a new node. Like the other methods that
// take such room, it may return another expression instead.
func (x *Expr) become(kind plan.Kind, t op.Type, shape Shape, args ...*Expr) *Expr {
	if _, ok := intmath.Product(shape.Rows, shape.Cols, t.Size()); !ok {
		return Failed(fmt.Errorf("make a %v matrix: the size is %w", shape, alloc.ErrRange))
	}
	*x = Expr{node: plan.Node{Kind: kind, Type: t, Rows: shape.Rows, Cols: shape.Cols}}
	if shape.Cells() == 0 {
		x.node.Kind = plan.Fill
	} else {
		copy(x.args[:], args)
	}
	return x
}

func firstFailed(args ...*Expr) *Expr {
	for _, x := range args {
		if x.err != nil {
			return x
		}
	}
	return nil
}

func (x *Expr) isFill() bool { return x.node.Kind == plan.Fill }

// Err returns the error that x carries, if any.
func (x *Expr) Err() error { return x.err }

// Type returns the value type of x.
func (x *Expr) Type() op.Type { return x.node.Type }

// Shape returns the size of x.
func (x *Expr) Shape() Shape { return Shape{x.node.Rows, x.node.Cols} }

// From says where x came from, and so did those of its parts that have no site
// yet. It is the last step in building x, which must not be shared before.
func (x *Expr) From(site Site) *Expr {
	if x != nil && x.node.Site == 0 && x.node.Kind > plan.Fill {
		x.node.Site = int32(site)
		for _, arg := range x.args {
			arg.From(site)
		}
	}
	return x
}

// Ref returns the values that a has when the expression is evaluated.
func Ref(a *Array) *Expr {
	x := newExpr(plan.Input, a.typ, a.Shape())
	x.array = a
	return x
}

// Fill returns a matrix with v in every cell.
func Fill(v op.Scalar, shape Shape) *Expr { return new(Expr).fill(v, shape) }

func (x *Expr) fill(v op.Scalar, shape Shape) *Expr {
	x = x.become(plan.Fill, v.Type(), shape)
	x.scalar = v.Bits()
	return x
}

// Const returns v as a 1x1 matrix, which broadcasts to any shape.
func Const(v op.Scalar) *Expr { return Fill(v, Shape{1, 1}) }

// Index returns an Int64 matrix of each cell's row (PerRow) or column (PerCol).
func Index(axis op.Axis, shape Shape) *Expr {
	if axis == op.PerCol && shape.Cols == 1 { // stretched, it must not count the wider columns
		return Fill(op.Of[int64](0), shape)
	}
	x := newExpr(plan.Index, op.Int64, shape)
	x.node.Axis = axis
	return x
}

// broadcast returns the shape to which sizes of 1 stretch, if there is one.
func broadcast(args ...*Expr) (Shape, bool) {
	shape, ok := Shape{1, 1}, true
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

func mismatch[T any](what any, args []*Expr, property func(*Expr) T, err error) *Expr {
	text := ""
	for i, x := range args {
		switch {
		case i == 0:
		case i == len(args)-1:
			text += " and "
		default:
			text += ", "
		}
		text += fmt.Sprint(property(x))
	}
	return Failed(fmt.Errorf("%v %s: %w", what, text, err))
}

// Map applies code to each cell. The operands have one type. A size of 1 in any
// of them stretches to match the others.
func Map(code op.Code, args ...*Expr) *Expr { return new(Expr).apply(code, args...) }

func (x *Expr) apply(code op.Code, args ...*Expr) *Expr {
	if x := firstFailed(args...); x != nil {
		return x
	}
	if len(args) == 0 || len(args) != code.Arity() {
		return Failed(fmt.Errorf("%v of %d operands: %w", code, len(args), ErrType))
	}
	t, last := args[0].Type(), args[len(args)-1]
	if !code.Takes(args[len(args)/2].Type()) || last.Type() != args[len(args)/2].Type() || t != last.Type() {
		return mismatch(code, args, (*Expr).Type, ErrType)
	}
	shape, ok := broadcast(args...)
	if !ok {
		return mismatch(code, args, (*Expr).Shape, ErrShape)
	}
	if code == op.Pow && last.isFill() && shape == args[0].Shape() {
		if x := simplePower(args[0], op.FromBits(t, last.scalar).Float64()); x != nil {
			return x
		}
	}
	x = x.become(plan.Map, t, shape, args...)
	x.node.Code = code
	return x
}

// Cast converts each cell to type t, as [op.Scalar.To] does.
func Cast(x *Expr, t op.Type) *Expr {
	switch {
	case x.err != nil || x.Type() == t:
		return x
	case x.isFill():
		return Fill(op.FromBits(x.Type(), x.scalar).To(t), x.Shape())
	case x.node.Kind == plan.Cast && x.args[0].node.Code.IsTest(): // every type has 1 and 0
		return Cast(x.args[0], t)
	default:
		return newExpr(plan.Cast, t, x.Shape(), x)
	}
}

// Transpose returns the transpose of x.
func Transpose(x *Expr) *Expr {
	if x.err != nil {
		return x
	}
	return newExpr(plan.Transpose, x.Type(), Shape{x.node.Cols, x.node.Rows}, x)
}

// Reduce combines cells by a code that has an identity, which is the result for
// no cells. Sums are pairwise, in an order fixed by the shape and the device.
func Reduce(code op.Code, axis op.Axis, x *Expr) *Expr {
	if x.err != nil {
		return x
	}
	identity, ok := code.Identity(x.Type())
	if !ok || axis > op.All {
		return Failed(fmt.Errorf("aggregate by %v along %v: %w", code, axis, alloc.ErrRange))
	}
	shape := [...]Shape{op.PerRow: {x.node.Rows, 1}, op.PerCol: {1, x.node.Cols}, op.All: {1, 1}}[axis]
	if x.Shape().Cells() == 0 {
		return Fill(identity, shape)
	}
	y := newExpr(plan.Reduce, x.Type(), shape, x)
	y.node.Code, y.node.Axis = code, axis
	return y
}

// Scan runs a code that has an identity down each column, from its first cell.
func Scan(code op.Code, x *Expr) *Expr {
	if y := Reduce(code, op.PerCol, x); y.err != nil {
		return y
	}
	y := newExpr(plan.Scan, x.Type(), x.Shape(), x)
	y.node.Code = code
	return y
}

// MatMul returns the matrix product of a and b.
func MatMul(a, b *Expr) *Expr { return new(Expr).multiply(a, b) }

func (x *Expr) multiply(a, b *Expr) *Expr {
	switch failed, shape := firstFailed(a, b), (Shape{a.node.Rows, b.node.Cols}); {
	case failed != nil:
		return failed
	case a.Type() != b.Type():
		return Failed(fmt.Errorf("multiply %v by %v: %w", a.Type(), b.Type(), ErrType))
	case a.node.Cols != b.node.Rows:
		return Failed(fmt.Errorf("multiply %v by %v: %w", a.Shape(), b.Shape(), ErrShape))
	case a.node.Cols == 0:
		return Fill(op.Int(a.Type(), 0), shape)
	default:
		return x.become(plan.MatMul, a.Type(), shape, a, b)
	}
}

// Gather returns the cells of x at the given rows and columns, which are Int64
// and broadcast together. The caller vouches that they are inside x: if one is
// not, the value is unspecified, or there is a [CellError].
func Gather(x, rows, cols *Expr) *Expr { return gather(x, rows, cols, false) }

func gather(x, rows, cols *Expr, unsure bool) *Expr {
	if y := firstFailed(x, rows, cols); y != nil {
		return y
	}
	switch shape, ok := broadcast(rows, cols); {
	case rows.Type() != op.Int64 || cols.Type() != op.Int64:
		return mismatch("gather at", []*Expr{rows, cols}, (*Expr).Type, ErrType)
	case !ok:
		return mismatch("gather at", []*Expr{rows, cols}, (*Expr).Shape, ErrShape)
	case x.Shape().Cells() == 0 && shape.Cells() > 0:
		return Failed(fmt.Errorf("gather from a %v matrix: a position is %w", x.Shape(), alloc.ErrRange))
	default:
		y := newExpr(plan.Gather, x.Type(), shape, x, rows, cols)
		y.node.Unsure = unsure
		return y
	}
}
