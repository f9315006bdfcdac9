package cpu

import (
	"testing"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// checkBroadcasts sets x to (max(y - x, y) - row) * column, for y = x * column. The row may be
// a column of another matrix. It is loaded when a buffer has come free, which the next tile will use again.
func checkBroadcasts(t *testing.T, e *Executor, rows, cols, rowStep int) {
	const cell = 8
	counting := func(n int) []float64 {
		cells := make([]float64, n)
		for i := range cells {
			cells[i] = float64(i)
		}
		return cells
	}
	x, row, column := counting(rows*cols), counting(cols*rowStep), counting(rows)
	matrix := plan.Memory{Ptr: unsafe.Pointer(&x[0]), Rows: rows, Cols: cols, RowStride: cols * cell, ColStride: cell}
	b := &plan.Batch{Rows: rows, Operands: []plan.Memory{
		matrix,
		{Ptr: unsafe.Pointer(&row[0]), Rows: 1, Cols: cols, ColStride: rowStep * cell},
		{Ptr: unsafe.Pointer(&column[0]), Rows: rows, Cols: 1, RowStride: cell, ColStride: cell},
		matrix,
	}}
	p := &plan.Pipeline{Width: cols, Sinks: []plan.Sink{{Value: 7, Operand: 3}}, Values: []plan.Value{
		{Action: plan.Load, Type: op.Float64, Width: cols, Operand: 0},
		{Action: plan.Load, Type: op.Float64, Width: 1, Operand: 2},
		{Action: plan.Apply, Type: op.Float64, Width: cols, Code: op.Mul, Args: []int{0, 1}},
		{Action: plan.Apply, Type: op.Float64, Width: cols, Code: op.Sub, Args: []int{2, 0}},
		{Action: plan.Apply, Type: op.Float64, Width: cols, Code: op.Max, Args: []int{3, 2}},
		{Action: plan.Load, Type: op.Float64, Width: cols, Operand: 1},
		{Action: plan.Apply, Type: op.Float64, Width: cols, Code: op.Sub, Args: []int{4, 5}},
		{Action: plan.Apply, Type: op.Float64, Width: cols, Code: op.Mul, Args: []int{6, 1}},
	}}
	if err := e.Run(t.Context(), &plan.Step{Pipeline: p}, b); err != nil {
		t.Fatal(err)
	}
	for i, got := range x {
		if want := float64((i*(i/cols) - i%cols*rowStep) * (i / cols)); got != want {
			t.Fatalf("%dx%d: cell (%d, %d) is %v, want %v", rows, cols, i/cols, i%cols, got, want)
		}
	}
}

func TestRowsAndColumnsAreBroadcastAtEveryWidth(t *testing.T) {
	for _, level := range isa.Levels() {
		for _, e := range []*Executor{New(level, 2, new(parallel.Team)), hotAfter(level, 1)} {
			for _, cols := range []int{2, 3, 16, 17, 1100} {
				checkBroadcasts(t, e, 5, cols, 1)
				checkBroadcasts(t, e, 20_001/cols, cols, 1)
				checkBroadcasts(t, e, 20_001/cols, cols, 3)
			}
		}
	}
}
