package matrix_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// These tests hold what the scheduler does for operations that are no pipelines.

func TestAnOperandOfTheHostsDoesNotTravel(t *testing.T) {
	onGPUs(t, func(r rig) {
		a := dominant[float64](r, 20, nil)
		r.moves(0, 0, func() {
			values, vectors, err := a.Transpose().EigenSym()
			r.must(err)
			if !mat.EqualApprox(compose(vectors, must(values.Values()), vectors), must(a.Eval()), 1e-12) {
				r.Errorf("the factors do not multiply back")
			}
			must(a.Scale(2).Shift(1).EigenvaluesSym())
		})
		if got := r.Report().HostFallbacks; !maps.Equal(got, map[string]int{"eigen": 2}) {
			r.Errorf("the fallbacks are %v", got)
		}
	})
}

func TestATransposedSystemGoesUpOnce(t *testing.T) {
	onGPUs(t, func(r rig) {
		const n = 20
		a := dominant[float64](r, n, map[[2]int]float64{{0, 1}: 3})
		var x dense
		r.moves(8*n*n, 0, func() { x = must(a.Transpose().Solve(a.Rows(0, 1).Transpose())) })
		r.near("the solution", x.Expr, n, 1, func(i, _ int) float64 { return truth(i == 0) })
	})
}

func TestSingularAtThePrecisionOfTheType(t *testing.T) {
	onAll(t, func(r rig) {
		b := must(matrix.FromSlice(3, 1, []float32{1, 0, 0}, r.Runtime))
		tenths := must(matrix.FromFunc(3, 3, func(i, j int) float32 { return float32(3*i+j+1) / 10 }, r.Runtime))
		if x, err := tenths.Solve(b); !errors.Is(err, matrix.ErrSingular) || x == nil {
			r.Errorf("float32: got %v, %v", x, err)
		}
		if _, err := r.of(3, 1, 2, 3, 4, 5, 6, 7, 8, 9).Solve(r.of(3, 1, 0, 0)); !errors.Is(err, matrix.ErrSingular) {
			r.Errorf("float64: got %v", err)
		}
		// Units that differ make the condition number large, and lose nothing.
		scaled := must(matrix.FromSlice(3, 3, []float32{2, 1e5, 0, 1e5, 2e10, 0, 0, 0, 1}, r.Runtime))
		if x, err := scaled.Solve(b); err != nil || math.Abs(float64(x.At(0, 0))-2.0/3) > 1e-6 {
			r.Errorf("scaled: got %v, %v", x, err)
		}
	})
}

func TestScansAndReshapesStreamThroughTheBudget(t *testing.T) {
	each(t, testenv.GPUs(), matrix.Config{DeviceMemory: 64 << 10}, func(r rig) {
		for _, cols := range []int{1, 7} {
			rows := 20_000 / cols
			sums := make([]float64, cols)
			r.check(must(r.patterned(rows, cols).CumSum().Eval()), func(i, j int) float64 {
				sums[j] += pattern(i, j)
				return sums[j]
			})
		}
		r.check(must(r.patterned(3000, 6).Shift(1).Reshape(9000, 2).Eval()), func(i, j int) float64 { return pattern(i/3, i%3*2+j) + 1 })
		r.check(must(r.patterned(9000, 2).Shift(1).Reshape(2000, 9).Eval()), func(i, j int) float64 { return pattern((i*9+j)/2, (i*9+j)%2) + 1 })

		// A primitive's result is read in its new shape, in batches that make whole rows of both.
		sorted := r.patterned(3000, 6).Sort(matrix.PerRow)
		cells := must(sorted.Values())
		thirds := sorted.Reshape(9000, 2)
		r.check(must(thirds.Sum(matrix.PerRow).Eval()), func(i, _ int) float64 { return cells[2*i] + cells[2*i+1] })
		r.check(must(thirds.Sub(thirds.Max(matrix.PerRow)).Reshape(3000, 6).Eval()), func(i, j int) float64 { return cells[i*6+j] - cells[i*6+j|1] })
		r.check(must(sorted.Reshape(2000, 9).Sum(matrix.All).Eval()), func(_, _ int) float64 { return patternSum(0, 3000, 0, 6) })
		if got := r.Report().HostFallbacks; len(got) > 0 {
			r.Errorf("the fallbacks are %v", got)
		}
	})
}

func checkSeq[T float32 | float64](r rig, from, to, step T) {
	r.Helper()
	var want []T
	for n, x := math.Ceil(math.Abs(float64((to-from)/step))), from; n >= 0; n, x = n-1, x+step {
		want = append(want, x)
	}
	if last := want[len(want)-1]; float64(last-to)*math.Copysign(1, float64(step)) > 1e-13 {
		want = want[:len(want)-1]
	}
	if got := must(must(matrix.Seq(from, to, step, r.Runtime)).Values()); !slices.Equal(got, want) {
		r.Errorf("from %v to %v by %v: %d cells that end in %v, want %d and %v", from, to, step, len(got), got[len(got)-1], len(want), want[len(want)-1])
	}
}

func TestSeqAddsRepeatedly(t *testing.T) {
	onAll(t, func(r rig) {
		for _, c := range [][3]float64{{0, 1000, 1}, {5, -20.3, -0.25}, {-3, 3, 1.5}} {
			checkSeq(r, c[0], c[1], c[2])
			checkSeq(r, float32(c[0]), float32(c[1]), float32(c[2]))
		}
		r.expect(matrix.Cast[float64](must(matrix.Seq[int32](7, -3, -4, r.Runtime))), 7, 3, -1)
		if got := r.Report().HostFallbacks; len(got) > 0 {
			r.Errorf("exact sequences left the device: %v", got)
		}
		for _, c := range [][3]float64{{0, 1, 0.1}, {-7.3, 900, 0.07}, {1<<24 - 4, 1<<24 + 8, 1}} {
			checkSeq(r, c[0], c[1], c[2])
			checkSeq(r, float32(c[0]), float32(c[1]), float32(c[2]))
		}
	})
}

func TestAPanicInApplyLeavesNothingLeased(t *testing.T) {
	onAll(t, func(r rig) {
		x := r.patterned(9, 9)
		func() {
			defer func() {
				if got := recover(); got != "mine" {
					r.Errorf("recovered %v", got)
				}
			}()
			must(x.Shift(1).Apply(func(float64) float64 { panic("mine") }))
		}()
		r.must(x.Close())
		for _, d := range r.Report().Devices {
			if d.LeakedBytes != 0 {
				r.Errorf("%d bytes leaked on %s", d.LeakedBytes, d.Name)
			}
		}
	})
}

func TestTooManyThreadsAreAnError(t *testing.T) {
	if _, err := matrix.Open(matrix.Config{Threads: math.MaxInt}); !errors.Is(err, matrix.ErrRange) {
		t.Errorf("got %v", err)
	}
}

// manyJobs returns ways to run n jobs in one evaluation, each of which checks its result.
func manyJobs(r rig, n int) map[string]func() {
	var parts []matrix.Operand[float64]
	var assignments []matrix.Assignment
	var last dense
	for i := range n {
		last = r.of(1, float64(i))
		parts = append(parts, r.of(1, float64(i)))
		assignments = append(assignments, last.Becomes(parts[i].(dense).Shift(1)))
	}
	total := float64(n * (n - 1) / 2)
	return map[string]func(){
		"stack":   func() { r.expect(must(r.of(1, 0).Stack(parts...)).Sum(matrix.All), total) },
		"augment": func() { r.expect(must(r.of(1, 0).Augment(parts...)).Sum(matrix.All), total) },
		"together": func() {
			r.must(matrix.Together(assignments...))
			r.expect(last, float64(n))
		},
	}
}

func TestThousandsOfJobs(t *testing.T) {
	for _, run := range manyJobs(newRig(t, matrix.Config{Device: "host"}), 3000) {
		run()
	}
}

// The time for each job should not grow with their number. Each run plans afresh.
func BenchmarkManyJobs(b *testing.B) {
	for _, name := range []string{"stack", "augment", "together"} {
		for _, n := range []int{4000, 40_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					run := manyJobs(newRig(b, matrix.Config{Device: "host"}), n)[name]
					b.StartTimer()
					run()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/job")
			})
		}
	}
}
