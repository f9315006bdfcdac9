package kernels_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// BenchmarkScatter sweeps the shapes and the laws of keys. The times of one shape should be alike.
func BenchmarkScatter(b *testing.B) {
	for _, device := range []string{"host", "cuda", "vulkan"} {
		b.Run(device, func(b *testing.B) {
			testenv.Use(b, device)
			n := 16 << 20
			if device == "host" {
				n = 2 << 20
			}
			e := enginetest.Open(b, Config{Device: device})
			for _, size := range [][3]int{{n, 100, 1}, {n, 10_000, 1}, {n, n, 1}, {n / 16, 16, 64}, {n / 256, 50_000, 768}, {256, 50_000, 768}} {
				for _, law := range []string{"uniform", "skewed", "equal"} {
					b.Run(fmt.Sprintf("%d into %dx%d/%s", size[0], size[1], size[2], law), func(b *testing.B) {
						benchmarkScatters(bench{b, e}, law, size[0], Shape{Rows: size[1], Cols: size[2]})
					})
				}
			}
		})
	}
}

func benchmarkScatters(b bench, law string, n int, shape Shape) {
	index := Cast(Index(op.PerRow, Shape{Rows: n, Cols: 1}), op.Float64)
	number := func(x float64) *Expr { return Const(op.Of(x)) }
	noise := Map(op.Mul, Map(op.Sin, index), number(43758.5453))
	noise = Map(op.Sub, noise, Map(op.Floor, noise))
	keys := Ref(b.eval(Cast(map[string]*Expr{
		"uniform": Map(op.Mul, noise, number(float64(shape.Rows))),
		"skewed":  Map(op.Sub, Map(op.Exp, Map(op.Mul, noise, number(math.Log(float64(shape.Rows))))), number(1)),
		"equal":   Map(op.Mul, noise, number(0)),
	}[law], op.Int64)))
	filled := func(shape Shape) *Array { return b.eval(Cast(Index(op.PerRow, shape), op.Float32)) }
	x, values := filled(shape), Ref(filled(Shape{Rows: n, Cols: shape.Cols}))
	run := func(name string, result *Expr) {
		b.TB.(*testing.B).Run(name, func(t *testing.B) {
			once := func() {
				b.must(b.Eval(b.Context(), []Job{{Expr: result, Into: x}}))
				b.must(b.Wait())
			}
			once()
			for t.Loop() {
				once()
			}
		})
	}
	run("add", AddToRows(Ref(x), keys, values))
	run("put", PutRows(Ref(x), keys, values))
	if shape.Cols == 1 {
		run("count", CrossTable(keys, Ref(b.eval(Map(op.Sub, keys, keys))), Const(op.Of[float32](1)), shape))
	}
}
