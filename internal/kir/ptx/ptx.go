// Package ptx translates kernels to NVIDIA's PTX assembly.
package ptx

import (
	"fmt"
	"strings"

	"github.com/daphne-lite/daphne-lite/internal/kir"
)

// Emit returns the text of a module with the one entry k.Name. It needs a GPU
// of compute capability 5.0 or later, or 9.0 if it has an OpMma, and
// k.SharedBytes() of dynamic shared memory.
func Emit(k *kir.Kernel) []byte {
	e := emitter{kernel: k, offsets: map[kir.Value]int{}}
	target := ".version 6.0\n.target sm_50"
	if k.Has(kir.OpMma) {
		target = ".version 7.8\n.target sm_90"
	}
	e.text.WriteString(target + "\n.address_size 64\n\n.extern .shared .align 16 .b8 arrays[];\n\n")
	params := make([]string, k.Args)
	for i := range params {
		params[i] = fmt.Sprintf(".param .u64 arg%d", i)
	}
	fmt.Fprintf(&e.text, ".visible .entry %s(%s)\n.maxntid %d, 1, 1\n{\n", k.Name, strings.Join(params, ", "), k.Threads)
	n := len(k.Instrs)
	e.line(".reg .pred %%p<%d>", n)
	e.line(".reg .b32 %%r<%d>, %%cell, %%base", n)
	e.line(".reg .b64 %%d<%d>", n)
	e.line("mov.u32 %%base, arrays")
	for i, in := range k.Instrs {
		e.instr(kir.Value(i), in)
	}
	e.line("ret")
	e.text.WriteString("}\n")
	return []byte(e.text.String())
}

type emitter struct {
	kernel *kir.Kernel
	text   strings.Builder
	open   []kir.Value // the enclosing If and Loop instructions

	offsets map[kir.Value]int // of the shared arrays
	shared  int               // bytes in them so far
}

func (e *emitter) line(format string, args ...any) {
	e.text.WriteByte('\t')
	fmt.Fprintf(&e.text, format, args...)
	e.text.WriteString(";\n")
}

func (e *emitter) typeOf(v kir.Value) kir.Type { return e.kernel.Instrs[v].Type }

func (e *emitter) reg(v kir.Value) string {
	switch t := e.typeOf(v); {
	case t == kir.Bool:
		return fmt.Sprintf("%%p%d", v)
	case t.Size() == 8:
		return fmt.Sprintf("%%d%d", v)
	default:
		return fmt.Sprintf("%%r%d", v)
	}
}

// typed returns the suffix of an instruction that cares what the bits mean.
func typed(t kir.Type) string {
	return [...]string{kir.Bool: "pred", kir.I32: "s32", kir.U32: "u32", kir.I64: "s64", kir.U64: "u64", kir.F32: "f32", kir.F64: "f64"}[t]
}

// raw returns the suffix of an instruction that only moves or combines bits.
func raw(t kir.Type) string {
	if t == kir.Bool {
		return "pred"
	}
	return fmt.Sprintf("b%d", 8*t.Size())
}

// loaded returns the suffix of a load, which says how to fill a register that is wider
// than the number in memory.
func loaded(in kir.Instr) string {
	switch {
	case int(in.Imm) == in.Type.Size():
		return raw(in.Type)
	case in.Type.IsSigned():
		return fmt.Sprintf("s%d", 8*in.Imm)
	default:
		return fmt.Sprintf("u%d", 8*in.Imm)
	}
}

// mnemonics names the instructions that share their form with others.
var mnemonics = [...]string{
	kir.OpNeg: "neg", kir.OpAbs: "abs", kir.OpReciprocal: "rcp.approx.ftz",
	kir.OpAnd: "and", kir.OpOr: "or", kir.OpXor: "xor", kir.OpShl: "shl",
	kir.OpShr: "shr", kir.OpMinNumber: "min", kir.OpMaxNumber: "max",
	kir.OpEq: "setp.eq", kir.OpLt: "setp.lt", kir.OpLe: "setp.le",
}

var atomics = [...]string{kir.AtomicAdd: "add.u32", kir.AtomicOr: "or.b32", kir.AtomicMin: "min.u32", kir.AtomicMax: "max.u32"}

func (e *emitter) instr(v kir.Value, in kir.Instr) {
	t := in.Type
	d, a, b, c := e.reg(v), e.reg(in.A), e.reg(in.B), e.reg(in.C)
	arithmetic := func(name, integerMode string) {
		mode := integerMode
		if t.IsFloat() {
			mode = ".rn" // naming the rounding also forbids ptxas to fuse a product with a sum
		}
		e.line("%s%s.%s %s, %s, %s", name, mode, typed(t), d, a, b)
	}
	switch in.Op {
	case kir.OpConst:
		e.line("mov.%s %s, 0x%x", raw(t), d, in.Imm)
	case kir.OpArg:
		e.line("ld.param.u64 %s, [arg%d]", d, in.Imm)
	case kir.OpThread:
		e.line("mov.u32 %s, %%tid.x", d)
	case kir.OpGroup:
		e.line("mov.u32 %s, %%ctaid.x", d)
	case kir.OpAdd:
		arithmetic("add", "")
	case kir.OpSub:
		arithmetic("sub", "")
	case kir.OpMul:
		if !e.multiplyWide(v, in) {
			arithmetic("mul", ".lo")
		}
	case kir.OpDiv:
		arithmetic("div", "")
	case kir.OpFma:
		e.line("fma.rn.%s %s, %s, %s, %s", typed(t), d, a, b, c)
	case kir.OpSqrt:
		e.line("sqrt.rn.%s %s, %s", typed(t), d, a)
	case kir.OpNeg, kir.OpAbs, kir.OpReciprocal:
		e.line("%s.%s %s, %s", mnemonics[in.Op], typed(t), d, a)
	case kir.OpFloor:
		e.line("cvt.rmi.%s.%[1]s %s, %s", typed(t), d, a)
	case kir.OpAnd, kir.OpOr, kir.OpXor, kir.OpShl:
		e.line("%s.%s %s, %s, %s", mnemonics[in.Op], raw(t), d, a, b)
	case kir.OpShr, kir.OpMinNumber, kir.OpMaxNumber:
		e.line("%s.%s %s, %s, %s", mnemonics[in.Op], typed(t), d, a, b)
	case kir.OpEq, kir.OpLt, kir.OpLe:
		e.line("%s.%s %s, %s, %s", mnemonics[in.Op], typed(e.typeOf(in.A)), d, a, b)
	case kir.OpSelect:
		if t == kir.Bool {
			e.line("mov.pred %s, %s", d, c)
			e.line("@%s mov.pred %s, %s", a, d, b)
		} else {
			e.line("selp.%s %s, %s, %s, %s", raw(t), d, b, c, a)
		}
	case kir.OpConvert:
		from := e.typeOf(in.A)
		e.line("cvt%s.%s.%s %s, %s", rounding(t, from), typed(t), typed(from), d, a)
	case kir.OpBitcast, kir.OpGet:
		e.line("mov.%s %s, %s", raw(t), d, a)
	case kir.OpSet:
		e.line("mov.%s %s, %s", raw(e.typeOf(in.A)), a, b)
	case kir.OpLoad:
		e.line("ld.global.%s %s, [%s]", loaded(in), d, a)
	case kir.OpStore:
		e.line("st.global.b%d [%s], %s", 8*in.Imm, a, b)
	case kir.OpLoadShared:
		e.line("ld.shared.%s %s, %s", raw(t), d, e.sharedCell(in))
	case kir.OpStoreShared:
		e.line("st.shared.%s %s, %s", raw(e.typeOf(in.A)), e.sharedCell(in), c)
	case kir.OpCount:
		e.line("popc.b32 %s, %s", d, a)
	case kir.OpWidenHalf:
		e.widenHalf(v, in)
	case kir.OpAtomic:
		e.line("atom.global.%s %s, [%s], %s", atomics[in.Imm], d, a, b)
	case kir.OpAtomicShared:
		e.line("atom.shared.%s %s, %s, %s", atomics[in.Imm], d, e.sharedCell(in), c)
	case kir.OpShared:
		e.offsets[v] = e.shared
		e.shared += in.SharedBytes()
	case kir.OpMma:
		e.line("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 %s, %s, %s, %[1]s", e.list(in.C), e.list(in.A), e.list(in.B))
	case kir.OpBarrier:
		e.line("bar.sync 0")
	case kir.OpShuffle:
		e.line("shfl.sync.bfly.b32 %s, %s, %d, 31, 0xffffffff", d, a, in.Imm)
	case kir.OpIf, kir.OpLoop, kir.OpWhile, kir.OpEnd:
		e.control(v, in)
	case kir.OpPair, kir.OpVar: // they only name registers
	default:
		panic(fmt.Sprintf("ptx: no translation of the instruction %d", in.Op))
	}
}

func (e *emitter) list(v kir.Value) string {
	var registers []string
	for _, part := range e.kernel.Unpair(v) {
		registers = append(registers, e.reg(part))
	}
	return "{" + strings.Join(registers, ", ") + "}"
}

// widenHalf names the half of a register that it converts, so that the upper one costs no shift.
func (e *emitter) widenHalf(v kir.Value, in kir.Instr) {
	word, half := in.A, "low"
	if shift := e.kernel.Instrs[word]; shift.Op == kir.OpShr && e.kernel.Instrs[shift.B] == (kir.Instr{Op: kir.OpConst, Type: kir.U32, Imm: 16}) {
		word, half = shift.A, "high"
	}
	fmt.Fprintf(&e.text, "\t{ .reg .b16 low, high; mov.b32 {low, high}, %s; cvt.f32.f16 %s, %s; }\n", e.reg(word), e.reg(v), half)
}

// sharedCell returns the address of a cell of a shared array. A constant term of
// the index becomes the address's offset, because that is how the assembler
// recognises neighbouring cells, which it can access with one instruction.
func (e *emitter) sharedCell(in kir.Instr) string {
	index := in.B
	offset := e.offsets[in.A]
	size := e.typeOf(in.A).Size()
	if sum := e.kernel.Instrs[index]; sum.Op == kir.OpAdd && e.kernel.Instrs[sum.B].Op == kir.OpConst {
		index = sum.A
		offset += int(int32(e.kernel.Instrs[sum.B].Imm)) * size
	}
	e.line("mad.lo.u32 %%cell, %s, %d, %%base", e.reg(index), size)
	return fmt.Sprintf("[%%cell+%d]", offset)
}

func (e *emitter) control(v kir.Value, in kir.Instr) {
	switch in.Op {
	case kir.OpIf:
		e.open = append(e.open, v)
		e.line("@!%s bra END%d", e.reg(in.A), v)
	case kir.OpLoop:
		e.open = append(e.open, v)
		fmt.Fprintf(&e.text, "LOOP%d:\n", v)
	case kir.OpWhile:
		e.line("@!%s bra END%d", e.reg(in.A), e.open[len(e.open)-1])
	default:
		start := e.open[len(e.open)-1]
		e.open = e.open[:len(e.open)-1]
		if e.kernel.Instrs[start].Op == kir.OpLoop {
			e.line("bra LOOP%d", start)
		}
		fmt.Fprintf(&e.text, "END%d:\n", start)
	}
}

// rounding returns the rounding mode of a cvt instruction. PTX demands one where
// a conversion may round, and forbids it elsewhere.
func rounding(to, from kir.Type) string {
	switch {
	case from.IsFloat() && !to.IsFloat():
		return ".rzi"
	case to.IsFloat() && from != kir.F32:
		return ".rn"
	default:
		return ""
	}
}
