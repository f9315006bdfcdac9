package simd

import (
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file finds out how far some words of a twister take Fisher and Yates's shuffle. A shuffle with n positions left
// tries a word by Lemire's rule: it rejects the word if the low half of its product with n is less than the remainder
// of 2³² by n. Each word that it accepts leaves it one position fewer.

// CountedWords is the number of which the assembly of [AcceptedCounter] takes a multiple.
const CountedWords = 32

// A Try is what a shuffle knows when it tries a word.
type Try struct {
	Positions          uint32
	Quotient, Rejected uint32 // of the division of 2³² by the positions
}

// AcceptedCounter returns what counts the words that a shuffle accepts, if it begins with n positions. The quotient
// of 2³² by the positions must be the same for all the words. The function is not safe for concurrent use.
func AcceptedCounter(level isa.Level) func(words []uint32, n uint32) int {
	inGroups := countRejected(level)
	var first Try
	var rejections int
	call := &Call{Dst: Operand{Ptr: unsafe.Pointer(&rejections)}, B: Operand{Ptr: unsafe.Pointer(&first)}, Rows: 1}
	return func(words []uint32, n uint32) int {
		quotient := uint32(1 << 32 / uint64(n))
		left := n
		if inGroups != nil && len(words) >= CountedWords {
			first = Try{n, quotient, -n * quotient}
			call.A.Ptr, call.Cols = unsafe.Pointer(&words[0]), len(words)/CountedWords*CountedWords
			inGroups(call)
			left -= uint32(call.Cols - rejections)
			words = words[call.Cols:]
		}
		for i := 0; i < len(words); i++ { // over a word that is rejected
			for ; i < len(words) && words[i]*left >= -left*quotient; i++ {
				left--
			}
		}
		return int(n - left)
	}
}

// countRejected returns the assembly of [AcceptedCounter], or nil. That sets the int at Dst to the
// number of the words in A that are rejected. The first [Try] is at B.
func countRejected(level isa.Level) Func {
	return assembly(Key{Kind: KindCountRejected, Level: level, Type: op.Uint32})
}

// These are the limits of a [Trier]. Within them, the quotient of 2³² by a shuffle's positions grows by one at most.
const (
	LeastTriedPositions = 1 << 22 // that a shuffle has left afterwards
	MostTriedWords      = 4000
)

// TryingVectors is how many vectors of shuffles try a word together. Each hides the latency of the others.
const TryingVectors = 3

// Trier returns what has several shuffles try the same words, of which there must be one at least. It updates
// the positions that each has left. The function is not safe for concurrent use.
func Trier(level isa.Level) func(positions, words []uint32) {
	try := tryWords(level)
	together := TryingVectors * max(level.VectorBytes()/4, 1)
	left, quotients := make([]uint32, together), make([]uint32, together)
	call := &Call{Dst: Operand{Ptr: unsafe.Pointer(&left[0])}, B: Operand{Ptr: unsafe.Pointer(&quotients[0])}}
	return func(positions, words []uint32) {
		for some := range slices.Chunk(positions, together) {
			for i, n := range some {
				left[i], quotients[i] = n, uint32(1<<32/uint64(n))
			}
			call.A.Ptr, call.Rows, call.Cols = unsafe.Pointer(&words[0]), len(words), len(some)
			try(call)
			copy(some, left)
		}
	}
}

// tryWords returns the loop of a [Trier]. A has a word in each row. Dst has the positions of a shuffle in each
// column, and B the quotient at its first word. The assembly takes [TryingVectors] of each, however few the columns are.
func tryWords(level isa.Level) Func {
	return fastest(Key{Kind: KindTryWords, Level: level, Type: op.Uint32}, func(c *Call) {
		positions, quotients := row[uint32](c.Dst, 0, c.Cols), row[uint32](c.B, 0, c.Cols)
		for _, word := range row[uint32](c.A, 0, c.Rows) {
			for i, n := range positions {
				remainder := -n * quotients[i] // which is n too great once the quotient has grown
				if word*n >= min(remainder, remainder-n) {
					n--
				}
				positions[i] = n
			}
		}
	})
}
