package interp

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// This file chooses and orders the columns and the rows of frames. Columns are chosen
// first, which costs nothing, so that only their rows are ever moved.

func indexFrame(c *call) value {
	chosen := c.chooseColumns()
	defer chosen.release()
	f := chosen.dataFrame()
	if c.byPositions(0) {
		return c.takeRows(f, c.positions(0, f.rows))
	}
	low, high := c.span(0, f.rows)
	if high-low == f.rows {
		return chosen.retain()
	}
	return c.mapColumns(f, high-low, func(column value) value {
		column = c.dressed(column.retain())
		defer column.release()
		return c.slice(column, alloc.Range{Row0: low, Row1: high, Col1: 1})
	})
}

func filterFrame(c *call) value {
	c.findMarked()
	chosen := c.chooseColumns()
	if !c.has(0) {
		return chosen
	}
	defer chosen.release()
	return c.takeRows(chosen.dataFrame(), c.expr(0))
}

func updateFrameRule(*check.Expr, []check.Type) ([]check.Type, error) {
	return nil, errors.New("indexed assignment takes only matrices; cbind and rbind put a frame together, and as.matrix converts one")
}

// chooseColumns returns the frame of the columns that an index selects.
func (c *call) chooseColumns() value {
	const columnPart = 2
	whole := c.args[indexed]
	f := whole.dataFrame()
	var positions []int
	switch {
	case c.Ranges[1]:
		low, high := c.span(1, len(f.columns))
		for j := low; j < high; j++ {
			positions = append(positions, j)
		}
	case !c.has(columnPart):
		return whole.retain()
	case c.shape(columnPart).Cols != 1:
		c.fail("the positions are %v, not a column: %w", c.shape(columnPart), kernels.ErrShape)
	default:
		for _, key := range c.columnKeys(c.args[columnPart]) {
			positions = append(positions, c.findColumn(whole, key))
		}
	}
	labels, columns := make([]string, len(positions)), make([]value, len(positions))
	for k, j := range positions {
		labels[k] = f.labels[j]
		columns[k] = f.columns[j].retain()
	}
	return frameValue(f.rows, labels, columns)
}

// columnKeys returns the labels or the positions in a scalar or a matrix, as known scalars.
func (at cursor) columnKeys(v value) (keys []value) {
	if v.Kind == check.Scalar {
		return []value{at.known(v)}
	}
	at.must(at.in.engine.Access(at.array(v), alloc.Read, func(g kernels.Grid) error {
		for k := range g.Cells() {
			keys = append(keys, at.in.cell(v.Value, g.At(k/g.Cols, k%g.Cols)))
		}
		return nil
	}))
	return keys
}

// findColumn returns the position in a frame of the column that a label or a number stands for.
func (at cursor) findColumn(whole, key value) int {
	f := whole.dataFrame()
	if label, ok := key.ref.(text); ok {
		j, err := f.find(label.content)
		at.must(err)
		return j
	}
	width, position := float64(len(f.columns)), math.Trunc(key.number().Float64())
	if position < -width || position >= width || math.IsNaN(position) {
		at.fail("column %.0f of %s is %w", position, sized(whole), alloc.ErrRange)
	}
	if position < 0 {
		position += width
	}
	return int(position)
}

// find returns the position of the only column that has a label.
func (f *dataFrame) find(label string) (int, error) {
	if f.byLabel == nil {
		f.byLabel = map[string][]int{}
		for j, own := range f.labels {
			f.byLabel[own] = append(f.byLabel[own], j)
		}
	}
	switch found := f.byLabel[label]; len(found) {
	case 0:
		return 0, fmt.Errorf("the frame has no column %.40q; its labels are %s", label, listLabels(f.labels))
	case 1:
		return found[0], nil
	default:
		return 0, fmt.Errorf("the columns %d and %d both have the label %.40q, so choose by position", found[0], found[1], label)
	}
}

func listLabels(labels []string) string {
	const most = 50
	var quoted []string
	for _, label := range labels[:min(len(labels), most)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", label))
	}
	if len(labels) > most {
		quoted = append(quoted, "...")
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// takeRows returns the rows of a frame at some positions.
func (c *call) takeRows(f *dataFrame, positions *kernels.Expr) value {
	// As a value, the positions outlast the flushes that a wide frame needs.
	held := c.lazy(matrixOf(check.SI64), positions)
	defer held.release()
	return c.mapColumns(f, held.shape().Rows, func(column value) value {
		c.in.store.overlap.noteGather(column.shape())
		return c.lazy(column.Type, kernels.TakeRows(c.cells(column), c.cells(held)))
	})
}

// orderFrame sorts by one key at a time, since they may differ in type. Each sort is
// stable, and the least important comes first.
func orderFrame(c *call) value {
	f := c.args[0].dataFrame()
	keys := c.args[1 : len(c.args)/2]
	var positions *kernels.Expr
	for i, key := range slices.Backward(keys) {
		column := f.columns[c.findColumn(c.args[0], key)]
		x := c.cells(column)
		if column.Value == check.Str {
			x = c.in.words.ranks(x)
		}
		direction := kernels.SortKey{Descending: !c.flag(1+len(keys)+i, false)}
		if positions == nil {
			positions = kernels.Order(x, direction)
		} else {
			positions = kernels.TakeRows(positions, kernels.Order(kernels.TakeRows(x, positions), direction))
		}
	}
	if c.results[0].Kind == check.Matrix {
		return c.give(positions)
	}
	return c.takeRows(f, positions)
}
