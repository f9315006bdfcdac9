package interp

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// onCells applies f to the arguments, or to each of their cells.
func (c *call) onCells(f func(cell []value) value) value {
	if c.results[0].Kind == check.Scalar {
		return f(c.args)
	}
	return c.eachString(c.typ(), c.args, f)
}

// mostText bounds a string, which doubling would otherwise take past any memory.
const mostText = 1 << 30

// onText joins or compares the arguments as strings.
func (c *call) onText(code op.Code) value {
	c.unify(check.Str, 0, 2)
	if c.results[0].Kind == check.Matrix && (code == op.Eq || code == op.Ne) { // equal strings have one number in the lexicon
		return c.give(kernels.Map(code, c.expr(0), c.expr(1)))
	}
	return c.onCells(func(cell []value) value {
		a, b := cell[0].text(), cell[1].text()
		if code != op.Add {
			return numberValue(check.SI64, code.Apply(op.Of(int64(strings.Compare(a, b))), op.Of[int64](0)))
		}
		if len(a)+len(b) > mostText {
			c.fail("a string cannot be longer than %d bytes", mostText)
		}
		return value{Type: scalarOf(check.Str), ref: cell[0].ref.(text).plus(b)}
	})
}

func mapText(f func(byte) byte) func(*call) value {
	return func(c *call) value {
		return c.onCells(func(cell []value) value {
			s := []byte(cell[0].text())
			for i, b := range s {
				s[i] = f(b)
			}
			return textValue(string(s))
		})
	}
}

func lower(b byte) byte { return shifted(b, 'A', 'a') }
func upper(b byte) byte { return shifted(b, 'a', 'A') }

// shifted moves a letter from the alphabet that starts at from to the one at to.
func shifted(b, from, to byte) byte {
	if b-from < 26 {
		return b - from + to
	}
	return b
}

// toText returns a number as a cast to str does.
func toText(n op.Scalar) string { return string(appendNumber(nil, n, 'f')) }

// appendNumber formats floats as C's %g or %f does.
func appendNumber(b []byte, n op.Scalar, format byte) []byte {
	switch x := n.Float64(); {
	case n.Type().IsSigned():
		return strconv.AppendInt(b, n.Int64(), 10)
	case !n.Type().IsFloat():
		return strconv.AppendUint(b, n.Bits(), 10)
	case math.IsNaN(x):
		return append(b, "nan"...)
	case math.IsInf(x, 1):
		return append(b, "inf"...)
	case math.IsInf(x, -1):
		return append(b, "-inf"...)
	default:
		return strconv.AppendFloat(b, x, format, 6, 64)
	}
}

// leadingNumber returns the number with which s starts, after any spaces.
func leadingNumber(s string, t op.Type) (op.Scalar, error) {
	const longest = 1024
	start := strings.TrimLeft(s, " \t\r\n\v\f")
	start, _, _ = strings.Cut(start[:min(len(start), longest)], "_")
	for end := len(start); end > 0; end-- {
		n, err := parseNumber(start[:end], t)
		if errors.Is(err, strconv.ErrRange) {
			return n, fmt.Errorf("the number in %.40q is too large for %v", s, valueType(t))
		} else if err == nil {
			return n, nil
		}
	}
	return op.Scalar{}, fmt.Errorf("%.40q does not start with a number", s)
}

func parseNumber(s string, t op.Type) (op.Scalar, error) {
	switch {
	case t.IsFloat():
		x, err := strconv.ParseFloat(s, 8*t.Size())
		return op.Of(x), err
	case t == op.Uint64 && s[0] != '-':
		n, err := strconv.ParseUint(strings.TrimPrefix(s, "+"), 10, 64)
		return op.Of(n), err
	default:
		n, err := strconv.ParseInt(s, 10, 64)
		return op.Of(n), err
	}
}
