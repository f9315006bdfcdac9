package gemm

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// blockTrial is a grid of products of random float32 matrices.
type blockTrial struct {
	first        Product
	down, across Series
	a, b, c      grid[float32]
}

func newBlockTrial(random *rand.Rand) blockTrial {
	pick := func(sizes ...int) int { return sizes[random.IntN(len(sizes))] }
	down, across := pick(1, 1, 3), pick(1, 2, 5, 12, 40)
	m, n, k := pick(1, 4, 7, 8, 13, 32), pick(1, 3, 16, 32, 70, 128), pick(1, 5, 32, 130, 400)
	// blocks also returns the bytes to the next block down and across.
	blocks := func(rows, cols int, transposed bool) (g grid[float32], below, beside int) {
		if transposed {
			rows, cols = cols, rows
		}
		g = newGrid[float32](random, down*rows, across*cols, pick(0, 3), false)
		g.transposed = transposed
		return g, 4 * rows * g.stride, 4 * cols
	}
	r := blockTrial{down: Series{Count: down}, across: Series{Count: across}}
	r.a, r.down.A, r.across.A = blocks(m, k, random.IntN(4) == 0)
	r.b, r.down.B, r.across.B = blocks(k, n, random.IntN(2) == 0)
	r.c, r.down.C, r.across.C = blocks(m, n, false)
	r.first = Product{M: m, N: n, K: k, A: r.a.matrix(), B: r.b.matrix(), C: r.c.matrix().Operand}
	return r
}

func (r blockTrial) expected() []float32 {
	want := slices.Clone(r.c.cells)
	for block := range r.down.Count * r.across.Count {
		from := func(g grid[float32], below, beside int) grid[float32] {
			g.cells = g.cells[(block/r.across.Count*below+block%r.across.Count*beside)/4:]
			return g
		}
		a, b := from(r.a, r.down.A, r.across.A), from(r.b, r.down.B, r.across.B)
		c := from(grid[float32]{cells: want, stride: r.c.stride}, r.down.C, r.across.C)
		for cell := range r.first.M * r.first.N {
			i, j := cell/r.first.N, cell%r.first.N
			*c.at(i, j) = 0
			for l := range r.first.K {
				*c.at(i, j) += *a.at(i, l) * *b.at(l, j)
			}
		}
	}
	return want
}

func TestBlocksMultiplyAndRoundAlikeOnAnyWorkers(t *testing.T) {
	for _, level := range isa.Levels() {
		random := rand.New(rand.NewPCG(uint64(level), 4))
		multiplier := New(level, op.Float32, nil)
		for range 2 * trials() {
			r := newBlockTrial(random)
			multiply := func(workers int) []float32 {
				if err := multiplier.MultiplyBlocks(t.Context(), workers, r.first, r.down, r.across); err != nil {
					t.Fatal(err)
				}
				return slices.Clone(r.c.cells)
			}
			if want := r.expected(); !slices.Equal(multiply(1+random.IntN(4)), want) {
				t.Fatalf("%v: %+v, %+v by %+v is wrong", level, r.first, r.down, r.across)
			}
			for i := range r.a.cells {
				r.a.cells[i] += random.Float32()
			}
			if !slices.Equal(multiply(1), multiply(64)) {
				t.Fatalf("%v: %+v, %+v by %+v rounds otherwise on many workers", level, r.first, r.down, r.across)
			}
		}
	}
}
