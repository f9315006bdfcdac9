package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func (v avx) widen(first operand.Mem, from op.Type, n int) value {
	var cells operand.Op = first
	if n == 1 {
		cells = low(v.as(from).broadcast(first), v.lanes()*from.Size())
	}
	if from.Size() == 8 {
		return v.copy(cells)
	}
	return v.apply(map[op.Type]instruction{
		op.Int8: build.VPMOVSXBQ, op.Uint8: build.VPMOVZXBQ,
		op.Int32: build.VPMOVSXDQ, op.Uint32: build.VPMOVZXDQ,
		op.Float32: build.VCVTPS2PD,
	}[from], cells)
}

func (v avx) narrow(x value, to op.Type) value {
	// toHalf is apply for an instruction that fills at most half of a vector.
	toHalf := func(f instruction) value {
		half := build.XMM()
		if v.lanes()*to.Size() > 16 {
			half = build.YMM()
		}
		f(x, half)
		return half
	}
	switch {
	case to.Size() == 8:
		return x
	case to == op.Float32 && v.wide():
		return toHalf(build.VCVTPD2PS)
	case to == op.Float32:
		return toHalf(build.VCVTPD2PSY)
	case v.wide() && to.Size() == 4:
		return toHalf(build.VPMOVQD)
	case v.wide():
		return toHalf(build.VPMOVQB)
	}
	words := v.apply(build.VPERMD, x, v.constant(build.VMOVUPS, v.data("evenWords", 2<<32, 6<<32|4, 0, 0)))
	if to.Size() == 4 {
		return words
	}
	return v.apply(build.VPSHUFB, v.bits(0x0c080400), words)
}

// truncated takes a short way if all lanes fit 32 bits. AVX2 has no instruction for 64, and
// the one of AVX-512 does not saturate.
func (v avx) truncated(x value, to op.Type) value {
	if !to.IsSigned() {
		x = v.maxLeft(x, v.number(0))
	}
	half, convert := build.XMM(), build.VCVTTPD2DQY
	if v.wide() {
		half, convert = build.YMM(), build.VCVTTPD2DQ
	}
	convert(x, half)
	result := v.apply(build.VPMOVSXDQ, half)
	large := v.laneBits(v.compareFloats(notLess, v.abs(x), v.number(0x1p31))) // or NaN
	done := v.label("truncated")
	build.TESTL(large, large)
	build.JZ(operand.LabelRef(done))
	build.VMOVUPS(v.byHalves(v.as(v.typ).saturated(x, to), to), result)
	build.Label(done)
	return result
}

// byHalves converts the upper and the lower 32 bits of a saturated x apart.
func (v avx) byHalves(x value, to op.Type) value {
	tooLarge := v.where(v.compareFloats(equal, x, v.number(to.Highest().Float64())), v.bits(1))
	high := v.round(v.mul(x, v.number(0x1p-32)), roundDown)
	low := v.as(v.typ).naturalsOfFloats(v.deduct(x, high, v.number(0x1p32)))
	high = v.shiftLeft(v.add(high, v.number(shifter)), 32)
	return v.subInts(v.addInts(high, low), tooLarge)
}

func (v avx) wordsToFloats(a value) value { return v.apply(build.VCVTDQ2PS, a) }
func (v avx) floatsToWords(x value) value { return v.apply(build.VCVTTPS2DQ, x) }

func (v avx) loadShort(from operand.Mem, t op.Type, mask operand.Op, tailCells reg.GPVirtual) value {
	extend := map[op.Type]struct {
		whole  instruction
		masked func(from, mask, to operand.Op)
	}{
		op.Int8:     {build.VPMOVSXBD, build.VPMOVSXBD_Z},
		op.Uint8:    {build.VPMOVZXBD, build.VPMOVZXBD_Z},
		op.Float16:  {build.VCVTPH2PS, build.VCVTPH2PS_Z},
		op.BFloat16: {build.VPMOVZXWD, build.VPMOVZXWD_Z},
	}[t]
	var x value
	switch {
	case mask == nil:
		x = v.apply(extend.whole, from)
	case v.wide():
		x = v.fresh()
		extend.masked(from, mask, x)
	default:
		x = v.apply(extend.whole, v.shortTail(from, t.Size(), tailCells))
	}
	return x
}

// shortTail returns the short cells of a row's tail, followed by zeros. AVX2 has no mask for
// them, so they are shifted in one at a time, from the last.
func (v avx) shortTail(first operand.Mem, size int, tailCells reg.GPVirtual) value {
	cells, start, left := build.XMM(), build.GP64(), v.loaded(tailCells)
	build.VPXOR(cells, cells, cells)
	build.LEAQ(first, start)
	label := v.label("shortCell")
	build.Label(label)
	build.VPSLLDQ(operand.U8(size), cells, cells)
	insert := build.VPINSRW
	if size == 1 {
		insert = build.VPINSRB
	}
	insert(operand.U8(0), operand.Mem{Base: start, Index: left, Scale: uint8(size), Disp: -size}, cells, cells)
	build.DECQ(left)
	build.JG(operand.LabelRef(label))
	return cells
}

func (v avx) packFloats(to, x value) value {
	const toNearestEven = 0
	build.VCVTPS2PH(operand.U8(toNearestEven), x, low(to, v.bytes/2))
	return to
}

func (v avx) packWords(to, words value) value {
	if v.wide() {
		build.VPMOVDW(words, to.AsY())
		return to
	}
	return v.update(to, build.VPERMQ, operand.U8(0x08), v.apply(build.VPACKUSDW, words, words))
}
