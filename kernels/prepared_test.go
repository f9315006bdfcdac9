package kernels_test

import (
	"errors"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Eval lets the result of a bind share the rows of its first part. Prepare must not do
// that, because those rows would then never be assigned again.
func TestAPreparedBindReadsItsFirstPartAtEveryRun(t *testing.T) {
	const rows, cols = 1000, 8
	b := bench{t, enginetest.Open(t, Config{})}
	top, bottom := b.array(op.Float64, rows, cols, constant(1)), b.array(op.Float64, 1, cols, constant(9))
	whole, jobs, err := Bind(op.PerCol, Ref(top), Ref(bottom))
	b.keep(whole, err)
	for _, job := range jobs {
		b.Cleanup(job.Into.Close)
	}
	prepared, err := b.Prepare(jobs)
	b.must(err)
	for _, v := range []float64{2, 3} {
		b.write(top, constant(v))
		b.must(prepared.Run(t.Context()))
		b.check(whole, func(i, _ int) float64 {
			if i == rows {
				return 9
			}
			return v
		})
	}
}

// Whichever call of the device fails, Repeat gives that error or the right values, and leaks nothing.
func TestRepeatSurvivesAFailureMidway(t *testing.T) {
	const times = 4
	for nth := 1; ; nth++ {
		gpu := alloctest.NewFake("gpu", 1<<30)
		b := bench{t, enginetest.Open(t, Config{Device: "gpu", Descriptors: []alloc.IAllocationDescriptor{gpu}})}
		x, step := b.array(op.Float64, 3, 1, constant(0)), b.array(op.Float64, 3, 1, constant(2))
		gpu.Fail(nth)
		err := b.Repeat(t.Context(), times, []Job{{Expr: Map(op.Add, Reverse(Ref(x)), Ref(step)), Into: x}})
		gpu.Fail(0)
		b.check(step, constant(2))
		if err == nil {
			b.check(x, constant(2*times))
			return
		}
		if !errors.Is(err, alloctest.ErrInjected) {
			t.Fatalf("with call %d failing: %v", nth, err)
		}
	}
}

func TestRepeatWhileStopsAtItsFlag(t *testing.T) {
	onEveryDevice(t, Config{}, func(b bench) {
		x, flag := b.array(op.Float64, 3, 1, constant(0)), b.array(op.Int64, 1, 1, constant(1))
		count := []Job{{Expr: Map(op.Add, Reverse(Ref(x)), Const(op.Of(1.0))), Into: x}}
		test := []Job{{Expr: Cast(Map(op.Lt, Reduce(op.Add, op.All, Ref(x)), Const(op.Of(3*40.0))), op.Int64), Into: flag}}
		total := 0
		for _, c := range []struct{ most, want int }{{0, 0}, {2, 2}, {10, 10}, {1000, 28}, {1000, 0}} {
			done, err := b.RepeatWhile(b.Context(), flag, c.most, count, test)
			b.must(err)
			if done != c.want {
				b.Errorf("did %d of %d turns, and not %d", done, c.most, c.want)
			}
			total += c.want
			b.check(x, constant(float64(total)))
		}

		// A flag that no job writes never changes.
		b.write(flag, constant(-1))
		if done, err := b.RepeatWhile(b.Context(), flag, 5, count); done != 5 || err != nil {
			b.Errorf("did %d of 5 turns, with the error %v", done, err)
		}
		b.check(x, constant(45))

		for want, flag := range map[error]*Array{alloc.ErrClosed: nil, ErrShape: x, ErrType: b.array(op.Float64, 1, 1, constant(1))} {
			if _, err := b.RepeatWhile(b.Context(), flag, 5, count); !errors.Is(err, want) {
				b.Errorf("got %v, want %v", err, want)
			}
		}
	})
}
