package shard

import (
	"math"
	"math/bits"
	"sort"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// ends divide some rows among the ranks. Rank q has those from ends[q] up to ends[q+1], which may be none.
type ends []int

// of returns the cells of a rank in a matrix of so many columns.
func (e ends) of(rank, cols int) alloc.Range {
	return alloc.Range{Row0: e[rank], Row1: e[rank+1], Col1: cols}
}

func (e ends) rows(rank int) int { return e[rank+1] - e[rank] }

// window returns the ends of the rows of r, counted from its first.
func (e ends) window(r alloc.Range) ends {
	within := make(ends, len(e))
	for i, end := range e {
		within[i] = intmath.Clamp(end-r.Row0, 0, r.Rows())
	}
	return within
}

// isBalanced reports whether no rank has much more than its part.
func (e ends) isBalanced() bool {
	ranks := len(e) - 1
	even := intmath.CeilDiv(e[ranks], ranks)
	for rank := range ranks {
		if e.rows(rank) > even+even/8+1 {
			return false
		}
	}
	return true
}

// accumulate replaces each count by its sum with those before it.
func accumulate(counts []int) {
	for i := 1; i < len(counts); i++ {
		counts[i] += counts[i-1]
	}
}

// findOwners sets the rank that has each of some rows, or -1 if it is out of range. It first
// guesses that the ends are even, since a search mispredicts its branches.
func (e ends) findOwners(owners []int, rows []int64) {
	ranks, total := uint64(len(e)-1), uint64(e[len(e)-1])
	ranksPerRow := math.MaxUint64 / max(total, ranks) * ranks // as a fraction of 2⁶⁴
	owners = owners[:len(rows)]
	for i, row := range rows {
		guess, _ := bits.Mul64(uint64(row), ranksPerRow)
		switch {
		case uint64(row) >= total:
			owners[i] = -1
		case e[guess] <= int(row) && int(row) < e[guess+1]:
			owners[i] = int(guess)
		default:
			owners[i] = sort.SearchInts(e, int(row)+1) - 1
		}
	}
}
