// Package op is the table of value types and elementwise operations.
//
// A row of the table gives an operation its name, its domain and its meaning
// on scalars. That meaning is the reference: every executor must agree with
// [Code.Apply], exactly for arithmetic and within a few units in the last place
// for the transcendental functions.
//
// The operands and the result of an operation all have one type. Floats follow
// IEEE 754, integers wrap, and truth values are 1 and 0.
package op

import (
	"math"
	"strconv"
)

// A Code names an elementwise operation.
type Code uint8

// The operations. The zero Code is invalid.
const (
	Neg Code = iota + 1
	Abs
	Sign  // -1, 0 or 1; NaN stays NaN
	Round // halves go away from zero
	Floor
	Ceil
	IsNaN
	Sqrt
	Exp
	Ln
	Sin
	Cos
	Tan
	Asin
	Acos
	Atan
	Sinh
	Cosh
	Tanh

	Add
	Sub
	Mul
	Div     // integers truncate, and give 0 for a zero divisor
	Mod     // has the dividend's sign; integers give 0 for a zero divisor
	Pow     // integers truncate
	Min     // NaN if either operand is; the sign of a zero is unspecified
	Max     // likewise
	MinLeft // the left operand unless the right one is less, so an aggregate skips NaN
	MaxLeft // the left operand unless the right one is greater
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
	And // of the operands' being non-zero
	Or

	Select // the second operand where the first is non-zero, else the third

	MinNumber // the lesser operand, or the one that is not NaN; the sign of a zero is unspecified
	MaxNumber // the greater operand, likewise

	Erf     // the error function
	Atan2   // the angle, from -π to π, of the point whose y is the left operand and whose x the right
	Log1p   // ln(1 + x), accurate for a small x too
	Expm1   // e^x - 1, likewise
	Sigmoid // 1 / (1 + e^-x)
)

// A Domain says which operands an operation is meant for. Outside it the
// result is still defined, but an engine may report an error.
type Domain uint8

// The domains. NaN is inside all of them.
const (
	Everything     Domain = iota
	NonNegative           // the operand is not below 0
	UnitInterval          // the operand is in [-1, 1]
	NonZeroDivisor        // the right operand is not 0
	FromMinusOne          // the operand is not below -1
)

// A yield says which values an operation gives.
type yield uint8

const (
	numbers yield = iota // any value of the operands' type
	truths               // only 1 and 0
)

type row struct {
	name   string
	arity  int
	domain Domain
	yield  yield
	float  func(a, b float64) float64
	int    func(a, b int64) int64   // nil if the operation is for floats only
	uint   func(a, b uint64) uint64 // nil if int gives the same bits
}

var table = [...]row{
	Neg:   {"neg", 1, Everything, numbers, neg[float64], neg[int64], nil},
	Abs:   {"abs", 1, Everything, numbers, unary(math.Abs), abs, same[uint64]},
	Sign:  {"sign", 1, Everything, numbers, sign[float64], sign[int64], func(a, _ uint64) uint64 { return min(a, 1) }},
	Round: {"round", 1, Everything, numbers, unary(math.Round), same[int64], nil},
	Floor: {"floor", 1, Everything, numbers, unary(math.Floor), same[int64], nil},
	Ceil:  {"ceil", 1, Everything, numbers, unary(math.Ceil), same[int64], nil},
	IsNaN: {"isNaN", 1, Everything, truths, func(a, _ float64) float64 { return truth[float64](math.IsNaN(a)) }, func(_, _ int64) int64 { return 0 }, nil},
	Sqrt:  {"sqrt", 1, NonNegative, numbers, unary(math.Sqrt), nil, nil},
	Exp:   {"exp", 1, Everything, numbers, exp, nil, nil},
	Ln:    {"ln", 1, NonNegative, numbers, ln, nil, nil},
	Sin:   {"sin", 1, Everything, numbers, sin, nil, nil},
	Cos:   {"cos", 1, Everything, numbers, cos, nil, nil},
	Tan:   {"tan", 1, Everything, numbers, tan, nil, nil},
	Asin:  {"asin", 1, UnitInterval, numbers, asin, nil, nil},
	Acos:  {"acos", 1, UnitInterval, numbers, acos, nil, nil},
	Atan:  {"atan", 1, Everything, numbers, unary(math.Atan), nil, nil},
	Sinh:  {"sinh", 1, Everything, numbers, sinh, nil, nil},
	Cosh:  {"cosh", 1, Everything, numbers, cosh, nil, nil},
	Tanh:  {"tanh", 1, Everything, numbers, tanh, nil, nil},

	Add:     {"add", 2, Everything, numbers, add[float64], add[int64], nil},
	Sub:     {"subtract", 2, Everything, numbers, sub[float64], sub[int64], nil},
	Mul:     {"multiply", 2, Everything, numbers, mul[float64], mul[int64], nil},
	Div:     {"divide", 2, NonZeroDivisor, numbers, func(a, b float64) float64 { return a / b }, quo[int64], quo[uint64]},
	Mod:     {"mod", 2, NonZeroDivisor, numbers, math.Mod, rem[int64], rem[uint64]},
	Pow:     {"pow", 2, Everything, numbers, pow, powInt, powUint},
	Min:     {"min", 2, Everything, numbers, least[float64], least[int64], least[uint64]},
	Max:     {"max", 2, Everything, numbers, greatest[float64], greatest[int64], greatest[uint64]},
	MinLeft: {"minLeft", 2, Everything, numbers, minLeft, least[int64], least[uint64]},
	MaxLeft: {"maxLeft", 2, Everything, numbers, maxLeft, greatest[int64], greatest[uint64]},
	Eq:      {"equal", 2, Everything, truths, eq[float64], eq[int64], nil},
	Ne:      {"notEqual", 2, Everything, truths, ne[float64], ne[int64], nil},
	Lt:      {"less", 2, Everything, truths, lt[float64], lt[int64], lt[uint64]},
	Le:      {"lessOrEqual", 2, Everything, truths, le[float64], le[int64], le[uint64]},
	Gt:      {"greater", 2, Everything, truths, gt[float64], gt[int64], gt[uint64]},
	Ge:      {"greaterOrEqual", 2, Everything, truths, ge[float64], ge[int64], ge[uint64]},
	And:     {"and", 2, Everything, truths, and[float64], and[int64], nil},
	Or:      {"or", 2, Everything, truths, or[float64], or[int64], nil},

	Select: {"select", 3, Everything, numbers, same[float64], same[int64], nil},

	MinNumber: {"minNumber", 2, Everything, numbers, minNumber, least[int64], least[uint64]},
	MaxNumber: {"maxNumber", 2, Everything, numbers, maxNumber, greatest[int64], greatest[uint64]},

	Erf:     {"erf", 1, Everything, numbers, unary(math.Erf), nil, nil},
	Atan2:   {"atan2", 2, Everything, numbers, atan2, nil, nil},
	Log1p:   {"log1p", 1, FromMinusOne, numbers, unary(math.Log1p), nil, nil},
	Expm1:   {"expm1", 1, Everything, numbers, unary(math.Expm1), nil, nil},
	Sigmoid: {"sigmoid", 1, Everything, numbers, sigmoid, nil, nil},
}

// Codes returns every operation. Their order means nothing, and a later release
// may add more.
func Codes() []Code {
	var codes []Code
	for c, row := range table {
		if row.arity > 0 {
			codes = append(codes, Code(c))
		}
	}
	return codes
}

func (c Code) valid() bool { return c > 0 && int(c) < len(table) }

// String returns the name that errors and reports use.
func (c Code) String() string {
	if !c.valid() {
		return "op(" + strconv.Itoa(int(c)) + ")"
	}
	return table[c].name
}

// Arity returns the number of operands, or 0 if c is invalid.
func (c Code) Arity() int {
	if !c.valid() {
		return 0
	}
	return table[c].arity
}

// Takes reports whether c is defined on operands of type t.
func (c Code) Takes(t Type) bool {
	return c.valid() && !t.isNarrow() && (t.IsFloat() || table[c].int != nil)
}

// IsTest reports whether the results of c are only 1 and 0.
func (c Code) IsTest() bool { return c.valid() && table[c].yield == truths }

// Domain returns the domain of c on operands of type t.
func (c Code) Domain(t Type) Domain {
	if d := table[c].domain; d != NonZeroDivisor || !t.IsFloat() {
		return d
	}
	return Everything
}

// Excludes reports whether x is outside d. It is given an operation's last operand.
func (d Domain) Excludes(x float64) bool {
	switch d {
	case NonNegative:
		return x < 0
	case UnitInterval:
		return math.Abs(x) > 1
	case NonZeroDivisor:
		return x == 0
	case FromMinusOne:
		return x < -1
	default:
		return false
	}
}

// Apply returns the result of c on its operands, which must be c.Arity() in
// number and of one type that c takes.
func (c Code) Apply(args ...Scalar) Scalar {
	a, b := args[0], args[len(args)-1]
	r := &table[c]
	t := a.typ
	switch {
	case c == Select:
		if a.Float64() != 0 {
			return args[1]
		}
		return b
	case t == Float64: // the commonest type is spared the conversions
		return Scalar{t, math.Float64bits(r.float(math.Float64frombits(a.bits), math.Float64frombits(b.bits)))}
	case t.IsFloat():
		return Float(t, r.float(a.Float64(), b.Float64()))
	case r.uint != nil && !t.IsSigned():
		return FromBits(t, r.uint(a.bits, b.bits))
	default:
		return FromBits(t, uint64(r.int(a.extended(), b.extended())))
	}
}

// Identity returns the value from which an aggregate by c starts, and whether
// c can aggregate. For MinNumber and MaxNumber on floats it is NaN, so their
// aggregates pass over NaN, and are NaN only if every cell is.
func (c Code) Identity(t Type) (Scalar, bool) {
	switch c {
	case Add:
		return Int(t, 0), true
	case Mul:
		return Int(t, 1), true
	case Min, MinLeft:
		return t.Highest(), true
	case Max, MaxLeft:
		return t.Lowest(), true
	case MinNumber, MaxNumber:
		if t.IsFloat() {
			return Float(t, math.NaN()), true
		}
		if c == MinNumber {
			return t.Highest(), true
		}
		return t.Lowest(), true
	default:
		return Scalar{}, false
	}
}

// Func returns c, which must take T and at most two operands, as a function that
// is faster than [Code.Apply]. With one operand it ignores b.
func Func[T Number](c Code) func(a, b T) T {
	r := &table[c]
	t := TypeOf[T]()
	switch {
	case t.IsFloat():
		return func(a, b T) T { return T(r.float(float64(a), float64(b))) }
	case r.uint != nil && !t.IsSigned():
		return func(a, b T) T { return T(r.uint(uint64(a), uint64(b))) }
	default:
		return func(a, b T) T { return T(r.int(int64(a), int64(b))) }
	}
}
