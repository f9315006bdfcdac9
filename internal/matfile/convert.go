package matfile

import (
	"fmt"
	"math"
)

// convertAtOnce is the number of cells that pass through a buffer together. The
// buffer stays in the fastest cache.
const convertAtOnce = 2048

// convert gives dst the cells of src as type to, by the rules of a cast: to the
// nearest float, from a float as fromFloat does, and between integers by wrapping.
//
// The cells go through the widest type of their kind, which holds them exactly, so
// each type needs three loops and not one for every other type.
func (loopsOf[T]) convert(to Type, dst, src []byte) {
	switch {
	case isFloat[T]():
		convertThrough(to.info().fromFloats, to, dst, cellsOf[T](src))
	case isUnsigned[T]():
		convertThrough(to.info().fromUints, to, dst, cellsOf[T](src))
	default:
		convertThrough(to.info().fromInts, to, dst, cellsOf[T](src))
	}
}

func convertThrough[Wide, T number](store func([]byte, []Wide), to Type, dst []byte, src []T) {
	if wide, ok := any(src).([]Wide); ok {
		store(dst, wide)
		return
	}
	buffer := make([]Wide, min(len(src), convertAtOnce))
	for at := 0; at < len(src); at += len(buffer) {
		wide := buffer[:min(len(buffer), len(src)-at)]
		convertPlainly(wide, src[at:at+len(wide)])
		store(dst[at*to.size():], wide)
	}
}

func convertPlainly[To, From number](dst []To, src []From) {
	for i, v := range src {
		dst[i] = To(v)
	}
}

func (loopsOf[T]) fromInts(dst []byte, src []int64)   { convertPlainly(cellsOf[T](dst), src) }
func (loopsOf[T]) fromUints(dst []byte, src []uint64) { convertPlainly(cellsOf[T](dst), src) }

func (loopsOf[T]) fromFloats(dst []byte, src []float64) {
	cells := cellsOf[T](dst)
	if isFloat[T]() {
		convertPlainly(cells, src)
		return
	}
	for i, x := range src {
		cells[i] = fromFloat[T](x)
	}
}

// fromFloat returns the T that is nearest to x on the side of zero. T is an integer
// type. NaN becomes 0.
func fromFloat[T number](x float64) T {
	highest, lowest := uint64(math.MaxUint64)>>(64-bitsOf[T]()), int64(0)
	if !isUnsigned[T]() {
		highest /= 2
		lowest = -int64(highest) - 1
	}
	switch {
	case x >= float64(highest):
		return T(highest)
	case x <= float64(lowest):
		return T(lowest)
	case math.IsNaN(x):
		return 0
	default:
		return T(x)
	}
}

// transpose stores the rows of src as the columns of dst, from firstCol on.
func (loopsOf[T]) transpose(dst Grid, firstCol int, src Grid) {
	for i := range dst.Rows {
		for j := range src.Rows {
			*cellAt[T](&dst, i, firstCol+j) = *cellAt[T](&src, j, i)
		}
	}
}

// CheckExact returns an error that names the first cell of e whose value would change in a
// cast to type t, and that wraps errInexact. The rows must follow each other without a gap.
func CheckExact(e Entry, t Type, errInexact error) error {
	if e.Shards != nil {
		e.keepToShard(e.Group, e.Shards)
	}
	row := e.rowsToLend().first
	err := e.lendAll(func(g Grid) error {
		if err := checkExact(g, row, t); err != nil {
			return fmt.Errorf("%w: %w", err, errInexact)
		}
		row += g.Rows
		return nil
	})
	if e.Group == nil {
		return err
	}
	return whoeverMet(errInexact, e.Group.Conclude(err))
}

// checkExact is [CheckExact] for the rows of a matrix from firstRow on.
func checkExact(g Grid, firstRow int, t Type) error {
	const atOnce = 16 * convertAtOnce
	size, most := g.Type.size(), min(g.cells(), atOnce)
	cast := make([]byte, most*t.size())
	before, after := make([]byte, most*Float64.size()), make([]byte, most*Float64.size())
	for first := 0; first < g.cells(); first += atOnce {
		n := min(atOnce, g.cells()-first)
		cells := g.Bytes[first*size:][:n*size]
		g.Type.info().convert(Float64, before, cells)
		g.Type.info().convert(t, cast, cells)
		t.info().convert(Float64, after, cast[:n*t.size()])
		if k := firstDifference(cellsOf[float64](before)[:n], cellsOf[float64](after)); k >= 0 {
			value := g.Type.info().sprint(cells[k*size:])
			return fmt.Errorf("cell [%d, %d] is %s, which %v cannot hold", firstRow+(first+k)/g.Cols, (first+k)%g.Cols, value, t)
		}
	}
	return nil
}

// firstDifference returns -1 if b starts with the values of a. NaN equals nothing.
func firstDifference(a, b []float64) int {
	for i, x := range a {
		if x != b[i] {
			return i
		}
	}
	return -1
}
