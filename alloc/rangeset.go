package alloc

import "github.com/daphne-lite/daphne-lite/internal/rects"

// A rangeSet is a set of cells, as ranges that are not empty and do not overlap.
type rangeSet []Range

// count returns the number of cells of r that are in s.
func (s rangeSet) count(r Range) int { return rects.Count(s, r) }

func (s rangeSet) covers(r Range) bool { return s.count(r) == r.cells() }

// holds reports whether one range of s covers r, which is not empty.
func (s rangeSet) holds(r Range) bool {
	for i := range s {
		if part := &s[i]; part.Row0 <= r.Row0 && r.Row1 <= part.Row1 && part.Col0 <= r.Col0 && r.Col1 <= part.Col1 {
			return true
		}
	}
	return false
}

// hull returns the smallest range that holds s, which must not be empty.
func (s rangeSet) hull() Range {
	h := s[0]
	for _, part := range s[1:] {
		h = h.hull(part)
	}
	return h
}

// within returns the cells of s that are in r, as a new set.
func (s rangeSet) within(r Range) rangeSet { return rects.Within(s, r) }

func (s *rangeSet) remove(r Range) { *s = rects.Remove(*s, r) }

func (s *rangeSet) removeAll(t rangeSet) {
	for _, r := range t {
		s.remove(r)
	}
}

func (s *rangeSet) add(r Range) { *s = rects.Add(*s, r) }
