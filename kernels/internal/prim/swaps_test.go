package prim

import (
	"math/rand/v2"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The limits lie around those at which words are passed over in another way. Near 2²⁷ one word in 32 is rejected.
// At a half and a third of 2³², the share of words that are rejected jumps.
func TestADrawerThatPassesOverStepsDrawsAsOneThatTakesEach(t *testing.T) {
	const steps, seed = 50_000, 7
	source := rand.New(rand.NewPCG(1, 2))
	for _, limit := range []uint64{steps, 1<<20 + steps/2, 3e6, 1e8, 1<<27 + steps/2, 1<<32/3 + steps/2, 1<<31 + steps/2, 3e9, 1<<32 + steps/2, 1e12} {
		plain, want := newTwister(isa.Portable, seed), make([]uint64, steps)
		for step := range uint64(steps) {
			want[step] = step + plain.upTo(limit-1-step)
		}
		for _, level := range isa.Levels() {
			drawer, got := Sampling{op.Of(int64(limit)), seed}.Drawer(level, nil), make([]uint64, 3)
			for first := 0; first+len(got) <= steps; first += len(got) + source.IntN(1500) {
				drawer(got, first)
				for i, position := range got {
					if position != want[first+i] {
						t.Fatalf("on %v, step %d below %d draws %d, want %d", level, first+i, limit, position, want[first+i])
					}
				}
			}
		}
	}
}
