package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gen/arm64"
)

// On NEON a mask is a vector that has all ones in its lanes, or one of these two.
type (
	// An inverse has zeros in its lanes. Most uses take it as it is, which saves an instruction.
	inverse struct{ value }

	// A prefix is the mask of the first lanes. Loads and stores go by its count.
	prefix struct {
		value
		count reg.GPVirtual
	}
)

// ones returns the vector that has all ones in the lanes of the mask.
func (v neon) ones(mask operand.Op) value {
	if m, ok := mask.(inverse); ok {
		return v.apply("mvn", m.value)
	}
	return mask.(value)
}

func (v neon) compareFloats(r relation, a, b value) operand.Op {
	switch r {
	case equal:
		return v.apply("fcmeq", a, b)
	case less:
		return v.apply("fcmgt", b, a)
	case lessOrEqual:
		return v.apply("fcmge", b, a)
	case notEqual:
		return inverse{v.apply("fcmeq", a, b)}
	case notLess:
		return inverse{v.apply("fcmgt", b, a)}
	}
	numbers := v.apply("fcmeq", a, a)
	if a != b {
		numbers = v.and(numbers, v.apply("fcmeq", b, b))
	}
	return inverse{numbers}
}

func (v neon) compareInts(r relation, a, b value) operand.Op {
	switch r {
	case less:
		return v.apply(bySign(v.typ, "cmgt", "cmhi"), b, a)
	case lessOrEqual:
		return v.apply(bySign(v.typ, "cmge", "cmhs"), b, a)
	case notEqual:
		return inverse{v.apply("cmeq", a, b)}
	default:
		return v.sameBits(a, b)
	}
}

func (v neon) sameBits(a, b value) operand.Op      { return v.apply("cmeq", a, b) }
func (v neon) greaterSigned(a, b value) operand.Op { return v.apply("cmgt", a, b) }
func (v neon) signs(x value) operand.Op            { return v.negativeBits(x) }
func (v neon) freshMask() operand.Op               { return v.fresh() }

func (v neon) joinMasks(to operand.Op, how kir.Op, a, b operand.Op) operand.Op {
	x, aInverted := a.(inverse)
	y, bInverted := b.(inverse)
	if aInverted && bInverted && how != kir.OpXor { // by De Morgan's laws
		return inverse{v.update(to.(value), map[kir.Op]string{kir.OpAnd: "orr", kir.OpOr: "and"}[how], x.value, y.value)}
	}
	return v.update(to.(value), map[kir.Op]string{kir.OpAnd: "and", kir.OpOr: "orr", kir.OpXor: "eor"}[how], v.ones(a), v.ones(b))
}

func (v neon) invertMask(to, a operand.Op) operand.Op { return v.update(to.(value), "mvn", v.ones(a)) }

func (v neon) choose(mask operand.Op, yes, no value) value {
	if m, ok := mask.(inverse); ok {
		return v.choose(m.value, no, yes)
	}
	return v.update(v.copy(mask), "bsl", yes, no)
}

func (v neon) where(mask operand.Op, a value) value {
	if m, ok := mask.(inverse); ok {
		return v.andNot(a, m.value)
	}
	return v.and(a, v.ones(mask))
}

// laneBits adds up the weights of the mask's lanes.
func (v neon) laneBits(mask operand.Op) reg.GPVirtual {
	weights := v.data(fmt.Sprint("laneWeights", v.cell), pick(v, []uint64{2<<32 | 1, 8<<32 | 4}, []uint64{1, 2})...)
	sum, bits := v.fresh(), v.asm.virtuals.GP32()
	v.asm.write(arm64.Writes, "VADDV V{1}.S4, V{0}", sum, v.where(mask, v.constant(v.loadWhole, weights)))
	v.asm.write(arm64.Writes, "FMOVS F{1}, R{0}", bits, sum)
	return bits
}
