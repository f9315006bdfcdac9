package interp

import (
	"errors"
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// This file keeps a script's errors the same, however long the store lets work wait.
//
// The language fixes the deadlines, at which all pending matrices that are held count as computed:
// a slice of one that does not count as such yet, an indexed assignment, a bind, a turn of a loop,
// and some builtins. The store need not flush there. It notes the work that may fail as overdue,
// and the next evaluation meets those errors first, in their order, even if nothing needs the cells
// any more. An error of the interpreter's own gives way to them too.

// isOverdue reports whether m counts as computed.
func (m *matrix) isOverdue() bool {
	return m.array != nil || m.prompt || m.deadlines < m.store.deadlines
}

// isOverdue reports whether v is no matrix that has yet to meet a deadline.
func (v value) isOverdue() bool { return v.matrix() == nil || v.matrix().isOverdue() }

func allOverdue(values []value) bool {
	return !slices.ContainsFunc(values, func(v value) bool { return !v.isOverdue() })
}

// deadline makes the pending matrices that are held overdue, in the order of their making.
func (s *store) deadline() {
	first := len(s.pending)
	if first == 0 {
		return
	}
	for first > 0 && s.pending[first-1].deadlines == s.deadlines {
		first--
	}
	s.deadlines++
	for _, m := range s.pending[first:] {
		if m.refs > 0 && !m.prompt {
			s.owe(m.expr)
		}
	}
}

// dueAtOnce makes m overdue, and leaves the other pending matrices as they are.
func (m *matrix) dueAtOnce() {
	m.prompt = true
	m.store.owe(m.expr)
}

func mayFail(x *kernels.Expr) bool { return kernels.Sealed(sealed.Key{}).MayFail(x) }

// owe adds x to the overdue work.
func (s *store) owe(x *kernels.Expr) {
	if mayFail(x) {
		s.overdue = append(s.overdue, kernels.Job{Expr: x, CheckOnly: true})
	}
}

// promptly is for a builtin that counts as computed when it is called, and so do its operands.
func promptly(run func(*call) value) func(*call) value {
	return func(c *call) value {
		if !allOverdue(c.args) {
			c.in.store.deadline()
		}
		first := run(c)
		results := []value{first}
		if len(c.results) > 1 {
			results = c.in.results
		}
		for _, v := range results {
			if m := v.matrix(); m != nil {
				m.prompt = true
			}
		}
		return first
	}
}

// mapsMatrix reports whether x is elementwise work, some of it on a matrix. To need its value is a
// deadline, even if the matrix is bare, and so needs no flush.
func mapsMatrix(x *check.Expr) bool {
	b, isCall := x.Builtin.(*builtin)
	isMap := isCall && b.takesBare
	return isMap && x.Type().Kind == check.Matrix || (isMap || isCall && x.Name == check.CastName) && slices.ContainsFunc(x.Args, mapsMatrix)
}

// mayFailEarly reports whether a flush could bring on an error that is not due.
func (s *store) mayFailEarly() bool {
	return slices.ContainsFunc(s.pending, func(m *matrix) bool { return m.refs > 0 && !m.isOverdue() && mayFail(m.expr) })
}

// spareOthers makes m, which is one pending cell, a constant if a flush could bring on an error
// that is not due. To need a cell that is overdue is no deadline for the other matrices.
func (at cursor) spareOthers(m *matrix) {
	s := &at.in.store
	if m.array != nil || !m.isOverdue() || !s.mayFailEarly() {
		return
	}
	jobs := append([]kernels.Job{{Expr: m.expr}}, s.overdue...)
	s.overdue = s.overdue[:0]
	at.must(s.evaluate(jobs, nil))
	defer jobs[0].Result.Close()
	n, err := at.in.engine.Get(jobs[0].Result, 0, 0)
	at.must(err)
	m.expr, m.window = kernels.Const(n), false
}

// earliestError returns the error of the work that is queued, recorded or overdue, or else err,
// which is about to end the script.
func (in *Interpreter) earliestError(err error) error {
	isOfWork := func(err error) bool {
		_, ok := errors.AsType[*kernels.CellError](err)
		return ok
	}
	if isOfWork(err) { // which has been evaluated, and so came before all that has not
		return err
	}
	earlier := in.store.endRecording()
	if earlier == nil {
		earlier = in.store.evaluate(in.store.overdue, nil)
	}
	if !isOfWork(earlier) {
		earlier = in.engine.Check()
	}
	if isOfWork(earlier) {
		return earlier
	}
	return err
}
