package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// transposeStrip writes the function that transposes a strip of A, which has one
// row for each lane of an AVX2 vector, into Rows rows of Dst. Rows is a multiple
// of the lanes in 16 bytes. A cell of one byte has a lane of two, or the rows would
// be more than the registers.
func (v vector) transposeStrip() {
	field := v.begin(simd.Key{Kind: simd.KindTranspose}).field
	half := 16 / max(v.cell, 2)
	rows := make([]operand.Mem, half)
	for i := range rows {
		rows[i].Base = loaded(field("A.Ptr"))
		for range i {
			build.ADDQ(field("A.Stride"), rows[i].Base)
		}
	}
	lower := loaded(field("A.Stride")) // becomes the bytes from a row of the upper half to one of the lower
	dst := loaded(field("Dst.Ptr"))
	left := loaded(field("Rows"))
	build.IMUL3Q(operand.I8(half), lower, lower)
	build.Label("step")
	var x []value
	for _, row := range rows {
		x = append(x, v.loadHalves(row, row.Idx(lower, 1)))
		build.ADDQ(operand.I8(half*v.cell), row.Base)
	}
	// Each half of the vectors holds a square. Interleaving its first rows with its last
	// ones, once for each bit of its side, transposes it.
	for n := 1; n < half; n *= 2 {
		var next []value
		for i := range half / 2 {
			for _, interleave := range v.interleavers() {
				next = append(next, v.apply(interleave, x[i+half/2], x[i]))
			}
		}
		x = next
	}
	for _, row := range x {
		if v.cell == 1 {
			row = v.packBytes(row)
		}
		storeLow(operand.Mem{Base: dst}, row, 2*half*v.cell)
		build.ADDQ(field("Dst.Stride"), dst)
	}
	build.SUBQ(operand.I8(half), left)
	build.JG(operand.LabelRef("step"))
	end()
}

// loadHalves returns a vector whose halves have the cells at two addresses.
func (v vector) loadHalves(first, second operand.Mem) value {
	halves := v.fresh()
	if v.cell == 1 {
		build.VMOVQ(first, halves.AsX())
		build.VMOVHPS(second, halves.AsX(), halves.AsX())
		return v.update(halves, build.VPMOVZXBW, halves.AsX())
	}
	build.VBROADCASTF128(first, halves)
	build.VINSERTF128(operand.U8(1), second, halves, halves)
	return halves
}

// packBytes returns the low byte of each lane of two, in the first half of an AVX2 vector.
func (v vector) packBytes(x value) value {
	return v.apply(build.VPERMQ, operand.U8(0x08), v.apply(build.VPACKUSWB, x, x))
}

// interleavers returns the instructions that take turns between the low lanes of two vectors, and between the high ones.
func (v vector) interleavers() [2]instruction {
	if v.cell <= 2 {
		return [...]instruction{build.VPUNPCKLWD, build.VPUNPCKHWD}
	}
	return [...]instruction{pick(v, build.VUNPCKLPS, build.VUNPCKLPD), pick(v, build.VUNPCKHPS, build.VUNPCKHPD)}
}
