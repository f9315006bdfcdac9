package simd

import (
	"github.com/daphne-lite/daphne-lite/internal/half"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the primitives that read short cells as float32, and those that round
// float32 to float16 and bfloat16.

// ShortTypes returns the types of fewer than 4 bytes. Float32 has all their values.
func ShortTypes() []op.Type { return []op.Type{op.Int8, op.Uint8, op.Float16, op.BFloat16} }

// CastsInWords reports whether a [Cast] has a lane of 4 bytes for each cell. The others have 8.
func CastsInWords(to, from op.Type) bool {
	return to == op.Float32 && from.Size() < 4 || to.Size() == 2
}

// WideningDotRows is [DotRows] of float32, for an A of a short type. It gives the same bits as on a cast of A.
func WideningDotRows(level isa.Level, from op.Type) Func {
	return assembly(Key{Kind: KindDotRows, Level: level, Type: op.Float32, From: from})
}

// WideningDotCols is [WideningDotRows] for [DotCols]. Both return nil in plain Go, where
// they would gain nothing over a [Cast] and the usual primitive.
func WideningDotCols(level isa.Level, from op.Type, splat Splat) Func {
	return assembly(Key{Kind: KindDotCols, Level: level, Type: op.Float32, From: from, Splat: splat})
}

// narrowCasting returns the twin of a cast between float32 and a float of 2 bytes, or else nil.
//
//go:noinline
func narrowCasting(to, from op.Type) Func {
	switch {
	case from == op.Float16:
		return byRows(func(dst []float32, a []uint16) { convert(dst, a, half.Widen16) })
	case from == op.BFloat16:
		return byRows(func(dst []float32, a []uint16) { convert(dst, a, half.WidenB16) })
	case to == op.Float16:
		return byRows(func(dst []uint16, a []float32) { convert(dst, a, half.Round16) })
	case to == op.BFloat16:
		return byRows(func(dst []uint16, a []float32) { convert(dst, a, half.RoundB16) })
	default:
		return nil
	}
}

func byRows[To, From any](f func(dst []To, a []From)) Func {
	return func(c *Call) {
		for i := range c.Rows {
			f(row[To](c.Dst, i, c.Cols), row[From](c.A, i, c.Cols))
		}
	}
}

// convert is short enough for the compiler to inline it, and then f.
func convert[To, From any](dst []To, a []From, f func(From) To) {
	for j, x := range a {
		dst[j] = f(x)
	}
}
