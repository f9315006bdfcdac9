package matfile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

var (
	errText    = errors.New("is not a number")
	errMissing = errors.New("is a missing value, which an integer cannot be")
)

// numbers parses the cells of one file, which has one decimal mark.
type numbers struct {
	mark    byte // or 0 until a cell has shown it
	grouped *regexp.Regexp
}

// plainDecimal parses the cells that most tables consist of: at most 15 digits,
// perhaps a sign and a mark. One division then rounds correctly.
func plainDecimal(cell []byte, mark byte) (x float64, ok bool) {
	n, scale, digits, negative := 0, 0, 0, len(cell) > 0 && cell[0] == '-'
	if negative {
		cell = cell[1:]
	}
	if len(cell) > 15 {
		return 0, false
	}
	for _, b := range cell {
		switch {
		case b-'0' < 10:
			n, scale, digits = 10*n+int(b-'0'), 10*scale, digits+1
		case b == mark && mark != 0 && scale == 0:
			scale = 1
		default:
			return 0, false
		}
	}
	if x = float64(n) / float64(max(scale, 1)); negative {
		x = -x
	}
	return x, digits > 0
}

// parse returns a cell as type t, exactly if that is an integer type.
func (p *numbers) parse(cell []byte, t op.Type) (op.Scalar, error) {
	if x, ok := plainDecimal(cell, p.mark); ok && t != op.Float32 {
		return fit(x, t)
	}
	s := unsafe.String(unsafe.SliceData(cell), len(cell)) // not kept
	if p.mark == '.' && t.IsFloat() && strings.IndexByte(s, '_') < 0 {
		if x, err := strconv.ParseFloat(s, 8*t.Size()); err == nil {
			return op.Float(t, x), nil
		}
	}
	if isMissing(s) {
		return fit(math.NaN(), t)
	}
	s, err := p.standard(s)
	if err != nil {
		return op.Scalar{}, err
	}
	return parseStandard(s, t)
}

func parseStandard(s string, t op.Type) (op.Scalar, error) {
	if !t.IsFloat() {
		whole := s
		if before, after, ok := strings.Cut(s, "."); ok && strings.Trim(after, "0") == "" {
			whole = before
		}
		if n, err := strconv.ParseInt(whole, 10, 64); err == nil && t == op.Int64 {
			return op.Of(n), nil
		}
		if n, err := strconv.ParseUint(strings.TrimPrefix(whole, "+"), 10, 64); err == nil && t == op.Uint64 {
			return op.Of(n), nil
		}
	}
	bits := 64
	if t == op.Float32 {
		bits = 32
	}
	switch x, err := strconv.ParseFloat(s, bits); {
	case errors.Is(err, strconv.ErrRange):
		return op.Scalar{}, fmt.Errorf("does not fit %v", t)
	case err != nil || strings.Contains(s, "_"):
		return op.Scalar{}, errText
	default:
		return fit(x, t)
	}
}

func fit(x float64, t op.Type) (op.Scalar, error) {
	switch v := op.Float(t, x); {
	case t.IsFloat() || v.Float64() == x && math.Abs(x) <= 1<<53:
		return v, nil
	case math.IsNaN(x):
		return v, errMissing
	default:
		return v, fmt.Errorf("does not fit %v", t)
	}
}

func isMissing(s string) bool {
	spellings := [...]string{"", "NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "null", "None", "?"}
	return slices.ContainsFunc(spellings[:], func(other string) bool { return strings.EqualFold(s, other) })
}

// standard rewrites a number without its groups of thousands, and with a point.
func (p *numbers) standard(s string) (string, error) {
	s = strings.ReplaceAll(s, "\u2212", "-")
	if i := strings.IndexAny(s, "dD"); i > 0 { // Fortran's exponent
		s = s[:i] + "e" + s[i+1:]
	}
	point, isPoint := p.spelling(s, '.')
	comma, isComma := p.spelling(s, ',')
	switch {
	case !isPoint && !isComma:
		return "", errText
	case point == comma:
		return point, nil
	case p.mark == '.' && isPoint:
		return point, nil
	case p.mark == ',' && isComma:
		return comma, nil
	case p.mark != 0:
		return "", fmt.Errorf("does not have the decimal mark %q of the other cells", p.mark)
	case !isPoint:
		p.mark = ','
		return comma, nil
	case isComma && strings.Contains(s, ","):
		return "", fmt.Errorf("is ambiguous: it may be %s or %s; save the table without marks between thousands, and with decimal points", point, comma)
	default:
		p.mark = '.'
		return point, nil
	}
}

// shown returns the only decimal mark with which a cell is a number, or 0. It
// also reports whether it is one with either.
func (p *numbers) shown(s string) (mark byte, isNumber bool) {
	_, isPoint := p.spelling(s, '.')
	_, isComma := p.spelling(s, ',')
	switch {
	case isPoint == isComma:
		return 0, isPoint
	case isPoint:
		return '.', true
	default:
		return ',', true
	}
}

// spelling returns s as Go writes it, if it is a number with the given mark.
func (p *numbers) spelling(s string, mark byte) (string, bool) {
	const groupMarks = ".,' \u00a0\u202f\u2019"
	whole, rest := s, ""
	if i := strings.IndexByte(s, mark); i >= 0 {
		whole, rest = s[:i], "."+s[i+1:]
	}
	if strings.ContainsAny(whole, groupMarks) {
		if p.grouped == nil {
			p.grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([` + groupMarks + `]\d{3})+$`)
		}
		if !p.grouped.MatchString(whole) {
			return "", false
		}
		whole = strings.Join(strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune(groupMarks, r) }), "")
	}
	if _, err := strconv.ParseFloat(whole+rest, 64); errors.Is(err, strconv.ErrSyntax) || mark == ',' && rest == "." {
		return "", false
	}
	return whole + rest, true
}

// appendNumber writes the shortest text that reads back as v.
func appendNumber(b []byte, v op.Scalar) []byte {
	switch x, t := v.Float64(), v.Type(); {
	case t.IsSigned():
		return strconv.AppendInt(b, v.Int64(), 10)
	case !t.IsFloat():
		return strconv.AppendUint(b, v.Bits(), 10)
	case math.IsNaN(x):
		return append(b, "nan"...)
	case math.IsInf(x, 0):
		return append(b, "-inf"[max(int(math.Copysign(1, x)), 0):]...)
	default:
		return strconv.AppendFloat(b, x, 'g', -1, 8*t.Size())
	}
}
