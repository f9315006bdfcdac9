// Package intmath holds the integer arithmetic of sizes.
package intmath

import (
	"math"
	"math/bits"
)

// CeilDiv returns a/b rounded up, for a >= 0 and b > 0.
func CeilDiv(a, b int) int { return (a + b - 1) / b }

// RoundUp returns the least multiple of step that is at least a.
func RoundUp(a, step int) int { return CeilDiv(a, step) * step }

// CeilPow2 returns the least power of two that is at least a.
func CeilPow2(a int) int { return 1 << bits.Len(uint(max(a, 1)-1)) }

// GCD returns the greatest common divisor of a and b, which are not negative.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// Clamp returns the number in [lo, hi] nearest to a, or lo if hi is less.
func Clamp(a, lo, hi int) int { return max(min(a, hi), lo) }

// Product multiplies sizes. It reports false if one is negative, or if the
// result leaves too little headroom to be rounded up or added to another.
func Product(sizes ...int) (int, bool) {
	const limit = math.MaxInt / 4
	product, zero := 1, false
	for _, n := range sizes {
		hi, lo := bits.Mul(uint(product), uint(max(n, 1)))
		if n < 0 || hi != 0 || lo > limit {
			return 0, false
		}
		product, zero = int(lo), zero || n == 0
	}
	if zero {
		return 0, true
	}
	return product, true
}
