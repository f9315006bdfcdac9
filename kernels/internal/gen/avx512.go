package main

import (
	"fmt"
	"math/big"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the parts of exp and ln for which only AVX-512 has instructions.

// sixteenthPower looks up 2^(i/16) for the i in the low four bits of count, which it overwrites.
func (v avx) sixteenthPower(count value) value {
	words := make([]uint64, 2*v.cell)
	for i := range 16 {
		root := new(big.Float).SetPrec(128).SetInt64(1 << i)
		for range 4 {
			root.Sqrt(root)
		}
		x, _ := root.Float64()
		words[i*v.cell/8] |= v.bitsOf(x) << (i * v.cell % 8 * 8)
	}
	table := v.data(fmt.Sprint("sixteenths", 8*v.cell), words...)
	low := v.constant(build.VMOVUPS, table)
	if v.typ == op.Float32 {
		return v.apply(build.VPERMPS, low, count)
	}
	return v.update(count, build.VPERMI2PD, v.constant(build.VMOVUPS, table.Offset(64)), low)
}

// scale returns y * 2^floor(n).
func (v avx) scale(y, n value) value {
	return v.apply(pick(v, build.VSCALEFPS, build.VSCALEFPD), n, y)
}

// splitAny is [vector.splitNormal] for zero, infinity, NaN and subnormal numbers too.
func (v avx) splitAny(x value) (e, m value) {
	const aroundOneOrNaN = 0xf // in [0.75, 1.5), or NaN if x is negative
	exponent := pick(v, build.VGETEXPPS, build.VGETEXPPD)
	m = v.apply(pick(v, build.VGETMANTPS, build.VGETMANTPD), operand.U8(aroundOneOrNaN), x)
	return v.sub(v.apply(exponent, x), v.apply(exponent, m)), m
}
