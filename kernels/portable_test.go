package kernels_test

import (
	"math"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// These tests are of the freedoms that Vulkan leaves a driver. The build tag spirvcross takes some of them.

func TestALoadComesBeforeTheStoreOverIt(t *testing.T) {
	enginetest.Each(t, testenv.Devices(), Config{}, func(t *testing.T, e *Engine) {
		b := bench{t, e}
		for _, typ := range []op.Type{op.Int32, op.Int64, op.Float32} {
			dying, c := b.array(typ, 9, 5, pattern), Ref(b.array(typ, 9, 5, func(i, j int) float64 { return float64(i + j) }))
			jobs := []Job{{Expr: Map(op.Mul, c, Const(op.Int(typ, 10)))}, {Expr: Map(op.Add, Ref(dying), c)}}
			b.must(b.Eval(t.Context(), jobs, dying))
			b.check(b.keep(jobs[0].Result, nil), func(i, j int) float64 { return float64(10 * (i + j)) })
			b.check(b.keep(jobs[1].Result, nil), func(i, j int) float64 { return pattern(i, j) + float64(i+j) })
		}
	})
}

func TestAShuffleReadsTheLaneThatItMeans(t *testing.T) {
	const rows, cols = 37, 8
	var perRow [rows]float64
	var total float64
	for i := range rows * cols {
		x := pattern(i/cols, i%cols)
		perRow[i/cols] += x * x
		total += 2 * x * x
	}
	enginetest.Each(t, testenv.Devices(), Config{}, func(t *testing.T, e *Engine) {
		b := bench{t, e}
		for _, typ := range []op.Type{op.Int32, op.Float32} {
			x := Ref(b.array(typ, rows, cols, pattern))
			squares := Reduce(op.Add, op.PerRow, Map(op.Mul, x, x))
			b.check(b.eval(squares), func(i, _ int) float64 { return perRow[i] })
			b.check(b.eval(Reduce(op.Add, op.All, Map(op.Mul, squares, Const(op.Int(typ, 2))))), func(int, int) float64 { return total })
		}
	})
}

// A product with the reciprocal would miss some of these, first 49 / 49.
func TestWholeQuotientsAndRootsAreWhole(t *testing.T) {
	enginetest.Each(t, testenv.Devices(), Config{}, func(t *testing.T, e *Engine) {
		b := bench{t, e}
		for _, typ := range []op.Type{op.Float32, op.Float64} {
			products := Ref(b.array(typ, 200, 8, func(i, j int) float64 { return float64((i + 1) * (j + 1)) }))
			factors := Ref(b.array(typ, 200, 8, func(i, _ int) float64 { return float64(i + 1) }))
			b.check(b.eval(Map(op.Div, products, factors)), func(_, j int) float64 { return float64(j + 1) })
			b.check(b.eval(Map(op.Sqrt, Map(op.Mul, factors, factors))), func(i, _ int) float64 { return float64(i + 1) })
			b.check(b.eval(Map(op.Div, products, Const(op.Float(typ, math.NaN())))), func(int, int) float64 { return math.NaN() })
		}
	})
}

// These give the corpus its longest runs of 64-bit multiplications, over which Intel's compiler is slow.
func TestProductsOfInt64InTheirLargestTiles(t *testing.T) {
	enginetest.Each(t, []string{"vulkan"}, Config{}, func(t *testing.T, e *Engine) {
		b := bench{t, e}
		for _, c := range []struct {
			m, k, n    int
			transposed bool // whether the left factor is
		}{{520, 16, 520, false}, {700, 32, 64, false}, {700, 8, 128, false}, {64, 700, 32, true}} {
			left := Ref(b.array(op.Int64, c.m, c.k, pattern))
			if c.transposed {
				left = Transpose(Ref(b.array(op.Int64, c.k, c.m, func(i, j int) float64 { return pattern(j, i) })))
			}
			b.check(b.eval(MatMul(left, Ref(b.array(op.Int64, c.k, c.n, pattern)))), func(i, j int) (sum float64) {
				for l := range c.k {
					sum += pattern(i, l) * pattern(l, j)
				}
				return sum
			})
		}
	})
}
