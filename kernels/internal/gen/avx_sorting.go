package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (v avx) blend(a, b value, laneBit int) value {
	dwords := map[int]uint8{4: 0xaa, 8: 0xcc, 16: 0xf0}[v.laneBytes(laneBit)]
	blended := v.fresh()
	build.VPBLENDD(operand.U8(dwords), b, a, blended)
	return blended
}

func (v avx) permute(a value, mask int) value {
	// order is the operand of an instruction that moves four items so.
	order := func(mask int) operand.U8 { return operand.U8(0b11_10_01_00 ^ mask*0b01_01_01_01) }
	dwords := mask * v.cell / 4
	if dwords >= 4 {
		a = v.apply(build.VPERMQ, order(dwords/2), a)
		dwords %= 2
	}
	if dwords != 0 {
		a = v.apply(build.VPSHUFD, order(dwords), a)
	}
	return a
}

func (v avx) exchange(a, b value, laneBit int) (value, value) {
	switch v.laneBytes(laneBit) {
	case 4:
		return v.blend(a, v.permute(b, 1), 0), v.blend(v.permute(a, 1), b, 0)
	case 8:
		return v.apply(build.VPUNPCKLQDQ, b, a), v.apply(build.VPUNPCKHQDQ, b, a)
	default:
		lowHalves, highHalves := v.fresh(), v.fresh()
		build.VPERM2I128(operand.U8(0x20), b, a, lowHalves)
		build.VPERM2I128(operand.U8(0x31), b, a, highHalves)
		return lowHalves, highHalves
	}
}

// arrangements has a byte for each word of 4, which VPERMD takes once it is widened.
func (v avx) arrangements() operand.Mem { return v.partitionTable(4) }

func (v avx) arrange(words value, table, set reg.GPVirtual) value {
	return v.apply(build.VPERMD, words, v.apply(build.VPMOVZXBD, operand.Mem{Base: table, Index: set.As64(), Scale: 8}))
}

func (v avx) orLoaded(a value, from operand.Mem) value { return v.apply(build.VORPS, from, a) }
