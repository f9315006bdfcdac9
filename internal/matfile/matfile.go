// Package matfile reads and writes matrices in the format that a file's
// extension names. It never guesses silently: what it cannot read in one way
// only is an error that says where and why.
package matfile

import (
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/daphne-lite/daphne-lite/internal/routines"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// ErrFormat is wrapped by the error of a file whose name or content is not understood.
var ErrFormat = errors.New("bad file format")

type formatError struct{ error }

func (formatError) Is(target error) bool { return target == ErrFormat }

func bad(format string, args ...any) error { return formatError{fmt.Errorf(format, args...)} }

// Options configure [Read].
type Options struct {
	// Type is the type to parse text as, if no .meta file gives one.
	Type op.Type

	// Intern gives the Int64 that stands for a string. Without it, a matrix of
	// strings is an error.
	Intern func(string) int64

	// Warn is told where a file disagrees with its .meta file, which is then
	// followed. Without it, that is an error.
	Warn func(message string)

	// Progress, if set, is told how many of the file's bytes have been read.
	Progress func(done, total int64)
}

type format struct {
	read  func(*reader) (*kernels.Array, error)
	write func(*writer) error
	text  bool // and so may be compressed
	comma byte // of a table
}

func formatOf(path string) (f format, compressed bool, err error) {
	name, compressed := strings.CutSuffix(strings.ToLower(path), ".gz")
	f, ok := map[string]format{
		".csv":  {readTable, writeTable, true, ','},
		".tsv":  {readTable, writeTable, true, '\t'},
		".mtx":  {readMarket, writeMarket, true, 0},
		".npy":  {readNumpy, writeNumpy, false, 0},
		".dbdf": {readDaphne, writeDaphne, false, 0},
	}[filepath.Ext(name)]
	switch {
	case filepath.Ext(name) == ".parquet" || strings.HasSuffix(name, ".hdfs"):
		err = bad("Parquet and HDFS are not supported")
	case !ok || compressed && !f.text:
		err = bad("the extension selects the format, and must be .csv, .tsv or .mtx, perhaps with .gz, or .npy or .dbdf")
	}
	return f, compressed, err
}

// A reader is the state of reading one file.
type reader struct {
	routines.Host
	Options
	format
	*source
	meta *meta // or nil
}

// Read returns the matrix in a file, and whether its cells stand for strings.
func Read(h routines.Host, path string, options Options) (a *kernels.Array, isText bool, err error) {
	r := &reader{Host: h, Options: options}
	if a, err = r.readFile(path); err != nil {
		return nil, false, fmt.Errorf("read %s: %w", path, withoutPath(err))
	}
	return a, r.isText(), nil
}

func (r *reader) isText() bool { return r.meta != nil && r.meta.ValueType == textType }

func (r *reader) readFile(path string) (a *kernels.Array, err error) {
	if r.format, _, err = formatOf(path); err != nil {
		return nil, err
	}
	if r.source, err = openSource(r.Context, path, r.Progress); err != nil {
		return nil, err
	}
	defer r.close()
	if r.meta, err = readMeta(path); err != nil {
		return nil, err
	}
	if r.isText() && (r.Intern == nil || r.comma == 0) {
		return nil, bad("its .meta file says that it holds strings, which only a script can read, and only from a table")
	}
	if r.meta != nil && r.meta.cellType() != 0 {
		r.Type = r.meta.cellType()
	}
	a, err = r.read(r)
	if _, corrupt := errors.AsType[flate.CorruptInputError](err); corrupt || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) {
		err = bad("its compression is damaged: %w", err)
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = bad("the file is cut short")
	}
	return a, err
}

// disagree reports a difference between the file and its .meta file.
func (r *reader) disagree(format string, args ...any) error {
	if r.Warn == nil {
		return bad(format, args...)
	}
	r.Warn(r.file.Name() + ": " + fmt.Sprintf(format, args...))
	return nil
}

// build is Engine.Build for a shape that the file itself gives.
func (r *reader) build(t op.Type, shape kernels.Shape, f func(kernels.Grid) error) (*kernels.Array, error) {
	if r.meta != nil && r.meta.shape() != shape {
		return nil, bad("it holds a %v matrix, but its .meta file says %v", shape, r.meta.shape())
	}
	return r.Build(t, shape, f)
}

// then returns f of a, which it closes.
func (r *reader) then(a *kernels.Array, f func(*kernels.Expr) *kernels.Expr) (*kernels.Array, error) {
	defer a.Close()
	return r.Compute(r.Context, f(kernels.Ref(a)))
}
