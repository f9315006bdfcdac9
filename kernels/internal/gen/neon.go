package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/gen/arm64"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// neon is the [instructions] of arm64.
type neon struct {
	layout
	asm *arm
}

func (v neon) fresh() value { return v.asm.virtuals.XMM() }

// words returns v with lanes of 4 bytes.
func (v neon) words() neon { return v.withCells(4) }

// withCells returns v with lanes of so many bytes, for an instruction that cares about nothing else.
func (v neon) withCells(bytes int) neon {
	v.cell = bytes
	return v
}

// apply returns a new register that is the destination of an instruction.
func (v neon) apply(mnemonic string, operands ...reg.Register) value {
	return v.update(v.fresh(), mnemonic, operands...)
}

// update is apply for an instruction whose destination exists.
func (v neon) update(d value, mnemonic string, operands ...reg.Register) value {
	v.asm.emit(arm64.Lanes(mnemonic, v.cell, append([]reg.Register{d}, operands...)...))
	v.endTurn()
	return d
}

func (v neon) add(a, b value) value { return v.apply("fadd", a, b) }
func (v neon) sub(a, b value) value { return v.apply("fsub", a, b) }
func (v neon) mul(a, b value) value { return v.apply("fmul", a, b) }
func (v neon) div(a, b value) value { return v.apply("fdiv", a, b) }
func (v neon) min(a, b value) value { return v.apply("fmin", a, b) }
func (v neon) max(a, b value) value { return v.apply("fmax", a, b) }
func (v neon) neg(a value) value    { return v.apply("fneg", a) }
func (v neon) abs(a value) value    { return v.apply("fabs", a) }
func (v neon) sqrt(a value) value   { return v.apply("fsqrt", a) }

func (v neon) round(a value, direction rounding) value {
	return v.apply([...]string{roundDown: "frintm", roundUp: "frintp", roundToZero: "frintz"}[direction], a)
}

func (v neon) combineInto(a value, code op.Code, b value) {
	v.update(a, map[op.Code]string{op.Add: "fadd", op.Mul: "fmul", op.Div: "fdiv", op.Or: "orr"}[code], a, b)
}

// minLeft and maxLeft take two instructions, since fmin and fminnm both treat NaN and zeros otherwise.
func (v neon) minLeft(a, b value) value { return v.choose(v.compareFloats(less, b, a), b, a) }
func (v neon) maxLeft(a, b value) value { return v.choose(v.compareFloats(less, a, b), b, a) }

func (v neon) clamp(a value, low, high float64) value {
	return v.max(v.min(a, v.number(high)), v.number(low))
}

func (v neon) accumulate(sum, a, b value) value { return v.update(sum, "fmla", a, b) }
func (v neon) deduct(sum, a, b value) value     { return v.update(sum, "fmls", a, b) }
func (v neon) multiplyAdd(a, b, c value) value  { return v.accumulate(v.copy(c), a, b) }
func (v neon) multiplySub(a, b, c value) value  { return v.accumulate(v.neg(c), a, b) }

// factor fills only the first lane, since a broadcast would take a turn of the arithmetic units.
func (v neon) factor(from operand.Mem) value { return v.loadLow(from, v.cell) }
func (v neon) addMultiple(sum, factor, b value) {
	v.asm.emit(arm64.AddMultiple(v.cell, sum, b, factor))
}
