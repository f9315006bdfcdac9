package main

import (
	"log"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// translated returns code, by the formula of package irmath.
func (v vector) translated(code op.Code) func(x ...value) value {
	return func(x ...value) value {
		return v.translate(irmath.Function(alloc.Limits{Dialect: irmath.Vectors}, code, v.typ), x)
	}
}

// translate returns what a kernel stores, given its arguments.
func (v vector) translate(k *kir.Kernel, args []value) (result value) {
	t := translator{vector: v, kernel: k, args: args, values: make([]value, len(k.Instrs))}
	for i, in := range k.Instrs {
		switch {
		case in.Op == kir.OpStore:
			result = t.get(in.B)
		case in.Op != kir.OpConst && in.Type != kir.Bool:
			t.values[i] = t.instr(in).(value)
		}
	}
	return result
}

// A translator turns a kernel without loops or branches into instructions on vectors. It
// holds every integer in a lane as wide as a float. That is enough for irmath's
// formulas, in which an integer is either a float's bits or small.
type translator struct {
	vector
	kernel *kir.Kernel
	args   []value
	values []value
}

// get returns a vector. A constant is loaded at each use, to spare registers.
func (t *translator) get(v kir.Value) value {
	in := t.kernel.Instrs[v]
	switch {
	case in.Op != kir.OpConst:
		return t.values[v]
	case in.Type == kir.I32 && t.typ == op.Float64:
		return t.bits(uint64(int32(in.Imm)))
	default:
		return t.bits(in.Imm)
	}
}

// scratch is get for a vector that the caller may change.
func (t *translator) scratch(v kir.Value) value {
	if t.kernel.Instrs[v].Op == kir.OpConst {
		return t.own(t.get(v))
	}
	return t.copy(t.get(v))
}

// mask computes a Bool at each use, since there are few registers for them.
func (t *translator) mask(v kir.Value) operand.Op { return t.instr(t.kernel.Instrs[v]) }

func (t *translator) instr(in kir.Instr) operand.Op {
	v := t.vector
	from := t.kernel.Instrs[in.A].Type
	switch {
	case in.Op == kir.OpArg:
		return t.args[in.Imm]
	case in.Op == kir.OpSelect:
		return t.selection(in)
	case from == kir.Bool:
		return t.logic(in)
	case in.Op == kir.OpConvert && in.Type.IsFloat():
		shift := v.number(1.5 * v.integral())
		return v.sub(v.addInts(t.get(in.A), shift), shift)
	case in.Op == kir.OpConvert || in.Op == kir.OpBitcast:
		return t.get(in.A)
	case from.IsFloat():
		return t.float(in)
	default:
		return t.integer(in, from)
	}
}

// selection finds the IR's Min and Max of floats, each of which is one instruction here.
func (t *translator) selection(in kir.Instr) value {
	test := t.kernel.Instrs[in.A]
	less := in.Type.IsFloat() && test.Op == kir.OpLt
	switch {
	case less && test.A == in.B && test.B == in.C:
		return t.minLeft(t.get(in.C), t.get(in.B))
	case less && test.A == in.C && test.B == in.B:
		return t.maxLeft(t.get(in.C), t.get(in.B))
	default:
		return t.choose(t.mask(in.A), t.get(in.B), t.get(in.C))
	}
}

func (t *translator) logic(in kir.Instr) operand.Op {
	result := t.freshMask()
	a := t.mask(in.A)
	if t.kernel.Instrs[in.B].Op == kir.OpConst { // the IR writes Not as an Xor with true
		return t.invertMask(result, a)
	}
	return t.joinMasks(result, in.Op, a, t.mask(in.B))
}

func (t *translator) float(in kir.Instr) operand.Op {
	v := t.vector
	a := t.get(in.A)
	switch in.Op {
	case kir.OpNeg:
		return v.neg(a)
	case kir.OpAbs:
		return v.abs(a)
	case kir.OpSqrt:
		return v.sqrt(a)
	case kir.OpFloor:
		return v.round(a, roundDown)
	case kir.OpFma:
		return v.accumulate(t.scratch(in.C), a, t.get(in.B))
	case kir.OpEq, kir.OpLt, kir.OpLe:
		return v.compare(map[kir.Op]relation{kir.OpEq: equal, kir.OpLt: less, kir.OpLe: lessOrEqual}[in.Op], a, t.get(in.B))
	default:
		return map[kir.Op]func(a, b value) value{kir.OpAdd: v.add, kir.OpSub: v.sub, kir.OpMul: v.mul, kir.OpDiv: v.div}[in.Op](a, t.get(in.B))
	}
}

func (t *translator) integer(in kir.Instr, from kir.Type) operand.Op {
	v := t.vector
	a := t.get(in.A)
	count := int(t.kernel.Instrs[in.B].Imm) // if it is a shift, which is always by a constant
	switch {
	case in.Op == kir.OpShl:
		return v.shiftLeft(a, count)
	case in.Op == kir.OpShr && from.IsSigned():
		return v.shiftWordsSigned(a, count) // the upper half of an I32 is all sign
	case in.Op == kir.OpShr:
		return v.shiftRight(a, count)
	case in.Op == kir.OpEq:
		return v.sameBits(a, t.get(in.B))
	}
	f := map[kir.Op]func(a, b value) value{kir.OpAdd: v.addInts, kir.OpSub: v.subInts, kir.OpAnd: v.and, kir.OpOr: v.or, kir.OpXor: v.xor}[in.Op]
	if f == nil {
		log.Fatalf("%s: no translation of the instruction %d", t.kernel.Name, in.Op)
	}
	return f(a, t.get(in.B))
}
