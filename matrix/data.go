package matrix

import (
	"errors"

	"github.com/daphne-lite/daphne-lite/internal/routines"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file makes and encodes data, on the host.

// Rand returns a matrix of uniform values: floats from low up to high, or integers
// from low to high. The seed -1 asks for a fresh one.
func Rand[T Number](rows, cols int, low, high T, seed int64, in ...Place) (*DenseMatrix[T], error) {
	return create[T](choose(nil, in), func(h routines.Host) (*kernels.Array, error) {
		return h.Uniform(kernels.Shape{Rows: rows, Cols: cols}, op.Of(low), op.Of(high), seed)
	})
}

// RandNonZero is [Rand] without 0 for the given share of the cells, and 0 in the
// others. A seed gives what it gives a script's rand.
func RandNonZero[T Number](rows, cols int, low, high T, density float64, seed int64, in ...Place) (*DenseMatrix[T], error) {
	return create[T](choose(nil, in), func(h routines.Host) (*kernels.Array, error) {
		return h.Rand(kernels.Shape{Rows: rows, Cols: cols}, op.Of(low), op.Of(high), density, seed)
	})
}

// Sample returns a column of n uniform values from 0 up to limit.
func Sample[T Number](limit T, n int, withReplacement bool, seed int64, in ...Place) (*DenseMatrix[T], error) {
	return create[T](choose(nil, in), func(h routines.Host) (*kernels.Array, error) { return h.Sample(op.Of(limit), n, withReplacement, seed) })
}

// Seq returns the column from, from+step, ... up to and including to.
func Seq[T Number](from, to, step T, in ...Place) (*DenseMatrix[T], error) {
	return create[T](choose(nil, in), func(h routines.Host) (*kernels.Array, error) { return h.Seq(op.Of(from), op.Of(to), op.Of(step)) })
}

// Apply computes f of each cell. It is far slower than an expression.
func (x Expr[T]) Apply(f func(T) T) (*DenseMatrix[T], error) {
	return routine[T](func(h routines.Host, a []*kernels.Array) (*kernels.Array, error) {
		h.NoteFallback("map")
		cells, err := routines.Read(h, a[0], op.As[T])
		if err != nil {
			return nil, err
		}
		return h.Generate(a[0].Type(), a[0].Shape(), func(i int) op.Scalar { return op.Of(f(cells[i])) })
	}, sourceOf(x))
}

// CrossTable returns a rows×cols matrix to which weight is added at (i[k], j[k])
// for each k. Pairs beyond it are skipped. A negative size is as large as needed.
func CrossTable[T Number](i, j Operand[int64], weight T, rows, cols int) (*DenseMatrix[T], error) {
	return routine[T](func(h routines.Host, a []*kernels.Array) (*kernels.Array, error) {
		return h.Table(a[0], a[1], op.Of(weight), kernels.Shape{Rows: rows, Cols: cols})
	}, sourceOf(i), sourceOf(j))
}

// OneHot takes a width for each column of x. It copies the columns of width -1,
// drops those of 0, and expands the codes in the others to that many columns.
func (x Expr[T]) OneHot(widths ...int) (*DenseMatrix[T], error) {
	return routine[T](func(h routines.Host, a []*kernels.Array) (*kernels.Array, error) {
		info, err := h.Generate(op.Int64, kernels.Shape{Rows: 1, Cols: len(widths)}, func(i int) op.Scalar { return op.Of(int64(widths[i])) })
		if err != nil {
			return nil, err
		}
		defer info.Close()
		return h.OneHot(a[0], info, false)
	}, sourceOf(x))
}

// Recode returns a code from 0 for each cell of a column, and the values that the
// codes stand for: sorted, or else in the order of their first appearance.
func (x Expr[T]) Recode(sorted bool) (codes *DenseMatrix[int64], values *DenseMatrix[T], err error) {
	err = withArrays(func(s *Scope, a []*kernels.Array) error {
		numbers, distinct, err := s.host().Recode(a[0], sorted, nil)
		if err != nil {
			return err
		}
		return errors.Join(adoptAll(s, []*kernels.Array{numbers}, &codes), adoptAll(s, []*kernels.Array{distinct}, &values))
	}, sourceOf(x))
	return codes, values, err
}
