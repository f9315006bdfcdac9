package irmath

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file says how cells stand in registers. A short cell, one of fewer than 4 bytes,
// is held as the I32 or the U32 of the same value. Arithmetic can take it out of its
// type's range, and Wrap brings it back. A sum or a product may put that off until its
// end, and a store needs none, since the low bits depend on no others. A float16 or a
// bfloat16 is held as its bits in the low half of a U32, and only [Convert] knows what they mean.

// Type returns the type of the register that holds a cell of type t.
func Type(t op.Type) kir.Type {
	switch {
	case t == op.Float32:
		return kir.F32
	case t == op.Float64:
		return kir.F64
	case t == op.Int64:
		return kir.I64
	case t == op.Uint64:
		return kir.U64
	case t.IsSigned():
		return kir.I32
	default:
		return kir.U32
	}
}

// Load returns the cell of type t at an address.
func Load(b *kir.Builder, t op.Type, addr kir.Value) kir.Value {
	return b.LoadBytes(Type(t), t.Size(), addr)
}

// Store writes x to the cell of type t at an address.
func Store(b *kir.Builder, t op.Type, addr, x kir.Value) { b.StoreBytes(t.Size(), addr, x) }

// CellOf returns cell number i of a short type, from an integer that has the memory of several.
func CellOf(b *kir.Builder, t op.Type, cells kir.Value, i int) kir.Value {
	bit := 8 * t.Size() * i
	if bit >= 32 {
		cells = b.Shr(cells, 32)
	}
	x := b.Convert(kir.U32, cells)
	if bit%32 > 0 {
		x = b.Shr(x, bit%32)
	}
	if t.IsFloat() {
		return x
	}
	return Wrap(b, t, b.Bitcast(Type(t), x))
}

// Const returns a scalar as a constant.
func Const(b *kir.Builder, v op.Scalar) kir.Value {
	if v.Type().IsFloat() {
		return b.Bits(Type(v.Type()), v.Bits())
	}
	return b.Bits(Type(v.Type()), v.To(op.Int64).Bits())
}

// Wrap returns the cell of type t that has the low bits of x.
func Wrap(b *kir.Builder, t op.Type, x kir.Value) kir.Value {
	spare := 8 * (Type(t).Size() - t.Size())
	if spare == 0 {
		return x
	}
	return b.Shr(b.Shl(x, spare), spare)
}

// Cast converts x as [op.Scalar.To] does.
func Cast(b *kir.Builder, to op.Type, x kir.Value) kir.Value {
	from, t := b.TypeOf(x), Type(to)
	if !from.IsFloat() || t.IsFloat() {
		return Wrap(b, to, b.Convert(t, x))
	}
	// The instruction is undefined for a float that does not fit, so it is given 0 instead.
	low, high := to.Lowest(), to.Highest()
	under := b.Le(x, b.Float(from, low.Float64()))
	over := b.Le(b.Float(from, math.Ceil(high.Float64()+0.5)), x)
	inside := b.And(b.Eq(x, x), b.Not(b.Or(under, over)))
	converted := b.Convert(t, b.Select(inside, x, b.Like(x, 0)))
	return b.Select(under, Const(b, low), b.Select(over, Const(b, high), converted))
}
