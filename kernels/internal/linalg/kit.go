package linalg

import (
	"sync"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// routines are the vector routines that this package calls.
type routines struct {
	lanes      int
	substitute []simd.Func // by columns, from 1

	copy, transpose, swap, pivot      simd.Func
	subtract, scale, divide, deduct   simd.Func // B is a splat, but for subtract
	addMultiples, magnitudes          simd.Func // the latter passes over NaN
	dotRows, dotCols, dotPairs        simd.Func
	sumMagnitudes, greatestMagnitudes simd.Func
}

// allRoutines has those of each level, for float32 and float64. Looking them up for
// each call would take longer than a small factorisation does.
var allRoutines = sync.OnceValue(func() (all *[isa.LevelCount][2]routines) {
	all = new([isa.LevelCount][2]routines)
	for _, level := range isa.Levels() {
		all[level] = [2]routines{newRoutines(level, op.Float32), newRoutines(level, op.Float64)}
	}
	return all
})

func newRoutines(level isa.Level, t op.Type) routines {
	e := routines{
		lanes: simd.Lanes(level, t),
		copy:  simd.Copy(level, t, 0), transpose: simd.Transpose(level, t), swap: simd.Swap(level, t), pivot: simd.Pivot(level, t),
		subtract: simd.Map(level, op.Sub, t, 0), deduct: simd.MapProduct(level, op.Sub, t, simd.SplatB),
		scale: simd.Map(level, op.Mul, t, simd.SplatB), divide: simd.Map(level, op.Div, t, simd.SplatB),
		addMultiples: simd.MapProduct(level, op.Add, t, simd.SplatB), magnitudes: simd.Magnitudes(level, t), dotPairs: simd.DotPairs(level, t),
		dotRows: simd.DotRows(level, t), dotCols: simd.DotCols(level, t, simd.SplatB),
		sumMagnitudes: simd.ReduceMagnitudes(level, op.Add, t), greatestMagnitudes: simd.ReduceMagnitudes(level, op.Max, t),
	}
	for cols := range simd.TileCols(level, t) {
		e.substitute = append(e.substitute, simd.Substitute(level, t, cols+1))
	}
	return e
}

func (h *Host[T]) routines() *routines { return &allRoutines()[h.Level][cellBytes[T]()/8] }

func cellBytes[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// A kit is one goroutine's means to call the routines. It holds what they take by
// address, which would otherwise be allocated for each call.
type kit[T Float] struct {
	*routines
	call     simd.Call
	cells    [16]T
	position int
}

func (h *Host[T]) newKit() *kit[T] {
	k := &kit[T]{routines: h.routines()}
	k.call.Ahead = uintptr(unsafe.Pointer(k)) // nothing is read ahead, and a valid address costs least
	return k
}

// run calls a routine that takes one operand or two.
func (k *kit[T]) run(f simd.Func, rows, cols int, dst, a, b simd.Operand) {
	k.call.Rows, k.call.Cols = rows, cols
	k.call.Dst, k.call.A, k.call.B = dst, a, b
	f(&k.call)
}

// column returns the kit's cells as an operand.
func (k *kit[T]) column() simd.Operand { return OperandOf(k.cells[:], 1) }

// move is [Host.Copy] on the calling goroutine, for views that are not empty.
func (k *kit[T]) move(dst, src View[T]) {
	f := k.copy
	if dst.Transposed != src.Transposed {
		f = k.transpose
	}
	stored := dst.Stored()
	k.run(f, stored.Rows, stored.Cols, dst.Operand(), src.Operand(), simd.Operand{})
}

// OddLines rounds cells up to an odd number of lines of the cache. Rows that are so far apart
// are aligned, and the cells of a column do not crowd into a few sets of the cache.
func OddLines[T Float](cells int) int {
	line := lineBytes / cellBytes[T]()
	return (intmath.CeilDiv(cells, line) | 1) * line
}

// PaddedTemporary is [Host.Temporary] with rows that are [OddLines] apart.
func (h *Host[T]) PaddedTemporary(rows, cols int) (v View[T], free func()) {
	v, free = h.Temporary(rows, OddLines[T](cols))
	v.Cols = cols
	return v, free
}

// temporaryLike is [Host.PaddedTemporary] for the shape of v, and is transposed if v is.
func (h *Host[T]) temporaryLike(v View[T]) (like View[T], free func()) {
	stored := v.Stored()
	like, free = h.PaddedTemporary(stored.Rows, stored.Cols)
	if v.Transposed {
		like = like.Transpose()
	}
	return like, free
}

// eachPart cuts [0, n) into one run for each thread, at multiples of step, and calls f for
// them. It takes fewer threads if each would have under least to do.
func (h *Host[T]) eachPart(n, step, least int, f func(part span)) {
	parts := min(h.Threads, n/max(least, step))
	if parts <= 1 {
		f(span{0, n})
		return
	}
	steps := intmath.CeilDiv(n, step)
	h.Parallel(parts, func(_, i int) { f(span{steps * i / parts * step, min(steps*(i+1)/parts*step, n)}) })
}

// A span is a half-open range of rows or columns.
type span struct{ from, to int }

func (s span) size() int { return s.to - s.from }

// piece returns run number i of [0, n), when that is cut into runs of a given size.
func piece(i, size, n int) span { return span{i * size, min((i+1)*size, n)} }

func (v View[T]) rectangle(rows, cols span) View[T] {
	return v.Slice(rows.from, rows.to, cols.from, cols.to)
}

func (v View[T]) band(rows span) View[T]  { return v.RowRange(rows.from, rows.to) }
func (v View[T]) strip(cols span) View[T] { return v.ColRange(cols.from, cols.to) }

// steps returns the cells from a row to the next, and from a column to the next.
func (v View[T]) steps() (down, across int) {
	if v.Transposed {
		return 1, v.Stride
	}
	return v.Stride, 1
}
