package main

import (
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
			c := cast{v.as(op.Float64), v.typ, from}
			c.write(c.newWalk(v.begin(key), 1))
		}
	}
}

// write ends the function. The cells that do not fill a vector go one at a time, which
// spares it a mask for each width.
func (c cast) write(w *walk) {
	defer c.keepConstants()()
	dst, a := w.at(w.rows[0], c.to.Size()), w.at(w.rows[1], c.from.Size())
	step := func(to, cells operand.Mem, n int) {
		c.storeLow(to, c.narrow(c.convert(c.widen(cells, c.from, n)), c.to), n*c.to.Size())
	}
	w.eachRow(func() {
		w.runs(func(i int) {
			step(dst.Offset(i*c.lanes()*c.to.Size()), a.Offset(i*c.lanes()*c.from.Size()), c.lanes())
		})
		w.upTo("vector", w.vectorsEnd, 1, func() {
			w.readAhead(1)
			step(dst, a, c.lanes())
		})
		w.eachLastCell(func() { step(dst, a, 1) })
	})
}

// shifter leaves a small integer that is added to it, also a negative one, in the low bits of the sum.
const shifter = 0x1.8p52

func (c cast) convert(x value) value {
	switch {
	case c.from.IsFloat() == c.to.IsFloat():
		return x
	case c.from.IsFloat() && c.to.Size() == 8:
		return c.truncated(x, c.to)
	case c.from.IsFloat():
		return c.add(c.saturated(x, c.to), c.number(shifter))
	case c.from.Size() < 8:
		return c.sub(c.addInts(x, c.number(shifter)), c.number(shifter))
	case c.to == op.Float32:
		x = c.roundedToOdd(x)
	}
	return c.as(c.from).toFloats(x)
}

// roundedToOdd moves the low bits of integers that float64 cannot hold into one
// higher bit. Then only the conversion from there to float32 rounds.
func (c cast) roundedToOdd(x value) value {
	const lowBits = 1<<11 - 1
	v := integers{c.as(c.from)}
	large := v.compareInts(notEqual, v.shiftRight(v.abs(x), 53), v.number(0))
	marked := v.or(x, v.addInts(v.and(x, v.bits(lowBits)), v.bits(lowBits)))
	return v.choose(large, v.andNot(marked, v.bits(lowBits)), x)
}

// saturated returns the whole part of x within the range of a type of integers, and 0 for NaN.
// The greatest integer of 64 bits comes out as the power of two above it.
func (v vector) saturated(x value, to op.Type) value {
	x = v.where(v.compare(equal, x, x), x)
	return v.round(v.clamp(x, to.Lowest().Float64(), to.Highest().Float64()), roundToZero)
}
