package matio

import (
	"context"
	"errors"
	"fmt"

	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// An ArrayInfo describes an array as its file has it.
type ArrayInfo struct {
	// Name is empty for the array of a .npy file.
	Name string

	// Dims are the sizes of its dimensions, of which a single number has none. The first
	// gives the rows of its matrix, and the product of the others gives the columns.
	Dims []int

	// Type is the type of its cells in the file, such as "float32", "bfloat16" or "bool".
	// One that cannot be read may be spelled as the format spells it.
	Type string
}

// List describes the arrays of a .npy, .npz or .safetensors file, or the columns of a
// .parquet file, in the file's order. It reads none of their cells.
func List(path string) ([]ArrayInfo, error) {
	found, err := matfile.List(context.Background(), path)
	if err != nil {
		return nil, err
	}
	arrays := make([]ArrayInfo, len(found))
	for i, array := range found {
		arrays[i] = ArrayInfo(array)
	}
	return arrays, nil
}

// An Entry is a matrix with a name, for [WriteAll]. [NewEntry] makes one.
type Entry struct {
	name        string
	withKernels func(func(context.Context, *kernels.Engine, *kernels.Array) error) error
}

// NewEntry gives m a name to be saved under. It copies nothing, so m must stay open until then.
func NewEntry[T matrix.Number](name string, m *matrix.DenseMatrix[T]) Entry {
	return Entry{name: name, withKernels: m.WithKernels}
}

// WriteAll saves matrices of any types in one .npz, .safetensors or .parquet file. Their
// names must differ. After a failure, a file that was there is as it was.
//
// In Parquet they stand side by side, and so must have as many rows as each other. A
// single column takes its entry's name, and the columns of a wider "x" are x_0, x_1, ....
func WriteAll(path string, entries ...Entry) error {
	// The writing stops when the context of any of the matrices ends.
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	described := make([]matfile.Entry, len(entries))
	for i, entry := range entries {
		var scope context.Context
		var err error
		if described[i], scope, err = entry.describe(); err != nil {
			return matfile.WriteError(path, fmt.Errorf("array %q: %w", entry.name, err))
		}
		forget := context.AfterFunc(scope, func() { stop(scope.Err()) })
		defer forget()
	}
	err := matfile.WriteAll(ctx, path, described)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return matfile.WriteError(path, err)
}

// describe returns the entry as package matfile knows it, and the context of its matrix.
func (entry Entry) describe() (described matfile.Entry, scope context.Context, err error) {
	if entry.withKernels == nil {
		return described, nil, errors.New("the entry was not made by NewEntry")
	}
	err = entry.withKernels(func(ctx context.Context, e *kernels.Engine, a *kernels.Array) error {
		described = fileEntry(e, a)
		described.Name = entry.name
		scope = ctx
		return ctx.Err()
	})
	return described, scope, err
}
