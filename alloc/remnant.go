package alloc

import (
	"cmp"
	"maps"
	"slices"
	"sort"
)

// A remnant is a part of a storage that has been split, because its users need only
// a few of its cells. The split storage has no object. It passes each call on to the
// remnant that has the cells, so its users notice nothing.
type remnant struct {
	cells   Range    // of the storage that was split
	storage *Storage // which has those cells and their users
}

// remnants are the parts of one storage, in order from the top down or from left to
// right. They share no row, or else no column.
type remnants struct {
	list []remnant
	span func(Range) (from, to int) // the rows or the columns, whichever give the order
}

func rowSpan(r Range) (from, to int) { return r.Row0, r.Row1 }
func colSpan(r Range) (from, to int) { return r.Col0, r.Col1 }

// gather returns remnants, as yet without storages, that cover the ranges. Those
// whose spans overlap come to lie in one remnant.
func gather(ranges []Range, span func(Range) (from, to int)) *remnants {
	start := func(r Range) int {
		from, _ := span(r)
		return from
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(start(a), start(b)) })
	list := []remnant{{cells: ranges[0]}}
	for _, r := range ranges[1:] {
		last := &list[len(list)-1].cells
		if _, end := span(*last); start(r) < end {
			*last = last.hull(r)
		} else {
			list = append(list, remnant{cells: r})
		}
	}
	return &remnants{list, span}
}

func (m *remnants) cells() (n int) {
	for _, part := range m.list {
		n += part.cells.cells()
	}
	return n
}

// find returns the storage that has the cells of r and where they are in it, or nil.
func (m *remnants) find(r Range) (*Storage, Range) {
	from, _ := m.span(r)
	i := sort.Search(len(m.list), func(i int) bool {
		_, end := m.span(m.list[i].cells)
		return from < end
	})
	if i == len(m.list) || !r.In(m.list[i].cells) {
		return nil, Range{}
	}
	part := m.list[i]
	return part.storage, r.Shift(-part.cells.Row0, -part.cells.Col0)
}

// remnantList returns the remnants of s, which are none unless it has been split.
func (s *Storage) remnantList() []remnant {
	if m := s.remnants.Load(); m != nil {
		return m.list
	}
	return nil
}

// findRemnant is [remnants.find] for a storage that may have none. For an empty
// range, any remnant that is still in use will do.
func (s *Storage) findRemnant(r Range) (*Storage, Range) {
	if m := s.remnants.Load(); m != nil && !r.Empty() {
		return m.find(r)
	}
	for _, part := range s.remnantList() {
		if !part.storage.isReleased() {
			return part.storage, Range{}
		}
	}
	return nil, Range{}
}

// split replaces s, which has no lease and no user of all its cells, by remnants.
// They are sharers of o like any clone, so nothing is copied yet.
func (o *object) split(s *Storage, wholeRows bool) {
	ranges := slices.Collect(maps.Keys(s.parts.byRange))
	if wholeRows {
		for i := range ranges {
			ranges[i].Col0, ranges[i].Col1 = 0, s.cols
		}
	}
	parts := gather(ranges, rowSpan)
	if byCols := gather(ranges, colSpan); byCols.cells() < parts.cells() {
		parts = byCols
	}
	if parts.cells() > s.rows*s.cols/2 {
		return
	}
	for i, part := range parts.list {
		t := &Storage{rows: part.cells.Rows(), cols: part.cells.Cols(), cell: s.cell, parent: s}
		o.attach(t, s.row+part.cells.Row0, s.col+part.cells.Col0)
		parts.list[i].storage = t
	}
	for r, n := range s.parts.byRange {
		t, within := parts.find(r)
		o.countUsers(t, within, n)
	}
	o.detach(s)
	s.parts = nil
	// In this order, so that whoever finds no object finds the remnants.
	s.remnants.Store(parts)
	s.object.Store(nil)
}
