package prim

import (
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A GPU sorts the keys of a scatter stably, along with the numbers of their rows of
// values. Equal keys are then neighbours, so one thread can write each cell, with no
// atomics and in an order that never varies. A [counting] and [fixedSums] are faster
// ways for the cases that they suit.

// A gpuScatter is one batch of a scatter on a GPU.
type gpuScatter struct {
	*gpu.Queue
	scatter
	keyReader
	typ, keyType op.Type
	dst          plan.Memory
}

const (
	// runKeys is the number of neighbouring sorted keys that a thread takes.
	runKeys = 8

	// mostSortedKeys bounds the scratch memory, and is plenty to keep a device busy.
	mostSortedKeys = 4 << 20
)

func scatterOnGPU(g *gpuCall) error {
	m := g.Batch.Operands
	s := gpuScatter{Queue: g.Queue, scatter: g.Params.(scatter), keyReader: keyReaderOf(g), typ: g.Step.Operands[0].Type, dst: m[0]}
	if s.byCols {
		s.dst = transposed(s.dst)
	}
	s.keyType = positionType(s.dst.Rows)
	values := m[1+len(s.columns)]
	// Both ways take their scratch memory first, so that the result is untouched if there is none.
	if f, suits := s.fixedSumsFor(values.Rows); suits {
		return f.queue(g, s, values)
	}
	return s.bySorting(g, values)
}

func (s gpuScatter) bySorting(g *gpuCall, values plan.Memory) error {
	order := mergeSort{typ: s.keyType, payload: op.Uint32, numbered: true}
	together := s.sortedTogether(values.Rows)
	all, err := order.scratch(g.Queue, 1, together)
	if err != nil {
		return err
	}
	spare, err := order.spareFor(g.Queue, 1, together)
	if err != nil {
		return err
	}
	var passedOn plan.Memory
	if !s.put && together > runKeys {
		if passedOn, err = g.Scratch(s.typ, rowsPassedOn(together), s.dst.Cols); err != nil {
			return err
		}
	}

	if err := s.start(g); err != nil {
		return err
	}
	for first := 0; first < values.Rows; first += together {
		n := min(together, values.Rows-first)
		sorted := firstCols(all, n)
		keys, rows := transposed(sorted.cells), transposed(sorted.payload)
		if err := s.findKeys(keys, first); err != nil {
			return err
		}
		if err := order.queueWith(g.Queue, sorted, sorted, firstCols(spare, n)); err != nil {
			return err
		}
		if err := s.deposit(keys, &rows, someRows(values, first, n), passedOn); err != nil {
			return err
		}
	}
	return nil
}

// someRows returns n rows of m, from the row first on.
func someRows(m plan.Memory, first, n int) plan.Memory {
	m.Addr += uint64(first * m.RowStride)
	m.Rows = n
	return m
}

func firstCols(s sortable, n int) sortable {
	s.cells.Cols, s.payload.Cols = n, n
	return s
}

// sortedTogether returns how many of n keys there is scratch memory for.
func (s gpuScatter) sortedTogether(n int) int {
	bytes := 2 * (s.keyType.Size() + 4) // a key and its row, in the sort's input and its spare
	if !s.put {
		bytes += s.dst.Cols * s.typ.Size() / (runKeys - 1)
	}
	return min(intmath.Clamp(s.Spare()/bytes, runKeys, mostSortedKeys), n)
}

// rowsPassedOn returns how many sums all the launches of [gpuScatter.deposit] pass on.
func rowsPassedOn(keys int) (rows int) {
	for keys > runKeys {
		keys = intmath.CeilDiv(keys, runKeys)
		rows += keys
	}
	return rows
}

// start has the first batch set the result.
func (s gpuScatter) start(g *gpuCall) error {
	m := g.Batch.Operands
	switch result, last := m[0], m[len(m)-1]; {
	case g.Batch.Accumulate:
		return nil
	case s.isTable():
		return clearOnGPU(s.Queue, s.typ, result)
	case last.Addr == result.Addr:
		return nil
	default:
		return s.Copy(s.typ, result, last)
	}
}

// findKeys fills a column with the keys from the row first on.
func (s gpuScatter) findKeys(keys plan.Memory, first int) error {
	write := func(w *gpu.Writer) {
		row := w.ThreadNumber()
		w.If(w.Lt(row, w.Rows(0)), func() {
			w.Store(w.Fma(row, w.RowStride(0), w.Address(0)), w.Convert(irmath.Type(s.keyType), s.key(w, s.load(w, row))))
		})
	}
	return s.Launch(gpu.Kernel{
		Name: "scatterKeys", Variant: append(s.variant(), int(s.keyType)), Write: write, Checks: true,
		Groups: intmath.CeilDiv(keys.Rows, s.Threads()), Operands: s.operands(keys, first, keys.Rows), Numbers: s.numbers(s.dst),
	})
}

// deposit takes values to the rows at their sorted keys. The column rows says which row of
// the values each key has. If it is nil, they are in the order of the keys.
//
// Each thread sums the equal keys of a run. The run's first key may have begun in an
// earlier run, so that sum is passed on, and all other sums go to the result. What is
// passed on is again values with sorted keys, for another launch. A sum of many terms is
// thus a tree, which keeps it accurate.
func (s gpuScatter) deposit(keys plan.Memory, rows *plan.Memory, values, passedOn plan.Memory) error {
	runs := intmath.CeilDiv(keys.Rows, runKeys)
	p := depositing{typ: s.typ, keyType: s.keyType, put: s.put, indirect: rows != nil, passesOn: !s.put && runs > 1}
	operands := []plan.Memory{s.dst, keys, values, passedOn}
	if p.indirect {
		operands = append(operands, *rows)
	}
	err := s.Launch(gpu.Kernel{
		Name: "scatter", Variant: []int{int(p.typ), int(p.keyType), oneIf(p.put), oneIf(p.indirect), oneIf(p.passesOn)}, Write: p.write,
		Groups: intmath.CeilDiv(runs*s.dst.Cols, s.Threads()), Operands: operands,
	})
	if err != nil || !p.passesOn {
		return err
	}
	keys.Rows = runs
	keys.RowStride *= runKeys
	return s.deposit(keys, nil, someRows(passedOn, 0, runs), someRows(passedOn, runs, passedOn.Rows-runs))
}

// A depositing is the kernel of [gpuScatter.deposit]. Each thread takes one column of one run.
type depositing struct {
	typ, keyType            op.Type
	put, indirect, passesOn bool
}

func (p depositing) write(w *gpu.Writer) {
	const dst, keys, values, passedOn, rows = 0, 1, 2, 3, 4
	typ := irmath.Type(p.typ)
	run, col := w.DivMod(w.ThreadNumber(), w.Cols(dst))
	top := w.Times(run, runKeys)
	w.If(w.Lt(top, w.Rows(keys)), func() {
		// All loads come before any store, so that they are in flight together.
		skipped := w.Convert(irmath.Type(p.keyType), w.Rows(dst))
		var key [runKeys + 1]kir.Value
		var value [runKeys]kir.Value
		for i := range key {
			at := w.Min(w.Plus(top, i), w.Plus(w.Rows(keys), -1))
			loaded := w.Load(w.TypeOf(skipped), w.Fma(at, w.RowStride(keys), w.Address(keys)))
			key[i] = w.Select(w.Lt(w.Plus(top, i), w.Rows(keys)), loaded, skipped)
			if i == runKeys {
				break
			}
			if p.indirect {
				at = w.Convert(kir.U64, w.Load(kir.U32, w.Add(w.Address(rows), w.Times(at, 4))))
			}
			value[i] = irmath.Load(w.Builder, p.typ, w.Cell(values, at, col))
		}
		cell := func(i int) kir.Value { return w.Cell(dst, w.Convert(kir.U64, key[i]), col) }

		var writes [runKeys]kir.Value
		for i := range runKeys {
			last := w.Ne(key[i], key[i+1])
			writes[i] = w.And(last, w.Ne(key[i], skipped))
			if p.put {
				continue
			}
			if i > 0 {
				value[i] = w.Select(w.Eq(key[i-1], key[i]), w.Add(value[i-1], value[i]), value[i])
			}
			if i == runKeys-1 { // a sum ends with its run
				writes[i] = w.Ne(key[i], skipped)
			}
		}
		if p.passesOn {
			firstSum := value[0]
			for i := range runKeys {
				first := w.Eq(key[i], key[0])
				firstSum = w.Select(first, value[i], firstSum)
				writes[i] = w.And(writes[i], w.Not(first))
			}
			w.Store(w.Cell(passedOn, run, col), firstSum)
		}
		if !p.put {
			var old [runKeys]kir.Value
			for i := range old {
				old[i] = w.Var(w.Int(typ, 0))
				w.If(writes[i], func() { w.Set(old[i], w.Load(typ, cell(i))) })
			}
			for i := range old {
				value[i] = w.Add(w.Get(old[i]), value[i])
			}
		}
		for i := range runKeys {
			w.If(writes[i], func() { irmath.Store(w.Builder, p.typ, cell(i), value[i]) })
		}
	})
}

// clearOnGPU sets every cell of m to 0.
func clearOnGPU(q *gpu.Queue, t op.Type, m plan.Memory) error {
	const threadCells = 4
	if m.RowStride == m.Cols*m.ColStride {
		m.Rows, m.Cols, m.RowStride = m.Rows*m.Cols, 1, m.ColStride
	}
	column := m.Cols == 1 // which needs no division
	write := func(w *gpu.Writer) {
		first := w.Add(w.Times(w.GroupNumber(), threadCells*q.Threads()), w.Convert(kir.U64, w.Thread()))
		for i := range threadCells {
			row, col := w.Plus(first, i*q.Threads()), w.Like(first, 0)
			if !column {
				row, col = w.DivMod(row, w.Cols(0))
			}
			w.If(w.Lt(row, w.Rows(0)), func() { w.Store(w.Cell(0, row, col), w.Int(irmath.Type(t), 0)) })
		}
	}
	return q.Launch(gpu.Kernel{
		Name: "clear", Variant: []int{int(t), oneIf(column)}, Write: write,
		Groups: intmath.CeilDiv(m.Rows*m.Cols, threadCells*q.Threads()), Operands: []plan.Memory{m},
	})
}
