package interp

import (
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// This file hands the turns of a loop to the engine, if they are all the same work on other
// cells. The loop records one turn. If that leaves the variables as it found them, but for the
// cells of matrices and for numbers that a [forecast] follows, then so would the later ones.

const (
	// These are the fewest repeated turns, and evaluations in all, that repay the setting up.
	leastTurns       = 3
	leastEvaluations = 8

	// leastForeseen is leastTurns for a loop that needs a forecast.
	leastForeseen = 64

	// recordingTries is the number of recordings in a row that may come to nothing. The first
	// often does, since it turns known numbers into pending ones.
	recordingTries = 3
)

// repeating is what a loop knows of having its turns repeated.
type repeating struct {
	assigned []int // the slots that its body assigns, some of them several times

	foresees  bool // whether its turns differ in their numbers, or have a test
	rehearsed int  // the evaluations of an ordinary turn, once that has shown the next ones to be alike

	triesLeft int    // to record a turn that the engine can repeat
	tooFew    uint64 // turns that are known not to repay that
}

func newRepeating(s *check.Stmt) repeating {
	foresees := s.Kind != check.For || reads(s.Body, s.Slots[0])
	return repeating{assigned: appendAssigned(nil, s.Body), foresees: foresees, triesLeft: recordingTries}
}

func appendAssigned(slots []int, code []*check.Stmt) []int {
	for _, s := range code {
		if s.Kind == check.Assign {
			slots = append(slots, s.Slots...)
		}
		slots = appendAssigned(appendAssigned(slots, s.Body), s.Else)
	}
	return slots
}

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

// expected returns the turns that are likely to follow. A while loop is taken to have most of them before it.
func (c *course) expected() uint64 {
	if c.test != nil {
		return 4 * c.done
	}
	return c.left
}

// wantsRecording reports whether to try the present turn.
func (in *Interpreter) wantsRecording(c *course) bool {
	if s := &in.store; s.recording != nil || s.forecast != nil || !s.idle() {
		return false
	}
	if c.foresees { // ranks would have to fetch all that a moving slice may reach
		return c.expected() >= leastForeseen && c.done >= c.notBefore && in.engine.World() == nil
	}
	return c.left >= leastTurns && c.left > c.tooFew
}

// tryRepeating runs the present turn, and the next ones too if the engine can repeat them.
func (in *Interpreter) tryRepeating(c *course) {
	s := &in.store
	c.triesLeft--
	limits := in.recordingLimits(c.variables)
	if c.foresees {
		s.startForecast(c, limits)
		limits.evaluations = min(limits.evaluations, (1+limits.cellsOnlyPerOther)*c.rehearsed)
	}
	if c.foresees && c.rehearsed == 0 {
		in.rehearse(c)
	} else {
		s.startRecording(c.variables, limits)
		in.recordTurn(c)
		in.must(c.pos, s.endRecording())
	}
	s.endForecast()
	plainValues(in.results) // which the body may have returned
}

// rehearse runs an ordinary turn under a forecast, to learn whether recording one is worth a try.
// So a loop that cannot be repeated has no plans to make, and no kernels to compile, but its usual ones.
func (in *Interpreter) rehearse(c *course) {
	s := &in.store
	c.turn()
	f := s.forecast
	if c.ended || f == nil {
		return
	}
	f.endTurn(c)
	if s.overlap.beyondCells { // the next pause will evaluate that
		f.evaluations++
	}
	if f.evaluations > 0 && c.foreseesEnough(f) {
		c.rehearsed, c.triesLeft = f.evaluations, recordingTries
	}
}

// foreseesEnough reports whether enough of the next turns are like the present one. If not, the
// course lets them pass before it tries again.
func (c *course) foreseesEnough(f *forecast) bool {
	alike := f.lookAhead(leastForeseen).turns
	if alike < leastForeseen {
		c.notBefore = c.done + uint64(alike) + 1
	}
	return alike == leastForeseen
}

// recordTurn runs the turn that is being recorded, and has it repeated if it can.
func (in *Interpreter) recordTurn(c *course) {
	c.returned = c.body(c.variables)
	c.ended = c.returned
	switch {
	case c.returned:
	case c.test == nil:
		in.repeatRecorded(c, nil)
	default:
		c.ended = !in.recordTest(c)
	}
}

// recordTest is the end of recordTurn for a while loop. It reports whether the loop goes on, after
// any turns that have been repeated.
func (in *Interpreter) recordTest(c *course) bool {
	outcome := c.test.compute(c.variables)
	if in.store.mayFlag(outcome) {
		flag := c.test.lazy(scalarOf(check.Bool), outcome.matrix().operand())
		outcome.release()
		in.repeatRecorded(c, flag.matrix())
		return isTrue(c.test.meet(flag))
	}
	// This pins an outcome that varies, so only turns after which the loop goes on are repeated.
	goesOn := isTrue(c.test.meet(outcome))
	if goesOn {
		in.repeatRecorded(c, nil)
	}
	return goesOn
}

// mayFlag reports whether the outcome of a loop's test is a cell that the recording can compute
// along with all else.
func (s *store) mayFlag(outcome value) bool {
	m := outcome.matrix()
	if s.recording == nil || m == nil || m.shape().Cells() != 1 || outcome.Value == check.Str {
		return false
	}
	return !m.isOverdue() || !s.mayFailEarly() // see [cursor.spareOthers]
}

// repeatRecorded has the engine do turns after the one that has been recorded, if it can and that
// repays. With a flag, they go on only while that is true.
func (in *Interpreter) repeatRecorded(c *course, flag *matrix) {
	s := &in.store
	// Edits that wait gain more by meeting those of the next turns.
	s.dropDead()
	if len(s.edits) > 0 || !s.mayRecord(s.pending...) {
		return
	}
	in.must(c.pos, s.flush())
	r, f := s.recording, s.forecast
	if f == nil && r.changesNumbers() {
		c.foresees, c.triesLeft = true, recordingTries
		return
	}
	if f != nil && (!f.endTurn(c) || !c.foreseesEnough(f)) {
		return
	}
	homecomings, ok := r.homecomings()
	if !ok || !r.repays() {
		return
	}
	c.triesLeft = recordingTries
	c.tooFew = uint64((leastEvaluations - 1) / len(r.evaluations))
	switch later := int(min(c.left, math.MaxInt-1)); {
	case c.left <= c.tooFew:
		return
	case f != nil:
		in.must(c.pos, s.catchUp(r))
		in.repeatForeseen(c, homecomings, flag)
	case len(homecomings) == 0: // the recorded turn is then just as the others
		r.done = len(r.evaluations)
		in.must(c.pos, in.engine.Repeat(in.ctx, 1+later, r.evaluations...))
		c.pass(uint64(later))
	default:
		in.must(c.pos, s.catchUp(r))
		in.must(c.pos, in.engine.Repeat(in.ctx, later, r.turnAfter(homecomings)...))
		c.pass(uint64(later))
	}
	s.forgetHost()
}

// repeatForeseen repeats the recorded turn, a stretch at a time, for as long as the forecast holds.
func (in *Interpreter) repeatForeseen(c *course, homecomings []kernels.Job, flag *matrix) {
	const longestStretch = 1 << 12 // whose tables are still small matrices
	for goOn := true; goOn && c.left > 0; {
		most := int(min(c.expected(), longestStretch))
		ahead := in.store.forecast.lookAhead(most)
		done, err := in.repeatStretch(ahead, homecomings, flag)
		in.must(c.pos, err)
		in.store.forecast.pass(ahead, done)
		c.pass(uint64(done))
		goOn = done == most
	}
}

// repeatStretch has the engine do the turns of a stretch, and returns how many it did.
func (in *Interpreter) repeatStretch(ahead stretch, homecomings []kernels.Job, flag *matrix) (int, error) {
	if ahead.turns == 0 {
		return 0, nil
	}
	feeds, tables, err := ahead.feeds(in.engine)
	defer closeAll(tables)
	if err != nil {
		return 0, err
	}
	turn := in.store.recording.turnAfter(slices.Concat(homecomings, feeds))
	if flag != nil {
		return in.engine.RepeatWhile(in.ctx, flag.array, ahead.turns, turn...)
	}
	return ahead.turns, in.engine.Repeat(in.ctx, ahead.turns, turn...)
}

// recordingLimits returns the limits for a turn of a loop that has the given variables.
func (in *Interpreter) recordingLimits(f valueList) recordingLimits {
	onGPU := func(v value) bool { return v.matrix() != nil && !in.hostHasAll(v.matrix()) }
	if !slices.ContainsFunc(f, onGPU) {
		return recordingLimits{evaluations: mostRecorded, resultCells: largeCells, newCells: 1 << 21, copiedCells: 1 << 12, cellsOnlyPerOther: 3}
	}
	// A GPU does far more in the time that an evaluation takes to start.
	const bytesForEachNewCell = 64 // an eighth of the budget, if they are float64
	limits := recordingLimits{evaluations: mostRecorded, resultCells: 1 << 21, newCells: 1 << 24, copiedCells: 1 << 17, moves: true}
	limits.cellsOnlyPerOther = mostInVain // which ordinary turns would not fetch either
	for _, gpu := range in.engine.Contexts()[1:] {
		limits.newCells = min(limits.newCells, gpu.Budget()/bytesForEachNewCell)
	}
	return limits
}
