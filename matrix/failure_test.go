package matrix_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/matrix"
)

func TestEachCallOfTheDeviceFailsInTurn(t *testing.T) {
	for _, budget := range []int{0, 12 << 10} {
		for n, failed := 1, true; failed; n++ {
			t.Run(fmt.Sprintf("budget=%d/call=%d", budget, n), func(t *testing.T) {
				failed = false
				r := newRig(t, matrix.Config{Device: "fake", DeviceMemory: budget})
				x, y := r.patterned(70, 10), must(r.patterned(70, 10).Neg().Eval())
				out := must(matrix.New[float64](10, 10, r.Runtime))
				program := func() error {
					centred, err := x.Sub(y.Max(matrix.PerCol)).Eval()
					if err == nil {
						err = out.Assign(centred.Transpose().MatMul(y).CumSum())
					}
					if err == nil {
						_, err = out.Values()
					}
					return errors.Join(err, centred.Close())
				}
				r.fake.Fail(n)
				due := r.fake.Calls() + n
				err := program()
				if failed = r.fake.Calls() >= due; failed != errors.Is(err, alloctest.ErrInjected) {
					t.Fatalf("the failure was due: %v; the error is %v", failed, err)
				}
				r.fake.Fail(0)
				r.check(x, pattern)
				r.check(y, func(i, j int) float64 { return -pattern(i, j) })
				r.must(program())
				r.check(out, func(i, j int) (sum float64) {
					for k := range 70 * (i + 1) {
						sum -= (pattern(k%70, k/70) - 4) * pattern(k%70, j)
					}
					return sum
				})
			})
		}
	}
}

func TestALostDeviceGivesErrorsAndNeverOldValues(t *testing.T) {
	r := newRig(t, matrix.Config{Device: "fake"})
	m := r.patterned(10, 10)
	top := must(m.View(0, 5, 0, 10))
	r.must(top.Assign(top.Shift(1)))
	r.fake.Lose()
	for range 2 {
		if v, err := m.Get(0, 0); !errors.Is(err, matrix.ErrLost) {
			t.Errorf("read %v, %v from a lost device", v, err)
		}
	}
	r.check(must(m.View(5, 10, 0, 10)), func(i, j int) float64 { return pattern(i+5, j) })
}

func TestGoroutinesShareARuntime(t *testing.T) {
	for _, budget := range []int{0, 128 << 10} {
		each(t, []string{"host", "fake", "vulkan", "cuda"}, matrix.Config{DeviceMemory: budget}, func(r rig) {
			shared, results := r.patterned(120, 30), must(matrix.New[float64](8, 10, r.Runtime))
			var workers sync.WaitGroup
			for i := range 8 {
				workers.Go(func() {
					for j := range 10 {
						scope := matrix.NewScope(context.Background(), r.Runtime)
						own := must(shared.Clone(scope))
						err := errors.Join(own.Set(i, j, pattern(i, j)+float64(i*j)),
							must(results.View(i, i+1, j, j+1, scope)).Assign(own.Sub(shared).Sum(matrix.All)), scope.Close())
						if err != nil || shared.At(i, j) != pattern(i, j) {
							r.Errorf("the shared matrix has changed, or %v", err)
						}
					}
				})
			}
			workers.Wait()
			r.check(results, func(i, j int) float64 { return float64(i * j) })
		})
	}
}

func TestABadPositionFailsItsOwnCallAlone(t *testing.T) {
	onAll(t, func(r rig) {
		x := r.of(2, 10, 20)
		var workers sync.WaitGroup
		for position := range int64(3) {
			workers.Go(func() {
				for range 50 {
					got, err := x.TakeRows(matrix.Const(position)).Eval()
					if errors.Is(err, matrix.ErrRange) != (position == 2) || err == nil && got.At(0, 0) != float64(10+10*position) {
						r.Errorf("at position %d: %v, %v", position, got, err)
					}
				}
			})
		}
		workers.Wait()
	})
}

func TestBorrowingNests(t *testing.T) {
	r := newRig(t, matrix.Config{Device: "host"})
	m := r.of(2, 1, 2)
	old, top, bottom := must(m.Rows(1, 2).Eval()), must(m.View(0, 1, 0, 1)), must(m.View(1, 2, 0, 1))
	r.must(top.Access(matrix.ReadWrite, func(a matrix.Cells[float64]) error {
		return old.Access(matrix.Read, func(b matrix.Cells[float64]) error {
			return bottom.Access(matrix.Write, func(c matrix.Cells[float64]) error {
				c.Data[0] = 7
				a.Data[0] += b.Data[0]
				return nil
			})
		})
	}))
	r.expect(m, 3, 7)
	r.expect(old, 2)
}

func TestAnOuterScopeCancelsRunningWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	inner := matrix.NewScope(context.Background(), matrix.NewScope(ctx))
	_, err := must(matrix.New[float64](1000, 100, inner)).Apply(func(v float64) float64 { cancel(); return v })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCancellingStopsLongWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	kernels := 0
	r := newRig(t, matrix.Config{Device: "fake", DeviceMemory: 32 << 10, Observe: func(e alloc.Event) {
		if e.Kind == "kernel" {
			kernels++
			cancel()
		}
	}})
	x := r.patterned(1000, 100)
	if _, err := x.Exp().Eval(matrix.NewScope(ctx, r.Runtime)); !errors.Is(err, context.Canceled) || kernels > 2 {
		t.Errorf("got %v after %d kernels", err, kernels)
	}
	r.check(x, pattern)
}

func TestErrorsNameTheirCause(t *testing.T) {
	r := newRig(t, matrix.Config{Device: "host"})
	a, ints := r.patterned(2, 3), matrix.Full[int32](2, 2, 1)
	second := func(_ any, err error) error { return err }
	var unmade dense
	for _, c := range []struct {
		err, want error
		text      string
	}{
		{a.MatMul(a).Exp().Sum(matrix.All).Err(), matrix.ErrShape, "multiply 2x3 by 2x3"},
		{a.Add(a.Transpose()).Err(), matrix.ErrShape, "add 2x3 and 3x2"},
		{a.Dot(a.Rows(0, 1)).Err(), matrix.ErrShape, "dot 2x3 and 1x3"},
		{a.Assign(a.Transpose()), matrix.ErrShape, "assign 3x2 to 2x3"},
		{second(a.Value()), matrix.ErrShape, "2x3"},
		{second(a.Stack(a.Transpose())), matrix.ErrShape, "stack 2x3 and 3x2"},
		{second(matrix.FromRows([][]float64{{1}, {2, 3}})), matrix.ErrShape, "row 1"},
		{second(matrix.FromSlice(2, 2, []float64{1})), matrix.ErrShape, "2x2"},
		{second(a.Det()), matrix.ErrShape, "not square"},
		{ints.Exp().Err(), matrix.ErrType, "exp int32"},
		{ints.Mean(matrix.All).Err(), matrix.ErrType, "mean of int32"},
		{a.Rows(1, 3).Err(), matrix.ErrRange, "[1:3, 0:3] of a 2x3"},
		{second(a.Get(2, 0)), matrix.ErrRange, "2x3"},
		{second(matrix.New[float64](-1, 2)), matrix.ErrRange, "-1x2"},
		{second(a.TakeRows(matrix.Const[int64](2)).Eval()), matrix.ErrRange, "position"},
		{second(matrix.Wrap(matrix.Cells[float64]{Rows: 2, Cols: 2, Data: []float64{1, 2, 3}})), matrix.ErrRange, "wrap"},
		{second(matrix.Full(2, 2, 1.0).Inverse()), matrix.ErrSingular, "solve"},
		{second(r.of(3, .1, .2, .3, .4, .5, .6, .7, .8, .9).Inverse()), matrix.ErrSingular, "condition number"},
		{second(a.Inverse()), matrix.ErrShape, "invert 2x3"},
		{a.ArgMax(matrix.All).Err(), matrix.ErrRange, "PerRow or PerCol"},
		{second(a.Acquire(nil, matrix.Read)), matrix.ErrNoDevice, "nil"},
		{second(matrix.Rand(1, 1, -math.MaxFloat64, math.MaxFloat64, 1)), matrix.ErrRange, "finite"},
		{second(matrix.Seq(1, 2, 0.0)), matrix.ErrRange, "step"},
		{second(matrix.Window[int32]{}.MaxPool(ints)), matrix.ErrType, "floats"},
		{second(matrix.Window[float64]{}.MaxPool(a)), matrix.ErrShape, "window"},
		{second(matrix.Full(2, 2, -1.0).Cholesky()), matrix.ErrDomain, "positive definite"},
		{second(a.Neg().Reshape(1, 6).MatMul(unmade).Eval()), matrix.ErrClosed, "nil"},
		{unmade.Assign(a), matrix.ErrClosed, "nil"},
		{second(expr{}.Eval()), matrix.ErrClosed, "never made"},
		{second(matrix.New[float64](1, 1, matrix.On("abacus"))), matrix.ErrNoDevice, "abacus"},
		{second(matrix.FromFunc(1<<24, 1<<24, pattern)), matrix.ErrNoMemory, "host"},
	} {
		if !errors.Is(c.err, c.want) || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("got %v, want %q and %q", c.err, c.want, c.text)
		}
	}
}
