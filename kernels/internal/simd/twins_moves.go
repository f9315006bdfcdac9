package simd

import (
	"fmt"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A mover has the twins that move cells of one size, whatever their bits mean.
type mover struct {
	typ       op.Type // the type of that size whose assembly can serve
	copying   func(splat Splat) Func
	transpose Func
}

func moverOf(size int) mover {
	switch size {
	case 1:
		return mover{op.Int8, copying[uint8], transpose[uint8]}
	case 2:
		return mover{op.Float16, copying[uint16], transpose[uint16]}
	case 4:
		return mover{op.Float32, copying[uint32], transpose[uint32]}
	case 8:
		return mover{op.Float64, copying[uint64], transpose[uint64]}
	default:
		panic(fmt.Sprintf("simd: no way to move cells of %d bytes", size))
	}
}

//go:noinline
func copying[T any](splat Splat) Func {
	return func(c *Call) {
		for i := range c.Rows {
			dst := row[T](c.Dst, i, c.Cols)
			if !splat.Has(0) {
				copy(dst, row[T](c.A, i, c.Cols))
				continue
			}
			a := *cell[T](c.A, i, 0)
			for j := range dst {
				dst[j] = a
			}
		}
	}
}

func count(c *Call) {
	for i := range c.Rows {
		first := *cell[int64](c.A, i, 0)
		dst := row[int64](c.Dst, i, c.Cols)
		for j := range dst {
			dst[j] = first + int64(j)
		}
	}
}

func transpose[T any](c *Call) {
	const strip = 8 // rows of A that are read together, so that a line of the cache in Dst is written at once
	size := int(unsafe.Sizeof(*new(T)))
	if c.Cols < strip && c.Rows > c.Cols { // the inner loop takes the longer side
		for j := range c.Cols {
			moveLine[T](c.Dst.At(0, j*size), Operand{c.A.At(j, 0).Ptr, size}, c.Rows)
		}
		return
	}
	run := either(c.Rows < strip, c.Cols, strip)
	for first := 0; first < c.Cols; first += run {
		for i := range c.Rows {
			moveLine[T](Operand{c.Dst.At(i, first*size).Ptr, size}, c.A.At(first, i*size), min(run, c.Cols-first))
		}
	}
}

// moveLine copies the first cell of each of n rows.
func moveLine[T any](dst, a Operand, n int) {
	for to, from := 0, 0; n > 0; n-- {
		*(*T)(unsafe.Add(dst.Ptr, to)) = *(*T)(unsafe.Add(a.Ptr, from))
		to += dst.Stride
		from += a.Stride
	}
}
