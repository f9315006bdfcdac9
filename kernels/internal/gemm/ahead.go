package gemm

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// This file has the tiles that pass one slab pack the next one meanwhile. With few rows of A,
// waiting for B's memory would otherwise take a large part of the time.

// A nextSlab is the slab that the tiles of a workspace have begun to pack.
type nextSlab struct {
	memory     simd.Operand
	name       slabName
	rows, cols int // that are packed, as of the latest [workspace.stopPacking]
}

// A slabName tells a slab from those of all products, whatever its width.
type slabName struct {
	serial uint64
	start  unsafe.Pointer
	terms  int
}

// packAhead has the tiles pack the slab of a strip that begins at term k, while the given rows of A
// pass the present one. If the strip has no more terms, they pack the first slab of the strip on its
// right, which this worker is likely to take next. That may be a panel wider.
func (m *Multiplier) packAhead(w *workspace, strip *piece, k, rows int) {
	width := len(m.tiles)
	col, cols := 0, strip.N
	if k >= strip.K {
		k, col, cols = 0, strip.N, min(strip.N+width, strip.width, strip.colsAfter)
	}
	if cols < width {
		return
	}
	const latency = 128 // steps that a row takes to come from memory
	terms, b := min(strip.slabDepth(), strip.K-k), m.at(strip.B, k, col)
	tiles := intmath.CeilDiv(rows, simd.TileRows) * (strip.N / width)
	packingSteps := tiles * (strip.slabDepth() - simd.TileRows*simd.StepsAtOnce) // of them all
	steps := max(packingSteps/terms/simd.StepsAtOnce, 1) * simd.StepsAtOnce
	rowsAway := max(latency/steps, rowsAhead) // from a row to the one that is prefetched with it
	w.next.name, w.next.cols = slabName{strip.serial, b.Ptr, terms}, cols&-width
	w.call.Next = simd.Packing{
		From: uintptr(b.Ptr), To: uintptr(w.next.memory.Ptr),
		Rows: terms, RowBytes: w.next.cols * m.cell, Stride: b.Stride,
		PanelBytes: terms * width * m.cell, Ahead: rowsAway * b.Stride,
		Steps: steps,
	}
	if k+terms == strip.K { // After a strip's last rows come the first rows of the strip on its right.
		w.call.Next.LastRows, w.call.Next.LastAhead = rowsAway, (rowsAway-strip.K)*b.Stride+cols*m.cell
	}
}

// stopPacking keeps the tiles from reading any more of the next slab, and notes how far they have come.
func (w *workspace) stopPacking() {
	if packing := &w.call.Next; packing.RowBytes > 0 {
		w.next.rows = w.next.name.terms - packing.Rows
		*packing = simd.Packing{}
	}
}

// takeAhead returns how many rows and columns the tiles have packed of the slab of p. If
// they have begun on it, their copy becomes the workspace's slab.
func (m *Multiplier) takeAhead(w *workspace, p *piece) (rows, cols int) {
	w.stopPacking()
	if w.next.name != (slabName{p.serial, p.B.Ptr, p.K}) {
		return 0, 0
	}
	w.slab, w.next.memory, w.next.name = w.next.memory, w.slab, slabName{}
	return w.next.rows, min(w.next.cols, p.N&-len(m.tiles))
}
