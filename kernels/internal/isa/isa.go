// Package isa says which vector instructions the host's kernels may use.
//
// Levels are ordered: a machine that runs one runs all those below it.
package isa

import (
	"os"
	"strconv"
	"strings"
)

// A Level is a set of instructions.
type Level uint8

// The levels.
const (
	Portable Level = iota // plain Go
	AVX2                  // with FMA and BMI2, and F16C, which all that have those have too
	AVX512                // F, DQ, BW and VL
)

// String returns the name by which DAPHNE_SIMD knows l.
func (l Level) String() string {
	if l > AVX512 {
		return "level(" + strconv.Itoa(int(l)) + ")"
	}
	return [...]string{"portable", "avx2", "avx512"}[l]
}

// VectorBytes returns the size of a vector register, which is 0 in plain Go.
func (l Level) VectorBytes() int { return [...]int{AVX2: 32, AVX512: 64}[l] }

// Best returns the highest level that this machine and this build run. The
// environment variable DAPHNE_SIMD caps it, if it names a level.
func Best() Level {
	limit := os.Getenv("DAPHNE_SIMD")
	for l := range highest() {
		if strings.EqualFold(limit, l.String()) {
			return l
		}
	}
	return highest()
}

// Levels returns every level that this machine and this build run, lowest
// first, whatever DAPHNE_SIMD says.
func Levels() []Level {
	var levels []Level
	for l := range highest() + 1 {
		levels = append(levels, l)
	}
	return levels
}
