package alloc

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/internal/rects"
)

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

func (r Range) cells() int { return rects.Cells(r) }

func (r Range) intersect(s Range) Range { return rects.Intersect(r, s) }

func (r Range) hull(s Range) Range { return rects.Hull(r, s) }
