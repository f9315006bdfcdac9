package formula

import "github.com/daphne-lite/daphne-lite/kernels/op"

// formulas has those of the operations that have one. Each ignores the operands that it lacks.
var formulas = [...]func(b *Builder, x, y, z Value) Value{
	op.Neg:   func(b *Builder, x, _, _ Value) Value { return b.neg(x) },
	op.Abs:   func(b *Builder, x, _, _ Value) Value { return b.abs(x) },
	op.Sign:  func(b *Builder, x, _, _ Value) Value { return b.sign(x) },
	op.Round: func(b *Builder, x, _, _ Value) Value { return b.roundAway(x) },
	op.Floor: func(b *Builder, x, _, _ Value) Value { return b.round(x, roundDown) },
	op.Ceil:  func(b *Builder, x, _, _ Value) Value { return b.round(x, roundUp) },
	op.IsNaN: func(b *Builder, x, _, _ Value) Value { return b.truth(b.isNaN(x)) },
	op.Sqrt:  func(b *Builder, x, _, _ Value) Value { return b.sqrt(x) },

	op.Exp:     func(b *Builder, x, _, _ Value) Value { return b.exp(x) },
	op.Ln:      func(b *Builder, x, _, _ Value) Value { return b.ln(x) },
	op.Tanh:    func(b *Builder, x, _, _ Value) Value { return b.tanh(x) },
	op.Erf:     func(b *Builder, x, _, _ Value) Value { return b.erf(x) },
	op.Sigmoid: func(b *Builder, x, _, _ Value) Value { return b.sigmoid(x) },

	op.Add: func(b *Builder, x, y, _ Value) Value { return b.add(x, y) },
	op.Sub: func(b *Builder, x, y, _ Value) Value { return b.sub(x, y) },
	op.Mul: func(b *Builder, x, y, _ Value) Value { return b.mul(x, y) },
	op.Div: func(b *Builder, x, y, _ Value) Value { return b.div(x, y) },

	op.MinLeft:   func(b *Builder, x, y, _ Value) Value { return b.minLeft(x, y) },
	op.MaxLeft:   func(b *Builder, x, y, _ Value) Value { return b.maxLeft(x, y) },
	op.Min:       func(b *Builder, x, y, _ Value) Value { return b.choose(b.isNaN(y), y, b.minLeft(x, y)) },
	op.Max:       func(b *Builder, x, y, _ Value) Value { return b.choose(b.isNaN(y), y, b.maxLeft(x, y)) },
	op.MinNumber: func(b *Builder, x, y, _ Value) Value { return b.choose(b.isNaN(x), y, b.minLeft(x, y)) },
	op.MaxNumber: func(b *Builder, x, y, _ Value) Value { return b.choose(b.isNaN(x), y, b.maxLeft(x, y)) },

	op.Eq:  func(b *Builder, x, y, _ Value) Value { return b.truth(b.compare(equal, x, y)) },
	op.Ne:  func(b *Builder, x, y, _ Value) Value { return b.truth(b.compare(notEqual, x, y)) },
	op.Lt:  func(b *Builder, x, y, _ Value) Value { return b.truth(b.compare(less, x, y)) },
	op.Le:  func(b *Builder, x, y, _ Value) Value { return b.truth(b.compare(lessOrEqual, x, y)) },
	op.Gt:  func(b *Builder, x, y, _ Value) Value { return b.truth(b.compare(less, y, x)) },
	op.Ge:  func(b *Builder, x, y, _ Value) Value { return b.truth(b.compare(lessOrEqual, y, x)) },
	op.And: func(b *Builder, x, y, _ Value) Value { return b.truth(b.both(b.nonZero(x), b.nonZero(y))) },
	op.Or:  func(b *Builder, x, y, _ Value) Value { return b.truth(b.either(b.nonZero(x), b.nonZero(y))) },

	op.Select: func(b *Builder, x, y, z Value) Value { return b.choose(b.nonZero(x), y, z) },
}

// Has reports whether an operation has a formula.
func Has(code op.Code) bool { return int(code) < len(formulas) && formulas[code] != nil }

// Apply returns the result of an operation that has a formula.
func (b *Builder) Apply(code op.Code, args ...Value) Value {
	var x [3]Value
	copy(x[:], args)
	return formulas[code](b, x[0], x[1], x[2])
}

// Negative returns the mask of the lanes of x that are outside [op.NonNegative].
// No operation that has a formula has any other limit to its domain.
func (b *Builder) Negative(x Value) Value { return b.compare(less, x, b.number(0)) }
