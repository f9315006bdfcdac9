package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/gen/arm64"
)

// This file has the instructions of arm64 that move cells between lanes.

// rotate moves the cells so many bytes towards the start, and those that fall off to the end.
func (v neon) rotate(a value, bytes int) value {
	d := v.fresh()
	v.asm.write(arm64.Writes, fmt.Sprintf("VEXT $%d, V{1}.B16, V{1}.B16, V{0}.B16", bytes), d, a)
	return d
}

func (v neon) fold(a value, f func(a, b value) value) value {
	a = f(a, v.rotate(a, 8))
	if v.cell <= 4 {
		a = f(a, v.swapHalves(a))
	}
	if v.cell == 1 {
		a = f(a, v.rotate(a, 2))
		a = f(a, v.rotate(a, 1))
	}
	return a
}

func (v neon) interleave(a, b value, half int) value {
	return v.withCells(max(v.cell, 2)).apply([...]string{"zip1", "zip2"}[half], a, b)
}

func (v neon) loadSides(first, second operand.Mem) []value {
	if v.cell == 1 {
		return []value{v.apply("uxtl", v.loadLow(first, 8)), v.apply("uxtl", v.loadLow(second, 8))}
	}
	return []value{v.copy(first), v.copy(second)}
}

func (v neon) packBytes(x value) value { return v.apply("xtn", x) }

// The lanes of unzip, and those that are mixed, stay in their order.
func (v neon) unzip(a, b value) []value      { return []value{v.apply("uzp1", a, b), v.apply("uzp2", a, b)} }
func (v neon) reorderUnzipped(x value) value { return x }
func (v neon) mix(x operand.Op) value        { return v.copy(x) }

func (v neon) mixedEvens(low, high operand.Mem) value {
	return v.apply("uzp1", v.copy(low), v.rotate(v.copy(high), v.cell))
}

func (v neon) addToAlternate(cells operand.Mem, mixed value, parity int) value {
	even := pick(v, []uint64{math.MaxUint32, math.MaxUint32}, []uint64{math.MaxUint64, 0})
	var lanes operand.Op = v.copy(v.data(fmt.Sprint("evenLanes", v.cell), even...))
	if parity == 1 {
		lanes = inverse{lanes.(value)}
	}
	old := v.copy(cells)
	return v.choose(lanes, v.add(old, v.interleave(mixed, mixed, parity)), old)
}
