package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A layout is a type of cells in the vectors of one level.
type layout struct {
	*output
	level isa.Level
	typ   op.Type
	bytes int // in a vector
	cell  int // bytes in a cell
}

// A vector hides the differences between the levels, and between the types of cells.
// The formulas and the loops are written on it, and so only once. Its arithmetic is
// that of floats; [integers] has the other.
type vector struct {
	layout
	instructions
}

func (o *output) vectorOf(level isa.Level, t op.Type) vector {
	l := layout{o, level, t, level.VectorBytes(), t.Size()}
	if level == isa.NEON {
		return vector{l, neon{l, o.scalar.(*arm)}}
	}
	return vector{l, avx{l}}
}

// as returns the vector of the same level that has cells of type t.
func (v layout) as(t op.Type) vector { return v.vectorOf(v.level, t) }

// A value is a vector register. Registers and addresses have avo's types on every processor.
type value = reg.VecVirtual

func (v layout) wide() bool     { return v.level == isa.AVX512 }
func (v layout) lanes() int     { return v.bytes / v.cell }
func (v layout) cellBytes() int { return v.cell }

// roomy reports whether there are 32 vector registers, and not just 16.
func (v layout) roomy() bool { return v.level != isa.AVX2 }

// A sized is a [layout], or anything that embeds one.
type sized interface{ cellBytes() int }

// pick returns single for cells of 4 bytes, and double for those of 8.
func pick[T any](v sized, single, double T) T {
	switch v.cellBytes() {
	case 4:
		return single
	case 8:
		return double
	default:
		panic(fmt.Sprintf("no instructions for cells of %d bytes", v.cellBytes()))
	}
}

// bySize is [pick] for a vector whose cells may be bytes too.
func bySize[T any](v sized, ofBytes, single, double T) T {
	if v.cellBytes() == 1 {
		return ofBytes
	}
	return pick(v, single, double)
}

// withSign returns a, negated in the lanes where the sign bit of b is set.
func (v vector) withSign(a, b value) value { return v.xor(a, v.and(b, v.signBit())) }

// compare returns the lanes in which a has a relation to b, as floats or as integers.
func (v vector) compare(r relation, a, b value) operand.Op {
	if v.typ.IsFloat() {
		return v.compareFloats(r, a, b)
	}
	return v.compareInts(r, a, b)
}

// both returns the lanes that are in both masks.
func (v vector) both(a, b operand.Op) operand.Op { return v.joinMasks(v.freshMask(), kir.OpAnd, a, b) }

// either returns the lanes that are in one mask or both.
func (v vector) either(a, b operand.Op) operand.Op { return v.joinMasks(v.freshMask(), kir.OpOr, a, b) }

// jumpIfAny jumps to the label if the mask has a lane.
func (v vector) jumpIfAny(mask operand.Op, label string) {
	v.scalar.test(v.laneBits(mask))
	v.scalar.jumpIf(ifNotZero, label)
}
