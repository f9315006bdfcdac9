package kernels

import (
	"errors"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// This file runs a step in blocks of rows, which is how work larger than a
// device's budget streams through it, and how several devices share it.

// A share is the blocks that one device runs, in order.
type share struct {
	device *device
	blocks []block
}

// splitBytes is the least that a pipeline must touch to be worth several devices.
const splitBytes = 1 << 20

// divide cuts a step into shares. It returns none if the first device can run it
// whole, and false if the devices cannot run it at all.
func (v *evaluation) divide(s *plan.Step, whole block, devices []*device) ([]share, bool) {
	reshapes := slices.ContainsFunc(s.Operands, func(o plan.Operand) bool { return o.Reshaped })
	if s.Pipeline == nil || reshapes || s.Bytes < splitBytes || s.Rows < len(devices) {
		devices = devices[:1]
	}
	for _, d := range devices {
		if !d.executor.Runs(s) {
			return nil, false
		}
	}
	if len(devices) == 1 && devices[0].holds(whole, 1) {
		return nil, true
	} else if reshapes {
		return nil, false
	}
	var shares []share
	for i, d := range devices {
		row0, row1 := s.Rows*i/len(devices), s.Rows*(i+1)/len(devices)
		var blocks []block
		switch s.Kind {
		case plan.Map:
			blocks = d.rowBlocks(s, whole, row0, row1)
		case plan.MatMul:
			blocks = d.productBlocks(s, whole)
		}
		if blocks == nil {
			return nil, false
		}
		shares = append(shares, share{d, blocks})
	}
	return shares, true
}

// holds reports whether the bands that a block needs fit n times into the budget.
// Some of the budget is left for partial results and for the pool's rounding.
func (d *device) holds(b block, n int) bool {
	if d.info.Host {
		return true
	}
	room := (d.context.Budget() - d.context.Budget()/8) / n
	for i, p := range b.parts {
		// A result that is written over its operand needs no band of its own.
		if slices.ContainsFunc(b.parts[:i], p.same) {
			continue
		}
		if room -= b.weight(i) + 512; room < 0 || d.info.MaxAlloc > 0 && p.band() > d.info.MaxAlloc {
			return false
		}
	}
	return true
}

// band returns the bytes that a device must allocate for p.
func (p part) band() int {
	if p.packed {
		return p.cells.Rows() * p.cells.Cols() * p.array.typ.Size()
	}
	return p.cells.Rows() * p.array.storage.Pitch()
}

// runPacked is runBlock after the host has copied the parts that are to be packed.
func (v *evaluation) runPacked(s *plan.Step, d *device, b block, binding *plan.Binding, leases *[]alloc.Lease) error {
	for i, p := range b.parts {
		if !p.packed {
			continue
		}
		packed, err := v.Build(p.array.typ, Shape{p.cells.Rows(), p.cells.Cols()}, func(to Grid) error {
			return v.access(p.array, p.cells, alloc.Read, func(from Grid) error {
				for row := range from.Rows {
					copy(to.RowBytes(row), from.RowBytes(row))
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
		defer packed.Close()
		b.parts[i] = part{array: packed, cells: packed.cells}
	}
	return v.runBlock(s, d, b, binding, leases)
}

// weight returns the room that operand i needs. Of a product that is cut, the
// right factor streams past the others, which stay.
func (b block) weight(i int) int {
	if b.cutProduct && i == 2 {
		return streamed * b.parts[i].band()
	}
	return b.parts[i].band()
}

// streamed is how many blocks fit the budget: one to compute, one to arrive, and
// slack so that the pool never fragments.
const streamed = 3

// aheadBytes is what a GPU's staging ring can upload while a kernel runs.
const aheadBytes = 24 << 20

// span narrows the rows of a part, or its columns if it is transposed.
func span(p part, transposed bool, from, to int) part {
	if transposed {
		p.cells.Col0, p.cells.Col1 = from, to
	} else {
		p.cells.Row0, p.cells.Row1 = from, to
	}
	return p
}

func (d *device) rowBlocks(s *plan.Step, whole block, row0, row1 int) (blocks []block) {
	cut := func(from, to int) block {
		b := block{parts: slices.Clone(whole.parts), row0: from, rows: to - from}
		for i, o := range s.Operands {
			if o.Sliced {
				b.parts[i] = span(b.parts[i], o.Transposed, from, to)
				// A device allocates whole rows, and a few columns would take them all.
				b.parts[i].packed = o.Transposed && !d.holds(block{parts: whole.parts[i : i+1]}, streamed)
			}
		}
		return b
	}
	// Each block leaves a row of each aggregate, and those are combined in blocks
	// again. That ends only if a block takes in more than one row.
	height, least := row1-row0, 1
	if slices.ContainsFunc(s.Pipeline.Sinks, func(k plan.Sink) bool { return !s.Operands[k.Operand].Sliced }) {
		least = min(height, 2)
	}
	for n := 1; height > least && !d.holds(cut(row0, row0+height), n); n = streamed {
		height = intmath.CeilDiv(height, 2)
	}
	if !d.holds(cut(row0, row0+height), 1) {
		return nil
	}
	for row := row0; row < row1; row += height {
		blocks = append(blocks, cut(row, min(row+height, row1)))
	}
	return blocks
}

// productBlocks halves whichever of the three sizes governs the largest band,
// until the bands fit. Blocks along the inner size accumulate.
func (d *device) productBlocks(s *plan.Step, whole block) (blocks []block) {
	const m, n, k = 0, 1, 2
	a, c := whole.parts[1].array.Shape(), whole.parts[0].array.Shape()
	sizes := [3]int{c.Rows, c.Cols, a.Cells() / c.Rows}
	axes := [3][2]int{{m, n}, {m, k}, {k, n}} // of C, A and B
	steps := sizes
	cut := func(at [3]int) block {
		b := block{parts: slices.Clone(whole.parts), cutProduct: true, accumulate: at[k] > 0}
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
				if axis, most = axes[i][0], bytes; s.Operands[i].Transposed {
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
	bytes := func(i int) int { r := cut([3]int{}).parts[i].cells; return r.Rows() * r.Cols() * s.Type().Size() }
	for steps[k] > 1 && bytes(0) <= aheadBytes/4 && bytes(1)+bytes(2) > aheadBytes {
		steps[k] = intmath.CeilDiv(steps[k], 2)
	}
	for i := 0; i < sizes[m]; i += steps[m] {
		for l := 0; l < sizes[k]; l += steps[k] {
			for j := 0; j < sizes[n]; j += steps[n] {
				blocks = append(blocks, cut([3]int{i, j, l}))
			}
		}
	}
	return blocks
}

// runShares runs the shares side by side.
func (v *evaluation) runShares(s *plan.Step, whole block, shares []share) error {
	finish, err := v.redirect(s, whole, shares)
	if err == nil {
		errs := make([]error, len(shares))
		parallel.Once().Each(len(shares), len(shares), func(i int) {
			var binding plan.Binding
			var leases []alloc.Lease
			for _, b := range shares[i].blocks {
				if errs[i] == nil {
					errs[i] = v.runPacked(s, shares[i].device, b, &binding, &leases)
				}
			}
		})
		err = errors.Join(errs...)
	}
	for _, f := range finish {
		if err == nil {
			err = v.step(f, []*device{shares[0].device})
		}
	}
	return err
}

// redirect gives each block its own row for each aggregate over rows, and returns
// the steps that combine those rows.
func (v *evaluation) redirect(s *plan.Step, whole block, shares []share) (finish []*plan.Step, err error) {
	if s.Pipeline == nil {
		return nil, nil
	}
	count := 0
	for _, share := range shares {
		count += len(share.blocks)
	}
	for _, sink := range s.Pipeline.Sinks {
		if s.Operands[sink.Operand].Sliced {
			continue
		}
		result := whole.parts[sink.Operand].array
		partial, err := NewArray(result.typ, Shape{count, result.Shape().Cells()})
		if err != nil {
			return nil, err
		}
		row := 0
		for _, share := range shares {
			for _, b := range share.blocks {
				b.parts[sink.Operand] = span(part{array: partial, cells: partial.cells}, false, row, row+1)
				row++
			}
		}
		fold := plan.Folding(sink.Code, result.typ, count, result.Shape().Cells())
		fold.Site, fold.Operands[0].Slot, fold.Operands[1].Slot = s.Site, len(v.slots), s.Operands[sink.Operand].Slot
		v.slots = append(v.slots, slot{partial, true})
		finish = append(finish, fold)
	}
	return finish, nil
}
