package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the constants, and how they come into registers.

// data returns the address of a table, which it declares at its first use.
func (o *output) data(name string, words ...uint64) operand.Mem {
	if _, ok := o.constants[name]; !ok {
		o.constants[name] = o.scalar.declare(name, words)
	}
	return o.constants[name]
}

func (v layout) bitsOf(x float64) uint64 { return op.Float(v.typ, x).Bits() }

// A kept constant stays in a register throughout a function.
type kept struct {
	from  operand.Mem
	load  func(...operand.Op)
	value value
}

// keepConstants gives a register of its own to each constant that the function
// goes on to use. They are known only at its end, so the function jumps to code
// there that loads them, and back. The caller writes that code by calling load.
func (v vector) keepConstants() (load func()) {
	v.kept = []kept{}
	v.scalar.jump("constants")
	v.scalar.mark("ready")
	return func() {
		v.scalar.mark("constants")
		for _, k := range v.kept {
			k.load(k.from, k.value)
		}
		v.scalar.jump("ready")
		v.kept = nil
	}
}

// constant returns what load reads. The caller must not change it; see [vector.own].
func (v layout) constant(load func(...operand.Op), from operand.Mem) value {
	known := &v.kept
	if v.kept == nil && v.turn == nil {
		x := v.as(v.typ).fresh()
		load(from, x)
		return x
	} else if v.kept == nil {
		known = &v.turn.constants
	}
	i := slices.IndexFunc(*known, func(k kept) bool { return k.from.Symbol == from.Symbol && k.from.Disp == from.Disp })
	if i >= 0 {
		return (*known)[i].value
	}
	k := kept{from, load, v.as(v.typ).fresh()}
	*known = append(*known, k)
	if v.kept == nil {
		load(from, k.value)
	}
	return k.value
}

// own returns a constant in a register that the caller may change.
func (v vector) own(constant value) value {
	if v.kept == nil && v.turn == nil {
		return constant
	}
	return v.copy(constant)
}

func (v layout) number(x float64) value { return v.as(v.typ).bits(v.bitsOf(x)) }
func (v layout) signBit() value         { return v.as(v.typ).bits(1 << (8*v.cell - 1)) }
func (v layout) infinity() value        { return v.number(math.Inf(1)) }
