package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A sorter writes the assembly of package sorting for one width of words. Its vector
// has the floating-point type of that width. The assembly is AVX2 or NEON. The first compares
// only signed integers, so it flips the highest bit of a word to compare it.
type sorter struct{ vector }

func (o *output) sorting(level isa.Level) {
	for _, t := range []op.Type{op.Float32, op.Float64} {
		s := sorter{o.vectorOf(level, t)}
		s.partition()
		s.sortSmall()
		s.floatsToKeys()
		s.keysToFloats()
	}
}

// declare starts a function of a destination, a source and their length n, which it returns.
// Its twin is the Go function that has the name and ends in Go.
func (s sorter) declare(name, moreSignature, needs string) (dst, src, n reg.GPVirtual) {
	function := fmt.Sprint(name, 8*s.cell)
	s.scalar.begin(function, "func(dst, src *byte, n int"+moreSignature)
	s.scalar.describe(fmt.Sprintf("%s is %sGo for %s.", function, name, needs))
	return s.scalar.parameter("dst"), s.scalar.parameter("src"), s.scalar.parameter("n")
}

// word returns the address of a word of an array.
func (s sorter) word(array, i reg.GPVirtual) operand.Mem {
	return operand.Mem{Base: array, Index: i, Scale: uint8(s.cell)}
}

// spread returns a vector that has the low bits of r in each word.
func (s sorter) spread(r reg.GPVirtual) value { return s.broadcast(s.inLane(r)) }

// greater returns all ones in the lanes where the signed a is greater than b.
func (s sorter) greater(a, b value) value { return s.greaterSigned(a, b).(value) }

// partitionTable has, for each set of lanes, the order that puts those lanes first and the
// others last, both as they come. An order has a byte for each piece of a vector, of the given size.
func (v layout) partitionTable(piece int) operand.Mem {
	var table []uint64
	for set := range 1 << v.lanes() {
		order, n := make([]uint64, v.bytes/piece/8), 0
		for _, wanted := range []int{1, 0} {
			for i := range v.bytes / piece {
				if lane := i * piece / v.cell; set>>lane&1 == wanted {
					order[n/8] |= uint64(i) << (n % 8 * 8)
					n++
				}
			}
		}
		table = append(table, order...)
	}
	return v.data(fmt.Sprint("partitions", v.cell), table...)
}

// partition arranges each vector with its lesser words first, and stores all of it at both
// ends of the gap that is left in dst. Later stores overwrite what does not belong there.
func (s sorter) partition() {
	dst, src, n := s.declare("partition", ", pivot uint64) (less int)", "at least two vectors")
	sign := s.signBit()
	pivot := s.xor(s.spread(s.scalar.parameter("pivot")), sign)
	table, less := s.scalar.fresh(), s.scalar.fresh()
	s.scalar.address(s.arrangements(), table)
	s.scalar.clear(less)
	right := s.scalar.fresh() // so many words after this lies the last vector of the gap
	s.scalar.address(s.word(dst, n).Offset(-s.bytes), right)
	place := func(from operand.Mem, wanted reg.GPVirtual) {
		words := s.copy(from)
		set := s.laneBits(s.greater(pivot, s.xor(words, sign)))
		if wanted != nil {
			s.scalar.and(wanted.As32(), set)
		}
		arranged := s.arrange(words, table, set)
		s.store(s.word(dst, less), arranged, nil)
		s.store(s.word(right, less), arranged, nil)
		s.scalar.countLanes(set)
		s.scalar.add(set.As64(), less)
	}

	// The words that fill no vector go first. They are the upper lanes of the last one.
	odd, skipped, wanted := s.loaded(n), s.loaded(operand.I32(s.lanes())), s.loaded(operand.I32(-1))
	s.scalar.and(operand.I8(s.lanes()-1), odd)
	s.scalar.sub(odd, skipped)
	s.scalar.shiftLeft(skipped, wanted)
	place(s.word(src, n).Offset(-s.bytes), wanted)
	s.scalar.sub(odd, n)
	s.scalar.address(s.word(dst, n).Offset(-s.bytes), right)

	s.scalar.mark("vector")
	place(operand.Mem{Base: src}, nil)
	s.scalar.add(operand.I8(s.bytes), src)
	s.scalar.sub(operand.I8(s.bytes), right)
	s.scalar.sub(operand.I8(s.lanes()), n)
	s.scalar.jumpIf(ifGreater, "vector")
	s.scalar.result(less)
	s.scalar.end()
}

// eachVector sets each vector of dst to what f makes of that of src.
func (s sorter) eachVector(dst, src, n reg.GPVirtual, f func(value) value) {
	i := s.loaded(operand.I32(0))
	s.scalar.mark("vector")
	s.store(s.word(dst, i), f(s.copy(s.word(src, i))), nil)
	s.scalar.add(operand.I8(s.lanes()), i)
	s.scalar.compare(i, n)
	s.scalar.jumpIf(ifLess, "vector")
}

func (s sorter) floatsToKeys() {
	dst, src, n := s.declare("floatsToKeys", ", flip uint64) (lossyLanes int)", "whole vectors")
	flip, sign, infinity, zero := s.spread(s.scalar.parameter("flip")), s.signBit(), s.number(math.Inf(1)), s.bits(0)
	lossy := s.copy(zero)
	s.eachVector(dst, src, n, func(cells value) value {
		magnitude := s.andNot(cells, sign)
		isNaN := s.greater(magnitude, infinity)
		s.combineInto(lossy, op.Or, isNaN)
		s.combineInto(lossy, op.Or, s.sameBits(sign, cells).(value))
		number := s.choose(s.signs(cells), s.subInts(zero, cells), s.xor(cells, sign))
		return s.xor(s.or(number, isNaN), flip)
	})
	s.scalar.result(s.laneBits(lossy).As64())
	s.scalar.end()
}

func (s sorter) keysToFloats() {
	dst, src, n := s.declare("keysToFloats", ", flip uint64)", "whole vectors")
	flip, sign, zero := s.spread(s.scalar.parameter("flip")), s.signBit(), s.bits(0)
	s.eachVector(dst, src, n, func(flipped value) value {
		keys := s.xor(flipped, flip)
		return s.choose(s.signs(keys), s.xor(keys, sign), s.subInts(zero, keys))
	})
	s.scalar.end()
}
