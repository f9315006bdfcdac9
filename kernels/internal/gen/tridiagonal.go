package main

import (
	"reflect"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// tridiagonal writes the primitives of the symmetric eigenproblem.
func (v vector) tridiagonal() {
	v.symmetricSweep()
	if v.typ == op.Float64 {
		v.newPoleWalk(simd.KindSecularSums).sums()
		v.newPoleWalk(simd.KindSecularVector).quotients()
		v.newPoleWalk(simd.KindSecularProduct).product()
	}
}

// rowsOf returns the starts of the first n rows of an operand.
func (v vector) rowsOf(c call, name string, n int) []reg.GPVirtual {
	rows := []reg.GPVirtual{v.loaded(c.field(name + ".Ptr"))}
	for len(rows) < n {
		next := v.loaded(rows[len(rows)-1])
		v.scalar.add(c.field(name+".Stride"), next)
		rows = append(rows, next)
	}
	return rows
}

func (v vector) symmetricSweep() {
	const aheadBytes = 2048
	c := v.begin(simd.Key{Kind: simd.KindSymmetricSweep})
	height := simd.SweepRows(v.level)
	factors, y := v.rowsOf(c, "A", 3), v.loaded(c.field("B.Ptr"))
	cells, cols := v.loaded(c.field("Dst.Ptr")), v.loaded(c.field("Cols"))
	row, left := v.loaded(c.field("Depth")), v.loaded(c.field("Rows"))
	at := func(vector, index reg.GPVirtual) operand.Mem {
		return operand.Mem{Base: vector, Index: index, Scale: uint8(v.cell)}
	}

	v.scalar.mark("group")
	type inRow struct{ v, w, x, sum value }
	group := make([]inRow, height)
	for i := range group {
		spread := func(factor int) value { return v.broadcast(at(factors[factor], row).Offset(i * v.cell)) }
		group[i] = inRow{spread(0), spread(1), spread(2), v.number(0)}
	}
	col := v.loaded(row)
	v.scalar.and(operand.I8(-v.lanes()), col)
	step := func(mirrored bool) {
		vs, ws, xs := v.copy(at(factors[0], col)), v.copy(at(factors[1], col)), v.copy(at(factors[2], col))
		var ys value
		if mirrored {
			ys = v.copy(at(y, col))
		}
		for i, r := range group {
			here := operand.Mem{Base: cells, Disp: i * v.bytes}
			if here.Disp%64 == 0 {
				v.scalar.prefetchNear(here.Offset(aheadBytes))
			}
			updated := v.deduct(v.deduct(v.copy(here), r.v, ws), r.w, vs)
			v.store(here, updated, nil)
			v.accumulate(r.sum, updated, xs)
			if mirrored {
				v.accumulate(ys, updated, r.x)
			}
		}
		if mirrored {
			v.store(at(y, col), ys, nil)
		}
		v.scalar.add(operand.I32(height*v.bytes), cells)
		v.scalar.add(operand.I8(v.lanes()), col)
		v.scalar.compare(col, cols)
	}
	step(false)
	v.scalar.jumpIf(ifGreaterOrEqual, "summed")
	v.scalar.mark("vector")
	step(true)
	v.scalar.jumpIf(ifLess, "vector")
	v.scalar.mark("summed")
	for i, r := range group {
		to := at(y, row).Offset(i * v.cell)
		total := v.add(v.fold(r.sum, v.add), v.broadcast(to))
		v.storeLow(to, total, v.cell)
	}
	v.scalar.add(operand.I8(height), row)
	v.scalar.sub(operand.I8(height), left)
	v.scalar.jumpIf(ifGreater, "group")
	v.scalar.end()
}

// A poleWalk writes a loop over the poles of a secular equation. Division sets its pace,
// so it takes one vector at a time.
type poleWalk struct {
	vector
	call
	point, col       reg.GPVirtual
	poles            []reg.GPVirtual
	originD, originS value
}

func (v vector) newPoleWalk(kind simd.Kind) *poleWalk {
	w := &poleWalk{vector: v, call: v.begin(simd.Key{Kind: kind}), col: v.scalar.fresh()}
	w.point, w.poles = v.loaded(w.field("C.Ptr")), w.rowsOf(w.call, "A", 2)
	w.originD, w.originS = v.broadcast(w.ofPoint("D")), v.broadcast(w.ofPoint("S"))
	return w
}

// ofPoint returns a field of the [simd.SecularPoint].
func (w *poleWalk) ofPoint(name string) operand.Mem {
	field, _ := reflect.TypeFor[simd.SecularPoint]().FieldByName(name)
	return operand.Mem{Base: w.point, Disp: int(field.Offset)}
}

func (w *poleWalk) at(row reg.GPVirtual) operand.Mem {
	return operand.Mem{Base: row, Index: w.col, Scale: uint8(w.cell)}
}

// distance returns how far the present poles of two rows lie beyond the origin.
func (w *poleWalk) distance(rows []reg.GPVirtual, mask operand.Op) value {
	return w.mul(w.sub(w.load(w.at(rows[0]), mask), w.originD), w.add(w.load(w.at(rows[1]), mask), w.originS))
}

// oneBeyond returns x, but 1 in the lanes past the last pole.
func (w *poleWalk) oneBeyond(x value, mask operand.Op) value {
	if mask == nil {
		return x
	}
	return w.choose(mask, x, w.number(1))
}

// each runs step with no mask on each whole vector, and with a mask on what remains.
func (w *poleWalk) each(step func(mask operand.Op)) {
	loops := walk{vector: w.vector, col: w.col, vectorsEnd: w.loaded(w.field("Cols")), tailCells: w.loaded(w.field("Cols"))}
	w.scalar.and(operand.I8(-w.lanes()), loops.vectorsEnd)
	w.scalar.and(operand.I8(w.lanes()-1), loops.tailCells)
	w.scalar.clear(w.col)
	loops.upTo("vector", loops.vectorsEnd, 1, func() { step(nil) })
	loops.ifTail(func() { step(w.firstLanes(loops.tailCells)) })
}

func (w *poleWalk) give(name string, sum value) {
	w.storeLow(w.ofPoint(name), w.fold(sum, w.add), w.cell)
}

func (w *poleWalk) sums() {
	weights := w.loaded(w.field("B.Ptr"))
	offset, other := w.broadcast(w.ofPoint("Offset")), w.broadcast(w.ofPoint("Other"))
	sum, magnitudes, fromOrigin, fromOther := w.number(0), w.number(0), w.number(0), w.number(0)
	w.each(func(mask operand.Op) {
		pole := w.distance(w.poles, mask)
		inverse := w.div(w.number(1), w.oneBeyond(w.sub(pole, offset), mask))
		term := w.mul(w.load(w.at(weights), mask), inverse)
		cubed := w.mul(term, w.mul(inverse, inverse))
		w.combineInto(sum, op.Add, term)
		w.combineInto(magnitudes, op.Add, w.abs(term))
		w.accumulate(fromOrigin, cubed, pole)
		w.accumulate(fromOther, cubed, w.sub(pole, other))
	})
	w.give("Sum", sum)
	w.give("Magnitudes", magnitudes)
	w.give("FromOrigin", fromOrigin)
	w.give("FromOther", fromOther)
	w.scalar.end()
}

func (w *poleWalk) quotients() {
	weights, dst := w.loaded(w.field("B.Ptr")), w.loaded(w.field("Dst.Ptr"))
	offset, squares := w.broadcast(w.ofPoint("Offset")), w.number(0)
	w.each(func(mask operand.Op) {
		quotient := w.div(w.load(w.at(weights), mask), w.oneBeyond(w.sub(w.distance(w.poles, mask), offset), mask))
		w.store(w.at(dst), quotient, mask)
		w.accumulate(squares, quotient, quotient)
	})
	w.give("Squares", squares)
	w.scalar.end()
}

func (w *poleWalk) product() {
	points, product := w.rowsOf(w.call, "B", 3), w.number(1)
	w.each(func(mask operand.Op) {
		toPoint := w.add(w.distance(points, mask), w.load(w.at(points[2]), mask))
		w.combineInto(product, op.Mul, w.oneBeyond(w.div(toPoint, w.distance(w.poles, mask)), mask))
	})
	to := w.ofPoint("Product")
	w.storeLow(to, w.mul(w.fold(product, w.mul), w.broadcast(to)), w.cell)
	w.scalar.end()
}
