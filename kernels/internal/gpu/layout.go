package gpu

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

const (
	threadCells     = 4    // of one operand that a thread has in flight: enough to hide memory's latency
	turnCells       = 2048 // of the widest value in a turn with products
	usualWaves      = 12   // so that no unit is idle at the end, whether it holds 1, 2, 3, 4 or 6 groups
	maxRowCells     = 16   // of one value that a thread holds
	maxRowThreads   = 512  // that work on one row, and can still have registers enough
	maxProductWidth = 256  // of any value beside a product
	maxSums         = 64   // that a thread keeps for products
)

// A layout spreads a pipeline over a group. A row is divided among neighbouring
// threads, its lanes; a thread takes every lanes-th run of cells in it, and several rows.
// A turn is one round of the group's loop.
type layout struct {
	size     int // of the group, in threads
	lanes    int
	run      int  // neighbouring cells that a thread takes, which is 1 but for short.go
	cells    int  // for each thread, of the widest value
	rows     int  // for each thread and turn
	chunks   int  // groups across a row
	maxTurns int  // of a group's loop, which also bounds the terms that are summed in sequence
	waves    int  // groups for each unit of the device, or 0 for one group down all the rows
	products bool // whether the pipeline has any
}

func (l layout) turnRows() int { return l.size / l.lanes * l.rows }

// A choice is a layout, and what it was chosen for.
type choice struct {
	hardware
	forRows int
	layout
	fits bool
}

// layoutOf returns the layout for the given rows, and whether the device has room for it.
func (d hardware) layoutOf(p *plan.Pipeline, rows int) (layout, bool) {
	c, ok := p.GPU.Load().(*choice)
	if !ok || c.forRows != rows || c.hardware != d {
		c = &choice{hardware: d, forRows: rows}
		c.layout, c.fits = d.chooseLayout(p, rows)
		p.GPU.Store(c)
	}
	return c.layout, c.fits
}

func (d hardware) chooseLayout(p *plan.Pipeline, rows int) (layout, bool) {
	if p.HasProducts() {
		return d.productLayout(p, rows)
	}
	if l, ok := d.stripLayout(p, rows); ok {
		return l, true
	}
	if l, ok := d.runLayout(p); ok {
		return l, true
	}
	l := layout{size: d.threads, run: 1, chunks: 1, maxTurns: 64, waves: usualWaves}
	perLane := threadCells
	if p.WholeRows { // fewer lanes repeat less of the work that is done once a row
		perLane = 2 * threadCells
		l.size = intmath.Clamp(intmath.CeilPow2(p.Width)/maxRowCells, d.threads, d.mostThreads())
	}
	l.lanes = intmath.Clamp(intmath.CeilPow2(intmath.CeilDiv(p.Width, perLane)), min(intmath.CeilPow2(p.Width), 8), l.size)
	if p.WholeRows && p.Width <= kir.Warp*maxRowCells { // one warp folds a row without shared memory
		l.lanes = min(l.lanes, kir.Warp)
	}
	if p.Transposes && !p.WholeRows { // a square has neighbours in memory both ways
		l.lanes = min(l.lanes, 8)
	}
	l.cells = intmath.CeilDiv(p.Width, l.lanes)
	if !p.WholeRows && l.cells > threadCells {
		l.chunks = intmath.CeilDiv(l.cells, threadCells)
		l.cells = threadCells
	}
	l.rows = max(threadCells/l.cells, 1)
	if l.lanes == l.size && l.cells > 2*threadCells { // its registers fill a unit
		l.waves = maxRowThreads / l.size
	}
	return l, l.cells <= maxRowCells
}

// stripLayout gives each group all the rows of a few columns, if the pipeline is
// small and only aggregates them. It then has no parts to combine, as suits the
// combining of parts itself.
func (d hardware) stripLayout(p *plan.Pipeline, rows int) (layout, bool) {
	const (
		stripBytes = 64
		mostCells  = 8 << 20
	)
	widestCell := 0
	for i := range p.Values {
		widestCell = max(widestCell, irmath.Type(p.Values[i].Type).Size())
	}
	l := layout{size: d.threads, lanes: min(intmath.CeilPow2(p.Width), stripBytes/widestCell), run: 1, cells: 1, rows: 8, maxTurns: 16}
	// With few rows, a wider strip lets each thread still take several, and leaves less to fold.
	if wider := l.size / intmath.CeilPow2(intmath.CeilDiv(rows, l.rows)); wider <= p.Width {
		l.lanes = max(l.lanes, wider)
	}
	l.chunks = intmath.CeilDiv(p.Width, l.lanes)
	onlyFolds := !p.WholeRows && !slices.ContainsFunc(p.Sinks, func(s plan.Sink) bool { return s.Kind != plan.FoldCols })
	fillsGroup := rows > l.size/l.lanes
	small := rows <= l.turnRows()*l.maxTurns && rows*p.Width <= mostCells
	return l, onlyFolds && fillsGroup && small
}

// productLayout takes small groups, so that while some wait at their barriers
// others have work.
func (d hardware) productLayout(p *plan.Pipeline, rows int) (layout, bool) {
	small := hardware{d.limits, min(d.threads, 128)}
	if bytes, sums := small.footprint(p, 32); sums <= maxSums/2 && p.Width <= maxProductWidth/2 && bytes <= 80<<10 {
		d = small
	}
	l := layout{size: d.threads, run: 1, chunks: 1, maxTurns: 128, waves: usualWaves, products: true}
	l.lanes = intmath.Clamp(intmath.CeilPow2(intmath.CeilDiv(p.Width, threadCells)), kir.MmaDepth, max(16, intmath.CeilPow2(p.Width)/8))
	l.lanes = min(l.lanes, kir.Warp)
	l.cells = intmath.CeilDiv(p.Width, l.lanes)
	least := max(l.size/l.lanes, kir.MmaRows)
	turn := intmath.Clamp(intmath.CeilPow2(min(turnCells/intmath.CeilPow2(p.Width), rows)), least, 256)
	for ; ; turn /= 2 {
		bytes, sums := d.footprint(p, turn)
		if fits := bytes <= d.limits.SharedBytes; fits || turn == least {
			l.rows = turn * l.lanes / l.size
			return l, fits && sums <= maxSums && p.Width <= maxProductWidth
		}
	}
}

// cellsOf returns how many cells of a row of the given width each lane has, and
// whether they all exist.
func (l layout) cellsOf(width int) (cells int, exact bool) {
	cells = min(intmath.CeilDiv(width, l.lanes*l.run)*l.run, l.cells)
	return cells, width == 1 || width%(cells*l.lanes) == 0
}
