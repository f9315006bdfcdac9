package numbering

import (
	"cmp"
	"slices"
)

// Distinct returns the different positions that are less than n, in the order in which they first come. It
// replaces each position by its place among those. One that is out of range becomes -1.
func Distinct(positions []int64, n int) (different []int64) {
	const width, growth = 2, 4 // An entry is a position plus 1, and its place.
	most := min(len(positions), n)
	room := min(most, 1<<10) // positions, which fill half of the table
	table := NewTable(make([]uint64, width*(2*room+1)), width)
	for i, position := range positions {
		if position < 0 || position >= int64(n) {
			positions[i] = -1
			continue
		}
		if len(different) == room && room < most {
			room = min(growth*room, most)
			larger := NewTable(make([]uint64, width*(2*room+1)), width)
			table.CopyTo(larger)
			table = larger
		}
		key := uint64(position) + 1
		entry := table.Find(key)
		if entry[0] == 0 {
			entry[0], entry[1] = key, uint64(len(different))
			different = append(different, position)
		}
		positions[i] = int64(entry[1])
	}
	return different
}

// Renumber is [Distinct] with the different positions in rising order.
func Renumber(positions []int64, n int) (different []int) {
	type first struct{ position, place int }
	var firsts []first
	for place, position := range Distinct(positions, n) {
		firsts = append(firsts, first{int(position), place})
	}
	slices.SortFunc(firsts, func(a, b first) int { return cmp.Compare(a.position, b.position) })
	moved := make([]int64, len(firsts))
	for i, f := range firsts {
		different, moved[f.place] = append(different, f.position), int64(i)
	}
	for i, place := range positions {
		if place >= 0 {
			positions[i] = moved[place]
		}
	}
	return different
}
