package numbering

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEachPositionIsFoundAtItsNewNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 7, 1024, 1025, 30_000} {
		positions := make([]int64, 20_000)
		for i := range positions {
			positions[i] = random.Int64N(int64(n)+2) - 1
		}
		numbers := slices.Clone(positions)
		different := Renumber(numbers, n)
		if !slices.IsSorted(different) || len(slices.Compact(slices.Clone(different))) != len(different) {
			t.Fatalf("below %d: the positions do not rise", n)
		}
		for i, position := range positions {
			inRange := 0 <= position && position < int64(n)
			if inRange != (numbers[i] >= 0) || inRange && different[numbers[i]] != int(position) {
				t.Fatalf("below %d: position %d became %d", n, position, numbers[i])
			}
		}
	}
}
