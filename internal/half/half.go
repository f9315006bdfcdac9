// Package half converts between float32 and the two floats of 16 bits, which it takes
// and gives as their bits.
//
// A float16 has 5 bits of exponent and 10 of fraction. A bfloat16 is the upper half of a
// float32. Widening is exact. Rounding goes to the nearest number, and of two to the
// even one. It keeps subnormal numbers, and overflows to an infinity.
package half

import "math"

// Every NaN is rounded to one of these, because devices give their own NaNs different bits.
const (
	NaN16  = 0x7e00
	NaNB16 = 0x7fc0
)

// These describe float16 by the bits of float32. Those who write its rounding for a GPU need them too.
const (
	Dropped     = 13               // bits of the fraction that it lacks
	Rebias      = (127 - 15) << 23 // the difference of their exponents for the same number
	LeastNormal = Rebias + 1<<23   // 2^-14
	Inf16       = 0x7c00           // its own infinity

	// Shifter has float16's least subnormal number as the unit of its last place. So adding
	// it to a smaller number rounds that, and leaves the float16 in the low bits.
	Shifter = 0.5
)

const (
	signBit = 1 << 31
	inf32   = 0x7f800000
)

// Widen16 returns the value of a float16.
func Widen16(h uint16) float32 {
	bits := uint32(int32(int16(h))<<Dropped) &^ (7 << 28) // with the sign, but not its copies
	if h&Inf16 == Inf16 {
		bits |= inf32
	}
	return math.Float32frombits(bits) * 0x1p112 // which makes up for the exponents' biases, in subnormal numbers too
}

// WidenB16 returns the value of a bfloat16.
func WidenB16(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// Round16 returns the float16 nearest to x.
func Round16(x float32) uint16 {
	bits := math.Float32bits(x)
	sign, size := uint16(bits&signBit>>16), bits&^signBit
	switch {
	case size > inf32:
		return NaN16
	case size < LeastNormal:
		return sign | uint16(math.Float32bits(math.Float32frombits(size)+Shifter))
	default:
		return sign | uint16(min(shiftToEven(size-Rebias, Dropped), Inf16))
	}
}

// RoundB16 returns the bfloat16 nearest to x.
func RoundB16(x float32) uint16 {
	bits := math.Float32bits(x)
	if bits&^signBit > inf32 {
		return NaNB16
	}
	return uint16(shiftToEven(bits, 16))
}

// shiftToEven drops the low n bits, and rounds. A carry out of a fraction raises its exponent, as it should.
func shiftToEven(bits uint32, n uint) uint32 { return (bits + 1<<(n-1) - 1 + bits>>n&1) >> n }

// ToOdd returns a float32 that has the same nearest float16 and bfloat16 as x. The float32
// nearest to x may not: it can lie halfway between two of those, where x does not.
func ToOdd(x float64) float32 {
	near := float32(x)
	bits := math.Float32bits(near)
	switch {
	case math.Abs(float64(near)) > math.Abs(x):
		return math.Float32frombits((bits - 1) | 1)
	case math.Abs(float64(near)) < math.Abs(x):
		return math.Float32frombits(bits | 1)
	default:
		return near
	}
}
