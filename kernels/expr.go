package kernels

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Expr describes a matrix that can be computed. It never changes, and keeps
// no array open. One that was built from unsuitable operands carries an error,
// as does every Expr built from it.
type Expr expr.Expr

func (x *Expr) inner() *expr.Expr { return (*expr.Expr)(x) }
func outer(x *expr.Expr) *Expr    { return (*Expr)(x) }

func outerPair(x, y *expr.Expr) (*Expr, *Expr) { return outer(x), outer(y) }

func innerList(list []*Expr) []*expr.Expr {
	inner := make([]*expr.Expr, 0, expr.MostOperands) // on the caller's stack
	for _, x := range list {
		inner = append(inner, x.inner())
	}
	return inner
}

func firstFailed(list ...*Expr) *Expr { return outer(expr.FirstFailed(innerList(list)...)) }

func failedf(format string, args ...any) *Expr { return outer(expr.Failedf(format, args...)) }

// Failed returns an expression that carries err.
func Failed(err error) *Expr { return outer(expr.Failed(err)) }

// Err returns the error that x carries, if any.
func (x *Expr) Err() error { return x.inner().Err() }

// Type returns the value type of x.
func (x *Expr) Type() op.Type { return x.inner().Type() }

// StoredAs returns the [Array.StoredAs] of the array that evaluating x gives.
func (x *Expr) StoredAs() op.Type { return x.inner().StoredAs() }

// Shape returns the size of x.
func (x *Expr) Shape() Shape { return Shape(x.inner().Shape()) }

// Constant returns the one value of x, if it is known without computing.
func (x *Expr) Constant() (op.Scalar, bool) { return x.inner().Constant() }

// From says where x came from, and so did those of its parts that have no site
// yet. It is the last step in building x, which must not be shared before.
func (x *Expr) From(site Site) *Expr {
	if x != nil {
		x.inner().From(int32(site))
	}
	return x
}

// Ref returns the values that a has when the expression is evaluated.
func Ref(a *Array) *Expr { return outer(expr.Ref(a.inner())) }

// Fill returns a matrix with v in every cell.
func Fill(v op.Scalar, shape Shape) *Expr { return outer(expr.Fill(v, array.Shape(shape))) }

// Const returns v as a 1x1 matrix, which broadcasts to any shape.
func Const(v op.Scalar) *Expr { return outer(expr.Const(v)) }

// Index returns an Int64 matrix of each cell's row (PerRow) or column (PerCol).
func Index(axis op.Axis, shape Shape) *Expr { return outer(expr.Index(axis, array.Shape(shape))) }

// Map applies code to each cell. The operands have one type. A size of 1 in any
// of them stretches to match the others.
func Map(code op.Code, args ...*Expr) *Expr { return outer(expr.Map(code, innerList(args)...)) }

// Cast converts each cell to type t, as [op.Scalar.To] does.
func Cast(x *Expr, t op.Type) *Expr { return outer(expr.Cast(x.inner(), t)) }

// StoreAs returns the Float32 x rounded to t, which is op.Float16, op.BFloat16 or op.Float32.
// Evaluating it gives an array that is stored as t. As an operand, it has the rounded values.
//
// Rounding goes to the nearest number, and of two to the even one. It keeps subnormal numbers
// and overflows to an infinity. Every NaN becomes the same one. All devices give the same bits.
//
// A [Ref] of a narrow array is stored narrow too, and so is a [Slice] of either. Every other
// result has its full width, unless it is the Into of a job that is narrow: that rounds it.
func StoreAs(x *Expr, t op.Type) *Expr { return outer(expr.StoreAs(x.inner(), t)) }

// Transpose returns the transpose of x.
func Transpose(x *Expr) *Expr { return outer(expr.Transpose(x.inner())) }

// Slice returns the range r of x. Through elementwise work, transposes, products and
// aggregates, it computes and reads only what that range needs, unless the same
// evaluation wants so much of x that computing all of it is cheaper.
func Slice(x *Expr, r alloc.Range) *Expr { return outer(expr.Slice(x.inner(), r)) }

// Reshape returns the cells of x, row by row, in another shape.
func Reshape(x *Expr, shape Shape) *Expr { return outer(expr.Reshape(x.inner(), array.Shape(shape))) }

// Reduce combines cells by a code that has an identity, which is the result for
// no cells. Sums are pairwise, in an order fixed by the shape and the device.
func Reduce(code op.Code, axis op.Axis, x *Expr) *Expr {
	return outer(expr.Reduce(code, axis, x.inner()))
}

// Scan runs a code that has an identity down each column, from its first cell.
func Scan(code op.Code, x *Expr) *Expr { return outer(prim.Scan(code, x.inner())) }

// MatMul returns the matrix product of a and b.
func MatMul(a, b *Expr) *Expr { return outer(expr.MatMul(a.inner(), b.inner())) }

// Blocks says how both factors of [BlockMatMul] are cut: into Down × Across equal blocks.
type Blocks struct {
	Down, Across int

	// These transpose each block of a factor, which stays in its place.
	TransposeLeft, TransposeRight bool
}

// BlockMatMul multiplies each block of a by the matching block of b, and puts the
// products in the same order.
func BlockMatMul(a, b *Expr, cut Blocks) *Expr {
	return outer(prim.BlockMatMul(a.inner(), b.inner(), prim.Blocks(cut)))
}

// Gather returns the cells of x at the given rows and columns, which are Int64
// and broadcast together. The caller vouches that they are inside x: if one is
// not, the value is unspecified, or there is a [CellError].
func Gather(x, rows, cols *Expr) *Expr {
	return outer(expr.Gather(x.inner(), rows.inner(), cols.inner(), false))
}

// Custom returns the matrix that f computes on the host, from at most three operands.
// Reports call the step by the given name.
//
// An evaluation calls f once, on its caller's goroutine. It must set every cell of
// the result, change no operand, and keep none of the grids. If any of them would
// be empty, f is not called, and the result is zeros.
func Custom(name string, t op.Type, shape Shape, f func(result Grid, operands []Grid) error, operands ...*Expr) *Expr {
	run := func(result array.Grid, inner []array.Grid) error {
		grids := make([]Grid, len(inner))
		for i, g := range inner {
			grids[i] = outerGrid(g)
		}
		return f(outerGrid(result), grids)
	}
	return outer(prim.Custom(name, expr.Result{Type: t, Shape: array.Shape(shape)}, run, innerList(operands)...))
}
