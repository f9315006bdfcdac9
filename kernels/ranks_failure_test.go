package kernels_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
)

// The GPU of the last rank fails, at one point of the work after another. Every rank must report that,
// and not what has come of the missing cells, such as a singular matrix.
func TestAFailureAtAnyPointIsTheErrorOfAllTheRanks(t *testing.T) {
	const n, rows, mostPoints = 3, 40, 20
	for _, one := range dividedCases() {
		t.Run(one.name, func(t *testing.T) {
			t.Parallel()
			rankstest.Run(t, n, func(t *testing.T, g *ranks.Group) {
				fakes := enginetest.Descriptors(t, "fake")
				gpu := fakes[0].(*alloctest.Fake)
				b := bench{t, enginetest.Open(t, Config{Device: "fake", Descriptors: fakes, World: (*World)(g), ShardAbove: 100})}
				want, failure := one.outcome(b, 1, rows)
				if failure != "" {
					t.Skip("the case fails by itself:", failure)
				}
				calls, err := g.Everyones(uint64(gpu.Calls()))
				b.must(err)
				for nth, last := 1, int(calls[n-1]); nth <= last; nth += last/mostPoints + 1 {
					jobs := one.jobs(b, 1, rows)
					if g.Seat().Rank == n-1 {
						gpu.Fail(nth)
					}
					err := b.Eval(b.Context(), jobs)
					gpu.Fail(0)
					if err != nil && !errors.Is(err, alloctest.ErrInjected) {
						t.Errorf("with call %d failing: %v", nth, err)
					}
					if err == nil && !slices.EqualFunc(b.resultCells(jobs), want, same) {
						t.Errorf("with call %d failing, the cells are wrong", nth)
					}
				}
			})
		})
	}
}
