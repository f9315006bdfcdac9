package interp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// A dataFrame is what scripts call a frame: labelled columns of one length. It never changes.
//
// Each column is an ordinary matrix, which may be pending or bare, and which other frames
// and variables may hold too. So the store and the engine know nothing of frames.
type dataFrame struct {
	refs    int
	rows    int
	labels  []string // They need not differ.
	columns []value

	byLabel map[string][]int // the positions of each label, once one has been looked up
}

// frameValue returns a new frame, which takes over the columns.
func frameValue(rows int, labels []string, columns []value) value {
	return value{Type: aFrame(nil), ref: &dataFrame{refs: 1, rows: rows, labels: labels, columns: columns}}
}

func aFrame([]check.Type) check.Type { return check.Type{Kind: check.Frame} }

func (v value) dataFrame() *dataFrame {
	f, _ := v.ref.(*dataFrame)
	return f
}

func (f *dataFrame) retain() { f.refs++ }

func (f *dataFrame) release() {
	f.refs--
	if f.refs == 0 {
		releaseAll(f.columns)
	}
}

func releaseAll(columns []value) {
	for _, column := range columns {
		column.release()
	}
}

// heldColumns returns the columns in a new list, with a hold on each.
func (f *dataFrame) heldColumns() []value {
	for _, column := range f.columns {
		column.retain()
	}
	return slices.Clone(f.columns)
}

// sharedLabels returns the labels for another frame, which cannot then append to their memory.
func (f *dataFrame) sharedLabels() []string { return slices.Clip(f.labels) }

func (f *dataFrame) relabelled(labels []string) value {
	return frameValue(f.rows, labels, f.heldColumns())
}

// schema returns the labels and the value types, as print shows them.
func (f *dataFrame) schema() string {
	fields := make([]string, len(f.columns))
	for j, column := range f.columns {
		fields[j] = f.labels[j] + ":" + printedName(column.Value)
	}
	return strings.Join(fields, ", ")
}

// mapColumns returns a frame with the labels of f, and with what change makes of each
// column, which it borrows.
func (at cursor) mapColumns(f *dataFrame, rows int, change func(column value) value) value {
	columns := make([]value, len(f.columns))
	for j, column := range f.columns {
		at.makeRoom()
		columns[j] = change(column)
	}
	return frameValue(rows, f.sharedLabels(), columns)
}

func defaultLabels(n int) []string {
	labels := make([]string, n)
	for j := range labels {
		labels[j] = matfile.DefaultLabel(j)
	}
	return labels
}

// newFrameRule takes some columns, and then a label for each or for none.
func newFrameRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	width := leadingMatrices(args)
	if width != len(args) && 2*width != len(args) {
		return nil, errors.New("createFrame takes columns, and then either no labels or one for each column")
	}
	return labelledRule(x, args[:width], args[width:])
}

func leadingMatrices(args []check.Type) int {
	if i := slices.IndexFunc(args, func(t check.Type) bool { return t.Kind != check.Matrix }); i >= 0 {
		return i
	}
	return len(args)
}

func frameLiteralRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	return labelledRule(x, args[:len(args)/2], args[len(args)/2:])
}

func labelledRule(x *check.Expr, columns, labels []check.Type) ([]check.Type, error) {
	for _, t := range columns {
		if t.Kind != check.Matrix {
			return nil, fmt.Errorf("%s needs a matrix for each column, not %v", x.Name, t)
		}
	}
	for _, t := range labels {
		if !t.Fits(scalarOf(check.Str)) {
			return nil, fmt.Errorf("%s needs a string for each label, not %v", x.Name, t)
		}
	}
	return one(aFrame(nil))
}

// newFrame is createFrame, and a frame literal.
func newFrame(c *call) value {
	width := leadingMatrices(c.given)
	labels := defaultLabels(width)
	for j := range len(c.args) - width {
		labels[j] = c.text(width + j)
	}
	rows := c.shape(0).Rows
	columns := make([]value, width)
	for j := range columns {
		switch shape := c.shape(j); {
		case shape.Cols != 1:
			c.fail("the column %.40q of a frame is %v, and must have one column: %w", labels[j], shape, kernels.ErrShape)
		case shape.Rows != rows:
			c.fail("the columns %.40q and %.40q of a frame have %d and %d rows: %w", labels[0], labels[j], rows, shape.Rows, kernels.ErrShape)
		}
		columns[j] = c.args[j].retain()
	}
	return frameValue(rows, labels, columns)
}

func setLabels(c *call) value {
	f := c.args[0].dataFrame()
	labels := make([]string, len(c.args)-1)
	if len(labels) != len(f.columns) {
		c.fail("setColLabels needs a label for each column: %d, not %d", len(f.columns), len(labels))
	}
	for j := range labels {
		labels[j] = c.text(1 + j)
	}
	return f.relabelled(labels)
}

// setPrefix gives labels the form prefix.name, as SQL has them.
func setPrefix(c *call) value {
	f := c.args[0].dataFrame()
	labels := make([]string, len(f.labels))
	for j, label := range f.labels {
		labels[j] = c.text(1) + "." + label
	}
	return f.relabelled(labels)
}
