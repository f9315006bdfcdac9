package gpu

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file is for the pipelines that aggregate rows of short cells, as a matrix times a
// vector does. With a load for each cell, they would take as long as on wider cells. So a
// thread takes runs of neighbours, each with one load. It also keeps the rows that stand
// for all in its registers, over many turns.

const (
	runBytes     = 8  // that one load takes
	maxRunCells  = 32 // of one value that a thread holds
	maxRunValues = 16 // in a pipeline, each of which is written out for all those cells
	maxKeptRows  = 2
	runTurns     = 16 // of a group, which repay loading the rows that it keeps
)

// flattened is [plan.Pipeline.Flatten], but keeps rows that are long enough to gain more from runs.
func (d hardware) flattened(p *plan.Pipeline, b *plan.Batch) *plan.Pipeline {
	if p.Flat != nil && p.Width >= maxRunCells {
		if l, _ := d.layoutOf(p, b.Rows); l.run > 1 {
			return p
		}
	}
	return p.Flatten(b)
}

// runLayout returns the layout with runs, if that suits p.
func (d hardware) runLayout(p *plan.Pipeline) (layout, bool) {
	cell := streamedShortCell(p)
	if cell == 0 {
		return layout{}, false
	}
	l := layout{size: d.threads, run: runBytes / cell, chunks: 1, maxTurns: 64, waves: usualWaves}
	for p.Width%l.run != 0 {
		l.run /= 2
	}
	mostCells := maxRunCells
	if !p.WholeRows {
		mostCells = 2 * l.run
	}
	l.lanes = intmath.Clamp(intmath.CeilPow2(intmath.CeilDiv(p.Width, mostCells)), min(intmath.CeilPow2(p.Width/l.run), 8), l.size)
	l.cells = intmath.CeilDiv(p.Width, l.lanes*l.run) * l.run
	if !p.WholeRows && l.cells > mostCells {
		l.chunks, l.cells = intmath.CeilDiv(l.cells, mostCells), mostCells
	}
	l.rows = intmath.Clamp(maxRunCells/l.cells, 1, threadCells)
	return l, l.run > 1 && l.cells <= maxRunCells
}

// streamedShortCell returns the bytes in the widest cell that p loads anew for each row, if
// runs suit it, and else 0. They do not suit a store, whose neighbours are better those of
// neighbouring threads.
func streamedShortCell(p *plan.Pipeline) (bytes int) {
	storesRows := func(s plan.Sink) bool { return s.Kind == plan.Store && p.Values[s.Value].Width > 1 }
	if p.Transposes || len(p.Values) > maxRunValues || slices.ContainsFunc(p.Sinks, storesRows) {
		return 0
	}
	kept := 0
	for i := range p.Values {
		switch v := &p.Values[i]; {
		case v.Action == plan.Draw:
			return 0
		case v.Width == 1:
		case v.Width != p.Width || v.Action == plan.Pick:
			return 0
		case v.Action == plan.Load && v.Repeats:
			kept++
		case v.Action == plan.Load:
			bytes = max(bytes, v.Type.Size())
		}
	}
	return bytes * flag(bytes < 4 && kept <= maxKeptRows)
}

// loadsRuns reports whether each run of a value, which is a load from m, takes one access.
// Otherwise a thread has the same cells, but loads them one by one.
func (l layout) loadsRuns(v *plan.Value, m plan.Memory) bool {
	if l.run == 1 || v.Width == 1 || !plan.IsShort(v.Type) || m.RowStride == 0 {
		return false
	}
	bytes := l.run * v.Type.Size()
	return m.ColStride == v.Type.Size() && m.Addr%uint64(bytes) == 0 && m.RowStride%bytes == 0
}

// loadRun returns the memory of the run of cells at an address, as one integer.
func (f *fuser) loadRun(t op.Type, addr kir.Value) kir.Value {
	if bytes := f.run * t.Size(); bytes < kir.U64.Size() {
		return f.LoadBytes(kir.U32, bytes, addr)
	}
	return f.Load(kir.U64, addr)
}

// unpackRuns replaces each run that [fuser.stream] has given the rows by its cells.
func (f *fuser) unpackRuns(rows []rowState) {
	for i := range f.Values {
		v := &f.Values[i]
		if v.Action != plan.Load || !f.loadsRuns(v, f.batch.Operands[v.Operand]) {
			continue
		}
		for _, row := range rows {
			var cells []kir.Value
			for _, run := range row.values[i] {
				for j := range f.run {
					cells = append(cells, irmath.CellOf(f.Builder, v.Type, run, j))
				}
			}
			row.values[i] = cells
		}
	}
}
