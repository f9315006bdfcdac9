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

// The lists grow and shrink, so that the table is sometimes too small for one and sometimes larger than it needs.
func TestAFinderForgetsItsEarlierLists(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var finder Finder
	for _, n := range []int64{5, 30_000, 0, 2000, 1 << 40, 1} {
		positions := make([]int64, random.IntN(20_000))
		var want []int64
		seen := map[int64]bool{}
		for i := range positions {
			position := random.Int64N(n + 1) // which may be out of range
			if position < n && !seen[position] {
				want = append(want, position)
			}
			positions[i], seen[position] = position, true
		}
		places := slices.Clone(positions)
		if got := finder.Distinct(places, int(n)); !slices.Equal(got, want) {
			t.Fatalf("below %d: found %d positions, want %d in the order of the list", n, len(got), len(want))
		}
		for i, place := range places {
			if outside := positions[i] == n; outside != (place == -1) || !outside && want[place] != positions[i] {
				t.Fatalf("below %d: position %d has place %d", n, positions[i], place)
			}
		}
	}
}
