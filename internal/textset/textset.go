// Package textset numbers strings in the order in which they first appear.
//
// A map[string]int does the same, but takes several times as long for a column of a million
// different names: it allocates each one, and the collector must follow all its entries.
package textset

import (
	"hash/maphash"
	"math"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/hugepage"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/prefetch"
)

// Most is the number of strings that a set can hold.
const Most = math.MaxInt32

// A Set is strings, each with a number from 0. The zero Set is empty. It must not be copied.
type Set struct {
	data   []byte // All the strings, end to end. No byte changes once it is there.
	ends   []int  // Where each string ends in data.
	seed   maphash.Seed
	slots  []slot   // It is a power of 2 long, at most half full, and probed in order.
	listed []string // The strings that Texts has given so far.
}

type slot struct {
	hash  uint32
	count uint32 // It is the string's number plus 1, or 0 if the slot is free.
}

// Len returns the number of strings.
func (s *Set) Len() int { return len(s.ends) }

// Text returns the string that has a number.
func (s *Set) Text(number int) string {
	start := 0
	if number > 0 {
		start = s.ends[number-1]
	}
	return asString(s.data[start:s.ends[number]])
}

// Texts returns the strings by their numbers. The caller must not change the list.
// Unlike Text, it must not be called from two goroutines at once.
func (s *Set) Texts() []string {
	s.listed = withRoom(s.listed, s.Len()-len(s.listed))
	for number := len(s.listed); number < s.Len(); number++ {
		s.listed = append(s.listed, s.Text(number))
	}
	return s.listed
}

// Number returns the number of a string, which it adds if need be.
func (s *Set) Number(text string) int {
	if s.Len() == len(s.slots)/2 {
		s.resize(max(2*len(s.slots), 8))
	}
	hash := uint32(maphash.String(s.seed, text))
	for i := hash; ; i++ {
		place := &s.slots[i&uint32(len(s.slots)-1)]
		if place.count == 0 {
			s.add(text)
			*place = slot{hash, uint32(s.Len())}
			return s.Len() - 1
		}
		if number := int(place.count - 1); place.hash == hash && s.Text(number) == text {
			return number
		}
	}
}

// NumberOfBytes is Number for bytes. It reports whether their text was new.
func (s *Set) NumberOfBytes(text []byte) (number int, isNew bool) {
	known := s.Len()
	number = s.Number(asString(text))
	return number, number == known
}

// Reserve makes room for so many more strings, of so many bytes in all. That saves growing step by step.
func (s *Set) Reserve(count, bytes int) {
	if wanted := min(s.Len()+count, Most); wanted > len(s.slots)/2 {
		s.resize(2 * intmath.CeilPow2(wanted))
	}
	s.data = withRoom(s.data, bytes)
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
	var buffer [Batch]unsafe.Pointer
	homes := buffer[:len(ends)-1]
	for i := range homes {
		hash := uint32(maphash.Bytes(s.seed, data[ends[i]:ends[i+1]]))
		homes[i] = unsafe.Pointer(&s.slots[hash&uint32(len(s.slots)-1)])
	}
	prefetch.All(homes)
}

func (s *Set) add(text string) {
	if s.Len() == Most {
		panic("textset: too many strings")
	}
	s.data = append(withRoom(s.data, len(text)), text...)
	s.ends = append(s.ends, len(s.data))
}

// resize moves the strings to a larger number of slots, which is a power of 2.
func (s *Set) resize(size int) {
	if s.slots == nil {
		s.seed = maphash.MakeSeed()
	}
	s.ends = withRoom(s.ends, size/2-s.Len())
	old := s.slots
	s.slots = withRoom([]slot(nil), size)[:size]
	clear(s.slots) // A fresh page that is read before it is written takes two faults.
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

// withRoom returns a list with the same elements, to which so many more can be appended.
func withRoom[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	larger := make([]T, 0, max(len(list)+more, 2*cap(list)))
	hugepage.Ask(larger)
	return append(larger, list...)
}

// asString does not copy the bytes, so they must not change while the string is in use.
func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
