package interp

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A matrix is cells that values refer to: an array, or an expression that is
// pending. It changes only while one value refers to it.
type matrix struct {
	store *store
	refs  int
	array *kernels.Array // nil while it is pending
	expr  *kernels.Expr
	index int // in store.computed
	epoch int // in which an expression last took it

	// These are for an array.
	wideReads alloc.Range // holds all that expressions of that epoch took, but for single columns
	onHost    bool        // whether the host is known to have all its cells
	cellReads int         // of single cells that the host lacked, since more than a cell was last read

	// These are for a pending matrix.
	window    bool // it is a slice of an array, so computing it costs nothing
	prompt    bool // it has been overdue from the start; see deadlines.go
	ofNumbers bool // it is computed from values that stand for numbers; see rounding.go
	deadlines int  // that its epoch had met when it was made

	// inspect, if set, is shown the cells as soon as they are computed, which they are even
	// if nothing holds them.
	inspect func(*kernels.Array) error
}

// A store decides when matrices are computed and freed. An epoch lasts from one
// flush to the next, and an expression holds only while its operands are as they were,
// which is sure only within its epoch.
type store struct {
	evaluate  func(jobs []kernels.Job, spent []*kernels.Array) error
	epoch     int
	pending   []*matrix // of this epoch, held or not
	computed  []*matrix
	spent     []*kernels.Array // dead, but perhaps operands of pending matrices
	edits     []edit
	assigned  int // edits of this epoch, with those that were replaced
	gathering gathering
	overlap   overlap
	jobs      []kernels.Job
	spare     []*matrix // that died while pending, as most do, and can be used again

	// spareCell is a dead 1x1 array. The engine can put the next aggregate into it,
	// which is quicker than making another.
	spareCell *kernels.Array

	deadlines int           // that this epoch has met
	overdue   []kernels.Job // in order

	postponers []*call    // that have put off work in this epoch; see postpone.go
	recording  *recording // or nil
	forecast   *forecast  // or nil
}

// mostPending bounds the size of a plan.
const mostPending = 200

func (s *store) full() bool { return len(s.pending) > mostPending }

func (s *store) lazy(x *kernels.Expr) *matrix {
	if len(s.spare) == 0 {
		s.spare = append(s.spare, &matrix{store: s})
	}
	m := s.spare[len(s.spare)-1]
	s.spare = s.spare[:len(s.spare)-1]
	m.refs, m.expr, m.epoch, m.deadlines = 1, x, -1, s.deadlines
	s.pending = append(s.pending, m)
	return m
}

func (s *store) adopt(a *kernels.Array) *matrix {
	m := &matrix{store: s, refs: 1}
	m.fill(a)
	return m
}

// copyOf returns a new array of full width with the cells of an array or a constant. That needs no flush.
func (s *store) copyOf(m *matrix) (*matrix, error) {
	jobs := []kernels.Job{{Expr: m.expr}}
	if m.isNarrow() {
		jobs[0].Expr = kernels.StoreAs(m.expr, op.Float32)
	}
	var err error
	if !m.isNarrow() && s.mayRecord(m) { // a recording would find an array like that of m
		err = s.record(jobs, m)
	} else if err = s.endRecording(); err == nil {
		err = s.evaluate(jobs, nil)
	}
	if err != nil {
		return nil, err
	}
	return s.adopt(jobs[0].Result), nil
}

func (m *matrix) fill(a *kernels.Array) {
	s := m.store
	m.array = a
	m.expr = kernels.Ref(a)
	m.index = len(s.computed)
	m.epoch = -1
	s.computed = append(s.computed, m)
}

func (m *matrix) shape() kernels.Shape { return m.expr.Shape() }

// operand returns m for use in an expression of this epoch.
func (m *matrix) operand() *kernels.Expr {
	m.await()
	m.wideReads = m.shape().Whole()
	m.noteTaken(m.wideReads)
	return m.expr
}

// operandFor is operand for an expression that takes only the range r.
func (m *matrix) operandFor(r alloc.Range) *kernels.Expr { return m.operandWithin(r, r) }

// operandWithin is operand for an expression that takes a part of the given size, somewhere in the range r.
func (m *matrix) operandWithin(r, part alloc.Range) *kernels.Expr {
	m.await()
	m.noteTaken(part)
	switch w := m.wideReads; {
	case r.Cols() == 1:
	case w.Empty():
		m.wideReads = r
	default:
		m.wideReads = alloc.Range{Row0: min(w.Row0, r.Row0), Row1: max(w.Row1, r.Row1), Col0: min(w.Col0, r.Col0), Col1: max(w.Col1, r.Col1)}
	}
	return m.expr
}

// noteTaken notes if an expression takes more than a single cell of m.
func (m *matrix) noteTaken(r alloc.Range) {
	if r.Rows() > 1 || r.Cols() > 1 {
		m.cellReads = 0
		m.store.overlap.beyondCells = true
	}
}

// noteCall records a call that has given a matrix, for the sake of loops.
func (s *store) noteCall(c *call, result value, args []value) {
	s.gathering.noteCall(c, result, args)
	s.overlap.noteCall(c, result.shape(), args)
}

// await notes that the work of this epoch needs m.
func (m *matrix) await() {
	if !m.awaited() {
		m.epoch, m.wideReads = m.store.epoch, alloc.Range{}
	}
}

// awaited reports whether a pending matrix may need the cells of m as they are.
func (m *matrix) awaited() bool { return m.epoch == m.store.epoch }

func (m *matrix) retain() { m.refs++ }

func (m *matrix) release() {
	m.refs--
	if m.refs > 0 || m.array == nil {
		return
	}
	s := m.store
	last := s.computed[len(s.computed)-1]
	s.computed[m.index] = last
	last.index = m.index
	s.computed = s.computed[:len(s.computed)-1]
	switch {
	case m.awaited():
		s.spent = append(s.spent, m.array)
	case s.spareCell == nil && s.recording == nil && m.shape().Cells() == 1:
		s.spareCell = m.array
	default:
		s.discard(m.array)
	}
}

func (s *store) idle() bool { return len(s.pending)+len(s.spent)+len(s.edits)+len(s.overdue) == 0 }

// flush computes the pending matrices that are still held, along with the edits, the overdue work
// and jobs that have an Into. It closes those Intos, and ends the epoch.
func (s *store) flush(extra ...kernels.Job) (err error) {
	if s.deadlines > 0 { // or else the order of the errors would depend on how the work has fused
		s.deadline()
	}
	s.dropDead()
	s.jobs = s.jobs[:0]
	for _, m := range s.pending {
		s.jobs = append(s.jobs, kernels.Job{Expr: m.expr})
	}
	s.jobs, err = s.editJobs(append(s.jobs, extra...))
	s.jobs = append(s.jobs, s.overdue...)
	if err == nil && len(s.jobs) > 0 {
		err = s.runJobs()
	} else {
		s.closeIntos()
	}
	if err == nil {
		err = s.deliver()
	}
	s.endEpoch()
	return err
}

// runJobs evaluates the jobs of a flush, and takes over their Intos.
func (s *store) runJobs() error {
	if s.mayRecord(s.pending...) {
		return s.record(s.jobs, s.pending...)
	}
	defer s.closeIntos()
	if err := s.endRecording(); err != nil {
		return err
	}
	if len(s.pending) > 0 && s.spareCell != nil {
		s.spent = append(s.spent, s.spareCell)
		s.spareCell = nil
	}
	return s.evaluate(s.jobs, s.spent)
}

func (s *store) closeIntos() {
	for _, job := range s.jobs[len(s.pending):] {
		job.Into.Close()
	}
}

// dropDead takes the matrices that need no computing off the list of pending ones.
func (s *store) dropDead() {
	needed := s.pending[:0]
	for _, m := range s.pending {
		if m.refs > 0 || m.inspect != nil {
			needed = append(needed, m)
			continue
		}
		*m = matrix{store: s}
		s.spare = append(s.spare, m)
	}
	s.pending = needed
}

// deliver gives the pending matrices the results of their jobs.
func (s *store) deliver() (err error) {
	for i, m := range s.pending {
		a := s.jobs[i].Result
		if m.inspect != nil && err == nil {
			err = m.inspect(a)
		}
		if m.refs > 0 {
			m.fill(a)
		} else {
			s.discard(a)
		}
	}
	return err
}

func (s *store) endEpoch() {
	s.noteEpoch()
	for _, a := range s.spent {
		s.discard(a)
	}
	s.pending = s.pending[:0]
	s.spent = s.spent[:0]
	s.overdue, s.deadlines = s.overdue[:0], 0
	s.edits, s.assigned = s.edits[:0], 0
	s.gathering.end()
	s.judgePostponers(false)
	s.overlap = overlap{}
	s.epoch++
}

// forgetHost drops what is known of the cells that the host has, after the engine has worked on its own.
func (s *store) forgetHost() {
	for _, m := range s.computed {
		m.onHost = false
	}
}

// keepOnly frees all but the matrices of some variables, after a failure has abandoned
// values on Go's stack.
func (s *store) keepOnly(roots valueList) {
	for _, m := range s.computed {
		m.refs = 1
	}
	for i, v := range roots {
		switch ref := v.ref.(type) {
		case *list:
			roots[i].ref = ref.clone()
		case *dataFrame:
			roots[i] = ref.relabelled(ref.sharedLabels())
		default:
			v.retain()
		}
	}
	for _, m := range slices.Clone(s.computed) {
		m.release()
	}
	s.endEpoch()
}
