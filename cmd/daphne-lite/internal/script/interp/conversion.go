package interp

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the conversions that a script does not ask for. None of them may
// change a number in silence.

// anyNegative reports whether a numeric scalar, matrix or list has a cell below 0.
func (at cursor) anyNegative(v value) bool {
	switch ref := v.ref.(type) {
	case *list:
		return slices.ContainsFunc(ref.items, at.anyNegative)
	case *matrix:
		if ref.shape().Cells() == 0 {
			return false
		}
		least := at.lazy(scalarOf(v.Value), kernels.Reduce(op.MinLeft, op.All, ref.operand()))
		defer least.release()
		return at.number(least).Float64() < 0
	default:
		return v.number().Float64() < 0
	}
}

// outward returns a value with the type that it shows when it is printed or written.
// Sizes show as ui64, as in DAPHNE, or as si64 if one of them is below 0.
func (at cursor) outward(v value) value {
	if f := v.dataFrame(); f != nil {
		return at.mapColumns(f, f.rows, at.outward)
	}
	if v.Value != check.Size {
		return v.retain()
	}
	t := check.UI64
	if at.anyNegative(v) {
		t = check.SI64
	}
	sizes, isList := v.ref.(*list)
	if !isList {
		return at.cast(v, check.Type{Kind: v.Kind, Value: t})
	}
	shown := &list{refs: 1}
	for _, item := range sizes.items {
		shown.items = append(shown.items, at.cast(item, matrixOf(t)))
	}
	return value{Type: check.Type{Kind: check.List, Value: t}, ref: shown}
}

// showing is for a builtin that lets the type of its first argument be seen.
func showing(run func(*call) value) func(*call) value {
	return func(c *call) value {
		c.args.set(0, c.outward(c.args[0]))
		return run(c)
	}
}

// widen converts a variable of a loop to a type of higher rank.
func widen(c *call) value {
	v := c.args[0]
	signed := v.Value == check.SI8 || v.Value == check.SI32 || v.Value == check.SI64
	if signed && c.typ().IsUnsigned() && c.anyNegative(v) {
		c.fail("%s is %v, which cannot hold its negative value; cast it first", c.Name, c.results[0])
	}
	return c.cast(v, c.results[0])
}

// exactly returns a scalar as a known one of type t, and fails if that changes it.
func (at cursor) exactly(v value, t check.ValueType) value {
	v = at.known(v)
	converted := at.castScalar(v, t)
	if v.Value != t && !sameNumber(v.number(), converted.number()) {
		written := toText(v.number())
		if v.Value.IsFloat() {
			written = strconv.FormatFloat(v.number().Float64(), 'g', -1, 64)
		}
		at.fail("%v cannot hold %s exactly; cast it first", matrixOf(t), written)
	}
	return converted
}

// sameNumber reports whether two numbers of any types are equal, or are both nan.
func sameNumber(a, b op.Scalar) bool {
	x, y := a.Float64(), b.Float64()
	if x != y {
		return math.IsNaN(x) && math.IsNaN(y)
	}
	// Larger integers may have been rounded to x and y, so their digits must decide.
	digits := func(n op.Scalar) string { return strings.TrimSuffix(toText(n), ".000000") }
	return math.Abs(x) < 1<<53 || digits(a) == digits(b)
}
