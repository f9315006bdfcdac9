package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/gen/arm64"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// bySign returns the one of two mnemonics that suits the type of the cells.
func bySign(t op.Type, signed, unsigned string) string {
	if t.IsSigned() {
		return signed
	}
	return unsigned
}

func (v neon) and(a, b value) value             { return v.apply("and", a, b) }
func (v neon) andNot(a, b value) value          { return v.apply("bic", a, b) }
func (v neon) or(a, b value) value              { return v.apply("orr", a, b) }
func (v neon) xor(a, b value) value             { return v.apply("eor", a, b) }
func (v neon) xorMasked(a, b, bits value) value { return v.xor(a, v.and(b, bits)) }
func (v neon) xorThree(a, b, c value) value     { return v.xor(a, v.xor(b, c)) }

func (v neon) addInts(a, b value) value { return v.apply("add", a, b) }
func (v neon) subInts(a, b value) value { return v.apply("sub", a, b) }
func (v neon) minInts(a, b value) value { return v.apply(bySign(v.typ, "smin", "umin"), a, b) }
func (v neon) maxInts(a, b value) value { return v.apply(bySign(v.typ, "smax", "umax"), a, b) }

// mulInts has no instruction for lanes of 8 bytes. It adds the products of their halves.
func (v neon) mulInts(a, b value) value {
	if v.cell < 8 {
		return v.apply("mul", a, b)
	}
	crossed := v.words().mulInts(a, v.swapHalves(b))
	high := v.shiftLeft(v.words().addInts(crossed, v.swapHalves(crossed)), 32)
	return v.words().update(high, "umlal", v.lowHalves(a), v.lowHalves(b))
}

func (v neon) shift(mnemonic string, a value, bits int) value {
	if bits == 0 {
		return v.copy(a)
	}
	d := v.fresh()
	v.asm.emit(arm64.Shift(mnemonic, v.cell, d, a, bits))
	v.endTurn()
	return d
}

func (v neon) shiftLeft(a value, bits int) value        { return v.shift("shl", a, bits) }
func (v neon) shiftRight(a value, bits int) value       { return v.shift("ushr", a, bits) }
func (v neon) shiftWordsSigned(a value, bits int) value { return v.words().shift("sshr", a, bits) }
func (v neon) negativeBits(a value) value               { return v.shift("sshr", a, 8*v.cell-1) }
func (v neon) shiftLeftBy(a, counts value) value        { return v.apply("ushl", a, counts) }
func (v neon) shiftRightBy(a, counts value) value       { return v.shiftLeftBy(a, v.apply("neg", counts)) }

// lowHalves returns those of lanes of 8 bytes, in the first half of a register.
func (v neon) lowHalves(a value) value { return v.words().apply("xtn", a) }

func (v neon) addTable(a value, table operand.Mem) value { return v.addInts(a, v.copy(table)) }
func (v neon) mulHalves(a, b value) value {
	return v.words().apply("umull", v.lowHalves(a), v.lowHalves(b))
}
func (v neon) swapHalves(a value) value         { return v.words().apply("rev64", a) }
func (v neon) joinHalves(low, high value) value { return v.words().apply("trn1", low, high) }

func (v neon) wideProduct(a value, multiplier int) value {
	return v.words().apply("umull", v.lowHalves(a), v.words().bits(uint64(multiplier)))
}
