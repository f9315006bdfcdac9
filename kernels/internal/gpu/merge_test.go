package gpu

import (
	"errors"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const mergedSide = 16

// addSums is a turn of three tiny launches. Each cell of x gains the sum of all and that of its column,
// so threads read what others have just written, and two of the kernels fold in shared memory.
func addSums(q *Queue, x plan.Memory) error {
	total, err := q.Scratch(op.Int64, 1, 1)
	if err != nil {
		return err
	}
	columns, err := q.Scratch(op.Int64, 1, mergedSide)
	if err != nil {
		return err
	}
	run := func(sink plan.Sink, values []plan.Value, operands ...plan.Memory) error {
		sink.Value, sink.Operand = len(values)-1, len(operands)-1
		p := &plan.Pipeline{Values: values, Sinks: []plan.Sink{sink}, Width: mergedSide}
		return q.pipeline(p, &plan.Batch{Rows: mergedSide, Operands: operands})
	}
	values := []plan.Value{
		{Action: plan.Load, Type: op.Int64, Width: mergedSide},
		{Action: plan.Load, Type: op.Int64, Width: 1, Uniform: true, Operand: 1},
		{Action: plan.Load, Type: op.Int64, Width: mergedSide, Operand: 2},
		{Action: plan.Apply, Type: op.Int64, Width: mergedSide, Code: op.Add, Args: []int{0, 1}},
		{Action: plan.Apply, Type: op.Int64, Width: mergedSide, Code: op.Add, Args: []int{3, 2}},
	}
	everyRow := columns
	everyRow.RowStride = 0
	return errors.Join(
		run(plan.Sink{Kind: plan.FoldAll, Code: op.Add}, values[:1], x, total),
		run(plan.Sink{Kind: plan.FoldCols, Code: op.Add}, values[:1], x, columns),
		run(plan.Sink{Kind: plan.Store}, values, x, total, everyRow, x),
	)
}

// It stops a long loop after a few turns, which leaves it short enough for a race checker.
func TestMergedLaunchesSeeEachOthersResults(t *testing.T) {
	const turns = 12
	start := make([]int64, mergedSide*mergedSide)
	for i := range start {
		start[i] = int64(i * i % 17)
	}
	want := slices.Clone(start)
	for range turns {
		var total int64
		var columns [mergedSide]int64
		for i, cell := range want {
			total += cell
			columns[i%mergedSide] += cell
		}
		for i := range want {
			want[i] += total + columns[i%mergedSide]
		}
	}
	for _, device := range []string{"vulkan", "cuda"} {
		t.Run(device, func(t *testing.T) {
			e, got := openDevice(t, device), slices.Clone(start)
			cells := array.Grid{Shape: array.Shape{Rows: mergedSide, Cols: mergedSide}, Type: op.Int64, Bytes: op.Bytes(got)}
			err := e.Do(t.Context(), &plan.Step{}, func(q *Queue) error {
				x, err := q.Send(cells)
				if err != nil {
					return err
				}
				r := e.Record()
				defer r.Close()
				if err := r.Do(t.Context(), &plan.Step{}, func(q *Queue) error { return addSums(q, x) }); err != nil {
					return err
				}
				if _, err := r.Play(hotLaunches, turns, func() bool { return false }); err != nil {
					return err
				}
				return q.Fetch(cells, x)
			})
			if err != nil || !slices.Equal(got, want) || e.Launches() != leastRuns {
				t.Errorf("got %v and %v in %d launches, want %v in %d", got[:3], err, e.Launches(), want[:3], leastRuns)
			}
		})
	}
}
