package numbering

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/prefetch"
)

// A Table is a hash table in memory that its maker provides. An entry is a key, or 0 if it is
// free, and perhaps a value. Its user fills the entries, and must leave one free.
type Table[W uint32 | uint64] struct {
	words   []W
	width   int // of an entry
	entries uint64
}

// NewTable returns a table in words that are all 0. Each entry takes so many.
func NewTable[W uint32 | uint64](words []W, width int) *Table[W] {
	return &Table[W]{words: words, width: width, entries: uint64(len(words) / width)}
}

// CopyTo enters all the keys and values in another table of the same width.
func (t *Table[W]) CopyTo(other *Table[W]) {
	for rest := t.words; len(rest) > 0; rest = rest[t.width:] {
		if key := rest[0]; key != 0 {
			copy(other.Find(key), rest[:t.width])
		}
	}
}

// home returns the entry at which the search for a key starts.
func (t *Table[W]) home(key W) uint64 { return Hash(uint64(key), t.entries) }

// Hash returns a number below n for a key. One multiplication would do for most keys, but would
// crowd those whose stride is near a multiple of a Fibonacci number.
func Hash(key, n uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15 // as a fraction of 2⁶⁴
	key *= goldenRatio
	key ^= key >> 32
	i, _ := bits.Mul64(key*goldenRatio, n)
	return i
}

// Warm brings the entries of some keys into the cache. Its misses overlap, as those of Find
// cannot, because of its branches.
func (t *Table[W]) Warm(keys []W) {
	var homes [256]unsafe.Pointer
	for batch := range slices.Chunk(keys, len(homes)) {
		for i, key := range batch {
			homes[i] = unsafe.Pointer(&t.words[int(t.home(key))*t.width])
		}
		prefetch.All(homes[:len(batch)])
	}
}

// Find returns the memory from a key's entry on, or from the free one in which it belongs.
func (t *Table[W]) Find(key W) []W {
	i := t.home(key)
	for {
		entry := t.words[int(i)*t.width:]
		if entry[0] == key || entry[0] == 0 {
			return entry
		}
		i++
		if i == t.entries {
			i = 0
		}
	}
}
