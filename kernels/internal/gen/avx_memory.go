package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the loads and the stores of amd64, of whole vectors and of their first lanes.

func (v avx) firstLanes(n reg.GPVirtual) operand.Op {
	if v.cell == 1 {
		return v.copy(v.data("firstByte", 0xff, 0, 0, 0))
	}
	bits := build.GP64()
	if v.wide() {
		mask := build.K()
		build.MOVQ(operand.I32(-1), bits)
		build.BZHIQ(n, bits, bits)
		build.KMOVW(bits.As32(), mask)
		return mask
	}
	// The mask is read from a vector of ones and one of zeros, n cells before they meet.
	const ones = math.MaxUint64
	table := build.GP64()
	build.LEAQ(v.data("laneMasks", ones, ones, ones, ones, 0, 0, 0, 0), table)
	build.MOVQ(n, bits)
	build.NEGQ(bits)
	return v.copy(operand.Mem{Base: table, Disp: 32, Index: bits, Scale: uint8(v.cell)})
}

func (v avx) load(from, mask operand.Op) value {
	d := v.fresh()
	switch {
	case mask == nil:
		build.VMOVUPS(from, d)
	case v.cell == 1:
		build.VANDPS(mask, v.broadcast(from), d)
	case v.wide():
		pick(v, build.VMOVUPS_Z, build.VMOVUPD_Z)(from, mask, d)
	default:
		pick(v, build.VMASKMOVPS, build.VMASKMOVPD)(from, mask, d)
	}
	return d
}

func (v avx) store(to operand.Mem, a value, mask operand.Op) {
	switch {
	case mask == nil:
		build.VMOVUPS(a, to)
	case v.cell == 1:
		v.storeLow(to, a, 1)
	case v.wide():
		pick(v, build.VMOVUPS, build.VMOVUPD)(a, mask, to)
	default:
		v.storePieces(to, v.copy(a), mask)
	}
}

// low returns the smallest register that has the first bytes of a.
func low(a value, bytes int) operand.Op {
	switch {
	case bytes <= 16:
		return a.AsX()
	case bytes == 32:
		return a.AsY()
	default:
		return a
	}
}

func (v avx) storeLow(to operand.Mem, a value, bytes int) {
	switch bytes {
	case 1:
		build.VPEXTRB(operand.U8(0), a.AsX(), to)
	case 2:
		build.VPEXTRW(operand.U8(0), a.AsX(), to)
	case 4:
		build.VMOVSS(a.AsX(), to)
	case 8:
		build.VMOVSD(a.AsX(), to)
	default:
		build.VMOVUPS(low(a, bytes), to)
	}
}

// storePieces writes the first lanes of a, fewer than all, and changes it. It
// goes by halves, because AVX2's masked store is very slow on AMD's processors.
func (v avx) storePieces(to operand.Mem, a value, mask operand.Op) {
	count := v.laneBits(mask)
	at := operand.Mem{Base: build.GP64()}
	build.POPCNTL(count, count)
	build.LEAQ(to, at.Base)
	for bytes := 16; bytes >= v.cell; bytes /= 2 {
		skip := v.label("pieceDone")
		build.TESTL(operand.U32(bytes/v.cell), count)
		build.JZ(operand.LabelRef(skip))
		v.storeLow(at, a, bytes)
		if bytes > v.cell {
			build.ADDQ(operand.I8(bytes), at.Base)
			build.VPERMPD(operand.U8(map[int]uint8{16: 0xee, 8: 0x55}[bytes]), a, a)
		}
		build.Label(skip)
	}
}

// mover returns the instruction that loads or stores so many bytes of a register of 16.
func mover(bytes int) instruction {
	return map[int]instruction{4: build.VMOVSS, 8: build.VMOVSD, 16: build.VMOVUPS}[bytes]
}

func (v avx) moveBytes(to, from operand.Mem, bytes int) {
	x := build.XMM()
	mover(bytes)(from, x)
	mover(bytes)(x, to)
}

func (v avx) addLaneToCell(to operand.Mem, a value) {
	pick(v, build.VADDSS, build.VADDSD)(to, a.AsX(), a.AsX())
	v.storeLow(to, a, v.cell)
}

func (v avx) addCellToCell(to, from operand.Mem) {
	x := build.XMM()
	mover(v.cell)(to, x)
	pick(v, build.VADDSS, build.VADDSD)(from, x, x)
	mover(v.cell)(x, to)
}
