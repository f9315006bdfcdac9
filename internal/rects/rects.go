// Package rects works on sets of cells, as lists of rectangles that are not empty and do
// not overlap. The same changes in the same order give the same list.
package rects

import "slices"

type edges = struct{ Row0, Row1, Col0, Col1 int }

// A Rect is the cells in rows [Row0, Row1) and columns [Col0, Col1).
type Rect interface{ ~edges }

// Cells returns the number of cells in r.
func Cells[R Rect](r R) int {
	e := edges(r)
	return max(e.Row1-e.Row0, 0) * max(e.Col1-e.Col0, 0)
}

// Intersect returns the cells that r and s have in common. If there are none, its edges may be in any order.
func Intersect[R Rect](r, s R) R {
	a, b := edges(r), edges(s)
	return R(edges{max(a.Row0, b.Row0), min(a.Row1, b.Row1), max(a.Col0, b.Col0), min(a.Col1, b.Col1)})
}

// Hull returns the smallest rectangle that holds r and s.
func Hull[R Rect](r, s R) R {
	a, b := edges(r), edges(s)
	return R(edges{min(a.Row0, b.Row0), max(a.Row1, b.Row1), min(a.Col0, b.Col0), max(a.Col1, b.Col1)})
}

// AppendOutside appends the cells of r that are not in s, as at most four rectangles. The
// parts above and below s keep r's full width, because whole rows transfer fastest.
func AppendOutside[S ~[]R, R Rect](list S, r, s R) S {
	common := Intersect(r, s)
	if Cells(common) == 0 {
		return append(list, r)
	}
	out, in := edges(r), edges(common)
	for _, part := range [...]edges{
		{out.Row0, in.Row0, out.Col0, out.Col1},
		{in.Row0, in.Row1, out.Col0, in.Col0},
		{in.Row0, in.Row1, in.Col1, out.Col1},
		{in.Row1, out.Row1, out.Col0, out.Col1},
	} {
		if Cells(part) > 0 {
			list = append(list, R(part))
		}
	}
	return list
}

// Count returns the number of cells of r that are in a set.
func Count[S ~[]R, R Rect](set S, r R) (n int) {
	for _, part := range set {
		n += Cells(Intersect(part, r))
	}
	return n
}

// Within returns the cells of a set that are in r, as a new set.
func Within[S ~[]R, R Rect](set S, r R) (in S) {
	for _, part := range set {
		if part = Intersect(part, r); Cells(part) > 0 {
			in = append(in, part)
		}
	}
	return in
}

// Remove returns a set without the cells of r, in the same memory.
func Remove[S ~[]R, R Rect](set S, r R) S {
	for i := len(set) - 1; i >= 0; i-- {
		if part := set[i]; Cells(Intersect(part, r)) > 0 {
			last := len(set) - 1
			set[i] = set[last]
			set = AppendOutside(set[:last], part, r)
		}
	}
	return set
}

// Add returns a set with r, in the same memory. It joins r with every neighbour that shares a whole edge with it.
func Add[S ~[]R, R Rect](set S, r R) S {
	if Count(set, r) == Cells(r) {
		return set
	}
	set = Remove(set, r)
	for {
		i := slices.IndexFunc(set, func(part R) bool { return Cells(Hull(part, r)) == Cells(part)+Cells(r) })
		if i < 0 {
			return append(set, r)
		}
		r = Hull(r, set[i])
		set = slices.Delete(set, i, i+1)
	}
}
