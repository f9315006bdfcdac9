package gemm

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A piece is a product, or a part of one.
type piece struct {
	Product
	method
	diagonal  int // the column, perhaps outside the piece, at which the diagonal crosses its first row
	colsAfter int // of the whole, on its right
}

// A method is how a product is computed. It is chosen for the whole, so that the
// rounding of a cell does not depend on the piece in which it lies.
type method struct {
	depth, width int // of a slab
	thin         thinness
	subtracts    bool // whether it stands in for a Factor of -1
	packA, packB bool // whether the tiles read a copy of the operand

	// The serial is 0 unless the tiles pack ahead, and then differs from that of any other product.
	serial uint64
}

const (
	firstCacheBytes  = 32 << 10  // that the first level of cache is sure to hold
	secondCacheBytes = 1 << 20   // likewise the second, with AVX-512
	compactBytes     = 128 << 10 // of a slab that is read where it lies, while the next one arrives
	leastDepth       = 64        // that repays a tile's loading and storing of C
	shallowDepth     = 128       // below which a slab is wider in proportion, so that it is still worth a task
	fewRows          = 384       // of A
	narrowSlabBytes  = 512       // in a row
	longRow          = 512       // bytes in a row of a long B
	longBytes        = 256 << 10 // of a factor that no core keeps in its own caches beside the other operands
)

func (m *Multiplier) chooseMethod(p *piece) {
	if p.Accumulate && p.Factor == m.minusOne {
		p.Factor, p.subtracts = op.Scalar{}, true
	}
	if p.M == 1 {
		p.Triangle = Whole
	}
	p.depth, p.width = m.depth, m.width
	if p.thin = m.thinnessOf(&p.Product); p.thin != notThin {
		p.width = thinCells
		return
	}

	// Packing brings rows together that are far apart, since they would crowd into a few
	// sets of the cache. Few rows of A do not repay it for rows of B that are close anyway.
	compact := min(p.K, leastDepth)*p.B.Stride <= compactBytes && p.B.Stride <= 2*p.N*m.cell || p.K*p.B.Stride <= firstCacheBytes
	// A long B is fetched ahead by whole rows unless it is packed, and so by each worker that has some of its columns.
	long := m.isLong(p.K, p.N, p.B) && p.M >= panelRows && !p.A.Transposed
	p.packB = p.B.Transposed || p.B.Short != 0 || p.Factor.Type() != 0 || !compact || long || p.M > m.packingRows
	p.packA = p.A.Transposed && p.K*p.A.Stride > firstCacheBytes && (p.packB || p.A.Operand != p.B.Operand)
	if !p.packB {
		p.depth = intmath.Clamp(compactBytes/max(p.B.Stride, 1), leastDepth, m.depth)
	} else if p.packA { // its panel shares the cache with the slab
		p.depth = min(m.depth, 256)
	}
	if p.packB && !p.packA && p.A.Short == 0 && p.Triangle == Whole {
		m.narrowSlab(p)
	}
	if p.Triangle == Whole {
		p.width *= max(shallowDepth/p.K, 1)
	}
}

// isLong reports whether a factor that lies in so many rows and columns has long rows, and is too large for a core's own caches.
func (m *Multiplier) isLong(rows, cols int, x Matrix) bool {
	return rows*x.Stride > longBytes && cols*m.cell >= longRow
}

// narrowSlab narrows the slabs of a product where that pays, and then has its tiles pack ahead if they can.
func (m *Multiplier) narrowSlab(p *piece) {
	copies := !p.B.Transposed && p.B.Short == 0 && p.Factor.Type() == 0 // whether packing does no more
	// Few rows of A are soon done with a slab. A narrow one is then still in the cache from its packing.
	// Many rows are read again for each slab, so packing ahead repays only a slight narrowing.
	slight := p.width*m.cell < 2*narrowSlabBytes
	if p.M > fewRows && (!copies || !slight) {
		return
	}
	rowBytes := narrowSlabBytes
	if copies {
		p.serial = m.serials.Add(1)
		if p.M <= fewRows && p.M*p.K*m.cell <= longBytes { // so that all of A stays in the cache beside two slabs
			rowBytes /= 2
		}
	}
	p.width = min(p.width, rowBytes/m.cell)
	staysNear := p.M <= fewRows && p.M*p.K*m.cell <= secondCacheBytes // whether A may be read again for each panel
	if m.nearDepth > 0 && copies && staysNear && p.K*p.N*m.cell > longBytes {
		p.depth, p.width = m.nearDepth, len(m.tiles)
	}
}

// work estimates the time of a piece, in multiplications of a tile.
func (p *piece) work() float64 {
	const thinCost = 8 // for a cell of the matrix, which comes from memory for few multiplications
	work := float64(p.M) * float64(p.N) * float64(p.K)
	switch {
	case p.thin != notThin:
		return work / float64(min(p.M, p.N)) * thinCost
	case p.Triangle != Whole:
		return work / 2
	default:
		return work
	}
}

// rowsOf returns the half-open range of the rows that have cells in some columns.
func (p *piece) rowsOf(col0, col1 int) (row0, row1 int) {
	switch p.Triangle {
	case Lower:
		return intmath.Clamp(col0-p.diagonal, 0, p.M), p.M
	case Upper:
		return 0, intmath.Clamp(col1-p.diagonal, 0, p.M)
	default:
		return 0, p.M
	}
}

// colsOf returns the half-open range of the columns that have cells in some rows.
func (p *piece) colsOf(row0, row1 int) (col0, col1 int) {
	switch p.Triangle {
	case Lower:
		return 0, intmath.Clamp(row1+p.diagonal, 0, p.N)
	case Upper:
		return intmath.Clamp(row0+p.diagonal, 0, p.N), p.N
	default:
		return 0, p.N
	}
}

// keepRows narrows p to a half-open range of its rows.
func (m *Multiplier) keepRows(p *piece, row0, row1 int) {
	p.M, p.A, p.C = row1-row0, m.at(p.A, row0, 0), p.C.At(row0, 0)
	p.diagonal += row0
}

// keepCols narrows p to a half-open range of its columns.
func (m *Multiplier) keepCols(p *piece, col0, col1 int) {
	p.colsAfter += p.N - col1
	p.N, p.B, p.C = col1-col0, m.at(p.B, 0, col0), p.C.At(0, col0*m.cell)
	p.diagonal -= col0
}

// keepTerms narrows p to a half-open range of its inner size.
func (m *Multiplier) keepTerms(p *piece, from, to int) {
	p.K, p.A, p.B = to-from, m.at(p.A, 0, from), m.at(p.B, from, 0)
}

// A workspace is one goroutine's memory.
type workspace struct {
	call, aside simd.Call // the second leaves the first to read ahead undisturbed
	factor      uint64
	cursor      cursor // of a strip that no other worker shares

	slab, panel, tile simd.Operand // for copies of B and of A, and for sums on their way to C

	next nextSlab
}

func (m *Multiplier) newWorkspace() *workspace {
	aligned := func(rows, stride int) simd.Operand {
		memory := make([]byte, rows*stride+lineBytes)
		return simd.Operand{Ptr: unsafe.Pointer(&memory[-uintptr(unsafe.Pointer(&memory[0]))%lineBytes]), Stride: stride}
	}
	tileBytes := len(m.tiles) * m.cell
	slab := func() simd.Operand { return aligned(m.depth*m.width/len(m.tiles), tileBytes) }
	return &workspace{
		slab:  slab(),
		next:  nextSlab{memory: slab()},
		panel: aligned(m.depth, panelRows*m.cell+lineBytes), // an odd number of lines spreads its rows over the cache
		tile:  aligned(simd.TileRows, tileBytes),
	}
}

// compute computes a piece on the calling goroutine.
func (m *Multiplier) compute(p *piece) {
	w := m.workspaces.Get().(*workspace)
	strip := func(p *piece) {
		w.cursor.reset(p)
		m.strip(w, p, &w.cursor)
	}
	switch {
	case p.thin != notThin:
		w.factor = p.Factor.Bits()
		m.thin(w, p)
	case p.N <= p.width:
		strip(p)
	default:
		for j := 0; j < p.N; j += p.width {
			part := *p
			m.keepCols(&part, j, min(j+p.width, p.N))
			strip(&part)
		}
	}
	m.workspaces.Put(w)
}

// deliver updates the cells of C that p computes, by sums that are laid out like C.
func (m *Multiplier) deliver(call *simd.Call, p *piece, sums simd.Operand) {
	run := func(row, rows, col0, col1 int) {
		c, x := p.C.At(row, col0*m.cell), sums.At(row, col0*m.cell)
		call.Dst, call.A, call.B = c, c, x
		call.Rows, call.Cols = rows, col1-col0
		switch {
		case !p.Accumulate:
			call.A = x
			m.copy(call)
		case p.subtracts:
			m.subtract(call)
		default:
			m.add(call)
		}
	}
	if p.Triangle == Whole {
		run(0, p.M, 0, p.N)
		return
	}
	for i := range p.M {
		if col0, col1 := p.colsOf(i, i+1); col0 < col1 {
			run(i, 1, col0, col1)
		}
	}
}
