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
	most := v.bytes / 16
	for vectors := 1; vectors <= most; vectors++ {
		v.newTile(fmt.Sprintf("tile%d", vectors), vectors, false).plain()
		v.newTile(fmt.Sprintf("tile%dPartial", vectors), vectors, true).plain()
	}
	v.newTile("tilePacked", most, false).packed()
}

// A tile is a function that keeps a block of sums in registers, and moves it
// along the rows of Dst.
type tile struct {
	vector
	field func(int) operand.Mem
	masks []operand.Op // by vector
	rows  [tileRows]operand.Mem
	sums  [tileRows][]value

	a, aStep, col reg.GPVirtual
}

func (v vector) newTile(name string, vectors int, partial bool) *tile {
	t := &tile{vector: v, field: v.begin(name), masks: make([]operand.Op, vectors), a: build.GP64()}
	if partial {
		rest := loaded(t.field(fieldCols))
		build.SUBQ(operand.I8((vectors-1)*v.lanes()), rest)
		t.masks[vectors-1] = v.firstLanes(rest)
	}
	// Rows past the last repeat it, so that one loop serves short tiles too.
	t.rows[0] = operand.Mem{Base: t.a}
	for i := 1; i < tileRows; i++ {
		offset := loaded(operand.I32(0))
		build.CMPQ(t.field(fieldRows), operand.I8(i))
		build.CMOVQGT(t.field(fieldA+stride), offset)
		if i > 1 {
			build.ADDQ(t.rows[i-1].Index, offset)
		}
		t.rows[i] = t.rows[0].Idx(offset, 1)
	}
	t.aStep, t.col = loaded(t.field(fieldDepthStep)), loaded(operand.I32(0))
	return t
}

// plain ends the function for a B of any stride.
func (t *tile) plain() {
	ahead, aheadStep, bStep := loaded(t.field(fieldAhead)), loaded(t.field(fieldAheadStep)), loaded(t.field(fieldB+stride))
	t.eachBlock(func() {
		b, left := t.atCol(fieldB), loaded(t.field(fieldDepth))
		build.Label("step")
		build.PREFETCHT1(operand.Mem{Base: ahead})
		build.ADDQ(aheadStep, ahead)
		t.step(operand.Mem{Base: b})
		build.ADDQ(bStep, b)
		build.DECQ(left)
		build.JG(operand.LabelRef("step"))
	})
}

// packed ends the function for a B in panels. Beside each panel it asks the cache
// for one more of the rows of A that come next.
func (t *tile) packed() {
	const unrolled = 4
	b, below, width := loaded(t.field(fieldB)), build.GP64(), len(t.masks)*t.bytes
	build.IMUL3Q(operand.U8(tileRows), t.field(fieldA+stride), below)
	t.eachBlock(func() {
		left := loaded(t.field(fieldDepth))
		for _, steps := range []int{unrolled, 1} {
			loop, test := t.label("steps"), t.label("test")
			build.JMP(operand.LabelRef(test))
			build.Label(loop)
			build.PREFETCHT1(operand.Mem{Base: t.a, Index: below, Scale: 1})
			for i := range steps {
				t.step(operand.Mem{Base: b, Disp: i * width})
			}
			build.ADDQ(operand.I32(steps*width), b)
			build.Label(test)
			build.SUBQ(operand.I8(steps), left)
			build.JGE(operand.LabelRef(loop))
			build.ADDQ(operand.I8(steps), left)
		}
		build.ADDQ(t.field(fieldA+stride), below)
	})
}

// atCol returns the address of the present column in an operand's first row.
func (t *tile) atCol(field int) reg.GPVirtual {
	first := loaded(t.field(field))
	build.LEAQ(operand.Mem{Base: first, Index: t.col, Scale: uint8(t.cell)}, first)
	return first
}

// step adds the product of the next column of A and the row b.
func (t *tile) step(b operand.Mem) {
	right := make([]value, len(t.masks))
	for j, mask := range t.masks {
		right[j] = t.load(b.Offset(j*t.bytes), mask)
		if j*t.bytes%64 == 0 {
			build.PREFETCHT0(b.Offset((8*len(right) + j) * t.bytes))
		}
	}
	for i, row := range t.rows {
		cell := t.broadcast(row)
		for j := range right {
			t.accumulate(t.sums[i][j], cell, right[j])
		}
	}
	build.ADDQ(t.aStep, t.a)
}

// eachBlock clears the sums, runs multiply and stores them, as long as there are columns.
func (t *tile) eachBlock(multiply func()) {
	build.Label("block")
	build.MOVQ(t.field(fieldA), t.a)
	dst := t.atCol(fieldDst)
	for i := range t.sums {
		for j := range t.masks {
			t.sums[i] = append(t.sums[i], t.number(0))
			build.PREFETCHT0(operand.Mem{Base: dst, Disp: min(64*j, len(t.masks)*t.bytes-1)})
		}
		build.ADDQ(t.field(fieldDst+stride), dst)
	}
	multiply()

	dst = t.atCol(fieldDst)
	build.CMPB(t.field(fieldAccumulate), operand.U8(0))
	build.JNE(operand.LabelRef("accumulate"))
	t.finish(dst, false)
	build.JMP(operand.LabelRef("done"))
	build.Label("accumulate")
	t.finish(dst, true)
	build.Label("done")
	build.ADDQ(operand.I8(len(t.masks)*t.lanes()), t.col)
	build.CMPQ(t.col, t.field(fieldCols))
	build.JL(operand.LabelRef("block"))
	end()
}

func (t *tile) finish(dst reg.GPVirtual, accumulate bool) {
	for i, sums := range t.sums {
		for j, sum := range sums {
			to := operand.Mem{Base: dst, Disp: j * t.bytes}
			if accumulate {
				sum = t.add(sum, t.load(to, t.masks[j]))
			}
			t.store(to, sum, t.masks[j])
		}
		build.ADDQ(t.field(fieldDst+stride), dst)
		build.CMPQ(t.field(fieldRows), operand.I8(i+1))
		build.JLE(operand.LabelRef("done"))
	}
}
