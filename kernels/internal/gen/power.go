package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/chebyshev"
)

// This file has x^y, as e^(y ln x). The product multiplies the error of the logarithm by up
// to 745, so numbers are pairs of a high and a low part. Before the last rounding the error is
// well under half a place, and so a power that the type can hold, such as 3^5, comes out exactly.

// power is the formula of op.Pow.
func (v vector) power() formula {
	usual := v.long(2, 3, binary(func(x, y value) value {
		high, low := v.preciseLn(v.splitNormal(x))
		high, low = v.timesPair(y, high, low)
		return v.preciseExp(v.expRange(high), low)
	}))
	usual.excludes = func(x ...value) operand.Op {
		// Below this exponent, the low part of the product is small even where the high one is clamped.
		limit := v.number(pick(v, 0x1p12, 0x1p30))
		return v.either(v.unusualForLn(x[0]), v.compare(notLess, v.abs(x[1]), limit))
	}
	f := v.long(1, 2, binary(v.anyPower))
	f.shortcut = &usual
	return f
}

// anyPower has the special cases of [math.Pow].
func (v vector) anyPower(x, y value) value {
	high, low := v.preciseLn(v.splitPositive(v.abs(x)))
	high, low = v.timesPair(y, v.lnAtEdges(v.abs(x), high), low)
	clamped := v.expRange(high)
	result := v.preciseExp(clamped, v.where(v.compare(equal, clamped, high), low))

	isOne := v.either(v.compare(equal, y, v.number(0)), v.compare(equal, v.abs(x), v.number(1)))
	result = v.choose(isOne, v.number(1), result)
	hasFraction := func(a value) operand.Op { return v.compare(notEqual, v.round(a, roundDown), a) }
	odd := v.both(v.compare(equal, v.round(y, roundDown), y), hasFraction(v.mul(y, v.number(0.5))))
	result = v.withSign(result, v.where(odd, x))
	negative := v.both(v.compare(less, x, v.number(0)), v.compare(notEqual, x, v.number(math.Inf(-1))))
	return v.choose(v.both(negative, hasFraction(y)), v.number(math.NaN()), result)
}

// preciseLn returns ln(2^e * m), for the parts of [vector.splitNormal]. It sums the series
// 2s + 2s³/3 + ... for s = (m-1)/(m+1), and keeps the rounding errors of s and of
// the first two terms in the low part.
func (v vector) preciseLn(e, m value) (high, low value) {
	f := v.sub(m, v.number(1))
	s := v.div(f, v.add(m, v.number(1)))
	z := v.mul(s, s)

	// What the division left adds rest/(1+s) to the logarithm, and (1-s)(1+1.025z) is near enough.
	rest := v.deduct(v.deduct(v.copy(f), s, v.number(2)), s, f)
	low = v.deduct(rest, rest, s)
	v.accumulate(low, v.mul(low, v.number(1.025)), z)

	// addTerm adds a*factor, which is less than high unless that is 0.
	addTerm := func(a value, factor float64) {
		sum := v.accumulate(v.copy(high), a, v.number(factor))
		low = v.add(low, v.accumulate(v.sub(high, sum), a, v.number(factor)))
		high = sum
	}
	ln2High, ln2Low := v.ln2()
	v.accumulate(low, e, v.number(ln2Low))
	high = v.mul(e, v.number(ln2High))
	addTerm(s, 2)

	twoThirds := pick(v, float64(float32(2.0/3)), 2.0/3)
	v.accumulate(low, v.mul(v.multiplySub(v.copy(s), s, z), s), v.number(twoThirds))
	cube := v.mul(s, z)
	v.accumulate(low, v.multiplySub(s, z, cube), v.number(twoThirds))
	addTerm(cube, twoThirds)

	const largest = (3 - 2*math.Sqrt2) * (3 - 2*math.Sqrt2) // z
	series := chebyshev.Economized(pick(v, 3, 8), 6, 0, largest, func(i int) float64 { return 2 / float64(2*i+5) })
	missing := math.FMA(-3, twoThirds, 2) / 3 // from twoThirds
	v.accumulate(low, cube, v.polynomial(z, append([]float64{missing}, series...)))
	sum := v.add(high, low)
	return sum, v.add(v.sub(high, sum), low)
}

// timesPair returns y * (high + low). It overwrites high.
func (v vector) timesPair(y, high, low value) (product, rest value) {
	product = v.mul(y, high)
	return product, v.accumulate(v.multiplySub(high, y, product), y, low)
}

// preciseExp returns e^(high + low), for a high within [vector.expRange]. It overwrites both.
func (v vector) preciseExp(high, low value) value {
	count, n := v.nearest(high, math.Log2E, 1, 2*v.bias())
	ln2High, ln2Low := v.ln2()
	v.deduct(high, n, v.number(ln2High))
	v.deduct(low, n, v.number(ln2Low))
	r := v.add(high, low)
	lead := v.add(high, v.number(1))
	low = v.add(v.add(v.sub(v.number(1), lead), high), low)
	tail := v.polynomial(r, v.expTail(1))
	y := v.add(lead, v.accumulate(low, v.mul(r, r), tail))
	if v.wide() {
		return avx{v.layout}.scale(y, n)
	}
	first, second := v.factors(count)
	return v.mul(v.mul(y, first), second)
}
