package gemm

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func testAFewRows[T op.Number](t *testing.T) {
	for _, level := range isa.Levels() {
		random := rand.New(rand.NewPCG(uint64(level), 5))
		multiplier := New(level, op.TypeOf[T](), nil)
		for _, s := range []struct {
			rows       int
			transposed bool
		}{{1, false}, {2, false}, {3, false}, {mostCombined, false}, {1, true}, {mostDotted, true}} {
			for _, size := range []struct{ n, k int }{{thinCells + 37, 259}, {301, thinCells + 5}} {
				r := newTrial[T](random, s.rows, size.n, size.k)
				r.b = newGrid[T](random, size.k, size.n, 1, s.transposed)
				r.B = r.b.matrix()
				if multiplier.thinnessOf(&r.Product) != thinRows {
					t.Fatalf("%v, %+v: the product is not thin", level, r.Product)
				}
				want := r.expected()
				if err := multiplier.Multiply(t.Context(), 1+random.IntN(2), r.Product); err != nil || !slices.Equal(r.c.cells, want) {
					t.Fatalf("%v, %+v: the product is wrong, or failed with %v", level, r.Product, err)
				}
			}
		}
	}
}

func TestAFewRowsMultiplyALongFactor(t *testing.T) {
	t.Run("float64", testAFewRows[float64])
	t.Run("float32", testAFewRows[float32])
}

func TestNoMoreRowsAreThinThanFitTheWorkspace(t *testing.T) {
	const side = 10_000
	multiplier := New(isa.Best(), op.Float64, nil)
	for transposed, most := range map[bool]int{false: mostCombined, true: mostDotted} {
		p := Product{M: most + 1, N: side, K: side, B: Matrix{Operand: simd.Operand{Stride: 8 * side}, Transposed: transposed}}
		if multiplier.thinnessOf(&p) != notThin {
			t.Errorf("%+v is thin", p)
		}
	}
}

func TestThinVectorsFitTheSmallestWorkspace(t *testing.T) {
	const widestCell = 8
	for _, level := range []isa.Level{isa.Portable, isa.AVX2, isa.AVX512, isa.NEON} {
		depth, rowBytes := slabSize(level, func() int { return 1 })
		if mostCombined*thinCells*widestCell > depth*rowBytes || mostDotted*thinCells > depth*panelRows {
			t.Errorf("they do not fit the slab or the panel of %v", level)
		}
	}
}
