// Package spirv translates kernels to SPIR-V 1.5 for Vulkan 1.2.
package spirv

import (
	"fmt"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/kir"
)

// Emit returns a module with the one entry point k.Name. Its arguments are
// consecutive push constants. Unless the options are Direct, a kernel that shuffles needs full subgroups.
func Emit(k *kir.Kernel, options Options) []byte {
	e := emitter{module: module{bound: 1, interned: map[string]uint32{}}, Options: options, kernel: k, ids: make([]uint32, len(k.Instrs))}
	e.coherent, e.blocks = k.HasFence(), map[uint32]uint32{}
	e.shuffles = k.Has(kir.OpShuffle)
	e.glsl = e.id()
	function := e.id()
	void := e.typ(kir.Void)
	e.locals.add(opFunction, void, function, 0, e.intern(opTypeFunction, 0, void))
	e.locals.add(opLabel, e.id())
	e.declareInputs()
	if e.shuffles && !e.Direct {
		e.byLane = e.numberByLane()
	}
	if e.OnlyFma {
		e.neutrals = e.hiddenNeutrals()
	}
	for i, in := range k.Instrs {
		e.ids[i] = e.instr(in)
	}
	e.code.add(opReturn)
	e.code.add(opFunctionEnd)
	e.writeHeader(function)
	return e.bytes()
}

type emitter struct {
	module
	Options
	neutrals
	kernel                    *kir.Kernel
	ids                       []uint32          // by value
	blocks                    map[uint32]uint32 // the type that wraps each type of coherent cell
	open                      []construct
	glsl, args, thread, group uint32 // the ids of the extended instructions, and of three inputs
	byLane                    uint32 // the id of the thread's number, if that follows its lane
	shuffles                  bool   // whether the module needs that capability
	coherent                  bool   // whether loads must see the stores of other threads
}

// A construct holds the labels of an If or a Loop that is being written.
type construct struct {
	header uint32 // the start of a Loop, or 0 for an If
	next   uint32 // where a Loop turns back
	merge  uint32 // what follows the End
}

// triple returns the type in which a thread's and a group's numbers come.
func (e *emitter) triple() uint32 { return e.intern(opTypeVector, 0, e.typ(kir.U32), 3) }

func (e *emitter) declareInputs() {
	e.thread, e.group = e.global(classInput, e.triple()), e.global(classInput, e.triple())
	e.decorations.add(opDecorate, e.thread, decorationBuiltIn, builtInLocalInvocationID)
	e.decorations.add(opDecorate, e.group, decorationBuiltIn, builtInWorkgroupID)
	if n := e.kernel.Args; n > 0 {
		arguments := e.intern(opTypeStruct, 0, slices.Repeat([]uint32{e.typ(kir.U64)}, n)...)
		e.decorations.add(opDecorate, arguments, decorationBlock)
		for i := range uint32(n) {
			e.decorations.add(opMemberDecorate, arguments, i, decorationOffset, 8*i)
		}
		e.args = e.global(classPushConstant, arguments)
	}
}

func (e *emitter) writeHeader(function uint32) {
	h := &e.header
	for _, c := range []uint32{capabilityShader, capabilityInt64, capabilityPhysicalStorageBuffer, capabilitySignedZeroInfNanPreserve} {
		h.add(opCapability, c)
	}
	if e.float64 {
		h.add(opCapability, capabilityFloat64)
	}
	if e.int8 {
		h.add(opCapability, capabilityStorageBuffer8BitAccess)
	}
	if e.shuffles {
		h.add(opCapability, capabilityGroupNonUniformShuffle)
	}
	h.add(opExtInstImport, append([]uint32{e.glsl}, text("GLSL.std.450")...)...)
	h.add(opMemoryModel, addressingPhysicalStorageBuffer64, memoryModelGLSL450)
	h.add(opEntryPoint, slices.Concat([]uint32{modelGLCompute, function}, text(e.kernel.Name), e.interfaces)...)
	h.add(opExecutionMode, function, modeLocalSize, uint32(e.kernel.Threads), 1, 1)
	h.add(opExecutionMode, function, modeSignedZeroInfNanPreserve, 32)
	if e.float64 {
		h.add(opExecutionMode, function, modeSignedZeroInfNanPreserve, 64)
	}
}

func (e *emitter) typeOf(v kir.Value) kir.Type { return e.kernel.Instrs[v].Type }

var binaryOpcodes = [...]struct{ unsigned, signed, float, logical uint32 }{
	kir.OpAdd: {opIAdd, opIAdd, opFAdd, 0},
	kir.OpSub: {opISub, opISub, opFSub, 0},
	kir.OpMul: {opIMul, opIMul, opFMul, 0},
	kir.OpDiv: {opUDiv, opSDiv, opFDiv, 0},
	kir.OpAnd: {opBitwiseAnd, opBitwiseAnd, 0, opLogicalAnd},
	kir.OpOr:  {opBitwiseOr, opBitwiseOr, 0, opLogicalOr},
	kir.OpXor: {opBitwiseXor, opBitwiseXor, 0, opLogicalNotEqual},
	kir.OpShl: {opShiftLeftLogical, opShiftLeftLogical, 0, 0},
	kir.OpShr: {opShiftRightLogical, opShiftRightArithmetic, 0, 0},
	kir.OpEq:  {opIEqual, opIEqual, opFOrdEqual, 0},
	kir.OpLt:  {opULessThan, opSLessThan, opFOrdLessThan, 0},
	kir.OpLe:  {opULessThanEqual, opSLessThanEqual, opFOrdLessThanEqual, 0},
}

// binaryOpcode returns the opcode of op on operands of type t, or 0 if there is none.
func binaryOpcode(op kir.Op, t kir.Type) uint32 {
	if int(op) >= len(binaryOpcodes) {
		return 0
	}
	forms := binaryOpcodes[op]
	switch {
	case t == kir.Bool:
		return forms.logical
	case t.IsFloat():
		return forms.float
	case t.IsSigned():
		return forms.signed
	default:
		return forms.unsigned
	}
}

func convertOpcode(to, from kir.Type) uint32 {
	switch {
	case from.IsFloat() && to.IsFloat():
		return opFConvert
	case from.IsFloat() && to.IsSigned():
		return opConvertFToS
	case from.IsFloat():
		return opConvertFToU
	case from.IsSigned() && to.IsFloat():
		return opConvertSToF
	case to.IsFloat():
		return opConvertUToF
	case from.IsSigned():
		return opSConvert
	default:
		return opUConvert
	}
}

// instr translates one instruction, and returns the id of its value if any.
func (e *emitter) instr(in kir.Instr) uint32 {
	t := e.typ(in.Type)
	a, b, c := e.ids[in.A], e.ids[in.B], e.ids[in.C]
	switch in.Op {
	case kir.OpConst:
		return e.constant(in.Type, in.Imm)
	case kir.OpArg:
		return e.value(opLoad, t, e.value(opAccessChain, e.pointer(classPushConstant, t), e.args, e.word(in.Imm)))
	case kir.OpThread:
		if e.byLane != 0 {
			return e.byLane
		}
		return e.value(opCompositeExtract, t, e.value(opLoad, e.triple(), e.thread), 0)
	case kir.OpGroup:
		return e.value(opCompositeExtract, t, e.value(opLoad, e.triple(), e.group), 0)
	case kir.OpFma:
		return e.fma(t, a, b, c)
	case kir.OpSqrt:
		return e.value(opExtInst, t, e.glsl, glslSqrt, a)
	case kir.OpNeg:
		return e.value(opFNegate, t, a)
	case kir.OpAbs:
		return e.value(opExtInst, t, e.glsl, glslFAbs, a)
	case kir.OpFloor:
		return e.value(opExtInst, t, e.glsl, glslFloor, a)
	case kir.OpSelect:
		return e.value(opSelect, t, a, b, c)
	case kir.OpConvert:
		return e.value(convertOpcode(in.Type, e.typeOf(in.A)), t, a)
	case kir.OpBitcast:
		if t == e.typ(e.typeOf(in.A)) {
			return e.value(opCopyObject, t, a)
		}
		return e.value(opBitcast, t, a)
	case kir.OpCount:
		return e.value(opBitCount, t, a)
	case kir.OpWidenHalf:
		both := e.value(opExtInst, e.intern(opTypeVector, 0, t, 2), e.glsl, glslUnpackHalf2x16, a)
		return e.value(opCompositeExtract, t, both, 0)
	case kir.OpShuffle:
		return e.pinned(t, e.value(opGroupNonUniformShuffleXor, t, e.word(scopeSubgroup), a, e.word(in.Imm)))
	case kir.OpLoad, kir.OpStore, kir.OpShared, kir.OpLoadShared, kir.OpStoreShared, kir.OpAtomic, kir.OpAtomicShared, kir.OpBarrier, kir.OpVar, kir.OpGet, kir.OpSet:
		return e.memory(in, t, a, b, c)
	case kir.OpIf, kir.OpLoop, kir.OpWhile, kir.OpEnd:
		e.control(in.Op, a)
		return 0
	default:
		return e.binary(in, t, a, b)
	}
}

func (e *emitter) binary(in kir.Instr, t, a, b uint32) uint32 {
	opcode := binaryOpcode(in.Op, e.typeOf(in.A))
	switch {
	case opcode == 0:
		panic(fmt.Sprintf("spirv: no translation of the instruction %d on type %d", in.Op, e.typeOf(in.A)))
	case e.OnlyFma && in.Type == kir.F32 && in.Op != kir.OpDiv:
		return e.asFma(in.Op, a, b)
	case in.Type.IsFloat():
		return e.uncontracted(e.value(opcode, t, a, b))
	default:
		return e.value(opcode, t, a, b)
	}
}

var atomicOpcodes = [...]uint32{kir.AtomicAdd: opAtomicIAdd, kir.AtomicOr: opAtomicOr, kir.AtomicMin: opAtomicUMin, kir.AtomicMax: opAtomicUMax}

// pointerTo returns a pointer to the cell of the given type at an address.
func (e *emitter) pointerTo(cell, address uint32) uint32 {
	if e.coherent {
		return e.coherentPointerTo(cell, address)
	}
	return e.value(opConvertUToPtr, e.pointer(classPhysicalStorageBuffer, cell), address)
}

// coherentPointerTo wraps the cell in a block, since only the member of one can be declared coherent.
func (e *emitter) coherentPointerTo(cell, address uint32) uint32 {
	pointer := e.pointer(classPhysicalStorageBuffer, cell)
	block, ok := e.blocks[cell]
	if !ok {
		block = e.id()
		e.globals.add(opTypeStruct, block, cell)
		e.decorations.add(opDecorate, block, decorationBlock)
		e.decorations.add(opMemberDecorate, block, 0, decorationOffset, 0)
		e.decorations.add(opMemberDecorate, block, 0, decorationCoherent)
		e.blocks[cell] = block
	}
	wrapped := e.value(opConvertUToPtr, e.pointer(classPhysicalStorageBuffer, block), address)
	return e.value(opAccessChain, pointer, wrapped, e.word(0))
}

// load returns the number of type t that has so many bytes at an address. Two bytes are cut
// from the word that holds them, since a device need not have accesses of 16 bits.
func (e *emitter) load(t kir.Type, size uint64, address uint32) uint32 {
	if size == 2 {
		word, wide := e.typ(kir.U32), e.typ(kir.U64)
		both := e.load(kir.U32, 4, e.value(opBitwiseAnd, wide, address, e.constant(kir.U64, ^uint64(3))))
		offset := e.value(opBitwiseAnd, word, e.value(opUConvert, word, address), e.word(2))
		above := e.value(opISub, word, e.word(16), e.value(opShiftLeftLogical, word, offset, e.word(3))) // bits
		return e.value(binaryOpcode(kir.OpShr, t), word, e.value(opShiftLeftLogical, word, both, above), e.word(16))
	}
	cell := e.inMemory(t, size)
	x := e.value(opLoad, cell, e.pointerTo(cell, address), accessAligned, uint32(size))
	if cell != e.typ(t) {
		x = e.value(convertOpcode(t, t), e.typ(t), x)
	}
	return x
}

// store writes the low bytes of x, which has type t, to an address. Two bytes go one by
// one, because another thread may be writing the rest of their word.
func (e *emitter) store(t kir.Type, size uint64, address, x uint32) {
	if size == 2 {
		e.store(t, 1, address, x)
		e.store(t, 1, e.value(opIAdd, e.typ(kir.U64), address, e.constant(kir.U64, 1)), e.value(opShiftRightLogical, e.typ(t), x, e.word(8)))
		return
	}
	cell := e.inMemory(t, size)
	if cell != e.typ(t) {
		x = e.value(opUConvert, cell, x)
	}
	e.code.add(opStore, e.pointerTo(cell, address), x, accessAligned, uint32(size))
}

func (e *emitter) memory(in kir.Instr, t, a, b, c uint32) uint32 {
	sharedCell := func() uint32 {
		return e.value(opAccessChain, e.pointer(classWorkgroup, e.typ(e.typeOf(in.A))), a, b)
	}
	switch in.Op {
	case kir.OpLoad:
		return e.pinned(t, e.load(in.Type, in.Imm, a))
	case kir.OpStore:
		e.store(e.typeOf(in.B), in.Imm, a, b)
	case kir.OpShared:
		return e.global(classWorkgroup, e.intern(opTypeArray, 0, t, e.word(in.Imm)))
	case kir.OpLoadShared:
		return e.value(opLoad, t, sharedCell())
	case kir.OpStoreShared:
		e.code.add(opStore, sharedCell(), c)
	case kir.OpAtomic:
		return e.value(atomicOpcodes[in.Imm], t, e.atomicPointerTo(t, a), e.word(scopeDevice), e.word(semanticsRelaxed), b)
	case kir.OpAtomicShared:
		return e.value(atomicOpcodes[in.Imm], t, sharedCell(), e.word(scopeWorkgroup), e.word(semanticsRelaxed), c)
	case kir.OpBarrier:
		group := e.word(scopeWorkgroup)
		semantics := uint64(semanticsAcquireRelease | semanticsWorkgroupMemory)
		if in.Imm != 0 {
			semantics |= semanticsUniformMemory
		}
		e.code.add(opControlBarrier, group, group, e.word(semantics))
	case kir.OpVar:
		return e.local(t)
	case kir.OpGet:
		return e.value(opLoad, t, a)
	default:
		e.code.add(opStore, a, b)
	}
	return 0
}

func (e *emitter) control(op kir.Op, cond uint32) {
	// Each of these two ends a run of instructions with a branch, and starts the next.
	jump := func(to, label uint32) {
		e.code.add(opBranch, to)
		e.code.add(opLabel, label)
	}
	unless := func(merge uint32) {
		body := e.id()
		e.code.add(opBranchConditional, cond, body, merge)
		e.code.add(opLabel, body)
	}
	switch op {
	case kir.OpIf:
		b := construct{merge: e.id()}
		e.open = append(e.open, b)
		e.code.add(opSelectionMerge, b.merge, 0)
		unless(b.merge)
	case kir.OpLoop:
		b := construct{e.id(), e.id(), e.id()}
		test := e.id()
		e.open = append(e.open, b)
		jump(b.header, b.header)
		e.code.add(opLoopMerge, b.merge, b.next, 0)
		jump(test, test)
	case kir.OpWhile:
		unless(e.open[len(e.open)-1].merge)
	default:
		b := e.open[len(e.open)-1]
		e.open = e.open[:len(e.open)-1]
		if b.header == 0 {
			jump(b.merge, b.merge)
			return
		}
		jump(b.next, b.next)
		jump(b.header, b.merge)
	}
}
