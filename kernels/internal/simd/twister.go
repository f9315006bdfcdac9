package simd

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the steps of the Mersenne Twister MT19937 (Matsumoto and Nishimura, 1998).
// Each takes one row.

// The generator's constants.
const (
	TwistMatrix  = 0x9908b0df
	TemperMask7  = 0x9d2c5680
	TemperMask15 = 0xefc60000
)

// Twist returns the primitive that sets Dst to the words of the state that follow from
// A, from B, which is one word after A, and from C, which is 397 words after it. It goes
// from left to right, so Dst may be 624 words after A however long the row is.
func Twist(level isa.Level) Func {
	return fastest(Key{Kind: KindTwist, Level: level, Type: op.Uint32}, twist)
}

// Temper returns the primitive that sets Dst to the outputs for the state's words in A.
func Temper(level isa.Level) Func {
	return fastest(Key{Kind: KindTemper, Level: level, Type: op.Uint32}, temper)
}

// ScaleWords returns the primitive that sets the floats of Dst to u * B + C, where B and C
// are splats. u is the fraction whose bits are in A, rounded, but kept below 1.
func ScaleWords(level isa.Level, t op.Type) Func {
	return fastest(Key{Kind: KindScaleWords, Level: level, Type: t}, either(t == op.Float32, scaleSingles, scaleDoubles))
}

// In these two, the conversions of products keep Go from fusing them with sums.

func scaleSingles(c *Call) {
	const highest = 1<<32 - 1<<8 // the greatest word that a float32 has
	dst := row[float32](c.Dst, 0, c.Cols)
	width, low := *cell[float32](c.B, 0, 0), *cell[float32](c.C, 0, 0)
	for i, word := range row[uint32](c.A, 0, c.Cols) {
		u := float32(min(word, highest)) * 0x1p-32
		dst[i] = float32(u*width) + low
	}
}

func scaleDoubles(c *Call) {
	dst := row[float64](c.Dst, 0, c.Cols)
	width, low := *cell[float64](c.B, 0, 0), *cell[float64](c.C, 0, 0)
	for i, words := range row[[2]uint32](c.A, 0, c.Cols) {
		u := min(float64(words[0])*0x1p-64+float64(words[1])*0x1p-32, 1-0x1p-53)
		dst[i] = float64(u*width) + low
	}
}

func twist(c *Call) {
	const top = 1 << 31
	dst := row[uint32](c.Dst, 0, c.Cols)
	first, second, far := row[uint32](c.A, 0, c.Cols), row[uint32](c.B, 0, c.Cols), row[uint32](c.C, 0, c.Cols)
	for i := range dst {
		joined := first[i]&top | second[i]&^top
		dst[i] = far[i] ^ joined>>1 ^ -(joined&1)&TwistMatrix
	}
}

func temper(c *Call) {
	dst := row[uint32](c.Dst, 0, c.Cols)
	for i, x := range row[uint32](c.A, 0, c.Cols) {
		x ^= x >> 11
		x ^= x << 7 & TemperMask7
		x ^= x << 15 & TemperMask15
		dst[i] = x ^ x>>18
	}
}
