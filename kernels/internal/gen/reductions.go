package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// reductions writes the functions that combine rows or columns.
func (v vector) reductions() {
	for _, code := range op.Codes() {
		key := simd.Key{Kind: simd.KindReduceRows, Code: code}
		if _, aggregates := code.Identity(v.typ); aggregates && v.needs(key) {
			w := v.newWalk(v.begin(key), 1)
			w.reduceRows(w.reductionBy(code))
		}
		key.Kind = simd.KindScan
		if _, aggregates := code.Identity(v.typ); aggregates && v.needs(key) {
			v.newWalk(v.begin(key), 2).scanStrips(v.formula(code))
		}
	}
	if v.needs(simd.Key{Kind: simd.KindDotRows}) {
		v.dots(0)
	}
}

// dots writes the sums of products, for an A of a short type unless that is 0.
func (v vector) dots(from op.Type) {
	w := v.newWalk(v.begin(simd.Key{Kind: simd.KindDotRows, From: from}), 2).widening(from)
	w.reduceRows(reduction{combine: v.plus, take: func(sum value, x []value) { v.addProduct(sum, x[0], x[1]) }})
	v.dotCols(from, 0)
	v.dotCols(from, simd.SplatB)
}

// magnitudes writes [simd.Magnitudes].
func (v vector) magnitudes() {
	w := v.newWalk(v.begin(simd.Key{Kind: simd.KindMagnitudes}), 1)
	w.reduceRows(reduction{combine: v.maxLeft, take: func(most value, x []value) { v.assign(most, v.maxLeft(most, v.abs(x[0]))) }})
}

// plus returns a + b, of floats or of integers.
func (v vector) plus(a, b value) value { return v.formula(op.Add).of(a, b) }

// addProduct adds a*b to sum, in place, of floats or of integers.
func (v vector) addProduct(sum, a, b value) {
	if v.typ.IsFloat() {
		v.accumulate(sum, a, b)
	} else {
		v.assign(sum, v.addInts(sum, v.mulInts(a, b)))
	}
}

// A reduction says how a row becomes one cell. Its running results are called
// sums, whatever the operation.
type reduction struct {
	identity float64
	take     func(sum value, x []value) // includes the next vector of each operand in a sum
	combine  func(a, b value) value     // two sums

	// If it is not nil, the function marks the call as unfinished when the result of
	// some row is the identity. It returns the one of two results that is nearer to that.
	nearerIdentity func(a, b value) value
}

// reductionBy returns the reduction by an operation that has an identity.
func (w *walk) reductionBy(code op.Code) reduction {
	// Testing the sums for NaN would triple the instructions. So these two run as
	// MinLeft and MaxLeft do, and package simd puts right the rows of nothing but NaN.
	switch code {
	case op.MinNumber:
		r := w.reductionBy(op.MinLeft)
		r.nearerIdentity = w.maxLeft
		return r
	case op.MaxNumber:
		r := w.reductionBy(op.MaxLeft)
		r.nearerIdentity = w.minLeft
		return r
	}
	f := w.formula(code)
	identity, _ := code.Identity(w.typ)
	return reduction{
		identity: identity.Float64(),
		take:     func(sum value, x []value) { w.assign(sum, f.of(sum, x[0])) },
		combine:  func(a, b value) value { return f.of(a, b) },
	}
}

// reduceRows ends a function with the loops that reduce each row to one cell of Dst.
// It takes two rows abreast while it can, since memory serves two streams faster than one.
func (w *walk) reduceRows(r reduction) {
	tail := w.firstLanes(w.tailCells)
	identity := w.number(r.identity)
	left := w.loaded(w.field("Rows"))
	var nearest value // to the identity, among the results so far
	if r.nearerIdentity != nil {
		nearest = w.number(-r.identity)
	}
	// read returns vector number i of a run, for each operand. The lanes past the
	// row's end hold the identity.
	read := func(starts []reg.GPVirtual, i int, mask operand.Op) []value {
		x := make([]value, len(starts))
		for j, start := range starts {
			x[j] = w.loadOperand(j, start, i, mask)
			if mask != nil && r.identity != 0 {
				x[j] = w.choose(mask, x[j], identity)
			}
		}
		return x
	}
	// reduce takes one row or two, each given by its start in every operand. Rows
	// that are shorter than a run need only one sum.
	reduce := func(short bool, rows ...[]reg.GPVirtual) {
		sums := make([][chains]value, len(rows))
		for row := range sums {
			for i := range chains {
				if i == 0 || !short {
					sums[row][i] = w.copy(identity)
				}
			}
		}
		step := func(i int, mask operand.Op) {
			for row, starts := range rows {
				r.take(sums[row][i], read(starts, i, mask))
				if row > 0 && mask == nil { // the walk prefetches for the first row only
					w.readAhead(1)
				}
			}
		}
		w.scalar.clear(w.col)
		if !short {
			w.runs(func(i int) { step(i, nil) })
		}
		w.along(tail, func(mask operand.Op) { step(0, mask) })
		for _, s := range sums {
			total := s[0]
			if !short {
				total = r.combine(r.combine(s[0], s[1]), r.combine(s[2], s[3]))
			}
			total = w.fold(total, r.combine)
			w.storeLow(operand.Mem{Base: w.rows[0]}, total, w.cell)
			if nearest != nil {
				w.assign(nearest, r.nearerIdentity(nearest, total))
			}
			w.nextRow()
		}
	}

	pairs := func(label string, short bool) {
		w.scalar.mark(label)
		w.scalar.sub(operand.I8(2), left)
		w.scalar.jumpIf(ifLess, "last")
		var below []reg.GPVirtual
		for j := 1; j < len(w.rows); j++ {
			start := w.loaded(w.rows[j])
			w.scalar.add(w.stride(j), start)
			below = append(below, start)
		}
		reduce(short, w.rows[1:], below)
		w.scalar.jump(label)
	}

	w.scalar.test(w.runsEnd)
	w.scalar.jumpIf(ifZero, "shortPair")
	pairs("pair", false)
	pairs("shortPair", true)
	w.scalar.mark("last")
	w.scalar.increment(left)
	w.scalar.jumpIf(ifNotZero, "done")
	reduce(false, w.rows[1:])
	w.scalar.mark("done")
	if nearest != nil {
		w.markUnfinished(w.compare(equal, nearest, identity))
	}
	w.scalar.end()
}

// dotCols writes the function that adds to the one row of Dst the products of A
// and B, summed down each column. It takes strips of columns from top to bottom.
func (v vector) dotCols(from op.Type, splat simd.Splat) {
	w := v.newWalk(v.begin(simd.Key{Kind: simd.KindDotCols, From: from, Splat: splat}), 2).widening(from)
	tail := v.firstLanes(w.tailCells)
	strip := func(label string, vectors int, mask operand.Op) {
		a, b := v.loaded(w.rows[1]), v.loaded(w.rows[2])
		left := v.loaded(w.field("Rows"))
		at := func(row reg.GPVirtual, i int) operand.Mem { return w.at(row, v.cell).Offset(i * v.bytes) }
		sums := make([]value, vectors)
		for i := range sums {
			sums[i] = v.number(0)
		}
		v.scalar.mark(label)
		w.readAhead(vectors)
		var factor value
		for i, sum := range sums {
			if splat == 0 {
				factor = v.load(at(b, i), mask)
			} else if i == 0 {
				factor = v.broadcast(operand.Mem{Base: b})
			}
			v.addProduct(sum, w.loadOperand(0, a, i, mask), factor)
		}
		v.scalar.add(w.field("A.Stride"), a)
		v.scalar.add(w.field("B.Stride"), b)
		v.scalar.decrement(left)
		v.scalar.jumpIf(ifGreater, label)
		for i, sum := range sums {
			to := at(w.rows[0], i)
			v.store(to, v.plus(sum, v.load(to, mask)), mask)
		}
	}
	v.scalar.clear(w.col)
	w.upTo("run", w.runsEnd, chains, func() { strip("runRow", chains, nil) })
	w.upTo("vector", w.vectorsEnd, 1, func() { strip("vectorRow", 1, nil) })
	w.ifTail(func() { strip("tailRow", 1, tail) })
	v.scalar.end()
}

// scanStrips ends a function with the loops that run f down the columns of A, into Dst,
// from the row B. It takes one vector of columns at a time, whose result stays in a register.
func (w *walk) scanStrips(f formula) {
	strip := func(mask operand.Op) {
		dst, a := w.loaded(w.rows[0]), w.loaded(w.rows[1])
		left := w.loaded(w.field("Rows"))
		total := w.load(w.at(w.rows[2], w.cell), mask)
		label := w.label("row")
		w.scalar.mark(label)
		w.assign(total, f.of(total, w.load(w.at(a, w.cell), mask)))
		w.store(w.at(dst, w.cell), total, mask)
		w.scalar.add(w.stride(0), dst)
		w.scalar.add(w.stride(1), a)
		w.scalar.decrement(left)
		w.scalar.jumpIf(ifGreater, label)
	}
	w.scalar.clear(w.col)
	w.along(w.firstLanes(w.tailCells), strip)
	w.scalar.end()
}
