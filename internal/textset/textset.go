// Package textset numbers strings in the order in which they first appear.
//
// A map[string]int does the same, but takes several times as long for a column of a million
// different names: it allocates each one, and the collector must follow all its entries.
package textset

import (
	"hash/maphash"
	"math"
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

// find returns the slot that has a string, or else a free one that is ready to take it.
func (s *Set) find(text string) *slot {
	if len(s.texts) == len(s.slots)/2 {
		s.grow()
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

// grow doubles the room.
func (s *Set) grow() {
	if s.slots == nil {
		s.seed = maphash.MakeSeed()
	}
	size := max(2*len(s.slots), 8)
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
