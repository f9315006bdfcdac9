package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// chains is the number of vectors in a run, which is one turn of an unrolled loop.
// Their instructions are independent, so each hides the latency of the others.
const chains = 4

// A walk writes the two loops, over the rows and over the vectors of a row, that
// most functions consist of. A row is taken in runs, then in single vectors, and
// last comes its tail, the cells that do not fill a vector.
type walk struct {
	vector
	call
	rows  []reg.GPVirtual // the present row of Dst, A, B and C, or of as many as are used
	ahead reg.GPVirtual   // the next address to prefetch
	short op.Type         // of the cells of A, if they are widened as they are read
	left  reg.GPVirtual   // in eachRow, the rows from the present one on

	col        reg.GPVirtual // the column of the present vector
	runsEnd    reg.GPVirtual // the column at which the runs end
	vectorsEnd reg.GPVirtual // the column at which the tail starts
	tailCells  reg.GPVirtual
}

// operandNames lists the operands of a call in the order of a walk's rows.
var operandNames = [...]string{"Dst", "A", "B", "C"}

// newWalk continues a function that has just begun, and that reads so many operands.
func (v vector) newWalk(c call, operands int) *walk {
	w := &walk{vector: v, call: c, col: v.scalar.fresh()}
	for _, name := range operandNames[:operands+1] {
		w.rows = append(w.rows, v.loaded(w.field(name+".Ptr")))
	}
	masked := func(mask int) reg.GPVirtual {
		cols := v.loaded(w.field("Cols"))
		v.scalar.and(operand.I8(mask), cols)
		return cols
	}
	w.ahead = v.loaded(w.field("Ahead"))
	w.runsEnd = masked(-chains * v.lanes())
	w.vectorsEnd = masked(-v.lanes())
	w.tailCells = masked(v.lanes() - 1)
	return w
}

// stride returns the stride of w.rows[i].
func (w *walk) stride(i int) operand.Mem { return w.field(operandNames[i] + ".Stride") }

// at returns the present column of a row, whose cells have the given size.
func (w *walk) at(row reg.GPVirtual, cell int) operand.Mem {
	return operand.Mem{Base: row, Index: w.col, Scale: uint8(cell)}
}

func (w *walk) nextRow() {
	for i, row := range w.rows {
		w.scalar.add(w.stride(i), row)
	}
}

// eachRow runs body for each row, and ends the function.
func (w *walk) eachRow(body func()) {
	w.left = w.loaded(w.field("Rows"))
	w.scalar.mark("row")
	w.scalar.clear(w.col)
	body()
	w.nextRow()
	w.scalar.decrement(w.left)
	w.scalar.jumpIf(ifGreater, "row")
	w.scalar.end()
}

// readAhead prefetches for n vectors, as [simd.Call] describes.
func (w *walk) readAhead(n int) {
	w.scalar.readAhead(w.ahead, w.loaded(w.field("AheadStep")), n)
}

// upTo runs body on the next n vectors, as long as col is below limit.
func (w *walk) upTo(label string, limit reg.GPVirtual, n int, body func()) {
	label = w.label(label)
	w.scalar.compare(w.col, limit)
	w.scalar.jumpIf(ifGreaterOrEqual, label+"Done")
	w.scalar.mark(label)
	body()
	w.scalar.sub(operand.I8(-n*w.lanes()), w.col) // a run of bytes is 128, and only -128 fits
	w.scalar.compare(w.col, limit)
	w.scalar.jumpIf(ifLess, label)
	w.scalar.mark(label + "Done")
}

// runs writes the loop over a row's runs. It calls step with the number of each vector of a run.
func (w *walk) runs(step func(i int)) {
	w.upTo("run", w.runsEnd, chains, func() {
		w.readAhead(chains)
		for i := range chains {
			step(i)
		}
	})
}

// along runs step on the rest of a row: with no mask on each whole vector, and
// with the tail's mask on what remains.
func (w *walk) along(tail operand.Op, step func(mask operand.Op)) {
	w.upTo("vector", w.vectorsEnd, 1, func() {
		w.readAhead(1)
		step(nil)
	})
	w.ifTail(func() { step(tail) })
}

// ifTail runs body if the row has a tail: once, or for each of its cells if they are bytes.
func (w *walk) ifTail(body func()) {
	if w.cell == 1 {
		w.eachLastCell(body)
		return
	}
	done := w.label("tailDone")
	w.scalar.test(w.tailCells)
	w.scalar.jumpIf(ifZero, done)
	body()
	w.scalar.mark(done)
}

// eachLastCell runs body on each column from the present one to the end of the row.
func (w *walk) eachLastCell(body func()) {
	label := w.label("cell")
	w.scalar.jump(label + "Test")
	w.scalar.mark(label)
	body()
	w.scalar.increment(w.col)
	w.scalar.mark(label + "Test")
	w.scalar.compare(w.col, w.field("Cols"))
	w.scalar.jumpIf(ifLess, label)
}

// markUnfinished tells package simd that it has cells to put right, if the mask has any lane.
func (w *walk) markUnfinished(mask operand.Op) {
	w.scalar.or(w.laneBits(mask), w.field("unfinished"))
}
