package cpu

import (
	"slices"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gemm"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const (
	tileBytes    = 8 << 10   // of one value
	columnsBytes = 512 << 10 // of all the columns of a tile, which the second level of cache should hold
	pageBytes    = 4 << 10
	lineBytes    = 64     // of the cache
	productTile  = 4      // how many times taller a tile is if it feeds a product
	maxTaskTiles = 64     // which also bounds the terms that are summed in sequence
	taskTime     = 30_000 // nanoseconds that repay a goroutine
	awakeGain    = 8      // how many times fewer repay one that is awake
)

// A program is a pipeline made ready for the host.
type program struct {
	*plan.Pipeline
	rows, cols int  // of a tile
	widestCell int  // bytes
	minTiles   int  // the fewest that repay a goroutine
	cached     bool // whether its streams are small enough to stay in some cache
	seamless   bool // whether a task can take all its rows as one tile, unless it stages columns
	instrs     []instr
	passes     []pass
	sinks      []sink
	columns    []column
	products   []int // the values that are a plan.Multiply
	scratch    int   // bytes for each worker
	column     int   // the offset there of a spare cell for each row

	links int          // that would be in chains if it were hot; 0 if it is, or never will be
	heat  atomic.Int64 // the work of those links so far
}

// A pass is one call of a routine on a tile.
type pass struct {
	value int // that it computes, unless it has a chain
	chain *chain
}

// An instr computes the value of the same number.
type instr struct {
	plan.Value
	absorbed   bool // its user does without it
	absorbs    bool // its Args start with the factors of a product
	steady     bool // it is the same in every row, so a task computes one row of it, once
	onlyMapped bool // it is a Pick of long rows that only elementwise work reads, for which any stride will do
	cell       int  // bytes
	f          simd.Func
	random     simd.RandomFunc
	splat      simd.Splat
	outside    func(*simd.Call) bool // finds cells outside the domain, if the value is checked
	multiplier *gemm.Multiplier
	buffer     int  // its offset in the scratch
	result     int  // the first operand that stores it, or -1
	early      bool // whether it may be computed straight into that
	gapless    bool // whether it is, only if the tile has no gaps there
	lookahead
}

// A sink is a [plan.Sink] with its routines.
type sink struct {
	plan.Sink
	factors              []int // of its value, if it has absorbed that
	dot                  simd.Func
	typ                  op.Type
	identity             uint64
	copy, start, combine simd.Func
	reduce               simd.Func
	multiplier           *gemm.Multiplier
	buffer               int // the offset in the scratch of what a task has aggregated so far
	lookahead
}

// compile returns the plain program of a pipeline, which has a pass for each value.
func (e *Executor) compile(p *plan.Pipeline, b *plan.Batch) *program {
	g := e.prepare(p)
	g.passes = make([]pass, 0, len(g.instrs))
	for i := range g.instrs {
		if !g.instrs[i].absorbed {
			g.passes = append(g.passes, pass{value: i})
		}
	}
	g.complete(b)
	if e.level != isa.Portable && e.space.Usable() {
		g.links = g.countLinks()
	}
	return g
}

// complete works out all that depends on the passes of g.
func (g *program) complete(b *plan.Batch) {
	g.assignBuffers()
	g.planLookaheads(b)
	g.seamless = g.isSeamless()
}

// prepare returns a program that has its tile and its routines, but no passes yet.
func (e *Executor) prepare(p *plan.Pipeline) *program {
	g := &program{Pipeline: p}
	g.absorb(e.level)
	e.findColumns(g)
	g.chooseTile()
	for i := range g.instrs {
		e.prepareInstr(g, i)
	}
	for i := range g.sinks {
		e.prepareSink(g, &g.sinks[i])
	}
	return g
}

func (g *program) chooseTile() {
	narrowestCell := 4
	for _, v := range g.Values {
		g.widestCell = max(g.widestCell, v.Type.Size())
		narrowestCell = min(narrowestCell, v.Type.Size())
	}
	cells := tileBytes / max(g.tileCell(), 4)
	g.cols = g.Width
	if !g.WholeRows {
		limit := cells
		if g.Transposes {
			limit = 128 // the hardware follows a few long rows better than many short ones
		}
		chunks := intmath.CeilDiv(g.Width, limit)
		g.cols = min(intmath.RoundUp(intmath.CeilDiv(g.Width, chunks), 16), g.Width)
	}
	g.rows = max(cells/g.cols, 1)
	switch {
	case g.HasProducts():
		g.rows = intmath.Clamp(productTile*g.rows/24*24, 24, 192)
	case g.Transposes: // it takes whole lines of the cache from the rows in memory
		g.rows = max(g.rows, lineBytes/narrowestCell)
	case len(g.columns)*g.rows*g.widestCell > columnsBytes:
		g.rows = max(columnsBytes/g.widestCell/len(g.columns)&^15, 16)
	case g.lean() && g.Width > 1: // a taller tile costs the cache little
		g.rows = max(intmath.CeilPow2(g.rows+1), 4)
	case g.rows > 16:
		g.rows &^= 15 // whole vectors of the values of width 1
	}
}

// tileCell returns the bytes of the cells that fill a tile. The positions from which rows are
// gathered take little room beside wide rows. They still count if the tiles decide how a sum is rounded.
func (g *program) tileCell() (bytes int) {
	if !g.onlyStores() || g.Width < leastLooped {
		return g.widestCell
	}
	for _, v := range g.Values {
		if v.Width > 1 && v.Action != plan.ColIndex {
			bytes = max(bytes, v.Type.Size())
		}
	}
	return bytes
}

// onlyStores reports whether there is no aggregate among the sinks.
func (g *program) onlyStores() bool {
	return !slices.ContainsFunc(g.sinks, func(s sink) bool { return s.Kind != plan.Store })
}

// lean reports whether nothing wide is computed.
func (g *program) lean() bool {
	return !slices.ContainsFunc(g.instrs, func(in instr) bool { return in.Action != plan.Load && !in.absorbed && in.Width > 1 })
}

// width returns the columns of a value in a tile of the given columns.
func (g *program) width(value, cols int) int { return min(g.Values[value].Width, cols) }

func (e *Executor) prepareInstr(g *program, value int) {
	in := &g.instrs[value]
	in.cell = in.Type.Size()
	in.result = -1
	if in.absorbed {
		return
	}
	v := in.Value
	cols := min(in.Width, g.cols)
	for i, arg := range v.Args {
		if g.isSplat(arg, value) {
			in.splat |= 1 << i
		}
	}
	varies := func(arg int) bool { return !g.instrs[arg].steady }
	cellwise := v.Action == plan.Apply || v.Action == plan.Convert
	in.steady = v.Uniform || v.Action == plan.ColIndex || cellwise && !slices.ContainsFunc(v.Args, varies)
	paced := v.Type // the type whose vectors the routine takes
	switch v.Action {
	case plan.RowIndex, plan.ColIndex:
		in.f = simd.Count(e.level)
	case plan.Load:
		in.f = simd.Transpose(e.level, v.Type)
	case plan.Apply:
		in.f = simd.Map(e.level, v.Code, v.Type, in.splat)
		if in.absorbs {
			in.f = simd.MapProduct(e.level, v.Code, v.Type, in.splat)
		}
		if v.Checked {
			in.outside = simd.Outside(e.level, v.Code.Domain(v.Type), v.Type)
		}
	case plan.Draw:
		in.random = simd.Random(e.level, v.Law, v.Type)
		in.lookahead = lookahead{cost: v.Law.Work() / operationsEachNano * float64(cols)}
	case plan.Convert:
		in.f = simd.Cast(e.level, v.Type, g.Values[v.Args[0]].Type)
		paced = op.Float64
		if simd.CastsInWords(v.Type, g.Values[v.Args[0]].Type) {
			paced = op.Float32
		}
	case plan.Pick:
		in.onlyMapped = !in.isShort() && g.isOnlyMapped(value)
	case plan.Spread:
		in.f = simd.Copy(e.level, v.Type, simd.SplatA)
	case plan.Fold:
		cols = g.width(v.Args[0], g.cols)
		in.f = simd.ReduceRows(e.level, v.Code, v.Type)
		if in.absorbs {
			in.f = e.dotRows(v.Type, g.Values[v.Args[0]].Type)
		}
	case plan.Multiply:
		g.products = append(g.products, value)
		in.multiplier = e.Multiplier(v.Type)
		in.f = simd.Transpose(e.level, v.Type) // for a right side that lies transposed
		in.lookahead = e.productPace(v.Type, g.rows, g.rows, cols, g.Values[v.Args[0]].Width)
		return
	}
	if in.f != nil && v.Action != plan.Load && !in.steady {
		in.lookahead = e.pace(v.Code, paced, g.rows, cols)
	}
}

func (g *program) isOnlyMapped(value int) bool {
	return !slices.ContainsFunc(g.instrs, func(in instr) bool { return in.Action != plan.Apply && slices.Contains(in.Args, value) }) &&
		!slices.ContainsFunc(g.sinks, func(s sink) bool { return slices.Contains(s.reads(), value) })
}

func (e *Executor) prepareSink(g *program, k *sink) {
	s := k.Sink
	t := g.Values[s.Value].Type
	cols := g.width(s.Value, g.cols)
	k.typ = t
	k.copy = simd.Copy(e.level, t, 0)
	k.lookahead = e.pace(op.Add, t, g.rows, cols)
	if s.Kind == plan.Store {
		return
	}
	identity, _ := s.Code.Identity(t)
	k.identity = identity.Bits()
	k.start = simd.Map(e.level, s.Code, t, simd.SplatA)
	k.combine = simd.Map(e.level, s.Code, t, 0)
	k.reduce = simd.ReduceRows(e.level, s.Code, t)
	switch {
	case s.Kind == plan.Outer:
		k.multiplier = e.Multiplier(t)
		k.lookahead = e.productPace(t, g.rows, cols, g.Values[s.Other].Width, g.rows)
	case k.factors == nil:
	case s.Kind != plan.FoldCols:
		k.dot = e.dotRows(t, g.Values[k.factors[0]].Type)
	case g.isSplat(k.factors[1], s.Value):
		k.dot = e.dotCols(t, g.Values[k.factors[0]].Type, simd.SplatB)
	default:
		k.dot = e.dotCols(t, g.Values[k.factors[0]].Type, 0)
	}
}

// dotRows returns the routine for sums of type t, whose first factor may have a shorter one.
func (e *Executor) dotRows(t, first op.Type) simd.Func {
	if first != t {
		return simd.WideningDotRows(e.level, first)
	}
	return simd.DotRows(e.level, t)
}

// dotCols is dotRows for sums down the columns.
func (e *Executor) dotCols(t, first op.Type, splat simd.Splat) simd.Func {
	if first != t {
		return simd.WideningDotCols(e.level, first, splat)
	}
	return simd.DotCols(e.level, t, splat)
}
