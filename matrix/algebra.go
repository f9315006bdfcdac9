package matrix

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/kernels"
)

// This file has the factorisations. They all need floats, and compute in the type of
// their cells. A matrix to be factorised that has a NaN or an infinity is [ErrDomain].

// Solve computes the matrix that the square x multiplies to b, by LU with partial
// pivoting. A singular x is [ErrSingular]. So is, as in gonum, one whose condition
// number is above 1e16; the doubtful result is then returned along with the error.
// For float32 the limit is 1.9e7, once the rows and columns have been scaled alike.
func (x Expr[T]) Solve(b Operand[T]) (*DenseMatrix[T], error) {
	solution, doubt := kernels.Solve(x.node(), nodeOf(b))
	s, arrays, err := evalTogether(ownerOf(x, b), solution, doubt)
	if err != nil {
		return nil, err
	}
	condition, err := takeCell[float64](s, arrays[1])
	if err != nil {
		arrays[0].Close()
		return nil, err
	}
	m, err := adopt[T](s, arrays[0], nil)
	if err == nil && condition > 0 {
		err = nearlySingular(x.node().Shape(), condition)
	}
	return m, err
}

// Solution is [Expr.Solve] as an expression, which can be part of a larger one, or be
// prepared. Evaluating it is [ErrSingular] wherever Solve is, but gives no doubtful result.
func (x Expr[T]) Solution(b Operand[T]) Expr[T] {
	return derive[T](kernels.Solution(x.node(), nodeOf(b)), ownerOf(x, b))
}

func nearlySingular(shape kernels.Shape, condition float64) error {
	return fmt.Errorf("solve %v: %w, or nearly: its condition number is %.1e", shape, ErrSingular, condition)
}

// SolveLower computes the matrix that the lower triangle of x, with its diagonal,
// multiplies to b. It reads no other cell of x. A 0 on the diagonal is [ErrSingular].
func (x Expr[T]) SolveLower(b Operand[T]) (*DenseMatrix[T], error) {
	return evalIn[T](kernels.SolveTriangular(x.node(), nodeOf(b), true), ownerOf(x, b))
}

// SolveUpper is [Expr.SolveLower] for the upper triangle.
func (x Expr[T]) SolveUpper(b Operand[T]) (*DenseMatrix[T], error) {
	return evalIn[T](kernels.SolveTriangular(x.node(), nodeOf(b), false), ownerOf(x, b))
}

// LeastSquares computes the matrix that x multiplies nearest to b, or the shortest of
// them. It is [ErrSingular] if x lacks full rank, to the precision of its type.
func (x Expr[T]) LeastSquares(b Operand[T]) (*DenseMatrix[T], error) {
	return evalIn[T](kernels.LeastSquares(x.node(), nodeOf(b)), ownerOf(x, b))
}

// Inverse computes the inverse of the square x, on the terms of [Expr.Solve].
func (x Expr[T]) Inverse() (*DenseMatrix[T], error) {
	shape := x.node().Shape()
	if shape.Rows != shape.Cols {
		return nil, fmt.Errorf("invert %v, which is not square: %w", shape, ErrShape)
	}
	return x.Solve(Identity[T](shape.Rows))
}

// Det computes the determinant of the square x.
func (x Expr[T]) Det() (float64, error) {
	det, _ := kernels.Det(x.node())
	return derive[float64](det, x.owner).Value()
}

// LogDet computes the logarithm of the determinant's magnitude, which does not overflow.
func (x Expr[T]) LogDet() (float64, error) {
	_, log := kernels.Det(x.node())
	return derive[float64](log, x.owner).Value()
}

// Cholesky computes the lower triangular L with L Lᵀ = x, which must be symmetric
// and positive definite.
func (x Expr[T]) Cholesky() (*DenseMatrix[T], error) {
	return evalIn[T](kernels.Cholesky(x.node()), x.owner)
}

// QR computes x = Q R, where Q has as many orthonormal columns as the lesser size
// of x, and R is upper triangular.
func (x Expr[T]) QR() (q, r *DenseMatrix[T], err error) {
	left, right := kernels.QR(x.node())
	m, err := evalMatrices[T](x.owner, left, right)
	return m[0], m[1], err
}

// SVD computes x = U diag(s) Vᵀ, where s is a falling column, as long as the lesser size of x.
func (x Expr[T]) SVD() (u, s, v *DenseMatrix[T], err error) {
	left, values, right := kernels.SVD(x.node())
	m, err := evalMatrices[T](x.owner, left, values, right)
	return m[0], m[1], m[2], err
}

// SingularValues computes just the s of [Expr.SVD], in less time.
func (x Expr[T]) SingularValues() (*DenseMatrix[T], error) {
	return evalIn[T](kernels.SingularValues(x.node()), x.owner)
}

// EigenSym computes the rising eigenvalues of a symmetric matrix, as a column, and
// its unit eigenvectors, as columns.
func (x Expr[T]) EigenSym() (values, vectors *DenseMatrix[T], err error) {
	w, v := kernels.EigenSym(x.node())
	m, err := evalMatrices[T](x.owner, w, v)
	return m[0], m[1], err
}

// EigenvaluesSym computes just the values of [Expr.EigenSym], in less time.
func (x Expr[T]) EigenvaluesSym() (*DenseMatrix[T], error) {
	return evalIn[T](kernels.EigenvaluesSym(x.node()), x.owner)
}
