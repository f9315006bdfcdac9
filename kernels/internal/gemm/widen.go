package gemm

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file widens the factors that have short cells. Packing does that, a little at a
// time, so the tiles never know.

// cellOf returns the bytes in a cell of x.
func (m *Multiplier) cellOf(x Matrix) int {
	if x.Short != 0 {
		return x.Short.Size()
	}
	return m.cell
}

// lines returns the workspace's panel as rows that run along the inner size.
func (m *Multiplier) lines(w *workspace) simd.Operand {
	return simd.Operand{Ptr: w.panel.Ptr, Stride: m.depth*m.cell + lineBytes}
}

// widenPanel replaces the short A of a piece by a Float32 copy, which lies as A does.
func (m *Multiplier) widenPanel(w *workspace, p *piece) {
	rows, cols := p.M, p.K
	to := m.lines(w)
	if p.A.Transposed {
		rows, cols, to = p.K, p.M, w.panel
	}
	m.widen(&w.aside, to, p.A, rows, cols)
	p.A = Matrix{Operand: to, Transposed: p.A.Transposed}
}

// widenedHeight returns how many rows of a short A are widened at once. Rows that lie as such
// stay in the first level of cache for their tiles, while the next ones arrive.
func widenedHeight(a Matrix) int {
	if a.Transposed {
		return panelRows
	}
	return simd.TileRows
}

// widen copies so many rows and columns of short cells, as they lie in memory. Meanwhile
// it asks the cache for the rows below.
func (m *Multiplier) widen(call *simd.Call, to simd.Operand, from Matrix, rows, cols int) {
	cast := m.widenings[from.Short]
	call.Rows, call.Cols = 1, cols
	call.AheadStep = m.vector / op.Float32.Size() * from.Short.Size()
	for i := range rows {
		call.Dst, call.A = to.At(i, 0), from.At(i, 0)
		call.Ahead = uintptr(call.A.Ptr) + uintptr(2*simd.TileRows*from.Stride)
		cast(call)
	}
	call.Ahead, call.AheadStep = uintptr(to.Ptr), 0
}
