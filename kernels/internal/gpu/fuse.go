package gpu

import (
	"fmt"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A fuser writes the kernel of a pipeline.
//
// No load is guarded: a position past the edge is moved onto it, so that all
// loads can be in flight together and all threads reach every shuffle. Only
// stores, aggregates and faults ask whether a cell exists.
type fuser struct {
	*generator
	*plan.Pipeline
	layout
	narrowProducts
	batch  *plan.Batch            // of the first launch, for what describePipeline says of it
	shared map[kir.Type]kir.Value // the arrays through which threads fold

	thread, slot, lane kir.Value          // U32; the slot is the thread's first row in a turn
	down, chunk        kir.Value          // the group's position in its [plan.Split]; U64, as are all positions
	columns            map[int][]position // by width
	row                rowState           // the one in hand
	always             kir.Value          // true
	firstFault         kir.Value          // a variable: the bits of the thread's first fault of the lowest tier, or 0
}

// A position is a row or a column, and whether it exists.
type position struct{ at, exists kir.Value }

// A rowState is what a thread has of one row.
type rowState struct {
	position
	values [][]kir.Value // by value, then by cell
}

// writePipeline writes a loop of turns. With ahead, each loads the rows of the
// next, so that memory is busy while it computes.
func writePipeline(g *generator, p *plan.Pipeline, l layout, ahead bool, b *plan.Batch) {
	f := &fuser{
		generator: g, Pipeline: p, layout: l, batch: b,
		shared: map[kir.Type]kir.Value{}, columns: map[int][]position{},
	}
	f.thread = f.Thread()
	f.always = f.Bits(kir.Bool, 1)
	f.firstFault = f.Var(f.Int(kir.U64, 0))
	f.down, f.chunk = f.group(), f.Int(kir.U64, 0)
	if l.chunks > 1 {
		f.down, f.chunk = f.DivMod(f.down, f.number(numberChunks))
	}
	f.slot, f.lane = f.split(f.thread, l.lanes)
	// Only the first thread checks what all compute alike. In a pipeline of one cell, the
	// others may load what that has already overwritten.
	isFirst := f.Eq(f.thread, f.Like(f.thread, 0))
	f.row = rowState{position{f.Int(kir.U64, 0), isFirst}, make([][]kir.Value, len(p.Values))}
	for i, v := range p.Values {
		f.locateColumns(v.Width)
		if v.Uniform || f.keepsRow(i) {
			f.row.values[i] = f.compute(i)
		}
	}
	uniform := f.row.values
	var sums [][]kir.Value // by sink
	for _, s := range p.Sinks {
		sums = append(sums, f.startSums(s))
	}

	span := f.Times(f.number(numberTurns), l.turnRows())
	first := f.Mul(f.down, span)
	end := f.Min(f.Add(first, span), f.count("rows", func(l *launch) int { return l.Rows }))
	var next []kir.Value
	if ahead {
		f.stream(f.rowsFrom(first, end, uniform), func(_ int, load func() kir.Value) kir.Value {
			next = append(next, f.Var(load()))
			return 0
		})
	}
	f.beginProducts()
	f.For(first, end, l.turnRows(), func(top kir.Value) {
		rows := f.rowsFrom(top, end, uniform)
		f.stream(rows, func(n int, load func() kir.Value) kir.Value {
			if ahead {
				return f.Get(next[n])
			}
			return load()
		})
		if ahead {
			f.stream(f.rowsFrom(f.Plus(top, l.turnRows()), end, uniform), func(n int, load func() kir.Value) kir.Value {
				f.Set(next[n], load())
				return 0
			})
		}
		f.unpackRuns(rows)
		f.turn(rows, sums)
	})

	for i, s := range p.Sinks {
		f.conclude(s, sums[i])
		if s.Kind == plan.Outer {
			f.concludeOuter(s, f.outers[i])
		}
	}
	f.reportFault()
}

// keepsRow reports whether a value is a row that stands for all, and is short enough for a thread
// to keep its cells. A driver would load them in every turn, in case a store had changed them.
func (f *fuser) keepsRow(value int) bool {
	v := &f.Values[value]
	return v.Action == plan.Load && !f.products && (f.cells <= threadCells || f.run > 1) && accessOf(f.batch.Operands[v.Operand], v.Type).fixedRow
}

// turnRow returns the position in its turn of the thread's row u.
func (f *fuser) turnRow(u int) spot { return spot{f.slot, u * f.size / f.lanes} }

// rowsFrom returns the thread's rows in the turn that starts at top.
func (f *fuser) rowsFrom(top, end kir.Value, uniform [][]kir.Value) []rowState {
	rows := make([]rowState, f.rows)
	for u := range rows {
		rows[u] = rowState{f.clamp(f.Add(top, f.wide(f.value(f.turnRow(u)))), end), slices.Clone(uniform)}
	}
	return rows
}

// stream gives the rows their cells of the operands that differ from row to row.
// It asks get for each, with its number and a way to load it. A run that takes one
// load counts as one cell, until [fuser.unpackRuns].
func (f *fuser) stream(rows []rowState, get func(n int, load func() kir.Value) kir.Value) {
	n := 0
	for _, row := range rows {
		for i, v := range f.Values {
			if v.Action != plan.Load || v.Uniform || accessOf(f.batch.Operands[v.Operand], v.Type).fixedRow {
				continue
			}
			read, step := f.loadCell, 1
			if f.loadsRuns(&v, f.batch.Operands[v.Operand]) {
				read, step = f.loadRun, f.run
			}
			for cols := range slices.Chunk(f.columnsOf(i), step) {
				load := func() kir.Value { return read(v.Type, f.at(v.Operand, v.Type, row.at, cols[0].at)) }
				row.values[i] = append(row.values[i], get(n, load))
				n++
			}
		}
	}
}

// turn computes the other values of some rows, and then feeds the sinks.
func (f *fuser) turn(rows []rowState, sums [][]kir.Value) {
	for i, v := range f.Values {
		switch { // these work on all the rows at once
		case v.Action == plan.Multiply:
			f.multiply(i, rows)
		case v.Action == plan.Draw:
			f.draw(i, rows)
		case v.Action == plan.Apply && v.Code == op.Div && v.Type.IsFloat() && !v.Uniform:
			f.divide(i, rows)
		}
		for u := range rows {
			f.row = rows[u]
			switch {
			case f.row.values[i] != nil: // it has been computed already
			case v.Action == plan.Load && u > 0: // the same in every row
				f.row.values[i] = rows[0].values[i]
			default:
				f.row.values[i] = f.compute(i)
			}
		}
	}
	for _, row := range rows {
		f.row = row
		for i, s := range f.Sinks {
			f.feed(s, sums[i])
		}
	}
	f.addOuters(rows)
}

// divide computes a quotient in all the rows of a turn at once.
func (f *fuser) divide(value int, rows []rowState) {
	cells := len(f.columnsOf(value))
	var args [2][]kir.Value
	for side, arg := range f.Values[value].Args {
		for n := range len(rows) * cells {
			args[side] = append(args[side], rows[n/cells].cell(arg, n%cells))
		}
	}
	for n, quotient := range irmath.Quotients(f.Builder, f.limits, args[0], args[1]) {
		rows[n/cells].values[value] = append(rows[n/cells].values[value], quotient)
	}
}

// cell returns the thread's cell j of a value, or the one cell that stands for all.
func (r rowState) cell(value, j int) kir.Value {
	return r.values[value][min(j, len(r.values[value])-1)]
}

// clamp moves a position that is not below the limit onto the edge.
func (f *fuser) clamp(at, limit kir.Value) position {
	exists := f.Lt(at, limit)
	return position{f.Select(exists, at, f.Plus(limit, -1)), exists}
}

// locateColumns finds the thread's columns in rows of the given width. Every
// lane has the one cell of a row of width 1, but it exists only in the first.
func (f *fuser) locateColumns(width int) {
	if f.columns[width] != nil {
		return
	}
	if width == 1 {
		f.columns[width] = []position{{f.Int(kir.U64, 0), f.Eq(f.lane, f.Like(f.lane, 0))}}
		return
	}
	cells, exact := f.cellsOf(width)
	class := widthClass(f.Pipeline, width)
	for j := 0; j < cells; j += f.run {
		first := position{f.Plus(f.Add(f.Times(f.chunk, f.lanes*f.cells), f.Times(f.wide(f.lane), f.run)), j*f.lanes), f.always}
		if !exact && (j == cells-f.run || f.chunks > 1) { // the width is a multiple of the run
			limit := f.count(fmt.Sprint("width", class), func(l *launch) int { return l.pipeline.Values[class].Width })
			first = f.clamp(first.at, f.Plus(limit, 1-f.run))
		}
		for k := range f.run {
			f.columns[width] = append(f.columns[width], position{f.Plus(first.at, k), first.exists})
		}
	}
}

func (f *fuser) columnsOf(value int) []position { return f.columns[f.Values[value].Width] }

// at returns the address of a cell of an operand.
func (f *fuser) at(operand int, t op.Type, row, col kir.Value) kir.Value {
	a, addr := accessOf(f.batch.Operands[operand], t), f.address(operand)
	if a.denseRows {
		addr = f.Add(addr, f.Times(row, t.Size()))
	} else if !a.fixedRow {
		addr = f.Fma(row, f.rowStride(operand), addr)
	}
	if a.denseCols {
		return f.Add(addr, f.Times(col, t.Size()))
	}
	return f.Fma(col, f.colStride(operand), addr)
}

// compute returns the thread's cells of a value in the present row.
func (f *fuser) compute(i int) []kir.Value {
	v := &f.Values[i]
	t := irmath.Type(v.Type)
	if v.Action == plan.Fold {
		return []kir.Value{irmath.Wrap(f.Builder, v.Type, f.foldRow(v.Code, v.Args[0]))}
	}
	var cells []kir.Value
	for j, col := range f.columnsOf(i) {
		var args []kir.Value
		for _, arg := range v.Args {
			args = append(args, f.row.cell(arg, j))
		}
		var x kir.Value
		switch v.Action {
		case plan.Load:
			x = f.loadCell(v.Type, f.at(v.Operand, v.Type, f.row.at, col.at))
		case plan.Scalar:
			x = f.FromWord(t, f.arg(fmt.Sprint("scalar", i), func(l *launch) uint64 { return l.Scalars[l.pipeline.Values[i].Operand] }))
			x = irmath.Wrap(f.Builder, v.Type, x)
		case plan.RowIndex:
			x = f.Bitcast(t, f.Add(f.row.at, f.count("row0", func(l *launch) int { return l.Row0 })))
		case plan.ColIndex:
			x = f.Bitcast(t, col.at)
		case plan.Convert:
			x = irmath.Convert(f.Builder, v.Type, f.Values[v.Args[0]].Type, args[0])
		case plan.Pick:
			down := f.clamp(f.wide(args[0]), f.rowsOf(v.Operand))
			along := f.clamp(f.wide(args[1]), f.colsOf(v.Operand))
			f.fault(i, col, f.Not(f.And(down.exists, along.exists)))
			x = f.loadCell(v.Type, f.at(v.Operand, v.Type, down.at, along.at))
		case plan.Apply:
			if v.Checked {
				f.fault(i, col, irmath.Outside(f.Builder, v.Code.Domain(v.Type), args[len(args)-1]))
			}
			x = irmath.Wrap(f.Builder, v.Type, irmath.Apply(f.Builder, f.limits, v.Code, args...))
		default: // a Spread
			x = args[0]
		}
		cells = append(cells, x)
	}
	return cells
}

// fault notes that value i is at fault in the given column, if bad.
func (f *fuser) fault(i int, col position, bad kir.Value) {
	word := f.arg(fmt.Sprint("fault", i), func(l *launch) uint64 {
		v := &l.pipeline.Values[i]
		return faultBits(plan.Fault{Code: v.Code, Site: v.Site, Tier: v.Tier})
	})
	f.If(f.And(bad, f.And(f.row.exists, col.exists)), func() {
		earlier := f.Get(f.firstFault)
		first := f.Or(f.Eq(earlier, f.Like(earlier, 0)), f.Lt(f.Shr(word, tierShift), f.Shr(earlier, tierShift)))
		f.Set(f.firstFault, f.Select(first, word, earlier))
	})
}

// reportFault sets the fault word unless an earlier kernel has. Threads of this
// one may race to do so, and any of their faults will do.
func (f *fuser) reportFault() {
	if !checks(f.Pipeline) {
		return
	}
	fault := f.Get(f.firstFault)
	zero := f.Int(kir.U64, 0)
	f.If(f.Ne(fault, zero), func() {
		word := f.pairOf(fault)
		f.If(f.Eq(f.Load(kir.U64, word), zero), func() { f.Store(word, fault) })
	})
}
