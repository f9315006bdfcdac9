package kernels_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// byRowOf is [byRow] as an expression, of which each rank makes only its own rows.
func byRowOf(shape Shape) *Expr {
	sum := Map(op.Add, Index(op.PerRow, shape), Index(op.PerCol, shape))
	return Cast(Map(op.Mod, sum, Const(op.Of[int64](101))), op.Float64)
}

// The values are so many that a scatter takes several stages of several rounds, and equal positions several pieces.
// The budget holds a shard of the result, but not one of the values.
func TestLargeScattersOnRanks(t *testing.T) {
	const keyCount, rows, cols = 70_000, 40_001, 64
	const shardBytes, budget = keyCount / 2 * cols * 8, 14 << 20
	for _, config := range []Config{{Device: "host"}, {Device: "host", HostMemory: budget}, {Device: "cuda"}} {
		t.Run(fmt.Sprint(config.Device, "/budget=", config.HostMemory), func(t *testing.T) {
			t.Parallel()
			onRanks(t, 2, config, func(b bench) {
				upright := Ref(b.eval(byRowOf(Shape{Rows: keyCount, Cols: cols})))
				transposed := Transpose(Ref(b.eval(byRowOf(Shape{Rows: cols, Cols: keyCount}))))
				for i, law := range []string{"uniform", "equal", "skewed", "sorted"} {
					keys := keyLaws()[law].draw(1, keyCount, rows)
					positions := b.keyColumn(op.Int64, keys...)
					for put, scatter := range []func(x, positions, values *Expr) *Expr{AddToRows, PutRows} {
						x, values := b.eval(byRowOf(Shape{Rows: rows, Cols: cols})), []*Expr{upright, transposed}[(i+put)%2]
						before := b.Report().Devices[0].DiskBytesWritten
						b.must(b.Eval(b.Context(), []Job{{Expr: scatter(Ref(x), positions, values), Into: x}}))
						if written := b.Report().Devices[0].DiskBytesWritten - before; written > 3*shardBytes {
							b.Errorf("a scatter of %d bytes at %s positions wrote %d to the disk", shardBytes, law, written)
						}
						firstColumns := b.eval(Slice(Ref(x), alloc.Whole(rows, 2))) // which fit in the budget
						b.check(firstColumns, scatteredOnto(byRow, put == 1, 2, keys, byRow))
						x.Close()
					}
				}
			})
		})
	}
}

// The budget makes for several stages, and a lower rank's later stage must not overwrite a higher rank's earlier one.
func TestTheLastRowWinsAmongRanksThatPutInStages(t *testing.T) {
	const prime = 10_007
	type sizes struct{ ranks, keyCount, rows int }
	cases := []sizes{{3, 30_000, 2}, {3, 30_000, 50}, {3, 30_000, 9000}}
	if !testing.Short() {
		cases = append(cases, sizes{260, 600_000, 9000}) // whose numbers take more than a byte
	}
	for _, c := range cases {
		last := make([]float64, c.rows)
		for k := range c.keyCount {
			last[k*k%prime%c.rows] = float64(k)
		}
		onRanks(t, c.ranks, Config{Device: "host", ShardAbove: 1, HostMemory: 128 << 10}, func(b bench) {
			index := Index(op.PerRow, Shape{Rows: c.keyCount, Cols: 1})
			scrambled := Map(op.Mod, Map(op.Mul, index, index), Const(op.Of[int64](prime)))
			positions := Map(op.Mod, scrambled, Const(op.Of(int64(c.rows))))
			put := PutRows(Fill(op.Of(0.0), Shape{Rows: c.rows, Cols: 1}), positions, Cast(index, op.Float64))
			b.check(b.eval(put), func(i, _ int) float64 { return last[i] })
		})
	}
}

// Row k has the position k·stride modulo some number, and all its cells are 1.
func TestScattersOnRanksFitATightBudget(t *testing.T) {
	for _, c := range []struct {
		name                     string
		ranks, budget            int
		typ                      op.Type
		result                   Shape
		keyCount, stride, modulo int
	}{
		{"one rank owns every position", 5, 12 << 20, op.Float64, Shape{Rows: 200_000, Cols: 16}, 400_000, 1, 40_000},
		{"the rows are shorter than their positions", 2, 8 << 20, op.Uint8, Shape{Rows: 2_000_000, Cols: 1}, 1_000_000, 2, 2_000_000},
		{"the rows are bytes, and many", 2, 8 << 20, op.Uint8, Shape{Rows: 5_000_000, Cols: 1}, 500_000, 10, 5_000_000},
		{"a copy of the result does not fit", 2, 8 << 20, op.Float64, Shape{Rows: 10_000, Cols: 128}, 20_000, 1, 10_000},
	} {
		t.Run(c.name, func(t *testing.T) {
			onRanks(t, c.ranks, Config{Device: "host", HostMemory: c.budget}, func(b bench) {
				multiples := Map(op.Mul, Index(op.PerRow, Shape{Rows: c.keyCount, Cols: 1}), Const(op.Of(int64(c.stride))))
				positions := Map(op.Mod, multiples, Const(op.Of(int64(c.modulo))))
				for put, scatter := range []func(x, positions, values *Expr) *Expr{AddToRows, PutRows} {
					x := b.eval(scatter(Fill(op.Int(c.typ, 0), c.result), positions, Const(op.Int(c.typ, 1))))
					ones := []int{c.keyCount, c.modulo / c.stride}[put] * c.result.Cols
					b.check(b.eval(Reduce(op.Add, op.All, Cast(Ref(x), op.Float64))), constant(float64(ones)))
					x.Close()
				}
			})
		})
	}
}

func TestARankThatAScatterSparesCopiesNothing(t *testing.T) {
	const rows, cols = 100_000, 32
	onRanks(t, 2, Config{Device: "host"}, func(b bench) {
		x := b.eval(byRowOf(Shape{Rows: rows, Cols: cols}))
		keys := []int{5, 7, 5}
		b.must(b.Eval(b.Context(), []Job{{Expr: AddToRows(Ref(x), b.keyColumn(op.Int64, keys...), Const(op.Of(1.0))), Into: x}}))
		if peak, shard := b.device().PeakBytes, rows/2*cols*8; peak > shard*3/2 {
			b.Errorf("%d bytes were in use, for a shard of %d", peak, shard)
		}
		b.check(b.eval(Slice(Ref(x), alloc.Whole(10, cols))), scatteredOnto(byRow, false, cols, keys, constant(1)))
	})
}

// The first round changes the matrix, and the later ones must still see what it had.
func TestRanksScatterAMatrixIntoItself(t *testing.T) {
	const rows = 500
	keys := keyLaws()["uniform"].draw(1, rows, rows)
	key := func(i, _ int) float64 { return float64(keys[i]) }
	onRanks(t, 3, Config{Device: "host", ShardAbove: 1}, func(b bench) {
		for put, scatter := range []func(x, positions, values *Expr) *Expr{AddToRows, PutRows} {
			x := b.array(op.Int64, rows, 1, key)
			b.must(b.Eval(b.Context(), []Job{{Expr: scatter(Ref(x), Ref(x), Ref(x)), Into: x}}))
			b.check(x, scatteredOnto(key, put == 1, 1, keys, key))
		}
	})
}

func TestRanksAddManyRowsToOneAccurately(t *testing.T) {
	for _, shape := range []Shape{{Rows: 6_000_000, Cols: 1}, {Rows: 1200, Cols: 100_000}} {
		onRanks(t, 2, Config{Device: "host"}, func(b bench) {
			positions := Fill(op.Of[int64](1), Shape{Rows: shape.Rows, Cols: 1})
			sums := b.eval(AddToRows(Fill(op.Of[float32](0), shape), positions, Const(op.Of[float32](0.1))))
			got, err := b.Get(sums, 1, 0)
			b.must(err)
			if want := float64(shape.Rows) * float64(float32(0.1)); math.Abs(got.Float64()/want-1) > 3e-7 {
				b.Errorf("tenths in %v make %v, want %v", shape, got, want)
			}
		})
	}
}

func TestRanksNameTheFirstBadPositionOfAScatter(t *testing.T) {
	const rows = 90
	onRanks(t, 3, Config{Device: "host", ShardAbove: 1}, func(b bench) {
		x, one := Ref(b.array(op.Float64, rows, 2, smallWhole)), Const(op.Of(1.0))
		keys := keyLaws()["uniform"].draw(1, rows, rows)
		good := b.keyColumn(op.Int64, keys...)
		keys[40], keys[41], keys[80] = rows, -7, -8 // in the rows of the second rank and of the third
		bad := b.keyColumn(op.Int64, keys...)
		b.fails(AddToRows(x, bad, one), alloc.ErrRange, "addToRows: the position 90 is")
		b.fails(PutRows(x, bad, one), alloc.ErrRange, "putRows: the position 90 is")
		b.fails(CrossTable(good, bad, one, Shape{Rows: rows, Cols: rows}), alloc.ErrRange, "ctable: the position -7 is")
		b.check(b.eval(AddToRows(x, good, one)), scattered(false, x.Shape(), keyLaws()["uniform"].draw(1, rows, rows), constant(1)))
	})
}

// A rank waits for its GPU in each round, so rounds that suit the host's cache would be many times slower.
func TestRanksOnAGPUScatterInFewRounds(t *testing.T) {
	const rows, cols, mostMessages = 20_000, 64, 15
	keys := keyLaws()["uniform"].draw(1, rows, rows)
	onRanks(t, 2, Config{Device: "fake"}, func(b bench) {
		x, positions := b.eval(byRowOf(Shape{Rows: rows, Cols: cols})), b.keyColumn(op.Int64, keys...)
		b.must(b.Eval(b.Context(), []Job{{Expr: PutRows(Ref(x), positions, Const(op.Of(1.0))), Into: x}}))
		if sent := b.Report().Ranks[0].MessagesSent; sent > mostMessages {
			b.Errorf("%d messages were sent", sent)
		}
		b.check(b.eval(Slice(Ref(x), alloc.Whole(rows, 2))), scatteredOnto(byRow, true, 2, keys, constant(1)))
	})
}
