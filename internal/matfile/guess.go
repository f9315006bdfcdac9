package matfile

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
)

// A guess is a column of a frame whose type shows only as it is parsed. It holds Int64 while
// every cell is spelt as a whole number, and then Float64 in the same memory. At a text it gives up.
type guess struct {
	numbers  *numbers
	position int // in the file
	wholes   []int64
	floats   []float64

	isFloat    bool
	hasGaps    bool
	hasNumbers bool

	text    cellFault // The first cell that is no number.
	altered cellFault // The first that a number does not keep: 007, or a long identifier.
	long    cellFault // The first whole number that only an Int64 keeps.
}

// gap stands for an empty cell among whole numbers. It cannot make them floats at once,
// because its row may prove to be a blank line, and be left out.
const gap = math.MinInt64

var errAltered = errors.New("loses digits")

func newGuess(p *numbers, column Grid, position int) *guess {
	return &guess{numbers: p, position: position, wholes: cellsOf[int64](column.Bytes), floats: cellsOf[float64](column.Bytes)}
}

func (g *guess) store(record *records, cell []byte, row, _ int) error {
	switch {
	case g.text.err != nil: // Of the rest, it matters only whether it has a number.
		g.hasNumbers = g.hasNumbers || len(cell) > 0 && isDigit(cell[0]) && describeCell(cell, g.numbers).isNumber()
		return nil
	case g.isFloat:
	case len(cell) == 0:
		g.wholes[row], g.hasGaps = gap, true
		return nil
	default:
		if n, ok := plainWhole(cell); ok {
			g.wholes[row], g.hasNumbers = n, true
			g.checkDigits(record, cell)
			return nil
		}
		g.widen(row)
	}
	x, err := parseLatest[float64](record, g.numbers, cell)
	if err != nil {
		return g.giveUp(record, cell, err)
	}
	g.floats[row] = x
	g.hasNumbers = g.hasNumbers || !math.IsNaN(x)
	g.checkDigits(record, cell)
	return nil
}

// giveUp returns the error of a cell, unless that is a text.
func (g *guess) giveUp(record *records, cell []byte, err error) error {
	if !errors.Is(err, errText) {
		return err
	}
	g.text = faultAt(record.line, g.position, cell, err)
	return nil
}

// checkDigits notes a cell of nothing but digits that may be an identifier, and no quantity.
func (g *guess) checkDigits(record *records, cell []byte) {
	if len(cell) > exactDigits || len(cell) > 1 && cell[0] == '0' && isDigit(cell[1]) {
		g.checkIdentifier(record, cell)
	}
}

func (g *guess) checkIdentifier(record *records, cell []byte) {
	digits := bytes.TrimPrefix(cell, []byte("-"))
	if g.altered.err != nil || slices.ContainsFunc(digits, func(b byte) bool { return !isDigit(b) }) {
		return
	}
	if digits[0] == '0' {
		g.altered = faultAt(record.line, g.position, cell, errAltered)
		return
	}
	if g.long.err != nil {
		return
	}
	if x, _ := strconv.ParseFloat(string(digits), 64); strconv.FormatFloat(x, 'f', 0, 64) != string(digits) {
		g.long = faultAt(record.line, g.position, cell, errAltered)
	}
}

// widen converts the first rows to floats.
func (g *guess) widen(rows int) {
	g.isFloat = true
	for i, n := range g.wholes[:rows] {
		if n == gap {
			g.floats[i] = math.NaN()
		} else {
			g.floats[i] = float64(n)
		}
	}
}

// needsFloats reports whether the first rows have a cell that is no whole number.
func (g *guess) needsFloats(rows int) bool {
	return g.isFloat || g.hasGaps && slices.Contains(g.wholes[:rows], gap)
}

// finish returns the type of the column, once it is known how many rows it has.
func (g *guess) finish(rows int) Type {
	if !g.isFloat && (!g.hasNumbers || g.needsFloats(rows)) {
		g.widen(rows)
	}
	if !g.isFloat {
		return Int64
	}
	if g.altered.err == nil {
		g.altered = g.long
	}
	return Float64
}

// plainWhole parses digits that may have a sign, unless they stand for a gap.
func plainWhole(cell []byte) (n int64, ok bool) {
	const safeDigits = 18
	if len(cell) > safeDigits || cell[0] == '+' {
		n, err := strconv.ParseInt(string(cell), 10, 64)
		return n, err == nil && n != gap
	}
	sign := int64(1)
	if cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	for _, b := range cell {
		if !isDigit(b) {
			return 0, false
		}
		n = 10*n + int64(b-'0')
	}
	return sign * n, len(cell) > 0
}
