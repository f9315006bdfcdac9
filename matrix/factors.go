package matrix

import (
	"errors"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/kernels"
)

// Factors are a factorisation that is kept, so that each further system costs little:
//
//	x.TakeRows(f.Order()) = f.Left().MatMul(f.Right())
//
// They stay on the device that computed them, and belong to a scope as a matrix does.
// A later change to x leaves them alone. They are safe for concurrent use.
type Factors[T Number] struct {
	stored    kernels.Factors
	arrays    []*kernels.Array
	members   []*member // by array
	condition atomic.Pointer[float64]
}

// FactorLU factorises the square x, with partial pivoting, into a lower triangular matrix
// with ones on its diagonal and an upper triangular one. That x is singular is no error yet.
func (x Expr[T]) FactorLU() (*Factors[T], error) { return keep[T](kernels.FactorLU(x.node()), x.owner) }

// FactorCholesky keeps the factor that [Expr.Cholesky] computes.
func (x Expr[T]) FactorCholesky() (*Factors[T], error) {
	return keep[T](kernels.FactorCholesky(x.node()), x.owner)
}

// FactorQR keeps the factors that [Expr.QR] computes. x must not be wider than tall.
func (x Expr[T]) FactorQR() (*Factors[T], error) { return keep[T](kernels.FactorQR(x.node()), x.owner) }

func keep[T Number](factors kernels.Factors, owner *member) (*Factors[T], error) {
	s, arrays, err := evalTogether(owner, factors.Parts()...)
	if err != nil {
		return nil, err
	}
	f := &Factors[T]{stored: factors.Stored(arrays), arrays: arrays}
	for _, a := range arrays {
		m, err := s.admit(a, nil)
		if err != nil {
			return nil, errors.Join(err, f.Close())
		}
		f.members = append(f.members, m)
	}
	return f, nil
}

// formula returns an expression in the factors, which may be nil.
func formula[R, T Number](f *Factors[T], of func(kernels.Factors) *kernels.Expr) Expr[R] {
	if f == nil || f.members == nil {
		return Expr[R]{}
	}
	return derive[R](of(f.stored), f.members[0])
}

// Left returns the left factor.
func (f *Factors[T]) Left() Expr[T] { return formula[T](f, kernels.Factors.Left) }

// Right returns the right factor, which is upper triangular.
func (f *Factors[T]) Right() Expr[T] { return formula[T](f, kernels.Factors.Right) }

// Order returns the column of the positions of the rows. Only LU moves any.
func (f *Factors[T]) Order() Expr[int64] { return formula[int64](f, kernels.Factors.Order) }

// Solve computes the matrix that x multiplies to b, or for a tall x nearest to b. A singular
// x is [ErrSingular]. So is one whose [Factors.Cond] is above 1e16, or 1.9e7 for float32;
// the doubtful result is then returned along with the error.
func (f *Factors[T]) Solve(b Operand[T]) (*DenseMatrix[T], error) {
	solution := formula[T](f, func(stored kernels.Factors) *kernels.Expr { return stored.Solve(nodeOf(b)) })
	if err := solution.Err(); err != nil {
		return nil, err
	}
	condition, err := f.Cond()
	if err != nil {
		return nil, err
	}
	m, err := evalIn[T](solution.node(), ownerOf(solution, b))
	if err == nil && condition > f.stored.ConditionLimit() {
		left := f.Left()
		err = nearlySingular(left.node().Shape(), condition)
	}
	return m, err
}

// Det computes the determinant of x, which must be square.
func (f *Factors[T]) Det() (float64, error) {
	return formula[float64](f, func(stored kernels.Factors) *kernels.Expr {
		det, _ := stored.Det()
		return det
	}).Value()
}

// LogDet computes the logarithm of the determinant's magnitude, which does not overflow.
func (f *Factors[T]) LogDet() (float64, error) {
	return formula[float64](f, func(stored kernels.Factors) *kernels.Expr {
		_, log := stored.Det()
		return log
	}).Value()
}

// Cond estimates the condition number of x, or for QR of the right factor, in the norm that
// is the greatest sum of magnitudes in a row. The estimate may be a few times too low. It
// is infinite if x is singular, or for QR if the columns of x depend on each other but for
// rounding. Only the first call, which Solve may make, takes any time.
func (f *Factors[T]) Cond() (float64, error) {
	if f != nil && f.condition.Load() != nil {
		return *f.condition.Load(), f.members[0].place().usable()
	}
	condition, err := formula[float64](f, kernels.Factors.Cond).Value()
	if err == nil {
		f.condition.Store(&condition)
	}
	return condition, err
}

// Close frees the factors, after which using them is an error. Closing again, or closing
// nil, does nothing.
func (f *Factors[T]) Close() error {
	if f == nil {
		return nil
	}
	var errs []error
	for _, m := range f.members {
		errs = append(errs, m.close())
	}
	for _, a := range f.arrays {
		a.Close()
	}
	f.condition.Store(nil)
	return errors.Join(errs...)
}
