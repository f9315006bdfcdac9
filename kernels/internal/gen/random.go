package main

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/draw"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// random writes the functions of both random generators that suit the lanes of v.
func (v vector) random() {
	v.randomCells(draw.Unit)
	v.randomCells(draw.Normal)
	v.scaleWords()
	if v.typ == op.Float64 {
		v.philox()
		v.shuffleRound()
	} else {
		v.twister()
		v.as(op.Uint32).countRejected()
		v.as(op.Uint32).tryWords()
	}
}

// beginIntegers starts a function whose results are integers, which v holds as floats.
func (v vector) beginIntegers(kind simd.Kind, t op.Type) call {
	v.typ = t
	return v.begin(simd.Key{Kind: kind})
}

// table returns the address of a vector whose 64-bit lane i holds f(i).
func (v layout) table(name string, f func(i int) int) operand.Mem {
	words := make([]uint64, v.bytes/8)
	for i := range words {
		words[i] = uint64(f(i))
	}
	return v.data(fmt.Sprint(name, v.bytes), words...)
}

// A quads is the four words of the generator, for as many counters as there are 64-bit
// lanes. The high half of each lane is of no account, since the multiplication ignores it.
type quads [4]value

// philox writes the first pass of [simd.Random].
func (v vector) philox() {
	c := v.beginIntegers(simd.KindPhilox, op.Uint32)
	var layout simd.PhiloxInput
	input := operand.Mem{Base: v.loaded(c.field("A.Ptr"))}
	dst := operand.Mem{Base: v.loaded(c.field("Dst.Ptr"))}
	left := v.loaded(c.field("Cols"))
	number := input.Offset(int(unsafe.Offsetof(layout.Number)))
	keys := input.Offset(int(unsafe.Offsetof(layout.Keys)))

	v.scalar.mark("turn")
	var groups [simd.PhiloxGroups]quads
	for g := range groups {
		// The even lanes get the first half of the quads, since they are stored first.
		order := v.table(fmt.Sprint("quadOrder", g, "of"), func(i int) int { return g*v.lanes() + i/2 + i%2*v.lanes()/2 })
		n := v.addTable(v.broadcast(number), order)
		law := v.broadcast(input.Offset(int(unsafe.Offsetof(layout.Law))))
		groups[g] = quads{n, v.shiftRight(n, 32), law, v.shiftRight(law, 32)}
	}
	for round := range draw.Rounds {
		key0 := v.as(op.Uint32).broadcast(keys.Offset(8 * round))
		key1 := v.as(op.Uint32).broadcast(keys.Offset(8*round + 4))
		for g, q := range groups {
			groups[g][2], groups[g][3] = v.halfRound(q[0], draw.Multiplier0, q[3], key1)
			groups[g][0], groups[g][1] = v.halfRound(q[2], draw.Multiplier1, q[1], key0)
		}
	}
	for g, q := range groups {
		front, back := v.joinHalves(q[0], q[1]), v.joinHalves(q[2], q[3])
		v.store(dst.Offset(2*g*v.bytes), v.as(op.Uint64).interleave(front, back, 0), nil)
		v.store(dst.Offset((2*g+1)*v.bytes), v.as(op.Uint64).interleave(front, back, 1), nil)
	}
	step := simd.PhiloxGroups * v.lanes()
	v.scalar.add(operand.I32(16*step), dst.Base)
	v.scalar.add(operand.I8(step), number)
	v.scalar.sub(operand.I8(step), left)
	v.scalar.jumpIf(ifGreater, "turn")
	v.scalar.end()
}

// halfRound multiplies x, and returns the high half of the product mixed with another
// word and a key, and the low half.
func (v vector) halfRound(x value, multiplier int, other, key value) (mixed, low value) {
	product := v.wideProduct(x, multiplier)
	return v.xorThree(v.swapHalves(product), other, key), product
}

// randomCells writes the second pass of [simd.Random], by the formula of package irmath.
func (v vector) randomCells(law draw.Law) {
	c := v.begin(simd.Key{Kind: simd.KindOfLaw(law)})
	words := operand.Mem{Base: v.loaded(c.field("A.Ptr"))}
	dst := operand.Mem{Base: v.loaded(c.field("Dst.Ptr"))}
	left := v.loaded(c.field("Cols"))
	wordBytes := 4 * law.Words(v.typ) * v.lanes() // for a vector of cells

	v.scalar.mark("turn")
	args := make([][]value, simd.CellVectors)
	for i := range args {
		args[i] = []value{v.load(words.Offset(i*wordBytes), nil)}
		if law == draw.Normal {
			args[i] = v.unzip(args[i][0], v.load(words.Offset(i*wordBytes+v.bytes), nil))
		}
	}
	kernel := irmath.RandomFunction(law, irmath.Type(v.typ))
	for i, cells := range abreast(v, args, func(x ...value) value { return v.translate(kernel, x) }) {
		if law == draw.Normal {
			cells = v.reorderUnzipped(cells)
		}
		v.store(dst.Offset(i*v.bytes), cells, nil)
	}
	v.scalar.add(operand.I32(simd.CellVectors*wordBytes), words.Base)
	v.scalar.add(operand.I32(simd.CellVectors*v.bytes), dst.Base)
	v.scalar.sub(operand.I8(simd.CellVectors*v.lanes()), left)
	v.scalar.jumpIf(ifGreater, "turn")
	v.scalar.end()
}

// shuffleRound writes [draw.Shuffle.Round].
func (v vector) shuffleRound() {
	w := v.newWalk(v.beginIntegers(simd.KindShuffleRound, op.Uint64), 2)
	var layout draw.Shuffle
	shuffle := operand.Mem{Base: v.loaded(w.field("C.Ptr"))}
	lowBits := v.broadcast(shuffle.Offset(int(unsafe.Offsetof(layout.LowBits))))
	base := v.broadcast(shuffle.Offset(int(unsafe.Offsetof(layout.HighBase))))
	one := v.bits(1)
	lowMask := v.subInts(v.shiftLeftBy(one, lowBits), one)
	highest := v.subInts(base, one) // unlike the base, it is sure to fit a multiplication
	hash := func(digit, key value) value {
		product := v.wideProduct(v.xor(digit, key), draw.Multiplier0)
		return v.and(v.wideProduct(v.xor(product, v.swapHalves(product)), draw.Multiplier1), v.bits(math.MaxUint32))
	}
	w.cells(simd.SplatB, formula{of: func(operands ...value) value {
		x, key := operands[0], operands[1]
		h := hash(v.and(x, lowMask), key)
		step := v.shiftRight(v.addInts(v.mulHalves(h, highest), h), 32)
		high := v.addInts(v.shiftRightBy(x, lowBits), step)
		wraps := v.greaterSigned(high, highest)
		high = v.subInts(high, v.where(wraps, base))
		step = v.shiftRight(v.shiftLeftBy(hash(high, v.swapHalves(key)), lowBits), 32)
		return v.or(v.shiftLeftBy(high, lowBits), v.and(v.addInts(x, step), lowMask))
	}})
}

// scaleWords writes [simd.ScaleWords].
func (v vector) scaleWords() {
	half := 4 * v.cell // bits
	// scaled returns a small integer times 2^exponent, exactly.
	scaled := func(n value, exponent int) value {
		offset := v.number(math.Ldexp(v.integral(), exponent))
		return v.sub(v.or(n, offset), offset)
	}
	v.newWalk(v.begin(simd.Key{Kind: simd.KindScaleWords}), 3).cells(simd.SplatB|simd.SplatC, formula{of: func(x ...value) value {
		u := v.add(scaled(v.and(x[0], v.bits(1<<half-1)), -2*half), scaled(v.shiftRight(x[0], half), -half))
		return v.add(v.mul(v.minLeft(u, v.number(1-0.5/v.integral())), x[1]), x[2])
	}})
}

// twister writes [simd.Twist] and [simd.Temper].
func (v vector) twister() {
	v.newWalk(v.beginIntegers(simd.KindTwist, op.Uint32), 3).cells(0, formula{of: func(x ...value) value {
		joined := v.xorMasked(v.copy(x[1]), v.xor(x[0], x[1]), v.signBit())
		odd := v.shiftWordsSigned(v.shiftLeft(x[1], 31), 31)
		return v.xorMasked(v.xor(x[2], v.shiftRight(joined, 1)), odd, v.bits(simd.TwistMatrix))
	}})
	v.newWalk(v.beginIntegers(simd.KindTemper, op.Uint32), 1).cells(0, unary(func(x value) value {
		x = v.xor(x, v.shiftRight(x, 11))
		x = v.xorMasked(x, v.shiftLeft(x, 7), v.bits(simd.TemperMask7))
		x = v.xorMasked(x, v.shiftLeft(x, 15), v.bits(simd.TemperMask15))
		return v.xor(x, v.shiftRight(x, 18))
	}))
}
