// Package reuse lets a list serve one piece of work after another.
package reuse

import "slices"

// Resized returns a list of n elements, in the memory of the old one if there is room. They have
// the values that were left in that memory, and are zero beyond it.
func Resized[T any](list []T, n int) []T {
	if n <= cap(list) {
		return list[:n]
	}
	return slices.Grow(list[:0], n)[:n]
}
