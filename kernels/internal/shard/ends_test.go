package shard

import (
	"math"
	"slices"
	"testing"
)

func TestEachRowIsFoundOnTheRankThatHasIt(t *testing.T) {
	for _, e := range []ends{{0, 0}, {0, 5}, {0, 0, 0, 1}, {0, 1, 1, 1, 2}, {0, 3, 6, 10}, {0, 90, 91, 91, 100}, {0, 1 << 40, 1 << 41, 1 << 62}} {
		rows := []int64{math.MinInt64, math.MaxInt64}
		for _, end := range e {
			rows = append(rows, int64(end-1), int64(end), int64(end+1), int64(end/2))
		}
		owners := make([]int, len(rows))
		e.findOwners(owners, rows)
		for i, row := range rows {
			want := max(slices.IndexFunc(e, func(end int) bool { return int64(end) > row })-1, -1)
			if owners[i] != want {
				t.Errorf("with the ends %v, row %d is on rank %d, want %d", e, row, owners[i], want)
			}
		}
	}
}
