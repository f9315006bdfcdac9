package gemm

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

const (
	leastDealtRow = 256 // bytes that repay a call

	// A row is too short for the hardware to follow, so while one is packed the
	// cache is asked for the one that is rowsAhead further down.
	// If the rows in between have fewer than bytesAhead, it is asked for a later one.
	rowsAhead  = 4
	bytesAhead = 8 << 10
)

// packSlab replaces the B of a piece by a copy, times the factor if it is set, in panels
// that are one tile wide. It leaves the workspace's call reading nothing ahead.
func (m *Multiplier) packSlab(w *workspace, p *piece) {
	first, done := m.takeAhead(w, p)
	call, panels, b := &w.call, w.slab, p.B
	rows, cols, width := p.K, p.N, len(m.tiles)
	p.B = Matrix{Operand: panels}
	call.B = simd.Operand{Ptr: unsafe.Pointer(&w.factor)}
	scaled := p.Factor.Type() != 0
	move := m.copy
	if scaled {
		move = m.scale
	} else if b.Short != 0 {
		move = m.widenings[b.Short]
	}
	if done == 0 && !b.Transposed && cols*m.cell >= leastDealtRow {
		first, done = 0, cols&-width
	}
	if done > 0 { // each call deals one row out to the panels
		call.Rows, call.Cols = done/width, width
		call.AheadStep = m.vector / m.cell * m.cellOf(b)
		for i := first; i < rows; i++ {
			call.Dst = simd.Operand{Ptr: panels.At(i, 0).Ptr, Stride: rows * panels.Stride}
			call.A = simd.Operand{Ptr: b.At(i, 0).Ptr, Stride: width * m.cellOf(b)}
			call.Ahead = uintptr(call.A.Ptr) + uintptr(max(rowsAhead, bytesAhead/(cols*m.cell))*b.Stride)
			move(call)
		}
	}
	call.Ahead, call.AheadStep = uintptr(panels.Ptr), 0
	for j := done; j < cols; j += width {
		panel := panels.At(0, j*rows*m.cell)
		run := func(f simd.Func, from simd.Operand) {
			call.Dst, call.A = panel, from
			call.Rows, call.Cols = rows, min(width, cols-j)
			f(call)
		}
		if !b.Transposed {
			run(move, m.at(b, 0, j).Operand)
			continue
		}
		lines := m.at(b, 0, j)
		if b.Short != 0 { // A does not need its panel yet
			m.widen(&w.aside, m.lines(w), lines, min(width, cols-j), rows)
			lines.Operand = m.lines(w)
		}
		run(m.transpose, lines.Operand)
		if scaled {
			run(m.scale, panel)
		}
	}
}

// packPanel replaces the transposed A of a piece by a copy. A tile reads a cache line
// for each step along such an A, and a large stride would put them all in one set.
func (m *Multiplier) packPanel(w *workspace, p *piece) {
	call, a := &w.aside, p.A.Operand
	p.A.Operand = w.panel
	call.Rows, call.Cols = 1, p.M
	call.AheadStep = m.vector
	for k := range p.K {
		call.Dst, call.A = w.panel.At(k, 0), a.At(k, 0)
		call.Ahead = uintptr(call.A.Ptr) + uintptr(2*rowsAhead*a.Stride)
		m.copy(call)
	}
	call.Ahead, call.AheadStep = uintptr(w.panel.Ptr), 0
}
