package prim

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// This file shows the parameters of calls to those who divide them among ranks.

// WantsLargest reports whether a top k is that of the largest cells.
func WantsLargest(params any) bool { return params.(topKParams).largest }

// TableShape returns the shape of a cross table, whose result is one column of all its cells.
func TableShape(params any) array.Shape { return params.(scatter).table }

// BadPosition returns the error of a scatter for a position that is out of range.
func BadPosition(s *plan.Step, position int64) error {
	return Failure(plan.Fault{Primitive: s.Primitive, Detail: position})
}

// Reseed returns parameters with the seed, if they have one, replaced by what a function makes of it.
func Reseed(params any, replace func(seed uint64) uint64) any {
	switch p := params.(type) {
	case Rand:
		p.Seed = int64(replace(uint64(p.Seed)))
		return p
	case Sampling:
		p.seed = int64(replace(uint64(p.seed)))
		return p
	default:
		return params
	}
}

// AppendParams appends a text that is the same for the same parameters in any process.
func AppendParams(text []byte, params any) []byte {
	switch p := params.(type) {
	case customParams:
		params = p.name
	case topKParams:
		p.scoring = nil
		params = p
	}
	return fmt.Append(text, params)
}
