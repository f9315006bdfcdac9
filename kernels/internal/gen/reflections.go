package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// reflections writes the primitive of QR, [simd.DotPairs]. It takes as many rows of A at
// once as the registers have room for, with a vector of sums for each pair of rows.
func (v vector) reflections() {
	c := v.begin(simd.Key{Kind: simd.KindDotPairs})
	abreast := 2
	if v.roomy() {
		abreast = 4
	}
	tailCells, vectorsEnd := v.loaded(c.field("Cols")), v.loaded(c.field("Cols"))
	v.scalar.and(operand.I8(v.lanes()-1), tailCells)
	v.scalar.and(operand.I8(-v.lanes()), vectorsEnd)
	tail := v.firstLanes(tailCells)
	right := v.rowStarts(v.loaded(c.field("B.Ptr")), c.field("B.Stride"), c.field("Depth"), simd.DotPairsDepth)
	a, dst, rowsLeft := v.loaded(c.field("A.Ptr")), v.loaded(c.field("Dst.Ptr")), v.loaded(c.field("Rows"))
	w := &walk{vector: v, call: c, col: v.scalar.fresh()}

	v.scalar.mark("rows")
	left := v.rowStarts(a, c.field("A.Stride"), rowsLeft, abreast)
	sums := make([][simd.DotPairsDepth]value, abreast)
	for i := range sums {
		for j := range right {
			sums[i][j] = v.number(0)
		}
	}
	step := func(mask operand.Op) {
		var x []value
		for _, row := range left {
			x = append(x, v.load(w.at(row, v.cell), mask))
		}
		for j, row := range right {
			y := v.load(w.at(row, v.cell), mask)
			for i := range x {
				v.accumulate(sums[i][j], x[i], y)
			}
		}
	}
	v.scalar.clear(w.col)
	w.upTo("vector", vectorsEnd, 1, func() { step(nil) })
	v.scalar.compare(w.col, c.field("Cols"))
	v.scalar.jumpIf(ifEqual, "summed")
	step(tail)
	v.scalar.mark("summed")

	for _, row := range sums {
		v.addTotals(dst, row[:], c.field("Depth"))
		v.scalar.decrement(rowsLeft)
		v.scalar.jumpIf(ifZero, "done")
		v.scalar.add(c.field("Dst.Stride"), dst)
		v.scalar.add(c.field("A.Stride"), a)
	}
	v.scalar.jump("rows")
	v.scalar.mark("done")
	v.scalar.end()
}

// rowStarts returns the addresses of n rows, of which only count exist. Those past the
// last repeat the first, so that one loop serves any count.
func (v vector) rowStarts(first reg.GPVirtual, stride, count operand.Op, n int) []reg.GPVirtual {
	starts := []reg.GPVirtual{first}
	for i := 1; i < n; i++ {
		start := v.loaded(starts[i-1])
		v.scalar.add(stride, start)
		v.scalar.compare(count, operand.I8(i))
		v.scalar.moveIf(ifLessOrEqual, first, start)
		starts = append(starts, start)
	}
	return starts
}

// addTotals adds the total of each of the first count vectors to a cell of a row.
func (v vector) addTotals(row reg.GPVirtual, sums []value, count operand.Mem) {
	done := v.label("added")
	for j, sum := range sums {
		if j > 0 {
			v.scalar.compare(count, operand.I8(j))
			v.scalar.jumpIf(ifLessOrEqual, done)
		}
		v.addLaneToCell(operand.Mem{Base: row, Disp: j * v.cell}, v.fold(sum, v.add))
	}
	v.scalar.mark(done)
}
