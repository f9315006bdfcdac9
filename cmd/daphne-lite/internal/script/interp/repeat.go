package interp

import (
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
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
func (in *Interpreter) recordTurn(l *loop, body statement, f frame, left uint64) (returned bool, stillLeft uint64) {
	s := &in.store
	l.triesLeft--
	s.startRecording(f, in.recordingLimits(f))
	defer s.stopRecording()
	if body(f) {
		return true, left
	}
	// Edits that wait gain more by meeting those of the next turns.
	s.dropDead()
	if len(s.edits) > 0 || !s.mayRecord(s.pending...) {
		return false, left
	}
	in.must(l.pos, s.flush())
	turn, ok := s.recording.nextTurn()
	if !ok {
		return false, left
	}
	l.triesLeft = recordingTries
	l.tooFew = uint64((leastEvaluations - 1) / len(s.recording.evaluations))
	if left <= l.tooFew {
		return false, left
	}
	times := min(left, math.MaxInt)
	in.must(l.pos, in.engine.Repeat(in.ctx, int(times), turn...))
	s.forgetHost()
	return false, left - times
}

// recordingLimits returns the limits for a turn of a loop that has the given variables.
func (in *Interpreter) recordingLimits(f frame) recordingLimits {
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
