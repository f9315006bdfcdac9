package simd

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// KindSymmetricSweep is the kind of [SymmetricSweep].
const KindSymmetricSweep Kind = "SymmetricSweep"

// SweepRows returns the rows in a group of a [SymmetricSweep]. Each takes four registers.
func SweepRows(level isa.Level) int {
	return [...]int{isa.Portable: 1, isa.AVX2: 2, isa.AVX512: 4, isa.NEON: 2}[level]
}

// SymmetricSweep returns the primitive that subtracts v t(w) + w t(v) from a symmetric matrix
// of floats, and adds the new matrix times x to y. The rows of A are v, w and x, and B is y.
// They have Cols cells, a multiple of [Lanes].
//
// It takes Rows rows of the upper triangle from row Depth on, both multiples of [SweepRows].
// Dst has them as one stream, a group after another. A group starts at the last multiple of
// Lanes that is not past the diagonal, and has a vector of each of its rows in turn. So the
// squares on the diagonal are whole, and every other cell stands for its mirror image too.
func SymmetricSweep(level isa.Level, t op.Type) Func {
	twin := either(t == op.Float32, sweeping[float32], sweeping[float64])
	return fastest(Key{Kind: KindSymmetricSweep, Level: level, Type: t}, twin)
}

// sweeping has groups of one row, and vectors of one cell.
func sweeping[T float32 | float64](c *Call) {
	cells := c.Dst.Ptr
	for i := c.Depth; i < c.Depth+c.Rows; i++ {
		n := c.Cols - i
		rest := func(o Operand, row int) []T { return unsafe.Slice((*T)(o.At(row, 0).Ptr), c.Cols)[i:] }
		if i > c.Depth {
			cells = unsafe.Add(cells, (n+1)*int(unsafe.Sizeof(T(0))))
		}
		row, v, w, x, y := unsafe.Slice((*T)(cells), n), rest(c.A, 0)[:n], rest(c.A, 1)[:n], rest(c.A, 2)[:n], rest(c.B, 0)[:n]
		vi, wi, xi := v[0], w[0], x[0]
		row[0] -= 2 * vi * wi
		sum := row[0] * xi
		for j := 1; j < n; j++ {
			cell := row[j] - vi*w[j] - wi*v[j]
			row[j] = cell
			sum += cell * x[j]
			y[j] += cell * xi
		}
		y[0] += sum
	}
}
