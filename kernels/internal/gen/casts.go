package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A cast writes one conversion. Whatever its types, it widens the cells to lanes of 64 bits,
// converts between floats and integers there, and narrows them again.
type cast struct {
	vector   // of float64
	to, from op.Type
}

// casts writes the conversions to v's type, but for those of short.go.
func (v vector) casts() {
	for _, from := range op.Types() {
		key := simd.Key{Kind: simd.KindCast, From: from}
		if from != v.typ && v.needs(key) && !simd.CastsInWords(v.typ, from) {
			c := cast{v.vectorOf(v.level, op.Float64), v.typ, from}
			c.write(c.newWalk(v.begin(key), 1))
		}
	}
}

// write ends the function. The cells that do not fill a vector go one at a time, which
// spares it a mask for each width.
func (c cast) write(w *walk) {
	defer c.keepConstants()()
	dst, a := w.at(w.rows[0], c.to.Size()), w.at(w.rows[1], c.from.Size())
	step := func(to operand.Mem, cells operand.Op, n int) {
		storeLow(to, c.narrow(c.convert(c.widen(cells))), n*c.to.Size())
	}
	w.eachRow(func() {
		w.runs(func(i int) {
			step(dst.Offset(i*c.lanes()*c.to.Size()), a.Offset(i*c.lanes()*c.from.Size()), c.lanes())
		})
		w.upTo("vector", w.vectorsEnd, 1, func() {
			w.readAhead(1)
			step(dst, a, c.lanes())
		})
		w.eachLastCell(func() {
			step(dst, low(c.vectorOf(c.level, c.from).broadcast(a), c.lanes()*c.from.Size()), 1)
		})
	})
}

func (c cast) widen(cells operand.Op) value {
	if c.from.Size() == 8 {
		return c.copy(cells)
	}
	return c.apply(map[op.Type]instruction{
		op.Int8: build.VPMOVSXBQ, op.Uint8: build.VPMOVZXBQ,
		op.Int32: build.VPMOVSXDQ, op.Uint32: build.VPMOVZXDQ,
		op.Float32: build.VCVTPS2PD,
	}[c.from], cells)
}

// narrow returns the cells in the first bytes of a register.
func (c cast) narrow(x value) value {
	// toHalf is apply for an instruction that fills at most half of a vector.
	toHalf := func(f instruction) value {
		half := build.XMM()
		if c.lanes()*c.to.Size() > 16 {
			half = build.YMM()
		}
		f(x, half)
		return half
	}
	switch {
	case c.to.Size() == 8:
		return x
	case c.to == op.Float32 && c.wide():
		return toHalf(build.VCVTPD2PS)
	case c.to == op.Float32:
		return toHalf(build.VCVTPD2PSY)
	case c.wide() && c.to.Size() == 4:
		return toHalf(build.VPMOVQD)
	case c.wide():
		return toHalf(build.VPMOVQB)
	}
	words := c.apply(build.VPERMD, x, c.constant(build.VMOVUPS, c.data("evenWords", 2<<32, 6<<32|4, 0, 0)))
	if c.to.Size() == 4 {
		return words
	}
	return c.apply(build.VPSHUFB, c.bits(0x0c080400), words)
}

// shifter leaves a small integer that is added to it, also a negative one, in the low bits of the sum.
const shifter = 0x1.8p52

func (c cast) convert(x value) value {
	switch {
	case c.from.IsFloat() == c.to.IsFloat():
		return x
	case c.from.IsFloat() && c.to.Size() == 8:
		return c.truncated(x)
	case c.from.IsFloat():
		return c.add(c.saturated(x), c.number(shifter))
	case c.from.Size() < 8:
		return c.sub(c.addInts(x, c.number(shifter)), c.number(shifter))
	case c.to == op.Float32:
		x = c.roundedToOdd(x)
	}
	return integers{c.vectorOf(c.level, c.from)}.toFloats(x)
}

// roundedToOdd moves the low bits of integers that float64 cannot hold into one
// higher bit. Then only the conversion from there to float32 rounds.
func (c cast) roundedToOdd(x value) value {
	const lowBits = 1<<11 - 1
	v := integers{c.vectorOf(c.level, c.from)}
	large := v.relate(notEqual, v.shiftRight(v.abs(x), 53), v.number(0))
	marked := v.or(x, v.addInts(v.and(x, v.bits(lowBits)), v.bits(lowBits)))
	return v.choose(large, v.apply(build.VANDNPS, marked, v.bits(lowBits)), x)
}

// saturated returns the whole part of x within the range of the integers, and 0 for NaN.
// The greatest integer of 64 bits comes out as the power of two above it.
func (c cast) saturated(x value) value {
	x = c.where(c.compare(equal, x, x), x)
	return c.round(c.clamp(x, c.to.Lowest().Float64(), c.to.Highest().Float64()), roundToZero)
}

// truncated converts to integers of 64 bits. AVX2 has no instruction for that, and the one of
// AVX-512 does not saturate. It takes a short way if all lanes fit 32 bits.
func (c cast) truncated(x value) value {
	if !c.to.IsSigned() {
		x = c.maxLeft(x, c.number(0))
	}
	half, convert := build.XMM(), build.VCVTTPD2DQY
	if c.wide() {
		half, convert = build.YMM(), build.VCVTTPD2DQ
	}
	convert(x, half)
	result := c.apply(build.VPMOVSXDQ, half)
	large := c.laneBits(c.compare(notLess, c.abs(x), c.number(0x1p31))) // or NaN
	done := c.label("truncated")
	build.TESTL(large, large)
	build.JZ(operand.LabelRef(done))
	build.VMOVUPS(c.byHalves(c.saturated(x)), result)
	build.Label(done)
	return result
}

// byHalves converts the upper and the lower 32 bits of a saturated x apart.
func (c cast) byHalves(x value) value {
	tooLarge := c.where(c.compare(equal, x, c.number(c.to.Highest().Float64())), c.bits(1))
	high := c.round(c.mul(x, c.number(0x1p-32)), roundDown)
	low := c.naturalsOfFloats(c.deduct(x, high, c.number(0x1p32)))
	high = c.shiftLeft(c.add(high, c.number(shifter)), 32)
	return c.subInts(c.addInts(high, low), tooLarge)
}
