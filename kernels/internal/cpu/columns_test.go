package cpu

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// checkColumns sets some columns of a matrix to a * b + a, for two of its columns as they were before.
func checkColumns[T op.Number](t *testing.T, e *Executor, rng *rand.Rand) {
	typ := op.TypeOf[T]()
	rows, cols := oneOf(rng, 3, 9, 100, 2500), oneOf(rng, 2, 7, 90)
	got := make([]T, rows*cols)
	for i := range got {
		got[i] = T(rng.IntN(10))
	}
	before, want := slices.Clone(got), slices.Clone(got)
	p, b := &plan.Pipeline{Width: 1}, &plan.Batch{Rows: rows}
	operand := func(col int) int {
		b.Operands = append(b.Operands, plan.Memory{Ptr: unsafe.Pointer(&got[col]), Rows: rows, Cols: 1, RowStride: cols * typ.Size(), ColStride: typ.Size()})
		return len(b.Operands) - 1
	}
	push := func(v plan.Value) int {
		v.Type, v.Width = typ, 1
		p.Values = append(p.Values, v)
		return len(p.Values) - 1
	}
	for _, col := range rng.Perm(cols)[:1+rng.IntN(cols)] {
		left, right := rng.IntN(cols), rng.IntN(cols)
		x, y := push(plan.Value{Action: plan.Load, Operand: operand(left)}), push(plan.Value{Action: plan.Load, Operand: operand(right)})
		product := push(plan.Value{Action: plan.Apply, Code: op.Mul, Args: []int{x, y}})
		sum := push(plan.Value{Action: plan.Apply, Code: op.Add, Args: []int{product, x}})
		p.Sinks = append(p.Sinks, plan.Sink{Value: sum, Operand: operand(col)})
		for i := 0; i < len(want); i += cols {
			want[i+col] = before[i+left]*before[i+right] + before[i+left]
		}
	}
	if err := e.Run(t.Context(), &plan.Step{Pipeline: p}, b); err != nil {
		t.Fatal(err)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%dx%d %v: cell (%d, %d) is %v, want %v", rows, cols, typ, i/cols, i%cols, got[i], want[i])
		}
	}
}

func TestColumnsOfOneMatrixAreReadBeforeAnyIsWritten(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, level := range isa.Levels() {
		for _, e := range []*Executor{New(level, 2, new(parallel.Team)), hotAfter(level, 1)} {
			for range 8 {
				checkColumns[float64](t, e, rng)
				checkColumns[float32](t, e, rng)
				checkColumns[uint8](t, e, rng)
			}
		}
	}
}
