package gemm

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A workspace is one goroutine's memory for a block of B and a panel of A.
type workspace struct {
	call   simd.Call
	factor uint64
	memory []byte
}

// block computes a product that is no wider than the packed block.
func (m *Multiplier) block(p Product) {
	w := m.buffers.Get().(*workspace)
	defer m.buffers.Put(w)
	packedB := unsafe.Pointer(&w.memory[-uintptr(unsafe.Pointer(&w.memory[0]))%64])
	packedA := simd.Operand{Ptr: unsafe.Add(packedB, m.depth*m.width*m.cell), Stride: panelRows * m.cell}
	depth := intmath.CeilDiv(p.K, intmath.CeilDiv(p.K, m.depth))
	for k := 0; k < p.K; k += depth {
		part := p
		part.K, part.Accumulate, part.A = min(depth, p.K-k), p.Accumulate || k > 0, m.at(p.A, 0, k)
		part.B = Matrix{Operand: simd.Operand{Ptr: packedB, Stride: len(m.tiles) * m.cell}}
		m.pack(w, part.B.Operand, m.at(p.B, k, 0), part.K, p.N, p.Factor)
		if !p.A.Transposed {
			m.sweep(&w.call, &part, m.packedTile, part.K*m.cell)
			continue
		}
		// A tile reads a cache line for each step along a transposed A, and a
		// large stride would put them all in one set.
		for i := 0; i < p.M; i += panelRows {
			part.M, part.A, part.C = min(panelRows, p.M-i), Matrix{packedA, true}, p.C.At(i, 0)
			w.call.Dst, w.call.A, w.call.Rows, w.call.Cols = packedA, m.at(p.A, i, k).Operand, part.K, part.M
			m.copy(&w.call)
			m.sweep(&w.call, &part, m.packedTile, part.K*m.cell)
		}
	}
}

// pack copies rows × cols of b, times the factor if it is set, into panels that
// are one tile wide. It leaves the workspace's call reading nothing ahead.
func (m *Multiplier) pack(w *workspace, panels simd.Operand, b Matrix, rows, cols int, factor op.Scalar) {
	call, move, width := &w.call, m.copy, len(m.tiles)
	*call = simd.Call{B: simd.Operand{Ptr: unsafe.Pointer(&w.factor)}}
	if w.factor = factor.Bits(); factor.Type() != 0 {
		move = m.scale
	}
	const longRow = 512 // bytes that repay a call
	done := 0
	if !b.Transposed && cols*m.cell >= longRow {
		// Each call deals one row out to the panels. A row is too short for the
		// hardware to follow, so it asks the cache for one further down.
		const rowsAhead = 4
		call.Rows, call.Cols, call.AheadStep = cols/width, width, m.vector
		for i := range rows {
			call.Dst = simd.Operand{Ptr: panels.At(i, 0).Ptr, Stride: rows * panels.Stride}
			call.A = simd.Operand{Ptr: b.At(i, 0).Ptr, Stride: panels.Stride}
			call.Ahead = uintptr(call.A.Ptr) + uintptr(rowsAhead*b.Stride)
			move(call)
		}
		done = call.Rows * width
	}
	call.Ahead, call.AheadStep = uintptr(panels.Ptr), 0
	for j := done; j < cols; j += width {
		panel := panels.At(j/width*rows, 0)
		run := func(f simd.Func, from simd.Operand) {
			call.Dst, call.A, call.Rows, call.Cols = panel, from, rows, min(width, cols-j)
			f(call)
		}
		if !b.Transposed {
			run(move, m.at(b, 0, j).Operand)
		} else if run(m.transpose, m.at(b, 0, j).Operand); factor.Type() != 0 {
			run(m.scale, panel)
		}
	}
}
