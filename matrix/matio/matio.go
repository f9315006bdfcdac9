// Package matio reads and writes matrices in the format that a file's extension
// names: .csv, .tsv and Matrix Market's .mtx, each perhaps with .gz, NumPy's .npy
// and DAPHNE's .dbdf.
//
// A table may be as a spreadsheet saved it, with a header, semicolons or decimal
// commas. What cannot be read in one way only is an error that names the line, the
// column and the cause. A .meta file beside the matrix is honoured, and never needed.
package matio

import (
	"context"
	"fmt"

	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/internal/routines"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// ErrFormat is wrapped by the error of a file whose name or content is not understood.
var ErrFormat = matfile.ErrFormat

// Read returns the matrix in a file. Cells of another type are converted: to a float
// by rounding, and to an integer only if that changes none, or else the error
// wraps [matrix.ErrType].
func Read[T matrix.Number](path string, in ...matrix.Place) (*matrix.DenseMatrix[T], error) {
	return matrix.FromKernels[T](func(ctx context.Context, e *kernels.Engine) (*kernels.Array, error) {
		h, t := routines.Host{Context: ctx, Engine: e}, op.TypeOf[T]()
		a, _, err := matfile.Read(h, path, matfile.Options{Type: t})
		if err != nil || a.Type() == t || t.IsFloat() {
			return a, err
		}
		if err := e.Access(a, matrix.Read, func(g kernels.Grid) error { return checkExact(g, t) }); err != nil {
			a.Close()
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		return a, nil
	}, in...)
}

func checkExact(g kernels.Grid, t op.Type) error {
	for i := range g.Rows {
		for j := range g.Cols {
			if v := g.At(i, j); v.To(t).Float64() != v.Float64() {
				return fmt.Errorf("cell [%d, %d] is %v, which %v cannot hold: %w", i, j, v, t, matrix.ErrType)
			}
		}
	}
	return nil
}

// Write saves a matrix, and a .meta file beside it. Floats read back exactly. After
// a failure, the files that were there are as they were.
func Write[T matrix.Number](path string, m *matrix.DenseMatrix[T]) error {
	return m.WithKernels(func(ctx context.Context, e *kernels.Engine, a *kernels.Array) error {
		return matfile.Write(routines.Host{Context: ctx, Engine: e}, path, a, nil)
	})
}
