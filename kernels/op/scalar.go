package op

import (
	"math"
	"strconv"

	"github.com/daphne-lite/daphne-lite/internal/half"
)

// A Scalar is one value with its type. Scalars are equal if their bits are.
type Scalar struct {
	typ  Type
	bits uint64
}

// FromBits returns the value of type t whose memory holds the low t.Size()
// bytes of bits.
func FromBits(t Type, bits uint64) Scalar {
	return Scalar{t, bits & (math.MaxUint64 >> (64 - 8*t.Size()))}
}

// Of returns v as a Scalar.
func Of[T Number](v T) Scalar {
	t := TypeOf[T]()
	if t.IsFloat() {
		return Float(t, float64(v))
	}
	return FromBits(t, uint64(v))
}

// Float converts v to type t. For an integer type it truncates, then
// saturates, and NaN becomes 0.
func Float(t Type, v float64) Scalar {
	switch {
	case t == Float64:
		return Scalar{t, math.Float64bits(v)}
	case t == Float32:
		return Scalar{t, uint64(math.Float32bits(float32(v)))}
	case t == Float16:
		return Scalar{t, uint64(half.Round16(half.ToOdd(v)))}
	case t == BFloat16:
		return Scalar{t, uint64(half.RoundB16(half.ToOdd(v)))}
	case math.IsNaN(v):
		return Scalar{t, 0}
	}
	highest := uint64(math.MaxUint64) >> (64 - 8*t.Size())
	if !t.IsSigned() {
		if v >= float64(highest) {
			return Scalar{t, highest}
		}
		return Scalar{t, uint64(max(v, 0))}
	}
	highest >>= 1
	if v >= float64(highest) {
		return Scalar{t, highest}
	}
	return FromBits(t, uint64(int64(max(v, -float64(highest+1)))))
}

// Int converts v to type t. For a narrower integer type it wraps.
func Int(t Type, v int64) Scalar { return Scalar{Int64, uint64(v)}.To(t) }

// Type returns the type of s.
func (s Scalar) Type() Type { return s.typ }

// Bits returns the memory of s, extended with zeros.
func (s Scalar) Bits() uint64 { return s.bits }

// Float64 returns the float64 nearest to s.
func (s Scalar) Float64() float64 {
	switch {
	case s.typ == Float64:
		return math.Float64frombits(s.bits)
	case s.typ == Float32:
		return float64(math.Float32frombits(uint32(s.bits)))
	case s.typ.IsSigned():
		return float64(s.extended())
	case s.typ == Float16:
		return float64(half.Widen16(uint16(s.bits)))
	case s.typ == BFloat16:
		return float64(half.WidenB16(uint16(s.bits)))
	default:
		return float64(s.bits)
	}
}

// Int64 returns s converted to Int64 by the rules of [Scalar.To].
func (s Scalar) Int64() int64 {
	if s.typ.IsFloat() {
		return int64(Float(Int64, s.Float64()).bits)
	}
	return s.extended()
}

// extended returns the integer s in 64 bits. Unlike Int64, it is inlined.
func (s Scalar) extended() int64 {
	if !s.typ.IsSigned() {
		return int64(s.bits)
	}
	unused := uint(64 - 8*s.typ.Size())
	return int64(s.bits<<unused) >> unused
}

// To converts s to type t, as a cast does on every device: to the nearest
// float, from a float as [Float] does, and between integers by wrapping. An integer
// reaches Float16 and BFloat16 by way of Float32.
func (s Scalar) To(t Type) Scalar {
	switch {
	case s.typ == t:
		return s
	case s.typ.IsFloat() || t == Float64:
		return Float(t, s.Float64())
	case !t.IsFloat():
		return FromBits(t, uint64(s.extended()))
	case s.typ.IsSigned(): // not through float64, which would round twice
		return Float(t, float64(float32(s.extended())))
	default:
		return Float(t, float64(float32(s.bits)))
	}
}

// String returns the shortest decimal form that identifies s, or the Float32 that s stores.
func (s Scalar) String() string {
	switch {
	case s.typ.IsFloat():
		return strconv.FormatFloat(s.Float64(), 'g', -1, max(8*s.typ.Size(), 32))
	case s.typ.IsSigned():
		return strconv.FormatInt(s.Int64(), 10)
	default:
		return strconv.FormatUint(s.bits, 10)
	}
}

// As returns s converted to T, by the rules of [Scalar.To].
func As[T Number](s Scalar) T {
	t := TypeOf[T]()
	s = s.To(t)
	if t.IsFloat() {
		return T(s.Float64())
	}
	return T(s.bits)
}
