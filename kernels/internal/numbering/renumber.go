package numbering

import (
	"cmp"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/reuse"
)

// A Finder finds the different positions in one list after another, and reuses its memory. The zero Finder is ready.
type Finder struct {
	different []int64

	// A hash table of their places plus 1. Unlike a [Table] it has no keys, so it can stay in the cache
	// although it is mostly empty. A search then nearly always ends at its first entry, as the processor expects.
	table []uint32
}

// Distinct returns the different positions that are less than n, in the order in which they first come. It
// replaces each position by its place among those. One that is out of range becomes -1. The next call overwrites the result.
func (f *Finder) Distinct(positions []int64, n int) []int64 {
	const leastRoom, growth = 1 << 10, 4
	most := min(len(positions), n)
	room := min(most, max(leastRoom, 2*len(f.different))) // A list is likely to resemble the last.
	f.different = f.different[:0]
	for len(positions) > 0 {
		f.makeRoom(room)
		positions = positions[f.number(positions, uint64(n), room):]
		room = min(growth*room, most)
	}
	return f.different
}

// makeRoom makes the table for so many positions, and enters those that have been found.
func (f *Finder) makeRoom(room int) {
	const entriesEach = 8
	f.table = reuse.Resized(f.table, entriesEach*room+1)
	clear(f.table)
	for place, position := range f.different {
		*entryOf(f.table, f.different, position) = uint32(place + 1)
	}
	f.different = slices.Grow(f.different, room-len(f.different))
}

// number does the work of Distinct up to a position for which there is no room, and returns how many it has replaced.
func (f *Finder) number(positions []int64, n uint64, room int) int {
	table, different, found := f.table, f.different[:room], len(f.different)
	defer func() { f.different = different[:found] }()
	for i, position := range positions {
		if uint64(position) >= n {
			positions[i] = -1
			continue
		}
		entry := entryOf(table, different, position)
		if *entry == 0 {
			if found == room {
				return i
			}
			different[found] = position
			found++
			*entry = uint32(found)
		}
		positions[i] = int64(*entry - 1)
	}
	return len(positions)
}

// entryOf returns that of a position, or the free one in which it belongs.
func entryOf(table []uint32, different []int64, position int64) *uint32 {
	i := Hash(uint64(position), uint64(len(table)))
	for table[i] != 0 && different[table[i]-1] != position {
		i++
		if i == uint64(len(table)) {
			i = 0
		}
	}
	return &table[i]
}

// Renumber is [Finder.Distinct] with the different positions in rising order.
func Renumber(positions []int64, n int) (different []int) {
	type first struct{ position, place int }
	var firsts []first
	for place, position := range new(Finder).Distinct(positions, n) {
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
