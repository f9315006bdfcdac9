package formula

import (
	"math"

	"github.com/daphne-lite/daphne-lite/kernels/internal/chebyshev"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/x86"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func (b *Builder) fractionBits() int { return pick(b, 23, 52) }
func (b *Builder) bias() float64     { return pick(b, 127.0, 1023.0) }

// integral is the least float whose last place is 1. Adding it to a small
// integer leaves that integer in the low bits.
func (b *Builder) integral() float64 { return math.Ldexp(1, b.fractionBits()) }

// ln2 returns ln 2 as a sum, whose high part times any exponent is exact.
func (b *Builder) ln2() (high, low Value) {
	const single, double = 0x1.62ep-1, 0x1.62e42feep-1
	return b.number(pick(b, single, double)), b.number(pick(b, math.Ln2-single, math.Ln2-double))
}

// polynomial returns the sum of coefficients[i] * x^i. It runs the even and the
// odd terms as two chains, to halve the latency.
func (b *Builder) polynomial(x, square Value, coefficients []float64) Value {
	var chains [2]Value
	for i := len(coefficients) - 1; i >= 0; i-- {
		c := b.number(coefficients[i])
		if chains[i%2] != 0 {
			c = b.ternary(x86.MulAdd, chains[i%2], square, c)
		}
		chains[i%2] = c
	}
	return b.accumulate(chains[0], chains[1], x)
}

// splitExp returns the n and the small q for which e^x = 2^n * (1 + q), where n is
// a multiple of 1/steps. The low bits of count hold the integer (n + offset) * steps.
func (b *Builder) splitExp(x Value, steps, offset float64) (count, n, q Value) {
	shift := b.number(1.5*b.integral()/steps + offset)
	count = b.accumulate(shift, x, b.number(math.Log2E))
	n = b.sub(count, shift)
	high, low := b.ln2()
	r := b.deduct(b.deduct(x, n, high), n, low)
	terms := map[float64]int{1: pick(b, 5, 10), 16: pick(b, 2, 6)}[steps]
	limit := math.Ln2 / 2 / steps // of |r|
	square := b.mul(r, r)
	tail := b.polynomial(r, square, chebyshev.Economized(terms, cancelledTerms, -limit, limit, func(i int) float64 { return 1 / math.Gamma(float64(i+3)) }))
	return count, n, b.accumulate(r, square, tail)
}

// sixteenthPower looks up 2^(i/16) for the i in the low four bits of count.
func (b *Builder) sixteenthPower(count Value) Value {
	from := func(first int) Value {
		return b.table(func(lane int) uint64 { return b.bitsOf(sixteenthPowers()[first+lane]) })
	}
	if b.typ == op.Float32 {
		return b.binary(x86.Permute, count, from(0))
	}
	return b.ternary(x86.PermuteTwo, count, from(0), from(8))
}

// splitNormalExp returns the power of two and the small q for which e^x = power * (1 + q),
// if that is a normal number.
func (b *Builder) splitNormalExp(x Value) (power, q Value) {
	count, _, q := b.splitExp(x, 1, b.bias())
	return b.shiftLeft(count, b.fractionBits()), q
}

func (b *Builder) exp(x Value) Value {
	if b.Doubt != nil && !b.wide() {
		// As integers, this sum is negative if x is too large or NaN. Unlike a comparison, it leaves the multipliers free.
		b.Doubt(b.addInts(b.abs(x), b.bits(1<<(8*b.typ.Size()-1)-b.bitsOf(pick(b, 86.0, 707.0)))))
		power, q := b.splitNormalExp(x)
		return b.accumulate(power, power, q)
	}
	counts := b.compare(notLess, x, b.number(pick(b, -104.0, -746.0))) // the others would underflow, which is slow
	x = b.minLeft(x, b.number(pick(b, 89.0, 710.0)))
	if b.wide() {
		count, n, q := b.splitExp(x, 16, 0)
		root := b.sixteenthPower(count)
		return b.binary(x86.Scale, b.where(counts, b.accumulate(root, root, q)), n) // it scales by 2^floor(n)
	}
	count, _, q := b.splitExp(b.maxLeft(x, b.number(pick(b, -105.0, -746.0))), 1, 2*b.bias())
	// 2^n is applied as two factors, since it need not be a normal number itself.
	half := b.shiftRight(count, 1)
	first := b.shiftLeft(half, b.fractionBits())
	return b.mul(b.accumulate(first, first, q), b.where(counts, b.shiftLeft(b.subInts(count, half), b.fractionBits())))
}

// sigmoid is irmath's formula around the faster exp of this file.
func (b *Builder) sigmoid(x Value) Value {
	e := b.exp(b.or(x, b.signBit()))
	return b.div(b.choose(b.Negative(x), e, b.number(1)), b.add(e, b.number(1)))
}

// tanh is t/(t+2) for t = e^(2|x|) - 1, with the sign of x.
func (b *Builder) tanh(x Value) Value {
	a := b.minLeft(b.abs(x), b.number(20))
	power, q := b.splitNormalExp(b.add(a, a))
	t := b.accumulate(b.sub(power, b.number(1)), power, q)
	return b.xor(b.div(t, b.add(t, b.number(2))), b.and(x, b.signBit()))
}

// erf is irmath's formula around the faster exp of this file.
func (b *Builder) erf(x Value) Value {
	limit, coefficients := irmath.ErfFit(irmath.Type(b.typ))
	a := b.minLeft(b.abs(x), b.number(limit))
	t := b.accumulate(a, a, b.polynomial(a, b.mul(a, a), coefficients))
	power, q := b.splitNormalExp(b.neg(t))
	return b.xor(b.deduct(b.sub(b.number(1), power), power, q), b.and(x, b.signBit()))
}

func (b *Builder) ln(x Value) Value {
	if b.wide() { // these instructions also deal with zero, infinity, NaN and subnormal numbers
		const aroundOneOrNaN = 0xf // in [0.75, 1.5), or NaN if x is negative
		m := b.unary(x86.Mantissa, x, aroundOneOrNaN)
		return b.lnOfParts(b.sub(b.unary(x86.Exponent, x, 0), b.unary(x86.Exponent, m, 0)), m)
	}
	if b.Doubt != nil {
		// As integers, x + least is negative for infinity and NaN, and x - least for zero and
		// subnormal numbers. For a negative x, one of them is.
		least := b.bits(1 << b.fractionBits())
		b.Doubt(b.or(b.addInts(x, least), b.subInts(x, least)))
		return b.lnOfNormal(x, b.number(b.integral()+b.bias()))
	}
	const lift = 60 // makes a subnormal number normal
	tiny := b.compare(less, x, b.number(math.Ldexp(2, -int(b.bias()))))
	y := b.lnOfNormal(b.choose(tiny, b.mul(x, b.number(1<<lift)), x), b.add(b.where(tiny, b.number(lift)), b.number(b.integral()+b.bias())))
	y = b.choose(b.compare(notLess, x, b.number(math.Inf(1))), x, y)
	y = b.choose(b.Negative(x), b.number(math.NaN()), y)
	return b.choose(b.compare(equal, x, b.number(0)), b.number(math.Inf(-1)), y)
}

// lnOfNormal returns ln x for a positive, normal x, which it takes apart by its bits.
// bias is what to subtract from the exponent's field, plus [Builder.integral].
func (b *Builder) lnOfNormal(x, bias Value) Value {
	root := b.bitsOf(math.Sqrt2 / 2)
	bits := b.addInts(x, b.bits(b.bitsOf(1)-root))
	e := b.sub(b.xor(b.shiftRight(bits, b.fractionBits()), b.number(b.integral())), bias)
	return b.lnOfParts(e, b.addInts(b.and(bits, b.bits(1<<b.fractionBits()-1)), b.bits(root)))
}

// lnOfParts returns ln(2^e * m), for an m from 0.7 to 1.5. It sums the series of
// 2 atanh(s), for m = 1+f and s = f/(2+f).
func (b *Builder) lnOfParts(e, m Value) Value {
	f := b.sub(m, b.number(1))
	s := b.div(f, b.add(m, b.number(1)))
	z := b.mul(s, s)
	series := b.polynomial(z, b.mul(z, z), chebyshev.Economized(pick(b, 3, 8), cancelledTerms, 0, 0.04, func(i int) float64 { return 2 / float64(2*i+3) }))
	high, low := b.ln2()
	y := b.add(f, b.deduct(b.mul(e, low), s, b.deduct(f, z, series)))
	return b.accumulate(y, e, high)
}

// roundAway rounds halves away from zero.
func (b *Builder) roundAway(x Value) Value {
	a := b.abs(x)
	whole := b.round(a, roundDown)
	up := b.truth(b.compare(lessOrEqual, b.number(0.5), b.sub(a, whole)))
	return b.xor(b.add(whole, up), b.and(x, b.signBit()))
}

func (b *Builder) sign(x Value) Value {
	unit := b.where(b.nonZero(x), b.xor(b.and(x, b.signBit()), b.number(1)))
	return b.choose(b.isNaN(x), x, unit)
}
