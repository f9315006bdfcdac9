package engine

import (
	"errors"
	"fmt"
	"sync"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// This file decides which error an evaluation returns, and gives it its site.

// A heldFailure is the error of the lowest tier that the steps of an evaluation have met so far.
// They go on as if they had met none, since one of a lower tier may be yet to come.
type heldFailure struct {
	mu    sync.Mutex // since several devices may run a step
	error *errs.Sited
}

// run is [device.run] for the steps of a plan. It holds back an error that may not be the one to
// report. Once it has, it leaves out the primitives that might be given what the failure left.
func (h *heldFailure) run(p *plan.Plan, s *plan.Step, run func() error) error {
	if !p.Tiered {
		return run()
	}
	h.mu.Lock()
	spoilt := h.error != nil && s.Pipeline == nil && s.Tier >= h.error.Tier
	h.mu.Unlock()
	if spoilt {
		return nil
	}
	return h.holdBack(s, run())
}

// holdBack returns the error of a step, unless it keeps it for later.
func (h *heldFailure) holdBack(s *plan.Step, err error) error {
	if err == nil || errors.Is(err, alloc.ErrNoMemory) { // the step may yet run elsewhere
		return err
	}
	failure, ok := errors.AsType[*errs.Sited](blame(s, err))
	if !ok || failure.Tier == 0 {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.error == nil || failure.Tier < h.error.Tier {
		h.error = failure
	}
	return nil
}

// conclude returns the error of an evaluation whose steps have ended with err, which may be nil.
func (v *evaluation) conclude(err error) error {
	if held := v.failure.error; held != nil {
		v.failure.error = nil
		err = earlier(held, err)
	}
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*errs.Sited](err); ok { // a GPU may have met one before
		return earlier(v.Check(), err)
	}
	return err
}

// earlier returns the first of two errors, either of which may be nil, unless the tier of the second is lower.
func earlier(first, second error) error {
	a, tiered := errors.AsType[*errs.Sited](first)
	b, alsoTiered := errors.AsType[*errs.Sited](second)
	if first == nil || tiered && alsoTiered && b.Tier < a.Tier {
		return second
	}
	return first
}

// blame gives the error of a step the site of the operation that caused it, if
// that is known.
func blame(s *plan.Step, err error) error {
	err = sited(err)
	if _, known := errors.AsType[*errs.Sited](err); !known && s.Pipeline == nil && s.Site != 0 {
		return &errs.Sited{Site: s.Site, Tier: s.Tier, Err: err}
	}
	return err
}

// sited gives an executor's fault its message. It leaves other errors as they are.
func sited(err error) error {
	fault, ok := errors.AsType[plan.Fault](err)
	switch {
	case !ok:
		return err
	case fault.Primitive != 0:
		err = prim.Failure(fault)
	case fault.Code == 0:
		err = fmt.Errorf("gather: a position is %w", alloc.ErrRange)
	default:
		err = errs.OutsideDomain(fault.Code)
	}
	return &errs.Sited{Site: fault.Site, Tier: fault.Tier, Err: err}
}
