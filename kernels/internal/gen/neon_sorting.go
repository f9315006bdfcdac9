package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/gen/arm64"
)

func (v neon) blend(a, b value, laneBit int) value {
	const upperWord = math.MaxUint32 << 32
	lanes := map[int][]uint64{4: {upperWord, upperWord}, 8: {0, math.MaxUint64}}[v.laneBytes(laneBit)]
	return v.choose(v.copy(v.data(fmt.Sprint("oddLanes", v.laneBytes(laneBit)), lanes...)), b, a)
}

func (v neon) permute(a value, mask int) value {
	if mask*v.cell&8 != 0 {
		a = v.rotate(a, 8)
	}
	if mask*v.cell&4 != 0 {
		a = v.swapHalves(a)
	}
	return a
}

func (v neon) exchange(a, b value, laneBit int) (value, value) {
	v = v.withCells(v.laneBytes(laneBit))
	return v.apply("trn1", a, b), v.apply("trn2", a, b)
}

func (v neon) arrangements() operand.Mem { return v.partitionTable(1) }

func (v neon) arrange(words value, table, set reg.GPVirtual) value {
	order, arranged := v.copy(operand.Mem{Base: table, Index: set, Scale: 16}), v.fresh()
	v.asm.write(arm64.Writes, "VTBL V{2}.B16, [V{1}.B16], V{0}.B16", arranged, words, order)
	return arranged
}

func (v neon) orLoaded(a value, from operand.Mem) value { return v.or(a, v.copy(from)) }
