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
)

var (
	errText    = errors.New("is not a number")
	errMissing = errors.New("is a missing value, which an integer cannot be")
)

// numbers parses the cells of one file, which has one decimal mark.
type numbers struct {
	mark      byte           // It is 0 until a cell has shown it.
	dressed   bool           // Percent and currency signs, and truth values, are allowed.
	guessed   string         // The cell whose point became the mark, though it might part thousands.
	thousands *regexp.Regexp // It matches digits in thousands, and is compiled when first needed.
}

// parse returns a cell as a T, exactly if that is an integer type.
func parse[T number](p *numbers, cell []byte) (T, error) {
	// A float32 is parsed as one, because going through float64 would round twice.
	// An integer has no way through a float that would round it.
	if parseBits[T]() == 64 && (isFloat[T]() || len(cell) <= exactDigits) {
		if x, ok := plainDecimal(cell, p.mark); ok {
			return fit[T](x)
		}
	}
	s := unsafe.String(unsafe.SliceData(cell), len(cell)) // Nothing keeps it.
	if p.mark == '.' && isFloat[T]() && strings.IndexByte(s, '_') < 0 {
		if x, err := strconv.ParseFloat(s, parseBits[T]()); err == nil {
			return T(x), nil
		}
	}
	if isMissing(s) {
		return fit[T](math.NaN())
	}
	isPercent := false
	if p.dressed {
		s, isPercent = undress(s)
	}
	s, err := p.standard(s)
	if err != nil {
		return 0, err
	}
	if isPercent {
		s = hundredth(s)
	}
	return parseStandard[T](s)
}

// parseBits returns the size of the float through which text becomes a T.
func parseBits[T number]() int {
	if isFloat[T]() {
		return bitsOf[T]()
	}
	return 64
}

// parseStandard parses a number that is spelt as in Go.
func parseStandard[T number](s string) (T, error) {
	if !isFloat[T]() && bitsOf[T]() == 64 { // A float64 cannot hold all of these.
		if v, ok := parseWhole[T](s); ok {
			return v, nil
		}
	}
	switch x, err := strconv.ParseFloat(s, parseBits[T]()); {
	case errors.Is(err, strconv.ErrRange):
		return 0, doesNotFit[T]()
	case err != nil || strings.Contains(s, "_"):
		return 0, errText
	default:
		return fit[T](x)
	}
}

// parseWhole parses a 64-bit integer, which may end like 12.00.
func parseWhole[T number](s string) (T, bool) {
	if whole, fraction, ok := strings.Cut(s, "."); ok && strings.Trim(fraction, "0") == "" {
		s = whole
	}
	if isUnsigned[T]() {
		n, err := strconv.ParseUint(strings.TrimPrefix(s, "+"), 10, 64)
		return T(n), err == nil
	}
	n, err := strconv.ParseInt(s, 10, 64)
	return T(n), err == nil
}

// fit returns x as a T. For an integer type x must be whole, in range, and small
// enough that parsing it as a float has not rounded it.
func fit[T number](x float64) (T, error) {
	if isFloat[T]() {
		return T(x), nil
	}
	v := fromFloat[T](x)
	switch {
	case float64(v) == x && math.Abs(x) <= 1<<53:
		return v, nil
	case math.IsNaN(x):
		return 0, errMissing
	default:
		return 0, doesNotFit[T]()
	}
}

func doesNotFit[T number]() error { return fmt.Errorf("does not fit %T", T(0)) }

func isMissing(s string) bool {
	spellings := [...]string{"", "NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "null", "None", "?"}
	return slices.ContainsFunc(spellings[:], func(other string) bool { return strings.EqualFold(s, other) })
}

// standard rewrites a number without its marks between thousands, and with a point.
func (p *numbers) standard(s string) (string, error) {
	s = strings.ReplaceAll(s, "\u2212", "-")
	if i := strings.IndexAny(s, "dD"); i > 0 { // Fortran writes exponents with a D.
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
		if isComma {
			p.guessed = strings.Clone(s)
		}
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
	const thousandsMarks = ".,' \u00a0\u202f\u2019"
	whole, rest := s, ""
	if i := strings.IndexByte(s, mark); i >= 0 {
		whole, rest = s[:i], "."+s[i+1:]
	}
	if strings.ContainsAny(whole, thousandsMarks) {
		if p.thousands == nil {
			p.thousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([` + thousandsMarks + `]\d{3})+$`)
		}
		if !p.thousands.MatchString(whole) {
			return "", false
		}
		whole = strings.Join(strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune(thousandsMarks, r) }), "")
	}
	if _, err := strconv.ParseFloat(whole+rest, 64); errors.Is(err, strconv.ErrSyntax) || mark == ',' && rest == "." {
		return "", false
	}
	return whole + rest, true
}
