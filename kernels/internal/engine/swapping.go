package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file runs work that is larger than the memory of a host that swaps. It goes in
// batches, as on a GPU. The bands of large operands are evicted as soon as their batch is
// done, so the next batch gets the same memory while the processor's cache still has it.

// bytesPerThread is the share of each thread in a batch on the host.
const bytesPerThread = 2 << 20

// FromSource returns an array whose cells are read from a source when they are needed.
func (e *Engine) FromSource(t op.Type, shape array.Shape, source alloc.Source) (*array.Array, error) {
	if e.team != nil && e.team.IsLarge(shape, t) {
		return e.shardsFromSource(t, shape, source)
	}
	return e.attach(t, shape, source)
}

func (e *Engine) attach(t op.Type, shape array.Shape, source alloc.Source) (*array.Array, error) {
	storage, err := e.host.context.FromSource(source, shape.Rows, shape.Cols, t.Size())
	if err != nil {
		return nil, err
	}
	defer storage.Release()
	e.sourceCells.Add(int64(shape.Cells()))
	return array.ViewOf(storage, t, shape.Whole())
}

// ReadBands calls f with some rows of a, from the top down, as many at a time as suit the host.
func (e *Engine) ReadBands(a *array.Array, row0, row1 int, f func(array.Grid) error) error {
	if e.team != nil && e.team.IsSharded(a) {
		return e.readBandsOnRanks(a, row0, row1, f)
	}
	return e.ReadShard(a, row0, row1, f)
}

// ReadShard is [Engine.ReadBands] for rows that this process has.
func (e *Engine) ReadShard(a *array.Array, row0, row1 int, f func(array.Grid) error) error {
	rows := span(partOf(a), false, row0, row1)
	if _, _, err := a.Locate(rows.cells); err != nil {
		return err
	}
	if partOf(a).band() <= e.host.context.Room() || !e.host.passesThrough(rows) {
		return e.access(a, rows.cells, alloc.Read, f)
	}
	bandBytes := min(e.host.batchBytes, e.host.context.Budget()/4)
	height := max(bandBytes/a.Extent().Storage.Pitch(), 1)
	for row := row0; row < row1; row += height {
		band := span(rows, false, row, min(row+height, row1))
		if err := e.access(a, band.cells, alloc.Read, f); err != nil {
			return err
		}
		if err := e.host.evict(band); err != nil {
			return err
		}
	}
	return nil
}

// runOnHost runs all of a step on the host.
func (v *evaluation) runOnHost(s *plan.Step, whole batch) error {
	if !v.host.context.Swaps() {
		return v.runBatch(s, v.host, whole, &v.runner)
	}
	whole.parts = slices.Clone(whole.parts)
	if err := v.packColumns(s, whole); err != nil {
		return err
	}
	stays := func(i int) bool { return !v.host.passesThrough(whole.parts[i]) }
	if picked := slices.DeleteFunc(s.RowPicks(), stays); len(picked) > 0 {
		if ran, err := v.runPicking(s, whole, picked); ran || err != nil {
			return err
		}
	}
	portions, ok := v.divide(s, whole, v.hostAlone)
	if portions != nil {
		return v.runDivided(s, whole, portions)
	}
	// A step that cannot be divided may fit all the same, since wrapped memory is outside the budget.
	err := v.runBatch(s, v.host, whole, &v.runner)
	if !ok && errors.Is(err, alloc.ErrNoMemory) {
		return fmt.Errorf("%s cannot be done a few rows at a time: %w", prim.Name(s, v.params(s)), err)
	}
	return err
}

// packColumns replaces by copies the operands that a step reads whole, and that are a few
// columns of rows that would fill the host.
func (v *evaluation) packColumns(s *plan.Step, whole batch) error {
	for i, o := range s.Operands {
		p := &whole.parts[i]
		if o.Written || o.Sliced || !v.host.isLarge(*p) || p.packedBytes() > p.band()/2 {
			continue
		}
		packed, err := v.pack(*p)
		if err != nil {
			return err
		}
		v.slots = append(v.slots, slot{array: packed, owned: true})
		*p = partOf(packed)
	}
	return nil
}

// mostFetched returns how many cells of a may come to the host for the sake of one. From a
// file they must be few, since each of many scattered reads would otherwise fill the budget.
func (d *device) mostFetched(a *array.Array) int {
	const fromFile = 64 << 10 // bytes
	if !d.isLarge(partOf(a)) {
		return a.Shape().Cells()
	}
	bytes := min(fromFile, d.context.Budget()/16)
	return max(bytes*a.Shape().Cols/a.Extent().Storage.Pitch(), 1)
}

// isLarge reports whether d is a host that swaps, and has no room to keep p beside others like it.
func (d *device) isLarge(p part) bool { return d.context.Swaps() && p.band() > d.context.Budget()/4 }

// passesThrough reports whether the bands of p should leave d when they have been used.
// That is so for a large part, unless d has it already.
func (d *device) passesThrough(p part) bool {
	if !d.isLarge(p) {
		return false
	}
	cells := p.extent()
	return !slices.Equal(cells.Storage.Valid(d.context, cells.Range), []alloc.Range{cells.Range})
}

func (d *device) evict(p part) error {
	cells := p.extent()
	return cells.Storage.Evict(d.context, cells.Range)
}

// passingOperands returns those operands of a step that pass through d. One that every batch needs
// whole stays, as the matrix of a scatter does: it has found room, and the next step may need it again.
func (d *device) passingOperands(s *plan.Step, whole, first batch) (operands []int) {
	for i, p := range whole.parts {
		inPieces := s.Operands[i].Sliced || first.parts[i].cells != p.cells // The factor of a product may be cut, although it is not sliced.
		if inPieces && d.passesThrough(p) {
			operands = append(operands, i)
		}
	}
	return operands
}

// evictBehind evicts some operands of the first batch, but for the rows that the second needs.
func (d *device) evictBehind(batches []batch, operands []int) error {
	for _, i := range operands {
		done := batches[0].parts[i]
		if len(batches) > 1 && done.sharesBand(batches[1].parts[i]) {
			continue
		}
		if err := d.evict(done); err != nil {
			return err
		}
	}
	return nil
}

// gainsBySplitting reports whether d is a host on which a batch had better be halved, even
// if it fits. What every batch has to read or write again must remain a small part of it.
func (d *device) gainsBySplitting(s *plan.Step, b batch) bool {
	const leastRatio = 32
	sliced, repeated := 0, 0
	for i, o := range s.Operands {
		switch p := b.parts[i]; {
		case p.packed: // each batch makes a pass over all its rows
			return false
		case o.Sliced || o.Reshaped:
			sliced += p.band()
		default:
			repeated += p.band()
		}
	}
	return d.context.Swaps() && sliced > max(d.batchBytes, leastRatio*repeated)
}
