//go:build (amd64 || arm64) && !purego

package sorting

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
)

// routines is the inner loops. Each has the contract of its twin, and calls the assembly if it can.
type routines[W Word] struct {
	lanes int // words in a vector, or 0 in plain Go
}

func routinesFor[W Word](level isa.Level) routines[W] {
	return routines[W]{level.Narrow().VectorBytes() / int(unsafe.Sizeof(W(0)))}
}

func wide[W Word]() bool { return unsafe.Sizeof(W(0)) == 8 }

// start returns the address of words, of which there must be at least n > 0.
func start[W Word](words []W, n int) *byte { return (*byte)(unsafe.Pointer(&words[:n][0])) }

// small returns the most words that sortSmall takes.
func (r routines[W]) small() int {
	const networkVectors = 16
	if r.lanes > 0 {
		return networkVectors * r.lanes
	}
	return smallInGo
}

func (r routines[W]) sortSmall(dst, src []W) {
	switch n := len(src); {
	case r.lanes == 0 || n < r.lanes:
		sortSmallGo(dst, src)
	case wide[W]():
		sortSmall64(start(dst, n), start(src, n), n)
	default:
		sortSmall32(start(dst, n), start(src, n), n)
	}
}

func (r routines[W]) partition(dst, src []W, pivot W) int {
	switch n := len(src); {
	case r.lanes == 0 || n < 2*r.lanes:
		return partitionGo(dst, src, pivot)
	case wide[W]():
		return partition64(start(dst, n), start(src, n), n, uint64(pivot))
	default:
		return partition32(start(dst, n), start(src, n), n, uint64(pivot))
	}
}

// inVectors returns how many of n words the assembly takes, if it takes only whole vectors.
func (r routines[W]) inVectors(n int) int {
	if r.lanes > 0 {
		return n &^ (r.lanes - 1)
	}
	return 0
}

func (r routines[W]) floatsToKeys(dst, src []W, flip W) (exact bool) {
	n := r.inVectors(len(src))
	lossyLanes := 0
	if n > 0 && wide[W]() {
		lossyLanes = floatsToKeys64(start(dst, n), start(src, n), n, uint64(flip))
	} else if n > 0 {
		lossyLanes = floatsToKeys32(start(dst, n), start(src, n), n, uint64(flip))
	}
	return floatsToKeysGo(dst[n:], src[n:], flip) && lossyLanes == 0
}

func (r routines[W]) keysToFloats(dst, src []W, flip W) {
	n := r.inVectors(len(src))
	if n > 0 && wide[W]() {
		keysToFloats64(start(dst, n), start(src, n), n, uint64(flip))
	} else if n > 0 {
		keysToFloats32(start(dst, n), start(src, n), n, uint64(flip))
	}
	keysToFloatsGo(dst[n:], src[n:], flip)
}
