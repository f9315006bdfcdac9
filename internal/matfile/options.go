package matfile

import (
	"strings"
	"unicode"

	"github.com/daphne-lite/daphne-lite/internal/textset"
)

// Options configure [Read].
type Options struct {
	// Type is the type to parse text as, if no .meta file gives one.
	Type Type

	// Converts says that the caller will convert the matrix to Type. If that is a float,
	// a matrix that is read by ranges gets it at once, so that nothing has to be read for it.
	Converts bool

	// KeepNarrow gives cells of float16 and bfloat16 the types of those names, in place of Float32.
	KeepNarrow bool

	// Array is the name of the array to read, in a file of several.
	Array string

	// Table says how to read a file whose columns may have names.
	Table TableOptions

	// Intern takes the file's strings, and its numbers stand for them as Int64 cells. A frame
	// needs it. Without it, a matrix of strings is an error.
	Intern *textset.Set

	// Warn is told where a file disagrees with its .meta file, which is then
	// followed. Without it, that is an error.
	Warn func(message string)

	// Doubt, if set, is told where a table may not mean what it was read as. The
	// matrix is the same without it.
	Doubt func(message string)

	// Progress, if set, is told how many of the file's bytes have been read.
	Progress func(done, total int64)
}

// TableOptions say which columns of a table to read, and how its text is laid out.
// Package matio describes each of them.
type TableOptions struct {
	Columns, Without, Coded []Column

	Header         Header
	Separator      rune
	SkipLines      int
	KeepEmptyRows  bool
	DropRowNumbers bool
}

// A Header says whether a table has a line of names.
type Header int

// The values of Header.
const (
	DetectHeader Header = iota
	HasHeader
	NoHeader
)

// checkOptions refuses those that make no sense, or that the file's format would ignore.
func (r *reader) checkOptions() error {
	o := &r.Table
	isTextTable := r.comma != 0
	hasColumns := isTextTable || r.columnar
	describesText := o.Header != DetectHeader || o.Separator != 0 || o.SkipLines != 0 || o.KeepEmptyRows || o.DropRowNumbers
	switch {
	case !r.describesItself() && r.Array != "":
		return bad("its format holds one matrix, and so has no array named %.40q", r.Array)
	case r.KeepNarrow && (r.list == nil || r.columnar):
		return bad("only .npy, .npz and .safetensors files have narrow floats to keep")
	case !hasColumns && o.choosesColumns():
		return bad("it is not a table, so its columns cannot be chosen or coded")
	case !isTextTable && describesText:
		return bad("it is not a text table, so the options for a header, a separator, lines and rows do not apply")
	case o.Header < DetectHeader || o.Header > NoHeader:
		return bad("the option header has the unknown value %d", o.Header)
	case o.SkipLines < 0:
		return bad("the option skipLines is %d, and must not be negative", o.SkipLines)
	case !maySeparate(o.Separator):
		return bad("the option separator is %q, and must be an ASCII character that is no part of a number, a quote, a comment or a line ending", o.Separator)
	default:
		return nil
	}
}

func maySeparate(c rune) bool {
	isASCII := 0 <= c && c <= unicode.MaxASCII
	return isASCII && !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(".+-\"#%\r\n", c)
}
