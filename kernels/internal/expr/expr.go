// Package expr builds the expressions that describe work, and flattens them into
// the graphs that package plan takes.
//
// It has the kinds of node and their rewrites. Each constructor checks its operands
// and works out the type and the shape of its result; package kernels gives their
// contracts. Formulas, which only combine nodes, are written in kernels, and the
// primitives in package prim.
package expr

import (
	"fmt"
	"strings"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/draw"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Expr is a node and its operands. It never changes once others can see it, and
// keeps no array open. One that was built from unsuitable operands carries an
// error, as does every Expr built from it.
type Expr struct {
	node   plan.Node // its Args and its Number are set only in a [Graph]
	args   [3]*Expr
	array  *array.Array // of an Input
	scalar uint64       // of a Fill
	narrow op.Type      // if it is stored as that; see stored.go
	detail *detail
	err    error
}

// detail is what only the rarer kinds need, kept apart so that an Expr stays small.
type detail struct {
	cells  alloc.Range // of a Slice
	stream draw.Stream // of a Random
	call   *Call       // of a Call
	result int         // of a Further
}

// Failed returns an expression that carries err.
func Failed(err error) *Expr { return &Expr{err: err} }

// Failedf is [Failed] with the error of [fmt.Errorf].
func Failedf(format string, args ...any) *Expr { return Failed(fmt.Errorf(format, args...)) }

// FirstFailed returns the first of the expressions that carries an error, or nil.
func FirstFailed(list ...*Expr) *Expr {
	for _, x := range list {
		if x.err != nil {
			return x
		}
	}
	return nil
}

func newExpr(kind plan.Kind, t op.Type, shape array.Shape, args ...*Expr) *Expr {
	return new(Expr).become(kind, t, shape, args...)
}

// become turns x, which must be the zero Expr, into a new node. That spares the
// caller an allocation if it has an x at hand. The caller must go on with the
// result, which is another expression if there is an error.
//
// A node with no cells becomes a Fill, so that the planner never meets one.
func (x *Expr) become(kind plan.Kind, t op.Type, shape array.Shape, args ...*Expr) *Expr {
	if err := shape.Check(t); err != nil {
		return Failed(err)
	}
	x.node = plan.Node{Kind: kind, Type: t, Rows: shape.Rows, Cols: shape.Cols}
	if shape.Cells() == 0 {
		x.node.Kind = plan.Fill
		return x
	}
	for i, arg := range args {
		x.args[i] = arg
		x.node.Tainted = x.node.Tainted || arg.MayFail()
	}
	return x
}

// operands returns the expressions that x reads.
func (x *Expr) operands() []*Expr { return x.args[:len(x.node.Operands())] }

// Err returns the error that x carries, if any.
func (x *Expr) Err() error { return x.err }

// Type returns the value type of x.
func (x *Expr) Type() op.Type { return x.node.Type }

// Shape returns the size of x.
func (x *Expr) Shape() array.Shape { return array.Shape{Rows: x.node.Rows, Cols: x.node.Cols} }

// ArrayOf returns the array of a [Ref], unless that is narrow, and nil for any other expression.
func ArrayOf(x *Expr) *array.Array { return x.array }

// FillOf returns the value of a [Fill], and whether x is one.
func FillOf(x *Expr) (op.Scalar, bool) {
	return op.FromBits(x.Type(), x.scalar), x.node.Kind == plan.Fill
}

// Constant returns the one value of x, if it is known without computing.
func (x *Expr) Constant() (op.Scalar, bool) {
	if x.array != nil {
		return x.array.Uniform()
	}
	if a := x.widenedArray(); a != nil && x.narrow != 0 {
		v, ok := a.Uniform()
		return v.To(op.Float32), ok
	}
	return FillOf(x)
}

// From gives a site to x, and to those of its parts that have none yet.
func (x *Expr) From(site int32) {
	if x.node.Site != 0 || x.node.Kind == plan.Input || x.node.Kind == plan.Fill {
		return
	}
	if x.narrow != 0 && x.widenedArray() != nil { // a Ref, which may be shared as any other is
		return
	}
	x.node.Site = site
	for _, arg := range x.operands() {
		arg.From(site)
	}
}

// Ref returns the values that a has when the expression is evaluated.
func Ref(a *array.Array) *Expr {
	if array.IsNarrow(a.Type()) {
		return widened(cellsOf(a))
	}
	return cellsOf(a)
}

// cellsOf is [Ref] for the cells as they lie in memory.
func cellsOf(a *array.Array) *Expr {
	x := newExpr(plan.Input, a.Type(), a.Shape())
	x.array = a
	return x
}

// Fill returns a matrix with v in every cell.
func Fill(v op.Scalar, shape array.Shape) *Expr {
	x := new(Expr).becomeFill(v, shape)
	if array.IsNarrow(v.Type()) {
		return widened(x)
	}
	return x
}

func (x *Expr) becomeFill(v op.Scalar, shape array.Shape) *Expr {
	x = x.become(plan.Fill, v.Type(), shape)
	x.scalar = v.Bits()
	return x
}

// Const returns v as a 1x1 matrix.
func Const(v op.Scalar) *Expr { return Fill(v, array.Column(1)) }

// like returns v as a 1x1 matrix of the type of x.
func like(x *Expr, v int) *Expr { return Const(op.Int(x.Type(), int64(v))) }

// Index returns each cell's row or column.
func Index(axis op.Axis, shape array.Shape) *Expr {
	// A pipeline numbers the columns of its widest value. One column that is stretched
	// over those must stay 0 in them all.
	if axis == op.PerCol && shape.Cols == 1 {
		return Fill(op.Of[int64](0), shape)
	}
	x := newExpr(plan.Index, op.Int64, shape)
	x.node.Axis = axis
	return x
}

// Mismatch returns the failure of an operation whose operands differ in a
// property, such as "add 2x3 and 4x5: shapes do not match".
func Mismatch[T any](what any, args []*Expr, property func(*Expr) T, err error) *Expr {
	var text strings.Builder
	for i, x := range args {
		switch {
		case i == 0:
		case i == len(args)-1:
			text.WriteString(" and ")
		default:
			text.WriteString(", ")
		}
		fmt.Fprint(&text, property(x))
	}
	return Failedf("%v %s: %w", what, text.String(), err)
}
