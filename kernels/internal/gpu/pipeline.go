package gpu

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const (
	maxRowCells = 16 // of one value that a thread holds
	threadBytes = 32 // of one operand that a thread has in flight: enough to hide memory's latency
	maxTurns    = 32 // of a group's loop, which also bounds the terms that are summed in sequence
)

// A layout spreads a pipeline over a group. A row is shared by neighbouring
// threads, its lanes; a thread takes every lanes-th cell of it, and several rows.
type layout struct {
	lanes  int
	cells  int // for each thread, of the widest value
	rows   int // for each thread and turn
	chunks int // groups across a row
}

// The meanings of a pipeline launch's numbers.
const (
	numberTurns = iota
	numberChunks
	numberFaultWord
)

func (e *Executor) layoutOf(p *plan.Pipeline) layout {
	size := 4
	for i := range p.Values {
		size = max(size, p.Values[i].Type.Size())
	}
	want := threadBytes / size
	l := layout{chunks: 1}
	perLane := want
	if p.WholeRows {
		perLane = 8 // fewer lanes repeat less of the work that is done once a row
	}
	l.lanes = intmath.Clamp(intmath.CeilPow2(intmath.CeilDiv(p.Width, perLane)), min(intmath.CeilPow2(p.Width), 8), e.threads)
	if l.cells = intmath.CeilDiv(p.Width, l.lanes); !p.WholeRows && l.cells > want {
		l.cells, l.chunks = want, intmath.CeilDiv(l.cells, want)
	}
	l.rows = max(want/l.cells, 1)
	return l
}

// cellsOf returns how many cells of a row of the given width each lane has, and
// whether they all exist.
func (l layout) cellsOf(width int) (cells int, exact bool) {
	cells = min(intmath.CeilDiv(width, l.lanes), l.cells)
	return cells, width == 1 || width%(cells*l.lanes) == 0
}

// An access says which strides of an operand the kernel knows without being told.
type access struct {
	fixedRow  bool // every row is the first
	denseRows bool // a row is one cell, and the next follows it
	denseCols bool
}

func accessOf(m plan.Memory, t op.Type) access {
	return access{m.RowStride == 0, m.RowStride == t.Size(), m.ColStride == t.Size() || m.Cols == 1}
}

func (e *Executor) pipeline(p *plan.Pipeline, b *plan.Binding) error {
	l := e.layoutOf(p)
	turns := intmath.CeilDiv(b.Rows, e.threads/l.lanes*l.rows)
	each := 1
	if slices.ContainsFunc(p.Sinks, func(s plan.Sink) bool { return s.Kind >= plan.FoldCols }) {
		// Few enough parts to finish quickly, and enough groups to fill the device.
		each = intmath.Clamp(turns*l.chunks/(16*e.limits.Units), min(turns, maxTurns/2), maxTurns)
	}
	blocks := intmath.CeilDiv(turns, each)

	results := make([]plan.Memory, len(p.Sinks)) // of the sinks that write parts
	for i, s := range p.Sinks {
		t, m := p.Values[s.Value].Type, &b.Operands[s.Operand]
		if s.Kind == plan.FoldRows { // its parts are rows, like the others'
			m.Rows, m.Cols, m.RowStride, m.ColStride = 1, b.Rows, 0, m.RowStride
		}
		if parts := [...]int{plan.FoldRows: l.chunks, plan.FoldCols: blocks, plan.FoldAll: blocks * l.chunks}[s.Kind]; parts > 1 {
			lease, partial, err := e.scratch(t, parts, m.Cols)
			if err != nil {
				return err
			}
			defer lease.Release()
			results[i], *m = *m, partial
		}
	}
	run := &launch{Binding: b, pipeline: p, groups: blocks * l.chunks, numbers: [3]int{numberTurns: each, numberChunks: l.chunks}}
	if slices.ContainsFunc(p.Values, func(v plan.Value) bool { return v.Checked }) {
		if err := e.armFaults(); err != nil {
			return err
		}
		run.numbers[numberFaultWord] = int(e.faultWord.Addr)
	}
	e.describePipeline(p, l, b)
	err := e.launch("pipeline", run, func(g *generator) { writePipeline(g, p, l, b) })
	for i, s := range p.Sinks {
		if err == nil && results[i].Cols > 0 {
			err = e.fold(s.Code, p.Values[s.Value].Type, results[i], b.Operands[s.Operand])
		}
	}
	return err
}

// fold combines the rows of parts into the row dst.
func (e *Executor) fold(code op.Code, t op.Type, dst, parts plan.Memory) error {
	step := plan.Folding(code, t, parts.Rows, parts.Cols)
	return e.pipeline(step.Pipeline, &plan.Binding{Rows: parts.Rows, Operands: []plan.Memory{parts, dst}})
}

// describePipeline describes all that writePipeline looks at.
func (e *Executor) describePipeline(p *plan.Pipeline, l layout, b *plan.Binding) {
	operand := func(i int, t op.Type) {
		a := accessOf(b.Operands[i], t)
		e.describe(i, flag(a.fixedRow), flag(a.denseRows), flag(a.denseCols))
	}
	e.describe(l.lanes, l.cells, l.rows, flag(l.chunks > 1), len(p.Values))
	for i := range p.Values {
		v := &p.Values[i]
		cells, exact := l.cellsOf(v.Width)
		e.describe(int(v.Action), int(v.Code), int(v.Type), flag(v.Uniform), flag(v.Checked), flag(v.Width == 1), cells, flag(exact))
		if e.describe(v.Args...); v.Action == plan.Load || v.Action == plan.Pick {
			operand(v.Operand, v.Type)
		}
		e.describe(widthClass(p, v.Width))
	}
	for _, s := range p.Sinks {
		e.describe(int(s.Kind), int(s.Code), s.Value)
		operand(s.Operand, p.Values[s.Value].Type)
	}
}

// widthClass returns the first value of the given width.
func widthClass(p *plan.Pipeline, width int) int {
	return slices.IndexFunc(p.Values, func(v plan.Value) bool { return v.Width == width })
}
