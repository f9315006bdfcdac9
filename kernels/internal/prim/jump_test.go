package prim

import (
	"testing"

	"gonum.org/v1/gonum/mathext/prng"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
)

func TestAJumpLandsWhereStepsDo(t *testing.T) {
	for _, n := range []int{0, 1, 623, 624, stateBits - 1, stateBits, 100_001, 3_000_000} {
		stepped := prng.NewMT19937()
		stepped.Seed(7)
		for range n {
			stepped.Uint32()
		}
		jumped := newTwister(isa.Level(0), 7)
		jumped.jump(n)
		for i := range 2 * stateWords {
			if got, want := jumped.word(), stepped.Uint32(); got != want {
				t.Fatalf("output %d after a jump of %d: got %#x, want %#x", i, n, got, want)
			}
		}
	}
}

func BenchmarkJump(b *testing.B) {
	for b.Loop() {
		newTwister(isa.Level(0), 7).jump(1e12)
	}
}
