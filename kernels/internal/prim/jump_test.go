package prim

import (
	"testing"

	"gonum.org/v1/gonum/mathext/prng"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
)

func TestJumpingAndPassingLandWhereStepsDo(t *testing.T) {
	for name, move := range map[string]func(*twister, int){"jumping": (*twister).jump, "passing": (*twister).pass} {
		for _, n := range []int{0, 1, 623, 624, 625, 2 * 624, batchWords - 1, batchWords, batchWords + 1, 2 * batchWords, stateBits - 1, stateBits, 100_001, 3_000_000} {
			stepped := prng.NewMT19937()
			stepped.Seed(7)
			moved := newTwister(isa.Level(0), 7)
			const drawn = 2*batchWords + 5 // so the second move begins amid a batch
			for moves := 1; moves <= 2; moves++ {
				for range n {
					stepped.Uint32()
				}
				move(moved, n)
				for i := range drawn {
					if got, want := moved.word(), stepped.Uint32(); got != want {
						t.Fatalf("output %d after %s over %d: got %#x, want %#x", i, name, n, got, want)
					}
				}
				if got, want := moved.position(), moves*(n+drawn); got != want {
					t.Fatalf("after %s over %d, the position is %d, want %d", name, n, got, want)
				}
			}
		}
	}
}

func BenchmarkJump(b *testing.B) {
	for b.Loop() {
		newTwister(isa.Level(0), 7).jump(1e12)
	}
}
