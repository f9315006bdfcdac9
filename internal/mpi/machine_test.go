package mpi

import (
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

func TestRanksShareOnlyTheCoresThatTheyHaveInCommon(t *testing.T) {
	all := []place{{"a", []int{0, 1, 2, 3}}, {"b", []int{0, 1, 2, 3}}, {"a", []int{4, 5, 6, 7}}, {"a", []int{0, 1, 2, 3}}, {"c", nil}, {"c", nil}}
	for rank, want := range []ranks.Seat{
		{Neighbour: 0, Neighbours: 3, Threads: 2}, {Neighbour: 0, Neighbours: 1, Threads: 4}, {Neighbour: 1, Neighbours: 3, Threads: 4},
		{Neighbour: 2, Neighbours: 3, Threads: 2}, {Neighbour: 0, Neighbours: 2, Threads: 2}, {Neighbour: 1, Neighbours: 2, Threads: 2},
	} {
		want.Rank, want.Ranks = rank, len(all)
		if got := seatAmong(all, ranks.Seat{Rank: rank, Ranks: len(all)}, 4); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
