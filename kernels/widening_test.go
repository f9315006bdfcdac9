package kernels_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file tests the work that reads short cells as float32, with no copy.

func shortTypes() []op.Type { return []op.Type{op.Float16, op.BFloat16, op.Int8, op.Uint8} }

// A leafMaker returns a matrix of small integers, whose sums are exact in any order. It is
// a part of a wider one, with so many columns to its left.
type leafMaker func(rows, cols, margin int) *Expr

// leaves returns a leafMaker for the values that suit one type, in cells of another.
func (b bench) leaves(values, cells op.Type) leafMaker {
	return func(rows, cols, margin int) *Expr {
		r := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
		least := -7
		if values == op.Uint8 {
			least = 120
		}
		a := b.array(cells, rows, margin+cols, func(int, int) float64 { return float64(least + r.IntN(15)) })
		return Slice(Cast(Ref(a), op.Float32), alloc.Range{Row1: rows, Col0: margin, Col1: margin + cols})
	}
}

// bestThree returns the three best scores of each line, each with its position in its low bits.
func bestThree(axis op.Axis, scores *Expr) *Expr {
	values, positions := TopK(axis, scores, 3, true)
	return Map(op.Add, Map(op.Mul, Cast(values, op.Int64), Const(op.Of[int64](1<<20))), positions)
}

// wideningCases returns work on matrices of short cells, and on others.
func wideningCases(short, full leafMaker) map[string]*Expr {
	x, deep := short(70, 40, 0), short(21, 530, 1)
	positions := Map(op.Mod, Map(op.Mul, Index(op.PerRow, Shape{Rows: 50, Cols: 1}), Const(op.Of[int64](11))), Const(op.Of[int64](37)))
	cases := map[string]*Expr{
		"distances":                 Reduce(op.Add, op.PerRow, Map(op.Pow, Map(op.Sub, x, short(1, 40, 0)), Const(op.Of[float32](2)))),
		"the total of a half":       Reduce(op.Add, op.All, Map(op.Mul, short(7, 16, 16), full(7, 16, 0))),
		"a total":                   Reduce(op.Add, op.All, x),
		"a row times the matrix":    MatMul(full(1, 5, 0), short(5, 2600, 0)),
		"long rows times a column":  MatMul(short(2, 9000, 0), Map(op.Sign, full(9000, 1, 0))),
		"a transpose":               Map(op.Neg, Transpose(short(37, 21, 3))),
		"gathered rows":             TakeRows(short(37, 21, 1), positions),
		"gathered from a transpose": TakeRows(Transpose(x), positions),
		"a narrow product":          MatMul(x, short(40, 3, 1)),
		"a sum of outer products":   MatMul(Transpose(x), x),
		"a product":                 MatMul(deep, full(530, 19, 0)),
		"a product of both":         MatMul(Transpose(short(530, 9, 0)), Transpose(deep)),
		"a wide right side":         MatMul(full(3, 20, 0), short(20, 600, 1)),
		"a symmetric product":       MatMul(deep, Transpose(deep)),
		"the best for a few":        bestThree(op.PerRow, MatMul(short(2, 40, 0), Transpose(x))),
		"the best for many":         bestThree(op.PerCol, Map(op.Sub, MatMul(deep, full(530, 8, 0)), full(1, 8, 0))),
		"a sort":                    Sort(op.PerRow, x, false),
	}
	// Rows of whole runs, of shorter runs, of none, and of runs that are not aligned.
	for _, c := range [][2]int{{96, 0}, {44, 0}, {6, 0}, {37, 0}, {40, 1}} {
		cases[fmt.Sprint("scores of ", c)] = MatMul(full(1, c[0], 0), Transpose(short(150, c[0], c[1])))
	}
	return cases
}

func TestShortCellsAreReadAsFloat32(t *testing.T) {
	onEveryDevice(t, Config{}, func(b bench) {
		host := bench{b.TB, enginetest.Open(b, Config{Device: "host", Descriptors: []alloc.IAllocationDescriptor{}})}
		types := shortTypes()
		if info := b.gpu().Descriptor().Info(); info.Software && info.Name != "fake" { // it takes long to compile
			types = types[:1]
		}
		for _, typ := range types {
			wants := wideningCases(host.leaves(typ, op.Float32), host.leaves(op.Int8, op.Float32))
			for what, x := range wideningCases(b.leaves(typ, typ), b.leaves(op.Int8, op.Float32)) {
				b.sameValues(fmt.Sprintf("%s of %v", what, typ), b.allCells(b.eval(x)), host.allCells(host.eval(wants[what])))
			}
		}
	})
}

func (b bench) sameValues(what string, got, want []op.Scalar) {
	b.Helper()
	for i := range want {
		if got[i].Float64() != want[i].Float64() {
			b.Errorf("%s: cell %d is %v, want %v", what, i, got[i], want[i])
			return
		}
	}
}

// searchCases returns work on a large matrix that has small results.
func searchCases(x *Expr, full leafMaker) map[string]*Expr {
	rows, cols := x.Shape().Rows, x.Shape().Cols
	first := Index(op.PerRow, Shape{Rows: 9, Cols: 1})
	return map[string]*Expr{
		"one query":            MatMul(full(1, cols, 0), Transpose(x)),
		"a column":             MatMul(x, full(cols, 1, 0)),
		"a row":                MatMul(full(1, rows, 0), x),
		"a left factor":        MatMul(x, full(cols, 2, 0)),
		"a right factor":       MatMul(full(2, cols, 0), Transpose(x)),
		"the best for one":     bestThree(op.PerRow, MatMul(full(1, cols, 0), Transpose(x))),
		"the best for several": bestThree(op.PerRow, MatMul(full(2, cols, 0), Transpose(x))),
		"gathered rows":        TakeRows(x, first),
	}
}

func TestShortCellsAreNotCopiedWhole(t *testing.T) {
	const rows, cols = 1100, 520 // so that a copy would be more than the least that a pool takes
	for _, device := range testenv.Devices() {
		t.Run(device, func(t *testing.T) {
			t.Parallel()
			for _, typ := range []op.Type{op.Float16, op.Int8} {
				b := bench{t, enginetest.Open(t, Config{Device: device})}
				a := b.array(typ, rows, cols, pattern)
				cases := searchCases(Cast(Ref(a), op.Float32), b.leaves(op.Int8, op.Float32))
				storage, cells, err := a.Locate(a.Shape().Whole())
				b.must(err)
				lease, err := storage.Acquire(b.gpu(), cells, alloc.Read)
				b.must(err)
				lease.Release()
				before := b.device().PeakBytes
				for what, result := range cases {
					b.eval(result)
					if more := b.device().PeakBytes - before; more >= rows*cols*op.Float32.Size() {
						t.Fatalf("%s of %v took %d bytes", what, typ, more)
					}
				}
			}
		})
	}
}

func TestShortCellsStreamThroughASmallBudget(t *testing.T) {
	const rows, cols = 200, 520
	onEveryDevice(t, Config{DeviceMemory: 128 << 10}, func(b bench) {
		host := bench{b.TB, enginetest.Open(b, Config{Device: "host", Descriptors: []alloc.IAllocationDescriptor{}})}
		wants := searchCases(host.leaves(op.Int8, op.Float32)(rows, cols, 0), host.leaves(op.Int8, op.Float32))
		cases := searchCases(b.leaves(op.Int8, op.Float16)(rows, cols, 0), b.leaves(op.Int8, op.Float32))
		delete(cases, "gathered rows") // which need all of their matrix at once, whatever its type
		for what, x := range cases {
			b.sameValues(what, b.allCells(b.eval(x)), host.allCells(host.eval(wants[what])))
		}
	})
}

// A host that swaps, like a GPU, copies a few columns together to work on them.
func TestNarrowCellsPassThroughSmallMemories(t *testing.T) {
	const rows, cols = 8000, 40
	onEveryDevice(t, Config{DeviceMemory: 128 << 10, HostMemory: 512 << 10}, func(b bench) {
		shape := Shape{Rows: rows, Cols: cols}
		numbers := Map(op.Mod, Map(op.Add, Index(op.PerRow, shape), Index(op.PerCol, shape)), Const(op.Of[int64](251)))
		a := b.eval(StoreAs(Cast(numbers, op.Float32), op.Float16))
		turned := b.eval(StoreAs(Transpose(Slice(Ref(a), alloc.Range{Row1: rows, Col1: 3})), op.BFloat16))
		b.check(turned, func(i, j int) float64 { return float64((i + j) % 251) })
		row := 0
		b.must(b.ReadBands(a, 0, rows, func(g Grid) error {
			if got := g.At(g.Rows-1, cols-1).Float64(); got != float64((row+g.Rows+cols-2)%251) {
				b.Errorf("the band from row %d ends in %v", row, got)
			}
			row += g.Rows
			return nil
		}))
	})
}

// A long column of short cells reaches the scoring of a search as it is.
func TestASearchAddsANarrowColumn(t *testing.T) {
	const rows = 17000
	onEveryDevice(t, Config{}, func(b bench) {
		x, bias := b.array(op.Float16, rows, 2, constant(1)), b.array(op.Float16, rows, 1, func(i, _ int) float64 { return float64(i % 1999) })
		_, best := TopK(op.PerCol, Map(op.Add, MatMul(Ref(x), Ref(b.array(op.Float32, 2, 2, pattern))), Ref(bias)), 2, true)
		b.check(b.eval(best), func(i, _ int) float64 { return float64(1998 + 1999*i) })
	})
}
