package prim

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the constructors of the factorisations. Each of them fails with an
// [errs.Flaw] if a cell of the matrix that it factorises is not finite. The cells of a
// right side may be anything.

// Solve returns the x with a @ x = b, and a 1x1 Float64 that is 0 unless a is
// singular to the precision of its type, and then its condition number.
func Solve(a, b *expr.Expr) (x, doubt *expr.Expr) {
	r := call("solve", nil, resultLike(b), result(op.Float64, 1, 1)).On(system("solve", a, b), b)
	return r[0], r[1]
}

// Solution returns the x of [Solve]. Any doubt is [errs.Singular].
func Solution(a, b *expr.Expr) *expr.Expr {
	return call("solve", nil, resultLike(b)).On(system("solve", a, b), b)[0]
}

// The columns of the summary that [LU] gives.
const (
	summaryDeterminant = iota
	summaryLog         // of the determinant's magnitude
	summaryNorm        // the greatest sum of magnitudes in a row
	summaryCols
)

// LUFactors are those of a[Order, ] = l @ u, by partial pivoting.
type LUFactors struct {
	Packed *expr.Expr // u, and below its diagonal l, whose own diagonal is ones
	Order  *expr.Expr // a column of Int64

	// These are 1x1 and Float64. Norm is the greatest sum of magnitudes in a row of a.
	Determinant, LogDeterminant, Norm *expr.Expr
}

// LU factorises a square matrix. That it is singular is no error.
func LU(a *expr.Expr) LUFactors {
	results := []expr.Result{resultLike(a), result(op.Int64, a.Shape().Rows, 1), result(op.Float64, 1, summaryCols)}
	r := call("lu", nil, results...).On(factorable("lu", a, true))
	summary := func(col int) *expr.Expr { return expr.Slice(r[2], alloc.Range{Row1: 1, Col0: col, Col1: col + 1}) }
	return LUFactors{r[0], r[1], summary(summaryDeterminant), summary(summaryLog), summary(summaryNorm)}
}

// Determinant returns the determinant and the logarithm of its magnitude, as Float64.
func Determinant(a *expr.Expr) (det, log *expr.Expr) {
	a = needFloats("determinant", a)
	switch shape := a.Shape(); {
	case a.Err() != nil:
	case shape.Rows != shape.Cols:
		a = expr.Failedf("determinant of %v, which is not square: %w", shape, errs.ErrShape)
	case shape.Rows == 0:
		return expr.Const(op.Of(1.0)), expr.Const(op.Of(0.0))
	}
	f := LU(a)
	return f.Determinant, f.LogDeterminant
}

// Cholesky returns the lower triangular l with l @ t(l) = a.
func Cholesky(a *expr.Expr) *expr.Expr {
	return call("cholesky", nil, resultLike(a)).On(factorable("cholesky", a, true))[0]
}

// A Triangle says which cells of a square matrix count. The others are never read.
type Triangle struct {
	Lower bool
	Unit  bool // whether its diagonal is taken for ones
}

// SolveTriangular returns the x with t @ x = b. A 0 on the diagonal is [errs.Singular].
func SolveTriangular(t, b *expr.Expr, part Triangle) *expr.Expr {
	return call("solveTriangular", part, resultLike(b)).On(system("solveTriangular", t, b), b)[0]
}

// triangularWork is given the shapes of x, t and b.
func triangularWork(shapes []array.Shape) float64 {
	return float64(shapes[1].Cells()) * float64(shapes[0].Cols)
}

// A Form is the way in which one square matrix holds the factors of another.
type Form int

// The forms.
const (
	FormLU       Form = iota // as [LUFactors.Packed]
	FormCholesky             // the lower factor
	FormUpper                // the matrix itself, which is upper triangular
)

// InverseNorm estimates the greatest sum of magnitudes in a row of the inverse of a
// matrix, from its factors. It is 1x1 and Float64, and infinite if the matrix is singular.
func InverseNorm(factors *expr.Expr, form Form) *expr.Expr {
	return call("inverseNorm", form, result(op.Float64, 1, 1)).On(factorable("inverseNorm", factors, true))[0]
}

// QR returns the thin factors of a. The 1x1 sign, of their type, is -1 if q is the product of
// an odd number of reflections, and else 1. So it is the determinant of a square q.
func QR(a *expr.Expr) (q, r, sign *expr.Expr) {
	t, rows, cols := a.Type(), a.Shape().Rows, a.Shape().Cols
	k := min(rows, cols)
	results := call("qr", nil, result(t, rows, k), result(t, k, cols), result(t, 1, 1)).On(factorable("qr", a, false))
	return results[0], results[1], results[2]
}

// LeastSquares returns the x that brings a @ x nearest to b, or the shortest of them.
// It is [errs.Singular] if a lacks full rank, to the precision of its type. That includes an R
// whose inverse has a norm above the limit, once each column is divided by its greatest magnitude.
func LeastSquares(a, b *expr.Expr, rankLimit float64) *expr.Expr {
	a = factorable("leastSquares", a, false)
	if expr.FirstFailed(a, b) == nil && (a.Shape().Rows != b.Shape().Rows || b.Shape().Cols == 0) {
		return expr.Failedf("leastSquares of %v for %v: %w", a.Shape(), b.Shape(), errs.ErrShape)
	}
	b = expr.Cast(b, a.Type())
	return call("leastSquares", rankLimit, result(a.Type(), a.Shape().Cols, b.Shape().Cols)).On(a, b)[0]
}

// ReduceSystem returns a square system r @ x = c with the same least squares as a tall a @ x = b:
// the R of a, and t(Q) @ b. The rank of a may be any.
func ReduceSystem(a, b *expr.Expr) (r, c *expr.Expr) {
	t, n := a.Type(), a.Shape().Cols
	results := call("reduceSystem", nil, result(t, n, n), result(t, n, b.Shape().Cols)).On(a, b)
	return results[0], results[1]
}

// EigenSym returns the rising eigenvalues of a symmetric matrix as a column, and its
// unit eigenvectors as the columns of a matrix.
func EigenSym(a *expr.Expr) (values, vectors *expr.Expr) {
	r := call("eigen", nil, result(a.Type(), a.Shape().Rows, 1), resultLike(a)).On(factorable("eigen", a, true))
	return r[0], r[1]
}

// Eigenvalues is [EigenSym] without the vectors. It calls the same primitive, for one result.
func Eigenvalues(a *expr.Expr) *expr.Expr {
	return call("eigen", nil, result(a.Type(), a.Shape().Rows, 1)).On(factorable("eigen", a, true))[0]
}

// SVD returns the thin factors of a, with the falling singular values as a column.
// The primitive's results are s, u and v, in that order.
func SVD(a *expr.Expr) (u, s, v *expr.Expr) {
	t, rows, cols := a.Type(), a.Shape().Rows, a.Shape().Cols
	k := min(rows, cols)
	r := call("svd", nil, result(t, k, 1), result(t, rows, k), result(t, cols, k)).On(factorable("svd", a, false))
	return r[1], r[0], r[2]
}

// SingularValues is [SVD] without the vectors. It calls the same primitive, for one result.
func SingularValues(a *expr.Expr) *expr.Expr {
	return call("svd", nil, result(a.Type(), min(a.Shape().Rows, a.Shape().Cols), 1)).On(factorable("svd", a, false))[0]
}

// needFloats returns x, or an error if its cells are integers.
func needFloats(name string, x *expr.Expr) *expr.Expr {
	if x.Err() == nil && !x.Type().IsFloat() {
		return expr.Failedf("%s of %v, which needs floats: %w", name, x.Type(), errs.ErrType)
	}
	return x
}

// factorable returns x, or an error unless it has floats, and is square if it must be.
func factorable(name string, x *expr.Expr, square bool) *expr.Expr {
	switch shape := x.Shape(); {
	case x.Err() != nil:
		return x
	case shape.Cells() == 0:
		return expr.Failedf("%s of %v, which is empty: %w", name, shape, errs.ErrShape)
	case square && shape.Rows != shape.Cols:
		return expr.Failedf("%s of %v, which is not square: %w", name, shape, errs.ErrShape)
	default:
		return needFloats(name, x)
	}
}

// system returns a, or an error unless it is square and b is a right side for it.
func system(name string, a, b *expr.Expr) *expr.Expr {
	a = needFloats(name, a)
	switch n := a.Shape().Rows; {
	case expr.FirstFailed(a, b) != nil:
		return a
	case a.Type() != b.Type():
		return expr.Failedf("%s %v for %v: %w", name, a.Type(), b.Type(), errs.ErrType)
	case a.Shape().Cols != n || b.Shape().Rows != n:
		return expr.Failedf("%s %v for %v: %w", name, a.Shape(), b.Shape(), errs.ErrShape)
	default:
		return a
	}
}
