// Package isa says which vector instructions the host's kernels may use, and how much cache they have.
package isa

import (
	"os"
	"strconv"
	"strings"
	"sync"
)

// A Level is a set of instructions.
type Level uint8

// The levels.
const (
	Portable Level = iota // plain Go
	AVX2                  // with FMA and BMI2, and F16C, which all that have those have too
	AVX512                // F, DQ, BW and VL
	NEON                  // which every arm64 has

	LevelCount = iota
)

// String returns the name by which DAPHNE_SIMD knows l.
func (l Level) String() string {
	if l >= LevelCount {
		return "level(" + strconv.Itoa(int(l)) + ")"
	}
	return [...]string{"portable", "avx2", "avx512", "neon"}[l]
}

// VectorBytes returns the size of a vector register, which is 0 in plain Go.
func (l Level) VectorBytes() int { return [...]int{AVX2: 32, AVX512: 64, NEON: 16}[l] }

// Narrow returns the level that does the work of l where vectors of 64 bytes would be too long.
func (l Level) Narrow() Level {
	if l == AVX512 {
		return AVX2
	}
	return l
}

// Best returns the highest level that this machine and this build run. The
// environment variable DAPHNE_SIMD chooses a lower one, if it names one.
func Best() Level {
	limit, levels := os.Getenv("DAPHNE_SIMD"), Levels()
	for _, l := range levels {
		if strings.EqualFold(limit, l.String()) {
			return l
		}
	}
	return levels[len(levels)-1]
}

// Levels returns every level that this machine and this build run, lowest
// first, whatever DAPHNE_SIMD says.
func Levels() []Level { return append([]Level{Portable}, vectorLevels()...) }

// SecondCacheBytes returns a fast core's part of the second level of cache, or 0 if the system does not say.
func SecondCacheBytes() int { return askedCacheBytes() }

var askedCacheBytes = sync.OnceValue(secondCacheBytes)
