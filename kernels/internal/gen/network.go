package main

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// networkVectors is the size of the largest sorting network. Package sorting knows it too.
const networkVectors = 16

// sortSmall writes a sorting network for each power of two of vectors, and takes the least
// that holds the words.
func (s sorter) sortSmall() {
	dst, src, n := s.declare("sortSmall", ")", fmt.Sprintf("1 to %d vectors", networkVectors))
	frame := s.scalar.fresh()
	s.scalar.address(s.scalar.frame((2*networkVectors+1)*s.bytes).Offset(s.bytes-1), frame)
	s.scalar.and(operand.I8(-s.bytes), frame)
	last := s.scalar.fresh()
	s.scalar.address(operand.Mem{Base: n, Disp: -s.lanes()}, last)
	for size := 2; size <= networkVectors; size *= 2 {
		larger := fmt.Sprint("moreThan", size)
		if size < networkVectors {
			s.scalar.compare(n, operand.U32(size*s.lanes()))
			s.scalar.jumpIf(ifGreater, larger)
		}
		w := &network{sorter: s, frame: frame, last: last, registers: make([]value, size)}
		w.read(src)
		w.sort()
		w.write(dst)
		s.scalar.end()
		if size < networkVectors {
			s.scalar.mark(larger)
		}
	}
}

// A network sorts some vectors, which are known by their numbers. It leaves word number
// lane*len(registers) + i in vector i, because most comparisons are then between whole vectors.
type network struct {
	sorter
	frame reg.GPVirtual // room for the vectors that have no register, and then for the sorted words
	last  reg.GPVirtual // the position of the last vector that is within the words

	registers []value // by vector, or nil
	recent    []int   // the vectors that have a register, the one used last at the end
}

func (w *network) home(i int) operand.Mem { return operand.Mem{Base: w.frame, Disp: i * w.bytes} }

// take returns a vector, which has no value until the next put.
func (w *network) take(i int) value {
	x := w.registers[i]
	if x == nil {
		return w.copy(w.home(i))
	}
	w.registers[i] = nil
	w.recent = slices.DeleteFunc(w.recent, func(j int) bool { return j == i })
	return x
}

// put sets a vector. If registers run short, the one that has waited longest goes to the frame.
func (w *network) put(i int, x value) {
	const mostRegisters = 10 // of 16, leaving the rest for intermediate values
	w.registers[i] = x
	w.recent = append(w.recent, i)
	if len(w.recent) > mostRegisters && !w.roomy() {
		oldest := w.recent[0]
		w.store(w.home(oldest), w.take(oldest), nil)
	}
}

// update replaces two vectors by what f makes of them.
func (w *network) update(i, j int, f func(a, b value) (value, value)) {
	a, b := f(w.take(i), w.take(j))
	w.put(i, a)
	w.put(j, b)
}

// position returns where vector i starts among the words. One that would reach beyond
// them is moved back, and so overlaps the one before it.
func (w *network) position(i int) reg.GPVirtual {
	at := w.loaded(operand.I32(i * w.lanes()))
	w.scalar.compare(at, w.last)
	w.scalar.moveIf(ifGreater, w.last, at)
	return at
}

// read loads the vectors, and puts the greatest word in place of those that overlap.
func (w *network) read(src reg.GPVirtual) {
	size := len(w.registers)
	last := w.spread(w.last)
	for i := range size {
		var x value
		if i < size/2 {
			x = w.copy(operand.Mem{Base: src, Disp: i * w.bytes})
		} else {
			overlaps := w.greater(w.copy(w.countdown(i*w.lanes())), last)
			x = w.orLoaded(overlaps, w.word(src, w.position(i)))
		}
		w.put(i, w.xor(x, w.signBit()))
	}
}

// countdown returns the address of a vector whose lanes count down from a number.
func (w *network) countdown(from int) operand.Mem {
	table := make([]uint64, w.bytes/8)
	for lane := range w.lanes() {
		table[lane*w.cell/8] |= uint64(from-lane) << (8 * (lane * w.cell % 8))
	}
	return w.data(fmt.Sprintf("countdown%dFrom%d", w.cell, from), table...)
}

// write stores the words in order. Each step of the transposition that this needs
// exchanges a bit of the lane's number for one of the vector's.
func (w *network) write(dst reg.GPVirtual) {
	size := len(w.registers)
	vectorBits := bits.TrailingZeros(uint(size))
	laneBits := bits.TrailingZeros(uint(w.lanes()))
	stands := make([]int, vectorBits) // for each bit of a vector's number, that of the word's position
	for bit := range stands {
		stands[bit] = bit
	}
	for laneBit := range laneBits {
		bit := slices.Index(stands, laneBit)
		stands[bit] = vectorBits + laneBit
		for i := range size {
			if i>>bit&1 == 0 {
				w.update(i, i|1<<bit, func(a, b value) (value, value) { return w.exchange(a, b, laneBit) })
			}
		}
	}
	sorted := w.home(networkVectors)
	for _, i := range slices.Backward(w.byRecency()) {
		first := 0
		for bit, standsFor := range stands {
			first |= i >> bit & 1 << standsFor
		}
		x := w.xor(w.take(i), w.signBit())
		if first < size/2*w.lanes() {
			w.store(operand.Mem{Base: dst, Disp: first * w.cell}, x, nil)
		}
		if first >= (size/2-1)*w.lanes() {
			w.store(sorted.Offset(first*w.cell), x, nil)
		}
	}
	for i := size / 2; i < size; i++ {
		at := w.position(i)
		w.store(w.word(dst, at), w.copy(sorted.Idx(at, uint8(w.cell))), nil)
	}
}

// byRecency returns all the vectors, with those that have a register last.
func (w *network) byRecency() []int {
	var spilled []int
	for i, x := range w.registers {
		if x == nil {
			spilled = append(spilled, i)
		}
	}
	return append(spilled, w.recent...)
}

// sort sorts the words of each lane, and then merges lanes in pairs, as a bitonic sort does.
func (w *network) sort() {
	size := len(w.registers)
	w.sortLanes(0, size)
	for laneBit := 0; 1<<laneBit < w.lanes(); laneBit++ {
		for i := range size / 2 {
			w.update(i, size-1-i, func(a, b value) (value, value) { return w.mergeLanes(a, b, laneBit) })
		}
		w.finishMerge(0, size)
	}
}

// sortLanes is Batcher's odd-even merge sort of n vectors.
func (w *network) sortLanes(first, n int) {
	if n > 1 {
		w.sortLanes(first, n/2)
		w.sortLanes(first+n/2, n/2)
		w.mergeHalves(first, n, 1)
	}
}

// mergeHalves merges the sorted halves of every step-th of n vectors.
func (w *network) mergeHalves(first, n, step int) {
	if 2*step == n {
		w.update(first, first+step, w.ordered)
		return
	}
	w.mergeHalves(first, n, 2*step)
	w.mergeHalves(first+step, n, 2*step)
	for i := first + step; i+step < first+n; i += 2 * step {
		w.update(i, i+step, w.ordered)
	}
}

// mergeLanes does the steps of a bitonic merge that compare different lanes. The runs that it
// merges differ in one bit of their lanes, and b is as far from the last vector as a from the first.
func (w *network) mergeLanes(a, b value, laneBit int) (value, value) {
	mirror := 2<<laneBit - 1
	low, high := w.ordered(a, w.permute(b, mirror))
	a = w.blend(low, high, laneBit)
	b = w.permute(w.blend(high, low, laneBit), mirror)
	for bit := laneBit - 1; bit >= 0; bit-- {
		low, high = w.ordered(w.exchange(a, b, bit))
		a, b = w.exchange(low, high, bit)
	}
	return a, b
}

// finishMerge does the other steps, on n vectors.
func (w *network) finishMerge(first, n int) {
	if n > 1 {
		for i := first; i < first+n/2; i++ {
			w.update(i, i+n/2, w.ordered)
		}
		w.finishMerge(first+n/2, n/2)
		w.finishMerge(first, n/2)
	}
}

// ordered returns the lesser and the greater word of each lane.
func (s sorter) ordered(a, b value) (low, high value) {
	if s.cell == 4 {
		signed := s.as(op.Int32)
		return signed.minInts(b, a), signed.maxInts(b, a)
	}
	swap := s.greater(a, b)
	return s.choose(swap, b, a), s.choose(swap, a, b)
}

// laneBytes returns the bytes between two lanes whose numbers differ in one bit.
func (v layout) laneBytes(laneBit int) int { return v.cell << laneBit }
