package emu

import (
	"fmt"
	"math"

	"github.com/daphne-lite/daphne-lite/internal/half"
	"github.com/daphne-lite/daphne-lite/internal/kir"
)

// compute returns the bits of op's result, of type t, for an A of type from.
// Values of 32 bits are held extended with zeros.
func compute(op kir.Op, t, from kir.Type, a, b, c uint64) uint64 {
	switch {
	case op == kir.OpSelect && a != 0:
		return b
	case op == kir.OpSelect:
		return c
	case op == kir.OpWidenHalf:
		return uint64(math.Float32bits(half.Widen16(uint16(a))))
	case from.IsFloat():
		return floating(op, t, toFloat(from, a), toFloat(from, b), toFloat(from, c))
	case from == kir.I32:
		return integer(op, t, int64(int32(a)), int64(int32(b)))
	case from == kir.I64:
		return integer(op, t, int64(a), int64(b))
	default:
		return integer(op, t, a, b)
	}
}

func narrow(t kir.Type, bits uint64) uint64 {
	if t.Size() == 4 {
		return bits & math.MaxUint32
	}
	return bits
}

func toFloat(t kir.Type, bits uint64) float64 {
	if t == kir.F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

type number interface{ int64 | uint64 | float64 }

// as converts x to type t and returns its bits.
func as[T number](t kir.Type, x T) uint64 {
	switch {
	case t == kir.F32:
		return uint64(math.Float32bits(float32(x)))
	case t == kir.F64:
		return math.Float64bits(float64(x))
	case t.IsSigned():
		return narrow(t, uint64(int64(x)))
	default:
		return narrow(t, uint64(x))
	}
}

// common computes the instructions that floats and integers both have.
func common[T number](op kir.Op, t kir.Type, a, b T) uint64 {
	switch {
	case op == kir.OpConvert:
		return as(t, a)
	case op == kir.OpAdd:
		return as(t, a+b)
	case op == kir.OpSub:
		return as(t, a-b)
	case op == kir.OpMul:
		return as(t, a*b)
	case op == kir.OpDiv:
		return as(t, a/b)
	case op == kir.OpEq && a == b, op == kir.OpLt && a < b, op == kir.OpLe && a <= b:
		return 1
	case op == kir.OpEq, op == kir.OpLt, op == kir.OpLe:
		return 0
	default:
		panic(fmt.Sprintf("emu: the instruction %d has no meaning on a %T", op, a))
	}
}

func floating(op kir.Op, t kir.Type, a, b, c float64) uint64 {
	switch op {
	case kir.OpFma:
		return as(t, math.FMA(a, b, c))
	case kir.OpSqrt:
		return as(t, math.Sqrt(a))
	case kir.OpNeg:
		return as(t, -a)
	case kir.OpAbs:
		return as(t, math.Abs(a))
	case kir.OpReciprocal:
		return reciprocal(t, a)
	case kir.OpMinNumber, kir.OpMaxNumber:
		if math.IsNaN(a) || op == kir.OpMinNumber && b < a || op == kir.OpMaxNumber && b > a {
			return as(t, b)
		}
		return as(t, a)
	case kir.OpFloor:
		return as(t, math.Floor(a))
	default:
		return common(op, t, a, b)
	}
}

// reciprocal is as rough as [kir.OpReciprocal] may be on a GPU: it takes
// subnormal numbers for 0, and gives only the upper 32 bits of its result.
func reciprocal(t kir.Type, a float64) uint64 {
	leastNormal := 0x1p-1022
	if t == kir.F32 {
		leastNormal = 0x1p-126
	}
	switch {
	case math.Abs(a) < leastNormal:
		return as(t, math.Copysign(math.Inf(1), a))
	case math.Abs(a) > 1/leastNormal:
		return as(t, math.Copysign(0, a))
	default:
		return as(t, 1/a) &^ (1<<(8*t.Size()-32) - 1)
	}
}

func integer[T int64 | uint64](op kir.Op, t kir.Type, a, b T) uint64 {
	switch {
	case op == kir.OpAnd:
		return as(t, a&b)
	case op == kir.OpOr:
		return as(t, a|b)
	case op == kir.OpXor:
		return as(t, a^b)
	case op == kir.OpShl:
		return as(t, a<<uint32(b))
	case op == kir.OpShr:
		return as(t, a>>uint32(b))
	case op == kir.OpDiv && b == 0:
		return narrow(t, poison)
	default:
		return common(op, t, a, b)
	}
}
