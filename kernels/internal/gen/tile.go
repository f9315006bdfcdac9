package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// tiles writes the product's innermost loop, for each number of vectors in a
// row that the registers can hold, with the last one whole and with it partial.
func (v vector) tiles() {
	most := simd.TileCols(v.level, v.typ) / v.lanes()
	for vectors := 1; vectors <= most; vectors++ {
		for _, partial := range []bool{false, true} {
			c := v.begin(simd.Key{Kind: simd.KindTile, Vectors: uint8(vectors), Partial: partial})
			v.newTile(c, simd.TileRows, vectors, partial).plain()
		}
	}
	v.newTile(v.begin(simd.Key{Kind: simd.KindPackedTile}), simd.TileRows, most, false).packed()
	v.newTile(v.begin(simd.Key{Kind: simd.KindLesserTile}), simd.LesserTileRows, most, false).packed()
}

// stepsAhead is how many rows of B lie between the one in use and the one that is prefetched.
const stepsAhead = 8

const lineBytes = 64 // of the cache

// A tile writes a function that keeps a rectangle of sums in registers, and moves
// it along the rows of Dst.
type tile struct {
	vector
	call
	masks []operand.Op  // for each vector of a row; nil for a whole one
	rows  []operand.Mem // the present cell in each row of A
	sums  [][]value

	a     reg.GPVirtual // the present cell in the first row of A
	aStep reg.GPVirtual // bytes from there to the next
	col   reg.GPVirtual // the first column of the sums in Dst
}

// newTile continues a function that has just begun.
func (v vector) newTile(c call, rows, vectors int, partial bool) *tile {
	t := &tile{vector: v, call: c, masks: make([]operand.Op, vectors), a: v.scalar.fresh()}
	t.rows, t.sums = make([]operand.Mem, rows), make([][]value, rows)
	if partial {
		rest := v.loaded(t.field("Cols"))
		v.scalar.sub(operand.I8((vectors-1)*v.lanes()), rest)
		t.masks[vectors-1] = v.firstLanes(rest)
	}
	// Rows past the last repeat it, so that one loop serves short tiles too.
	t.rows[0] = operand.Mem{Base: t.a}
	for i := 1; i < rows; i++ {
		offset := v.loaded(operand.I32(0))
		v.scalar.compare(t.field("Rows"), operand.I8(i))
		t.scalar.moveIf(ifGreater, t.field("A.Stride"), offset)
		if i > 1 {
			v.scalar.add(t.rows[i-1].Index, offset)
		}
		t.rows[i] = t.rows[0].Idx(offset, 1)
	}
	t.aStep = v.loaded(t.field("DepthStep"))
	t.col = v.loaded(operand.I32(0))
	return t
}

// plain ends the function for a B of any stride.
func (t *tile) plain() {
	ahead := t.loaded(t.field("Ahead"))
	aheadStep := t.loaded(t.field("AheadStep"))
	bStep := t.loaded(t.field("B.Stride"))
	t.eachPosition(func() {
		dst := t.atCol("Dst")
		for range t.rows {
			t.claimRow(dst)
		}
		b := t.atCol("B")
		left := t.loaded(t.field("Depth"))
		t.scalar.mark("step")
		t.scalar.prefetchFar(operand.Mem{Base: ahead})
		t.scalar.add(aheadStep, ahead)
		t.step(operand.Mem{Base: b}, operand.Mem{Base: b, Index: bStep, Scale: stepsAhead})
		t.scalar.add(bStep, b)
		t.scalar.decrement(left)
		t.scalar.jumpIf(ifGreater, "step")
	})
}

// packed ends the function for a B in panels. With each panel it prefetches one
// more of the rows of A below its own, which the next call will need.
func (t *tile) packed() {
	b := t.loaded(t.field("B.Ptr"))
	below := t.scalar.fresh() // bytes from a down to the row that is prefetched
	t.scalar.multiply(operand.U8(len(t.rows)), t.field("A.Stride"), below)
	t.eachPosition(func() {
		rest := t.loaded(t.field("Depth"))
		t.leadIn(b, below, rest)
		t.scalar.mark("stretch")
		left := t.beginStretch(rest)
		for _, steps := range []int{simd.StepsAtOnce, 1} {
			loop, test := t.label("steps"), t.label("test")
			t.scalar.jump(test)
			t.scalar.mark(loop)
			t.packedSteps(b, below, steps)
			t.scalar.mark(test)
			t.scalar.sub(operand.I8(steps), left)
			t.scalar.jumpIf(ifGreaterOrEqual, loop)
			t.scalar.add(operand.I8(steps), left)
		}
		t.scalar.test(rest)
		t.scalar.jumpIf(ifGreater, "stretch")
		t.scalar.add(t.field("A.Stride"), below)
	})
}

// packedSteps takes some steps along a panel.
func (t *tile) packedSteps(b, below reg.GPVirtual, steps int) {
	width := len(t.masks) * t.bytes
	t.scalar.prefetchFar(operand.Mem{Base: t.a, Index: below, Scale: 1})
	for i := range steps {
		t.step(operand.Mem{Base: b, Disp: i * width}, operand.Mem{Base: b, Disp: (i + stepsAhead) * width})
	}
	t.scalar.add(operand.I32(steps*width), b)
}

// leadIn claims the rows of Dst one by one, and takes some of the rest of the steps after each. A core
// keeps track of only about 16 misses, so all the rows at once would hold up the first loads of A and B.
func (t *tile) leadIn(b, below, rest reg.GPVirtual) {
	dst, rows := t.atCol("Dst"), t.loaded(t.field("Rows"))
	t.scalar.mark("claim")
	t.claimRow(dst)
	t.scalar.compare(rest, operand.I8(simd.StepsAtOnce))
	t.scalar.jumpIf(ifLess, "claimed")
	t.packedSteps(b, below, simd.StepsAtOnce)
	t.scalar.sub(operand.I8(simd.StepsAtOnce), rest)
	t.scalar.mark("claimed")
	t.scalar.decrement(rows)
	t.scalar.jumpIf(ifGreater, "claim")
}

// claimRow prefetches the cells in which a row of the sums will be stored, and moves on to the next row.
func (t *tile) claimRow(dst reg.GPVirtual) {
	for j := range t.masks {
		t.scalar.prefetchToWrite(operand.Mem{Base: dst, Disp: min(lineBytes*j, len(t.masks)*t.bytes-1)})
	}
	t.scalar.add(t.field("Dst.Stride"), dst)
}

// beginStretch packs a row of [simd.Call.Next], if one is left. It returns the steps to
// take before the next row, and deducts them from the rest.
func (t *tile) beginStretch(rest reg.GPVirtual) (steps reg.GPVirtual) {
	rows := t.loaded(t.field("Next.Rows"))
	t.scalar.decrement(rows)
	t.scalar.jumpIf(ifLess, "none_next")
	t.scalar.move(rows, t.field("Next.Rows"))
	t.packNextRow()
	steps = t.loaded(t.field("Next.Steps"))
	t.scalar.compare(steps, rest)
	t.scalar.jumpIf(ifLess, "begun")
	t.scalar.mark("none_next")
	t.scalar.move(rest, steps)
	t.scalar.mark("begun")
	t.scalar.sub(steps, rest)
	return steps
}

// packNextRow deals a row out to the panels, and prefetches a later one.
func (t *tile) packNextRow() {
	t.scalar.compare(t.loaded(t.field("Next.Rows")), t.field("Next.LastRows"))
	t.scalar.jumpIf(ifGreaterOrEqual, "aimed")
	t.scalar.move(t.loaded(t.field("Next.LastAhead")), t.field("Next.Ahead"))
	t.scalar.mark("aimed")

	width := len(t.masks) * t.bytes
	panel := t.loaded(t.field("Next.To"))
	offset := t.loaded(operand.I32(0))
	t.scalar.mark("panel")
	from := t.loaded(t.field("Next.From"))
	t.scalar.add(offset, from)
	for at := 0; at < width; at += t.bytes {
		t.store(operand.Mem{Base: panel, Disp: at}, t.load(operand.Mem{Base: from, Disp: at}, nil), nil)
	}
	t.scalar.add(t.field("Next.Ahead"), from)
	for at := 0; at < width; at += lineBytes {
		t.scalar.prefetchFar(operand.Mem{Base: from, Disp: at})
	}
	t.scalar.add(t.field("Next.PanelBytes"), panel)
	t.scalar.add(operand.I32(width), offset)
	t.scalar.compare(offset, t.field("Next.RowBytes"))
	t.scalar.jumpIf(ifLess, "panel")
	advance := func(field string, by operand.Op) {
		address := t.loaded(t.field(field))
		t.scalar.add(by, address)
		t.scalar.move(address, t.field(field))
	}
	advance("Next.From", t.field("Next.Stride"))
	advance("Next.To", operand.I32(width))
}

// atCol returns the address of the present column in an operand's first row.
func (t *tile) atCol(name string) reg.GPVirtual {
	first := t.loaded(t.field(name + ".Ptr"))
	t.scalar.address(operand.Mem{Base: first, Index: t.col, Scale: uint8(t.cell)}, first)
	return first
}

// step adds the product of the next column of A and the row b, and prefetches a later row.
func (t *tile) step(b, later operand.Mem) {
	right := make([]value, len(t.masks))
	for j, mask := range t.masks {
		right[j] = t.load(b.Offset(j*t.bytes), mask)
		if j*t.bytes%lineBytes == 0 {
			t.scalar.prefetchNear(later.Offset(j * t.bytes))
		}
	}
	for i, row := range t.rows {
		cell := t.factor(row)
		for j := range right {
			t.addMultiple(t.sums[i][j], cell, right[j])
		}
	}
	t.scalar.add(t.aStep, t.a)
}

// eachPosition clears the sums, runs multiply and stores them, as long as there are columns.
func (t *tile) eachPosition(multiply func()) {
	t.scalar.mark("position")
	t.scalar.move(t.field("A.Ptr"), t.a)
	for i := range t.sums {
		for range t.masks {
			t.sums[i] = append(t.sums[i], t.number(0))
		}
	}
	multiply()

	dst := t.atCol("Dst")
	t.scalar.jumpIfBool(t.field("Accumulate"), true, "accumulate")
	t.finish(dst, nil)
	t.scalar.jump("done")
	t.scalar.mark("accumulate")
	t.scalar.jumpIfBool(t.field("Subtract"), true, "subtract")
	t.finish(dst, t.add)
	t.scalar.jump("done")
	t.scalar.mark("subtract")
	t.finish(dst, t.sub)
	t.scalar.mark("done")
	t.scalar.add(operand.I8(len(t.masks)*t.lanes()), t.col)
	t.scalar.compare(t.col, t.field("Cols"))
	t.scalar.jumpIf(ifLess, "position")
	t.scalar.end()
}

// finish stores the sums in as many rows as Dst has, after combining them with
// what is there unless combine is nil.
func (t *tile) finish(dst reg.GPVirtual, combine func(old, sum value) value) {
	for i, sums := range t.sums {
		for j, sum := range sums {
			to := operand.Mem{Base: dst, Disp: j * t.bytes}
			if combine != nil {
				sum = combine(t.load(to, t.masks[j]), sum)
			}
			t.store(to, sum, t.masks[j])
		}
		t.scalar.add(t.field("Dst.Stride"), dst)
		t.scalar.compare(t.field("Rows"), operand.I8(i+1))
		t.scalar.jumpIf(ifLessOrEqual, "done")
	}
}
