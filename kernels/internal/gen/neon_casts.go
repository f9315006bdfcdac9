package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func (v neon) toFloats(a value) value              { return v.apply(bySign(v.typ, "scvtf", "ucvtf"), a) }
func (v neon) wordsToFloats(a value) value         { return v.apply("scvtf", a) }
func (v neon) floatsToWords(x value) value         { return v.apply("fcvtzs", x) }
func (v neon) truncated(x value, to op.Type) value { return v.apply(bySign(to, "fcvtzs", "fcvtzu"), x) }

// extend widens the cells at the start of x until they fill the lanes.
func (v neon) extend(x value, from op.Type) value {
	mnemonic := bySign(from, "sxtl", "uxtl")
	if from == op.BFloat16 {
		mnemonic = "uxtl"
	} else if from.IsFloat() {
		mnemonic = "fcvtl"
	}
	for size := from.Size(); size < v.cell; size *= 2 {
		x = v.withCells(size).apply(mnemonic, x)
	}
	return x
}

func (v neon) widen(first operand.Mem, from op.Type, n int) value {
	return v.extend(v.loadLow(first, n*from.Size()), from)
}

func (v neon) narrow(x value, to op.Type) value {
	mnemonic := "xtn"
	if to.IsFloat() {
		mnemonic = "fcvtn"
	}
	for size := v.cell / 2; size >= to.Size(); size /= 2 {
		x = v.withCells(size).apply(mnemonic, x)
	}
	return x
}

func (v neon) loadShort(from operand.Mem, t op.Type, mask operand.Op, tailCells reg.GPVirtual) value {
	if mask == nil {
		return v.widen(from, t, v.lanes())
	}
	return v.extend(v.loadFirst(from, t.Size(), tailCells), t)
}

func (v neon) packFloats(to, x value) value    { return v.withCells(2).update(to, "fcvtn", x) }
func (v neon) packWords(to, words value) value { return v.withCells(2).update(to, "xtn", words) }
