package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has all that a processor must provide.

// scalars writes functions, jumps and the arithmetic of addresses and counters, in 64 bits.
// Operands are in the order of Go's assembler, with the destination last. A source may be a
// register, a constant or a word of memory.
type scalars interface {
	begin(name, signature string)
	describe(doc string) // has the function declared in Go
	parameter(name string) reg.GPVirtual
	result(r reg.Register)
	frame(bytes int) operand.Mem // on the stack, once for a function
	end()                        // returns to the caller
	declare(name string, words []uint64) operand.Mem
	finish() error // writes the file

	fresh() reg.GPVirtual
	clear(r reg.GPVirtual)
	move(from, to operand.Op) // of 32 bits if that is the size of the source
	address(of operand.Mem, to reg.Register)
	and(bits operand.Op, to reg.Register)
	shiftLeft(count, r reg.Register)
	countLanes(bits reg.Register)          // of [masks.laneBits], in place
	or(bits reg.GPVirtual, to operand.Mem) // of 32 bits
	multiply(factor operand.Constant, from operand.Op, to reg.Register)

	// A condition may come directly after one of these. It is about the two operands of
	// compare, about the bits of lowestBit, and else about the result and 0.
	compare(a, b operand.Op)
	test(r reg.GPVirtual)
	add(from, to operand.Op)
	sub(from, to operand.Op)
	increment(r reg.Register)
	decrement(r reg.Register)
	lowestBit(bits, position reg.GPVirtual)

	mark(label string)
	jump(label string)
	jumpIf(c condition, label string)
	jumpIfBool(at operand.Mem, is bool, label string)
	moveIf(c condition, from operand.Op, to reg.Register)

	prefetchNear(at operand.Mem) // into the first level of cache
	prefetchFar(at operand.Mem)  // into the second

	// prefetchToWrite is prefetchNear that also takes the line from other cores. A store would
	// otherwise wait for that, even if the line had been prefetched.
	prefetchToWrite(at operand.Mem)

	readAhead(ahead, step reg.GPVirtual, vectors int)
}

// A condition is about signed integers.
type condition int

const (
	ifLess condition = iota
	ifLessOrEqual
	ifGreater
	ifGreaterOrEqual
	ifEqual
	ifZero
	ifNotZero
)

// instructions writes the vector instructions for one [layout]. Operands are in the order
// of the mathematics. A result is in a new register, unless the method says otherwise.
type instructions interface {
	moves
	floatArithmetic
	bitArithmetic
	masks
	conversions
	shuffles
	sortingSteps
}

type moves interface {
	fresh() value
	copy(from operand.Op) value // a register, or a vector in memory
	assign(to, a value)
	bits(b uint64) value             // in every lane, as a [layout.constant]
	broadcast(from operand.Op) value // a cell in memory, or the first of a register
	inLane(r reg.GPVirtual) value    // in the first 8 bytes

	// firstLanes returns the mask of the first n lanes. Loads and stores take it only if
	// those are some but not all. Bytes go one at a time, so their mask is the first lane.
	firstLanes(n reg.GPVirtual) operand.Op
	load(from, mask operand.Op) value // all lanes if the mask is nil; it clears the others
	store(to operand.Mem, a value, mask operand.Op)
	storeLow(to operand.Mem, a value, bytes int) // a power of two
	moveBytes(to, from operand.Mem, bytes int)   // 4, 8 or 16
	addLaneToCell(to operand.Mem, a value)       // the first, and it may change a
	addCellToCell(to, from operand.Mem)
}

type floatArithmetic interface {
	add(a, b value) value
	sub(a, b value) value
	mul(a, b value) value
	div(a, b value) value
	neg(a value) value
	abs(a value) value
	sqrt(a value) value
	round(a value, direction rounding) value
	combineInto(a value, code op.Code, b value) // in place: Add, Mul, Div, or Or of the bits

	minLeft(a, b value) value // a unless b is less, and so a if either is NaN
	maxLeft(a, b value) value
	min(a, b value) value // NaN if either is
	max(a, b value) value
	clamp(a value, low, high float64) value // NaN stays

	// These round only once.
	accumulate(sum, a, b value) value // adds a*b to sum, in place, and returns it
	deduct(sum, a, b value) value     // likewise subtracts it
	multiplyAdd(a, b, c value) value  // a*b + c, and it may change a
	multiplySub(a, b, c value) value  // a*b - c, likewise

	// factor loads a cell that is good only for addMultiple, which is otherwise accumulate.
	// That can be cheaper than a broadcast.
	factor(from operand.Mem) value
	addMultiple(sum, factor, b value)
}

type rounding int

const (
	roundDown rounding = iota
	roundUp
	roundToZero
)

type bitArithmetic interface {
	and(a, b value) value
	andNot(a, b value) value // a &^ b
	or(a, b value) value
	xor(a, b value) value
	xorThree(a, b, c value) value     // it may change a
	xorMasked(a, b, bits value) value // a ^ (b & bits), likewise

	addInts(a, b value) value
	subInts(a, b value) value
	mulInts(a, b value) value // the low half of each product
	minInts(a, b value) value // of 8 bytes only on AVX-512
	maxInts(a, b value) value
	negativeBits(a value) value // all ones where a is negative, and else 0

	shiftLeft(a value, bits int) value
	shiftRight(a value, bits int) value
	shiftWordsSigned(a value, bits int) value // to the right, in lanes of 4 bytes whatever the type

	// These have lanes of 8 bytes.
	shiftLeftBy(a, counts value) value
	shiftRightBy(a, counts value) value
	addTable(a value, table operand.Mem) value
	mulHalves(a, b value) value                // the whole products of the low halves
	wideProduct(a value, multiplier int) value // likewise
	swapHalves(a value) value
	joinHalves(low, high value) value // lanes that are made of the low halves of those
}

// masks has the sets of lanes.
type masks interface {
	compareFloats(r relation, a, b value) operand.Op
	compareInts(r relation, a, b value) operand.Op // equal, notEqual, less or lessOrEqual
	sameBits(a, b value) operand.Op                // whatever the type
	greaterSigned(a, b value) operand.Op           // as signed integers, whatever the type
	signs(x value) operand.Op                      // the lanes whose sign bit is set; not for where

	freshMask() operand.Op
	joinMasks(to operand.Op, how kir.Op, a, b operand.Op) operand.Op // by And, Or or Xor, in the register of to
	invertMask(to, a operand.Op) operand.Op

	choose(mask operand.Op, yes, no value) value
	where(mask operand.Op, a value) value   // 0 in the other lanes
	laneBits(mask operand.Op) reg.GPVirtual // a bit for each lane, in a register of 32
}

// A relation of floats does not hold for NaN, unless its name is a negation.
type relation int

const (
	equal relation = iota
	less
	lessOrEqual
	notEqual
	notLess
	unordered
)

type conversions interface {
	toFloats(a value) value      // the nearest that are as wide, for integers other than int32
	wordsToFloats(a value) value // int32 to float32
	floatsToWords(x value) value // the other way, towards 0, for those that fit

	// These are for a layout of float64.
	widen(first operand.Mem, from op.Type, n int) value // one cell or a vector's worth, to lanes of 8 bytes
	narrow(x value, to op.Type) value                   // from those to the first bytes of a register
	truncated(x value, to op.Type) value                // to integers of 8 bytes, saturating; NaN is 0

	// These are for a layout of float32. loadShort is load for cells of fewer bytes: it gives
	// float32 for float16, and else integers. The others fill the first half of to, and return it.
	loadShort(from operand.Mem, t op.Type, mask operand.Op, tailCells reg.GPVirtual) value
	packFloats(to, x value) value    // the nearest float16
	packWords(to, words value) value // integers that fit 2 bytes
}

type shuffles interface {
	// fold combines all lanes of a by f, and leaves the result in each, or of bytes in the first.
	fold(a value, f func(a, b value) value) value

	// interleave takes turns between the lanes of a and of b, within each 16 bytes: the
	// first half of those lanes if half is 0, and else the second. A byte has a lane of two.
	interleave(a, b value, half int) value
	loadSides(first, second operand.Mem) []value // 16 bytes of such lanes from each, in one vector or two
	packBytes(x value) value                     // from such lanes to the first half of a register

	// unzip returns the even and the odd lanes of a and b, in an order that reorderUnzipped puts right.
	unzip(a, b value) []value
	reorderUnzipped(x value) value

	// These are for the two vectors of [walk.evens], and not for AVX-512. Their cells are
	// mixed: in the order that is cheapest to get. mix leads to that order and back.
	mix(x operand.Op) value
	mixedEvens(low, high operand.Mem) value
	addToAlternate(cells operand.Mem, mixed value, parity int) value // the first half of the terms to even lanes, or the second to odd ones
}

// sortingSteps is not for AVX-512.
type sortingSteps interface {
	blend(a, b value, laneBit int) value // b in the lanes whose number has the bit, and a in the others
	permute(a value, mask int) value     // lane i in place of lane i^mask

	// exchange swaps the lanes of a whose number has the bit with the lanes of b whose number lacks it.
	exchange(a, b value, laneBit int) (value, value)

	// arrange puts a set of lanes first, by the [layout.partitionTable] that arrangements returns.
	arrange(words value, table, set reg.GPVirtual) value
	arrangements() operand.Mem
	orLoaded(a value, from operand.Mem) value
}
