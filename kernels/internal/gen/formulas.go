package main

import (
	"log"
	"maps"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A formula writes the instructions of an elementwise operation.
type formula struct {
	of      func(x ...value) value
	cheap   bool // whether it is so short that its loop is worth unrolling
	long    bool // whether it has more constants than the registers could keep
	abreast int  // the vectors to write side by side, if it is not cheap; the registers limit them

	// If it is not nil, excludes returns the lanes that the formula cannot compute.
	// They are left to the formula of which it is the shortcut, or else to Go.
	excludes func(x ...value) operand.Op

	// A shortcut is a faster formula for the usual operands. It gives the same bits,
	// so that a cell's result does not depend on its neighbours.
	shortcut *formula
}

func unary(f func(a value) value) formula {
	return formula{of: func(x ...value) value { return f(x[0]) }}
}

func binary(f func(a, b value) value) formula {
	return formula{of: func(x ...value) value { return f(x[0], x[1]) }}
}

func cheap(f formula) formula {
	f.cheap = true
	return f
}

func unchanged() formula { return cheap(unary(func(a value) value { return a })) }

// long returns f as a long formula, with so many vectors abreast in 16 registers and in 32.
func (v vector) long(few, many int, f formula) formula {
	f.long = true
	f.abreast = few
	if v.roomy() {
		f.abreast = many
	}
	return f
}

// formula returns the formula of an operation.
func (v vector) formula(code op.Code) formula {
	formulas := v.logic()
	if v.typ.IsFloat() {
		maps.Copy(formulas, v.arithmetic())
		maps.Copy(formulas, v.functions())
	} else {
		maps.Copy(formulas, integers{v}.arithmetic())
	}
	f, ok := formulas[code]
	if !ok {
		log.Fatalf("%v of %v has no formula: give it one, or list it in simd.Key.Omitted", code, v.typ)
	}
	return f
}

// test returns 1 where a has a relation to b, and else 0.
func (v vector) test(r relation, a, b value) value {
	return v.where(v.compare(r, a, b), v.number(1))
}

// logic returns the formulas that are alike for floats and integers.
func (v vector) logic() map[op.Code]formula {
	truth := func(a value) value { return v.test(notEqual, a, v.number(0)) }
	return map[op.Code]formula{
		op.Eq:  cheap(binary(func(a, b value) value { return v.test(equal, a, b) })),
		op.Ne:  cheap(binary(func(a, b value) value { return v.test(notEqual, a, b) })),
		op.Lt:  cheap(binary(func(a, b value) value { return v.test(less, a, b) })),
		op.Le:  cheap(binary(func(a, b value) value { return v.test(lessOrEqual, a, b) })),
		op.Gt:  cheap(binary(func(a, b value) value { return v.test(less, b, a) })),
		op.Ge:  cheap(binary(func(a, b value) value { return v.test(lessOrEqual, b, a) })),
		op.And: cheap(binary(func(a, b value) value { return v.where(v.compare(notEqual, a, v.number(0)), truth(b)) })),
		op.Or:  cheap(binary(func(a, b value) value { return truth(v.or(a, b)) })), // the bits of two zeros make a zero

		op.Select: cheap(formula{of: func(x ...value) value { return v.choose(v.compare(equal, x[0], v.number(0)), x[2], x[1]) }}),
	}
}

// arithmetic returns the formulas of floats whose results are exact, or rounded once.
func (v vector) arithmetic() map[op.Code]formula {
	isNaN := func(a value) operand.Op { return v.compare(unordered, a, a) }
	return map[op.Code]formula{
		op.Neg:   cheap(unary(v.neg)),
		op.Abs:   cheap(unary(v.abs)),
		op.Sign:  cheap(unary(v.sign)),
		op.Round: cheap(unary(v.roundAway)),
		op.Floor: cheap(unary(func(a value) value { return v.round(a, roundDown) })),
		op.Ceil:  cheap(unary(func(a value) value { return v.round(a, roundUp) })),
		op.IsNaN: cheap(unary(func(a value) value { return v.test(unordered, a, a) })),
		op.Sqrt:  unary(v.sqrt),

		op.Add: cheap(binary(v.add)),
		op.Sub: cheap(binary(v.sub)),
		op.Mul: cheap(binary(v.mul)),
		op.Div: binary(v.div),
		op.Mod: v.remainder(),

		op.MinLeft:   cheap(binary(v.minLeft)),
		op.MaxLeft:   cheap(binary(v.maxLeft)),
		op.Min:       cheap(binary(v.min)),
		op.Max:       cheap(binary(v.max)),
		op.MinNumber: cheap(binary(func(a, b value) value { return v.choose(isNaN(a), b, v.minLeft(a, b)) })),
		op.MaxNumber: cheap(binary(func(a, b value) value { return v.choose(isNaN(a), b, v.maxLeft(a, b)) })),
	}
}

// functions returns the formulas of the transcendental functions.
func (v vector) functions() map[op.Code]formula {
	translated := func(code op.Code) formula { return v.long(2, 4, formula{of: v.translated(code)}) }
	return map[op.Code]formula{
		op.Exp:     v.exponential(),
		op.Ln:      v.logarithm(),
		op.Pow:     v.power(),
		op.Tanh:    v.long(2, 4, unary(v.tanh)),
		op.Erf:     v.long(2, 4, unary(v.erf)),
		op.Sigmoid: v.long(2, 4, unary(v.sigmoid)),

		op.Sin:   v.circular(v.sin),
		op.Cos:   v.circular(v.cos),
		op.Tan:   v.circular(v.tan),
		op.Asin:  v.long(3, 4, unary(v.asin)),
		op.Acos:  v.long(3, 4, unary(v.acos)),
		op.Atan:  v.long(2, 2, unary(v.atan)),
		op.Atan2: v.angle(),

		op.Sinh:  translated(op.Sinh),
		op.Cosh:  translated(op.Cosh),
		op.Log1p: translated(op.Log1p),
		op.Expm1: translated(op.Expm1),
	}
}

// roundAway rounds halves away from zero.
func (v vector) roundAway(x value) value {
	a := v.abs(x)
	whole := v.round(a, roundDown)
	return v.withSign(v.add(whole, v.test(lessOrEqual, v.number(0.5), v.sub(a, whole))), x)
}

func (v vector) sign(x value) value {
	unit := v.where(v.compare(notEqual, x, v.number(0)), v.withSign(v.number(1), x))
	return v.choose(v.compare(unordered, x, x), x, unit)
}

// remainder is the formula of op.Mod, for a finite divisor and a quotient below
// [vector.integral].
func (v vector) remainder() formula {
	f := binary(func(x, y value) value {
		a, b := v.abs(x), v.abs(y)
		// The quotient may have been rounded up to the next integer. Either way, the rest is exact.
		rest := v.deduct(a, v.round(v.div(a, b), roundDown), b)
		return v.withSign(v.add(rest, v.where(v.compare(less, rest, v.number(0)), b)), x)
	})
	f.excludes = func(x ...value) operand.Op {
		a, b := v.abs(x[0]), v.abs(x[1])
		return v.either(v.compare(notLess, v.mul(a, v.number(1/v.integral())), b), v.compare(equal, b, v.infinity()))
	}
	return v.long(2, 2, f)
}
