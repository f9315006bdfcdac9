package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// windows writes the functions that serve convolutions and poolings.
func (v vector) windows() {
	// The rows of images are often shorter than a vector of AVX-512, so there
	// these use those of AVX2.
	short := v.vectorOf(v.level.Narrow(), v.typ)
	short.newWalk(v.begin(simd.Key{Kind: simd.KindPick, Vectors: 1}), 1).pickAll()
	short.newWalk(v.begin(simd.Key{Kind: simd.KindPick, Vectors: 2}), 1).pickEvens()
	short.newWalk(v.begin(simd.Key{Kind: simd.KindSpread}), 1).spreadToEvens()

	for rows := 1; rows <= simd.LowTileRows; rows++ {
		v.lowTile(rows)
	}
	for _, code := range []op.Code{op.Add, op.Max} {
		v.newWalk(v.begin(simd.Key{Kind: simd.KindPool, Code: code, Vectors: 1}), 2).poolAll(code)
		short.newWalk(v.begin(simd.Key{Kind: simd.KindPool, Code: code, Vectors: 2}), 2).poolEvens(code)
	}
	v.newWalk(v.begin(simd.Key{Kind: simd.KindPeakGradient}), 3).peakGradients()
}

// moves writes the loops of a function that moves short rows. Each step takes the present
// column, and the steps are for a vector, for half of one, and so on, but the last of several
// is for one cell. A row is taken by the widest step that fits it. That step ends a row by taking
// some cells again if repeatable is set, and else the rest is taken by single cells.
func (w *walk) moves(repeatable bool, steps ...func()) {
	last := w.scalar.fresh() // the last column at which a step fits
	w.eachRow(func() {
		for i, step := range steps {
			cells := w.lanes() >> i
			if i > 0 && i == len(steps)-1 {
				cells = 1
			}
			loop, narrower := w.label("step"), w.label("narrower")
			w.scalar.move(w.field("Cols"), last)
			w.scalar.sub(operand.I8(cells), last)
			w.scalar.compare(w.col, last)
			w.scalar.jumpIf(ifGreater, narrower)
			w.scalar.mark(loop)
			if i == 0 {
				w.readAhead(1)
			}
			step()
			w.scalar.add(operand.I8(cells), w.col)
			w.scalar.compare(w.col, last)
			w.scalar.jumpIf(ifLessOrEqual, loop)
			if repeatable && cells > 1 {
				w.scalar.compare(w.col, w.field("Cols"))
				w.scalar.jumpIf(ifEqual, "moved")
				w.scalar.move(last, w.col)
				step()
				w.scalar.jump("moved")
			}
			w.scalar.mark(narrower)
		}
		w.scalar.mark("moved")
	})
}

// here returns the present column of w.rows[i].
func (w *walk) here(i int) operand.Mem { return w.at(w.rows[i], w.cell) }

// evens returns the two vectors that have the even cells of w.rows[i], from twice the
// present column. They overlap by a cell, so that nothing past the last of those is touched.
func (w *walk) evens(i int) (low, high operand.Mem) {
	base := w.scalar.fresh()
	w.scalar.address(w.here(i), base) // an address cannot scale its index by 16
	low = w.at(base, w.cell)
	return low, low.Offset(w.bytes - w.cell)
}

func (w *walk) pickAll() {
	w.moves(true,
		func() { w.store(w.here(0), w.copy(w.here(1)), nil) },
		func() { w.moveBytes(w.here(0), w.here(1), w.bytes/2) },
		func() { w.moveBytes(w.here(0), w.here(1), w.cell) })
}

func (w *walk) pickEvens() {
	w.moves(true, func() { w.store(w.here(0), w.mix(w.mixedEvens(w.evens(1))), nil) }, func() {
		from, _ := w.evens(1)
		w.moveBytes(w.here(0), from, w.cell)
	})
}

func (w *walk) spreadToEvens() {
	w.moves(false, func() {
		mixed := w.mix(w.here(1))
		low, high := w.evens(0)
		first, second := w.addToAlternate(low, mixed, 0), w.addToAlternate(high, mixed, 1)
		w.store(low, first, nil)
		w.store(high, second, nil)
	}, func() {
		to, _ := w.evens(0)
		w.addCellToCell(to, w.here(1))
	})
}

// lowTile writes the product for an A of a row or two. It takes as many vectors of columns at
// once as give it eight sums, which hide the latency of each other, and then ever fewer.
func (v vector) lowTile(rows int) {
	w := v.newWalk(v.begin(simd.Key{Kind: simd.KindLowTile, Vectors: uint8(8 / rows)}), 2)
	tail := w.firstLanes(w.tailCells)
	v.scalar.clear(w.col)
	for vectors := 8 / rows; vectors > 0; vectors /= 2 {
		limit := v.loaded(w.field("Cols"))
		v.scalar.and(operand.I32(-vectors*w.lanes()), limit)
		label := w.label("columns")
		v.scalar.jump(label + "Test")
		v.scalar.mark(label)
		w.lowSums(rows, vectors, nil)
		v.scalar.add(operand.I32(vectors*w.lanes()), w.col)
		v.scalar.mark(label + "Test")
		v.scalar.compare(w.col, limit)
		v.scalar.jumpIf(ifLess, label)
	}
	w.ifTail(func() { w.lowSums(rows, 1, tail) })
	v.scalar.end()
}

// lowSums computes so many rows and vectors of a product, from the present column.
func (w *walk) lowSums(rows, vectors int, mask operand.Op) {
	sums := make([]value, rows*vectors)
	for i := range sums {
		sums[i] = w.number(0)
	}
	a, aStride, b, left := w.loaded(w.rows[1]), w.loaded(w.stride(1)), w.scalar.fresh(), w.loaded(w.field("Depth"))
	w.scalar.address(w.here(2), b)
	step := w.label("step")
	w.scalar.mark(step)
	factors := []value{w.factor(operand.Mem{Base: a})}
	if rows > 1 {
		factors = append(factors, w.factor(operand.Mem{Base: a, Index: aStride, Scale: 1}))
	}
	for j := range vectors {
		right := w.load(operand.Mem{Base: b, Disp: j * w.bytes}, mask)
		for i, factor := range factors {
			w.addMultiple(sums[i*vectors+j], factor, right)
		}
	}
	w.scalar.add(w.field("DepthStep"), a)
	w.scalar.add(w.stride(2), b)
	w.scalar.decrement(left)
	w.scalar.jumpIf(ifGreater, step)

	eachSum := func(f func(sum value, at operand.Mem)) {
		dst := w.loaded(w.rows[0])
		for i, sum := range sums {
			if i == vectors {
				w.scalar.add(w.stride(0), dst)
			}
			f(sum, w.at(dst, w.cell).Offset(i%vectors*w.bytes))
		}
	}
	store := w.label("store")
	w.scalar.jumpIfBool(w.field("Accumulate"), false, store)
	eachSum(func(sum value, at operand.Mem) { w.assign(sum, w.add(sum, w.load(at, mask))) })
	w.scalar.mark(store)
	eachSum(func(sum value, at operand.Mem) { w.store(at, sum, mask) })
}

// down runs body on the present column of each row of w.rows[i].
func (w *walk) down(i int, body func(cells operand.Mem)) {
	row, left := w.loaded(w.rows[i]), w.loaded(w.field("Rows"))
	label := w.label("down")
	w.scalar.mark(label)
	body(w.at(row, w.cell))
	w.scalar.add(w.stride(i), row)
	w.scalar.decrement(left)
	w.scalar.jumpIf(ifGreater, label)
}

// first returns the present column of the first row of w.rows[i].
func (w *walk) first(i int, mask operand.Op) value { return w.load(w.here(i), mask) }

// raise sets peak to x where that is greater or NaN.
func (w *walk) raise(peak, x value) {
	w.assign(peak, w.choose(w.compare(unordered, x, x), x, w.maxLeft(peak, x)))
}

// overTaps returns the sum or the peak of what load gives for each tap, from the first cell of its windows.
func (w *walk) overTaps(code op.Code, first operand.Mem, load func(operand.Mem) value) value {
	base, offsets, left := w.scalar.fresh(), w.loaded(w.field("C.Ptr")), w.loaded(w.field("Depth"))
	w.scalar.address(first, base)
	total := w.number(map[op.Code]float64{op.Add: 0, op.Max: math.Inf(-1)}[code])
	label := w.label("tap")
	w.scalar.mark(label)
	x := load(operand.Mem{Base: base, Index: w.loaded(operand.Mem{Base: offsets}), Scale: 1})
	if code == op.Add {
		w.assign(total, w.add(total, x))
	} else {
		w.raise(total, x)
	}
	w.scalar.add(operand.I8(8), offsets)
	w.scalar.decrement(left)
	w.scalar.jumpIf(ifGreater, label)
	return total
}

// finishPool stores a sum divided by B, or else the greater of a peak and B.
func (w *walk) finishPool(code op.Code, total value, mask operand.Op) {
	finish := map[op.Code]func(a, b value) value{op.Add: w.div, op.Max: w.maxLeft}[code]
	w.store(w.here(0), finish(total, w.first(2, mask)), mask)
}

func (w *walk) poolAll(code op.Code) {
	tail := w.firstLanes(w.tailCells)
	w.eachRow(func() {
		w.along(tail, func(mask operand.Op) {
			w.finishPool(code, w.overTaps(code, w.here(1), func(at operand.Mem) value { return w.load(at, mask) }), mask)
		})
	})
}

// poolEvens needs rows that fill a vector.
func (w *walk) poolEvens(code op.Code) {
	w.moves(true, func() {
		w.readAhead(1) // again, since a vector of results often takes two lines of the cache
		first, _ := w.evens(1)
		mixed := w.overTaps(code, first, func(low operand.Mem) value { return w.mixedEvens(low, low.Offset(w.bytes-w.cell)) })
		w.finishPool(code, w.mix(mixed), nil)
	})
}

func (w *walk) peakGradients() {
	tail := w.firstLanes(w.tailCells)
	w.scalar.clear(w.col)
	w.along(tail, func(mask operand.Op) {
		peak, peakRow, row, one := w.number(math.Inf(-1)), w.number(0), w.number(0), w.number(1)
		w.down(1, func(cells operand.Mem) {
			x := w.load(cells, mask)
			greater := w.choose(w.compare(less, peak, x), row, peakRow)
			w.assign(peakRow, w.choose(w.compare(unordered, x, x), row, greater))
			w.raise(peak, x)
			w.assign(row, w.add(row, one))
		})
		gradient := w.where(w.compare(notLess, peak, w.first(2, mask)), w.first(3, mask))
		row = w.number(0)
		w.down(0, func(cells operand.Mem) {
			w.store(cells, w.add(w.load(cells, mask), w.where(w.compare(equal, row, peakRow), gradient)), mask)
			w.assign(row, w.add(row, one))
		})
	})
	w.scalar.end()
}
