package engine

import (
	"errors"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// This file runs a step in batches of rows, which is how work larger than a
// device's budget streams through it, and how several devices divide it.

// A portion is the batches that one device runs, in order.
type portion struct {
	device  *device
	batches []batch
}

// splitBytes is the least that a pipeline must touch to be worth several devices.
const splitBytes = 1 << 20

// divide cuts a step into portions. It returns none if the first device can run it
// whole, and false if the devices cannot run it at all.
func (e *Engine) divide(s *plan.Step, whole batch, devices []*device) ([]portion, bool) {
	byRows := splitsByRows(s, whole)
	grain := rowGrain(s, whole)
	if !byRows || carries(s) || s.Bytes < splitBytes || whole.rows/grain < len(devices) {
		devices = devices[:1]
	}
	for _, d := range devices {
		if !d.runs(s) {
			return nil, false
		}
	}
	if len(devices) == 1 && devices[0].holds(whole, devices[0].workingCopies(s, byRows)) {
		return nil, true
	}
	var portions []portion
	ends := e.shareRows(whole.rows/grain, devices)
	for i, d := range devices {
		var batches []batch
		if byRows {
			batches = d.rowBatches(s, whole, ends[i]*grain, ends[i+1]*grain)
		} else if s.Pipeline == nil && s.Primitive == plan.Product {
			batches = d.productBatches(s, whole)
		}
		if batches == nil {
			return nil, false
		}
		portions = append(portions, portion{d, batches})
	}
	return portions, true
}

// shareRows returns the row at which each device starts, and then the end. Each gets at least one.
// The shares follow the speeds of their memories, whatever the step, so that the rows stay where they are.
func (e *Engine) shareRows(rows int, devices []*device) []int {
	if len(devices) == 1 {
		return []int{0, rows}
	}
	sums := []float64{0} // of the speeds so far
	for i, d := range devices {
		speed := e.hostBytesPerSecond()
		if d.gpu != nil {
			speed = d.gpu.Speed(gpu.Memory)
		}
		sums = append(sums, sums[i]+speed)
	}
	ends := make([]int, len(sums))
	for i, sum := range sums {
		ends[i] = i + int(math.Round(float64(rows-len(devices))*sum/sums[len(devices)]))
	}
	return ends
}

// workingCopies returns how many times the operands of a step must fit into d for it to
// run whole. The host leaves room for a primitive's scratch memory, since it cannot fall back.
func (d *device) workingCopies(s *plan.Step, byRows bool) int {
	if d.info.Host && byRows && s.Pipeline == nil {
		return streamed
	}
	return 1
}

// splitsByRows reports whether any rows of a step can run apart from the others.
func splitsByRows(s *plan.Step, whole batch) bool {
	if s.Pipeline == nil {
		return slices.ContainsFunc(s.Operands, func(o plan.Operand) bool { return o.Sliced })
	}
	return whole.rows == 1 || rowGrain(s, whole) < whole.rows
}

// rowGrain returns the number of rows of which a batch has a multiple. That is the
// fewest that make whole rows of each reshaped operand.
func rowGrain(s *plan.Step, whole batch) int {
	grains := whole.rows
	for i, o := range s.Operands {
		if o.Reshaped {
			grains = intmath.GCD(grains, whole.parts[i].cells.Rows())
		}
	}
	return max(whole.rows/max(grains, 1), 1) // some primitives have no rows
}

// carries reports whether each batch of a primitive goes on from the results of the last.
func carries(s *plan.Step) bool {
	return s.Pipeline == nil && slices.ContainsFunc(s.Operands, writtenWhole)
}

func writtenWhole(o plan.Operand) bool { return o.Written && !o.Sliced }

// rounding is the most bytes that the pool adds to a band.
const rounding = 512

// roomForBands leaves an eighth of the budget for scratch memory, such as partial results.
func (d *device) roomForBands() int { return d.context.Budget() - d.context.Budget()/8 }

// holds reports whether the bands that a batch needs fit n times into the budget.
func (d *device) holds(b batch, n int) bool { return d.holdsIn(b, d.roomForBands()/n) }

// streams reports whether batches of rows like b can follow each other through d. The operands
// that they all share take room only once. However large those are, the others get a part of the
// budget, or each batch would be a single row.
func (d *device) streams(s *plan.Step, b batch) bool {
	var own batch
	room := d.roomForBands()
	for i, o := range s.Operands {
		if o.Sliced || o.Reshaped || o.Written && !carries(s) {
			own.parts = append(own.parts, b.parts[i])
		} else {
			room -= b.parts[i].band() + rounding
		}
	}
	return d.holdsIn(own, max(room, d.context.Budget()/16)/streamed)
}

// holdsIn reports whether the bands that a batch needs fit so many bytes.
func (d *device) holdsIn(b batch, room int) bool {
	if d.info.Host && !d.context.Swaps() {
		return true
	}
	for i := range b.parts {
		if d.info.MaxAlloc > 0 && b.parts[i].band() > d.info.MaxAlloc {
			return false
		}
		room -= b.weight(i) + rounding
	}
	// A result that is written over its operand needs no band of its own, nor does a second column.
	for i := 1; i < len(b.parts) && room < 0; i++ {
		if slices.ContainsFunc(b.parts[:i], b.parts[i].sharesBand) {
			room += b.weight(i) + rounding
		}
	}
	return room >= 0
}

// sharesBand reports whether p and q are the same rows of one storage.
func (p part) sharesBand(q part) bool {
	a, b := p.extent(), q.extent()
	if !p.packed && !q.packed {
		a.Range.Col0, a.Range.Col1 = b.Range.Col0, b.Range.Col1
	}
	return a == b
}

// band returns the bytes that a device must allocate for p.
func (p part) band() int {
	if p.packed {
		return p.packedBytes()
	}
	return p.cells.Rows() * p.array.Extent().Storage.Pitch()
}

// packedBytes returns the bytes of the cells of p.
func (p part) packedBytes() int { return p.cells.Rows() * p.cells.Cols() * p.array.Type().Size() }

// runPacked is runBatch after the host has copied the parts that are to be packed.
func (v *evaluation) runPacked(s *plan.Step, d *device, b batch, r *runner) error {
	b.parts = slices.Clone(b.parts)
	for i, p := range b.parts {
		if !p.packed {
			continue
		}
		packed, err := v.pack(p)
		if err != nil {
			return err
		}
		defer packed.Close()
		b.parts[i] = partOf(packed)
	}
	return v.runBatch(s, d, b, r)
}

// pack returns a copy of the cells of p whose rows have no gaps between them.
func (v *evaluation) pack(p part) (*array.Array, error) {
	// The clone of a few columns has rows of its own, if the wide ones would fill a host that swaps.
	clone, err := p.array.Clone(v.host.context, p.cells)
	if err != nil {
		return nil, err
	}
	if whole := partOf(clone); whole.band() == whole.packedBytes() {
		return clone, nil
	}
	defer clone.Close()
	return v.build(clone.Type(), clone.Shape(), func(to array.Grid) error {
		return v.accessHere(clone, alloc.Read, func(from array.Grid) error {
			to.Copy(from)
			return nil
		})
	})
}

// weight returns the room that operand i needs. Of a product that is cut, the
// right factor streams past the others, which stay.
func (b batch) weight(i int) int {
	const rightFactor = 2
	if b.cutProduct && i == rightFactor {
		return streamed * b.parts[i].band()
	}
	return b.parts[i].band()
}

// streamed is how many batches fit the budget: one to compute, one to arrive, and
// slack so that the pool never fragments.
const streamed = 3

// span narrows the rows of a part, or its columns if it is transposed.
func span(p part, transposed bool, from, to int) part {
	if transposed {
		p.cells.Col0, p.cells.Col1 = from, to
	} else {
		p.cells.Row0, p.cells.Row1 = from, to
	}
	return p
}

// rowBatches cuts the rows from row0 up to row1 into batches that fit the device, or
// returns nil if none would.
func (d *device) rowBatches(s *plan.Step, whole batch, row0, row1 int) (batches []batch) {
	grain := rowGrain(s, whole)
	cut := func(from, to int) batch {
		b := batch{parts: slices.Clone(whole.parts), row0: whole.row0 + from, rows: to - from, accumulate: whole.accumulate || from > 0 && carries(s)}
		for i, o := range s.Operands {
			if o.Reshaped {
				each := whole.parts[i].cells.Rows() / (whole.rows / grain)
				b.parts[i] = span(b.parts[i], false, from/grain*each, to/grain*each)
			} else if o.Sliced {
				b.parts[i] = span(b.parts[i], o.Transposed, from, to)
				// A device allocates whole rows, and a few columns would take them all.
				b.parts[i].packed = o.Transposed && !d.holds(batch{parts: whole.parts[i : i+1]}, streamed)
			}
		}
		return b
	}
	// Each batch leaves a row of each aggregate, and those are combined in batches
	// again. That ends only if a batch takes in more than one row.
	height := row1 - row0
	least := grain
	if slices.ContainsFunc(s.Operands, writtenWhole) {
		least = min(height, max(grain, 2))
	}
	if !d.holds(cut(row0, row0+min(least, height)), 1) {
		return nil
	}
	for height > least {
		b := cut(row0, row0+height)
		fitsAlone := height == row1-row0 && d.holds(b, d.workingCopies(s, true)) // and may then fill the budget
		if (fitsAlone || d.streams(s, b)) && !d.gainsBySplitting(s, b) {
			break
		}
		height = intmath.RoundUp(intmath.CeilDiv(height, 2), grain)
	}
	for row := row0; row < row1; row += height {
		batches = append(batches, cut(row, min(row+height, row1)))
	}
	return batches
}

// runDivided runs the portions that [divide] has returned.
func (v *evaluation) runDivided(s *plan.Step, whole batch, portions []portion) error {
	return v.runPortions(s, whole, portions, func(d *device, b batch, r *runner) error {
		share := float64(b.rows) / float64(whole.rows)
		if b.cutProduct {
			share = 1 / float64(len(portions[0].batches))
		}
		return v.runPacked(scaled(s, share), d, b, r)
	})
}

// scaled returns a step with the estimates of a fraction of it, so that a GPU does not take that for all.
func scaled(s *plan.Step, fraction float64) *plan.Step {
	smaller := *s
	smaller.Work, smaller.Bytes = s.Work*fraction, int(float64(s.Bytes)*fraction)
	return &smaller
}

// A batchFunc does the work of one batch on a device.
type batchFunc func(*device, batch, *runner) error

// runPortions runs the portions side by side.
func (v *evaluation) runPortions(s *plan.Step, whole batch, portions []portion, run batchFunc) error {
	combining, err := v.redirect(s, whole, portions)
	if err != nil {
		return err
	}
	failures := make([]error, len(portions))
	passing := v.host.passingOperands(s, whole, portions[0].batches[0])
	parallel.Once().Each(len(portions), len(portions), func(i int) { failures[i] = v.runPortion(portions[i], passing, run) })
	if err := errors.Join(failures...); err != nil {
		return err
	}
	for _, step := range combining {
		if err := v.step(step, []*device{portions[0].device}); err != nil {
			return err
		}
	}
	return nil
}

// runPortion runs the batches of one device. The host evicts the passing operands behind it.
func (v *evaluation) runPortion(p portion, passing []int, run batchFunc) error {
	var r runner
	for i, b := range p.batches {
		if err := run(p.device, b, &r); err != nil {
			return err
		}
		if p.device != v.host {
			continue
		}
		if err := v.host.evictBehind(p.batches[i:], passing); err != nil {
			return err
		}
	}
	return nil
}

// redirect has the batches write partial results for each aggregate over rows, and
// returns the steps that combine those.
func (v *evaluation) redirect(s *plan.Step, whole batch, portions []portion) (combining []*plan.Step, err error) {
	if s.Pipeline == nil {
		return nil, nil
	}
	var batches []batch // copies, whose parts are still those of the portions
	for _, portion := range portions {
		batches = append(batches, portion.batches...)
	}
	split := plan.Split{Down: len(batches), Across: 1}
	for _, sink := range s.Pipeline.Sinks {
		partials := s.Pipeline.Partials(sink, whole.rows, split)
		if partials.Count <= 1 {
			continue
		}
		a, err := array.New(partials.Type, array.Shape{Rows: partials.Count, Cols: partials.Cells}, alloc.Constant{})
		if err != nil {
			return nil, err
		}
		v.slots = append(v.slots, slot{array: a, owned: true})
		for i, b := range batches {
			row := split.PartialRow(sink.Kind, i, 0)
			b.parts[sink.Operand] = part{array: a, cells: alloc.Range{Row0: row, Row1: row + 1, Col1: partials.Cells}}
		}
		step := partials.Step(len(v.slots)-1, s.Operands[sink.Operand].Slot)
		step.Site = s.Site
		combining = append(combining, step)
	}
	return combining, nil
}
