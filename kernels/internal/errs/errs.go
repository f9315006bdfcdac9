// Package errs has the errors that the packages below kernels return, and that
// kernels exports.
package errs

import (
	"errors"
	"fmt"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The errors that callers tell apart. Package kernels says what each means.
var (
	ErrShape    = errors.New("shapes do not match")
	ErrType     = errors.New("value types do not match")
	ErrDomain   = errors.New("outside the domain")
	ErrSingular = errors.New("the matrix is singular")
)

// A Sited error says where the operation that failed came from. The evaluation
// that returns it may have been asked for much later, and for other reasons.
type Sited struct {
	Site int32
	Tier uint8 // of the operation in its evaluation; a lower one comes earlier
	Err  error
}

func (e *Sited) Error() string { return e.Err.Error() }
func (e *Sited) Unwrap() error { return e.Err }

// OutsideDomain returns the error for an operand that code is not defined on.
func OutsideDomain(code op.Code) error {
	what := "a divisor of 0"
	switch code.Domain(op.Int64) {
	case op.NonNegative:
		what = "a negative number"
	case op.UnitInterval:
		what = "a number beyond -1 or 1"
	case op.FromMinusOne:
		what = "a number below -1"
	}
	return fmt.Errorf("%v: %s is %w", code, what, ErrDomain)
}
