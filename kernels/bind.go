package kernels

import (
	"fmt"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Bind returns the jobs that put matrices of one type side by side (PerRow: the
// rows grow) or on top of each other, and the array that they fill. The caller
// must close it, and each job's Into.
//
// If the first part is a [Ref] and a few rows go below it, running the jobs costs only
// the new rows, amortised: the result shares the old ones until either is written.
//
// The result is stored narrow if all the parts that have cells are, and in the same way.
func Bind(axis op.Axis, parts ...*Expr) (*Array, []Job, error) {
	shape, err := boundShape(axis, parts)
	if err != nil {
		return nil, nil, err
	}
	whole, err := NewArray(boundStorage(parts), shape)
	if err != nil {
		return nil, nil, err
	}
	jobs := make([]Job, len(parts))
	row, col := 0, 0
	for i, x := range parts {
		jobs[i].Expr = x
		// The views lie within a new array, so they cannot fail.
		if i == 0 && axis != op.PerRow {
			jobs[i].Into, _ = outerArray(whole.inner().Top(x.Shape().Rows))
		} else {
			jobs[i].Into, _ = whole.View(x.Shape().Whole().Shift(row, col))
		}
		if axis == op.PerRow {
			col += x.Shape().Cols
		} else {
			row += x.Shape().Rows
		}
	}
	return whole, jobs, nil
}

// boundStorage returns the type in memory of the parts when they are put together.
func boundStorage(parts []*Expr) op.Type {
	first := max(slices.IndexFunc(parts, func(x *Expr) bool { return x.Shape().Cells() > 0 }), 0)
	t := parts[first].StoredAs()
	differs := func(x *Expr) bool { return x.Shape().Cells() > 0 && x.StoredAs() != t }
	if parts[first].Type() != parts[0].Type() || slices.ContainsFunc(parts, differs) {
		return parts[0].Type()
	}
	return t
}

// boundShape returns the shape of the parts when they are put together.
func boundShape(axis op.Axis, parts []*Expr) (Shape, error) {
	if len(parts) == 0 {
		return Shape{}, fmt.Errorf("bind no matrices: %w", ErrShape)
	}
	if x := firstFailed(parts...); x != nil {
		return Shape{}, x.Err()
	}
	mismatch := func(what string) error {
		return expr.Mismatch(what, innerList(parts), (*expr.Expr).Shape, ErrShape).Err()
	}
	shape := parts[0].Shape()
	for _, x := range parts[1:] {
		switch {
		case axis == op.PerRow && x.Shape().Rows == shape.Rows:
			shape.Cols += x.Shape().Cols
		case axis == op.PerRow:
			return shape, mismatch("put side by side")
		case x.Shape().Cols == shape.Cols:
			shape.Rows += x.Shape().Rows
		default:
			return shape, mismatch("stack")
		}
		if shape.Rows < 0 || shape.Cols < 0 {
			return shape, fmt.Errorf("bind %d matrices: the size is %w", len(parts), alloc.ErrRange)
		}
	}
	return shape, nil
}
