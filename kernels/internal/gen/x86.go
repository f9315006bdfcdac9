package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is the [scalars] of amd64. Avo allocates its registers, and writes the file that its own flags name.
type x86 struct{}

func (x86) begin(name, signature string) { build.TEXT(name, attr.NOSPLIT, signature) }

func (x86) describe(doc string) {
	build.Pragma("noescape")
	build.Doc(doc)
}

func (x86) frame(bytes int) operand.Mem {
	build.Attributes(0) // a frame may be too large to go without a check of the stack
	return build.AllocLocal(bytes)
}

func (x86) parameter(name string) reg.GPVirtual {
	r := build.GP64()
	build.Load(build.Param(name), r)
	return r
}

func (x86) end() {
	build.VZEROUPPER()
	build.RET()
}

func (x86) declare(name string, words []uint64) operand.Mem {
	table := build.GLOBL(name, attr.RODATA|attr.NOPTR)
	for i, w := range words {
		build.DATA(8*i, operand.U64(w))
	}
	return table
}

func (x86) finish() error {
	build.Generate() // which exits if it fails
	return nil
}

func (x86) move(from, to operand.Op) {
	if operand.IsR32(from) {
		build.MOVL(from, to)
	} else {
		build.MOVQ(from, to)
	}
}

func (x86) and(bits operand.Op, to reg.Register) {
	if operand.IsR32(to) {
		build.ANDL(bits, to)
	} else {
		build.ANDQ(bits, to)
	}
}

func (x86) test(r reg.GPVirtual) {
	if operand.IsR32(r) {
		build.TESTL(r, r)
	} else {
		build.TESTQ(r, r)
	}
}

func (x86) multiply(factor operand.Constant, from operand.Op, to reg.Register) {
	build.IMUL3Q(factor, from, to)
}

func (x86) fresh() reg.GPVirtual                    { return build.GP64() }
func (x86) clear(r reg.GPVirtual)                   { build.XORQ(r, r) }
func (x86) address(of operand.Mem, to reg.Register) { build.LEAQ(of, to) }
func (x86) shiftLeft(count, r reg.Register)         { build.SHLXQ(count, r, r) }
func (x86) countLanes(bits reg.Register)            { build.POPCNTL(bits, bits) }
func (x86) result(r reg.Register)                   { build.Store(r, build.ReturnIndex(0)) }
func (x86) or(bits reg.GPVirtual, to operand.Mem)   { build.ORL(bits, to) }
func (x86) compare(a, b operand.Op)                 { build.CMPQ(a, b) }
func (x86) add(from, to operand.Op)                 { build.ADDQ(from, to) }
func (x86) sub(from, to operand.Op)                 { build.SUBQ(from, to) }
func (x86) increment(r reg.Register)                { build.INCQ(r) }
func (x86) decrement(r reg.Register)                { build.DECQ(r) }
func (x86) lowestBit(bits, position reg.GPVirtual)  { build.BSFL(bits, position.As32()) }
func (x86) mark(label string)                       { build.Label(label) }
func (x86) jump(label string)                       { build.JMP(operand.LabelRef(label)) }
func (x86) prefetchNear(at operand.Mem)             { build.PREFETCHT0(at) }
func (x86) prefetchFar(at operand.Mem)              { build.PREFETCHT1(at) }

// prefetchToWrite writes the bytes of PREFETCHW (AX), which Go's assembler lacks. Of the
// processors with AVX2 only Haswell does not have it, and takes it for a NOP.
func (x86) prefetchToWrite(at operand.Mem) {
	build.LEAQ(at, reg.RAX)
	for _, b := range []operand.U8{0x0f, 0x0d, 0x08} {
		build.Instruction(&ir.Instruction{Opcode: "BYTE", Operands: []operand.Op{b}, Inputs: []operand.Op{reg.RAX}})
	}
}

func (x86) jumpIf(c condition, label string) {
	[...]func(operand.Op){
		ifLess: build.JL, ifLessOrEqual: build.JLE, ifGreater: build.JG, ifGreaterOrEqual: build.JGE,
		ifEqual: build.JEQ, ifZero: build.JZ, ifNotZero: build.JNZ,
	}[c](operand.LabelRef(label))
}

func (x86) jumpIfBool(at operand.Mem, is bool, label string) {
	build.CMPB(at, operand.U8(0))
	if is {
		build.JNE(operand.LabelRef(label))
	} else {
		build.JEQ(operand.LabelRef(label))
	}
}

func (x86) moveIf(c condition, from operand.Op, to reg.Register) {
	[...]func(from, to operand.Op){
		ifLess: build.CMOVQLT, ifLessOrEqual: build.CMOVQLE, ifGreater: build.CMOVQGT, ifGreaterOrEqual: build.CMOVQGE,
		ifEqual: build.CMOVQEQ, ifZero: build.CMOVQEQ, ifNotZero: build.CMOVQNE,
	}[c](from, to)
}

func (x x86) readAhead(ahead, step reg.GPVirtual, vectors int) {
	for range vectors {
		x.prefetchFar(operand.Mem{Base: ahead})
		x.add(step, ahead)
	}
}
