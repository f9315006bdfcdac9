package kernels_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A keyLaw draws the kth of some keys below n.
type keyLaw func(r *rand.Rand, k, n int) int

func keyLaws() map[string]keyLaw {
	return map[string]keyLaw{
		"uniform": func(r *rand.Rand, _, n int) int { return r.IntN(n) },
		"equal":   func(_ *rand.Rand, _, n int) int { return n - 1 },
		"skewed":  func(r *rand.Rand, _, n int) int { return int(math.Pow(float64(n), r.Float64())) - 1 },
		"sorted":  func(_ *rand.Rand, k, n int) int { return k / 11 % n },
	}
}

func (law keyLaw) draw(seed uint64, count, n int) []int {
	r := rand.New(rand.NewPCG(seed, uint64(count)))
	keys := make([]int, count)
	for k := range keys {
		keys[k] = law(r, k, n)
	}
	return keys
}

func (b bench) keyColumn(t op.Type, keys ...int) *Expr {
	return Ref(b.array(t, len(keys), 1, func(i, _ int) float64 { return float64(keys[i]) }))
}

// onScatterDevices runs f on each device, and checks that nothing fell back to the host.
func onScatterDevices(t *testing.T, config Config, f func(b bench, emulated bool)) {
	config.Threads = 3
	enginetest.Each(t, testenv.Devices(), config, func(t *testing.T, e *Engine) {
		b := bench{t, e}
		info := b.gpu().Descriptor().Info()
		f(b, info.Software || info.Name == "fake")
		if fallbacks := e.Report().HostFallbacks; len(fallbacks) > 0 {
			t.Errorf("the host ran %v", fallbacks)
		}
	})
}

// smallWhole has sums that every type holds exactly, unless it has one byte.
func smallWhole(i, j int) float64 { return float64((i*7 + j*3) % 5) }

// scattered returns in plain Go what adding or putting rows makes of smallWhole.
func scattered(put bool, shape Shape, keys []int, values func(i, j int) float64) func(i, j int) float64 {
	return scatteredOnto(smallWhole, put, shape.Cols, keys, values)
}

// scatteredOnto is scattered for any matrix of so many columns.
func scatteredOnto(start func(i, j int) float64, put bool, cols int, keys []int, values func(i, j int) float64) func(i, j int) float64 {
	changed := map[int][]float64{}
	for k, key := range keys {
		if changed[key] == nil {
			for j := range cols {
				changed[key] = append(changed[key], start(key, j))
			}
		}
		for j := range cols {
			if put {
				changed[key][j] = 0
			}
			changed[key][j] += values(k, j)
		}
	}
	return func(i, j int) float64 {
		if row := changed[i]; row != nil {
			return row[j]
		}
		return start(i, j)
	}
}

func byRow(i, j int) float64 { return float64((i + j) % 101) }

func TestRowsAreAddedAndPut(t *testing.T) {
	// The sizes lie on each side of a GPU's runs and sorted pieces, and of the host's
	// runs, vectors, owners and copies.
	sizes := []struct{ keys, rows, cols int }{
		{1, 1, 1}, {8, 3, 2}, {9, 40, 15}, {33, 5, 16}, {65, 70, 17}, {513, 9, 3}, {5000, 70_000, 1}, {9000, 2100, 1},
		{40, 3, 2100}, {2100, 3000, 33}, {70_000, 50, 1}, {70_000, 300_000, 1},
	}
	types := []op.Type{op.Float32, op.Float64, op.Int32, op.Float32, op.Uint64}
	onScatterDevices(t, Config{}, func(b bench, emulated bool) {
		for n, size := range sizes {
			if emulated && size.keys*size.cols > 10_000 {
				continue
			}
			shape := Shape{Rows: size.rows, Cols: size.cols}
			for i, name := range []string{"uniform", "equal", "skewed", "sorted"} {
				typ := types[(n+i)%len(types)]
				keys := keyLaws()[name].draw(1, size.keys, size.rows)
				x, values := Ref(b.array(typ, size.rows, size.cols, smallWhole)), Ref(b.array(typ, size.keys, size.cols, byRow))
				positions := b.keyColumn(op.Int64, keys...)
				b.check(b.eval(AddToRows(x, positions, values)), scattered(false, shape, keys, byRow))
				b.check(b.eval(PutRows(x, positions, values)), scattered(true, shape, keys, byRow))
				if i == 0 {
					b.check(b.eval(Transpose(PutCols(Transpose(x), positions, Transpose(values)))), scattered(true, shape, keys, byRow))
				}
			}
		}
	})
}

func TestScattersTakeViewsAndStretch(t *testing.T) {
	for _, unfused := range []bool{false, true} {
		onScatterDevices(t, Config{Unfused: unfused}, func(b bench, _ bool) {
			keys := keyLaws()["skewed"].draw(2, 90, 20)
			strided := Slice(Ref(b.array(op.Int64, 90, 3, func(i, _ int) float64 { return float64(keys[i]) })), alloc.Range{Row1: 90, Col0: 1, Col1: 2})
			turned := Transpose(Ref(b.array(op.Float32, 4, 90, func(i, j int) float64 { return byRow(j, i) })))
			for _, c := range []struct {
				values *Expr
				cell   func(i, j int) float64
			}{
				{turned, byRow},
				{Const(op.Of[float32](3)), constant(3)},
				{Slice(turned, alloc.Whole(1, 4)), func(_, j int) float64 { return byRow(0, j) }},
				{Slice(turned, alloc.Whole(90, 1)), func(i, _ int) float64 { return byRow(i, 0) }},
			} {
				whole := b.array(op.Float32, 20, 6, smallWhole)
				left := b.keep(whole.View(alloc.Whole(20, 4)))
				b.must(b.Eval(b.Context(), []Job{{Expr: AddToRows(Ref(left), strided, c.values), Into: left}}))
				want := scattered(false, Shape{Rows: 20, Cols: 4}, keys, c.cell)
				b.check(whole, func(i, j int) float64 {
					if j < 4 {
						return want(i, j)
					}
					return smallWhole(i, j)
				})
			}

			// The rows are read before any is written.
			x := b.array(op.Float64, 3, 2, byRow)
			b.must(b.Eval(b.Context(), []Job{{Expr: PutRows(Ref(x), b.keyColumn(op.Int64, 2, 1, 0), Ref(x)), Into: x}}))
			b.check(x, func(i, j int) float64 { return byRow(2-i, j) })
			b.check(b.eval(AddToRows(Ref(x), b.keyColumn(op.Int64), Const(op.Of(1.0)))), func(i, j int) float64 { return byRow(2-i, j) })
		})
	}
}

func TestScattersKeepNaNAndSignedZeros(t *testing.T) {
	onScatterDevices(t, Config{}, func(b bench, emulated bool) {
		minusZero := math.Copysign(0, -1)
		for _, n := range []int{3, 100, 70_000} {
			if emulated && n > 100 {
				continue
			}
			// Row 0 gets only -0, row 1 a NaN, row 2 only +0, and row 3 nothing.
			keys := keyLaws()["uniform"].draw(3, n, 3)
			copy(keys, []int{0, 1, 2})
			values := b.array(op.Float32, n, 1, func(i, _ int) float64 { return []float64{minusZero, math.NaN(), 0}[keys[i]] })
			sums := b.eval(AddToRows(Fill(op.Float(op.Float32, minusZero), Shape{Rows: 4, Cols: 1}), b.keyColumn(op.Int64, keys...), Ref(values)))
			b.check(b.eval(Map(op.Div, Const(op.Of[float32](1)), Ref(sums))), func(i, _ int) float64 {
				return []float64{math.Inf(-1), math.NaN(), math.Inf(1), math.Inf(-1)}[i]
			})
		}
	})
}

// Each key has values of its own kind, so that no scale suits them all.
func TestScatteredSumsSpanTheFloats(t *testing.T) {
	onScatterDevices(t, Config{}, func(b bench, _ bool) {
		for typ, c := range map[op.Type]struct{ tiny, huge, error float64 }{op.Float32: {0x1p-120, 0x1p110, 1e-6}, op.Float64: {0x1p-1010, 0x1p1000, 1e-14}} {
			const n, kinds = 2100, 7
			r := rand.New(rand.NewPCG(1, 2))
			keys := keyLaws()["uniform"].draw(9, n, kinds)
			var want, magnitude [kinds]float64
			values := b.array(typ, n, 1, func(i, _ int) float64 {
				normal := r.NormFloat64()
				rarelyInfinite := map[bool]float64{true: math.Inf(1), false: 1}[i%50 == 0]
				x := [kinds]float64{
					normal, math.Copysign(c.tiny, normal) * float64(1+i%9), normal * c.huge, normal * math.Exp(5*r.NormFloat64()),
					rarelyInfinite, -rarelyInfinite, rarelyInfinite * normal,
				}[keys[i]]
				x = op.Float(typ, x).Float64()
				want[keys[i]] += x
				magnitude[keys[i]] += math.Abs(x)
				return x
			})
			sums := b.eval(AddToRows(Fill(op.Int(typ, 0), Shape{Rows: kinds, Cols: 1}), b.keyColumn(op.Int64, keys...), Ref(values)))
			for key := range kinds {
				sum, err := b.Get(sums, key, 0)
				b.must(err)
				near := !math.IsInf(magnitude[key], 0) && math.Abs(sum.Float64()-want[key]) <= c.error*magnitude[key]
				if !near && !same(sum.Float64(), want[key]) {
					b.Errorf("the %v sum of key %d is %v, want %v", typ, key, sum, want[key])
				}
			}
		}
	})
}

func (b bench) cellBits(a *Array) (bytes []byte) {
	b.must(b.Access(a, alloc.Read, func(g Grid) error {
		bytes = slices.Clone(g.Bytes)
		return nil
	}))
	return bytes
}

func TestScatteredSumsAreAccurateAndNeverVary(t *testing.T) {
	onScatterDevices(t, Config{}, func(b bench, emulated bool) {
		n := 600_000
		if emulated {
			n = 3000
		}
		alone := b
		if len(b.Contexts()) == 1 {
			alone.Engine = enginetest.Open(b, Config{Device: "host", Threads: 1})
		}
		index := Index(op.PerRow, Shape{Rows: n, Cols: 1})
		for _, rows := range []int{2, 200_000} {
			zeros := func(t op.Type) *Expr { return Fill(op.Int(t, 0), Shape{Rows: rows, Cols: 1}) }
			sums := b.eval(AddToRows(zeros(op.Float32), Fill(op.Of[int64](1), index.Shape()), Const(op.Of[float32](0.1))))
			got, err := b.Get(sums, 1, 0)
			b.must(err)
			if want := float64(n) * float64(float32(0.1)); math.Abs(got.Float64()/want-1) > 1e-6 {
				b.Errorf("%d tenths in one of %d rows make %v, want %v", n, rows, got, want)
			}

			keys := Map(op.Mod, Map(op.Mul, index, index), Const(op.Of(int64(min(rows, 40_001)))))
			for _, typ := range []op.Type{op.Float32, op.Float64} {
				x := AddToRows(zeros(typ), keys, Map(op.Sqrt, Cast(index, typ)))
				if !slices.Equal(b.cellBits(b.eval(x)), alone.cellBits(alone.eval(x))) {
					b.Errorf("two runs differ on %d rows of %v", rows, typ)
				}
			}
		}
	})
}

func crossTableOf(rows, cols []int, weight func(k, _ int) float64) func(i, j int) float64 {
	sums := map[[2]int]float64{}
	for k := range rows {
		sums[[2]int{rows[k], cols[k]}] += weight(k, 0)
	}
	return func(i, j int) float64 { return sums[[2]int{i, j}] }
}

func TestCrossTables(t *testing.T) {
	// The tables lie on each side of what the devices' shared memories hold.
	sizes := []struct{ pairs, rows, cols int }{
		{1, 1, 1}, {7, 1, 5}, {300, 9, 1}, {1025, 64, 64}, {3000, 65, 64}, {70_000, 10, 11}, {70_000, 300, 200},
	}
	types := []op.Type{op.Int64, op.Float64, op.Int32, op.Float32, op.Int64}
	onScatterDevices(t, Config{}, func(b bench, emulated bool) {
		for n, size := range sizes {
			if emulated && size.pairs > 3000 {
				continue
			}
			shape := Shape{Rows: size.rows, Cols: size.cols}
			for i, name := range []string{"uniform", "equal", "skewed", "sorted"} {
				beyond := i % 2 // how far the positions go past the table
				if name == "equal" {
					beyond = 0
				}
				rows := keyLaws()[name].draw(4, size.pairs, size.rows+beyond)
				cols := keyLaws()[name].draw(5, size.pairs, size.cols+2*beyond)
				typ := types[(n+i)%len(types)]
				r, c := b.keyColumn(typ, rows...), b.keyColumn(op.Int64, cols...)
				b.check(b.eval(CrossTable(r, c, Const(op.Int(typ, 2)), shape)), crossTableOf(rows, cols, constant(2)))
				weights := Ref(b.array(typ, size.pairs, 1, byRow))
				b.check(b.eval(CrossTable(r, c, weights, shape)), crossTableOf(rows, cols, byRow))
			}
		}

		r, c := b.keyColumn(op.Int64, 2, 0, 2), b.keyColumn(op.Int64, 1, 7, 1)
		table := b.keep(b.CrossTable(b.Context(), r, c, Const(op.Of(math.Inf(1))), Shape{Rows: -1, Cols: 2}))
		if want := (Shape{Rows: 3, Cols: 2}); table.Shape() != want {
			b.Errorf("the table is %v, want %v", table.Shape(), want)
		}
		b.check(table, crossTableOf([]int{2}, []int{1}, constant(math.Inf(1))))

		whole := b.array(op.Float64, 3, 4, constant(9))
		column := b.keep(whole.View(alloc.Whole(3, 1)))
		b.must(b.Eval(b.Context(), []Job{{Expr: CrossTable(r, b.keyColumn(op.Int64, 0, 0, 0), Cast(c, op.Float64), column.Shape()), Into: column}}))
		b.check(whole, func(i, j int) float64 { return [][]float64{{7, 9, 9, 9}, {0, 9, 9, 9}, {2, 9, 9, 9}}[i][j] })
	})
}

func TestScattersOfBytes(t *testing.T) {
	b := bench{t, enginetest.Open(t, Config{Device: "host"})}
	keys := b.keyColumn(op.Int64, 1, 1, 1)
	b.check(b.eval(AddToRows(Fill(op.Of[int8](-1), Shape{Rows: 2, Cols: 20}), keys, Const(op.Of[int8](100)))), func(i, _ int) float64 {
		return []float64{-1, 299 - 256}[i]
	})
	bytes := Cast(keys, op.Uint8)
	b.check(b.eval(CrossTable(bytes, bytes, bytes, Shape{Rows: 2, Cols: 2})), func(i, j int) float64 { return float64(3 * i * j) })
}

func TestScattersStream(t *testing.T) {
	const n, budget = 5000, 64 << 10
	onScatterDevices(t, Config{DeviceMemory: budget}, func(b bench, _ bool) {
		rows, cols := keyLaws()["skewed"].draw(6, n, 30), keyLaws()["uniform"].draw(7, n, 4)
		r, c := b.keyColumn(op.Int64, rows...), b.keyColumn(op.Int64, cols...)
		shape := Shape{Rows: 30, Cols: 3}
		b.check(b.eval(CrossTable(r, c, Const(op.Of(1.0)), shape)), crossTableOf(rows, cols, constant(1)))
		b.check(b.eval(CrossTable(r, c, Ref(b.array(op.Float32, n, 1, byRow)), shape)), crossTableOf(rows, cols, byRow))

		x, values := b.array(op.Float32, 30, 3, smallWhole), Ref(b.array(op.Float32, n, 3, byRow))
		b.check(b.eval(PutRows(Ref(x), r, values)), scattered(true, shape, rows, byRow))
		b.must(b.Eval(b.Context(), []Job{{Expr: AddToRows(Ref(x), r, values), Into: x}}))
		b.check(x, scattered(false, shape, rows, byRow))

		b.check(b.eval(OneHot(c, 4)), func(i, j int) float64 { return truth(cols[i] == j) })
		cols[n-2] = 4
		b.fails(OneHot(b.keyColumn(op.Int64, cols...), 4), alloc.ErrRange, fmt.Sprintf("the code 4 at [%d, 0]", n-2))
	})
}

// What all the batches share may take most of the budget, and must still leave each of them many rows.
func TestBatchesStayTallBesideALargeTable(t *testing.T) {
	const n, budget = 30_000, 512 << 10
	for _, percent := range []int{35, 80} {
		shape := Shape{Rows: budget / 8 * percent / 100, Cols: 1}
		keys := keyLaws()["uniform"].draw(7, n, shape.Rows)
		onScatterDevices(t, Config{DeviceMemory: budget, HostMemory: budget}, func(b bench, _ bool) {
			table, positions := b.array(op.Float64, shape.Rows, 1, smallWhole), b.keyColumn(op.Int64, keys...)
			b.check(b.eval(TakeRows(Ref(table), positions)), func(i, j int) float64 { return smallWhole(keys[i], j) })
			b.must(b.Eval(b.Context(), []Job{{Expr: AddToRows(Ref(table), positions, Ref(b.array(op.Float64, n, 1, byRow))), Into: table}}))
			b.check(table, scattered(false, shape, keys, byRow))
			if launches := b.device().Launches; launches > n/10 {
				b.Errorf("%d launches beside a table of %d%% of the budget", launches, percent)
			}
		})
	}
}

func TestAMatrixStaysInMemoryFromOneScatterToTheNext(t *testing.T) {
	const rows, cols, turns = 20_000, 8, 10
	const bytes = rows * cols * 8
	b := bench{t, enginetest.Open(t, Config{Device: "host", HostMemory: bytes * 3 / 2})}
	x, keys := b.array(op.Float64, rows, cols, smallWhole), []int{5, rows - 1}
	b.evict(x)
	for range turns {
		b.must(b.Eval(b.Context(), []Job{{Expr: AddToRows(Ref(x), b.keyColumn(op.Int64, keys...), Const(op.Of(1.0))), Into: x}}))
	}
	b.check(x, scattered(false, x.Shape(), keys, constant(turns)))
	if read := b.device().DiskBytesRead; read != bytes {
		t.Errorf("%d bytes were read from the disk, for a matrix of %d", read, bytes)
	}
}

func truth(b bool) float64 { return map[bool]float64{true: 1}[b] }

func TestAnUpdateTakesNoMemoryForOtherRows(t *testing.T) {
	onScatterDevices(t, Config{}, func(b bench, _ bool) {
		const rows, cols = 100_000, 8
		x := b.array(op.Float64, rows, cols, smallWhole)
		keys := []int{5, rows - 1, 5}
		positions := b.keyColumn(op.Int64, keys...)
		b.must(b.Eval(b.Context(), []Job{{Expr: AddToRows(Ref(x), positions, Const(op.Of(1.0))), Into: x}}))
		jobs := []Job{{Expr: AddToRows(Ref(x), positions, Const(op.Of(2.0)))}}
		b.must(b.Eval(b.Context(), jobs, x))
		b.check(b.keep(jobs[0].Result, nil), scattered(false, Shape{Rows: rows, Cols: cols}, keys, constant(3)))
		if peak := b.device().PeakBytes; peak > rows*cols*8*3/2 {
			b.Errorf("%d bytes were in use, for a matrix of %d", peak, rows*cols*8)
		}
	})
}

// fails checks the error of an evaluation.
func (b bench) fails(x *Expr, kind error, text string) {
	b.Helper()
	a, err := b.Compute(b.Context(), x)
	a.Close()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		b.Errorf("the error is %v, want one with %q", err, text)
	}
}

func TestScattersNameBadInput(t *testing.T) {
	onScatterDevices(t, Config{}, func(b bench, _ bool) {
		x, one := Ref(b.array(op.Float64, 4, 2, smallWhole)), Const(op.Of(1.0))
		good, table := b.keyColumn(op.Int64, 0, 1), Shape{Rows: 2, Cols: 2}
		b.fails(AddToRows(x, b.keyColumn(op.Int64, 0, 4), one), alloc.ErrRange, "addToRows: the position 4 is")
		b.fails(PutRows(x, b.keyColumn(op.Int64, -1, 3), one), alloc.ErrRange, "putRows: the position -1 is")
		b.fails(PutRows(x, b.keyColumn(op.Int64, 1<<32), one), alloc.ErrRange, "the position 4294967296 is")
		b.fails(PutCols(x, b.keyColumn(op.Int64, 2), one), alloc.ErrRange, "putCols: the position 2 is")
		b.fails(CrossTable(b.keyColumn(op.Int64, 0, 9), b.keyColumn(op.Int64, 0, -3), one, table), alloc.ErrRange, "ctable: the position -3 is")
		b.fails(CrossTable(b.keyColumn(op.Float32, -2, 0), good, Cast(good, op.Float32), table), alloc.ErrRange, "ctable: the position -2 is")
		b.fails(AddToRows(Slice(x, alloc.Whole(0, 2)), good, one), alloc.ErrRange, "0x2")
		b.fails(AddToRows(x, good, x), ErrShape, "4x2, where the positions select 2x2")
		b.fails(AddToRows(x, Transpose(good), one), ErrShape, "not a column")
		b.fails(AddToRows(x, Cast(good, op.Int32), one), ErrType, "int32")
		b.fails(PutRows(x, good, good), ErrType, "int64 into float64")
		b.fails(CrossTable(good, good, x, table), ErrShape, "4x2 weights")
		b.fails(CrossTable(good, good, one, Shape{Rows: -1, Cols: 2}), alloc.ErrRange, "-1x2")
		b.check(b.eval(AddToRows(x, good, one)), scattered(false, x.Shape(), []int{0, 1}, constant(1)))
	})
}

func TestNaNIsNoPositionInACrossTable(t *testing.T) {
	const n, message = 3000, "ctable: a position that is nan or huge is"
	onScatterDevices(t, Config{}, func(b bench, _ bool) {
		one, table := Const(op.Of(1.0)), Shape{Rows: 2, Cols: 2}
		for _, typ := range []op.Type{op.Float32, op.Float64} {
			pairs := Ref(b.array(typ, n, 2, func(i, j int) float64 {
				if i == n-2 && j == 1 {
					return math.NaN()
				}
				return float64(i % 2)
			}))
			good, bad := Slice(pairs, alloc.Whole(n, 1)), Slice(pairs, alloc.Whole(n, 1).Shift(0, 1))
			b.fails(CrossTable(good, bad, one, table), alloc.ErrRange, message)
			b.fails(CrossTable(Map(op.Abs, bad), good, good, table), alloc.ErrRange, message)
		}
	})
}

func TestOneHot(t *testing.T) {
	onScatterDevices(t, Config{}, func(b bench, _ bool) {
		for _, typ := range []op.Type{op.Float32, op.Int32, op.Uint64, op.Float64} {
			x := Transpose(Ref(b.array(typ, 4, 700, func(i, j int) float64 { return smallWhole(j, i) })))
			whole := b.array(typ, 700, 57, constant(9))
			left := b.keep(whole.View(alloc.Whole(700, 56)))
			b.must(b.Eval(b.Context(), []Job{{Expr: OneHot(x, 5, 0, -1, 50), Into: left}}))
			b.check(whole, func(i, j int) float64 {
				switch {
				case j < 5:
					return truth(smallWhole(i, 0) == float64(j))
				case j == 5:
					return smallWhole(i, 2)
				case j < 56:
					return truth(smallWhole(i, 3) == float64(j-6))
				default:
					return 9
				}
			})
		}
		for _, code := range []float64{-0.5, 3, math.NaN(), math.Inf(1)} {
			x := b.array(op.Float32, 2, 2, func(i, j int) float64 { return [][]float64{{math.NaN(), 2.5}, {-7, code}}[i][j] })
			b.fails(OneHot(Ref(x), -1, 3), alloc.ErrRange, "at [1, 1] is out of range: the column has 3")
		}
	})
}

func TestFind(t *testing.T) {
	onScatterDevices(t, Config{}, func(b bench, emulated bool) {
		for i, n := range []int{0, 1, 9, 700, 300_000} {
			if emulated && n > 700 {
				continue
			}
			typ := []op.Type{op.Float64, op.Int32, op.Float32}[i%3]
			marks := keyLaws()["uniform"].draw(8, n, 2)
			var want []int
			for row, mark := range marks {
				if mark == 1 {
					want = append(want, row)
				}
			}
			wide := Ref(b.array(typ, n, 2, func(i, _ int) float64 { return float64(marks[i]) }))
			mask := Slice(wide, alloc.Whole(n, 1))
			for _, found := range []*Array{b.keep(Sealed(sealed.Key{}).FindOnes(b.Context(), b.Engine, mask)), b.keep(b.Find(b.Context(), Map(op.Neg, mask)))} {
				if found.Shape() != (Shape{Rows: len(want), Cols: 1}) {
					b.Fatalf("%v positions were found, want %d", found.Shape(), len(want))
				}
				b.check(found, func(i, _ int) float64 { return float64(want[i]) })
			}
		}
		x := Ref(b.array(op.Float64, 3, 1, func(i, _ int) float64 { return []float64{1, math.NaN(), 2}[i] }))
		b.check(b.keep(b.Find(b.Context(), x)), func(i, _ int) float64 { return float64(i) })
		if _, err := Sealed(sealed.Key{}).FindOnes(b.Context(), b.Engine, x); err == nil || !strings.Contains(err.Error(), "its row 1 is") {
			b.Errorf("the error is %v, want one that names row 1", err)
		}
	})
}

func TestPositionsAreCastFromFloatsOfAnySize(t *testing.T) {
	onScatterDevices(t, Config{}, func(b bench, _ bool) {
		r := rand.New(rand.NewPCG(1, 2))
		floats := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0x1p63, -0x1p63, math.Nextafter(0x1p63, 0), -1, -0.5, -0x1p32}
		for range 1000 {
			floats = append(floats, math.Ldexp(r.NormFloat64(), r.IntN(70)))
		}
		x := b.array(op.Float64, len(floats), 1, func(i, _ int) float64 { return floats[i] })
		for i, got := range op.Cells[int64](b.cellBits(b.eval(Cast(Ref(x), op.Int64)))) {
			if want := op.Of(floats[i]).Int64(); got != want {
				b.Errorf("%v is cast to %d, want %d", floats[i], got, want)
			}
		}
	})
}

func TestToolsAcceptTheScatters(t *testing.T) {
	for dialect, tool := range map[alloc.Dialect][]string{
		alloc.PTX:   {"ptxas", "-arch=sm_50", "-O1", "--warning-as-error", "-o", os.DevNull},
		alloc.SPIRV: {"spirv-val", "--target-env", "vulkan1.2"},
	} {
		t.Run(string(dialect), func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(tool[0]); err != nil {
				testenv.Missing(t, "tools", err)
			}
			fake := enginetest.Descriptors(t, "fake")[0].(*alloctest.Fake)
			d := &inspector{IAllocationDescriptor: fake, limits: fake.Limits(), t: t, tool: tool}
			d.limits.Dialect = dialect
			b := bench{t, enginetest.Open(t, Config{Descriptors: []alloc.IAllocationDescriptor{d}})}
			keys := b.keyColumn(op.Int64, make([]int, 20)...)
			for _, side := range []int{1, 100} {
				b.eval(CrossTable(keys, keys, Const(op.Of[int64](1)), Shape{Rows: side, Cols: side}))
				b.eval(CrossTable(keys, keys, Cast(keys, op.Float64), Shape{Rows: side, Cols: side}))
			}
			b.eval(PutRows(keys, keys, keys))
			b.eval(OneHot(keys, 2))
			if d.programs < 9 {
				t.Errorf("only %d programs were inspected", d.programs)
			}
		})
	}
}
