package interp

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// An edit is an indexed assignment that the next flush carries out. Assignments to columns
// wait as edits, so that several take one pass over the rows. passage.go says where they may.
//
// An evaluation reads all its operands before it writes, so every expression of an epoch
// sees the arrays as they were at its start. A read of exactly the cells of an edit therefore
// takes the edit's expression, and a read of other cells takes the array. Anything else
// must flush first.
type edit struct {
	target *matrix // which may have died; its array is then among the spent ones
	cells  alloc.Range
	expr   *kernels.Expr
	by     *call
}

const (
	leastEditRows = 16  // the height from which columns repay the larger plan
	mostEdits     = 128 // in an epoch, which bounds the size of its plan
)

// repaysWaiting reports whether r is columns that leave room for more beside them, in
// their matrix and in the epoch.
func (s *store) repaysWaiting(r alloc.Range, of kernels.Shape) bool {
	return r.Rows() >= leastEditRows && r.Cols() > 0 && r.Cols() <= of.Cols/2 && s.assigned < mostEdits
}

// maySet reports whether a known number can go into a cell of m at once, with no evaluation.
func (s *store) maySet(m *matrix) bool { return !m.awaited() && s.recording == nil }

// editAt returns the position of an edit that overlaps the range r of m, or -1. Edits do
// not overlap each other, so if one has exactly those cells, it is that one.
func (s *store) editAt(m *matrix, r alloc.Range) int {
	for i := range s.edits {
		if e := &s.edits[i]; e.target == m && e.cells.Overlaps(r) {
			return i
		}
	}
	return -1
}

// edit adds an edit, or replaces the one that has the same cells.
func (s *store) edit(e edit) {
	e.target.await()
	s.assigned++
	i := s.editAt(e.target, e.cells)
	s.gathering.note(i, int(e.by.site))
	if i < 0 {
		s.edits = append(s.edits, e)
	} else {
		s.edits[i] = e
	}
}

// editJobs adds the jobs of the edits to a list. The caller must close their Intos.
func (s *store) editJobs(jobs []kernels.Job) ([]kernels.Job, error) {
	for _, e := range s.edits {
		into, err := e.target.array.View(e.cells)
		if err != nil {
			return jobs, err
		}
		e.target.onHost = false
		jobs = append(jobs, kernels.Job{Expr: e.expr, Into: into})
	}
	return jobs, nil
}

// edited returns the expression of the edit that has exactly the range r of m. If it
// returns nil, those cells are to be read from m, and the store may have been flushed.
func (at cursor) edited(m *matrix, r alloc.Range) *kernels.Expr {
	s := &at.in.store
	i := s.editAt(m, r)
	if i < 0 {
		return nil
	}
	e := &s.edits[i]
	if e.cells != r {
		at.giveWay(e)
		return nil
	}
	s.gathering.note(i, int(at.site))
	return e.expr
}

// prepareEdit flushes the store unless the range r of m can be written along with the
// edits that are waiting. With reads, the new cells will be computed from those of the array.
func (at cursor) prepareEdit(m *matrix, r alloc.Range, reads bool) {
	s := &at.in.store
	if len(s.edits) == 0 {
		return
	}
	i := s.editAt(m, r)
	switch {
	case i >= 0 && (reads || s.edits[i].cells != r):
		at.giveWay(&s.edits[i])
	case m.awaited() && m.wideReads.Overlaps(r) && m.wideReads != r: // the engine would first copy all that is read
		at.giveWay(&s.edits[len(s.edits)-1])
	}
}

// giveWay flushes the store because an edit is in the way. That stores whatever the present
// statement has made so far, so the assignment is not to wait again.
func (at cursor) giveWay(e *edit) {
	e.by.mayWait = false
	at.flush()
}

// flushEdits flushes the store, at the position of the latest edit, if there is one.
func (s *store) flushEdits() {
	if n := len(s.edits); n > 0 {
		s.edits[n-1].by.flush()
	}
}
