package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
)

// Up to half of the words are rejected, just above 2³¹ positions.
func TestAcceptedWordsAreCountedAsAShuffleTriesThem(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for _, level := range isa.Levels() {
		count := AcceptedCounter(level)
		for range 3000 {
			words := randomWords(source, source.IntN(200))
			quotient := 1 + source.Uint64N(40)
			fewest, most := 1<<32/(quotient+1)+1+uint64(len(words)), min(1<<32/quotient, math.MaxUint32)
			n := uint32(fewest + source.Uint64N(most-fewest+1))
			if got, want := count(words, n), int(n-positionsAfter(words, n)); got != want {
				t.Fatalf("on %v, %d of %d words are accepted among %d positions, want %d", level, got, len(words), n, want)
			}
		}
	}
}

func randomWords(source *rand.Rand, n int) []uint32 {
	words := make([]uint32, n)
	for i := range words {
		words[i] = source.Uint32()
	}
	return words
}

// positionsAfter returns what a shuffle of n positions has left when it has tried some words, by Lemire's rule.
func positionsAfter(words []uint32, n uint32) uint32 {
	for _, word := range words {
		if uint64(word)*uint64(n)%(1<<32) >= 1<<32%uint64(n) {
			n--
		}
	}
	return n
}

// Most of the shuffles come to a number of positions at which the quotient grows.
func TestShufflesTryWordsTogetherAsEachDoesAlone(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for _, level := range isa.Levels() {
		try := Trier(level)
		for range 40 {
			words := randomWords(source, 1+source.IntN(MostTriedWords))
			positions := []uint32{math.MaxUint32, LeastTriedPositions + uint32(len(words))}
			for range source.IntN(110) {
				quotient := 2 + source.Uint64N(1<<source.IntN(10))
				positions = append(positions, uint32(1<<32/quotient+source.Uint64N(MostTriedWords/2)))
			}
			want := slices.Clone(positions)
			for i, n := range want {
				want[i] = positionsAfter(words, n)
			}
			try(positions, words)
			if !slices.Equal(positions, want) {
				t.Fatalf("on %v, %d words leave the positions %v, want %v", level, len(words), positions, want)
			}
		}
	}
}
