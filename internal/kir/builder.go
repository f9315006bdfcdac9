package kir

import (
	"fmt"
	"math"
)

// A Builder writes a kernel. Its methods panic on operands of the wrong type,
// which are a fault of the generator and never of its user's data.
type Builder struct {
	kernel Kernel
	memo   memo
}

// NewBuilder starts a kernel whose groups have the given number of threads.
func NewBuilder(name string, threads int) *Builder {
	return &Builder{Kernel{Name: name, Threads: threads}, memo{known: map[Instr]Value{}}}
}

// Finish returns the kernel, after which b is of no more use.
func (b *Builder) Finish() *Kernel {
	b.kernel.prune()
	return &b.kernel
}

// TypeOf returns the type of v.
func (b *Builder) TypeOf(v Value) Type { return b.kernel.Instrs[v].Type }

// emit appends an instruction, unless an equal one already gives its value.
func (b *Builder) emit(in Instr) Value {
	v := b.memo.remember(in, Value(len(b.kernel.Instrs)))
	if int(v) == len(b.kernel.Instrs) {
		b.kernel.Instrs = append(b.kernel.Instrs, in)
	}
	return v
}

// need panics unless the values have type t, and returns t.
func (b *Builder) need(t Type, values ...Value) Type {
	for _, v := range values {
		if b.TypeOf(v) != t {
			panic(fmt.Sprintf("kir: %s: value %d has type %d, not %d", b.kernel.Name, v, b.TypeOf(v), t))
		}
	}
	return t
}

func (b *Builder) binary(op Op, x, y Value) Value {
	return b.emit(Instr{Op: op, Type: b.need(b.TypeOf(x), y), A: x, B: y})
}

func (b *Builder) compare(op Op, x, y Value) Value {
	b.need(b.TypeOf(x), y)
	return b.emit(Instr{Op: op, Type: Bool, A: x, B: y})
}

// Bits returns the constant of type t that has the given bits.
func (b *Builder) Bits(t Type, bits uint64) Value {
	if t.Size() == 4 {
		bits &= math.MaxUint32
	}
	return b.emit(Instr{Op: OpConst, Type: t, Imm: bits})
}

// Float returns the constant of the float type t that is nearest to v.
func (b *Builder) Float(t Type, v float64) Value {
	if t == F32 {
		return b.Bits(t, uint64(math.Float32bits(float32(v))))
	}
	return b.Bits(t, math.Float64bits(v))
}

// Int returns v as a constant of any type.
func (b *Builder) Int(t Type, v int) Value {
	if t.IsFloat() {
		return b.Float(t, float64(v))
	}
	return b.Bits(t, uint64(v))
}

// Like returns v as a constant of x's type.
func (b *Builder) Like(x Value, v int) Value { return b.Int(b.TypeOf(x), v) }

// Arg returns argument word i, a U64.
func (b *Builder) Arg(i int) Value {
	b.kernel.Args = max(b.kernel.Args, i+1)
	return b.emit(Instr{Op: OpArg, Type: U64, Imm: uint64(i)})
}

// FromWord returns the value of type t whose bits are the low ones of the U64 w.
func (b *Builder) FromWord(t Type, w Value) Value {
	if t.Size() == 4 {
		w = b.Convert(U32, w)
	}
	return b.Bitcast(t, w)
}

// Thread returns the number of the thread in its group, a U32.
func (b *Builder) Thread() Value { return b.emit(Instr{Op: OpThread, Type: U32}) }

// Group returns the number of the group, a U32.
func (b *Builder) Group() Value { return b.emit(Instr{Op: OpGroup, Type: U32}) }

// Add returns x + y.
func (b *Builder) Add(x, y Value) Value { return b.binary(OpAdd, x, y) }

// Sub returns x - y.
func (b *Builder) Sub(x, y Value) Value { return b.binary(OpSub, x, y) }

// Mul returns x * y.
func (b *Builder) Mul(x, y Value) Value { return b.binary(OpMul, x, y) }

// Div returns x / y.
func (b *Builder) Div(x, y Value) Value { return b.binary(OpDiv, x, y) }

// Plus returns x + n.
func (b *Builder) Plus(x Value, n int) Value {
	if n == 0 {
		return x
	}
	return b.Add(x, b.Like(x, n))
}

// Times returns x * n.
func (b *Builder) Times(x Value, n int) Value {
	if n == 1 {
		return x
	}
	return b.Mul(x, b.Like(x, n))
}

// Fma returns x*y + z.
func (b *Builder) Fma(x, y, z Value) Value {
	if !b.TypeOf(x).IsFloat() {
		return b.Add(b.Mul(x, y), z)
	}
	return b.emit(Instr{Op: OpFma, Type: b.need(b.TypeOf(x), y, z), A: x, B: y, C: z})
}

func (b *Builder) unary(op Op, x Value) Value { return b.emit(Instr{Op: op, Type: b.TypeOf(x), A: x}) }

// Sqrt returns the square root of the float x.
func (b *Builder) Sqrt(x Value) Value { return b.unary(OpSqrt, x) }

// Neg returns the float x with the other sign.
func (b *Builder) Neg(x Value) Value { return b.unary(OpNeg, x) }

// Abs returns the float x without its sign.
func (b *Builder) Abs(x Value) Value { return b.unary(OpAbs, x) }

// Reciprocal is [OpReciprocal].
func (b *Builder) Reciprocal(x Value) Value { return b.unary(OpReciprocal, x) }

// Floor rounds the float x down.
func (b *Builder) Floor(x Value) Value { return b.unary(OpFloor, x) }

// And returns x & y.
func (b *Builder) And(x, y Value) Value {
	if b.isTrue(y) {
		return x
	}
	return b.binary(OpAnd, x, y)
}

func (b *Builder) isTrue(x Value) bool {
	return b.kernel.Instrs[x] == Instr{Op: OpConst, Type: Bool, Imm: 1}
}

// Or returns x | y.
func (b *Builder) Or(x, y Value) Value { return b.binary(OpOr, x, y) }

// Xor returns x ^ y.
func (b *Builder) Xor(x, y Value) Value { return b.binary(OpXor, x, y) }

// Not negates the Bool x.
func (b *Builder) Not(x Value) Value { return b.Xor(x, b.Bits(Bool, 1)) }

// ShlBy returns x << n.
func (b *Builder) ShlBy(x, n Value) Value {
	b.need(U32, n)
	return b.emit(Instr{Op: OpShl, Type: b.TypeOf(x), A: x, B: n})
}

// ShrBy returns x >> n.
func (b *Builder) ShrBy(x, n Value) Value {
	b.need(U32, n)
	return b.emit(Instr{Op: OpShr, Type: b.TypeOf(x), A: x, B: n})
}

// Shl returns x << n.
func (b *Builder) Shl(x Value, n int) Value { return b.ShlBy(x, b.Int(U32, n)) }

// Shr returns x >> n.
func (b *Builder) Shr(x Value, n int) Value { return b.ShrBy(x, b.Int(U32, n)) }

// DivMod returns the quotient and the remainder of the integers x and y.
func (b *Builder) DivMod(x, y Value) (quotient, remainder Value) {
	quotient = b.Div(x, y)
	return quotient, b.Sub(x, b.Mul(quotient, y))
}

// Eq returns x == y.
func (b *Builder) Eq(x, y Value) Value { return b.compare(OpEq, x, y) }

// Ne returns x != y.
func (b *Builder) Ne(x, y Value) Value { return b.Not(b.Eq(x, y)) }

// Lt returns x < y.
func (b *Builder) Lt(x, y Value) Value { return b.compare(OpLt, x, y) }

// Le returns x <= y.
func (b *Builder) Le(x, y Value) Value { return b.compare(OpLe, x, y) }

// Select returns x if cond, else y.
func (b *Builder) Select(cond, x, y Value) Value {
	b.need(Bool, cond)
	if b.isTrue(cond) {
		return x
	}
	return b.emit(Instr{Op: OpSelect, Type: b.need(b.TypeOf(x), y), A: cond, B: x, C: y})
}

// Min returns x unless y is less.
func (b *Builder) Min(x, y Value) Value { return b.Select(b.Lt(y, x), y, x) }

// Max returns x unless y is greater.
func (b *Builder) Max(x, y Value) Value { return b.Select(b.Lt(x, y), y, x) }

// MinNumber is [OpMinNumber].
func (b *Builder) MinNumber(x, y Value) Value { return b.binary(OpMinNumber, x, y) }

// MaxNumber is [OpMaxNumber].
func (b *Builder) MaxNumber(x, y Value) Value { return b.binary(OpMaxNumber, x, y) }

// Convert returns the number x, or the Bool x as 1 or 0, in type t.
func (b *Builder) Convert(t Type, x Value) Value {
	switch from := b.TypeOf(x); {
	case from == Bool:
		return b.Select(x, b.Int(t, 1), b.Int(t, 0))
	case from.Size() == t.Size() && from.IsFloat() == t.IsFloat():
		return b.Bitcast(t, x)
	default:
		return b.emit(Instr{Op: OpConvert, Type: t, A: x})
	}
}

// Bitcast returns the bits of x as type t, which must be of the same size.
func (b *Builder) Bitcast(t Type, x Value) Value {
	if b.TypeOf(x) == t {
		return x
	}
	if b.TypeOf(x).Size() != t.Size() {
		panic(fmt.Sprintf("kir: %s: the bits of type %d do not fit type %d", b.kernel.Name, b.TypeOf(x), t))
	}
	return b.emit(Instr{Op: OpBitcast, Type: t, A: x})
}

// Count returns the number of ones in a U32.
func (b *Builder) Count(x Value) Value { return b.emit(Instr{Op: OpCount, Type: b.need(U32, x), A: x}) }

// WidenHalf is [OpWidenHalf].
func (b *Builder) WidenHalf(x Value) Value {
	b.need(U32, x)
	return b.emit(Instr{Op: OpWidenHalf, Type: F32, A: x})
}

// Load returns the number of type t at an aligned address.
func (b *Builder) Load(t Type, addr Value) Value { return b.LoadBytes(t, t.Size(), addr) }

// LoadBytes is Load for a number that has the given size in memory. If that is 1 or 2,
// t must be I32 or U32, and the device must allow such accesses.
func (b *Builder) LoadBytes(t Type, size int, addr Value) Value {
	b.needAccess(t, size, addr)
	return b.emit(Instr{Op: OpLoad, Type: t, A: addr, Imm: uint64(size)})
}

// Store writes x to an aligned address.
func (b *Builder) Store(addr, x Value) { b.StoreBytes(b.TypeOf(x).Size(), addr, x) }

// StoreBytes is Store for the low bytes of x, on the terms of [Builder.LoadBytes].
func (b *Builder) StoreBytes(size int, addr, x Value) {
	b.needAccess(b.TypeOf(x), size, addr)
	b.emit(Instr{Op: OpStore, A: addr, B: x, Imm: uint64(size)})
}

func (b *Builder) needAccess(t Type, size int, addr Value) {
	b.need(U64, addr)
	extended := (size == 1 || size == 2) && (t == I32 || t == U32)
	if size != t.Size() && !extended {
		panic(fmt.Sprintf("kir: %s: type %d cannot have %d bytes in memory", b.kernel.Name, t, size))
	}
}

// Shared declares an array of n cells of unspecified content.
func (b *Builder) Shared(t Type, n int) Value {
	return b.emit(Instr{Op: OpShared, Type: t, Imm: uint64(n)})
}

// LoadShared returns array[i], for a U32 i.
func (b *Builder) LoadShared(array, i Value) Value {
	b.need(U32, i)
	return b.emit(Instr{Op: OpLoadShared, Type: b.TypeOf(array), A: array, B: i})
}

// StoreShared sets array[i] to x.
func (b *Builder) StoreShared(array, i, x Value) {
	b.need(U32, i)
	b.need(b.TypeOf(array), x)
	b.emit(Instr{Op: OpStoreShared, A: array, B: i, C: x})
}

// Atomic updates the U32 at an address with x, and returns its old value.
func (b *Builder) Atomic(how Atomic, addr, x Value) Value {
	b.need(U64, addr)
	return b.emit(Instr{Op: OpAtomic, Type: b.need(U32, x), A: addr, B: x, Imm: uint64(how)})
}

// AtomicShared is [Builder.Atomic] for array[i].
func (b *Builder) AtomicShared(how Atomic, array, i, x Value) Value {
	return b.emit(Instr{Op: OpAtomicShared, Type: b.need(U32, array, i, x), A: array, B: i, C: x, Imm: uint64(how)})
}

// Barrier waits for the group, all of whose threads must reach it.
func (b *Builder) Barrier() { b.emit(Instr{Op: OpBarrier}) }

// Fence is [Builder.Barrier], after which the group also sees what it has stored to addresses.
// It makes all loads and stores of the kernel slower on some devices.
func (b *Builder) Fence() { b.emit(fence()) }

func fence() Instr { return Instr{Op: OpBarrier, Imm: 1} }

// Shuffle returns the x of thread number Thread() ^ mask, which must be in the
// same subgroup. All threads of the group must reach it, and their number is a power of two.
func (b *Builder) Shuffle(x Value, mask int) Value {
	word := func(w Value) Value { return b.emit(Instr{Op: OpShuffle, Type: U32, A: w, Imm: uint64(mask)}) }
	t := b.TypeOf(x)
	if t.Size() == 4 {
		return b.Bitcast(t, word(b.Bitcast(U32, x)))
	}
	bits := b.Bitcast(U64, x)
	low := word(b.Convert(U32, bits))
	high := word(b.Convert(U32, b.Shr(bits, 32)))
	return b.Bitcast(t, b.Or(b.Convert(U64, low), b.Shl(b.Convert(U64, high), 32)))
}

// Mma is [OpMma]. All threads of a warp must reach it.
func (b *Builder) Mma(left [2]Value, right Value, sums [4]Value) {
	pair := func(x, y Value) Value { return b.emit(Instr{Op: OpPair, Type: b.need(F64, x, y), A: x, B: y}) }
	b.emit(Instr{Op: OpMma, A: pair(left[0], left[1]), B: right, C: pair(pair(sums[0], sums[1]), pair(sums[2], sums[3]))})
}

// Var declares a variable that starts as x.
func (b *Builder) Var(x Value) Value {
	v := b.emit(Instr{Op: OpVar, Type: b.TypeOf(x)})
	b.Set(v, x)
	return v
}

// Get returns the present value of a variable.
func (b *Builder) Get(v Value) Value { return b.emit(Instr{Op: OpGet, Type: b.TypeOf(v), A: v}) }

// Set changes a variable.
func (b *Builder) Set(v, x Value) {
	b.need(b.TypeOf(v), x)
	b.emit(Instr{Op: OpSet, A: v, B: x})
}

// If runs body if cond.
func (b *Builder) If(cond Value, body func()) {
	b.need(Bool, cond)
	if b.isTrue(cond) {
		body()
		return
	}
	b.emit(Instr{Op: OpIf, A: cond})
	body()
	b.emit(Instr{Op: OpEnd})
}

// While runs body as long as cond. Some devices stop a thread after 65,535
// turns of all its loops together, so long work must be split over groups.
func (b *Builder) While(cond func() Value, body func()) {
	b.emit(Instr{Op: OpLoop})
	b.emit(Instr{Op: OpWhile, A: cond()})
	body()
	b.emit(Instr{Op: OpEnd})
}

// For runs body for i = from, from+step, ... while i < to.
func (b *Builder) For(from, to Value, step int, body func(i Value)) {
	counter := b.Var(from)
	var i Value
	b.While(func() Value {
		i = b.Get(counter)
		return b.Lt(i, to)
	}, func() {
		body(i)
		b.Set(counter, b.Plus(i, step))
	})
}
