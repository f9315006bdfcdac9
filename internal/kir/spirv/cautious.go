package spirv

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/kir"
)

// This file has the forms that do not count on the ways of any one driver.

// Options say what is known of the driver. Their zero value suits every driver.
type Options struct {
	// Direct is for a driver that leaves each load, shuffle and Fma as and where it is written,
	// and whose lanes follow the numbers of the threads.
	Direct bool

	// OnlyFma writes sums and products of floats as Fma. It is for Metal, where any other
	// instruction that must not be contracted becomes a call of an unoptimised function.
	OnlyFma bool
}

// pinned returns x by way of a variable of its own. SPIRV-Cross moves any other value to where
// it is used: a load past a store to its cell, or a shuffle into a branch that leaves lanes idle.
func (e *emitter) pinned(t, x uint32) uint32 {
	if e.Direct {
		return x
	}
	variable := e.local(t)
	e.code.add(opStore, variable, x)
	return e.value(opLoad, t, variable)
}

// atomicPointerTo is pointerTo for an atomic update. SPIRV-Cross can translate one only on the member of a block.
func (e *emitter) atomicPointerTo(cell, address uint32) uint32 {
	if e.Direct {
		return e.pointerTo(cell, address)
	}
	return e.coherentPointerTo(cell, address)
}

// uncontracted forbids the driver to merge the instruction that gives x with others, or to reorder them.
func (e *emitter) uncontracted(x uint32) uint32 {
	e.decorations.add(opDecorate, x, decorationNoContraction)
	return x
}

// numberByLane returns a number for the thread that follows its lane, as LocalInvocationId
// need not. The subgroups must be full. Their width comes from their count, since
// some drivers run narrower ones than SubgroupSize says.
func (e *emitter) numberByLane() uint32 {
	word := e.typ(kir.U32)
	builtIn := func(which uint32) uint32 {
		input := e.global(classInput, word)
		e.decorations.add(opDecorate, input, decorationBuiltIn, which)
		return e.value(opLoad, word, input)
	}
	width := e.value(opUDiv, word, e.word(uint64(e.kernel.Threads)), builtIn(builtInNumSubgroups))
	first := e.value(opIMul, word, builtIn(builtInSubgroupID), width)
	return e.value(opIAdd, word, first, builtIn(builtInSubgroupLocalInvocationID))
}

// neutrals are the float32s 1 and -0, which change no product and no sum.
type neutrals struct{ one, minusZero uint32 }

// hiddenNeutrals returns neutrals that no compiler can see through, or it would turn each Fma back
// into a sum or a product that it may contract. A grid has one dimension, so a group's y is 0.
func (e *emitter) hiddenNeutrals() neutrals {
	word := e.typ(kir.U32)
	zero := e.value(opCompositeExtract, word, e.value(opLoad, e.triple(), e.group), 1)
	hidden := func(x float64) uint32 {
		bits := e.word(uint64(math.Float32bits(float32(x))))
		return e.value(opBitcast, e.typ(kir.F32), e.value(opBitwiseOr, word, zero, bits))
	}
	return neutrals{hidden(1), hidden(math.Copysign(0, -1))}
}

// asFma returns the sum, the difference or the product of the float32s a and b. It rounds
// once, whether Fma does or not. Metal has no float64.
func (e *emitter) asFma(op kir.Op, a, b uint32) uint32 {
	t := e.typ(kir.F32)
	switch op {
	case kir.OpAdd:
		return e.fma(t, b, e.one, a)
	case kir.OpSub:
		return e.fma(t, e.value(opFNegate, t, b), e.one, a)
	default:
		return e.fma(t, a, b, e.minusZero)
	}
}

func (e *emitter) fma(t, a, b, c uint32) uint32 {
	x := e.value(opExtInst, t, e.glsl, glslFma, a, b, c)
	if e.Direct {
		return x
	}
	return e.uncontracted(x)
}
