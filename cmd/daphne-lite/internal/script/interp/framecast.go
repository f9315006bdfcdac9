package interp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// splitIntoColumns is the cast of a scalar or a matrix to a frame.
func (c *call) splitIntoColumns(v value) value {
	whole := c.dressed(c.cast(v, matrixOf(cmp.Or(c.Target.Value, v.Value))))
	defer whole.release()
	shape := whole.shape()
	c.must(c.in.affordColumns(shape.Cols))
	columns := make([]value, shape.Cols)
	for j := range columns {
		c.makeRoom()
		columns[j] = c.slice(whole, alloc.Range{Row1: shape.Rows, Col0: j, Col1: j + 1})
	}
	return frameValue(shape.Rows, defaultLabels(shape.Cols), columns)
}

// castFrame casts a frame to any kind. Without a value type, a frame keeps those of its
// columns, and a matrix or a scalar takes the highest.
func castFrame(c *call) value {
	f, kind := c.args[0].dataFrame(), c.results[0].Kind
	t := cmp.Or(c.Target.Value, f.highestType())
	switch {
	case kind == check.Frame && c.Target.Value == check.Unknown:
		return c.args[0].retain()
	case kind == check.Scalar && c.shape(0).Cells() != 1:
		c.fail("one value is needed, and this is %s", sized(c.args[0]))
	case kind != check.Frame && len(f.columns) != 1:
		return c.joinColumns(t)
	}
	columns := make([]value, len(f.columns))
	for j, column := range f.columns {
		c.makeRoom()
		columns[j] = c.castColumn(column, f.labels[j], t)
	}
	if kind == check.Frame {
		return frameValue(f.rows, f.sharedLabels(), columns)
	}
	defer columns[0].release()
	return c.cast(columns[0], check.Type{Kind: kind, Value: t})
}

// highestType is f64 for a frame without columns.
func (f *dataFrame) highestType() check.ValueType {
	if len(f.columns) == 0 {
		return check.F64
	}
	return slices.MaxFunc(f.columns, func(a, b value) int { return cmp.Compare(a.Value, b.Value) }).Value
}

// castColumn is a cast, but takes a string for a number only if all of it is one. Otherwise
// a column of dates would become its years, unnoticed among the others.
func (at cursor) castColumn(column value, label string, t check.ValueType) value {
	if column.Value != check.Str || t == check.Str {
		return at.cast(column, matrixOf(t))
	}
	return at.eachString(t, []value{column}, func(cell []value) value {
		s := cell[0].text()
		if _, err := parseNumber(strings.TrimSpace(s), op.Float64); err != nil || strings.Contains(s, "_") {
			at.fail("the column %.40q has the string %.40q, which is not a number; leave the column out, or number its strings with recode", label, s)
		}
		return at.castScalar(cell[0], t)
	})
}

// joinColumns returns the first argument, which is a frame, as a matrix of type t.
func (c *call) joinColumns(t check.ValueType) value {
	shape, labels := c.shape(0), c.args[0].dataFrame().labels
	columns := c.takeColumns(0)
	for j, column := range columns {
		if (column.Value == check.Str) != (t == check.Str) {
			columns[j] = c.castColumn(column, labels[j], t)
			column.release()
		}
	}
	whole, err := kernels.NewArray(cellType(t), shape)
	c.must(err)
	result := c.toBeFilled(t, whole)
	for first := 0; first < shape.Cols; first += columnsAtOnce {
		var jobs []kernels.Job
		for j := first; j < min(first+columnsAtOnce, shape.Cols); j++ {
			into, _ := whole.View(alloc.Range{Row1: shape.Rows, Col0: j, Col1: j + 1}) // it lies within a new array
			jobs = append(jobs, kernels.Job{Expr: c.spend(columns[j], t), Into: into})
		}
		c.flush(jobs...)
	}
	return result
}
