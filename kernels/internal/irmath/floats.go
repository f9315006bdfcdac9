package irmath

import (
	"fmt"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Vectors is the dialect of the host's vector instructions.
const Vectors alloc.Dialect = "vectors"

// floats builds the functions of one floating-point type.
type floats struct {
	*kir.Builder
	t        kir.Type
	word     kir.Type // the unsigned type of the same size
	fraction int      // the number of bits after the binary point
	bias     int      // of the exponent

	widen bool // whether to divide and take roots in float64
	fused bool // whether Fma is sure to round only once
	ptx   bool // whether the instructions that are for PTX only exist
}

func floatsOf(b *kir.Builder, t kir.Type, limits alloc.Limits) floats {
	f := floats{Builder: b, t: t, word: unsigned(t), fraction: 52, bias: 1023}
	f.ptx = limits.Dialect == alloc.PTX
	f.fused = f.ptx || limits.Dialect == Vectors
	if t == kir.F32 {
		f.fraction = 23
		f.bias = 127
		// Vulkan lets float32 quotients be off by 2.5 ulp, even that of 6 and 3. NVIDIA's
		// float64 ones are right. For other drivers, the translation mends both.
		f.widen = limits.Dialect == alloc.SPIRV && limits.Driver == alloc.NVIDIA && limits.Float64
	}
	return f
}

func (f floats) apply(code op.Code, x, y value) value {
	switch code {
	case op.MinNumber:
		return f.minNumber(x, y)
	case op.MaxNumber:
		return f.maxNumber(x, y)
	case op.Neg:
		return f.Neg(x)
	case op.Abs:
		return f.Abs(x)
	case op.Floor:
		return f.Floor(x)
	case op.Ceil:
		return f.Neg(f.Floor(f.Neg(x)))
	case op.Round:
		whole := f.Floor(f.Abs(x))
		return f.withSign(f.Add(whole, f.Convert(f.t, f.Le(f.num(0.5), f.Sub(f.Abs(x), whole)))), x)
	case op.Sqrt:
		return f.rounded(func(v ...value) value { return f.Sqrt(v[0]) }, x)
	case op.Div:
		return f.rounded(func(v ...value) value { return f.Div(v[0], v[1]) }, x, y)
	case op.Mod:
		return f.mod(x, y)
	case op.Pow:
		return f.pow(x, y)
	case op.Exp:
		return f.exp(x, 0)
	case op.Ln:
		return f.ln(x)
	case op.Sinh, op.Cosh, op.Tanh:
		return f.hyperbolic(code, x)
	case op.Sin, op.Cos, op.Tan:
		return f.circular(code, x)
	case op.Asin, op.Acos:
		return f.arc(code, x)
	case op.Atan:
		return f.atan(x)
	case op.Atan2:
		return f.atan2(x, y)
	case op.Erf:
		return f.erf(x)
	case op.Log1p:
		return f.log1p(x)
	case op.Expm1:
		return f.expm1(x)
	case op.Sigmoid:
		return f.sigmoid(x)
	default:
		panic(fmt.Sprintf("irmath: %v is not written for floats", code))
	}
}

// minNumber returns the lesser of x and y, or the one that is not NaN. SPIR-V's
// NMin is defined alike, but a Vulkan driver may assume that its operands are not
// NaN: SignedZeroInfNanPreserve does not cover the extended instructions.
func (f floats) minNumber(x, y value) value {
	if f.ptx {
		return f.MinNumber(x, y)
	}
	return f.Select(f.Or(f.Lt(y, x), f.Ne(x, x)), y, x)
}

// maxNumber is minNumber for the greater.
func (f floats) maxNumber(x, y value) value {
	if f.ptx {
		return f.MaxNumber(x, y)
	}
	return f.Select(f.Or(f.Lt(x, y), f.Ne(x, x)), y, x)
}

// rounded does an operation in float64 if the device would round it badly in float32.
func (f floats) rounded(operation func(...value) value, args ...value) value {
	if !f.widen {
		return operation(args...)
	}
	for i, arg := range args {
		args[i] = f.Convert(kir.F64, arg)
	}
	return f.Convert(f.t, operation(args...))
}

// pick returns single for float32, and double for float64.
func (f floats) pick(single, double float64) float64 {
	if f.t == kir.F32 {
		return single
	}
	return double
}

func (f floats) num(v float64) value  { return f.Float(f.t, v) }
func (f floats) inf() value           { return f.num(math.Inf(1)) }
func (f floats) nan() value           { return f.num(math.NaN()) }
func (f floats) bits(x value) value   { return f.Bitcast(f.word, x) }
func (f floats) signBit() uint64      { return 1 << (8*f.t.Size() - 1) }
func (f floats) sign(x value) value   { return f.And(f.bits(x), f.Bits(f.word, f.signBit())) }
func (f floats) finite(x value) value { return f.Lt(f.Abs(x), f.inf()) }

func (f floats) masked(x value, mask uint64) value {
	return f.Bitcast(f.t, f.And(f.bits(x), f.Bits(f.word, mask)))
}

// withSign returns y, negated if the sign bit of x is set.
func (f floats) withSign(y, x value) value { return f.Bitcast(f.t, f.Xor(f.bits(y), f.sign(x))) }

// nearest returns the integer nearest to a small x, as an I32 and as a float.
func (f floats) nearest(x value) (n, whole value) {
	shift := f.num(math.Ldexp(1.5, f.fraction)) // adding it leaves an integer in the low bits
	shifted := f.Add(x, shift)
	return f.Convert(kir.I32, f.Sub(f.bits(shifted), f.bits(shift))), f.Sub(shifted, shift)
}

// power returns 2^n, for an I32 n that gives a normal number.
func (f floats) power(n value) value {
	return f.Bitcast(f.t, f.Shl(f.Convert(f.word, f.Plus(n, f.bias)), f.fraction))
}

// scale returns x * 2^n, in two steps that reach subnormals and infinity.
func (f floats) scale(x, n value) value {
	half := f.Shr(n, 1)
	return f.Mul(f.Mul(x, f.power(half)), f.power(f.Sub(n, half)))
}

// unpack returns the U64 m and the I32 e for which a finite |x| is m * 2^e.
func (f floats) unpack(x value) (m, e value) {
	bits := f.bits(f.Abs(x))
	field := f.Max(f.Shr(bits, f.fraction), f.Like(bits, 1))
	m = f.Sub(bits, f.Shl(f.Plus(field, -1), f.fraction))
	return f.Convert(kir.U64, m), f.Plus(f.Convert(kir.I32, field), -f.bias-f.fraction)
}

// series returns the sum of coefficient(i) * x^i. The number of terms is single
// for float32, and double for float64.
func (f floats) series(x value, single, double float64, coefficient func(i float64) float64) value {
	coefficients := make([]float64, int(f.pick(single, double)))
	for i := range coefficients {
		coefficients[i] = coefficient(float64(i))
	}
	return f.polynomial(x, coefficients)
}

// polynomial returns the sum of coefficients[i] * x^i.
func (f floats) polynomial(x value, coefficients []float64) value {
	last := len(coefficients) - 1
	sum := f.num(coefficients[last])
	for _, c := range slices.Backward(coefficients[:last]) {
		sum = f.Fma(sum, x, f.num(c))
	}
	return sum
}

// longPolynomial is polynomial for so many terms that a processor would idle while each
// waits for the last. It sums them in fours, which do not depend on each other.
func (f floats) longPolynomial(x value, coefficients []float64) value {
	square := f.Mul(x, x)
	fourth := f.Mul(square, square)
	fours := slices.Collect(slices.Chunk(coefficients, 4))
	last := len(fours) - 1
	sum := f.polynomial(x, fours[last])
	for _, four := range slices.Backward(fours[:last]) {
		sum = f.Fma(sum, fourth, f.polynomial(x, four))
	}
	return sum
}

// nearZero returns x where it is so small that a function with a slope of 1 at 0 rounds
// to it, and else y. That keeps the sign of a zero, and every bit of a subnormal number.
func (f floats) nearZero(x, y value) value {
	return f.Select(f.Lt(f.Abs(x), f.num(math.Ldexp(1, -f.fraction-2))), x, y)
}

func factorial(n float64) float64 { return math.Gamma(n + 1) }

// mod divides the significands as integers, a few bits at a time, and is exact.
func (f floats) mod(x, y value) value {
	const room = 11 // spare bits above a significand
	defined := f.And(f.finite(x), f.Lt(f.num(0), f.Abs(y)))
	result := f.Var(f.Select(defined, x, f.nan()))
	f.If(f.And(defined, f.Le(f.Abs(y), f.Abs(x))), func() {
		mx, ex := f.unpack(x)
		my, ey := f.unpack(y)
		_, first := f.DivMod(mx, my)
		rest := f.Var(first)
		gap := f.Var(f.Bitcast(kir.U32, f.Sub(ex, ey))) // the bits that are still to be shifted in
		f.While(func() value { return f.Ne(f.Get(gap), f.Int(kir.U32, 0)) }, func() {
			step := f.Min(f.Get(gap), f.Int(kir.U32, room))
			_, next := f.DivMod(f.ShlBy(f.Get(rest), step), my)
			f.Set(rest, next)
			f.Set(gap, f.Sub(f.Get(gap), step))
		})
		f.Set(result, f.withSign(f.scale(f.Convert(f.t, f.Get(rest)), ey), x))
	})
	return f.Get(result)
}

// A pair is a number of twice the precision. It stands for high + low, where low
// is too small to change high.
type pair struct{ high, low value }

// constant returns the pair for high + low, which are float64s.
func (f floats) constant(high, low float64) pair {
	rounded := f.pick(float64(float32(high)), high)
	return pair{f.num(rounded), f.num(high - rounded + low)}
}

// sum returns x + y exactly.
func (f floats) sum(x, y value) pair {
	s := f.Add(x, y)
	fromY := f.Sub(s, x)
	return pair{s, f.Add(f.Sub(x, f.Sub(s, fromY)), f.Sub(y, fromY))}
}

// product returns x * y exactly. Where Fma may round twice, it multiplies the
// halves of their significands instead, which is very nearly exact.
func (f floats) product(x, y value) pair {
	if f.fused {
		p := f.Mul(x, y)
		return pair{p, f.Fma(x, y, f.Neg(p))}
	}
	upper := ^uint64(0) << (f.fraction/2 + 1)
	xh, yh := f.masked(x, upper), f.masked(y, upper)
	xl, yl := f.Sub(x, xh), f.Sub(y, yh)
	p := f.Mul(x, y)
	return pair{p, f.Fma(xl, yl, f.Fma(xl, yh, f.Fma(xh, yl, f.Sub(f.Mul(xh, yh), p))))}
}

func (f floats) addPairs(x, y pair) pair {
	s := f.sum(x.high, y.high)
	return f.sum(s.high, f.Add(s.low, f.Add(x.low, y.low)))
}

func (f floats) mulPairs(x, y pair) pair {
	p := f.product(x.high, y.high)
	return f.sum(p.high, f.Fma(x.high, y.low, f.Fma(x.low, y.high, p.low)))
}
