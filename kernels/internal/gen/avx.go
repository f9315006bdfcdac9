package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// avx is the [instructions] of AVX2 and AVX-512, which avo writes.
type avx struct{ layout }

type instruction = func(...operand.Op)

func (v avx) fresh() value {
	if v.wide() {
		return build.ZMM()
	}
	return build.YMM()
}

// apply returns a new register that is the destination of the instruction f. Its
// operands are in the order of Go's assembler, which is the reverse of Intel's.
func (v avx) apply(f instruction, operands ...operand.Op) value {
	return v.update(v.fresh(), f, operands...)
}

// update is apply for an instruction whose destination exists.
func (v avx) update(d value, f instruction, operands ...operand.Op) value {
	f(append(operands, d)...)
	v.endTurn()
	return d
}

func (v avx) broadcaster() instruction {
	return bySize(v, build.VPBROADCASTB, build.VBROADCASTSS, build.VBROADCASTSD)
}

func (v avx) broadcast(from operand.Op) value { return v.apply(v.broadcaster(), from) }
func (v avx) copy(a operand.Op) value         { return v.apply(build.VMOVUPS, a) }
func (v avx) add(a, b value) value            { return v.apply(pick(v, build.VADDPS, build.VADDPD), b, a) }
func (v avx) sub(a, b value) value            { return v.apply(pick(v, build.VSUBPS, build.VSUBPD), b, a) }
func (v avx) mul(a, b value) value            { return v.apply(pick(v, build.VMULPS, build.VMULPD), b, a) }
func (v avx) div(a, b value) value            { return v.apply(pick(v, build.VDIVPS, build.VDIVPD), b, a) }
func (v avx) and(a, b value) value            { return v.apply(build.VANDPS, b, a) }
func (v avx) or(a, b value) value             { return v.apply(build.VORPS, b, a) }
func (v avx) xor(a, b value) value            { return v.apply(build.VXORPS, b, a) }
func (v avx) neg(a value) value               { return v.xor(a, v.signBit()) }
func (v avx) abs(a value) value               { return v.apply(build.VANDNPS, a, v.signBit()) }
func (v avx) sqrt(a value) value              { return v.apply(pick(v, build.VSQRTPS, build.VSQRTPD), a) }
func (v avx) minLeft(a, b value) value        { return v.apply(pick(v, build.VMINPS, build.VMINPD), a, b) }
func (v avx) maxLeft(a, b value) value        { return v.apply(pick(v, build.VMAXPS, build.VMAXPD), a, b) }

func (v avx) clamp(a value, low, high float64) value {
	return v.maxLeft(v.minLeft(a, v.number(high)), v.number(low))
}

func (v avx) addInts(a, b value) value {
	return v.apply(bySize(v, build.VPADDB, build.VPADDD, build.VPADDQ), b, a)
}

func (v avx) subInts(a, b value) value {
	return v.apply(bySize(v, build.VPSUBB, build.VPSUBD, build.VPSUBQ), b, a)
}

func (v avx) shiftLeft(a value, bits int) value {
	return v.apply(pick(v, build.VPSLLD, build.VPSLLQ), operand.U8(bits), a)
}

func (v avx) shiftRight(a value, bits int) value {
	return v.apply(pick(v, build.VPSRLD, build.VPSRLQ), operand.U8(bits), a)
}

func (v avx) accumulate(sum, a, b value) value {
	return v.update(sum, pick(v, build.VFMADD231PS, build.VFMADD231PD), b, a)
}

func (v avx) deduct(sum, a, b value) value {
	return v.update(sum, pick(v, build.VFNMADD231PS, build.VFNMADD231PD), b, a)
}

func (v avx) multiplyAdd(a, b, c value) value {
	return v.update(a, pick(v, build.VFMADD213PS, build.VFMADD213PD), c, b)
}

func (v avx) multiplySub(a, b, c value) value {
	return v.update(a, pick(v, build.VFMSUB213PS, build.VFMSUB213PD), c, b)
}

func (v avx) round(a value, direction rounding) value {
	mode := [...]uint8{roundDown: 0x9, roundUp: 0xa, roundToZero: 0xb}[direction]
	d := v.fresh()
	if v.wide() {
		pick(v, build.VRNDSCALEPS, build.VRNDSCALEPD)(operand.U8(mode), a, d)
	} else {
		pick(v, build.VROUNDPS, build.VROUNDPD)(operand.U8(mode), a, d)
	}
	return d
}

func (v avx) fold(a value, f func(a, b value) value) value {
	if v.wide() {
		a = f(a, v.apply(build.VSHUFF64X2, operand.U8(0x4e), a, a))
		a = f(a, v.apply(build.VSHUFF64X2, operand.U8(0xb1), a, a))
	} else {
		swapped := v.fresh()
		build.VPERM2F128(operand.U8(1), a, a, swapped)
		a = f(a, swapped)
	}
	a = f(a, v.apply(build.VPERMILPS, operand.U8(0x4e), a))
	if v.cell <= 4 {
		a = f(a, v.apply(build.VPERMILPS, operand.U8(0xb1), a))
	}
	if v.cell == 1 {
		a = f(a, v.apply(build.VPSRLD, operand.U8(16), a))
		a = f(a, v.apply(build.VPSRLD, operand.U8(8), a))
	}
	return a
}

func (v avx) assign(to, a value) { build.VMOVUPS(a, to) }

func (v avx) combineInto(a value, code op.Code, b value) {
	map[op.Code]instruction{
		op.Add: pick(v, build.VADDPS, build.VADDPD),
		op.Mul: pick(v, build.VMULPS, build.VMULPD),
		op.Div: pick(v, build.VDIVPS, build.VDIVPD),
		op.Or:  build.VORPS,
	}[code](b, a, a)
}

func (v avx) inLane(r reg.GPVirtual) value {
	x := build.XMM()
	build.VMOVQ(r, x)
	return x
}

func (v avx) bits(b uint64) value {
	return v.constant(v.broadcaster(), v.data(fmt.Sprintf("bits%x", b), b))
}

func (v avx) factor(from operand.Mem) value    { return v.broadcast(from) }
func (v avx) addMultiple(sum, factor, b value) { v.accumulate(sum, factor, b) }
func (v avx) andNot(a, b value) value          { return v.apply(build.VANDNPS, a, b) }
func (v avx) min(a, b value) value {
	return v.choose(v.compareFloats(unordered, b, b), b, v.minLeft(a, b))
}
func (v avx) max(a, b value) value {
	return v.choose(v.compareFloats(unordered, b, b), b, v.maxLeft(a, b))
}

func (v avx) xorMasked(a, b, bits value) value {
	const truthTable = 0x78
	if v.wide() {
		build.VPTERNLOGD(operand.U8(truthTable), bits, b, a)
		return a
	}
	return v.xor(a, v.and(b, bits))
}

func (v avx) xorThree(a, b, c value) value {
	const truthTable = 0x96
	if v.wide() {
		build.VPTERNLOGD(operand.U8(truthTable), c, b, a)
		return a
	}
	return v.xor(a, v.xor(b, c))
}
