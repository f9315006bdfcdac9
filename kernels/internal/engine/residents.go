package engine

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/rects"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
)

// residents are the matrices of a [replay], which are all leased at once.
//
// Two leases of one storage may be in different memory, and then do not see each other's
// writes. So a storage that is written has one lease, of the hull of all that is used of it.
// Any other has a lease for each range that is read.
type residents struct {
	parts  []part // the hulls come first
	hulls  map[*alloc.Storage]int
	ranges map[array.Extent]int
	leases leases // by part
}

// A use is what the evaluations do with a storage that they write.
type use struct {
	array         *array.Array // any of those in it
	written, used alloc.Range  // hulls
}

// find lists the matrices of some evaluations. It reports false if leasing them together would
// take too much of the device, or move cells that no step needs.
func (r *residents) find(d *device, body []*evaluation) bool {
	r.hulls, r.ranges = map[*alloc.Storage]int{}, map[array.Extent]int{}
	uses, read := r.sortUses(body)
	for _, v := range body {
		if v.graph.Assumes(func(a *array.Array) bool { return overwritten(body, a) }) {
			return false
		}
	}
	for _, u := range uses {
		// A few corners and borders are not worth losing the replay for.
		const spareCells = 1024
		hull, err := array.ViewOf(u.array.Extent().Storage, u.array.Type(), u.used)
		if err != nil { // the cells between two views are gone
			return false
		}
		r.parts = append(r.parts, part{array: hull, cells: hull.Shape().Whole()})
		fetched := hull.Missing(d.context) / hull.Type().Size()
		if fetched > spareCells || hull.Shape().Cells() > 2*array.ShapeOf(u.written).Cells()+spareCells {
			return false
		}
	}
	for _, a := range read {
		r.ranges[a.Extent()] = len(r.parts)
		r.parts = append(r.parts, part{array: a, cells: a.Shape().Whole()})
	}
	return d.holds(batch{parts: r.parts}, 2)
}

// sortUses returns the storages that are written, which it numbers, and the different inputs in all others.
func (r *residents) sortUses(body []*evaluation) (uses []use, read []*array.Array) {
	for _, v := range body {
		for _, job := range v.planned {
			into := job.Into.Extent()
			if _, known := r.hulls[into.Storage]; !known {
				r.hulls[into.Storage] = len(uses)
				uses = append(uses, use{job.Into, into.Range, into.Range})
			}
			u := &uses[r.hulls[into.Storage]]
			u.written, u.used = rects.Hull(u.written, into.Range), rects.Hull(u.used, into.Range)
		}
	}
	seen := map[array.Extent]bool{}
	for _, v := range body {
		for _, in := range v.graph.Inputs {
			cells := in.Extent()
			if i, written := r.hulls[cells.Storage]; written {
				uses[i].used = rects.Hull(uses[i].used, cells.Range)
			} else if !seen[cells] {
				seen[cells] = true
				read = append(read, in)
			}
		}
	}
	return uses, read
}

// overwritten reports whether any of the evaluations writes a cell of an array.
func overwritten(body []*evaluation, a *array.Array) bool {
	return slices.ContainsFunc(body, func(v *evaluation) bool { return v.targets.overlapping(a.Extent(), nil) != nil })
}

// lease leases them all. The caller must abort the leases in the end, also after an error.
func (r *residents) lease(d *device) (err error) {
	r.leases = make(leases, len(r.parts))
	// Writes go first, because one may move its storage to other memory.
	for i, p := range r.parts {
		mode := alloc.Read
		if i < len(r.hulls) {
			mode = alloc.ReadWrite
		}
		if r.leases[i], err = p.array.Acquire(d.context, p.cells, mode); err != nil {
			return err
		}
	}
	return nil
}

// writes reports whether a cell is among those that are leased for writing.
func (r *residents) writes(cell *array.Array) bool {
	i, written := r.hulls[cell.Extent().Storage]
	return written && r.parts[i].extent().Range.Overlaps(cell.Extent().Range)
}

// memoryOf locates one of the matrices, which have been leased.
func (r *residents) memoryOf(a *array.Array) alloc.Memory {
	cells := a.Extent()
	i, written := r.hulls[cells.Storage]
	if !written {
		i = r.ranges[cells]
	}
	m, leased := r.leases[i].Memory, r.parts[i].extent().Range
	offset := (cells.Range.Row0-leased.Row0)*m.Pitch + (cells.Range.Col0-leased.Col0)*a.Type().Size()
	m.Offset += offset
	m.Addr += uint64(offset)
	return m
}

// cellsOf is memoryOf for a kernel.
func (r *residents) cellsOf(a *array.Array) deviceCells {
	m := r.memoryOf(a)
	return deviceCells{m.Addr, m.Pitch}
}

// close closes the views of the hulls.
func (r *residents) close() {
	for _, p := range r.parts[:min(len(r.parts), len(r.hulls))] {
		p.array.Close()
	}
}
