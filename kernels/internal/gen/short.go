package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/internal/half"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the functions that read cells of fewer than 4 bytes as float32, and those
// that round float32 to 2 bytes. Their vectors are all of float32.

// shortCells writes them all.
func (v vector) shortCells() {
	for _, from := range simd.ShortTypes() {
		v.newWalk(v.begin(simd.Key{Kind: simd.KindCast, From: from}), 1).widening(from).cells(0, unchanged())
		v.dots(from)
	}
	for _, to := range []op.Type{op.Float16, op.BFloat16} {
		c := v.as(to).begin(simd.Key{Kind: simd.KindCast, From: op.Float32})
		v.newWalk(c, 1).roundTo(to)
	}
}

// widening gives the A of w cells of a short type, unless that is 0.
func (w *walk) widening(from op.Type) *walk {
	w.short = from
	return w
}

// loadOperand reads a vector, counted from the present one, in a row of the operand that is
// number i after Dst. It clears the lanes outside the mask, which is nil or that of the tail.
func (w *walk) loadOperand(i int, row reg.GPVirtual, vector int, mask operand.Op) value {
	if i > 0 || w.short == 0 {
		return w.load(w.at(row, w.cell).Offset(vector*w.bytes), mask)
	}
	size := w.short.Size()
	from := w.at(row, size).Offset(vector * w.lanes() * size)
	x := w.loadShort(from, w.short, mask, w.tailCells)
	switch w.short {
	case op.Float16:
		return x
	case op.BFloat16:
		return w.shiftLeft(x, 16)
	default:
		return w.wordsToFloats(x)
	}
}

// roundTo ends a function with the loops of a cast to a narrow type. The cells that do not
// fill a vector go one at a time.
func (w *walk) roundTo(t op.Type) {
	defer w.keepConstants()()
	dst, a := w.at(w.rows[0], t.Size()), w.at(w.rows[1], w.cell)
	step := func(i int) {
		cells := w.rounded(t, w.copy(a.Offset(i*w.bytes)))
		w.storeLow(dst.Offset(i*w.bytes/2), cells, w.bytes/2)
	}
	w.eachRow(func() {
		w.runs(step)
		w.upTo("vector", w.vectorsEnd, 1, func() {
			w.readAhead(1)
			step(0)
		})
		w.eachLastCell(func() { w.storeLow(dst, w.rounded(t, w.broadcast(a)), t.Size()) })
	})
}

// rounded returns the narrow cells nearest to x, as package half has them, in the first half of a register.
func (v vector) rounded(t op.Type, x value) value {
	x = v.choose(v.compare(unordered, x, x), v.bits(half.NaNB16<<16), x) // which both roundings take to their own NaN
	cells := v.fresh()
	if t == op.Float16 {
		return v.packFloats(cells, x)
	}
	odd := v.and(v.shiftRight(x, 16), v.bits(1))
	return v.packWords(cells, v.shiftRight(v.addInts(v.addInts(x, v.bits(1<<15-1)), odd), 16))
}
