package gemm

import (
	"context"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// This file has many products of one size, whose operands are the blocks of larger matrices.

// A Series is so many blocks, and the bytes from one to the next in each operand.
type Series struct{ Count, A, B, C int }

// block returns the product that lies n blocks after p.
func (s Series) block(p Product, n int) Product {
	p.A.Operand, p.B.Operand, p.C = p.A.At(0, n*s.A), p.B.At(0, n*s.B), p.C.At(0, n*s.C)
	return p
}

// MultiplyBlocks is [Multiplier.Multiply] for a grid of products, given the first. That has no
// short cells, triangle or factor.
func (m *Multiplier) MultiplyBlocks(ctx context.Context, workers int, first Product, down, across Series) error {
	one := piece{Product: first}
	m.chooseMethod(&one)
	count, abreast := down.Count*across.Count, min(m.mostAbreast(&one), across.Count)
	multiply := func(from, to, workers int) (err error) {
		for i, n := from, 0; i < to && err == nil; i += n {
			p := across.block(down.block(first, i/across.Count), i%across.Count)
			n = min(abreast, to-i, across.Count-i%across.Count)
			if n > 1 && workers == 1 {
				m.computeAbreast(p, across, n)
			} else {
				n, err = 1, m.Multiply(ctx, workers, p)
			}
		}
		return err
	}
	rounds := intmath.CeilDiv(count, workers)
	if rounds*workersFor(one.work(), workers) > count && count < 2*workers { // too few to share out evenly
		return multiply(0, count, workers)
	}
	const callWork = 1 << 10 // multiplications that take as long as starting a product
	each := max(int(taskWork/2/(one.work()+callWork)), min(abreast, rounds))
	err := m.team.Run(ctx, workers, intmath.CeilDiv(count, each), func(_, task int) {
		_ = multiply(task*each, min((task+1)*each, count), 1) // it fails only if the context has ended
	})
	if err != nil {
		return err
	}
	return ctx.Err()
}

// mostAbreast returns how many products like p had best be computed together. They are those whose
// Bs fit one slab, and each cell is then rounded as it would be alone.
func (m *Multiplier) mostAbreast(p *piece) int {
	work := p.work()
	if !p.packB || p.A.Transposed || p.K > p.depth || work > longTask/64 || m.depthParts(p, work) > 1 {
		return 1
	}
	return max(m.depth*m.width*m.cell/m.packedBytes(&p.Product), 1)
}

func (m *Multiplier) packedBytes(p *Product) int {
	return p.K * intmath.RoundUp(p.N, len(m.tiles)) * m.cell
}

// computeAbreast computes n products that lie side by side, a few rows of all at a time. So it goes
// through each operand in the order of its memory, which the hardware follows.
func (m *Multiplier) computeAbreast(first Product, across Series, n int) {
	w := m.workspaces.Get().(*workspace)
	defer m.workspaces.Put(w)
	m.packAbreast(w, &first, across, n)
	w.call.Ahead, w.call.AheadStep, w.call.Subtract = uintptr(w.slab.Ptr), 0, false
	rows, packedBytes := first, m.packedBytes(&first)
	rows.B.Transposed = false
	for row := 0; row < first.M; row += rows.M {
		rows.M = first.M - row
		if rows.M > 2*simd.LesserTileRows { // the last rows go together, so that they can be cut well
			rows.M = simd.TileRows
		}
		for i := range n {
			rows.A.Operand, rows.B.Operand, rows.C = first.A.At(row, i*across.A), w.slab.At(0, i*packedBytes), first.C.At(row, i*across.C)
			m.sweep(&w.call, &rows, true)
		}
	}
}

// packAbreast is [Multiplier.packSlab] for the Bs of n products, which it puts one after another.
func (m *Multiplier) packAbreast(w *workspace, first *Product, across Series, n int) {
	call, b, width, packedBytes := &w.call, first.B, len(m.tiles), m.packedBytes(first)
	if b.Transposed {
		for j := 0; j < first.N; j += width {
			for i := range n {
				call.Dst, call.A = w.slab.At(j/width*first.K, i*packedBytes), b.At(j, i*across.B)
				call.Rows, call.Cols = first.K, min(width, first.N-j)
				m.transpose(call)
			}
		}
		return
	}
	for k := range first.K {
		for j := 0; j < first.N; j += width { // each call deals a part of one row out to the blocks
			call.Dst = simd.Operand{Ptr: w.slab.At(j/width*first.K+k, 0).Ptr, Stride: packedBytes}
			call.A = simd.Operand{Ptr: b.At(k, j*m.cell).Ptr, Stride: across.B}
			call.Rows, call.Cols = n, min(width, first.N-j)
			call.Ahead, call.AheadStep = uintptr(call.A.Ptr)+uintptr(rowsAhead*b.Stride), across.B/intmath.CeilDiv(call.Cols*m.cell, m.vector)
			m.copy(call)
		}
	}
}
