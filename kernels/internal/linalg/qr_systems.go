package linalg

import (
	"errors"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the uses of QR that check their input, and leave it as it was.

// ThinQR sets q and r, which are not transposed, to the thin factors of a. It reports whether
// q is the product of an odd number of reflections. It can fail with [errs.NotFinite].
func (h *Host[T]) ThinQR(q, r, a View[T]) (odd bool, err error) {
	k := q.Cols
	packed := q
	if a.Cols > k {
		packed = r
	}
	greatest, err := h.CopyFinite(packed, a)
	if err != nil {
		return false, err
	}
	scale := safeScale(greatest)
	h.scaleCells(packed, scale)
	tau, free := h.Temporary(1, k)
	defer free()
	h.QR(packed, tau.Data)
	if a.Cols == k {
		h.copyUpper(r, packed)
	}
	h.FormQ(packed, tau.Data, q)
	if a.Cols > k {
		h.copyUpper(r.ColRange(0, k), packed)
	}
	h.scaleCells(r, 1/scale)
	for _, t := range tau.Data {
		odd = odd != (t != 0)
	}
	return odd, nil
}

// copyUpper sets a square to the upper triangle of src, which may be itself, and zeros.
// Neither is transposed.
func (h *Host[T]) copyUpper(square, src View[T]) {
	h.EachBand(square.Rows, square.Cols, func(row0, row1 int) {
		for i := row0; i < row1; i++ {
			clear(square.Row(i)[:i])
			copy(square.Row(i)[i:], src.Row(i)[i:])
		}
	})
}

// safeScale returns the power of two nearest to 1 that brings a magnitude so far from overflow
// and underflow that no sum of such cells, and no permitted condition number, can reach them.
func safeScale[T Float](magnitude T) T {
	const margin = 64
	_, exponent := math.Frexp(float64(magnitude))
	limit := exponentLimit[T]() - margin
	return T(math.Ldexp(1, max(min(exponent, limit), -limit)-exponent))
}

func (h *Host[T]) scaleCells(v View[T], factor T) {
	if factor == 1 {
		return
	}
	s := h.newSweeper()
	for i := range v.Stored().Rows {
		s.scaleBy(v.Stored().Row(i), factor)
	}
}

// errUnsafe says that a system must be solved again, because it is not finite or needs scaling.
var errUnsafe = errors.New("the cells are too near to overflow or underflow")

// LeastSquares sets x to the matrix that brings a @ x nearest to b, or to the shortest of them
// if a is wide. It can fail with [errs.NotFinite] for a, and with [errs.Singular]. The rank limit
// bounds the norm of the inverse of R, once each column is divided by its greatest magnitude.
func (h *Host[T]) LeastSquares(x, a, b View[T], rankLimit float64) error {
	// Trouble with any cell shows in the small triangular system, so the usual case
	// needs no pass that looks for it.
	if err := h.leastSquares(x, a, b, rankLimit, false); !errors.Is(err, errUnsafe) {
		return err
	}
	scaled, free := h.Temporary(a.Rows, a.Cols+b.Cols)
	defer free()
	left, right := scaled.ColRange(0, a.Cols), scaled.ColRange(a.Cols, scaled.Cols)
	greatest, err := h.CopyFinite(left, a)
	if err != nil {
		return err
	}
	leftScale, rightScale := safeScale(greatest), T(1)
	if greatest, err := h.CopyFinite(right, b); err == nil {
		rightScale = safeScale(greatest)
	} else {
		h.Copy(right, b)
	}
	h.scaleCells(left, leftScale)
	h.scaleCells(right, rightScale)
	if err := h.leastSquares(x, left, right, rankLimit, true); err != nil {
		return err
	}
	h.scaleCells(x, leftScale/rightScale)
	return nil
}

// leastSquares can fail with errUnsafe, unless the system has been scaled.
func (h *Host[T]) leastSquares(x, a, b View[T], rankLimit float64, scaled bool) (err error) {
	m, n := a.Rows, a.Cols
	if m >= n {
		// Q changes no length, so R @ x = t(Q) @ b has the same solution.
		h.reduceInBands(a, b, func(r, c View[T]) { err = h.solveWithR(x, r, false, c, rankLimit, scaled) })
		return err
	}
	// With t(a) = Q @ R, the system is t(R) @ t(Q) @ x = b. That fixes the first rows of
	// t(Q) @ x, which is as long as x, and so is shortest if the others are 0.
	memory, free := h.Temporary(m+1, n)
	defer free()
	packed, tau := memory.RowRange(0, m).Transpose(), memory.Row(m)[:m]
	h.Copy(packed, a.Transpose())
	h.QR(packed, tau)
	if err := h.solveWithR(x.RowRange(0, m), packed.RowRange(0, m), true, b, rankLimit, scaled); err != nil {
		return err
	}
	h.Clear(x.RowRange(m, n))
	h.ApplyQ(packed, tau, false, x)
	return nil
}

// ReduceSystem sets r to the R of a tall matrix a, and c to the same rows of t(Q) @ b.
// It can fail with [errs.NotFinite] for a.
func (h *Host[T]) ReduceSystem(r, c, a, b View[T]) error {
	safe := false
	h.reduceInBands(a, b, func(triangle, sides View[T]) {
		for j := range triangle.Cols {
			clear(triangle.Stored().Row(j)[j+1:])
		}
		safe = h.copySafely(r, triangle) && h.copySafely(c, sides)
	})
	if safe {
		return nil
	}
	q, free := h.Temporary(a.Rows, a.Cols)
	defer free()
	if _, err := h.ThinQR(q, r, a); err != nil {
		return err
	}
	h.Multiply(c, q.Transpose(), b)
	return nil
}

// copySafely copies src, and reports whether its cells are finite and need no scaling.
func (h *Host[T]) copySafely(dst, src View[T]) bool {
	greatest, err := h.CopyFinite(dst, src)
	return err == nil && safeScale(greatest) == 1
}

// reduceInBands gives use the R of a, and the same rows of t(Q) @ b. They are stored by columns,
// and the cells below the diagonal are unspecified.
//
// A very tall system is cut into bands of rows. Each is reduced by one thread within its cache,
// and their results together are a far shorter system with the same solution.
func (h *Host[T]) reduceInBands(a, b View[T], use func(r, c View[T])) {
	const bandBytes, leastAspect, leastBands = 256 << 10, 8, 4
	m, n, width := a.Rows, a.Cols, a.Cols+b.Cols
	bands := m / max(leastAspect*n, bandBytes/cellBytes[T]()/width)
	if bands < leastBands {
		memory, free := h.Temporary(width+1, OddLines[T](m))
		defer free()
		system := memory.Slice(0, width, 0, m).Transpose()
		h.Copy(system.ColRange(0, n), a)
		h.Copy(system.ColRange(n, width), b)
		h.reflectColumns(system, memory.Row(width)[:n])
		use(system.Slice(0, n, 0, n), system.Slice(0, n, n, width))
		return
	}
	memory, free := h.Temporary(width, bands*n)
	defer free()
	left, right := memory.RowRange(0, n).Transpose(), memory.RowRange(n, width).Transpose()
	alone := h.Alone()
	h.Parallel(bands, func(_, band int) {
		from, to := m*band/bands, m*(band+1)/bands
		alone.reduceInBands(a.RowRange(from, to), b.RowRange(from, to), func(r, c View[T]) {
			for j := range n {
				column := memory.Row(j)[band*n:][:n]
				copy(column, r.Stored().Row(j))
				clear(column[j+1:])
			}
			alone.Copy(right.RowRange(band*n, (band+1)*n), c)
		})
	})
	h.reduceInBands(left, right, use)
}

// solveWithR solves r @ x = c, or t(r) @ x = c, for an upper triangle that is stored by columns.
func (h *Host[T]) solveWithR(x, r View[T], transposed bool, c View[T], rankLimit float64, scaled bool) error {
	memory, free := h.Temporary(2, r.Rows)
	defer free()
	units, sums := memory.Row(0), memory.Row(1)
	for j := range units {
		units[j] = 1
	}
	norm := normInUnits(r, units, sums)
	if scaled {
		h.Copy(x, c)
	} else if !h.copySafely(x, c) || !(norm <= math.MaxFloat64) || safeScale(T(norm)) != 1 {
		return errUnsafe
	}

	limit := errs.ConditionLimit(op.TypeOf[T]())
	condition := norm * h.inverseNormInUnits(r, units, limit/norm)
	if !(condition <= errs.ConditionLimit(op.Float64)) {
		return errs.Singular
	}
	// The units of the columns have no effect on the errors of QR. So the rank is judged with all
	// columns about equally large, and so is a condition that units alone could push past float32's limit.
	s := h.newSweeper()
	for j := range units {
		units[j] = s.largest(r.Stored().Row(j)[:j+1])
	}
	if condition > limit {
		rankLimit = min(rankLimit, limit/normInUnits(r, units, sums))
	}
	if !(h.inverseNormInUnits(r, units, rankLimit) <= rankLimit) {
		return errs.Singular
	}
	if transposed {
		r = r.Transpose()
	}
	h.SolveTriangular(r, Triangle{Lower: transposed}, x)
	return nil
}

// normInUnits returns the greatest sum of magnitudes in a row of an upper triangle, which is
// stored by columns, with each column divided by its unit. It overwrites sums.
func normInUnits[T Float](r View[T], units, sums []T) float64 {
	clear(sums)
	for j, unit := range units {
		weight := 1 / unit
		for i, x := range r.Stored().Row(j)[:j+1] {
			sums[i] += Abs(x) * weight
		}
	}
	return float64(slices.Max(sums))
}

// inverseNormInUnits is [Host.InverseNormAbove] for the same matrix.
func (h *Host[T]) inverseNormInUnits(r View[T], units []T, limit float64) float64 {
	n := r.Rows
	weigh := func(x []T) {
		for j, unit := range units {
			x[j] *= unit
		}
	}
	return h.InverseNormAbove(limit, n, func(x []T) {
		h.SolveTriangular(r, Triangle{}, Dense(n, 1, x))
		weigh(x)
	}, func(x []T) {
		weigh(x)
		h.SolveTriangular(r.Transpose(), Triangle{Lower: true}, Dense(n, 1, x))
	})
}
