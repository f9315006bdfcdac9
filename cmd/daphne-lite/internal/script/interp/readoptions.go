package interp

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/matfile"
)

const (
	tableParameters    = " columns:X? without:X? header:n? separator:s? skipLines:n? keepEmptyRows:n? dropRowNumbers:n?"
	readSignature      = "filename:s name:s?" + tableParameters + " keepNarrow:n?"
	readFrameSignature = "filename:s strings:X?" + tableParameters
)

// The positions of the optional parameters that the two signatures differ in.
const readName, readStrings = 1, 1

// The positions of the tableParameters.
const (
	readColumns = iota + 2
	readWithout
	readHeader
	readSeparator
	readSkipLines
	readKeepEmptyRows
	readDropRowNumbers
	readKeepNarrow // which only readMatrix has
)

// readOptions returns the options that readMatrix and readFrame share.
func (c *call) readOptions() matfile.Options {
	options := matfile.Options{
		Intern: &c.in.words.Set,
		Warn:   c.warn,
		Doubt:  c.warn,
		Table: matfile.TableOptions{
			Columns:        c.fileColumns(readColumns),
			Without:        c.fileColumns(readWithout),
			KeepEmptyRows:  c.flag(readKeepEmptyRows, false),
			DropRowNumbers: c.flag(readDropRowNumbers, false),
		},
	}
	if c.has(readColumns) && len(options.Table.Columns) == 0 {
		c.fail("%s needs at least one column in its columns", c.Name)
	}
	if progress := c.in.options.Progress; progress != nil {
		options.Progress = func(done, total int64) { progress(c.text(0), done, total) }
	}
	if c.has(readHeader) {
		options.Table.Header = matfile.NoHeader
		if c.flag(readHeader, false) {
			options.Table.Header = matfile.HasHeader
		}
	}
	if c.has(readSeparator) {
		characters := []rune(c.text(readSeparator))
		if len(characters) != 1 {
			c.fail("%s needs one character as its separator, not %q", c.Name, c.text(readSeparator))
		}
		options.Table.Separator = characters[0]
	}
	if c.has(readSkipLines) {
		options.Table.SkipLines = c.int(readSkipLines)
	}
	return options
}

// fileColumns returns the columns that an argument gives: one name or position, or a matrix of them.
func (c *call) fileColumns(i int) (columns []matfile.Column) {
	if !c.has(i) {
		return nil
	}
	for _, key := range c.columnKeys(c.args[i]) {
		if name, ok := key.ref.(text); ok {
			columns = append(columns, matfile.Named(name.content))
		} else {
			columns = append(columns, c.columnAt(key.number().Float64()))
		}
	}
	return columns
}

func (c *call) columnAt(position float64) matfile.Column {
	if position != math.Trunc(position) || math.Abs(position) > math.MaxInt32 {
		c.fail("%s needs a name or a position for a column, not %v", c.Name, position)
	}
	return matfile.At(int(position))
}
