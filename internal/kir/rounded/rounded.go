// Package rounded gives a kernel correctly rounded quotients and square roots on a device
// that has only rough ones.
//
// Vulkan lets a float32 quotient be off by 2.5 units of the last place, promises no more bits
// of a float64 one, and promises nothing for a very large or very small divisor. So the device
// is asked only for a float32 estimate, of numbers near 1. The rest is done with the
// significands as integers, which is exact whether or not Fma is fused.
package rounded

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/kir"
)

type value = kir.Value

// Kernel returns k with each division of floats and each square root written out.
func Kernel(k *kir.Kernel) *kir.Kernel {
	return kir.Rewrite(k, func(b *kir.Builder, in kir.Instr) (value, bool) {
		switch {
		case in.Op == kir.OpDiv && in.Type.IsFloat():
			return formatOf(b, in.Type).quotient(in.A, in.B), true
		case in.Op == kir.OpSqrt:
			return formatOf(b, in.Type).root(in.A), true
		default:
			return 0, false
		}
	})
}

// A format writes code for one floating-point type.
type format struct {
	*kir.Builder
	t        kir.Type
	word     kir.Type // the signed integer of the same size
	fraction int      // the number of bits after the binary point
	bias     int      // of the exponent
}

func formatOf(b *kir.Builder, t kir.Type) format {
	if t == kir.F32 {
		return format{b, t, kir.I32, 23, 127}
	}
	return format{b, t, kir.I64, 52, 1023}
}

func (f format) num(x float64) value  { return f.Float(f.t, x) }
func (f format) bits(x value) value   { return f.Bitcast(f.word, x) }
func (f format) single(x value) value { return f.Convert(kir.F32, x) }

// unit returns the significand of 1.
func (f format) unit() value { return f.Int(f.word, 1<<f.fraction) }

// withSignOf returns the float that has the bits of a magnitude, and the top bit of sign.
func (f format) withSignOf(magnitude, sign value) value {
	return f.Bitcast(f.t, f.Or(magnitude, f.And(sign, f.bits(f.num(math.Copysign(0, -1))))))
}

// The parts of a number. Its magnitude is mantissa * 2^exponent if it is ordinary.
type parts struct {
	mantissa    value // a float from 1 up to 2
	significand value // the same in units of the last place, as a word
	exponent    value // an I32
	ordinary    value // whether the number is neither 0, infinite nor NaN
}

func (f format) split(x value) parts {
	size := f.Abs(x)
	subnormal := f.Lt(size, f.num(math.Ldexp(1, 1-f.bias)))
	normal := f.bits(f.Select(subnormal, f.Mul(size, f.num(math.Ldexp(1, f.fraction))), size))
	field := f.And(f.Convert(kir.I32, f.Shr(normal, f.fraction)), f.Int(kir.I32, 2*f.bias+1))
	fraction := f.And(normal, f.Int(f.word, 1<<f.fraction-1))
	return parts{
		mantissa:    f.Bitcast(f.t, f.Or(fraction, f.bits(f.num(1)))),
		significand: f.Or(fraction, f.unit()),
		exponent:    f.Sub(field, f.Select(subnormal, f.Like(field, f.bias+f.fraction), f.Like(field, f.bias))),
		ordinary:    f.And(f.Lt(f.Like(field, 0), field), f.Le(field, f.Like(field, 2*f.bias))),
	}
}

// doubledIf returns the mantissa and the significand of p, or twice them.
func (f format) doubledIf(cond value, p parts) (mantissa, significand value) {
	return f.Select(cond, f.Add(p.mantissa, p.mantissa), p.mantissa), f.Select(cond, f.Shl(p.significand, 1), p.significand)
}

// inUnits returns a float from about 1 to about 2 in units of the last place. Just outside of
// that range it is off by a few more units, which the remainder puts right like any other error.
func (f format) inUnits(x value) value {
	return f.Add(f.Sub(f.bits(x), f.bits(f.num(1))), f.unit())
}

// correction returns the word that is within 0.51 of remainder * factor / 2^fraction, which
// is small. The factor is a float32.
func (f format) correction(remainder, factor value) value {
	const kept = 12 // bits after the binary point
	leading := f.single(f.Convert(kir.I32, f.Shr(remainder, f.fraction-kept)))
	scaled := f.Convert(kir.I32, f.Mul(leading, factor))
	return f.Convert(f.word, f.Shr(f.Plus(scaled, 1<<(kept-1)), kept))
}

func (f format) quotient(x, y value) value {
	above, below := f.split(x), f.split(y)
	less := f.Lt(above.mantissa, below.mantissa)
	mantissa, dividend := f.doubledIf(less, above)
	exponent := f.Sub(f.Sub(above.exponent, below.exponent), f.Convert(kir.I32, less))

	rough := f.Div(f.Float(kir.F32, 1), f.single(below.mantissa))
	reciprocal := f.Convert(f.t, rough)
	if f.t == kir.F64 {
		for range 2 { // each of Newton's steps doubles the bits that are right
			reciprocal = f.Fma(f.Fma(f.Neg(below.mantissa), reciprocal, f.num(1)), reciprocal, reciprocal)
		}
	}

	// Both terms overflow, but their difference does not, so its low bits are all of it.
	remainderOf := func(q value) value { return f.Sub(f.Shl(dividend, f.fraction), f.Mul(q, below.significand)) }
	q := f.inUnits(f.Mul(mantissa, reciprocal))
	q = f.Add(q, f.correction(remainderOf(q), rough))
	remainder := remainderOf(q)

	// The quotient is within one unit of q, and is never halfway between two units.
	// In quarters of a unit, it lies in a half that an odd number of them stands for.
	zero := f.Int(f.word, 0)
	beyondHalf := f.Lt(below.significand, f.Shl(f.Max(remainder, f.Sub(zero, remainder)), 1))
	distance := f.Select(beyondHalf, f.Like(q, 3), f.Convert(f.word, f.Ne(remainder, zero)))
	quarters := f.Add(f.Shl(q, 2), f.Select(f.Lt(remainder, zero), f.Sub(zero, distance), distance))

	result := f.withSignOf(f.join(quarters, exponent), f.Xor(f.bits(x), f.bits(y)))
	return f.Select(f.And(above.ordinary, below.ordinary), result, f.Mul(x, f.crudeReciprocal(y, below.ordinary)))
}

// crudeReciprocal returns 1 / y, but for an ordinary y only its sign. That is all that
// a quotient depends on if either operand is not ordinary.
func (f format) crudeReciprocal(y, ordinary value) value {
	size, infinity := f.Abs(y), f.num(math.Inf(1))
	extreme := f.Select(f.Eq(size, infinity), f.num(0), f.Select(f.Lt(size, infinity), infinity, size))
	return f.withSignOf(f.bits(f.Select(ordinary, f.num(1), extreme)), f.bits(y))
}

// join returns the bits of the float that is nearest to a mantissa times 2^exponent. The
// mantissa comes in quarters of the last place. A tie goes to the even neighbour.
func (f format) join(quarters, exponent value) value {
	field := f.Plus(exponent, f.bias)
	one := f.Like(field, 1)
	lost := f.Min(f.Max(f.Sub(one, field), f.Like(field, 0)), f.Like(field, f.fraction+2)) // bits, in a subnormal result
	shift := f.Bitcast(kir.U32, f.Plus(lost, 2))
	odd := f.And(f.ShrBy(quarters, shift), f.Int(f.word, 1))
	belowHalf := f.Plus(f.ShlBy(f.Int(f.word, 1), f.Plus(shift, -1)), -1)
	significand := f.ShrBy(f.Add(quarters, f.Add(belowHalf, odd)), shift)

	// The leading bit of the significand adds one to the field, and a carry out of it another.
	bits := f.Add(f.Shl(f.Convert(f.word, f.Sub(f.Max(field, one), one)), f.fraction), significand)
	return f.Select(f.Lt(f.Like(field, 2*f.bias), field), f.bits(f.num(math.Inf(1))), bits)
}

func (f format) root(x value) value {
	p := f.split(x)
	odd := f.Ne(f.And(p.exponent, f.Int(kir.I32, 1)), f.Int(kir.I32, 0))
	mantissa, square := f.doubledIf(odd, p)

	rough := f.Sqrt(f.single(mantissa))
	slope := f.Div(f.Float(kir.F32, 0.5), rough)
	estimate := f.Convert(f.t, rough)
	if f.t == kir.F64 {
		for range 2 { // each step adds as many bits as the slope has
			estimate = f.Fma(f.Fma(f.Neg(estimate), estimate, mantissa), f.Convert(f.t, slope), estimate)
		}
	}

	remainderOf := func(q value) value { return f.Sub(f.Shl(square, f.fraction), f.Mul(q, q)) }
	q := f.inUnits(estimate)
	q = f.Add(q, f.correction(remainderOf(q), slope))

	// The square of q ± 1/2 is q*q ± q + 1/4.
	remainder := remainderOf(q)
	tooLow, tooHigh := f.Lt(q, remainder), f.Le(remainder, f.Sub(f.Int(f.word, 0), q))
	q = f.Sub(f.Add(q, f.Convert(f.word, tooLow)), f.Convert(f.word, tooHigh))

	field := f.Convert(f.word, f.Plus(f.Shr(p.exponent, 1), f.bias-1)) // to which the leading bit of q adds one
	result := f.Select(p.ordinary, f.Bitcast(f.t, f.Add(f.Shl(field, f.fraction), q)), x)
	return f.Select(f.Lt(x, f.num(0)), f.num(math.NaN()), result)
}
