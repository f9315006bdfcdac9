package gemm

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func testAFewRows[T op.Number](t *testing.T) {
	for _, level := range isa.Levels() {
		random := rand.New(rand.NewPCG(uint64(level), 5))
		multiplier := New(level, op.TypeOf[T](), nil)
		for _, rows := range []int{1, 2, mostDotted, mostCombined} {
			for _, s := range []struct {
				n, k       int
				transposed bool
			}{{thinCells + 37, 131, false}, {thinCells + 37, 131, true}, {301, thinCells + 5, false}, {301, thinCells + 5, true}} {
				r := newTrial[T](random, rows, s.n, s.k)
				r.b = newGrid[T](random, s.k, s.n, 1, s.transposed && rows <= mostDotted)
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
	t.Run("int32", testAFewRows[int32])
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
