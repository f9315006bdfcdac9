package numbering

import (
	"cmp"
	"slices"
)

// Renumber returns the different positions that are less than n, in rising order, and replaces each
// position by its place among those. One that is out of range becomes -1.
func Renumber(positions []int64, n int) (different []int) {
	type use struct{ position, by int }
	uses := make([]use, 0, len(positions))
	for i, position := range positions {
		positions[i] = -1
		if 0 <= position && position < int64(n) {
			uses = append(uses, use{int(position), i})
		}
	}
	slices.SortFunc(uses, func(a, b use) int { return cmp.Compare(a.position, b.position) })
	for i, u := range uses {
		if i == 0 || u.position != uses[i-1].position {
			different = append(different, u.position)
		}
		positions[u.by] = int64(len(different) - 1)
	}
	return different
}
