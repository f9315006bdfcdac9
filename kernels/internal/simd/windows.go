package simd

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the primitives of windows that slide over images, with their twins.
// They are for floats only.

// The kinds of those primitives.
const (
	KindPick         Kind = "Pick"   // whose Vectors is its step
	KindPool         Kind = "Pool"   // likewise
	KindSpread       Kind = "Spread" // with a step of 2
	KindLowTile      Kind = "LowTile"
	KindPeakGradient Kind = "PeakGradient"
)

// Pick returns the primitive that sets Dst to every step-th column of A.
func Pick(level isa.Level, t op.Type, step int) Func {
	twin := either(t == op.Float32, picking[float32], picking[float64])(step)
	if step > 2 || level == isa.Portable {
		return twin
	}
	return fastest(Key{Kind: KindPick, Level: level, Type: t, Vectors: uint8(step)}, twin)
}

// Spread returns the primitive that adds A to every step-th column of Dst. It may
// write the cells between those back as they were.
func Spread(level isa.Level, t op.Type, step int) Func {
	twin := either(t == op.Float32, spreading[float32], spreading[float64])(step)
	switch {
	case step > 2 || level == isa.Portable:
		return twin
	case step == 1:
		add := Map(level, op.Add, t, 0)
		return func(c *Call) {
			c.B = c.Dst
			add(c)
		}
	default:
		return fastest(Key{Kind: KindSpread, Level: level, Type: t}, twin)
	}
}

// LowTileRows is the most rows that a [LowTile] computes.
const LowTileRows = 2

// LowTile returns a [Tile] for exactly so many rows, and any columns. A tile takes as long
// for those as for [TileRows].
func LowTile(level isa.Level, t op.Type, rows int) Func {
	return fastest(Key{Kind: KindLowTile, Level: level, Type: t, Vectors: uint8(8 / rows)}, twinsOf(t).tiling(false))
}

// Pool returns the primitive that summarises a window for each cell of Dst. The windows start
// at every step-th column of A, for a step of 1 or 2. Their cells are at Depth offsets from
// there, in bytes, which C lists as ints. For op.Add the summary is their sum divided by B. For
// op.Max it is their peak, the last NaN or else the first greatest, or B if that is greater.
func Pool(level isa.Level, code op.Code, t op.Type, step int) Func {
	twin := either(t == op.Float32, pooling[float32], pooling[float64])(code, step)
	f := fastest(Key{Kind: KindPool, Level: level, Type: t, Code: code, Vectors: uint8(step)}, twin)
	if step == 1 {
		return f
	}
	lanes := Lanes(level.Narrow(), t) // which the assembly needs in a row
	return func(c *Call) { either(c.Cols < lanes, twin, f)(c) }
}

// PeakGradient returns the primitive that adds the one row of C to Dst, in each column
// at the row of the peak of A, unless B is greater than that. It may add 0 to the other
// cells. A has at most 2²⁴ rows, so that a float32 can count them.
func PeakGradient(level isa.Level, t op.Type) Func {
	twin := either(t == op.Float32, peakGradients[float32], peakGradients[float64])
	return fastest(Key{Kind: KindPeakGradient, Level: level, Type: t}, twin)
}

//go:noinline
func picking[T op.Number](step int) Func {
	return func(c *Call) {
		dst, a, rows, cols := longWay[T](c, 1, step)
		for i := range rows {
			to, from := dst.At(i, 0).Ptr, a.At(i, 0).Ptr
			for j, k, end := 0, 0, cols*dst.step; j < end; j, k = j+dst.step, k+a.step {
				*(*T)(unsafe.Add(to, j)) = *(*T)(unsafe.Add(from, k))
			}
		}
	}
}

//go:noinline
func spreading[T op.Number](step int) Func {
	return func(c *Call) {
		dst, a, rows, cols := longWay[T](c, step, 1)
		for i := range rows {
			to, from := dst.At(i, 0).Ptr, a.At(i, 0).Ptr
			for j, k, end := 0, 0, cols*dst.step; j < end; j, k = j+dst.step, k+a.step {
				*(*T)(unsafe.Add(to, j)) += *(*T)(unsafe.Add(from, k))
			}
		}
	}
}

// A lattice is lines of cells that are step bytes apart.
type lattice struct {
	Operand
	step int
}

// longWay returns Dst and A, whose columns are the given numbers of cells apart. The
// lines are their rows, unless those are too short to repay a loop.
func longWay[T op.Number](c *Call, dstStep, aStep int) (dst, a lattice, lines, length int) {
	size := int(unsafe.Sizeof(T(0)))
	if c.Cols >= min(c.Rows, 16) {
		return lattice{c.Dst, dstStep * size}, lattice{c.A, aStep * size}, c.Rows, c.Cols
	}
	return lattice{Operand{c.Dst.Ptr, dstStep * size}, c.Dst.Stride}, lattice{Operand{c.A.Ptr, aStep * size}, c.A.Stride}, c.Cols, c.Rows
}

//go:noinline
func pooling[T op.Number](code op.Code, step int) Func {
	return func(c *Call) {
		offsets := row[int](c.C, 0, c.Depth)
		for i := range c.Rows {
			for j, b := range row[T](c.B, i, c.Cols) {
				first := unsafe.Pointer(cell[T](c.A, i, j*step))
				sum, peak := T(0), *(*T)(unsafe.Add(first, offsets[0]))
				for _, offset := range offsets {
					x := *(*T)(unsafe.Add(first, offset))
					sum += x
					peak = either(x > peak || isNaN(x), x, peak)
				}
				*cell[T](c.Dst, i, j) = either(code == op.Add, sum/b, either(b > peak, b, peak))
			}
		}
	}
}

func peakGradients[T op.Number](c *Call) {
	for j, floor := range row[T](c.B, 0, c.Cols) {
		peak, at := *cell[T](c.A, 0, j), 0
		for i := range c.Rows {
			if x := *cell[T](c.A, i, j); x > peak || isNaN(x) {
				peak, at = x, i
			}
		}
		if peak >= floor || isNaN(peak) || isNaN(floor) {
			*cell[T](c.Dst, at, j) += *cell[T](c.C, 0, j)
		}
	}
}
