// Package kir is the small language in which GPU kernels are written once.
//
// A kernel is a list of typed instructions, each of which defines at most one
// value, with nested Ifs and Loops. The body of each is a scope: a value may be
// used only within the scope that defines it, and a Var carries one out. Package
// emu defines what the instructions mean, and packages ptx and spirv translate them.
//
// Floating-point instructions are never contracted or reordered. Whether Fma
// rounds once or twice is up to the device.
package kir

import "slices"

// A Type is the type of a value.
type Type uint8

// The types. Addresses are U64. These are the types of a GPU's registers, so every
// number has 4 or 8 bytes; a shorter integer is extended as it is loaded.
const (
	Void Type = iota
	Bool
	I32
	U32
	I64
	U64
	F32
	F64
)

// Size returns the number of bytes in a number of type t.
func (t Type) Size() int {
	if t == I64 || t == U64 || t == F64 {
		return 8
	}
	return 4
}

// IsFloat reports whether t is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// IsSigned reports whether t is I32 or I64.
func (t Type) IsSigned() bool { return t == I32 || t == I64 }

// An Op is a kind of instruction. Its operands are called A, B and C.
type Op uint8

// The instructions.
const (
	OpConst  Op = iota // the bits in Imm
	OpArg              // argument word number Imm
	OpThread           // the number of the thread in its group
	OpGroup            // the number of the group

	OpAdd
	OpSub
	OpMul
	OpDiv // undefined for an integer divisor of 0, and on overflow
	OpFma // A*B + C
	OpSqrt
	OpNeg // of a float, like Abs
	OpAbs
	OpReciprocal // to 20 bits or more, with subnormal numbers as 0; for PTX only
	OpFloor
	OpMinNumber // the lesser float, or the one that is not NaN; for PTX only
	OpMaxNumber // the greater, likewise
	OpAnd       // of Bools or integers, like Or and Xor
	OpOr
	OpXor
	OpShl // by B, a U32 below the width of A
	OpShr // likewise, keeping the sign of a signed type
	OpEq  // false with a NaN, like Lt and Le
	OpLt
	OpLe
	OpSelect  // B if A, else C
	OpConvert // floats truncate, and must fit an integer type; integers wrap
	OpBitcast
	OpCount     // the number of ones in a U32
	OpWidenHalf // the F32 that equals the float16 in the low half of a U32

	OpLoad         // Imm bytes from address A; fewer than the type has are extended as its sign asks
	OpStore        // the low Imm bytes of B to address A
	OpShared       // declares an array of Imm cells that a group shares
	OpLoadShared   // cell B of array A
	OpStoreShared  // C to cell B of array A
	OpAtomic       // combines the U32 at address A with B by the [Atomic] in Imm, and gives its old value
	OpAtomicShared // likewise cell B of array A with C
	OpBarrier      // the whole group arrives, and sees its shared writes; with an Imm of 1, all its writes
	OpShuffle      // the U32 A of the thread whose number differs by the bits of Imm
	OpPair         // names A and B together, since Mma has more than three operands
	OpMma          // adds A @ B to the variables C, on tensor cores

	OpVar // declares a variable
	OpGet // variable A
	OpSet // variable A to B

	OpIf    // runs up to the matching End if A
	OpLoop  // repeats up to the matching End
	OpWhile // leaves the loop unless A; each Loop has one, directly in it
	OpEnd
)

// An Atomic is a way to update a U32 that no other thread can interrupt. It puts no
// other access in order.
type Atomic uint8

// The atomic updates.
const (
	AtomicAdd Atomic = iota
	AtomicOr
	AtomicMin
	AtomicMax
)

// The sizes of OpMma, which is for float64 only. A is MmaRows × MmaDepth, and B is
// MmaDepth × MmaCols. Each run of Warp threads does one product together, and
// holds the matrices between them. Thread number 4q + t of the run holds:
//
//	of A, the cells (q, t) and (q+8, t)
//	of B, the cell (t, q)
//	of C, the cells (q, 2t), (q, 2t+1), (q+8, 2t) and (q+8, 2t+1)
const (
	Warp     = 32
	MmaRows  = 16
	MmaCols  = 8
	MmaDepth = 4
)

// Unpair returns the values that an OpPair v names, in order, or else v alone.
func (k *Kernel) Unpair(v Value) []Value {
	if in := k.Instrs[v]; in.Op == OpPair {
		return append(k.Unpair(in.A), k.Unpair(in.B)...)
	}
	return []Value{v}
}

// A Value is the number of the instruction that defines it.
type Value int32

// An Instr is one instruction.
type Instr struct {
	Op      Op
	Type    Type // of the result, or of the cells or variable declared
	A, B, C Value
	Imm     uint64
}

// A Kernel is a finished program.
type Kernel struct {
	Name    string
	Threads int // in a group
	Args    int
	Instrs  []Instr
}

// Has reports whether the kernel has an instruction of the given kind.
func (k *Kernel) Has(op Op) bool {
	return slices.ContainsFunc(k.Instrs, func(in Instr) bool { return in.Op == op })
}

// HasFence reports whether threads may load what others of their group have stored.
func (k *Kernel) HasFence() bool { return slices.Contains(k.Instrs, fence()) }

// SharedBytes returns the shared memory that a group needs.
func (k *Kernel) SharedBytes() int {
	n := 0
	for _, in := range k.Instrs {
		n += in.SharedBytes()
	}
	return n
}

// SharedBytes returns the shared memory that in declares, with its padding.
func (in Instr) SharedBytes() int {
	if in.Op != OpShared {
		return 0
	}
	return (int(in.Imm)*in.Type.Size() + 15) &^ 15
}
