package main

import (
	"unsafe"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// This file writes the loops in which shuffles try words.

// countRejected writes the loop of [simd.AcceptedCounter], for a vector of Uint32.
//
// A turn tries its words as if all were accepted. The first that is rejected leaves one more
// position for those after it, so they are tried again. That takes no new multiplication.
func (v vector) countRejected() {
	c := v.begin(simd.Key{Kind: simd.KindCountRejected})
	var layout simd.Try
	first := operand.Mem{Base: v.loaded(c.field("B.Ptr"))}
	field := func(offset uintptr) value { return v.broadcast(first.Offset(int(offset))) }
	quotient := field(unsafe.Offsetof(layout.Quotient))
	laneNumbers := v.load(v.table("wordLanes", func(i int) int { return (2*i+1)<<32 | 2*i }), nil)
	lanes, one := v.bits(uint64(v.lanes())), v.bits(1)

	// The positions are those of the next vector to be multiplied. What is rejected is that of a turn's first vector,
	// and each step adds the quotient. Like the products, it has its top bit flipped, since AVX2 compares only signed integers.
	positions := v.subInts(field(unsafe.Offsetof(layout.Positions)), laneNumbers)
	rejected := v.xor(v.addInts(field(unsafe.Offsetof(layout.Rejected)), v.mulInts(quotient, laneNumbers)), v.signBit())
	moreRejected := v.mulInts(quotient, lanes) // from one vector to the next

	next := operand.Mem{Base: v.loaded(c.field("A.Ptr"))}
	words := func(i int) value { return v.load(next.Offset(i*v.bytes), nil) }
	left, rejections := v.loaded(c.field("Cols")), v.loaded(operand.I32(0))
	untried, lane := v.scalar.fresh(), v.scalar.fresh()

	v.scalar.mark("turn")
	products := make([]value, min(simd.CountedWords/v.lanes(), 4))
	for i := range products {
		products[i] = v.xor(v.mulInts(words(i), positions), v.signBit())
		v.assign(positions, v.subInts(positions, lanes))
	}
	v.scalar.move(operand.I32(-1), untried)

	v.scalar.mark("try")
	failing, bound := v.laneBits(v.greaterSigned(rejected, products[0])), v.addInts(rejected, moreRejected)
	for i := 1; i < len(products); i++ {
		more := v.laneBits(v.greaterSigned(bound, products[i])).As64()
		v.scalar.multiply(operand.I32(1<<(i*v.lanes())), more, more)
		v.scalar.add(more, failing.As64())
		bound = v.addInts(bound, moreRejected)
	}
	v.scalar.and(untried, failing.As64())
	v.scalar.lowestBit(failing, lane)
	v.scalar.jumpIf(ifZero, "accepted")
	v.scalar.move(operand.I32(-2), untried)
	v.scalar.shiftLeft(lane, untried)
	v.scalar.increment(rejections)
	for i, product := range products {
		v.assign(product, v.addInts(product, words(i)))
	}
	v.assign(positions, v.addInts(positions, one))
	v.assign(rejected, v.subInts(rejected, quotient))
	v.scalar.jump("try")

	v.scalar.mark("accepted")
	v.assign(rejected, bound)
	v.scalar.add(operand.I32(len(products)*v.bytes), next.Base)
	v.scalar.sub(operand.I8(len(products)*v.lanes()), left)
	v.scalar.jumpIf(ifGreater, "turn")
	v.scalar.move(rejections, operand.Mem{Base: v.loaded(c.field("Dst.Ptr"))})
	v.scalar.end()
}

// tryWords writes the loop of [simd.Trier], for a vector of Uint32.
func (v vector) tryWords() {
	c := v.begin(simd.Key{Kind: simd.KindTryWords})
	dst := operand.Mem{Base: v.loaded(c.field("Dst.Ptr"))}
	given := operand.Mem{Base: v.loaded(c.field("B.Ptr"))}
	var positions, quotients, remainders [simd.TryingVectors]value
	for i := range positions {
		positions[i], quotients[i] = v.load(dst.Offset(i*v.bytes), nil), v.load(given.Offset(i*v.bytes), nil)
		remainders[i] = v.subInts(v.bits(0), v.mulInts(positions[i], quotients[i]))
	}
	one := v.bits(1)
	next := operand.Mem{Base: v.loaded(c.field("A.Ptr"))}
	left := v.loaded(c.field("Rows"))

	v.scalar.mark("word")
	word := v.broadcast(next)
	for i, n := range positions {
		rejected := v.minInts(remainders[i], v.subInts(remainders[i], n))
		accepts := v.compareInts(lessOrEqual, rejected, v.mulInts(word, n))
		v.assign(n, v.choose(accepts, v.subInts(n, one), n))
		v.assign(remainders[i], v.addInts(remainders[i], v.where(accepts, quotients[i])))
	}
	v.scalar.add(operand.I8(v.cell), next.Base)
	v.scalar.decrement(left)
	v.scalar.jumpIf(ifGreater, "word")
	for i, n := range positions {
		v.store(dst.Offset(i*v.bytes), n, nil)
	}
	v.scalar.end()
}
