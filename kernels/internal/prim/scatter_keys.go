package prim

import (
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A keyReader writes the code that makes keys of a scatter's positions. The kernel's
// arguments must start with those of [keyReader.operands] and [keyReader.numbers].
type keyReader struct {
	columns []plan.Memory
	types   []op.Type
	bounds  array.Shape // of a cross table
}

func keyReaderOf(g *gpuCall) keyReader {
	s := g.Params.(scatter)
	r := keyReader{columns: g.Batch.Operands[1:][:s.positionColumns()], bounds: s.table}
	for i := range r.columns {
		r.types = append(r.types, g.Step.Operands[1+i].Type)
	}
	return r
}

func (r keyReader) variant() []int {
	return []int{len(r.types), int(r.types[0]), int(r.types[len(r.types)-1])}
}

// operands returns the matrix that a kernel writes, and n rows of the positions.
func (r keyReader) operands(written plan.Memory, first, n int) []plan.Memory {
	operands := []plan.Memory{written}
	for _, column := range r.columns {
		operands = append(operands, someRows(column, first, n))
	}
	return operands
}

// The numbers of a keyReader.
const (
	numberOfKeys = iota
	numberOfTableRows
	numberOfTableCols
	keyNumbers
)

func (r keyReader) numbers(dst plan.Memory) []int {
	return []int{numberOfKeys: dst.Rows, numberOfTableRows: r.bounds.Rows, numberOfTableCols: r.bounds.Cols}
}

// load returns the I64 positions in a row.
func (r keyReader) load(w *gpu.Writer, row kir.Value) (positions []kir.Value) {
	for i, t := range r.types {
		cell := w.Load(irmath.Type(t), w.Fma(row, w.RowStride(1+i), w.Address(1+i)))
		position := irmath.Cast(w.Builder, op.Int64, cell)
		if t.IsFloat() {
			position = w.Select(w.Eq(cell, cell), position, w.Int(kir.I64, nanPosition))
		}
		positions = append(positions, position)
	}
	return positions
}

// key returns the U64 key of some positions, and reports them if they are bad. For those
// that are bad or to be skipped, it is the number of the result's rows.
func (r keyReader) key(w *gpu.Writer, positions []kir.Value) kir.Value {
	skipped, i := w.Number(numberOfKeys), w.Bitcast(kir.U64, positions[0])
	if len(positions) == 1 {
		w.If(w.Le(skipped, i), func() { w.Fail(positions[0]) })
		return w.Min(i, skipped)
	}
	least := w.Min(positions[0], positions[1])
	w.If(w.Lt(least, w.Like(least, 0)), func() { w.Fail(least) })
	j, cols := w.Bitcast(kir.U64, positions[1]), w.Number(numberOfTableCols)
	inside := w.And(w.Lt(i, w.Number(numberOfTableRows)), w.Lt(j, cols))
	return w.Select(inside, w.Fma(i, cols, j), skipped)
}

// countedAtOnce is the number of rows that a thread of [keyReader.eachKey] has in flight.
const countedAtOnce = 4

// eachKey divides the rows from first up to end among the threads of a group. It calls
// body with the key of each, and with what value returns for that row.
func (r keyReader) eachKey(w *gpu.Writer, threads int, first, end kir.Value, value func(row kir.Value) kir.Value, body func(key, value kir.Value)) {
	w.For(w.Add(first, w.Convert(kir.U64, w.Thread())), end, threads*countedAtOnce, func(top kir.Value) {
		var positions [countedAtOnce][]kir.Value
		var values [countedAtOnce]kir.Value
		for i := range positions {
			row := w.Min(w.Plus(top, i*threads), w.Plus(end, -1))
			positions[i] = r.load(w, row)
			values[i] = value(row)
		}
		for i := range positions {
			w.If(w.Lt(w.Plus(top, i*threads), end), func() { body(r.key(w, positions[i]), values[i]) })
		}
	})
}
