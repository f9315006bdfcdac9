package cpu

import (
	"cmp"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/jit"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file keeps memory busy while a tile is computed. Each routine of package simd
// can ask the cache for one more address with each vector that it handles, so the
// routines of a tile divide among them the reading of the next.

// A lookahead is what one routine does towards reading the next tile of an operand.
type lookahead struct {
	cost    float64 // the routine's nanoseconds for a row
	vectors int     // that it handles in a tile, with one request to the cache for each
	stream  int     // the operand
	cell    int     // bytes in a cell of the operand
	skip    int     // bytes of that tile that other routines ask for
	step    int     // bytes from one request to the next, or 0 if it makes none
}

// pace estimates the time and the vectors of an elementwise routine on a tile.
func (e *Executor) pace(code op.Code, t op.Type, rows, cols int) lookahead {
	lanes := simd.MapLanes(e.level, code, t)
	perVector := 0.7 // nanoseconds
	switch code {
	case op.Div, op.Mod, op.Sqrt, op.Exp, op.Ln, op.Tanh, op.Log1p, op.Expm1, op.Sigmoid, op.Sin, op.Cos, op.Tan, op.Asin, op.Acos:
		perVector = 6
	case op.Atan, op.Sinh, op.Cosh, op.Pow, op.Erf, op.Atan2:
		perVector = 15
	}
	if lanes == 1 {
		return lookahead{cost: perVector * float64(cols)}
	}
	return lookahead{cost: perVector * float64(cols) / float64(lanes), vectors: rows * cols / lanes}
}

// productPace is pace for the product of m×k and k×n cells in a tile of the given rows.
func (e *Executor) productPace(t op.Type, rows, m, n, k int) lookahead {
	vectors := m * k * intmath.CeilDiv(n, simd.Lanes(e.level, t))
	return lookahead{
		cost:    0.25 * float64(vectors) / float64(rows),
		vectors: intmath.CeilDiv(m, simd.TileRows) * intmath.CeilDiv(n, simd.TileCols(e.level, t)) * k,
	}
}

// A stream is an operand of which each tile has new cells.
type stream struct {
	operand  int
	cell     int          // bytes
	bytes    int          // in a tile
	gapped   bool         // whether it is a staged column
	carriers []*lookahead // of the routines that read it ahead
	cost     float64      // theirs together
}

// planLookaheads has each stream read ahead by some routines, in proportion to their
// times. From the same estimates it finds the tiles that repay a goroutine.
func (g *program) planLookaheads(b *plan.Batch) {
	const (
		none          = -1 // operand
		leastVectors  = 32 // of a routine that is worth giving requests
		bytesEachNano = 20 // that memory delivers

		// Streams of no more than these bytes are most likely in some cache, and then requests only cost time.
		cachedBytes = 4 << 20
	)
	var streams []stream
	var carriers []*lookahead
	tileTime := 0.0
	note := func(p *lookahead, value, operand int) {
		tileTime += p.cost * float64(g.rows)
		if p.vectors >= leastVectors {
			carriers = append(carriers, p)
		}
		if operand == none || b.Operands[operand].RowStride == 0 {
			return
		}
		cell := g.instrs[value].cell
		bytes := g.rows * g.width(value, g.cols) * cell
		tileTime += float64(bytes) / bytesEachNano
		if bytes >= tileBytes/8 {
			streams = append(streams, stream{operand: operand, cell: cell, bytes: bytes, gapped: b.Operands[operand].Cols == 1 && b.Operands[operand].RowStride > cell})
		}
	}
	var chains []*chain
	for _, p := range g.passes {
		switch in := &g.instrs[p.value]; {
		case p.chain != nil:
			chains = append(chains, p.chain)
		case in.Action == plan.Load:
			note(&in.lookahead, p.value, in.Operand)
		default:
			note(&in.lookahead, p.value, none)
		}
	}
	for i := range g.sinks {
		if s := &g.sinks[i]; s.Kind == plan.Store {
			note(&s.lookahead, s.Value, s.Operand)
		} else {
			note(&s.lookahead, s.Value, none)
		}
	}
	g.minTiles = intmath.Clamp(int(taskTime/(tileTime+1)), 1, maxTaskTiles)
	leaders := distinct(streams, b)
	g.cached = len(leaders)*b.Rows*g.Width*g.widestCell <= cachedBytes
	if g.cached {
		return
	}
	if len(chains) > 0 {
		streams = g.giveToChains(leaders, chains, carriers)
	}
	// One reduction of long rows has no other work to overlap, and the hardware follows them better alone.
	if len(streams) == 0 || len(carriers) == 1 && g.lean() && streams[0].bytes > g.rows*pageBytes {
		return
	}
	assignCarriers(streams, carriers)
}

// distinct drops each stream that only follows another through the same memory, as
// the views of a stencil do, and as a result does that overwrites an operand.
func distinct(streams []stream, b *plan.Batch) (leaders []stream) {
	const nearRows = 4
	address := func(s stream) uintptr { return uintptr(b.Operands[s.operand].Ptr) }
	for _, s := range streams {
		near := uintptr(nearRows * b.Operands[s.operand].RowStride)
		i := slices.IndexFunc(leaders, func(t stream) bool { return max(address(s), address(t))-min(address(s), address(t)) <= near })
		switch {
		case i < 0:
			leaders = append(leaders, s)
		case address(s) > address(leaders[i]):
			leaders[i] = s
		}
	}
	return leaders
}

// giveToChains has the chains read ahead their share of the streams, by their times
// beside those of the other carriers. It returns the rest. A chain takes only whole
// streams, whose tiles are as large as its own.
func (g *program) giveToChains(streams []stream, chains []*chain, carriers []*lookahead) (rest []stream) {
	othersCost := 0.0
	for _, p := range carriers {
		othersCost += p.cost
	}
	for _, s := range streams {
		var idlest *chain
		mostTime := othersCost / float64(len(rest)+1) // for each stream, if it takes one more
		for _, c := range chains {
			first := c.values[0]
			fits := !s.gapped && len(c.streams) < jit.MaxAheads && s.bytes == g.rows*g.width(first, g.cols)*g.instrs[first].cell
			if time := c.cost / float64(len(c.streams)+1); fits && time > mostTime {
				idlest, mostTime = c, time
			}
		}
		if idlest == nil {
			rest = append(rest, s)
		} else {
			idlest.streams = append(idlest.streams, s.operand)
		}
	}
	return rest
}

// assignCarriers gives each routine, the slowest first, to the stream that has had
// the least time so far. Then it divides each stream's tile among its routines.
func assignCarriers(streams []stream, carriers []*lookahead) {
	slices.SortStableFunc(carriers, func(a, b *lookahead) int { return cmp.Compare(b.cost, a.cost) })
	for _, p := range carriers {
		least := &streams[0]
		for i := range streams {
			if streams[i].cost < least.cost {
				least = &streams[i]
			}
		}
		least.cost += p.cost
		least.carriers = append(least.carriers, p)
	}
	for _, s := range streams {
		skip := 0
		for _, p := range s.carriers {
			bytes := int(float64(s.bytes) * p.cost / s.cost)
			p.stream = s.operand
			p.cell = s.cell
			p.skip = skip
			p.step = min(bytes/p.vectors+1, lineBytes)
			skip += p.step * p.vectors
		}
	}
}
