package gemm

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// This file multiplies a matrix and a few vectors. Each cell of the matrix is used too seldom to
// repay packing, so it is read where it lies and in the order of its memory.

const (
	leastThinDepth = 16   // below which tiles are as fast
	thinCells      = 2048 // of a vector, or of its result, that are in the cache at once
	thinStreams    = 8    // rows that are read side by side, which the hardware can follow
	paceEvery      = 64   // runs of those rows between looks at the clock

	mostCombined = 8 // rows of A beside a B that is not transposed. Their sums must fit a slab.
	mostDotted   = 2 // likewise beside a transposed one. Their copies must fit a panel.
)

// A thinness says whether a result is one column, or a few rows. A piece of one cell goes by the whole.
type thinness uint8

const (
	notThin thinness = iota
	thinColumn
	thinRows
)

// thinnessOf returns how a whole product is thin, if it is.
func (m *Multiplier) thinnessOf(p *Product) thinness {
	switch {
	case p.A.Short != 0 || p.B.Short != 0: // the planner has a pipeline for those that are thin
		return notThin
	case p.N == 1 && p.K >= leastThinDepth:
		return thinColumn
	case p.M == 1 && p.K >= leastThinDepth, m.waitsForB(p):
		return thinRows
	default:
		return notThin
	}
}

// waitsForB reports whether a product has so few rows that fetching and packing B would take most of its time.
func (m *Multiplier) waitsForB(p *Product) bool {
	switch {
	case p.Triangle != Whole || !m.floats: // integers wait for their arithmetic
		return false
	case p.B.Transposed: // each dot product ends in a sum across a vector, which takes a row twice as long to repay
		return p.M <= mostDotted && m.isLong(p.N, p.K/2, p.B)
	case p.M >= simd.TileRows && p.K*p.B.Stride <= secondCacheBytes: // a whole tile is as fast from the cache
		return false
	default:
		return p.M <= min(mostCombined, p.K) && m.isLong(p.K, p.N, p.B)
	}
}

// A thinBlock is the work of setting each row of the sums to the product of a matrix and that row of x.
type thinBlock struct {
	sums                   simd.Operand
	matrix, x              Matrix
	vectors, length, terms int // the rows of x and of the sums, and the cells in a row of the sums and of x
}

// thin computes a thin piece, one block of its matrix after another.
func (m *Multiplier) thin(w *workspace, p *piece) {
	var pacer parallel.Pacer
	w.call = simd.Call{Ahead: uintptr(w.slab.Ptr)}
	length := p.N
	if p.thin == thinColumn {
		length = p.M
	}
	for i := 0; i < length; i += thinCells {
		cells, end := *p, min(i+thinCells, length)
		if p.thin == thinColumn {
			m.keepRows(&cells, i, end)
		} else {
			m.keepCols(&cells, i, end)
		}
		for k := 0; k < p.K; k += thinCells {
			if k > 0 {
				pacer.Pace()
			}
			part := cells
			m.keepTerms(&part, k, min(k+thinCells, p.K))
			part.Accumulate = p.Accumulate || k > 0
			m.thinPart(w, &part)
		}
	}
}

// thinPart computes a piece of at most thinCells terms, and as many cells for each vector.
func (m *Multiplier) thinPart(w *workspace, p *piece) {
	transposed := func(x Matrix) Matrix { return Matrix{Operand: x.Operand, Transposed: !x.Transposed} }
	b := thinBlock{sums: m.vectorsIn(w.slab), matrix: transposed(p.B), x: p.A, vectors: p.M, length: p.N, terms: p.K}
	likeC := b.sums
	if p.thin == thinColumn {
		b.matrix, b.x, b.vectors, b.length = p.A, transposed(p.B), 1, p.M
		likeC.Stride = m.cell
	}
	call := &w.call
	if b.matrix.Transposed {
		m.combineRows(call, &b)
	} else {
		m.dotRows(call, &b, m.vectorsIn(w.panel))
	}
	if p.Factor.Type() != 0 {
		call.Dst, call.A, call.B = b.sums, b.sums, simd.Operand{Ptr: unsafe.Pointer(&w.factor)}
		call.Rows, call.Cols = b.vectors, b.length
		m.scale(call)
	}
	m.deliver(call, p, likeC)
}

// vectorsIn returns some of a workspace's memory as rows of thinCells.
func (m *Multiplier) vectorsIn(memory simd.Operand) simd.Operand {
	return simd.Operand{Ptr: memory.Ptr, Stride: thinCells * m.cell}
}

// combineRows does a block whose matrix is transposed. It adds up the rows as they lie, each times its cell of x.
func (m *Multiplier) combineRows(call *simd.Call, b *thinBlock) {
	streams := max(thinStreams, firstCacheBytes/max(b.matrix.Stride, 1))
	rowStep, termStep := b.x.Stride, m.cell
	if b.x.Transposed {
		rowStep, termStep = termStep, rowStep
	}
	var pacer parallel.Pacer
	for k := 0; k < b.terms; k += streams {
		if k/streams%paceEvery == paceEvery-1 {
			pacer.Pace()
		}
		for i := 0; i < b.vectors; i += simd.LowTileRows {
			call.Dst, call.B = b.sums.At(i, 0), b.matrix.At(k, 0)
			call.A = simd.Operand{Ptr: m.at(b.x, i, k).Ptr, Stride: rowStep}
			call.Rows, call.Cols = min(b.vectors-i, simd.LowTileRows), b.length
			call.Depth, call.DepthStep, call.Accumulate = min(streams, b.terms-k), termStep, k > 0
			m.lowTiles[call.Rows-1](call)
		}
	}
}

// dotRows does a block whose matrix is not transposed. It copies a transposed x to the spare rows.
func (m *Multiplier) dotRows(call *simd.Call, b *thinBlock, spare simd.Operand) {
	x := b.x.Operand
	if b.x.Transposed && x.Stride != m.cell {
		for i := range b.vectors {
			call.Dst, call.A = simd.Operand{Ptr: spare.At(i, 0).Ptr, Stride: m.cell}, x.At(0, i*m.cell)
			call.Rows, call.Cols = b.terms, 1
			m.copy(call)
		}
		x = spare
	}
	height := b.length
	if b.vectors > 1 { // the later ones find these rows in the cache
		height = max(thinStreams, compactBytes/(b.terms*m.cell)/thinStreams*thinStreams)
	}
	for row := 0; row < b.length; row += height {
		for i := range b.vectors {
			call.Dst = simd.Operand{Ptr: b.sums.At(i, row*m.cell).Ptr, Stride: m.cell}
			call.A, call.B = b.matrix.At(row, 0), simd.Operand{Ptr: x.At(i, 0).Ptr}
			call.Rows, call.Cols = min(height, b.length-row), b.terms
			m.dot(call)
		}
	}
}
