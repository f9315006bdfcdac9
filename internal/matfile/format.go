package matfile

import (
	"fmt"
	"math"
	"strconv"
)

// A Formatter appends the text of the cell in row i and column j to b.
type Formatter func(b []byte, i, j int) []byte

// shortest asks for the fewest digits that read back as the same float.
const shortest = -1

// Formatter returns the formatter of g's cells. It rounds floats to a number of
// significant digits, and writes nan, inf and -inf.
func (g Grid) Formatter(digits int) Formatter { return g.Type.info().formatter(g, digits) }

// TextFormatter returns the formatter of cells that are Int64 positions in texts.
func (g Grid) TextFormatter(texts []string) Formatter {
	return func(b []byte, i, j int) []byte { return append(b, texts[*cellAt[int64](&g, i, j)]...) }
}

// SideBySide returns the formatter of a table whose columns each have their own.
func SideBySide(columns []Formatter) Formatter {
	return func(b []byte, i, j int) []byte { return columns[j](b, i, 0) }
}

func (loopsOf[T]) formatter(g Grid, digits int) Formatter {
	switch {
	case isFloat[T]():
		return func(b []byte, i, j int) []byte {
			return appendFloat(b, float64(*cellAt[T](&g, i, j)), digits, bitsOf[T]())
		}
	case isUnsigned[T]():
		return func(b []byte, i, j int) []byte { return strconv.AppendUint(b, uint64(*cellAt[T](&g, i, j)), 10) }
	default:
		return func(b []byte, i, j int) []byte { return strconv.AppendInt(b, int64(*cellAt[T](&g, i, j)), 10) }
	}
}

func appendFloat(b []byte, x float64, digits, bits int) []byte {
	switch {
	case math.IsNaN(x):
		return append(b, "nan"...)
	case math.IsInf(x, 1):
		return append(b, "inf"...)
	case math.IsInf(x, -1):
		return append(b, "-inf"...)
	default:
		return strconv.AppendFloat(b, x, 'g', digits, bits)
	}
}

// sprint returns the first of some cells as Go spells it, for a message.
func (loopsOf[T]) sprint(cells []byte) string {
	v := cellsOf[T](cells)[0]
	if isFloat[T]() {
		return strconv.FormatFloat(float64(v), 'g', shortest, bitsOf[T]())
	}
	return fmt.Sprint(v)
}
