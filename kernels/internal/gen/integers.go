package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// integers is the arithmetic of a vector whose type is an integer one. Bytes do not have AVX-512.
type integers struct{ vector }

// floats returns the vector of floats whose cells are as wide.
func (v integers) floats() vector {
	return v.as(pick(v, op.Float32, op.Float64))
}

// unsigned returns the unsigned integers whose cells are as wide.
func (v integers) unsigned() integers {
	return integers{v.as(pick(v, op.Uint32, op.Uint64))}
}

func (v integers) arithmetic() map[op.Code]formula {
	return map[op.Code]formula{
		op.Neg:   cheap(unary(v.neg)),
		op.Abs:   cheap(unary(v.abs)),
		op.Sign:  unary(v.sign),
		op.Round: unchanged(),
		op.IsNaN: unary(func(value) value { return v.number(0) }),
		op.Add:   cheap(binary(v.addInts)),
		op.Sub:   cheap(binary(v.subInts)),
		op.Mul:   cheap(binary(v.mulInts)),
		op.Min:   cheap(binary(v.min)),
		op.Max:   cheap(binary(v.max)),
		op.Div:   v.division(op.Div),
		op.Mod:   v.division(op.Mod),
	}
}

func (v integers) neg(a value) value { return v.subInts(v.number(0), a) }

// withSign returns -a where b is negative, and else a.
func (v integers) withSign(a, b value) value {
	if !v.typ.IsSigned() {
		return a
	}
	negative := v.negativeBits(b)
	return v.subInts(v.xor(a, negative), negative)
}

func (v integers) abs(a value) value { return v.withSign(a, a) }

func (v integers) sign(a value) value { return v.withSign(v.test(notEqual, a, v.number(0)), a) }

func (v integers) min(a, b value) value {
	if v.cell == 8 && !v.wide() {
		return v.choose(v.compareInts(less, b, a), b, a)
	}
	return v.minInts(a, b)
}

func (v integers) max(a, b value) value {
	if v.cell == 8 && !v.wide() {
		return v.choose(v.compareInts(less, a, b), b, a)
	}
	return v.maxInts(a, b)
}

// floatsOfNaturals converts integers from 0 to below [vector.integral].
func (v vector) floatsOfNaturals(a value) value {
	return v.sub(v.or(a, v.number(v.integral())), v.number(v.integral()))
}

// naturalsOfFloats is the inverse of floatsOfNaturals.
func (v vector) naturalsOfFloats(x value) value {
	return v.xor(v.add(x, v.number(v.integral())), v.number(v.integral()))
}

// division is the formula of op.Div or op.Mod. Its shortcut is for operands that are
// not negative, and that floats hold with a bit to spare.
func (v integers) division(code op.Code) formula {
	if v.cell == 1 {
		return binary(func(a, b value) value { return v.divideBytes(code, a, b) })
	}
	f := v.floats()
	usual := v.long(2, 2, binary(func(a, b value) value {
		x, y := f.floatsOfNaturals(a), f.floatsOfNaturals(b)
		result := f.round(f.div(x, y), roundDown)
		if code == op.Mod {
			result = f.deduct(x, result, y)
		}
		return f.naturalsOfFloats(result)
	}))
	usual.excludes = func(x ...value) operand.Op {
		beyond := v.shiftRight(v.or(v.or(x[0], x[1]), v.subInts(x[1], v.number(1))), f.fractionBits())
		return v.compareInts(notEqual, beyond, v.number(0))
	}
	general := v.long(1, 2, binary(func(a, b value) value {
		quotient, rest := v.unsigned().divide(v.abs(a), v.abs(b))
		result, sign := rest, a
		if code == op.Div {
			result, sign = quotient, v.xor(a, b)
		}
		return v.where(v.compareInts(notEqual, b, v.number(0)), v.withSign(result, sign))
	}))
	general.shortcut = &usual
	return general
}

// divideBytes returns a quotient or a remainder, by way of float32. Each byte of a word of
// 32 bits has its turn.
func (v integers) divideBytes(code op.Code, a, b value) value {
	f := v.as(op.Float32)
	extend := f.shiftRight
	if v.typ.IsSigned() {
		extend = f.shiftWordsSigned
	}
	result := v.number(0)
	for shift := 0; shift < 32; shift += 8 {
		float := func(x value) value {
			return f.wordsToFloats(extend(f.shiftLeft(x, 24-shift), 24))
		}
		quotient := f.floatsToWords(f.div(float(a), float(b)))
		result = f.or(result, f.shiftRight(f.shiftLeft(quotient, 24), 24-shift))
	}
	if code == op.Mod {
		result = v.subInts(a, v.mulInts(result, b))
	}
	return v.where(v.compareInts(notEqual, b, v.number(0)), result)
}

// divide returns the quotient and the remainder of unsigned integers. It is long division
// in two digits, each of which floats estimate from below, and one correction.
func (v integers) divide(a, b value) (quotient, rest value) {
	f := v.floats()
	inverse := f.div(f.number(1-4/f.integral()), v.toFloats(b)) // small enough to outweigh four roundings
	// digit estimates x / b, but for its low bits.
	digit := func(x value, bits int) value {
		estimate := f.mul(f.mul(v.toFloats(x), inverse), f.number(math.Ldexp(1, -bits)))
		return v.shiftLeft(f.naturalsOfFloats(f.round(estimate, roundDown)), bits)
	}
	first := digit(a, 8*v.cell-f.fractionBits())
	rest = v.subInts(a, v.mulInts(first, b))
	second := digit(rest, 0)
	rest = v.subInts(rest, v.mulInts(second, b))
	short := v.compareInts(lessOrEqual, b, rest)
	return v.addInts(v.addInts(first, second), v.where(short, v.number(1))), v.subInts(rest, v.where(short, b))
}
