package prim

import (
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/sorting"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Recode returns a code for each cell of a column, the values that the codes stand
// for, and the 1x1 number of those. The column of values is as long as x, since
// that number is not known beforehand, and the rest of it is unspecified.
func Recode(x *expr.Expr, sorted bool) (codes, values, count *expr.Expr) {
	if x.Err() == nil && x.Shape().Cols != 1 {
		x = expr.Failedf("recode %v, which is not a column: %w", x.Shape(), errs.ErrShape)
	}
	r := call("recode", sorted, result(op.Int64, x.Shape().Rows, 1), resultLike(x), result(op.Int64, 1, 1)).On(x)
	return r[0], r[1], r[2]
}

func recodeOnHost(h *hostCall) error {
	if wideKeys(h.operands[0].Type) {
		return recodeKeys[uint64](h)
	}
	return recodeKeys[uint32](h)
}

// recodeKeys drops most of the keys that repeat, and finds the codes of the others by sorting.
func recodeKeys[K key](h *hostCall) error {
	x, codes, values, count := h.operands[0], h.results[0], h.results[1], h.results[2]
	keys, err := scratch[K](h, x.Rows)
	if err != nil {
		return err
	}
	// At first the code of a cell is the position of its key among those kept of its stretch.
	cellCodes := vectorOf[uint64](codes)
	starts := make([]int, intmath.CeilDiv(x.Rows, sorting.StretchCells)+1) // of each stretch's keys in kept
	err = h.eachStretch(x.Rows, func(from, to int) {
		toKeys(h, keys[from:to], stretchOf(x, from, to), false)
		starts[from/sorting.StretchCells+1] = dropRepeats(keys[from:to], vectorOf[uint64](codes.RowRange(from, to)))
	})
	if err != nil {
		return err
	}
	kept := keys[:0]
	for i := range len(starts) - 1 {
		kept = append(kept, keys[i*sorting.StretchCells:][:starts[i+1]]...)
		starts[i+1] = len(kept)
	}
	keptCodes, distinct, err := codesOf(h, kept, h.Params.(bool))
	if err != nil {
		return err
	}
	write(h, count, []int64{int64(len(distinct))})
	return h.eachStretch(x.Rows, func(from, to int) {
		own := keptCodes[starts[from/sorting.StretchCells]:]
		for i := from; i < to; i++ {
			code := cellCodes.at(i)
			*code = own[*code]
		}
		if end := min(to, len(distinct)); from < end {
			fromKeys(h, stretchOf(values, from, end), distinct[from:end], false)
		}
	})
}

// dropRepeats moves the keys that are new to the front, and returns their number. It sets
// the positions to where each key is then found. Once it knows many keys it
// expects no more repeats, and keeps all the rest.
func dropRepeats[K key](keys []K, positions vector[uint64]) (kept int) {
	const slotBits, mostKnown = 14, 4096
	var slots [1 << slotBits]uint16 // a hash table of positions plus 1
	for i, key := range keys {
		position := kept
		if kept < mostKnown {
			slot := numbering.Hash(uint64(key), 1<<slotBits)
			for slots[slot] != 0 && keys[slots[slot]-1] != key {
				slot = (slot + 1) % (1 << slotBits)
			}
			if slots[slot] == 0 {
				slots[slot] = uint16(kept + 1)
			}
			position = int(slots[slot]) - 1
		}
		if position == kept {
			keys[kept] = key
			kept++
		}
		*positions.at(i) = uint64(position)
	}
	return kept
}

// codesOf returns the code of each key, and the distinct keys by their codes. It changes the keys.
func codesOf[K key](h *hostCall, keys []K, sorted bool) (codes []uint64, distinct []K, err error) {
	n := len(keys)
	words, err := scratch[uint64](h, 2*n)
	if err != nil {
		return nil, nil, err
	}
	ordered, err := scratch[K](h, n)
	if err != nil {
		return nil, nil, err
	}
	rows, codes := words[:n], words[n:]
	if err := sorting.Positions(h.ctx, h.Executor, rows, codes, keys); err != nil {
		return nil, nil, err
	}
	if err := pick(h, ordered, keys, rows); err != nil {
		return nil, nil, err
	}
	if sorted {
		return codes, numberByRank(codes, rows, ordered), nil
	}
	// The order is stable, so a run of equal keys starts with the one that appears first.
	var firstRow uint64
	for i, row := range rows {
		if i == 0 || ordered[i] != ordered[i-1] {
			firstRow = row
		}
		codes[row] = firstRow
	}
	return codes, numberByAppearance(codes, keys), nil
}

// numberByRank sets the codes of rows whose keys are in order, and returns the distinct
// keys, in the same memory.
func numberByRank[K key](codes, rows []uint64, ordered []K) (distinct []K) {
	distinct = ordered[:1]
	for i, key := range ordered {
		if key != distinct[len(distinct)-1] {
			distinct = append(distinct, key)
		}
		codes[rows[i]] = uint64(len(distinct) - 1)
	}
	return distinct
}

// numberByAppearance is given the first row that has each row's key, and replaces it by
// the code. It returns the distinct keys, in the same memory.
func numberByAppearance[K key](codes []uint64, keys []K) (distinct []K) {
	distinct = keys[:0]
	for row, firstRow := range codes {
		if firstRow == uint64(row) {
			codes[row] = uint64(len(distinct))
			distinct = append(distinct, keys[row])
		} else {
			codes[row] = codes[firstRow]
		}
	}
	return distinct
}

// recodeOnGPU sorts the cells, and marks the first of each run of equal ones. The marks lie
// in the order that the codes are to have, so their running sum gives the codes.
func recodeOnGPU(g *gpuCall) error {
	const codes, values, count, cells, rows, marks = 0, 1, 2, 3, 4, 5
	m, sorted := g.Batch.Operands, g.Params.(bool)
	n := m[cells].Rows
	s := mergeSort{typ: g.Step.Operands[cells].Type, payload: op.Uint32, numbered: true}
	inOrder, err := s.scratch(g.Queue, 1, n)
	if err != nil {
		return err
	}
	if err := s.queue(g.Queue, inOrder, sortable{cells: transposed(m[cells])}); err != nil {
		return err
	}
	sums, err := g.Scratch(s.payload, n, 1)
	if err != nil {
		return err
	}
	operands := []plan.Memory{transposed(m[codes]), transposed(m[values]), m[count], inOrder.cells, inOrder.payload, transposed(sums)}
	suffix := "ByAppearance"
	if sorted {
		suffix = "ByRank"
	}
	keyAt := func(w rowWriter, i kir.Value) kir.Value { return keyOf(w.Writer, s.typ, w.cell(cells, i)) }
	startsRun := func(w rowWriter, i kir.Value) kir.Value {
		previous := w.Plus(w.Max(i, w.Like(i, 1)), -1)
		return w.Or(w.Eq(i, previous), w.Ne(keyAt(w, i), keyAt(w, previous)))
	}

	err = s.eachCell(g.Queue, "mark"+suffix, operands, func(w rowWriter, i kir.Value) {
		mark := i
		if !sorted {
			mark = w.position(rows, i)
		}
		w.Store(w.at(marks, mark), w.Convert(keyBits(s.payload), startsRun(w, i)))
	})
	if err != nil {
		return err
	}
	if err := (scan{code: op.Add, typ: s.payload}).queue(g.Queue, sums, sums); err != nil {
		return err
	}
	return s.eachCell(g.Queue, "recode"+suffix, operands, func(w rowWriter, i kir.Value) {
		key, first := keyAt(w, i), startsRun(w, i)
		mark := i
		if !sorted {
			low := w.Select(first, i, w.Like(i, 0))
			runStart := firstWhere(w.Writer, low, i, func(j kir.Value) kir.Value { return w.Eq(keyAt(w, j), key) })
			mark = w.position(rows, runStart)
		}
		code := w.Plus(w.position(marks, mark), -1)
		w.Store(w.at(codes, w.position(rows, i)), code)
		w.If(first, func() { w.Store(w.at(values, code), cellOf(w.Writer, s.typ, key)) })
		w.If(w.Eq(w.Plus(i, 1), w.Cols(codes)), func() { w.Store(w.Address(count), w.position(marks, i)) })
	})
}
