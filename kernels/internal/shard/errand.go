package shard

import (
	"errors"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Errand is one call that the ranks do together, such as an evaluation. It must be finished.
//
// Its work returns no errors, since a rank that stopped would leave the others waiting. One
// that fails computes no more, but goes on sending what is due until the next agreement. If that
// brings an error, nothing more is sent, and what is left of the work does no harm. A rank that lacks
// cells because another has failed also stops computing, or an error of its own could hide the cause.
type Errand struct {
	*Team
	cause     string // of its messages
	gathering bool   // whether the step in hand has been counted as gathered
	steps     int
	keepsAll  bool // whether all that is fetched stays in its own storage

	met      bool  // whether the ranks have agreed that they are all on this errand
	deprived bool  // whether a message has come without its cells
	err      error // from an agreement
	temps    []*array.Array
	fetched  []*array.Array // of which copies were made
}

// Begin starts an errand, whose messages have the given cause. All that decides them must have been noted.
func (t *Team) Begin(cause string) *Errand { return &Errand{Team: t, cause: cause} }

// agree reports whether no rank has failed so far.
func (w *Errand) agree() bool {
	if w.err == nil {
		w.err = w.Agree()
	}
	w.met = true
	return w.err == nil
}

// meet comes before any message, and reports whether that may be sent.
func (w *Errand) meet() bool {
	if !w.met {
		return w.agree()
	}
	return w.err == nil
}

// idle reports whether this rank has no reason left to compute.
func (w *Errand) idle() bool { return w.err != nil || w.deprived || w.Failed() }

// fail keeps an error of this rank. Of those with a site, the one that a single process would have met comes first.
func (w *Errand) fail(err error) {
	if sited, ok := errors.AsType[*errs.Sited](err); ok {
		const stepBits = 20
		err = ranks.Describe(sited.Err, int(sited.Tier)<<stepBits+min(w.steps, 1<<stepBits-1), int(sited.Site)+1)
	}
	if w.err == nil {
		w.Fail(err)
	}
}

// Finish ends the errand, to which this rank may add an error. All the ranks return the same.
func (w *Errand) Finish(err error) error {
	w.fail(err)
	ok := w.agree()
	w.release(0)
	for _, a := range w.fetched {
		switch c := w.chartOf(a); {
		case c == nil:
		case !ok: // some may not have arrived
			clear(c.copies)
		case !w.inLarge(a) && c.isEverywhere(c.whole()):
			w.setChart(a, nil)
		}
	}
	if f, is := errors.AsType[*ranks.Failure](w.err); is && f.Code != 0 && !f.Left {
		return &errs.Sited{Site: int32(f.Code - 1), Err: f}
	}
	return w.err
}

// Abandon is Finish for a rank that cannot even keep the others company. Its charts may then differ
// from theirs, so this ends their work together for good.
func (w *Errand) Abandon(err error) error {
	w.Note(uint64(w.Rank))
	return w.Finish(err)
}

// temp returns a matrix of this rank alone, which lasts until it is released.
func (w *Errand) temp(t op.Type, shape array.Shape) *array.Array {
	a, err := array.New(t, shape, alloc.Constant{})
	if err != nil {
		w.fail(err)
		return w.temp(op.Float64, array.Shape{})
	}
	w.temps = append(w.temps, a)
	return a
}

// release closes the temporary matrices from the given one on, but for those that are kept.
func (w *Errand) release(first int, kept ...*array.Array) {
	rest := slices.DeleteFunc(w.temps[first:], func(a *array.Array) bool {
		if slices.ContainsFunc(kept, func(k *array.Array) bool { return k != nil && k.Owner() == a }) {
			return false
		}
		a.Close()
		return true
	})
	w.temps = w.temps[:first+len(rest)]
}
