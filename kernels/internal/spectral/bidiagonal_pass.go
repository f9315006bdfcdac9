package spectral

import (
	"math/bits"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/linalg"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the parts of a bidiagonalisation that go through the rest of the matrix.

// passRoutines are the vector routines of a bidiagonalisation.
type passRoutines struct {
	lanes                                                    int
	thereAndBack, dotRows, addRows, twoRows, scale, subtract simd.Func
}

func newPassRoutines[T linalg.Float](h *linalg.Host[T]) passRoutines {
	t := op.TypeOf[T]()
	return passRoutines{
		lanes: simd.Lanes(h.Level, t), thereAndBack: simd.ThereAndBack(h.Level, t),
		dotRows: simd.DotRows(h.Level, t), addRows: simd.DotCols(h.Level, t, simd.SplatB), twoRows: simd.LowTile(h.Level, t, 2),
		scale: simd.Map(h.Level, op.Mul, t, simd.SplatB), subtract: simd.Map(h.Level, op.Sub, t, 0),
	}
}

// alignedDown returns the start of the vector that has column k.
func (r *passRoutines) alignedDown(k int) int { return k & -r.lanes }

const (
	mostStripes = 16
	stripeBytes = 128 << 10 // that repay a task
)

// stripesFor returns into how many runs of rows a pass is cut, a power of two. It depends
// on the size alone, so that sums are rounded alike by any number of threads.
func stripesFor[T linalg.Float](rows, cols int) int {
	worthwhile := rows * cols * op.TypeOf[T]().Size() / stripeBytes
	return min(1<<bits.Len(uint(worthwhile/2)), mostStripes)
}

// A stripe is the means by which the task for one run of rows calls the routines.
type stripe[T linalg.Float] struct {
	call   simd.Call
	scalar [1]T
	_      [64]byte // keeps the next out of its cache lines
}

func (s *stripe[T]) splat(x T) []T {
	s.scalar[0] = x
	return s.scalar[:]
}

// run calls f, with nothing to read ahead.
func (s *stripe[T]) run(f simd.Func, dst, a, b simd.Operand, rows, cols int) {
	c := &s.call
	c.Dst, c.A, c.B, c.Rows, c.Cols, c.Ahead = dst, a, b, rows, cols, uintptr(unsafe.Pointer(s))
	f(c)
}

// apply runs a map on one row.
func (s *stripe[T]) apply(f simd.Func, dst, a, b []T) {
	s.run(f, linalg.OperandOf(dst, 0), linalg.OperandOf(a, 0), linalg.OperandOf(b, 0), 1, len(dst))
}

// operandAt returns a view that is not transposed from the given cell on.
func operandAt[T linalg.Float](v *linalg.View[T], row, col int) simd.Operand {
	return linalg.OperandOf(v.Data[row*v.Stride+col:], v.Stride)
}

// correct adds the factors times one side of the panel to some columns of two rows.
func (b *bidiagonaliser[T]) correct(s *stripe[T], dst, side *linalg.View[T], from, to int) {
	if b.pairs > 0 {
		s.call.Depth, s.call.DepthStep, s.call.Accumulate = b.pairs, int(unsafe.Sizeof(T(0))), true
		s.run(b.twoRows, operandAt(dst, 0, from), operandAt(&b.factors, 0, 0), operandAt(side, 0, from), 2, to-from)
	}
}

// addPanel adds the panel to the stored matrix from row and column k on, and empties it.
func (b *bidiagonaliser[T]) addPanel(k int) {
	m, from, width := b.stored.Rows, b.alignedDown(k), b.stored.Cols
	for p := range b.pairs {
		clear(b.rows.Row(p)[from:k])
	}
	b.AddProduct(b.stored.Slice(k, m, from, width), 1, b.columns.Slice(0, b.pairs, k, m).Transpose(), b.rows.Slice(0, b.pairs, from, width))
	b.pairs = 0
}

// pass multiplies the matrix from row and column k on by the probe, which gives the next
// column, and sums the rows with those weights. It completes the pair of the reflection from
// the right, whose column is the change in the next column. The sum is left to be corrected.
func (b *bidiagonaliser[T]) pass(k int) {
	b.Check()
	from, width := b.alignedDown(k), b.stored.Cols
	s := &b.stripes[0]
	if b.pairs > 0 {
		for p := range b.pairs {
			b.factors.Data[p] = b.rows.Row(p)[k]
		}
		s.run(b.dotRows, linalg.OperandOf(b.factors.Row(1), 1), operandAt(&b.rows, 0, from), linalg.OperandOf(b.probe[from:], 0), b.pairs, width-from)
	}
	stripes := stripesFor[T](b.stored.Rows-k, len(b.diagonal)-k)
	if stripes == 1 {
		b.passStripe(k, 0, 1)
	} else {
		workers := min(b.Threads, stripes)
		b.Parallel(stripes, func(_, task int) {
			if k%2 == 1 {
				task = mirrored(task, stripes, workers)
			}
			b.passStripe(k, task, stripes)
		})
	}
	b.pairs++
	total := b.across.Row(1)[from : width+b.pairs]
	clear(total)
	s.run(b.addRows, linalg.OperandOf(total, 0), operandAt(&b.sums, 0, from), linalg.OperandOf(s.splat(1), 0), stripes, len(total))
}

// mirrored reverses the order of the tasks that each worker starts on. Every other pass goes
// upwards, so that it begins with the rows that the last one has left in the caches.
func mirrored(task, tasks, workers int) int {
	workers = max(workers, 1)
	worker := ((task+1)*workers - 1) / tasks
	return tasks*worker/workers + tasks*(worker+1)/workers - 1 - task
}

// passStripe is the part of a pass for stripe number i of so many.
func (b *bidiagonaliser[T]) passStripe(k, i, stripes int) {
	const line = 16 // cells; no two stripes write to one cache line
	m, from, width := b.stored.Rows, b.alignedDown(k), b.stored.Cols
	edge := func(i int) int { return min(intmath.RoundUp(k+(m-k)*i/stripes, line), m) }
	row0, row1 := edge(i), edge(i+1)
	if i == 0 {
		row0 = k
	}
	s, sums := &b.stripes[i], b.sums.Row(i)
	clear(sums[from:])
	if row0 == row1 {
		return
	}
	before, after := b.down.Row(0)[row0:row1], b.down.Row(1)[row0:row1]
	column, stride := b.stored.Data[row0*b.stored.Stride+k:], b.stored.Stride
	for r := range before {
		before[r] = column[r*stride]
	}
	clear(after)
	b.correct(s, &b.down, &b.columns, row0, row1)

	rows, weights := operandAt(&b.stored, row0, from), linalg.OperandOf(after, 1)
	if k%2 == 1 {
		rows, weights = upwards(rows, len(after)), upwards(weights, len(after))
	}
	s.call.C = weights
	s.run(b.thereAndBack, linalg.OperandOf(sums[from:], 0), rows, linalg.OperandOf(b.probe[from:], 0), len(after), width-from)

	s.apply(b.subtract, b.columns.Row(b.pairs)[row0:row1], after, before)
	s.run(b.dotRows, linalg.OperandOf(sums[width:], 1), operandAt(&b.columns, 0, row0), linalg.OperandOf(after, 0), b.pairs+1, len(after))
}

// upwards returns so many rows in the opposite order.
func upwards(o simd.Operand, rows int) simd.Operand {
	return simd.Operand{Ptr: o.At(rows-1, 0).Ptr, Stride: -o.Stride}
}
