package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// elimination writes the primitives of LU, Cholesky and triangular solves.
func (v vector) elimination() {
	for vectors := 1; vectors <= simd.TileCols(v.level, v.typ)/v.lanes(); vectors++ {
		v.newTile(v.begin(simd.Key{Kind: simd.KindSubstitute, Vectors: uint8(vectors)}), simd.TileRows, vectors, false).substitute()
	}
	for _, code := range []op.Code{op.Add, op.Max} {
		w := v.newWalk(v.begin(simd.Key{Kind: simd.KindReduceMagnitudes, Code: code}), 1)
		signed := w.reductionBy(code)
		w.reduceRows(reduction{combine: signed.combine, take: func(sum value, x []value) { signed.take(sum, []value{v.abs(x[0])}) }})
	}
	v.newWalk(v.begin(simd.Key{Kind: simd.KindSwap}), 1).swap()
	v.newWalk(v.begin(simd.Key{Kind: simd.KindPivot}), 1).pivot()
}

// substitute ends the function of [simd.Substitute]. The sums are what the rows that are
// already solved contribute to each of the others.
func (t *tile) substitute() {
	t.scalar.move(t.field("A.Ptr"), t.a)
	b := operand.Mem{Base: t.loaded(t.field("B.Ptr"))}
	bStep := t.loaded(t.field("B.Stride"))
	for i := range t.sums {
		for range t.masks {
			t.sums[i] = append(t.sums[i], t.number(0))
		}
	}
	left := t.loaded(t.field("Depth"))
	t.scalar.jump("test")
	t.scalar.mark("step")
	t.step(b, operand.Mem{Base: b.Base, Index: bStep, Scale: stepsAhead})
	t.scalar.add(bStep, b.Base)
	t.scalar.mark("test")
	t.scalar.decrement(left)
	t.scalar.jumpIf(ifGreaterOrEqual, "step")

	divisor := t.loaded(t.field("C.Ptr"))
	for i, sums := range t.sums {
		solved := make([]value, len(sums))
		for j, sum := range sums {
			solved[j] = t.sub(t.load(b.Offset(j*t.bytes), nil), sum)
		}
		divided := t.label("divided")
		t.scalar.compare(t.field("C.Ptr"), operand.I8(0))
		t.scalar.jumpIf(ifEqual, divided)
		diagonal := t.broadcast(operand.Mem{Base: divisor})
		t.scalar.add(t.field("C.Stride"), divisor)
		for _, x := range solved {
			t.combineInto(x, op.Div, diagonal)
		}
		t.scalar.mark(divided)
		for j, x := range solved {
			t.store(b.Offset(j*t.bytes), x, nil)
		}
		if i == simd.TileRows-1 {
			break
		}
		t.scalar.compare(t.field("Rows"), operand.I8(i+1))
		t.scalar.jumpIf(ifLessOrEqual, "done")
		for below := i + 1; below < simd.TileRows; below++ {
			cell := t.factor(t.rows[below])
			for j, x := range solved {
				t.addMultiple(t.sums[below][j], cell, x)
			}
		}
		t.scalar.add(t.aStep, t.a)
		t.scalar.add(bStep, b.Base)
	}
	t.scalar.mark("done")
	t.scalar.end()
}

func (w *walk) swap() {
	tail := w.firstLanes(w.tailCells)
	w.eachRow(func() {
		w.along(tail, func(mask operand.Op) {
			x, y := w.load(w.here(0), mask), w.load(w.here(1), mask)
			w.store(w.here(0), y, mask)
			w.store(w.here(1), x, mask)
		})
	})
}

// pivot ends the function of [simd.Pivot]. One pass finds the greatest magnitude, and
// another the first cell that has it.
func (w *walk) pivot() {
	tail := w.firstLanes(w.tailCells)
	sign := w.signBit()
	magnitudes := func(i int, mask operand.Op) value {
		return w.andNot(w.load(w.here(1).Offset(i*w.bytes), mask), sign)
	}
	var most [chains]value
	for i := range most {
		most[i] = w.number(0)
	}
	take := func(i int, mask operand.Op) { w.assign(most[i], w.maxLeft(most[i], magnitudes(i, mask))) }
	w.scalar.clear(w.col)
	w.runs(func(i int) { take(i, nil) })
	w.along(tail, func(mask operand.Op) { take(0, mask) })
	greatest := w.fold(w.maxLeft(w.maxLeft(most[0], most[1]), w.maxLeft(most[2], most[3])), w.maxLeft)

	position := w.scalar.fresh()
	w.scalar.clear(w.col)
	w.along(tail, func(mask operand.Op) {
		w.scalar.lowestBit(w.laneBits(w.compare(equal, magnitudes(0, mask), greatest)), position)
		w.scalar.jumpIf(ifNotZero, "found")
	})
	w.scalar.clear(position)
	w.scalar.mark("found")
	w.scalar.add(w.col, position)
	w.scalar.move(position, operand.Mem{Base: w.rows[0]})
	w.scalar.end()
}
