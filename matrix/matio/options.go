package matio

import (
	"context"

	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// Options configure [ReadWith]. With the zero value it reads as [Read] does. An option
// that the file's format has no use for is an error.
type Options struct {
	// Array is the name of the array to read, in a file of several.
	Array string

	// KeepNarrow stores an array of float16 or bfloat16 as that, in half the memory, if it is
	// read as float32. See [matrix.StoreAs]. It changes no value, and no other array.
	KeepNarrow bool

	// Columns are those of a table to read, in the order that the matrix gets them.
	// If there are none, all are read.
	Columns []Column

	// Without are columns to leave out. They may hold anything.
	Without []Column

	// Coded are columns whose texts become 0, 1 and so on, in the order in which they
	// first appear. They must be among those that are read. An empty cell is NaN.
	Coded []Column

	// Header says whether a text table has a line of names.
	Header Header

	// Separator is the ASCII character between cells. A space stands for any run of
	// spaces and tabs. If it is 0, the table shows it.
	Separator rune

	// SkipLines is the number of first lines to pass over, whatever they hold.
	SkipLines int

	// KeepEmptyRows reads empty rows and blank lines as NaN, but for those at the end.
	KeepEmptyRows bool

	// DropRowNumbers leaves out a first column of whole numbers or texts that has no
	// name in the header, as pandas and R write it. Positions still count that column.
	DropRowNumbers bool

	// Warn, if set, is told where a table may not mean what it was read as, before
	// ReadWith returns. It changes neither the matrix nor the error.
	Warn func(message string)
}

// A Column stands for one column of a file. The zero value is the first.
type Column struct{ column matfile.Column }

// ColumnNamed returns the column that has a name. Using one implies that a text table has a
// header, unless its .meta file names the columns.
func ColumnNamed(name string) Column { return Column{matfile.Named(name)} }

// ColumnAt returns the column at a position in the file, counted from 0.
func ColumnAt(position int) Column { return Column{matfile.At(position)} }

// A Header says whether a table has a line of names.
type Header int

const (
	// DetectHeader takes a line of words above the numbers as the header.
	DetectHeader Header = iota

	// HasHeader takes a line as the header even if it looks like data.
	HasHeader

	// NoHeader takes no line as a header or a title.
	NoHeader
)

// Labels describe the columns of a matrix that has been read.
type Labels struct {
	// Names has the name of each column. It is nil if the file names none.
	Names []string

	// Levels has the texts of each coded column in the order of their codes, and nil
	// for each other column. It is nil itself if no column is named or coded.
	Levels [][]string
}

// ReadWith is [Read] with options, and also returns the labels of the columns.
func ReadWith[T matrix.Number](path string, options Options, in ...matrix.Place) (*matrix.DenseMatrix[T], Labels, error) {
	// The warnings wait, so that Warn may use the runtime.
	var warnings []string
	forFile := options.forFile(op.TypeOf[T]())
	forFile.Doubt = func(message string) { warnings = append(warnings, message) }
	var content matfile.Content
	m, err := matrix.FromKernels[T](func(ctx context.Context, e *kernels.Engine) (a *kernels.Array, err error) {
		a, content, err = readExactly(ctx, e, path, forFile)
		return a, err
	}, in...)
	if err != nil {
		return m, Labels{}, err
	}
	if options.Warn != nil {
		for _, message := range warnings {
			options.Warn(message)
		}
	}
	labels := Labels{Names: content.Names, Levels: content.Levels}
	if labels.Levels == nil && labels.Names != nil {
		labels.Levels = make([][]string, len(labels.Names))
	}
	return m, labels, nil
}

func (o *Options) forFile(t op.Type) matfile.Options {
	return matfile.Options{Type: matfile.Type(t), Converts: true, KeepNarrow: o.KeepNarrow, Array: o.Array, Table: matfile.TableOptions{
		Columns:        fileColumns(o.Columns),
		Without:        fileColumns(o.Without),
		Coded:          fileColumns(o.Coded),
		Header:         matfile.Header(o.Header),
		Separator:      o.Separator,
		SkipLines:      o.SkipLines,
		KeepEmptyRows:  o.KeepEmptyRows,
		DropRowNumbers: o.DropRowNumbers,
	}}
}

func fileColumns(columns []Column) (list []matfile.Column) {
	for _, c := range columns {
		list = append(list, c.column)
	}
	return list
}
