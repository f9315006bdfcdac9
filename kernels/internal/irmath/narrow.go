package irmath

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/half"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file converts float16 and bfloat16, which a register holds as their bits. It rounds
// as package half does, by arithmetic, since Vulkan leaves open how its own conversion would.

// Convert is [Cast] for a cell that may be narrow, or become so. The other type is then Float32.
func Convert(b *kir.Builder, to, from op.Type, x kir.Value) kir.Value {
	switch {
	case from == op.Float16:
		return b.WidenHalf(x)
	case from == op.BFloat16:
		return b.Bitcast(kir.F32, b.Shl(x, 16))
	case array.IsNarrow(to):
		return roundTo(b, to, x)
	default:
		return Cast(b, to, x)
	}
}

// roundTo returns the narrow cell nearest to the F32 x.
func roundTo(b *kir.Builder, t op.Type, x value) value {
	word := func(n int) value { return b.Int(kir.U32, n) }
	bits := b.Bitcast(kir.U32, x)
	if t == op.BFloat16 {
		return b.Select(b.Eq(x, x), shiftToEven(b, bits, 16), word(half.NaNB16))
	}
	size := b.And(bits, word(math.MaxInt32))
	normal := b.Min(shiftToEven(b, b.Sub(size, word(half.Rebias)), half.Dropped), word(half.Inf16))
	shifted := b.Add(b.Bitcast(kir.F32, size), b.Float(kir.F32, half.Shifter))
	subnormal := b.And(b.Bitcast(kir.U32, shifted), word(math.MaxUint16))
	rounded := b.Select(b.Lt(size, word(half.LeastNormal)), subnormal, normal)
	sign := b.Shr(b.Xor(bits, size), 16)
	return b.Select(b.Eq(x, x), b.Or(sign, rounded), word(half.NaN16))
}

// shiftToEven drops the low n bits of a U32, and rounds to the nearest, or of two to the even one.
func shiftToEven(b *kir.Builder, bits value, n int) value {
	odd := b.And(b.Shr(bits, n), b.Like(bits, 1))
	return b.Shr(b.Add(b.Plus(bits, 1<<(n-1)-1), odd), n)
}
