package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the instructions of amd64 that move cells between lanes.

func (v avx) unzip(a, b value) []value {
	if v.typ == op.Float64 {
		return []value{v.apply(build.VUNPCKLPD, b, a), v.apply(build.VUNPCKHPD, b, a)}
	}
	return []value{v.apply(build.VSHUFPS, operand.U8(0x88), b, a), v.apply(build.VSHUFPS, operand.U8(0xdd), b, a)}
}

func (v avx) reorderUnzipped(x value) value {
	if v.wide() {
		return v.apply(build.VPERMPD, x, v.copy(v.table("evensFirst", func(i int) int { return i%4*2 + i/4 })))
	}
	return v.apply(build.VPERMPD, operand.U8(0xd8), x)
}

func (v avx) loadSides(first, second operand.Mem) []value {
	halves := v.fresh()
	if v.cell == 1 {
		build.VMOVQ(first, halves.AsX())
		build.VMOVHPS(second, halves.AsX(), halves.AsX())
		return []value{v.update(halves, build.VPMOVZXBW, halves.AsX())}
	}
	build.VBROADCASTF128(first, halves)
	build.VINSERTF128(operand.U8(1), second, halves, halves)
	return []value{halves}
}

func (v avx) packBytes(x value) value {
	return v.apply(build.VPERMQ, operand.U8(0x08), v.apply(build.VPACKUSWB, x, x))
}

func (v avx) mixedEvens(low, high operand.Mem) value {
	// Each half gets the even cells of that half of low, and then the odd ones of high.
	mixed := v.fresh()
	pick(v, build.VSHUFPS, build.VSHUFPD)(pick[operand.U8](v, 0b11_01_10_00, 0b1010), high, v.copy(low), mixed)
	return mixed
}

func (v avx) interleave(a, b value, half int) value {
	pair := [...]instruction{build.VPUNPCKLWD, build.VPUNPCKHWD}
	switch {
	case v.typ == op.Uint64:
		pair = [...]instruction{build.VPUNPCKLQDQ, build.VPUNPCKHQDQ}
	case v.cell > 2:
		pair = [...]instruction{pick(v, build.VUNPCKLPS, build.VUNPCKLPD), pick(v, build.VUNPCKHPS, build.VUNPCKHPD)}
	}
	return v.apply(pair[half], b, a)
}

// mix swaps the middle two quarters of a vector.
func (v avx) mix(x operand.Op) value { return v.apply(build.VPERMPD, operand.U8(0b11_01_10_00), x) }

func (v avx) addToAlternate(cells operand.Mem, mixed value, parity int) value {
	old, sum := v.copy(cells), v.fresh()
	lanes := operand.U8(0b01010101 << parity)
	pick(v, build.VBLENDPS, build.VBLENDPD)(lanes, v.add(old, v.interleave(mixed, mixed, parity)), old, sum)
	return sum
}
