//go:build !(amd64 || arm64) || purego

package sorting

import "github.com/daphne-lite/daphne-lite/kernels/internal/isa"

// routines is the inner loops, which here are their twins.
type routines[W Word] struct{}

func routinesFor[W Word](isa.Level) routines[W] { return routines[W]{} }

func (routines[W]) small() int                          { return smallInGo }
func (routines[W]) sortSmall(dst, src []W)              { sortSmallGo(dst, src) }
func (routines[W]) partition(dst, src []W, pivot W) int { return partitionGo(dst, src, pivot) }
func (routines[W]) keysToFloats(dst, src []W, flip W)   { keysToFloatsGo(dst, src, flip) }

func (routines[W]) floatsToKeys(dst, src []W, flip W) (exact bool) {
	return floatsToKeysGo(dst, src, flip)
}
