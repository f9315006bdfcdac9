package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// bidiagonal writes the primitive of the SVD. It takes the rows of A in groups. While it
// reads one group from memory, it adds to Dst the group before, which the cache still has.
func (v vector) bidiagonal() {
	const group = 4
	c := v.begin(simd.Key{Kind: simd.KindThereAndBack})
	w := &weighing{vector: v, call: c, a: v.loaded(c.field("A.Ptr")), stride: v.loaded(c.field("A.Stride")), weight: v.loaded(c.field("C.Ptr"))}
	left := v.loaded(c.field("Rows"))

	v.scalar.sub(operand.I8(group), left)
	v.scalar.jumpIf(ifLess, "rest")
	weights := w.sweep(group, nil)
	v.scalar.jump("test")
	v.scalar.mark("group")
	for i, weight := range w.sweep(group, weights) {
		v.assign(weights[i], weight)
	}
	v.scalar.mark("test")
	v.scalar.sub(operand.I8(group), left)
	v.scalar.jumpIf(ifGreaterOrEqual, "group")
	w.sweep(0, weights)

	v.scalar.mark("rest")
	v.scalar.add(operand.I8(group), left)
	v.scalar.jumpIf(ifZero, "done")
	v.scalar.mark("row")
	w.sweep(0, w.sweep(1, nil))
	v.scalar.decrement(left)
	v.scalar.jumpIf(ifGreater, "row")
	v.scalar.mark("done")
	v.scalar.end()
}

// A weighing writes [simd.ThereAndBack].
type weighing struct {
	vector
	call
	a, weight reg.GPVirtual // the first row of A that has no weight yet, and its cell of C
	stride    reg.GPVirtual // of A
}

// sweep goes along the columns once. It finds, stores and returns the weights of so many
// more rows. Meanwhile it adds to Dst the rows before those, which have the given weights.
func (w *weighing) sweep(rows int, weights []value) []value {
	ahead, behind := w.loaded(w.a), w.loaded(w.a)
	for range weights {
		w.scalar.sub(w.stride, behind)
	}
	triple := w.scalar.fresh()
	w.scalar.address(operand.Mem{Base: w.stride, Index: w.stride, Scale: 2}, triple)
	below := func(first reg.GPVirtual, i int) operand.Mem {
		at := operand.Mem{Base: first}
		return [...]operand.Mem{at, at.Idx(w.stride, 1), at.Idx(w.stride, 2), at.Idx(triple, 1)}[i]
	}
	sums := make([]value, rows)
	for i := range sums {
		sums[i] = w.number(0)
	}

	b, dst, left := w.loaded(w.field("B.Ptr")), w.loaded(w.field("Dst.Ptr")), w.loaded(w.field("Cols"))
	step := w.label("step")
	w.scalar.mark(step)
	if rows > 0 {
		factor := w.copy(operand.Mem{Base: b})
		for i, sum := range sums {
			w.accumulate(sum, factor, w.copy(below(ahead, i)))
		}
	}
	if weights != nil {
		total := w.copy(operand.Mem{Base: dst})
		for i, weight := range weights {
			w.accumulate(total, weight, w.copy(below(behind, i)))
		}
		w.store(operand.Mem{Base: dst}, total, nil)
	}
	for _, pointer := range []reg.GPVirtual{ahead, behind, b, dst} {
		w.scalar.add(operand.I8(w.bytes), pointer)
	}
	w.scalar.sub(operand.I8(w.lanes()), left)
	w.scalar.jumpIf(ifGreater, step)

	for i, sum := range sums {
		cell := operand.Mem{Base: w.weight}
		sums[i] = w.add(w.fold(sum, w.add), w.broadcast(cell))
		w.storeLow(cell, sums[i], w.cell)
		w.scalar.add(w.field("C.Stride"), w.weight)
		w.scalar.add(w.stride, w.a)
	}
	return sums
}
