package engine

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// aheadBytes is what a GPU's staging ring can upload while a kernel runs.
const aheadBytes = 24 << 20

// productBatches halves whichever of the three sizes governs the largest band,
// until the bands fit. Batches along the inner size accumulate.
func (d *device) productBatches(s *plan.Step, whole batch) (batches []batch) {
	const m, n, k = 0, 1, 2
	a, c := whole.parts[1].array.Shape(), whole.parts[0].array.Shape()
	sizes := [3]int{c.Rows, c.Cols, a.Cells() / c.Rows}
	axes := [3][2]int{{m, n}, {m, k}, {k, n}} // of C, A and B
	steps := sizes
	cut := func(at [3]int) batch {
		b := batch{parts: slices.Clone(whole.parts), cutProduct: true, accumulate: whole.accumulate || at[k] > 0}
		for i, o := range s.Operands {
			for side, axis := range axes[i] {
				b.parts[i] = span(b.parts[i], o.Transposed != (side == 1), at[axis], min(at[axis]+steps[axis], sizes[axis]))
			}
		}
		b.row0, b.rows = at[m], b.parts[0].cells.Rows()
		return b
	}
	for b := cut([3]int{}); !d.holds(b, 1); b = cut([3]int{}) {
		axis, most := -1, 0
		for i, p := range b.parts {
			if bytes := b.weight(i); p.cells.Rows() > 1 && bytes > most {
				axis, most = axes[i][0], bytes
				if s.Operands[i].Transposed {
					axis = axes[i][1]
				}
			}
		}
		if axis < 0 {
			return nil
		}
		steps[axis] = intmath.CeilDiv(steps[axis], 2)
	}
	// Thin slices cost nothing if the result is small, and each then arrives
	// while the last one is multiplied.
	bytes := func(i int) int {
		return array.ShapeOf(cut([3]int{}).parts[i].cells).Cells() * s.Operands[i].Type.Size()
	}
	for steps[k] > 1 && bytes(0) <= aheadBytes/4 && bytes(1)+bytes(2) > aheadBytes {
		steps[k] = intmath.CeilDiv(steps[k], 2)
	}
	for i := 0; i < sizes[m]; i += steps[m] {
		for l := 0; l < sizes[k]; l += steps[k] {
			for j := 0; j < sizes[n]; j += steps[n] {
				batches = append(batches, cut([3]int{i, j, l}))
			}
		}
	}
	return batches
}
