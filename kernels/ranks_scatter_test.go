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

// The values are so many that both kinds of scatter take several rounds, and equal positions several runs of repeats.
func TestLargeScattersOnRanks(t *testing.T) {
	const keyCount, rows, cols = 70_000, 40_001, 64
	shape := Shape{Rows: rows, Cols: cols}
	for _, config := range []Config{{Device: "host"}, {Device: "host", HostMemory: 24 << 20}, {Device: "cuda"}} {
		t.Run(fmt.Sprint(config.Device, "/budget=", config.HostMemory), func(t *testing.T) {
			t.Parallel()
			onRanks(t, 2, config, func(b bench) {
				x, values := b.eval(byRowOf(shape)), b.eval(byRowOf(Shape{Rows: keyCount, Cols: cols}))
				for _, law := range []string{"uniform", "equal", "skewed", "sorted"} {
					keys := keyLaws()[law].draw(1, keyCount, rows)
					positions := b.keyColumn(op.Int64, keys...)
					firstColumns := alloc.Whole(rows, 2) // which fit in the budget
					added, put := AddToRows(Ref(x), positions, Ref(values)), PutRows(Ref(x), positions, Ref(values))
					b.check(b.eval(Slice(Ref(b.eval(added)), firstColumns)), scatteredOnto(byRow, false, 2, keys, byRow))
					b.check(b.eval(Slice(Ref(b.eval(put)), firstColumns)), scatteredOnto(byRow, true, 2, keys, byRow))
				}
			})
		})
	}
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
	const n = 6_000_000
	column := Shape{Rows: n, Cols: 1}
	onRanks(t, 3, Config{Device: "host"}, func(b bench) {
		sums := b.eval(AddToRows(Fill(op.Of[float32](0), column), Fill(op.Of[int64](1), column), Const(op.Of[float32](0.1))))
		got, err := b.Get(sums, 1, 0)
		b.must(err)
		if want := n * float64(float32(0.1)); math.Abs(got.Float64()/want-1) > 1e-6 {
			b.Errorf("%d tenths make %v, want %v", n, got, want)
		}
	})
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
