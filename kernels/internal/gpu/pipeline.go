package gpu

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The meanings of a pipeline launch's numbers.
const (
	numberTurns = iota
	numberChunks
)

// An access says which strides of an operand the kernel knows without being told.
type access struct {
	fixedRow  bool // every row is the first
	denseRows bool // a row is one cell, and the next follows it
	denseCols bool
}

func accessOf(m plan.Memory, t op.Type) access {
	return access{m.RowStride == 0, m.RowStride == t.Size(), m.ColStride == t.Size() || m.Cols == 1}
}

// turnsOf returns the turns of each group's loop, and how the groups divide the cells.
func (d hardware) turnsOf(p *plan.Pipeline, l layout, rows int) (each int, split plan.Split) {
	turns := intmath.CeilDiv(rows, l.turnRows())
	if l.waves == 0 {
		return turns, plan.Split{Down: 1, Across: l.chunks}
	}
	// Few enough parts to finish quickly, and enough groups to fill the device.
	filling := intmath.CeilDiv(turns*l.chunks, l.waves*d.limits.Units)
	switch {
	case slices.ContainsFunc(p.Sinks, aggregatesOverRows):
		each = intmath.Clamp(filling, min(turns, 8), l.maxTurns)
	case l.products:
		each = min(filling, l.maxTurns)
	case l.run > 1:
		each = min(filling, runTurns)
	case l.chunks > 1: // neighbouring rows are often read again, as in a stencil
		each = min(filling, 4)
	default:
		each = 1
	}
	return each, plan.Split{Down: intmath.CeilDiv(turns, each), Across: l.chunks}
}

func aggregatesOverRows(s plan.Sink) bool {
	return s.Kind == plan.FoldCols || s.Kind == plan.FoldAll || s.Kind == plan.Outer
}

// A detour is an aggregate that a kernel writes to scratch memory, and not to its result.
type detour struct {
	plan.Partials
	lease  alloc.Lease
	result plan.Memory
}

// pipeline queues the kernel of p, and then those that finish its aggregates.
func (q *Queue) pipeline(p *plan.Pipeline, b *plan.Batch) error {
	l, _ := q.e.layoutOf(p, b.Rows)
	turns, split := q.e.turnsOf(p, l, b.Rows)
	var detours []detour
	defer func() {
		for i := range detours {
			q.release(&detours[i].lease)
		}
	}()
	for _, s := range p.Sinks {
		partials := p.Partials(s, b.Rows, split)
		if partials.Count == 0 {
			continue
		}
		m := &b.Operands[s.Operand]
		*m = asOneRow(*m, s.Kind, b.Rows)
		if partials.Count == 1 && m.Rows == 1 {
			continue
		}
		lease, err := q.e.context.Scratch(partials.Bytes())
		if err != nil {
			return err
		}
		detours = append(detours, detour{partials, lease, *m})
		*m = partials.Layout()
		m.Addr = lease.Addr
	}
	run := &q.ofPipeline
	q.numbers = [...]int{numberTurns: turns, numberChunks: l.chunks}
	*run = launch{Batch: b, pipeline: p, groups: split.Down * split.Across, numbers: q.numbers[:], checks: checks(p)}
	run.tiny = run.groups == 1 && turns <= tinyTurns
	ahead := turns > 1
	q.describePipeline(p, l, ahead, b)
	if err := q.launch("pipeline", l.size, run, func(g *generator) { writePipeline(g, p, l, ahead, b) }); err != nil {
		return err
	}
	for i := range detours {
		if err := q.finish(p, &detours[i]); err != nil {
			return err
		}
	}
	return nil
}

func checks(p *plan.Pipeline) bool {
	for i := range p.Values {
		if p.Values[i].Checked {
			return true
		}
	}
	return false
}

// asOneRow returns the result of an aggregate as a single row, which is how a kernel
// writes it. If gaps between its rows forbid that, it stays as it is.
func asOneRow(m plan.Memory, kind plan.SinkKind, rows int) plan.Memory {
	if kind == plan.FoldRows { // a column
		return plan.Memory{Addr: m.Addr, Rows: 1, Cols: rows, ColStride: m.RowStride}
	}
	if m.RowStride == m.Cols*m.ColStride {
		m.Rows, m.Cols = 1, m.Rows*m.Cols
	}
	return m
}

// finish brings an aggregate of p from scratch memory to its result.
func (q *Queue) finish(p *plan.Pipeline, d *detour) error {
	if d.Count == 1 {
		return q.Copy(d.Type, d.result, dense(d.lease.Addr, d.Type, d.result.Rows, d.result.Cols))
	}
	return q.combine(p.Combiner(d.Partials), d.Partials, d.lease.Addr, d.result)
}

// combine queues the pipeline that combines the partial results at addr.
func (q *Queue) combine(combiner *plan.Pipeline, partials plan.Partials, addr uint64, result plan.Memory) error {
	rows := partials.Layout()
	rows.Addr = addr
	return q.pipeline(combiner, &plan.Batch{Rows: partials.Count, Operands: []plan.Memory{rows, result}})
}

// describePipeline describes all that writePipeline looks at. Under test, verify.go
// checks that it leaves nothing out.
func (q *Queue) describePipeline(p *plan.Pipeline, l layout, ahead bool, b *plan.Batch) {
	operand := func(i int, t op.Type) {
		a := accessOf(b.Operands[i], t)
		q.describe(i, flags(a.fixedRow, a.denseRows, a.denseCols))
	}
	q.describe(l.lanes, l.run, l.cells, l.rows, flag(l.chunks > 1), flag(ahead), len(p.Values))
	for i := range p.Values {
		v := &p.Values[i]
		cells, exact := l.cellsOf(v.Width)
		q.describe(int(v.Action), int(v.Code), int(v.Type), cells, flags(v.Uniform, v.Checked, v.Width == 1, exact))
		q.describe(v.Args...)
		if v.Action == plan.Load || v.Action == plan.Pick {
			operand(v.Operand, v.Type)
		}
		if v.Action == plan.Load && l.run > 1 {
			q.describe(flag(l.loadsRuns(v, b.Operands[v.Operand])))
		}
		if v.Action == plan.Multiply {
			q.describe(v.Operand)
		}
		if v.Action == plan.Draw {
			q.describe(int(v.Law), q.e.teamSize(v, l, b))
		}
		// Without products, widths are arguments, and it matters only which are equal.
		q.describe(widthClass(p, v.Width), v.Width*flag(l.products))
	}
	for _, s := range p.Sinks {
		q.describe(int(s.Kind), int(s.Code), s.Value, s.Other)
		operand(s.Operand, p.Values[s.Value].Type)
	}
}

// widthClass returns the first value of the given width, or -1.
func widthClass(p *plan.Pipeline, width int) int {
	for i := range p.Values { // by index, since a value is too large to copy at each launch
		if p.Values[i].Width == width {
			return i
		}
	}
	return -1
}
