package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// transposeStrip writes the function that transposes a strip of A, which has one
// row for each lane in 32 bytes, into Rows rows of Dst. Rows is a multiple
// of the lanes in 16 bytes. A cell of one byte has a lane of two, or the rows would
// be more than the registers.
func (v vector) transposeStrip() {
	field := v.begin(simd.Key{Kind: simd.KindTranspose}).field
	half := 16 / max(v.cell, 2)
	rows := make([]operand.Mem, half)
	for i := range rows {
		rows[i].Base = v.loaded(field("A.Ptr"))
		for range i {
			v.scalar.add(field("A.Stride"), rows[i].Base)
		}
	}
	lower := v.loaded(field("A.Stride")) // becomes the bytes from a row of the upper half to one of the lower
	dst := v.loaded(field("Dst.Ptr"))
	left := v.loaded(field("Rows"))
	v.scalar.multiply(operand.I8(half), lower, lower)
	v.scalar.mark("step")
	var x [][]value // for each row of Dst, its vectors
	for _, row := range rows {
		x = append(x, v.loadSides(row, row.Idx(lower, 1)))
		v.scalar.add(operand.I8(half*v.cell), row.Base)
	}
	// Each 16 bytes of the rows hold a square. Interleaving its first rows with its last
	// ones, once for each bit of its side, transposes it.
	for n := 1; n < half; n *= 2 {
		next := make([][]value, half)
		for i := range next {
			for j, upper := range x[i/2] {
				next[i] = append(next[i], v.interleave(upper, x[i/2+half/2][j], i%2))
			}
		}
		x = next
	}
	for _, row := range x {
		bytes := 2 * half * v.cell / len(row)
		for j, cells := range row {
			if v.cell == 1 {
				cells = v.packBytes(cells)
			}
			v.storeLow(operand.Mem{Base: dst, Disp: j * bytes}, cells, bytes)
		}
		v.scalar.add(field("Dst.Stride"), dst)
	}
	v.scalar.sub(operand.I8(half), left)
	v.scalar.jumpIf(ifGreater, "step")
	v.scalar.end()
}
