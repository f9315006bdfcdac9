package kernels_test

import (
	"errors"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// failsAt checks that some work has failed at a site, or for 0 that it has not.
func (b bench) failsAt(want Site, err error) {
	b.Helper()
	if err == nil {
		err = b.Check()
	}
	var got Site
	if cell, ok := errors.AsType[*CellError](err); ok {
		got = cell.Site
	} else {
		b.must(err)
	}
	if got != want {
		b.Errorf("got %v at site %d, want site %d", err, got, want)
	}
}

func minus(x *Expr, n float64) *Expr { return Map(op.Sub, x, Const(op.Of(n))) }

// The budget cuts the rows into batches. Each faulty expression is met sooner than those before it in
// the list: in an earlier step, or in an earlier row.
func TestChecksFailInTheirOrder(t *testing.T) {
	const rows = 2000
	enginetest.Each(t, testenv.Devices(), Config{Strict: true, DeviceMemory: 64 << 10}, func(t *testing.T, e *Engine) {
		b := bench{t, e}
		x := Ref(b.array(op.Float64, rows, 4, func(i, _ int) float64 { return float64(rows - i) }))
		last := Map(op.Sqrt, minus(x, 2)).From(3)
		faulty := []*Expr{
			Cholesky(Map(op.Neg, Reduce(op.Add, op.All, Scan(op.Add, x)))).From(1),
			Map(op.Ln, Map(op.Sub, x, Mean(op.All, x))).From(2),
			last,
			Map(op.Ln, minus(x, 2*rows)).From(4),
		}
		for first := range faulty {
			jobs := []Job{{Expr: Map(op.Asin, x).From(9)}}
			for _, x := range faulty[first:] {
				jobs = append(jobs, Job{Expr: x, CheckOnly: true})
			}
			b.failsAt(Site(first+1), b.Eval(t.Context(), jobs))
			jobs[0].Result.Close()
		}
		jobs := []Job{{Expr: Slice(last, alloc.Whole(1, 1))}, {Expr: last, CheckOnly: true}}
		b.failsAt(3, b.Eval(t.Context(), jobs))
		jobs[0].Result.Close()
		b.failsAt(0, b.Eval(t.Context(), []Job{{Expr: Map(op.Ln, x).From(5), CheckOnly: true}}))
	})
}

// So many cells make a pipeline hot, and its operations one chain.
func TestChecksKeepTheirOrderWithinAChain(t *testing.T) {
	const rows = 1 << 19
	b := bench{t, enginetest.Open(t, Config{Device: "host", Strict: true})}
	x := Ref(b.array(op.Float64, rows, 1, func(i, _ int) float64 { return float64(rows - i) }))
	first, second := Map(op.Sqrt, minus(x, 2)).From(1), Map(op.Sqrt, Map(op.Neg, x)).From(2)
	b.failsAt(1, b.Eval(t.Context(), []Job{{Expr: Map(op.Add, second, first)}, {Expr: first, CheckOnly: true}}))
}

// The second check fails a turn before the first does.
func TestTheChecksOfAnEarlierTurnComeFirst(t *testing.T) {
	enginetest.Each(t, testenv.Devices(), Config{Strict: true}, func(t *testing.T, e *Engine) {
		b := bench{t, e}
		x := b.array(op.Float64, 3, 1, constant(10.5))
		turn := []Job{
			{Expr: Map(op.Sqrt, Ref(x)).From(1), CheckOnly: true},
			{Expr: Map(op.Ln, minus(Ref(x), 1)).From(2), CheckOnly: true},
			{Expr: minus(Ref(x), 1), Into: x},
		}
		b.failsAt(0, b.Repeat(t.Context(), 4, turn))
		b.check(x, constant(6.5))
		b.failsAt(2, b.Repeat(t.Context(), 20, turn))
	})
}

func TestOnlySomeExpressionsMayFail(t *testing.T) {
	x, k := Index(op.PerRow, Shape{Rows: 3, Cols: 1}), Const(op.Of[int64](7))
	f := Cast(x, op.Float64)
	for i, c := range []struct {
		x    *Expr
		want bool
	}{
		{Map(op.Div, f, f), false}, {Map(op.Mod, x, k), false}, {Map(op.Sqrt, Map(op.Abs, f)), false},
		{Map(op.Div, k, x), true}, {Reduce(op.Add, op.All, Map(op.Ln, f)), true},
		{TakeRows(f, x), false}, {TakeRows(f, Map(op.Add, x, k)), true},
	} {
		if got := Sealed(sealed.Key{}).MayFail(c.x); got != c.want {
			t.Errorf("case %d: got %v", i, got)
		}
	}
}
