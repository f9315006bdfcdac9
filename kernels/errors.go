package kernels

import (
	"errors"
	"fmt"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

var (
	// ErrShape is wrapped by the error of operands whose shapes do not suit.
	ErrShape = errors.New("shapes do not match")

	// ErrType is wrapped by the error of operands whose value types do not suit.
	ErrType = errors.New("value types do not match")

	// ErrDomain is wrapped by a strict engine's error for an operand outside
	// its operation's domain.
	ErrDomain = errors.New("outside the domain")
)

// A Site is a number of the caller's choosing, such as a place in a script, by
// which errors and events say where an operation came from.
type Site int32

// A CellError says that a kernel met a value that it cannot use. It wraps
// [ErrDomain] or, for a position, [alloc.ErrRange]. On a strict engine's GPU it
// comes from the next [Engine.Check], and not from the evaluation that caused it.
type CellError struct {
	Site Site
	err  error
}

func (e *CellError) Error() string { return e.err.Error() }
func (e *CellError) Unwrap() error { return e.err }

// OutsideDomain returns the error for an operand that code is not defined on.
func OutsideDomain(code op.Code) error {
	what := "a divisor of 0"
	switch code.Domain(op.Int64) {
	case op.NonNegative:
		what = "a negative number"
	case op.UnitInterval:
		what = "a number beyond -1 or 1"
	}
	return fmt.Errorf("%v: %s is %w", code, what, ErrDomain)
}
