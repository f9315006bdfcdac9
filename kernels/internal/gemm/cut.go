package gemm

import (
	"context"
	"math"
	"math/bits"
	"sort"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// This file cuts a product into tasks, none of which waits for another.

const (
	taskWork = 1 << 19 // multiplications that repay a goroutine
	longTask = 1 << 32 // multiplications after which to look for a cancellation

	leastBandRows = 1024 // for which packing all of B once more costs little

	mostParts     = 32 // of the inner size
	mostPartBytes = 16 << 20
)

// depthParts returns into how many parts to cut the inner size. It is a power of two,
// which the usual numbers of workers share evenly.
func (m *Multiplier) depthParts(p *piece, work float64) int {
	if work < 2*taskWork {
		return 1
	}
	parts := min(p.K/max(p.M, p.N, leastDepth)/2, int(min(work/taskWork, mostParts)), mostPartBytes/(p.M*p.N*m.cell))
	return 1 << bits.Len(uint(parts)) / 2
}

// cutDepth is for a small result of a long inner size, which it cuts into parts.
// Cutting the result instead would have every worker read all of B.
func (m *Multiplier) cutDepth(ctx context.Context, workers, parts int, p piece) error {
	memory, _ := m.partials.Get().(*[]byte)
	size := p.M * p.N * m.cell
	if memory == nil || len(*memory) < parts*size {
		memory = new(make([]byte, parts*size))
	}
	defer m.partials.Put(memory)
	sums := func(part int) simd.Operand {
		return simd.Operand{Ptr: unsafe.Pointer(&(*memory)[part*size]), Stride: p.N * m.cell}
	}
	d := m.divide(&p, intmath.CeilDiv(workers, parts), p.work()/float64(parts))
	err := m.runTasks(ctx, workers, parts*d.tasks, &p, func(task int, yield func(piece)) {
		part := task / d.tasks
		terms := p
		terms.C, terms.Accumulate, terms.subtracts = sums(part), false, false
		m.keepTerms(&terms, p.K*part/parts, p.K*(part+1)/parts)
		d.partsOf(&terms, task%d.tasks, yield)
	})
	if err != nil {
		return err
	}
	const bandBytes = 16 << 10 // of partial sums that repay a worker, which is still awake
	bands := intmath.Clamp(parts*size/bandBytes, 1, min(p.M, workers))
	return m.team.Run(ctx, bands, bands, func(_, task int) {
		row0 := p.M * task / bands
		band := p
		m.keepRows(&band, row0, p.M*(task+1)/bands)
		call := new(simd.Call)
		for part := range parts {
			m.deliver(call, &band, sums(part).At(row0, 0))
			band.Accumulate = true
		}
	})
}

// cutResult gives each task some cells of the result. It first cuts a tall one into bands of rows.
// Workers that go down the same rows side by side would fetch each other's cells of C ahead, and the
// pipelines before and after a product divide their work by rows too.
func (m *Multiplier) cutResult(ctx context.Context, workers int, p piece) error {
	bands := p.bands(workers)
	band := func(i int) *piece {
		rows := p
		m.keepRows(&rows, p.M*i/bands, p.M*(i+1)/bands)
		return &rows
	}
	d := m.divide(band(0), workers/bands, p.work()/float64(bands))
	return m.runTasks(ctx, workers, bands*d.tasks, &p, func(task int, yield func(piece)) {
		d.partsOf(band(task/d.tasks), task%d.tasks, yield)
	})
}

// bands returns into how many bands to cut the rows. It divides the number of workers.
func (p *piece) bands(workers int) int {
	bands := 1
	switch {
	case p.serial != 0 && p.M <= fewRows: // B is packed at little cost, so each worker had best fetch about as much of it as of A
		const widthPerHeight, leastRows = 3, 64
		bands = min(int(math.Sqrt(widthPerHeight*float64(workers*p.M)/float64(p.N))), p.M/leastRows)
	case p.Triangle == Whole && p.thin == notThin:
		bands = p.M / leastBandRows
	}
	bands = intmath.Clamp(bands, 1, workers)
	for workers%bands != 0 {
		bands--
	}
	return bands
}

// A division shares out the cells of a result. It cuts them into strips of columns, lays
// those end to end, and gives each task an equal length. That is fair for a triangle too.
type division struct {
	*Multiplier
	strips, tasks int
}

func (m *Multiplier) divide(p *piece, workers int, work float64) division {
	// A task packs its own columns of B and streams its own rows of A. Packing costs more,
	// so the cheapest rectangle is taller than it is wide. One for each worker is enough: narrower
	// strips would only cut the rows of B into runs that are too short for the hardware to follow.
	tallness := 4.0
	if p.packA {
		tallness = 1
	}
	strips := int(math.Round(math.Sqrt(tallness * float64(workers) * float64(p.N) / float64(p.M))))
	strips = max(min(strips, workers), intmath.CeilDiv(p.N, p.width))
	if strips > workers && p.M < 4*p.width { // a strip that two tasks shared would be packed twice, for few rows
		strips = intmath.RoundUp(strips, workers)
	}
	for strips < workers && workers%strips != 0 {
		strips++
	}
	strips = min(strips, intmath.CeilDiv(p.N, len(m.tiles)))
	rounds := max(strips/workers, int(work/longTask)/workers+1)
	return division{m, strips, rounds * workers}
}

// firstCol returns the column at which a strip begins, and the one before it ends.
func (d division) firstCol(p *piece, s int) int {
	panels := intmath.CeilDiv(p.N, len(d.tiles))
	return min(panels*s/d.strips*len(d.tiles), p.N)
}

// strip returns the half-open ranges of a strip's rows and columns.
func (d division) strip(p *piece, s int) (row0, row1, col0, col1 int) {
	col0, col1 = d.firstCol(p, s), d.firstCol(p, s+1)
	row0, row1 = p.rowsOf(col0, col1)
	return row0, row1, col0, col1
}

// cellsOf returns how many cells of a strip are computed.
func (d division) cellsOf(p *piece, s int) int {
	row0, row1, col0, col1 := d.strip(p, s)
	cells := (row1 - row0) * (col1 - col0)
	if p.Triangle != Whole {
		cells -= (col1 - col0) * (col1 - col0 - 1) / 2
	}
	return cells
}

// cellsBefore returns how many cells are computed in the strips before one. Each task asks for that, and
// a product of few rows may have thousands of both, so only a triangle's are added up.
func (d division) cellsBefore(p *piece, s int) (cells int) {
	if p.Triangle == Whole {
		return p.M * d.firstCol(p, s)
	}
	for earlier := range s {
		cells += d.cellsOf(p, earlier)
	}
	return cells
}

// partsOf yields the parts of strips that one task has.
func (d division) partsOf(p *piece, task int, yield func(piece)) {
	share := intmath.CeilDiv(d.cellsBefore(p, d.strips), d.tasks)
	first := sort.Search(d.strips, func(s int) bool { return d.cellsBefore(p, s+1) > task*share })
	start := task*share - d.cellsBefore(p, first) // counted from the present strip's first cell
	for s := first; s < d.strips && start+share > 0; s++ {
		if row0, row1 := d.rowAt(p, s, start), d.rowAt(p, s, start+share); row0 < row1 {
			_, _, col0, col1 := d.strip(p, s)
			part := *p
			d.keepRows(&part, row0, row1)
			d.keepCols(&part, col0, col1)
			yield(part)
		}
		start -= d.cellsOf(p, s)
	}
}

// rowAt returns the row at which to cut a strip after about so many of its cells. It
// leaves no sliver at either end, for which a task would pack the whole strip.
func (d division) rowAt(p *piece, s, cells int) int {
	const sliver = 3 * simd.TileRows
	row0, row1, col0, col1 := d.strip(p, s)
	after := d.cellsOf(p, s) - cells
	width := col1 - col0
	switch {
	case cells <= after && cells < sliver*width:
		return row0
	case after < sliver*width:
		return row1
	case p.Triangle == Lower: // whose strips start with short rows
		return row1 - after/width/simd.TileRows*simd.TileRows
	default:
		return row0 + cells/width/simd.TileRows*simd.TileRows
	}
}
