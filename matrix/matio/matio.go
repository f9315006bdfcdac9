// Package matio reads and writes matrices in the format that a file's extension
// names: tables (.csv, .tsv, .txt, .dat, .data) and Matrix Market's .mtx, each perhaps
// with .gz, NumPy's .npy and .npz, .safetensors, .parquet, and DAPHNE's .dbdf.
//
// A table may be as a spreadsheet saved it, with a header, semicolons or decimal
// commas. What cannot be read in one way only is an error that names the line, the
// column and the cause. A .meta file beside the matrix is honoured, and never needed.
// [ReadWith] chooses and codes the columns of a labelled table, and tells of what it guessed.
//
// In a [matrix.World], every rank must make the same calls, with a path that leads to the same
// file, and all get the same results, warnings and errors. Where the format allows,
// each reads and writes only its own rows.
package matio

import (
	"context"
	"fmt"

	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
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
	m, _, err := ReadWith[T](path, Options{}, in...)
	return m, err
}

// readExactly is readArray, but refuses cells that the wanted integer type would change.
func readExactly(ctx context.Context, e *kernels.Engine, path string, options matfile.Options) (*kernels.Array, matfile.Content, error) {
	t := op.Type(options.Type)
	a, content, err := readArray(ctx, e, path, options)
	if err != nil || a.Type() == t || t.IsFloat() {
		return a, content, err
	}
	if err := matfile.CheckExact(fileEntry(e, a), options.Type, matrix.ErrType); err != nil {
		a.Close()
		return nil, content, fmt.Errorf("read %s: %w", path, err)
	}
	return a, content, nil
}

// readArray parses text as the options' type. A binary file, or one with a .meta file, keeps its own.
func readArray(ctx context.Context, e *kernels.Engine, path string, options matfile.Options) (a *kernels.Array, content matfile.Content, err error) {
	build := func(t matfile.Type, shape matfile.Shape, fill func(matfile.Grid) error) (err error) {
		if fill == nil {
			a, err = kernels.NewArray(op.Type(t), kernels.Shape(shape))
		} else {
			a, err = e.Build(op.Type(t), kernels.Shape(shape), func(g kernels.Grid) error { return fill(fileGrid(g)) })
		}
		return err
	}
	attach := func(t matfile.Type, shape matfile.Shape, source matfile.Source) (err error) {
		a, err = e.FromSource(op.Type(t), kernels.Shape(shape), source)
		return err
	}
	buildShards := func(t matfile.Type, shards []int, cols int, fill func(matfile.Grid) error) (err error) {
		a.Close()
		a, err = e.BuildShards(op.Type(t), shards, cols, func(g kernels.Grid) error { return fill(fileGrid(g)) })
		return err
	}
	host := matfile.Host{
		Build: build, Attach: attach, Group: (*ranks.Group)(e.World()), BuildShards: buildShards,
		Room: e.Host().Room(), ErrNoMemory: matrix.ErrNoMemory, Threads: e.Threads(),
	}
	if content, err = matfile.Read(ctx, host, path, options); err != nil {
		a.Close()
		return nil, content, err
	}
	if kernels.Shape(content.Shape) == a.Shape() {
		return a, content, nil
	}
	defer a.Close()
	filled, err := e.Clone(a, kernels.Shape(content.Shape).Whole())
	return filled, content, err
}

func fileGrid(g kernels.Grid) matfile.Grid {
	return matfile.Grid{Shape: matfile.Shape(g.Shape), Type: matfile.Type(g.Type), Bytes: g.Bytes, Pitch: g.Pitch}
}

func fileEntry(e *kernels.Engine, a *kernels.Array) matfile.Entry {
	lend := func(first, end int, use func(matfile.Grid) error) error {
		return e.ReadBands(a, first, end, func(g kernels.Grid) error { return use(fileGrid(g)) })
	}
	lendShard := func(first, end int, use func(matfile.Grid) error) error {
		return e.ReadShard(a, first, end, func(g kernels.Grid) error { return use(fileGrid(g)) })
	}
	return matfile.Entry{
		Type: matfile.Type(a.StoredAs()), Shape: matfile.Shape(a.Shape()), Lend: lend, Room: e.Host().Room(),
		Group: (*ranks.Group)(e.World()), Shards: e.Shards(a), LendShard: lendShard,
	}
}

// Write saves a matrix, with a .meta file beside it unless it is .npz, .safetensors or .parquet.
// Floats read back exactly. A matrix that is stored narrow is saved so if the format has that type,
// and else as float32. After a failure, the files that were there are as they were.
func Write[T matrix.Number](path string, m *matrix.DenseMatrix[T]) error {
	return m.WithKernels(func(ctx context.Context, e *kernels.Engine, a *kernels.Array) error {
		return matfile.WriteError(path, matfile.Write(ctx, path, fileEntry(e, a), nil))
	})
}
