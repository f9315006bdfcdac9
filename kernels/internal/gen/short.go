package main

import (
	"github.com/mmcloughlin/avo/build"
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
		c := v.vectorOf(v.level, to).begin(simd.Key{Kind: simd.KindCast, From: op.Float32})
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
	extend := map[op.Type]struct {
		whole  instruction
		masked func(from, mask, to operand.Op)
	}{
		op.Int8:     {build.VPMOVSXBD, build.VPMOVSXBD_Z},
		op.Uint8:    {build.VPMOVZXBD, build.VPMOVZXBD_Z},
		op.Float16:  {build.VCVTPH2PS, build.VCVTPH2PS_Z},
		op.BFloat16: {build.VPMOVZXWD, build.VPMOVZXWD_Z},
	}[w.short]
	var x value
	switch {
	case mask == nil:
		x = w.apply(extend.whole, from)
	case w.wide():
		x = w.fresh()
		extend.masked(from, mask, x)
	default:
		x = w.apply(extend.whole, w.shortTail(from))
	}
	switch w.short {
	case op.Float16:
		return x
	case op.BFloat16:
		return w.shiftLeft(x, 16)
	default:
		return w.apply(build.VCVTDQ2PS, x)
	}
}

// shortTail returns the short cells of a row's tail, followed by zeros. AVX2 has no mask for
// them, so they are shifted in one at a time, from the last.
func (w *walk) shortTail(first operand.Mem) value {
	size := w.short.Size()
	cells, start, left := build.XMM(), build.GP64(), loaded(w.tailCells)
	build.VPXOR(cells, cells, cells)
	build.LEAQ(first, start)
	label := w.label("shortCell")
	build.Label(label)
	build.VPSLLDQ(operand.U8(size), cells, cells)
	insert := build.VPINSRW
	if size == 1 {
		insert = build.VPINSRB
	}
	insert(operand.U8(0), operand.Mem{Base: start, Index: left, Scale: uint8(size), Disp: -size}, cells, cells)
	build.DECQ(left)
	build.JG(operand.LabelRef(label))
	return cells
}

// roundTo ends a function with the loops of a cast to a narrow type. The cells that do not
// fill a vector go one at a time.
func (w *walk) roundTo(t op.Type) {
	defer w.keepConstants()()
	dst, a := w.at(w.rows[0], t.Size()), w.at(w.rows[1], w.cell)
	step := func(i int) {
		cells := w.rounded(t, w.copy(a.Offset(i*w.bytes)))
		storeLow(dst.Offset(i*w.bytes/2), cells, w.bytes/2)
	}
	w.eachRow(func() {
		w.runs(step)
		w.upTo("vector", w.vectorsEnd, 1, func() {
			w.readAhead(1)
			step(0)
		})
		w.eachLastCell(func() { build.VPEXTRW(operand.U8(0), w.rounded(t, w.broadcast(a)).AsX(), dst) })
	})
}

// rounded returns the narrow cells nearest to x, as package half has them, in the first half of a register.
func (v vector) rounded(t op.Type, x value) value {
	const toNearestEven = 0
	x = v.choose(v.compare(unordered, x, x), v.bits(half.NaNB16<<16), x) // which both roundings take to their own NaN
	cells := v.fresh()
	if t == op.Float16 {
		build.VCVTPS2PH(operand.U8(toNearestEven), x, low(cells, v.bytes/2))
		return cells
	}
	odd := v.and(v.shiftRight(x, 16), v.bits(1))
	words := v.shiftRight(v.addInts(v.addInts(x, v.bits(1<<15-1)), odd), 16)
	if v.wide() {
		build.VPMOVDW(words, cells.AsY())
		return cells
	}
	return v.update(cells, build.VPERMQ, operand.U8(0x08), v.apply(build.VPACKUSDW, words, words))
}
