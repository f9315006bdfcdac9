package kernels_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// These ranks and values are just enough for the ranks to divide the twister's words among them.
const surveyingRanks, surveyedValues = 6, 5_000_000

// digest returns a sum of a column's integers, which depends on their order.
func (b bench) digest(x *Expr) op.Scalar {
	weights := Map(op.Add, Index(op.PerRow, x.Shape()), Const(op.Of[int64](1)))
	return b.values(Reduce(op.Add, op.All, Map(op.Mul, x, weights)))[0]
}

// The first limit has half of the words rejected, and the second takes two for a try.
func TestRanksThatDivideTheWordsDrawTheSampleOfOneProcess(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes too long on an emulator")
	}
	t.Parallel()
	alone := bench{t, enginetest.Open(t, Config{Device: "host"})}
	for _, limit := range []int64{1<<31 + 2*surveyedValues, 1<<32 + 2*surveyedValues} {
		want := alone.digest(Sample(op.Of(limit), surveyedValues, false, 7))
		onRanks(t, surveyingRanks, Config{Device: "host"}, func(b bench) {
			if got := b.digest(Sample(op.Of(limit), surveyedValues, false, 7)); got != want {
				b.Errorf("below %d, the sample's digest is %v, want %v", limit, got, want)
			}
		})
	}
}

// A survey asks several hundred times whether it is cancelled, and the rounds ask once each.
func TestARankThatIsCancelledAmidASampleStopsThemAll(t *testing.T) {
	const fewMessages = 300 // A whole sample takes over 400.
	for name, c := range map[string]struct {
		sample    *Expr
		questions int64
	}{
		"survey":            {Sample(op.Of[int64](1<<31+2*surveyedValues), surveyedValues, false, 7), 50},
		"round of integers": {Sample(op.Of[int64](1<<18), 1<<18, false, 7), 5},
		"round of floats":   {Sample(op.Of(1.0), 1<<22, false, 7), 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onRanks(t, surveyingRanks, Config{Device: "host"}, func(b bench) {
				ctx := b.Context()
				if b.World().Rank() == 2 {
					ctx = testenv.NewCountdown(c.questions)
				}
				if err := b.Eval(ctx, []Job{{Expr: c.sample}}); !errors.Is(err, context.Canceled) {
					b.Errorf("got the error %v, want %v", err, context.Canceled)
				}
				if sent := b.Report().Ranks[0].MessagesSent; sent > fewMessages {
					b.Errorf("%d messages were sent", sent)
				}
			})
		})
	}
}

// BenchmarkSampleOnRanks shows how the work of a rank falls with their number, even beyond the cores of
// this machine. With -cpu 1 the ranks take turns on one core, and none spends time waiting.
func BenchmarkSampleOnRanks(b *testing.B) {
	const values = 1 << 27
	for _, limit := range []int64{values, 3e9, 1e12} {
		for _, n := range []int{1, 4, 16, 64, 256} {
			b.Run(fmt.Sprint("limit=", limit, "/ranks=", n), func(b *testing.B) {
				rankstest.Each(b, n, func(g *ranks.Group) {
					rank := bench{b, enginetest.Open(b, Config{Device: "host", World: (*World)(g), HostMemory: 16 << 30 / n})}
					for range b.N {
						rank.eval(Sample(op.Of(limit), values, false, 7)).Close()
					}
				})
				b.ReportMetric(b.Elapsed().Seconds()*1e3/float64(b.N*n), "ms/rank")
			})
		}
	}
}
