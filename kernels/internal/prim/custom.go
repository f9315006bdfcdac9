package prim

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

type customParams struct {
	name string
	f    func(result array.Grid, operands []array.Grid) error
}

// Custom returns the matrix that a function of the caller's own computes on the host.
func Custom(name string, r expr.Result, f func(result array.Grid, operands []array.Grid) error, operands ...*expr.Expr) *expr.Expr {
	if len(operands) > expr.MostOperands {
		return expr.Failedf("%s of %d operands: %w: the most is %d", name, len(operands), alloc.ErrRange, expr.MostOperands)
	}
	return call("custom", customParams{name, f}, r).On(operands...)[0]
}

func customOnHost(h *hostCall) error { return h.Params.(customParams).f(h.results[0], h.operands) }

// CallsBack reports whether a step runs a function of the user's.
func CallsBack(s *plan.Step) bool { return s.Pipeline == nil && table[s.Primitive].name == "custom" }

// Name returns what reports call a step, given the parameters of its primitive if
// it has one. A plan does not know the names of custom steps.
func Name(s *plan.Step, params any) string {
	if custom, ok := params.(customParams); ok {
		return custom.name
	}
	if rand, ok := params.(Rand); ok && rand.IsSample {
		return "sample"
	}
	return s.Name
}
