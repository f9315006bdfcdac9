package kernels_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file tests the cells that are shorter than a GPU's registers. The host is the
// reference, since it computes in Go's own int8 and uint8.

// anyBytes returns a matrix with every value of a type, the same one for each call.
func (b bench) anyBytes(t op.Type, rows, cols int) *Array {
	r := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	return b.array(t, rows, cols, func(int, int) float64 { return op.Int(t, r.Int64()).Float64() })
}

// allCells returns the cells of an array, row by row.
func (b bench) allCells(a *Array) (list []op.Scalar) {
	b.Helper()
	b.must(b.Access(a, alloc.Read, func(g Grid) error {
		for i := range g.Cells() {
			list = append(list, g.At(i/g.Cols, i%g.Cols))
		}
		return nil
	}))
	return list
}

// shortCases returns work in which a value that had not wrapped would change the result.
func shortCases(b bench, t op.Type) map[string]*Expr {
	leaf := func(rows, cols int) *Expr { return Ref(b.anyBytes(t, rows, cols)) }
	x, row, tall, wide := leaf(37, 21), leaf(1, 21), leaf(1500, 3), leaf(3, 2100)
	shown := func(x *Expr) *Expr { return Cast(x, op.Float32) } // a store alone would hide the high bits
	positions := Map(op.Mod, Cast(Map(op.Abs, Cast(leaf(50, 1), op.Int32)), op.Int64), Const(op.Of[int64](37)))
	odd := Slice(x, alloc.Range{Row0: 1, Row1: 36, Col0: 3, Col1: 20})
	return map[string]*Expr{
		"a quotient of a product":  Map(op.Div, Map(op.Mul, x, row), Map(op.Add, x, Const(op.Int(t, -3)))),
		"a test of a power":        Map(op.Lt, Map(op.Pow, x, row), Map(op.Abs, Map(op.Neg, Map(op.Sub, x, row)))),
		"casts":                    shown(Cast(Map(op.Add, Cast(x, op.Int64), Cast(Cast(Map(op.Mul, shown(x), shown(row)), t), op.Int64)), t)),
		"a transposed slice":       Transpose(odd),
		"sums within rows":         Map(op.Max, x, Reduce(op.Add, op.PerRow, x)),
		"sums of wide rows":        Reduce(op.Add, op.PerRow, wide),
		"products of columns":      Reduce(op.Mul, op.PerCol, Map(op.Add, Map(op.Add, tall, tall), Const(op.Int(t, 1)))),
		"the greatest":             Reduce(op.Max, op.All, Map(op.Min, tall, Const(op.Int(t, -9)))),
		"the least of sums":        Reduce(op.Min, op.PerRow, Map(op.Add, x, row)),
		"a gather":                 shown(Gather(x, positions, Index(op.PerCol, Shape{Rows: 1, Cols: 21}))),
		"running sums":             Scan(op.Add, tall),
		"running maxima":           Scan(op.Max, x),
		"a narrow product":         shown(MatMul(x, leaf(21, 5))),
		"a product of two columns": MatMul(Transpose(tall), tall),
		"a large product":          MatMul(leaf(9, 701), leaf(701, 19)),
	}
}

// widenedCases returns calls of the primitives whose GPU programs take no short cells.
func widenedCases(b bench, t op.Type) map[string]*Expr {
	leaf := func(rows, cols int) *Expr { return Ref(b.anyBytes(t, rows, cols)) }
	x, rows, column := leaf(37, 21), leaf(50, 21), leaf(50, 1)
	codes := Map(op.Abs, Map(op.Mod, column, Const(op.Int(t, 7))))
	positions := Cast(codes, op.Int64)
	best, where := TopK(op.PerRow, MatMul(x, Transpose(rows)), 3, true)
	return map[string]*Expr{
		"sorted products":   Sort(op.PerRow, Map(op.Mul, x, x), true),
		"sorted added rows": Sort(op.PerCol, AddToRows(x, positions, rows), false),
		"an order":          Order(x, SortKey{Col: 2}),
		"put rows":          PutRows(x, positions, rows),
		"a cross table":     CrossTable(codes, Reverse(codes), column, Shape{Rows: 7, Cols: 7}),
		"one-hot codes":     OneHot(codes, 7),
		"the best scores":   Map(op.Mul, Cast(best, op.Int64), where),
		"uniform integers":  RandUniform(x.Shape(), t.Lowest(), t.Highest(), 5),
	}
}

func TestShortCellsStayOnTheGPU(t *testing.T) {
	// A software GPU takes long to compile, so it is spared the many kernels of unfused work.
	for name, c := range map[string]struct {
		devices []string
		config  Config
	}{
		"fused":   {testenv.GPUs(), Config{}},
		"unfused": {[]string{"fake", "cuda"}, Config{Unfused: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			enginetest.Each(t, c.devices, c.config, func(t *testing.T, e *Engine) {
				gpu := bench{t, e}
				host := bench{t, enginetest.Open(t, Config{Device: "host"})}
				for _, typ := range []op.Type{op.Int8, op.Uint8} {
					gpu.agreesWith(host, typ, shortCases)
					gpu.agreesWith(host, typ, widenedCases)
				}
				if got := e.Report().HostFallbacks; len(got) > 0 {
					t.Errorf("the host did %v", got)
				}
			})
		})
	}
}

func (b bench) agreesWith(host bench, t op.Type, cases func(bench, op.Type) map[string]*Expr) {
	b.Helper()
	wants := cases(host, t)
	for what, x := range cases(b, t) {
		if !slices.Equal(b.allCells(b.eval(x)), host.allCells(host.eval(wants[what]))) {
			b.Errorf("%s of %v: the result differs from the host's", what, t)
		}
	}
}

// The matrix is larger than the budget, and its view starts and ends within words.
func TestShortCellsAreUpdatedInAView(t *testing.T) {
	const rows, cols = 3000, 31
	enginetest.Each(t, testenv.GPUs(), Config{DeviceMemory: 64 << 10}, func(t *testing.T, e *Engine) {
		b := bench{t, e}
		whole := b.array(op.Int8, rows, cols, pattern)
		r := alloc.Range{Row0: 1, Row1: rows, Col0: 1, Col1: cols - 1}
		view := b.keep(whole.View(r))
		b.must(b.Eval(b.Context(), []Job{{Expr: Map(op.Mul, Ref(view), Const(op.Of[int8](50))), Into: view}}))
		top := b.keep(view.View(alloc.Whole(2, cols-2)))
		twice := Fill(op.Of[int64](1), Shape{Rows: 2, Cols: 1})
		b.must(b.Eval(b.Context(), []Job{{Expr: AddToRows(Ref(top), twice, Const(op.Of[int8](100))), Into: top}}))
		b.check(whole, func(i, j int) float64 {
			x := int(pattern(i, j))
			if i >= r.Row0 && j >= r.Col0 && j < r.Col1 {
				x *= 50
				if i == 2 {
					x += 200
				}
			}
			return float64(int8(x))
		})
		if got := e.Report().HostFallbacks; len(got) > 0 {
			t.Errorf("the host did %v", got)
		}
	})
}

// A wordFake is a GPU that can only load and store 4 bytes or more.
type wordFake struct{ *alloctest.Fake }

func (f wordFake) Limits() alloc.Limits {
	limits := f.Fake.Limits()
	limits.ByteAccess = false
	return limits
}

func TestShortCellsFallBackWithoutByteAccess(t *testing.T) {
	d := wordFake{enginetest.Descriptors(t, "fake")[0].(*alloctest.Fake)}
	b := bench{t, enginetest.Open(t, Config{Descriptors: []alloc.IAllocationDescriptor{d}})}
	x := Ref(b.array(op.Uint8, 1, 3, func(_, j int) float64 { return float64(100 * j) }))
	got := fmt.Sprint(b.allCells(b.eval(Sort(op.PerRow, Map(op.Add, x, x), false))))
	if report := b.Report(); got != "[0 144 200]" || len(report.HostFallbacks) != 2 || b.device().Launches != 0 {
		t.Errorf("got %v, with the fallbacks %v and %d launches", got, report.HostFallbacks, b.device().Launches)
	}
}
