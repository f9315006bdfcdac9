package alloc

import "fmt"

// A Range is the rectangle of cells in rows [Row0, Row1) and columns
// [Col0, Col1).
type Range struct {
	Row0, Row1, Col0, Col1 int
}

// Whole returns the range of every cell of a rows × cols matrix.
func Whole(rows, cols int) Range { return Range{Row1: rows, Col1: cols} }

// Rows returns the height of r.
func (r Range) Rows() int { return r.Row1 - r.Row0 }

// Cols returns the width of r.
func (r Range) Cols() int { return r.Col1 - r.Col0 }

// Empty reports whether r has no cell.
func (r Range) Empty() bool { return r.Row0 >= r.Row1 || r.Col0 >= r.Col1 }

// In reports whether r is well formed and its edges lie within those of s.
func (r Range) In(s Range) bool {
	return s.Row0 <= r.Row0 && r.Row0 <= r.Row1 && r.Row1 <= s.Row1 &&
		s.Col0 <= r.Col0 && r.Col0 <= r.Col1 && r.Col1 <= s.Col1
}

// Overlaps reports whether r and s have a cell in common.
func (r Range) Overlaps(s Range) bool { return !r.intersect(s).Empty() }

// Shift returns r moved down by rows and right by cols.
func (r Range) Shift(rows, cols int) Range {
	return Range{r.Row0 + rows, r.Row1 + rows, r.Col0 + cols, r.Col1 + cols}
}

// String returns r as a script would index it, like "[0:2, 1:4]".
func (r Range) String() string {
	return fmt.Sprintf("[%d:%d, %d:%d]", r.Row0, r.Row1, r.Col0, r.Col1)
}

func (r Range) cells() int {
	if r.Empty() {
		return 0
	}
	return r.Rows() * r.Cols()
}

func (r Range) intersect(s Range) Range {
	return Range{max(r.Row0, s.Row0), min(r.Row1, s.Row1), max(r.Col0, s.Col0), min(r.Col1, s.Col1)}
}

// hull returns the smallest range that holds r and s.
func (r Range) hull(s Range) Range {
	return Range{min(r.Row0, s.Row0), max(r.Row1, s.Row1), min(r.Col0, s.Col0), max(r.Col1, s.Col1)}
}

// appendOutside appends the cells of r that are not in s, as at most four
// ranges. The parts above and below s keep r's full width, because whole rows
// transfer fastest.
func (r Range) appendOutside(list []Range, s Range) []Range {
	in := r.intersect(s)
	if in.Empty() {
		return append(list, r)
	}
	for _, part := range [...]Range{
		{r.Row0, in.Row0, r.Col0, r.Col1},
		{in.Row0, in.Row1, r.Col0, in.Col0},
		{in.Row0, in.Row1, in.Col1, r.Col1},
		{in.Row1, r.Row1, r.Col0, r.Col1},
	} {
		if !part.Empty() {
			list = append(list, part)
		}
	}
	return list
}
