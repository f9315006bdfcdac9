package routines

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// ErrSingular is wrapped by the error of a system that has no single solution.
var ErrSingular = errors.New("the matrix is singular")

// dense copies an array that is not empty to gonum, in float64.
func (h Host) dense(a *kernels.Array) (*mat.Dense, error) {
	cells, err := Read(h, a, op.Scalar.Float64)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(a.Shape().Rows, a.Shape().Cols, cells), nil
}

func (h Host) fromGonum(t op.Type, m mat.Matrix) (*kernels.Array, error) {
	rows, cols := m.Dims()
	return h.Generate(t, kernels.Shape{Rows: rows, Cols: cols}, func(i int) op.Scalar { return op.Of(m.At(i/cols, i%cols)) })
}

// results converts gonum's matrices, and closes them all if one fails.
func (h Host) results(t op.Type, list ...mat.Matrix) ([]*kernels.Array, error) {
	arrays := make([]*kernels.Array, len(list))
	for i, m := range list {
		var err error
		if arrays[i], err = h.fromGonum(t, m); err != nil {
			for _, a := range arrays {
				a.Close()
			}
			return nil, err
		}
	}
	return arrays, nil
}

// factor overwrites a square matrix with its LU factors, and reports whether they are regular.
func factor(m *mat.Dense) (pivots []int, regular bool) {
	pivots = make([]int, m.RawMatrix().Rows)
	return pivots, lapack64.Getrf(m.RawMatrix(), pivots)
}

// Solve returns the x of type t with a @ x = b, by LU with partial pivoting. If
// condition is not nil, it gets a costly estimate of the condition number of a,
// unless b is empty or the norm of a is not finite.
func (h Host) Solve(t op.Type, a, b *kernels.Array, condition *float64) (*kernels.Array, error) {
	h.NoteFallback("solve")
	n := a.Shape().Rows
	if a.Shape().Cols != n || b.Shape().Rows != n {
		return nil, fmt.Errorf("solve %v for %v: %w", a.Shape(), b.Shape(), kernels.ErrShape)
	}
	if b.Shape().Cells() == 0 {
		return kernels.NewArray(t, b.Shape())
	}
	lu, err := h.dense(a)
	if err != nil {
		return nil, err
	}
	var norm float64
	if condition != nil {
		norm = mat.Norm(lu, math.Inf(1))
	}
	pivots, regular := factor(lu)
	if !regular {
		return nil, fmt.Errorf("solve %v: %w", a.Shape(), ErrSingular)
	}
	x, err := h.dense(b)
	if err != nil {
		return nil, err
	}
	if condition != nil && norm <= math.MaxFloat64 {
		*condition = 1 / lapack64.Gecon(lapack.MaxRowSum, lu.RawMatrix(), norm, make([]float64, 4*n), make([]int, n))
	}
	lapack64.Getrs(blas.NoTrans, lu.RawMatrix(), x.RawMatrix(), pivots)
	return h.fromGonum(t, x)
}

// LeastSquares returns the x that brings a @ x nearest to b, or the shortest of them.
func (h Host) LeastSquares(a, b *kernels.Array) (*kernels.Array, error) {
	left, err := h.operand("leastSquares", a, false)
	if err != nil {
		return nil, err
	} else if a.Shape().Rows != b.Shape().Rows || b.Shape().Cols == 0 {
		return nil, fmt.Errorf("leastSquares of %v for %v: %w", a.Shape(), b.Shape(), kernels.ErrShape)
	}
	right, err := h.dense(b)
	if err != nil {
		return nil, err
	}
	var x mat.Dense
	if err := x.Solve(left, right); err != nil {
		return nil, fmt.Errorf("leastSquares of %v: %w: %w", a.Shape(), ErrSingular, err)
	}
	return h.fromGonum(a.Type(), &x)
}

// Determinant returns the determinant, and the logarithm of its magnitude.
func (h Host) Determinant(a *kernels.Array) (det, log float64, err error) {
	h.NoteFallback("determinant")
	if a.Shape().Rows != a.Shape().Cols {
		return 0, 0, fmt.Errorf("determinant of %v, which is not square: %w", a.Shape(), kernels.ErrShape)
	} else if a.Shape().Rows == 0 {
		return 1, 0, nil
	}
	lu, err := h.dense(a)
	if err != nil {
		return 0, 0, err
	}
	pivots, _ := factor(lu)
	fraction, exponent := 1.0, 0 // apart, so that no partial product overflows
	for i, pivot := range pivots {
		if pivot != i {
			fraction = -fraction
		}
		f, e := math.Frexp(lu.At(i, i))
		f, carry := math.Frexp(fraction * f)
		fraction, exponent = f, exponent+e+carry
	}
	return math.Ldexp(fraction, exponent), math.Log(math.Abs(fraction)) + float64(exponent)*math.Ln2, nil
}

// operand returns a matrix that gonum can factorise: finite, and not empty.
func (h Host) operand(name string, a *kernels.Array, symmetric bool) (*mat.Dense, error) {
	h.NoteFallback(name)
	shape := a.Shape()
	if shape.Cells() == 0 || symmetric && shape.Rows != shape.Cols {
		return nil, fmt.Errorf("%s of %v, which is empty or not square: %w", name, shape, kernels.ErrShape)
	}
	m, err := h.dense(a)
	if err != nil {
		return nil, err
	}
	// Products that are symmetric on paper may differ in their last places.
	size, precision := mat.Norm(m, math.Inf(1)), map[int]float64{4: 1e-5, 8: 1e-12}[a.Type().Size()]
	if math.IsNaN(size) || math.IsInf(size, 0) {
		return nil, fmt.Errorf("%s: a cell that is not finite is %w", name, kernels.ErrDomain)
	}
	for i := 0; i < shape.Rows && symmetric; i++ {
		for j := range i {
			if math.Abs(m.At(i, j)-m.At(j, i)) > precision*size {
				return nil, fmt.Errorf("%s: the matrix is not symmetric, and so %w: [%d, %d] is %v and [%[4]d, %[3]d] is %[6]v",
					name, kernels.ErrDomain, i, j, m.At(i, j), m.At(j, i))
			}
		}
	}
	return m, nil
}

// Cholesky returns the lower triangular l with l @ t(l) = a.
func (h Host) Cholesky(a *kernels.Array) (*kernels.Array, error) {
	m, err := h.operand("cholesky", a, true)
	if err != nil {
		return nil, err
	}
	n := a.Shape().Rows
	if _, ok := lapack64.Potrf(mat.NewSymDense(n, m.RawMatrix().Data).RawSymmetric()); !ok {
		return nil, fmt.Errorf("cholesky of %v, which is not positive definite: %w", a.Shape(), kernels.ErrDomain)
	}
	return h.fromGonum(a.Type(), mat.NewTriDense(n, mat.Upper, m.RawMatrix().Data).T())
}

// QR returns the thin factors q and r of a.
func (h Host) QR(a *kernels.Array) ([]*kernels.Array, error) {
	m, err := h.operand("qr", a, false)
	if err != nil {
		return nil, err
	}
	rows, cols := m.Dims()
	k := min(rows, cols)
	tau, work, r := make([]float64, k), make([]float64, 64*cols), mat.NewDense(k, cols, nil)
	lapack64.Geqrf(m.RawMatrix(), tau, work, len(work))
	for i := range k {
		copy(r.RawRowView(i)[i:], m.RawRowView(i)[i:])
	}
	q := m.Slice(0, rows, 0, k).(*mat.Dense)
	lapack64.Orgqr(q.RawMatrix(), tau, work, len(work))
	return h.results(a.Type(), q, r)
}

// SVD returns the thin factors of a: u, the falling singular values, and v.
func (h Host) SVD(a *kernels.Array) ([]*kernels.Array, error) {
	m, err := h.operand("svd", a, false)
	if err != nil {
		return nil, err
	}
	var svd mat.SVD
	if !svd.Factorize(m, mat.SVDThin) {
		return nil, fmt.Errorf("svd: the iteration did not converge: %w", kernels.ErrDomain)
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	return h.results(a.Type(), &u, mat.NewVecDense(min(m.Dims()), svd.Values(nil)), &v)
}

// Eigen returns the rising eigenvalues of a symmetric matrix as a column, and
// its unit eigenvectors as the columns of a matrix, both of type t.
func (h Host) Eigen(t op.Type, a *kernels.Array) ([]*kernels.Array, error) {
	m, err := h.operand("eigen", a, true)
	if err != nil {
		return nil, err
	}
	var eigen mat.EigenSym
	n := a.Shape().Rows
	if !eigen.Factorize(mat.NewSymDense(n, m.RawMatrix().Data), true) {
		return nil, fmt.Errorf("eigen: the iteration did not converge: %w", kernels.ErrDomain)
	}
	return h.results(t, mat.NewVecDense(n, eigen.Values(nil)), eigen.RawQ())
}
