package gemm

import (
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// paceWork is the multiplications between looks at the clock.
const paceWork = 1 << 21

// slabDepth returns the terms in each slab but the last.
func (p *piece) slabDepth() int {
	if p.K <= p.depth {
		return p.K
	}
	return intmath.CeilDiv(p.K, intmath.CeilDiv(p.K, p.depth))
}

// strip computes a piece that is no wider than a slab, from a cursor on.
func (m *Multiplier) strip(w *workspace, p *piece, at *cursor) {
	var pacer parallel.Pacer
	unpaced := 0
	height := panelRows
	if p.A.Short != 0 {
		height = widenedHeight(p.A)
	}
	w.factor = p.Factor.Bits()
	panel := *p
	for slab := -1; ; {
		k, i, end, rows := at.next(height)
		if k >= p.K || rows <= 0 {
			w.stopPacking()
			return
		}
		if k != slab {
			slab = k
			panel.K, panel.B = min(at.terms, p.K-k), m.at(p.B, k, 0)
			panel.Accumulate = p.Accumulate || k > 0
			if p.packB {
				m.packSlab(w, &panel)
			} else {
				m.aimAtNextSlab(&w.call, &panel, rows, k+at.terms < p.K)
			}
			if p.serial != 0 {
				m.packAhead(w, p, k+at.terms, rows)
			}
		}
		panel.M, panel.A, panel.C = end-i, m.at(p.A, i, k), p.C.At(i, 0)
		panel.diagonal = p.diagonal + i
		m.panel(w, &panel)
		unpaced += panel.M * panel.N * panel.K
		if unpaced > paceWork {
			unpaced = 0
			pacer.Pace()
		}
	}
}

// panel takes some rows of A past a slab that is ready.
func (m *Multiplier) panel(w *workspace, p *piece) {
	if p.A.Short != 0 {
		m.widenPanel(w, p)
	} else if p.packA {
		m.packPanel(w, p)
	}
	w.call.Subtract = p.subtracts
	if p.Triangle == Whole {
		m.sweep(&w.call, &p.Product, p.packB)
	} else {
		m.sweepTriangle(w, p)
	}
}

// aimAtNextSlab has the tiles, of which so many rows will pass a slab that is read
// where it lies, prefetch the next one bit by bit, if there is one.
func (m *Multiplier) aimAtNextSlab(call *simd.Call, p *piece, rows int, more bool) {
	call.Ahead, call.AheadStep = uintptr(p.B.Ptr), 0
	if more {
		tiles := intmath.CeilDiv(rows, simd.TileRows) * intmath.CeilDiv(p.N, len(m.tiles))
		if p.Triangle != Whole {
			tiles = intmath.CeilDiv(tiles, 2)
		}
		call.Ahead += uintptr(p.K * p.B.Stride)
		call.AheadStep = min(intmath.CeilDiv(p.B.Stride, max(tiles, 1)), lineBytes)
	}
}

// sweepTriangle is [Multiplier.sweep] for a piece that the diagonal may cross. A tile
// that it crosses is computed aside, and only its wanted cells go to C.
func (m *Multiplier) sweepTriangle(w *workspace, p *piece) {
	width, lanes := len(m.tiles), m.vector/m.cell
	for i := 0; i < p.M; i += simd.TileRows {
		end := min(i+simd.TileRows, p.M)
		part := func(col0, col1 int) piece {
			part := *p
			m.keepRows(&part, i, end)
			m.keepCols(&part, col0, col1)
			part.B.Operand = m.fromColumn(&p.Product, col0, p.packB)
			return part
		}
		aside := func(col0, col1 int) {
			for col0 < col1 {
				next := min(col0&-width+width, col1)
				tile := part(col0, next)
				sums := tile.Product
				sums.C, sums.Accumulate = w.tile, false
				m.sweep(&w.call, &sums, p.packB)
				m.deliver(&w.aside, &tile, w.tile)
				col0 = next
			}
		}

		// All these rows have the cells from inner0 to inner1, which are whole tiles.
		col0, col1 := p.colsOf(i, end)
		inner0, _ := p.colsOf(end-1, end)
		_, inner1 := p.colsOf(i, i+1)
		if inner1 < p.N {
			inner1 &= -width
		}
		inner0 = min(intmath.RoundUp(inner0, width), inner1)
		if col0 < inner0 {
			aside(col0&-lanes, inner0)
		}
		if inner0 < inner1 {
			inner := part(inner0, inner1)
			m.sweep(&w.call, &inner.Product, p.packB)
		}
		aside(inner1, col1)
	}
}
