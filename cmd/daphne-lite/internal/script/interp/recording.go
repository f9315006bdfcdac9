package interp

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels"
)

// A recording is the evaluations of one turn of a loop, in a form that the engine can repeat:
// each job has an Into or only checks, and every array stays open until the recording is closed.
//
// While the store records, the interpreter takes no cell as a known number, so that all work
// on cells is in those evaluations. Whatever needs a cell's value all the same, or has an
// effect, calls [cursor.stopRecording]. The turn then goes on as any other does.
//
// The evaluations wait until then, since the engine does them sooner as one more repeated turn.
// So the arrays have yet to get their cells, and those that seem constant may not be.
type recording struct {
	variables valueList // of the loop
	start     valueList // its values when the turn began, which this does not hold

	// homes has the array with which each slot began the turn, or nil.
	homes []*kernels.Array
	// lent is set for a slot whose home something other than those variables holds too.
	lent []bool

	evaluations [][]kernels.Job
	done        int // of those
	limits      recordingLimits

	dead  []*kernels.Array // that no matrix has any more, and that may take results
	views []*kernels.Array // the Intos of edits and binds

	newCells    int // of the arrays that have been made
	cellsOnly   int // evaluations that work on single cells alone
	copiedCells int // that are written only because every result needs an array of its own
}

// recordingLimits keep a recording to turns of small work, which are those that gain by one.
type recordingLimits struct {
	evaluations int
	resultCells int // of one result
	newCells    int
	copiedCells int // for each evaluation, which take as long as recording that saves

	// Work on single cells is slower as an evaluation than as known numbers. So many such
	// evaluations are made up for by each of the others.
	cellsOnlyPerOther int

	// moves says whether a range may move from turn to turn, which makes a copy of it. On the
	// host that takes longer than an ordinary turn.
	moves bool
}

const (
	mostRecorded = 1024 // evaluations

	// After so many, a turn shares no pass with the next, and repeating repays even if some results
	// are large. Those must go to their homes, so that they take no more memory than usual.
	manyRecorded = 4
)

// startRecording begins to record a turn. The store must be idle.
func (s *store) startRecording(f valueList, limits recordingLimits) {
	r := &recording{
		variables: f, start: slices.Clone(f), homes: make([]*kernels.Array, len(f)), lent: make([]bool, len(f)),
		limits: limits,
	}
	holders := map[*matrix]int{}
	for _, v := range f {
		holders[v.matrix()]++
	}
	for slot, v := range f {
		if m := v.matrix(); m != nil {
			r.homes[slot], r.lent[slot] = m.array, m.refs > holders[m]
		}
	}
	s.recording = r
}

// endRecording does the work that the recording has put off, and drops it, if there is one.
func (s *store) endRecording() error {
	r := s.recording
	if r == nil {
		return nil
	}
	s.recording = nil
	defer s.endForecast()
	defer closeAll(r.views)
	defer closeAll(r.dead)
	return s.catchUp(r)
}

// stopRecording comes before anything that looks at cells, or has an effect.
func (at cursor) stopRecording() { at.must(at.in.store.endRecording()) }

// stopForecast is stopRecording for something that rules out repeating the turn, even if that is only rehearsed.
func (at cursor) stopForecast() {
	at.stopRecording()
	at.in.store.endForecast()
}

// catchUp runs the evaluations of r that have not run.
func (s *store) catchUp(r *recording) error {
	waiting := r.evaluations[r.done:]
	r.done = len(r.evaluations)
	for _, jobs := range waiting {
		if err := s.evaluate(jobs, nil); err != nil {
			return err
		}
	}
	return nil
}

func closeAll(arrays []*kernels.Array) {
	for _, a := range arrays {
		a.Close()
	}
}

// noteNew counts an array that the store did not make, and that a recording would keep open.
func (s *store) noteNew(a *kernels.Array) {
	if r := s.recording; r != nil {
		r.newCells += a.Shape().Cells()
	}
}

// discard frees an array that no matrix and no expression needs any more.
func (s *store) discard(a *kernels.Array) {
	if r := s.recording; r != nil {
		r.dead = append(r.dead, a)
	} else {
		a.Close()
	}
}

// mayRecord reports whether there is a recording that can take an evaluation of the given matrices.
func (s *store) mayRecord(results ...*matrix) bool {
	r := s.recording
	if r == nil {
		return false
	}
	tooLarge := slices.ContainsFunc(results, func(m *matrix) bool {
		return m.shape().Cells() > r.limits.resultCells && (len(r.evaluations) < manyRecorded || s.freeHome(m) == nil)
	})
	return !tooLarge && len(r.evaluations) < r.limits.evaluations && r.newCells <= r.limits.newCells
}

// record stands in for the engine's Eval, and adds some jobs to the recording. The
// list starts with a job for each of the given matrices, which is to get a Result. The
// other jobs only check, or have Intos, which the recording takes over.
func (s *store) record(jobs []kernels.Job, results ...*matrix) (err error) {
	r := s.recording
	for _, job := range jobs[len(results):] {
		r.views = append(r.views, job.Into)
	}
	for i := 0; i < len(results) && err == nil; i++ {
		jobs[i].Into, err = s.arrayFor(results[i])
	}
	if !s.overlap.beyondCells {
		r.cellsOnly++
	}
	if err == nil {
		r.evaluations = append(r.evaluations, slices.Clone(jobs))
	}
	for i := range results {
		if err == nil {
			jobs[i].Result = jobs[i].Into
		} else {
			jobs[i].Into.Close()
		}
	}
	return err
}

// arrayFor returns the array that is to take the cells of m. A variable that is being
// computed gets its home if that is free, since the next turn then finds it in place.
func (s *store) arrayFor(m *matrix) (*kernels.Array, error) {
	r := s.recording
	shape := m.shape()
	if m.isCopy() {
		r.copiedCells += shape.Cells()
	}
	if home := s.freeHome(m); home != nil {
		takeOut(&r.dead, home)
		takeOut(&s.spent, home)
		return home, nil
	}
	for _, a := range slices.Backward(r.dead) {
		if m.fits(a) && !slices.Contains(r.homes, a) {
			takeOut(&r.dead, a)
			return a, nil
		}
	}
	r.newCells += shape.Cells()
	return kernels.NewArray(m.expr.StoredAs(), shape)
}

// freeHome returns the home of a variable that holds m, if that can take the cells of m now, or nil.
func (s *store) freeHome(m *matrix) *kernels.Array {
	r := s.recording
	overwrites := !m.isCopy() && len(s.edits) == 0 // an edit may be about to write to a spent array
	for slot, home := range r.homes {
		if r.variables[slot].matrix() == m && m.fits(home) && (slices.Contains(r.dead, home) || overwrites && slices.Contains(s.spent, home)) {
			return home
		}
	}
	return nil
}

// isCopy reports whether computing m would be free, outside a recording.
func (m *matrix) isCopy() bool {
	_, constant := m.expr.Constant()
	return constant || m.window || m.array != nil
}

func (m *matrix) fits(a *kernels.Array) bool {
	return a != nil && a.Shape() == m.shape() && a.StoredAs() == m.expr.StoredAs()
}

// takeOut removes an array from a list, if it is there.
func takeOut(list *[]*kernels.Array, a *kernels.Array) {
	if i := slices.Index(*list, a); i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
}

// homecomings returns the jobs that copy each variable to its home, after which the recorded
// evaluations are the next turn. It reports false if that turn could differ from this one,
// because it starts from other known values or shapes.
func (r *recording) homecomings() (jobs []kernels.Job, ok bool) {
	sources := map[*kernels.Array]*kernels.Array{} // by home
	for slot, now := range r.variables {
		before, home := r.start[slot], r.homes[slot]
		if home == nil {
			if now != before && !before.varies() {
				return nil, false
			}
			continue
		}
		m := now.matrix()
		if m == nil || now.Type != before.Type || !m.fits(home) {
			return nil, false
		}
		switch source, seen := sources[home]; {
		case seen && source != m.array: // two variables began as one matrix, and have parted
			return nil, false
		case seen || m.array == home:
		case r.lent[slot]:
			return nil, false
		default:
			jobs = append(jobs, kernels.Job{Expr: m.expr, Into: home})
			r.copiedCells += home.Shape().Cells()
		}
		sources[home] = m.array
	}
	return jobs, true
}

// changesNumbers reports whether the turn has given a variable another known number than it had.
func (r *recording) changesNumbers() bool {
	for slot, now := range r.variables {
		if before := r.start[slot]; before.isNumber() && now.isNumber() && now != before {
			return true
		}
	}
	return false
}

// turnAfter returns the evaluations of a repeated turn, which begins with some jobs.
func (r *recording) turnAfter(first []kernels.Job) [][]kernels.Job {
	if len(first) == 0 {
		return r.evaluations
	}
	return append([][]kernels.Job{first}, r.evaluations...)
}

// repays reports whether repeating the recording takes less time than ordinary turns would.
func (r *recording) repays() bool {
	others := len(r.evaluations) - r.cellsOnly
	return others > 0 && r.cellsOnly <= r.limits.cellsOnlyPerOther*others && r.copiedCells <= r.limits.copiedCells*others
}
