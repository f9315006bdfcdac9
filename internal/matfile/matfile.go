// Package matfile reads and writes matrices in the format that a file's
// extension names. It never guesses silently: what it cannot read in one way
// only is an error that says where and why.
//
// It knows a matrix only as a [Grid] of host memory, which its caller supplies. If
// that is one of several ranks, all must make the same call, and all get the same error.
package matfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrFormat is wrapped by the error of a file whose name or content is not understood.
var ErrFormat = errors.New("bad file format")

type formatError struct{ error }

func (formatError) Unwrap() error { return ErrFormat }

// bad returns an error that matches ErrFormat, without adding to the message.
func bad(format string, args ...any) error { return formatError{fmt.Errorf(format, args...)} }

// blameFile explains the error of a library that parses a file for us. It returns nil, and
// errors that are not the fault of the file's content, as they are.
func blameFile(explanation string, err error) error {
	failure, fromSystem := errors.AsType[*fs.PathError](err)
	fromSystem = fromSystem && failure.Op == "read" // An offset that the file made up gives another Op.
	stopped := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if err == nil || fromSystem || stopped || errors.Is(err, ErrFormat) {
		return err
	}
	return bad("%s: %v", explanation, err)
}

// withoutPath drops the name of the file from an error of the system.
func withoutPath(err error) error {
	if pathError, ok := err.(*fs.PathError); ok { //nolint:errorlint // One that is wrapped has been explained already.
		return pathError.Err
	}
	return err
}

// A format is a kind of file. It has either write or writeAll.
type format struct {
	read     func(*reader) error
	list     func(*input) ([]ArrayInfo, error) // It is nil if the format has no arrays to list.
	write    func(*writer) error
	writeAll func(ctx context.Context, out *os.File, entries []Entry) error
	text     bool // Only text may be compressed.
	columnar bool // It is a binary table, whose columns may be chosen as those of text may.
	inParts  bool // Each rank can write its own rows.
	comma    byte // The separator of cells, or 0 if the format is not a table of text.

	// loneName is the name that writeAll gets for a matrix that was given none.
	loneName string
}

// describesItself reports whether the format names its arrays or columns, and so has
// nothing to do with a .meta file.
func (f format) describesItself() bool { return f.writeAll != nil }

func formatOf(path string) (f format, compressed bool, err error) {
	name, compressed := strings.CutSuffix(strings.ToLower(path), ".gz")
	switch filepath.Ext(name) {
	case ".csv", ".txt", ".dat", ".data":
		f = format{read: readTable, write: writeTable, text: true, inParts: true, comma: ','}
	case ".tsv":
		f = format{read: readTable, write: writeTable, text: true, inParts: true, comma: '\t'}
	case ".mtx":
		f = format{read: readMarket, write: writeMarket, text: true}
	case ".npy":
		f = format{read: readNumpy, list: listNumpy, write: writeNumpy, inParts: true}
	case ".dbdf":
		f = format{read: readDaphne, write: writeDaphne, inParts: true}
	case ".npz":
		f = format{read: readNpz, list: listNpz, writeAll: writeNpz, loneName: "arr_0"}
	case ".safetensors":
		f = format{read: readSafetensors, list: listSafetensors, writeAll: writeSafetensors, loneName: "arr_0"}
	case ".parquet":
		f = format{read: readParquet, list: listParquet, writeAll: writeParquet, columnar: true, inParts: true}
	case ".hdfs":
		return f, false, bad("HDFS is not supported")
	}
	if f.read == nil || compressed && !f.text {
		return f, false, bad("the extension selects the format, and must be .csv, .tsv, .txt, .dat, .data or .mtx, " +
			"perhaps with .gz, or .npy, .npz, .safetensors, .parquet or .dbdf")
	}
	return f, compressed, nil
}
