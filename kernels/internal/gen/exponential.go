package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/chebyshev"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
)

// This file has exp, ln and the functions that are little more than those. Package formula
// writes them at run time too, and the tests of package jit hold the two to the same bits.

func (v layout) fractionBits() int { return pick(v, 23, 52) }
func (v vector) bias() float64     { return pick(v, 127.0, 1023.0) }

// integral is the least float whose last place is 1. Adding it to a small
// integer leaves that integer in the low bits.
func (v layout) integral() float64 { return math.Ldexp(1, v.fractionBits()) }

// nearest returns the multiple n of 1/steps that is nearest to x * factor. The low bits
// of count hold the integer (n + offset) * steps.
func (v vector) nearest(x value, factor, steps, offset float64) (count, n value) {
	shift := v.number(1.5*v.integral()/steps + offset)
	count = v.accumulate(v.copy(shift), x, v.number(factor))
	return count, v.sub(count, shift)
}

// ln2 returns ln 2 as a sum, whose high part times any exponent is exact.
func (v vector) ln2() (high, low float64) {
	const single, double = 0x1.62ep-1, 0x1.62e42feep-1
	return pick(v, single, double), pick(v, math.Ln2-single, math.Ln2-double)
}

// expTail returns the coefficients of (e^r - 1 - r) / r², for |r| up to half of ln 2 / steps.
func (v vector) expTail(steps float64) []float64 {
	terms := map[float64]int{1: pick(v, 5, 10), 16: pick(v, 2, 6)}[steps]
	limit := math.Ln2 / 2 / steps
	return chebyshev.Economized(terms, 6, -limit, limit, func(i int) float64 { return 1 / factorial(i+2) })
}

// splitExp returns the n and the small q for which e^x = 2^n * (1 + q). For the
// rest, see [vector.nearest].
func (v vector) splitExp(x value, steps, offset float64) (count, n, q value) {
	count, n = v.nearest(x, math.Log2E, steps, offset)
	high, low := v.ln2()
	r := v.deduct(v.deduct(v.copy(x), n, v.number(high)), n, v.number(low))
	square := v.mul(r, r)
	return count, n, v.accumulate(r, square, v.evenAndOdd(r, square, v.expTail(steps)))
}

// expRange clamps x to a range at whose ends e^x is already 0 and infinite.
func (v vector) expRange(x value) value {
	return v.clamp(x, pick(v, -105.0, -746.0), pick(v, 89.0, 710.0))
}

// factors returns 2^n as a product, since it need not be a normal number itself. The
// offset of the count is twice the bias.
func (v vector) factors(count value) (first, second value) {
	half := v.shiftRight(count, 1)
	return v.shiftLeft(half, v.fractionBits()), v.shiftLeft(v.subInts(count, half), v.fractionBits())
}

// exp puts 0 in place of a result that is sure to be 0, as is that of a masked score. If it were left
// to underflow, Intel's processors would take a hundred cycles over it.
func (v vector) exp(x value) value {
	counts := v.compare(notLess, x, v.number(pick(v, -104.0, -746.0)))
	if v.wide() {
		count, n, q := v.splitExp(v.minLeft(x, v.number(pick(v, 89.0, 710.0))), 16, 0)
		root := avx{v.layout}.sixteenthPower(count)
		return avx{v.layout}.scale(v.where(counts, v.accumulate(root, root, q)), n)
	}
	count, _, q := v.splitExp(v.expRange(x), 1, 2*v.bias())
	first, second := v.factors(count)
	return v.mul(v.accumulate(first, first, q), v.where(counts, second))
}

// exponential is the formula of op.Exp. Where the result is a normal number, the levels
// without AVX-512 need no clamp and only one factor.
func (v vector) exponential() formula {
	if v.wide() {
		return formula{of: unary(v.exp).of, abreast: 2}
	}
	usual := v.long(3, 4, unary(func(x value) value {
		count, _, q := v.splitExp(x, 1, v.bias())
		factor := v.shiftLeft(count, v.fractionBits())
		return v.accumulate(factor, factor, q)
	}))
	usual.excludes = func(x ...value) operand.Op { return v.compare(notLess, v.abs(x[0]), v.number(pick(v, 86.0, 707.0))) }
	f := v.long(2, 2, unary(v.exp))
	f.shortcut = &usual
	return f
}

// sigmoid is irmath's formula around the faster exp of this file.
func (v vector) sigmoid(x value) value {
	e := v.exp(v.or(x, v.signBit()))
	return v.div(v.choose(v.compare(less, x, v.number(0)), e, v.number(1)), v.add(e, v.number(1)))
}

// tanh is t/(t+2) for t = e^(2|x|) - 1, with the sign of x.
func (v vector) tanh(x value) value {
	a := v.minLeft(v.abs(x), v.number(20))
	count, _, q := v.splitExp(v.add(a, a), 1, v.bias())
	scale := v.shiftLeft(count, v.fractionBits())
	t := v.accumulate(v.sub(scale, v.number(1)), scale, q)
	return v.withSign(v.div(t, v.add(t, v.number(2))), x)
}

// erf is irmath's formula around the faster exp of this file.
func (v vector) erf(x value) value {
	limit, coefficients := irmath.ErfFit(irmath.Type(v.typ))
	a := v.minLeft(v.abs(x), v.number(limit))
	t := v.accumulate(v.copy(a), a, v.evenAndOdd(a, v.mul(a, a), coefficients))
	count, _, q := v.splitExp(v.neg(t), 1, v.bias())
	scale := v.shiftLeft(count, v.fractionBits())
	return v.withSign(v.deduct(v.sub(v.number(1), scale), scale, q), x)
}

// logarithm is the formula of op.Ln.
func (v vector) logarithm() formula {
	if v.wide() {
		return formula{abreast: 2, of: func(x ...value) value { return v.lnOfParts(avx{v.layout}.splitAny(x[0])) }}
	}
	usual := v.long(2, 4, unary(func(x value) value { return v.lnOfParts(v.splitNormal(x)) }))
	usual.excludes = func(x ...value) operand.Op { return v.unusualForLn(x[0]) }
	f := v.long(1, 1, unary(func(x value) value { return v.lnAtEdges(x, v.lnOfParts(v.splitPositive(x))) }))
	f.shortcut = &usual
	return f
}

// unusualForLn returns the lanes that are not positive, finite and normal. On AVX2 only
// their sign bits count.
func (v vector) unusualForLn(x value) operand.Op {
	least := v.bits(1 << v.fractionBits())
	// As integers, x + least is negative for infinity and NaN, and x - least for zero and
	// subnormal numbers. For a negative x, one of them is.
	return v.signs(v.or(v.addInts(x, least), v.subInts(x, least)))
}

// splitNormal returns the integer e, and the m within a factor √2 of 1, for which a
// positive, normal x is 2^e * m.
func (v vector) splitNormal(x value) (e, m value) {
	root := v.bitsOf(math.Sqrt2 / 2)
	bits := v.addInts(x, v.bits(v.bitsOf(1)-root))
	e = v.sub(v.or(v.shiftRight(bits, v.fractionBits()), v.number(v.integral())), v.number(v.integral()+v.bias()))
	return e, v.addInts(v.and(bits, v.bits(1<<v.fractionBits()-1)), v.bits(root))
}

// splitPositive is splitNormal for subnormal numbers too.
func (v vector) splitPositive(x value) (e, m value) {
	const lift = 60 // makes a subnormal number normal
	tiny := v.compare(less, x, v.number(math.Ldexp(2, -int(v.bias()))))
	lifted := v.where(tiny, v.number(lift))
	e, m = v.splitNormal(v.mul(x, v.choose(tiny, v.number(1<<lift), v.number(1))))
	return v.sub(e, lifted), m
}

// lnAtEdges returns y where x is positive and finite, and ln x elsewhere.
func (v vector) lnAtEdges(x, y value) value {
	y = v.choose(v.compare(notLess, x, v.infinity()), x, y)
	y = v.choose(v.compare(less, x, v.number(0)), v.number(math.NaN()), y)
	return v.choose(v.compare(equal, x, v.number(0)), v.number(math.Inf(-1)), y)
}

// lnOfParts returns ln(2^e * m), for an m from 0.7 to 1.5. It sums the series of
// 2 atanh(s), for m = 1+f and s = f/(2+f).
func (v vector) lnOfParts(e, m value) value {
	f := v.sub(m, v.number(1))
	s := v.div(f, v.add(m, v.number(1)))
	z := v.mul(s, s)
	series := v.evenAndOdd(z, v.mul(z, z), chebyshev.Economized(pick(v, 3, 8), 6, 0, 0.04, func(i int) float64 { return 2 / float64(2*i+3) }))
	gap := v.multiplySub(series, z, f)
	high, low := v.ln2()
	y := v.add(f, v.multiplyAdd(gap, s, v.mul(e, v.number(low))))
	return v.accumulate(y, e, v.number(high))
}
