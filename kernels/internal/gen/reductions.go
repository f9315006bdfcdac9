package main

import (
	"math"
	"math/bits"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

const chains = 4 // independent, to hide the latency of each

// reductions writes the functions that combine rows or columns.
func (v vector) reductions() {
	for _, b := range v.binaries() {
		if !math.IsNaN(b.identity) {
			v.rowReduction(b.name+"Rows", 1, b, func(sum value, x []value) { build.VMOVUPS(b.f(sum, x[0]), sum) })
		}
	}
	v.rowReduction("dotRows", 2, binary{f: v.add}, func(sum value, x []value) { v.accumulate(sum, x[0], x[1]) })
	v.dotCols("VV")
	v.dotCols("VS")
}

// rowReduction writes a function that takes each row into sums, and combines
// those by b into one cell.
func (v vector) rowReduction(name string, operands int, b binary, take func(sum value, x []value)) {
	w := v.newWalk(name, operands)
	tail, identity := v.firstLanes(w.rest), v.number(b.identity)
	read := func(i int, mask operand.Op) (x []value) {
		for j := range operands {
			if x = append(x, v.load(w.at(j+1, v.cell).Offset(i*v.bytes), mask)); mask != nil && b.identity != 0 {
				x[j] = v.choose(mask, x[j], identity)
			}
		}
		return x
	}
	w.eachRow(func() {
		var sums [chains]value
		for i := range sums {
			sums[i] = v.copy(identity)
		}
		w.runs(func(i int) { take(sums[i], read(i, nil)) })
		w.along(tail, func(mask operand.Op) { take(sums[0], read(0, mask)) })
		for n := range bits.Len(chains - 1) {
			for i := range chains >> (n + 1) {
				sums[i] = b.f(sums[2*i], sums[2*i+1])
			}
		}
		pick(v, build.VMOVSS, build.VMOVSD)(v.fold(sums[0], b.f).AsX(), operand.Mem{Base: w.rows[0]})
	})
}

// dotCols writes the function that adds to the one row of Dst the products of A
// and B, summed down each column. It takes strips of columns from top to bottom.
func (v vector) dotCols(form string) {
	w := v.newWalk("dotCols"+form, 2)
	tail := v.firstLanes(w.rest)
	strip := func(label string, vectors int, mask operand.Op) {
		a, b, left := loaded(w.rows[1]), loaded(w.rows[2]), loaded(w.field(fieldRows))
		at := func(row operand.Mem, i int) operand.Mem { return row.Idx(w.col, uint8(v.cell)).Offset(i * v.bytes) }
		sums := make([]value, vectors)
		for i := range sums {
			sums[i] = v.number(0)
		}
		build.Label(label)
		w.readAhead(vectors)
		var factor value
		for i, sum := range sums {
			if form == "VV" {
				factor = v.load(at(operand.Mem{Base: b}, i), mask)
			} else if i == 0 {
				factor = v.broadcast(operand.Mem{Base: b})
			}
			v.accumulate(sum, v.load(at(operand.Mem{Base: a}, i), mask), factor)
		}
		build.ADDQ(w.field(fieldA+stride), a)
		build.ADDQ(w.field(fieldB+stride), b)
		build.DECQ(left)
		build.JG(operand.LabelRef(label))
		for i, sum := range sums {
			to := at(operand.Mem{Base: w.rows[0]}, i)
			v.store(to, v.add(sum, v.load(to, mask)), mask)
		}
	}
	build.XORQ(w.col, w.col)
	w.upTo("run", w.long, chains, func() { strip("runRow", chains, nil) })
	w.upTo("vector", w.whole, 1, func() { strip("vectorRow", 1, nil) })
	w.ifTail(func() { strip("tailRow", 1, tail) })
	end()
}
