package kernels

import (
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Factors are those of a[order, ] = left @ right, as expressions. To keep them, evaluate
// their [Factors.Parts] together, and go on with [Factors.Stored].
type Factors struct {
	form  prim.Form
	parts []*Expr // by the constants below
}

// The parts of each form. All that are 1x1 are Float64, but for the sign of QR.
const (
	partTriangles = iota // both for LU, the left one for Cholesky, and the right one for QR
	partNorm             // the greatest sum of magnitudes in a row of a, or for QR of right
	partsOfAll

	partOrder, partDeterminant, partLog = partsOfAll, partsOfAll + 1, partsOfAll + 2 // for LU
	partQ, partSign                     = partsOfAll, partsOfAll + 1                 // for QR
)

// FactorLU returns the triangular factors of a square matrix, by partial pivoting.
// That it is singular is no error.
func FactorLU(a *Expr) Factors {
	f := prim.LU(a.inner())
	return Factors{prim.FormLU, []*Expr{outer(f.Packed), outer(f.Norm), outer(f.Order), outer(f.Determinant), outer(f.LogDeterminant)}}
}

// FactorCholesky returns the factor that [Cholesky] gives, and its transpose.
func FactorCholesky(a *Expr) Factors {
	return Factors{prim.FormCholesky, []*Expr{Cholesky(a), rowNorm(a)}}
}

// FactorQR returns the factors that [QR] gives, of a matrix that is not wider than tall.
func FactorQR(a *Expr) Factors {
	if shape := a.Shape(); shape.Cols > shape.Rows {
		a = failedf("keep the QR factors of %v, which is wider than tall: %w", shape, ErrShape)
	}
	q, r, sign := prim.QR(a.inner())
	return Factors{prim.FormUpper, []*Expr{outer(r), rowNorm(outer(r)), outer(q), outer(sign)}}
}

// rowNorm returns the greatest sum of magnitudes in a row.
func rowNorm(a *Expr) *Expr {
	return Reduce(op.MaxLeft, op.All, Reduce(op.Add, op.PerRow, Map(op.Abs, Cast(a, op.Float64))))
}

// Parts returns all that the factors are made of. The caller must not change the list.
func (f Factors) Parts() []*Expr { return f.parts }

// Stored returns the factors that read their parts from the given arrays.
func (f Factors) Stored(parts []*Array) Factors {
	f.parts = make([]*Expr, len(parts))
	for i, a := range parts {
		f.parts[i] = Ref(a)
	}
	return f
}

// part returns one of the parts. The zero Factors have none.
func (f Factors) part(i int) *Expr {
	if i >= len(f.parts) {
		return failedf("factors that were never made: %w", alloc.ErrClosed)
	}
	return f.parts[i]
}

// Left returns the left factor.
func (f Factors) Left() *Expr {
	triangles := f.part(partTriangles)
	switch f.form {
	case prim.FormLU:
		shape := triangles.Shape()
		diagonal := Keep(op.Eq, shape, like(triangles, 1))
		return Map(op.Add, Keep(op.Gt, shape, triangles), diagonal)
	case prim.FormCholesky:
		return triangles
	default:
		return f.part(partQ)
	}
}

// Right returns the right factor, which is upper triangular.
func (f Factors) Right() *Expr {
	triangles := f.part(partTriangles)
	switch f.form {
	case prim.FormLU:
		return Keep(op.Le, triangles.Shape(), triangles)
	case prim.FormCholesky:
		return Transpose(triangles)
	default:
		return triangles
	}
}

// Order returns the positions of the rows of a, as a column of Int64. Only LU moves any.
func (f Factors) Order() *Expr {
	if f.form == prim.FormLU {
		return f.part(partOrder)
	}
	return Index(op.PerRow, Shape{Rows: f.Left().Shape().Rows, Cols: 1})
}

// Solve returns the x with a @ x = b, or for a tall a the x that comes nearest.
func (f Factors) Solve(b *Expr) *Expr {
	triangles, left := f.part(partTriangles), f.Left()
	switch failed := firstFailed(left, b); {
	case failed != nil:
		return failed
	case b.Shape().Rows != left.Shape().Rows:
		return failedf("solve %v for %v: %w", left.Shape(), b.Shape(), ErrShape)
	}
	switch f.form {
	case prim.FormLU:
		unitLower := prim.Triangle{Lower: true, Unit: true}
		halfway := prim.SolveTriangular(triangles.inner(), TakeRows(b, f.Order()).inner(), unitLower)
		return SolveTriangular(triangles, outer(halfway), false)
	case prim.FormCholesky:
		return SolveTriangular(f.Right(), SolveTriangular(left, b, true), false)
	default:
		return SolveTriangular(triangles, MatMul(Transpose(left), b), false)
	}
}

// Det is the function [Det], for a square a.
func (f Factors) Det() (det, log *Expr) {
	if f.form == prim.FormLU {
		return f.part(partDeterminant), f.part(partLog)
	}
	if shape := f.Left().Shape(); shape.Rows != shape.Cols {
		failed := failedf("determinant of %v, which is not square: %w", shape, ErrShape)
		return failed, failed
	}
	diagonal := Cast(Diagonal(f.part(partTriangles)), op.Float64)
	log = Reduce(op.Add, op.All, Map(op.Ln, Map(op.Abs, diagonal)))
	if f.form == prim.FormCholesky {
		log = with(op.Mul, log, 2)
		return Map(op.Exp, log), log
	}
	sign := Map(op.Mul, Reduce(op.Mul, op.All, Map(op.Sign, diagonal)), Cast(f.part(partSign), op.Float64))
	return Map(op.Mul, sign, Map(op.Exp, log)), log
}

// Cond estimates the condition number of a, or for QR of the right factor, by the
// greatest sums of magnitudes in a row. It is 1x1 and Float64, and infinite if a is singular,
// or for QR if its columns depend on each other but for rounding.
func (f Factors) Cond() *Expr {
	norm, inverse := f.part(partNorm), outer(prim.InverseNorm(f.part(partTriangles).inner(), f.form))
	condition := Where(norm, Map(op.Mul, norm, inverse), inverse) // a matrix of zeros would give NaN
	if f.form == prim.FormUpper {
		return Where(f.hasFullRank(), condition, Const(op.Of(math.Inf(1))))
	}
	return condition
}

// hasFullRank judges the factors of QR as [LeastSquares] does.
func (f Factors) hasFullRank() *Expr {
	r := f.part(partTriangles)
	peaks := Reduce(op.MaxLeft, op.PerCol, Map(op.Abs, r))
	evened := Map(op.Div, r, Where(peaks, peaks, like(r, 1)))
	inverse := outer(prim.InverseNorm(evened.inner(), f.form))
	return with(op.Le, inverse, rankLimit(r.Type(), f.Left().Shape()))
}

// ConditionLimit returns the condition number above which a solution may have no right digit.
func (f Factors) ConditionLimit() float64 { return errs.ConditionLimit(f.part(partTriangles).Type()) }
