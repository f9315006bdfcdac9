package routines

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"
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

// Solve returns the x of type t with a @ x = b, by LU with partial pivoting.
func (h Host) Solve(t op.Type, a, b *kernels.Array) (*kernels.Array, error) {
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
	x, err := h.dense(b)
	if err != nil {
		return nil, err
	}
	pivots := make([]int, n)
	if !lapack64.Getrf(lu.RawMatrix(), pivots) {
		return nil, fmt.Errorf("solve: %w", ErrSingular)
	}
	lapack64.Getrs(blas.NoTrans, lu.RawMatrix(), x.RawMatrix(), pivots)
	return h.fromGonum(t, x)
}

// Eigen returns the rising eigenvalues of a symmetric matrix as a column, and
// its unit eigenvectors as the columns of a matrix, both of type t.
func (h Host) Eigen(t op.Type, a *kernels.Array) (values, vectors *kernels.Array, err error) {
	h.NoteFallback("eigen")
	n := a.Shape().Rows
	if a.Shape().Cols != n || n == 0 {
		return nil, nil, fmt.Errorf("eigen of %v, which is empty or not square: %w", a.Shape(), kernels.ErrShape)
	}
	m, err := h.dense(a)
	if err != nil {
		return nil, nil, err
	}
	// Products that are symmetric on paper may differ in their last places.
	size, precision := mat.Norm(m, math.Inf(1)), map[int]float64{4: 1e-5, 8: 1e-12}[t.Size()]
	if math.IsNaN(size) || math.IsInf(size, 0) {
		return nil, nil, errors.New("eigen: the matrix has a cell that is not finite")
	}
	for i := range n {
		for j := range i {
			if math.Abs(m.At(i, j)-m.At(j, i)) > precision*size {
				return nil, nil, fmt.Errorf("eigen: the matrix is not symmetric: [%d, %d] is %v and [%[2]d, %[1]d] is %[4]v", i, j, m.At(i, j), m.At(j, i))
			}
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(n, m.RawMatrix().Data), true) {
		return nil, nil, errors.New("eigen: the iteration did not converge")
	}
	if values, err = fromSlice(h, t, column(n), eigen.Values(nil)); err == nil {
		vectors, err = h.fromGonum(t, eigen.RawQ())
	}
	if err != nil {
		values.Close()
		return nil, nil, err
	}
	return values, vectors, nil
}
