package kernels

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the factorisations. They all need floats, and fail with [ErrDomain] if a
// cell of the matrix to be factorised is not finite.

// Solve returns the x with a @ x = b, by LU with partial pivoting. An a that is exactly
// singular fails with [ErrSingular]. The 1x1 Float64 doubt is 0 unless a is singular to
// the precision of its type. Then it is the condition number, and x may be far out.
func Solve(a, b *Expr) (x, doubt *Expr) { return outerPair(prim.Solve(a.inner(), b.inner())) }

// Solution returns the x of [Solve], and fails with [ErrSingular] if there is any doubt.
func Solution(a, b *Expr) *Expr { return outer(prim.Solution(a.inner(), b.inner())) }

// SolveTriangular returns the x with t @ x = b. It reads only the lower or the upper
// triangle of t, with the diagonal. A 0 on that diagonal fails with [ErrSingular].
func SolveTriangular(t, b *Expr, lower bool) *Expr {
	return outer(prim.SolveTriangular(t.inner(), b.inner(), prim.Triangle{Lower: lower}))
}

// LeastSquares returns the x that a, of full rank, multiplies nearest to b, or the
// shortest of them.
func LeastSquares(a, b *Expr) *Expr {
	return outer(prim.LeastSquares(a.inner(), b.inner(), rankLimit(a.Type(), a.Shape())))
}

// rankLimit returns the norm that the inverse of the R of a matrix of full rank stays under,
// once each column of R is divided by its greatest magnitude.
//
// A column that depends on the others does not leave a 0 in R, but a few rounding errors, and
// more of them the taller the matrix is. So the limit on the condition number would let it pass.
func rankLimit(t op.Type, shape Shape) float64 {
	const fewestErrors, mostErrors = 6, 128
	spare := max(shape.Rows, shape.Cols) - min(shape.Rows, shape.Cols)
	errors := float64(min(fewestErrors+spare, mostErrors))
	if t == op.Float32 {
		return 0x1p23 / errors
	}
	return 0x1p52 / errors
}

// Det returns the determinant of a, and the logarithm of its magnitude,
// which does not overflow. Both are 1x1 and Float64.
func Det(a *Expr) (det, log *Expr) { return outerPair(prim.Determinant(a.inner())) }

// Cholesky returns the lower triangular l with l @ t(l) = a, which must be symmetric
// and positive definite.
func Cholesky(a *Expr) *Expr { return outer(prim.Cholesky(a.inner())) }

// QR returns the factors of a = q @ r, where q has as many orthonormal columns as the
// lesser size of a, and r is upper triangular.
func QR(a *Expr) (q, r *Expr) {
	left, right, _ := prim.QR(a.inner())
	return outer(left), outer(right)
}

// SVD returns the factors of a = u @ diag(s) @ t(v), where s is a falling column, as
// long as the lesser size of a.
func SVD(a *Expr) (u, s, v *Expr) {
	left, values, right := prim.SVD(a.inner())
	return outer(left), outer(values), outer(right)
}

// SingularValues returns just the s of [SVD], in less time.
func SingularValues(a *Expr) *Expr { return outer(prim.SingularValues(a.inner())) }

// EigenSym returns the rising eigenvalues of a symmetric matrix, as a column, and its
// unit eigenvectors, as columns.
func EigenSym(a *Expr) (values, vectors *Expr) { return outerPair(prim.EigenSym(a.inner())) }

// EigenvaluesSym returns just the values of [EigenSym], in less time.
func EigenvaluesSym(a *Expr) *Expr { return outer(prim.Eigenvalues(a.inner())) }
