package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/internal/kir"
)

// This file has the masks of amd64: opmask registers on AVX-512, and else vectors.

// predicate returns the operand of VCMPPD for a relation.
func predicate(r relation) operand.U8 {
	return [...]operand.U8{equal: 0x00, unordered: 0x03, notEqual: 0x04, less: 0x11, lessOrEqual: 0x12, notLess: 0x15}[r]
}

func (v avx) freshMask() operand.Op {
	if v.wide() {
		return build.K()
	}
	return v.fresh()
}

func (v avx) laneBits(mask operand.Op) reg.GPVirtual {
	bits := build.GP32()
	if v.wide() {
		build.KMOVW(mask, bits)
	} else {
		pick(v, build.VMOVMSKPS, build.VMOVMSKPD)(mask, bits)
	}
	return bits
}

func (v avx) compareFloats(r relation, a, b value) operand.Op {
	mask := v.freshMask()
	pick(v, build.VCMPPS, build.VCMPPD)(predicate(r), b, a, mask)
	return mask
}

func (v avx) choose(mask operand.Op, yes, no value) value {
	if v.wide() {
		// A blend would do, but avo would reserve its register from the function's start.
		d := v.copy(no)
		pick(v, build.VMOVUPS, build.VMOVUPD)(yes, mask, d)
		return d
	}
	d := v.fresh()
	bySize(v, build.VPBLENDVB, build.VBLENDVPS, build.VBLENDVPD)(mask, yes, no, d)
	return d
}

func (v avx) where(mask operand.Op, a value) value {
	if v.wide() {
		return v.load(a, mask)
	}
	return v.apply(build.VANDPS, mask, a)
}

func (v avx) signs(x value) operand.Op {
	if !v.wide() {
		return x
	}
	mask := build.K()
	pick(v, build.VPMOVD2M, build.VPMOVQ2M)(x, mask)
	return mask
}

func (v avx) compareInts(r relation, a, b value) operand.Op {
	if v.wide() {
		compare := pick(v, build.VPCMPUD, build.VPCMPUQ)
		if v.typ.IsSigned() {
			compare = pick(v, build.VPCMPD, build.VPCMPQ)
		}
		mask := build.K()
		compare(predicate(r)&7, b, a, mask) // those bits mean the same for floats
		return mask
	}
	not := func(mask operand.Op) value { return v.xor(mask.(value), v.bits(math.MaxUint64)) }
	switch r {
	case equal:
		return v.apply(bySize(v, build.VPCMPEQB, build.VPCMPEQD, build.VPCMPEQQ), b, a)
	case notEqual:
		return not(v.compareInts(equal, a, b))
	case lessOrEqual:
		return not(v.compareInts(less, b, a))
	}
	if !v.typ.IsSigned() { // AVX2 compares only signed integers
		a, b = v.xor(a, v.signBit()), v.xor(b, v.signBit())
	}
	return v.apply(bySize(v, build.VPCMPGTB, build.VPCMPGTD, build.VPCMPGTQ), a, b)
}

func (v avx) sameBits(a, b value) operand.Op {
	mask := v.freshMask()
	pick(v, build.VPCMPEQD, build.VPCMPEQQ)(b, a, mask)
	return mask
}

func (v avx) greaterSigned(a, b value) operand.Op {
	mask := v.freshMask()
	pick(v, build.VPCMPGTD, build.VPCMPGTQ)(b, a, mask)
	return mask
}

func (v avx) joinMasks(to operand.Op, how kir.Op, a, b operand.Op) operand.Op {
	if v.wide() {
		map[kir.Op]func(a, b, to operand.Op){kir.OpAnd: build.KANDW, kir.OpOr: build.KORW, kir.OpXor: build.KXORW}[how](a, b, to)
	} else {
		map[kir.Op]instruction{kir.OpAnd: build.VANDPS, kir.OpOr: build.VORPS, kir.OpXor: build.VXORPS}[how](a, b, to)
	}
	return to
}

func (v avx) invertMask(to, a operand.Op) operand.Op {
	if v.wide() {
		build.KNOTW(a, to)
	} else {
		build.VXORPS(v.bits(math.MaxUint64), a, to)
	}
	return to
}
