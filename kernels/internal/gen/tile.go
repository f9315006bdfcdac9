package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const tileRows = 6 // simd.TileRows

// tiles writes the product's innermost loop, for each number of vectors in a
// row that the registers can hold, with the last one whole and with it partial.
func (v vector) tiles() {
	for vectors := 1; vectors <= v.bytes/16; vectors++ {
		v.tile(fmt.Sprintf("tile%d", vectors), vectors, false)
		v.tile(fmt.Sprintf("tile%dPartial", vectors), vectors, true)
	}
}

func (v vector) tile(name string, vectors int, partial bool) {
	field := v.begin(name)
	masks := make([]operand.Op, vectors)
	if partial {
		rest := loaded(field(fieldCols))
		build.SUBQ(operand.I8((vectors-1)*v.lanes()), rest)
		masks[vectors-1] = v.firstLanes(rest)
	}

	// Rows past the last repeat it, so that one loop serves short tiles too.
	a, dst := loaded(field(fieldA)), loaded(field(fieldDst))
	var rows [tileRows]operand.Mem
	var sums [tileRows][]value
	var offset reg.GPVirtual
	for i := range rows {
		rows[i] = operand.Mem{Base: a}
		if i > 0 {
			next, step := loaded(operand.I32(0)), loaded(field(fieldA+stride))
			build.CMPQ(field(fieldRows), operand.I8(i))
			build.CMOVQGT(step, next)
			if i > 1 {
				build.ADDQ(offset, next)
			}
			offset, rows[i] = next, rows[i].Idx(next, 1)
		}
		for j := range vectors {
			sums[i] = append(sums[i], v.number(0))
			build.PREFETCHT0(operand.Mem{Base: dst, Disp: j * v.bytes})
		}
		build.ADDQ(field(fieldDst+stride), dst)
	}

	b, left, ahead := loaded(field(fieldB)), loaded(field(fieldDepth)), loaded(field(fieldAhead))
	aStep, bStep, aheadStep := loaded(field(fieldDepthStep)), loaded(field(fieldB+stride)), loaded(field(fieldAheadStep))
	build.Label("step")
	build.PREFETCHT1(operand.Mem{Base: ahead})
	build.ADDQ(aheadStep, ahead)
	right := make([]value, vectors)
	for j := range right {
		right[j] = v.load(operand.Mem{Base: b, Disp: j * v.bytes}, masks[j])
		if j*v.bytes%64 == 0 {
			build.PREFETCHT0(operand.Mem{Base: b, Disp: (8*vectors + j) * v.bytes})
		}
	}
	for i, row := range rows {
		cell := v.broadcast(row)
		for j := range right {
			v.accumulate(sums[i][j], cell, right[j])
		}
	}
	build.ADDQ(aStep, a)
	build.ADDQ(bStep, b)
	build.DECQ(left)
	build.JG(operand.LabelRef("step"))

	dst = loaded(field(fieldDst))
	finish := func(combine func(sum value, to operand.Mem, mask operand.Op) value) {
		for i := range rows {
			for j, sum := range sums[i] {
				to := operand.Mem{Base: dst, Disp: j * v.bytes}
				v.store(to, combine(sum, to, masks[j]), masks[j])
			}
			build.ADDQ(field(fieldDst+stride), dst)
			build.CMPQ(field(fieldRows), operand.I8(i+1))
			build.JLE(operand.LabelRef("done"))
		}
	}
	build.CMPB(field(fieldAccumulate), operand.U8(0))
	build.JNE(operand.LabelRef("accumulate"))
	finish(func(sum value, _ operand.Mem, _ operand.Op) value { return sum })
	build.JMP(operand.LabelRef("done"))
	build.Label("accumulate")
	finish(func(sum value, to operand.Mem, mask operand.Op) value { return v.add(sum, v.load(to, mask)) })
	build.Label("done")
	end()
}
