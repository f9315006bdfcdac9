package interp

import (
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// This file hands the turns of a for loop to the engine, if they are all the same work on
// other cells. The loop records one turn. If that leaves the variables as it found them, but
// for the cells of matrices, then so would every later one.

const (
	// These are the fewest repeated turns, and evaluations in all, that repay the setting up.
	leastTurns       = 3
	leastEvaluations = 8

	// recordingTries is the number of recordings in a row that may come to nothing. The first
	// often does, since it turns known numbers into pending ones.
	recordingTries = 3
)

// reads reports whether any of the code reads a slot.
func reads(code []*check.Stmt, slot int) bool {
	var isRead func(x *check.Expr) bool
	isRead = func(x *check.Expr) bool {
		return x != nil && (x.IsVariable() && x.Slot == slot || slices.ContainsFunc(x.Args, isRead))
	}
	return slices.ContainsFunc(code, func(s *check.Stmt) bool {
		return slices.ContainsFunc(s.Exprs, isRead) || reads(s.Body, slot) || reads(s.Else, slot)
	})
}

// wantsRecording reports whether to record a turn that has so many after it.
func (s *store) wantsRecording(l *loop, left uint64) bool {
	return l.triesLeft > 0 && left >= leastTurns && left > l.tooFew && s.recording == nil && s.idle()
}

// recordTurn runs a turn that has so many after it, and those too if the engine can repeat it.
// It reports whether the body has returned, and how many turns are still left.
func (in *Interpreter) recordTurn(l *loop, body statement, f valueList, left uint64) (returned bool, stillLeft uint64) {
	l.triesLeft--
	in.store.startRecording(f, in.recordingLimits(f))
	returned = body(f)
	if !returned {
		left -= in.repeatRecorded(l, left)
	}
	in.must(l.pos, in.store.endRecording())
	return returned, left
}

// repeatRecorded has the engine do up to so many turns after the one that has been recorded, if
// it can and that repays. It returns their number.
func (in *Interpreter) repeatRecorded(l *loop, left uint64) uint64 {
	s := &in.store
	// Edits that wait gain more by meeting those of the next turns.
	s.dropDead()
	if len(s.edits) > 0 || !s.mayRecord(s.pending...) {
		return 0
	}
	in.must(l.pos, s.flush())
	r := s.recording
	homecomings, ok := r.homecomings()
	if !ok || !r.repays() {
		return 0
	}
	l.triesLeft = recordingTries
	l.tooFew = uint64((leastEvaluations - 1) / len(r.evaluations))
	if left <= l.tooFew {
		return 0
	}
	later := min(left, math.MaxInt-1)
	if len(homecomings) == 0 { // the recorded turn is then just as the others
		r.done = len(r.evaluations)
		in.must(l.pos, in.engine.Repeat(in.ctx, 1+int(later), r.evaluations...))
	} else {
		in.must(l.pos, s.catchUp(r))
		in.must(l.pos, in.engine.Repeat(in.ctx, int(later), append([][]kernels.Job{homecomings}, r.evaluations...)...))
	}
	s.forgetHost()
	return later
}

// recordingLimits returns the limits for a turn of a loop that has the given variables.
func (in *Interpreter) recordingLimits(f valueList) recordingLimits {
	onGPU := func(v value) bool { return v.matrix() != nil && !in.hostHasAll(v.matrix()) }
	if !slices.ContainsFunc(f, onGPU) {
		return recordingLimits{resultCells: largeCells, newCells: 1 << 21, copiedCells: 1 << 12, cellsOnlyPerOther: 3}
	}
	// A GPU does far more in the time that an evaluation takes to start.
	const bytesForEachNewCell = 64 // an eighth of the budget, if they are float64
	limits := recordingLimits{resultCells: 1 << 21, newCells: 1 << 24, copiedCells: 1 << 17}
	limits.cellsOnlyPerOther = mostInVain // which ordinary turns would not fetch either
	for _, gpu := range in.engine.Contexts()[1:] {
		limits.newCells = min(limits.newCells, gpu.Budget()/bytesForEachNewCell)
	}
	return limits
}
