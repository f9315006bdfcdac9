package array

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Shape is the size of a matrix.
type Shape struct{ Rows, Cols int }

// Column returns the shape of one column.
func Column(rows int) Shape { return Shape{rows, 1} }

// ShapeOf returns the size of a range.
func ShapeOf(r alloc.Range) Shape { return Shape{r.Rows(), r.Cols()} }

// String returns the shape as "2x3".
func (s Shape) String() string { return fmt.Sprintf("%dx%d", s.Rows, s.Cols) }

// Cells returns the number of cells.
func (s Shape) Cells() int { return s.Rows * s.Cols }

// Whole returns the range of every cell.
func (s Shape) Whole() alloc.Range { return alloc.Whole(s.Rows, s.Cols) }

// Transposed returns the shape with its sizes swapped.
func (s Shape) Transposed() Shape { return Shape{s.Cols, s.Rows} }

// Along returns the number of cells that each value of an aggregate stands for.
func (s Shape) Along(axis op.Axis) int {
	switch axis {
	case op.PerRow:
		return s.Cols
	case op.PerCol:
		return s.Rows
	default:
		return s.Cells()
	}
}

// Check returns an error if no matrix of type t can have this shape.
func (s Shape) Check(t op.Type) error {
	const harmless = 1 << 14 // sides below it cannot overflow, and need no call
	if uint(s.Rows|s.Cols) < harmless {
		return nil
	}
	return s.checkLarge(t)
}

func (s Shape) checkLarge(t op.Type) error {
	if _, ok := intmath.Product(s.Rows, s.Cols, t.Size()); !ok {
		return s.outOfRange()
	}
	return nil
}

func (s Shape) outOfRange() error {
	return fmt.Errorf("make a %v matrix: the size is %w", s, alloc.ErrRange)
}
