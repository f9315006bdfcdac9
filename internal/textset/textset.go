// Package textset numbers strings in the order in which they first appear.
//
// A map[string]int does the same, but takes several times as long for a column of a million
// different names: it allocates each one, and the collector must follow all its entries.
package textset

import (
	"hash/maphash"
	"math"
	"math/bits"
	"strings"
	"unsafe"
)

// Most is the number of strings that a set can hold.
const Most = math.MaxInt32

// A Set is strings, each with a number from 0. The zero Set is empty. It must not be copied.
type Set struct {
	texts []string
	seed  maphash.Seed
	slots []slot          // It is a power of 2 long, at most half full, and probed in order.
	block strings.Builder // The memory of the latest copies.
	read  uint32          // It keeps the compiler from dropping the loads of Prefetch.
}

type slot struct {
	hash  uint32
	count uint32 // It is the string's number plus 1, or 0 if the slot is free.
}

// Texts returns the strings by their numbers. The caller must not change the list.
func (s *Set) Texts() []string { return s.texts }

// Number returns the number of a string, which it adds if need be.
func (s *Set) Number(text string) int {
	place := s.find(text)
	if place.count == 0 {
		s.add(place, text)
	}
	return int(place.count - 1)
}

// NumberOfBytes is Number for text that it must not keep. It reports whether that was new.
func (s *Set) NumberOfBytes(text []byte) (number int, isNew bool) {
	place := s.find(unsafe.String(unsafe.SliceData(text), len(text)))
	isNew = place.count == 0
	if isNew {
		s.add(place, s.copyOf(text))
	}
	return int(place.count - 1), isNew
}

// Reserve makes room for so many more strings, which saves growing step by step.
func (s *Set) Reserve(more int) {
	if wanted := min(len(s.texts)+more, Most); wanted > len(s.slots)/2 {
		s.resize(2 << bits.Len(uint(wanted-1)))
	}
}

// Batch is the most strings that [Set.Prefetch] takes.
const Batch = 128

// Prefetch brings into the cache what numbering some strings will need. A large set
// would otherwise wait for memory once for each. String i is data[ends[i]:ends[i+1]].
func (s *Set) Prefetch(data []byte, ends []uint32) {
	const fitsTheCache = 1 << 15
	if len(s.slots) <= fitsTheCache {
		return
	}
	var buffer [Batch]uint32
	hashes := buffer[:len(ends)-1]
	for i := range hashes {
		hashes[i] = uint32(maphash.Bytes(s.seed, data[ends[i]:ends[i+1]]))
	}
	// These loads do not depend on each other, so they wait together.
	for _, hash := range hashes {
		s.read += s.slots[hash&uint32(len(s.slots)-1)].count
	}
}

// find returns the slot that has a string, or else a free one that is ready to take it.
func (s *Set) find(text string) *slot {
	if len(s.texts) == len(s.slots)/2 {
		s.resize(max(2*len(s.slots), 8))
	}
	hash := uint32(maphash.String(s.seed, text))
	for i := hash; ; i++ {
		place := &s.slots[i&uint32(len(s.slots)-1)]
		if place.count == 0 {
			place.hash = hash
			return place
		}
		if place.hash == hash && s.texts[place.count-1] == text {
			return place
		}
	}
}

func (s *Set) add(place *slot, text string) {
	if len(s.texts) == Most {
		panic("textset: too many strings")
	}
	s.texts = append(s.texts, text)
	place.count = uint32(len(s.texts))
}

// resize moves the strings to a larger number of slots, which is a power of 2.
func (s *Set) resize(size int) {
	if s.slots == nil {
		s.seed = maphash.MakeSeed()
	}
	old := s.slots
	s.slots = make([]slot, size)
	s.texts = append(make([]string, 0, size/2), s.texts...)
	mask := uint32(size - 1)
	for _, place := range old {
		if place.count == 0 {
			continue
		}
		i := place.hash
		for s.slots[i&mask].count != 0 {
			i++
		}
		s.slots[i&mask] = place
	}
}

// copyOf puts many short strings into one block of memory.
func (s *Set) copyOf(text []byte) string {
	const largestBlock = 1 << 16
	if s.block.Cap()-s.block.Len() < len(text) {
		size := max(min(2*s.block.Cap(), largestBlock), len(text))
		s.block.Reset()
		s.block.Grow(size)
	}
	start := s.block.Len()
	s.block.Write(text)
	return s.block.String()[start:]
}
