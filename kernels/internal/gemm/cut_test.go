package gemm

import (
	"math/rand/v2"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This would take minutes if each task went through all the strips to find its own.
func TestEachOfManyTasksFindsItsStrips(t *testing.T) {
	const strips = 1 << 17
	m := New(isa.Best(), op.Float32, nil)
	n := strips*len(m.tiles) - 3
	row := newGrid[float32](rand.New(rand.NewPCG(1, 1)), 1, n, 0, false).matrix()
	whole := piece{Product: Product{M: 1, N: n, K: 1, A: row, B: row, C: row.Operand}}
	for _, tasks := range []int{strips, strips/3 + 1} {
		d, done := division{m, strips, tasks}, 0
		for task := range tasks {
			d.partsOf(&whole, task, func(part piece) {
				if first := n - part.colsAfter - part.N; first != done || part.M != 1 {
					t.Fatalf("task %d of %d has %d rows from column %d on, after %d columns", task, tasks, part.M, first, done)
				}
				done += part.N
			})
		}
		if done != n {
			t.Errorf("%d tasks have %d of %d columns", tasks, done, n)
		}
	}
}
