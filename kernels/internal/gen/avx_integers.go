package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func (v avx) negativeBits(a value) value {
	if v.wide() {
		return v.apply(pick(v, build.VPSRAD, build.VPSRAQ), operand.U8(8*v.cell-1), a)
	}
	return v.compareInts(less, a, v.number(0)).(value)
}

func (v avx) toFloats(a value) value {
	f := v.as(pick(v, op.Float32, op.Float64))
	switch {
	case v.wide() && v.typ.IsSigned():
		return v.apply(build.VCVTQQ2PD, a)
	case v.wide():
		return v.apply(pick(f, build.VCVTUDQ2PS, build.VCVTUQQ2PD), a)
	}
	// Each half becomes the low bits of a float, and only their sum is rounded.
	half := 4 * v.cell
	above := math.Ldexp(f.integral(), half)
	if v.typ.IsSigned() { // the upper half is made positive
		above += math.Ldexp(1, 2*half-1)
	}
	high := f.sub(f.xor(f.shiftRight(a, half), f.number(above)), f.number(above+f.integral()))
	return f.add(high, f.or(f.and(a, f.bits(1<<half-1)), f.number(f.integral())))
}

// mulInts puts a product together from those of other widths, where no instruction has it.
func (v avx) mulInts(a, b value) value {
	switch {
	case v.cell == 1: // the even bytes and the odd ones, in words
		evens := v.as(op.Uint32).bits(0x00ff00ff)
		even := v.and(v.apply(build.VPMULLW, b, a), evens)
		return v.or(even, v.apply(build.VPMULLW, v.apply(build.VANDNPS, b, evens), v.apply(build.VPSRLW, operand.U8(8), a)))
	case v.cell == 8 && !v.wide():
		crossed := v.addInts(v.mulHalves(v.swapHalves(a), b), v.mulHalves(a, v.swapHalves(b)))
		return v.addInts(v.mulHalves(a, b), v.shiftLeft(crossed, 32))
	default:
		return v.apply(pick(v, build.VPMULLD, build.VPMULLQ), b, a)
	}
}

func (v avx) minInts(a, b value) value {
	if v.typ.IsSigned() {
		return v.apply(bySize(v, build.VPMINSB, build.VPMINSD, build.VPMINSQ), b, a)
	}
	return v.apply(bySize(v, build.VPMINUB, build.VPMINUD, build.VPMINUQ), b, a)
}

func (v avx) maxInts(a, b value) value {
	if v.typ.IsSigned() {
		return v.apply(bySize(v, build.VPMAXSB, build.VPMAXSD, build.VPMAXSQ), b, a)
	}
	return v.apply(bySize(v, build.VPMAXUB, build.VPMAXUD, build.VPMAXUQ), b, a)
}

func (v avx) wideProduct(x value, multiplier int) value {
	return v.apply(build.VPMULUDQ, v.table(fmt.Sprintf("times%xof", multiplier), func(int) int { return multiplier }), x)
}

func (v avx) swapHalves(x value) value { return v.apply(build.VPSHUFD, operand.U8(0xb1), x) }

func (v avx) joinHalves(low, high value) value {
	const oddWords = 0xaa
	if v.wide() {
		return v.or(v.shiftRight(v.shiftLeft(low, 32), 32), v.shiftLeft(high, 32))
	}
	joined := v.fresh()
	build.VPBLENDD(operand.U8(oddWords), v.shiftLeft(high, 32), low, joined)
	return joined
}

func (v avx) mulHalves(a, b value) value                { return v.apply(build.VPMULUDQ, b, a) }
func (v avx) addTable(a value, table operand.Mem) value { return v.apply(build.VPADDQ, table, a) }
func (v avx) shiftLeftBy(a, counts value) value         { return v.apply(build.VPSLLVQ, counts, a) }
func (v avx) shiftRightBy(a, counts value) value        { return v.apply(build.VPSRLVQ, counts, a) }
func (v avx) shiftWordsSigned(a value, bits int) value {
	return v.apply(build.VPSRAD, operand.U8(bits), a)
}
