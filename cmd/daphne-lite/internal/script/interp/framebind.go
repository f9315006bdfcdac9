package interp

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// columnsAtOnce bounds the columns that one evaluation copies, and so the size of its plan.
// The evaluations for a wider frame share that plan.
const columnsAtOnce = 32

func bindFramesRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	if args[0] != args[1] {
		return nil, fmt.Errorf("%s takes two frames or two matrices, not %v and %v; as.frame and as.matrix convert", x.Name, args[0], args[1])
	}
	return one(args[0])
}

func cbindFrames(c *call) value {
	left, right := c.args[0].dataFrame(), c.args[1].dataFrame()
	if left.rows != right.rows {
		c.fail("put the frames %v and %v side by side: %w", c.shape(0), c.shape(1), kernels.ErrShape)
	}
	labels := left.labels
	if left.refs > 1 { // otherwise it dies here, and adding a column in a loop costs only that column
		labels = left.sharedLabels()
	}
	return frameValue(left.rows, append(labels, right.labels...), append(c.takeColumns(0), c.takeColumns(1)...))
}

// rbindFrames stacks each pair of columns as rbind does matrices, so that adding a few rows
// costs only those rows.
func rbindFrames(c *call) value {
	c.checkStacking()
	labels, rows := c.args[0].dataFrame().sharedLabels(), c.shape(0).Rows+c.shape(1).Rows
	upper, lower := c.takeColumns(0), c.takeColumns(1)
	columns := make([]value, len(labels))
	var jobs []kernels.Job
	for j := range columns {
		t := check.Promote(upper[j].Value, lower[j].Value)
		whole, parts, err := kernels.Bind(op.PerCol, c.spend(upper[j], t), c.spend(lower[j], t))
		if err != nil {
			c.flush(jobs...) // which closes their views
			c.must(err)
		}
		columns[j] = c.toBeFilled(t, whole)
		jobs = append(jobs, parts...)
		if (j+1)%columnsAtOnce == 0 || j == len(columns)-1 {
			c.flush(jobs...)
			jobs = jobs[:0]
		}
	}
	return frameValue(rows, labels, columns)
}

// checkStacking fails unless two frames have columns of the same meaning.
func (c *call) checkStacking() {
	upper, lower := c.args[0].dataFrame(), c.args[1].dataFrame()
	if len(upper.columns) != len(lower.columns) {
		c.fail("stack the frames %v and %v: %w", c.shape(0), c.shape(1), kernels.ErrShape)
	}
	for j, label := range upper.labels {
		if label != lower.labels[j] {
			c.fail("column %d is %.40q in one frame and %.40q in the other; setColLabels gives them the same labels", j, label, lower.labels[j])
		}
		if (upper.columns[j].Value == check.Str) != (lower.columns[j].Value == check.Str) {
			c.fail("the column %.40q has strings in one frame and numbers in the other", label)
		}
	}
}

// takeColumns gives up an argument that is a frame, and returns a hold on each of its columns.
func (c *call) takeColumns(i int) []value {
	f := c.args[i].dataFrame()
	columns := f.columns
	if f.refs == 1 {
		f.columns = nil
	} else {
		columns = f.heldColumns()
	}
	c.args.set(i, value{})
	return columns
}

// spend releases a column, and returns its cells as type t for the next flush. If nothing
// else holds it, that flush frees it, or computes it straight into its place.
func (at cursor) spend(column value, t check.ValueType) *kernels.Expr {
	defer column.release()
	if column.Value == t {
		return at.cells(column)
	}
	return convert(at.cells(column), t)
}

// toBeFilled returns a new array as a matrix, before the jobs that give it its cells have run.
func (at cursor) toBeFilled(t check.ValueType, a *kernels.Array) value {
	at.stopRecording()
	return value{Type: matrixOf(t), ref: at.in.store.adopt(a)}
}
