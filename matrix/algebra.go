package matrix

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/daphne-lite/daphne-lite/internal/routines"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// This file has the factorisations, which gonum does on the host in float64.
// They all need floats, and gain from package fastblas.

// Solve computes the matrix that the square x multiplies to b, by LU with partial
// pivoting. A singular x is [ErrSingular]. So is, as in gonum, one whose condition
// number is above 1e16; the doubtful result is then returned along with the error.
func (x Expr[T]) Solve(b Operand[T]) (*DenseMatrix[T], error) {
	var condition float64
	m, err := routine[T](func(h routines.Host, a []*kernels.Array) (*kernels.Array, error) {
		return h.Solve(a[0].Type(), a[0], a[1], &condition)
	}, sourceOf(x.floats("solve")), sourceOf(b))
	if err == nil && condition > mat.ConditionTolerance {
		err = fmt.Errorf("solve %v: %w, or nearly: its condition number is %.1e", x.node().Shape(), ErrSingular, condition)
	}
	return m, err
}

// LeastSquares computes the matrix that x, of full rank, multiplies nearest to b.
func (x Expr[T]) LeastSquares(b Operand[T]) (*DenseMatrix[T], error) {
	return routine[T](func(h routines.Host, a []*kernels.Array) (*kernels.Array, error) { return h.LeastSquares(a[0], a[1]) },
		sourceOf(x.floats("leastSquares")), sourceOf(b))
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
	det, _, err := x.determinant()
	return det, err
}

// LogDet computes the logarithm of the determinant's magnitude, which does not overflow.
func (x Expr[T]) LogDet() (float64, error) {
	_, log, err := x.determinant()
	return log, err
}

func (x Expr[T]) determinant() (det, log float64, err error) {
	err = withArrays(func(s *Scope, a []*kernels.Array) error {
		det, log, err = s.host().Determinant(a[0])
		return err
	}, sourceOf(x.floats("determinant")))
	return det, log, err
}

// Cholesky computes the lower triangular L with L Lᵀ = x, which must be symmetric
// and positive definite.
func (x Expr[T]) Cholesky() (*DenseMatrix[T], error) {
	return routine[T](func(h routines.Host, a []*kernels.Array) (*kernels.Array, error) { return h.Cholesky(a[0]) }, sourceOf(x.floats("cholesky")))
}

func (x Expr[T]) factorise(name string, f func(routines.Host, *kernels.Array) ([]*kernels.Array, error), results ...**DenseMatrix[T]) error {
	return withArrays(func(s *Scope, a []*kernels.Array) error {
		factors, err := f(s.host(), a[0])
		if err != nil {
			return err
		}
		return adoptAll(s, factors, results...)
	}, sourceOf(x.floats(name)))
}

// QR computes x = Q R, where Q has as many orthonormal columns as the lesser size
// of x, and R is upper triangular.
func (x Expr[T]) QR() (q, r *DenseMatrix[T], err error) {
	err = x.factorise("qr", routines.Host.QR, &q, &r)
	return q, r, err
}

// SVD computes x = U diag(s) Vᵀ, where s is a falling column, as long as the lesser size of x.
func (x Expr[T]) SVD() (u, s, v *DenseMatrix[T], err error) {
	err = x.factorise("svd", routines.Host.SVD, &u, &s, &v)
	return u, s, v, err
}

// EigenSym computes the rising eigenvalues of a symmetric matrix, as a column, and
// its unit eigenvectors, as columns.
func (x Expr[T]) EigenSym() (values, vectors *DenseMatrix[T], err error) {
	eigen := func(h routines.Host, a *kernels.Array) ([]*kernels.Array, error) { return h.Eigen(a.Type(), a) }
	err = x.factorise("eigen", eigen, &values, &vectors)
	return values, vectors, err
}
