package interp

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A forecast follows the known numbers that change from turn to turn of a loop, such as its counter.
// During one turn it notes the arithmetic that is done with them, and all that is decided by them.
// It can then do that arithmetic for later turns, and tell how many of those would decide alike.
//
// While a turn is recorded, such a number enters an expression as a cell. Each repeated turn
// begins by filling those cells from tables.
type forecast struct {
	variables valueList // of the loop
	limits    recordingLimits
	expected  uint64 // turns that are likely to follow

	carried []carried
	steps   []func() bool // in order; each reports whether the turn is still like the first
	inputs  []*varying    // that have cells

	epochs      int // that have ended since it began
	evaluations int // of those, the ones that worked on more than single cells
}

// A varying is the reference of a known number that a forecast follows. The value's own
// bits are those of the turn in which it was made.
type varying struct {
	of   *forecast
	bits uint64  // in the turn that the forecast has reached
	cell *matrix // or nil
}

func (*varying) retain()  {}
func (*varying) release() {}

// A carried is a variable that brings a number from one turn to the next.
type carried struct {
	slot       int
	start, end value  // of a turn
	bits       uint64 // after the latest turn that has been done
}

// mostSteps ends a forecast of a turn that has a long loop over numbers.
const mostSteps = 1 << 12

func (v value) varying() *varying {
	n, _ := v.ref.(*varying)
	return n
}

func (v value) varies() bool { return v.varying() != nil }

// isNumber reports whether v is a known number, which may vary.
func (v value) isNumber() bool { return v.Kind == check.Scalar && (v.ref == nil || v.varies()) }

// plain returns v as a value that does not vary. Only a forecast that has ended, or that has
// noted what depends on v, allows that.
func (v value) plain() value {
	if v.varies() {
		v.ref = nil
	}
	return v
}

// ahead is plain for the turn that the forecast has reached.
func (v value) ahead() value {
	if n := v.varying(); n != nil {
		v.bits = n.bits
	}
	return v.plain()
}

// plainValues makes the values plain, in place.
func plainValues(values []value) []value {
	for i, v := range values {
		values[i] = v.plain()
	}
	return values
}

// startForecast makes the numbers vary that the present turn of a course may change.
func (s *store) startForecast(c *course, limits recordingLimits) {
	f := &forecast{variables: plainValues(c.variables), limits: limits, expected: c.expected()}
	slots := c.assigned
	if c.test == nil {
		slots = append([]int{c.counter}, slots...)
	}
	for _, slot := range slots {
		if v := c.variables[slot]; v.isNumber() && !v.varies() {
			v.ref = &varying{of: f}
			c.variables[slot] = v
			f.carried = append(f.carried, carried{slot: slot, start: v})
		}
	}
	s.forecast = f
}

// endForecast drops the forecast, if there is one. A number that a function still has goes on as a plain one.
func (s *store) endForecast() {
	f := s.forecast
	if f == nil {
		return
	}
	s.forecast = nil
	plainValues(f.variables)
	for _, n := range f.inputs {
		n.cell.release()
	}
}

// noteEpoch tells the forecast, if there is one, that an epoch is ending.
func (s *store) noteEpoch() {
	f := s.forecast
	if f == nil {
		return
	}
	f.epochs++
	if s.overlap.beyondCells {
		f.evaluations++
	}
	if f.epochs > mostRecorded && s.recording == nil { // the turn is too long, and its own loops are to be recorded
		s.endForecast()
	}
}

// follows reports whether v varies under the store's forecast.
func (s *store) follows(v value) bool { return v.varies() && v.varying().of == s.forecast }

// derive returns the number that compute gives, as one that varies. For later turns, compute takes its
// operands from [value.ahead], and reports false if the script would fail.
func (f *forecast) derive(now value, compute func() (value, bool)) value {
	n := &varying{of: f}
	f.steps = append(f.steps, func() bool {
		v, ok := compute()
		n.bits = v.bits
		return ok
	})
	now.ref = n
	return now
}

// pin returns v as a plain value. Only turns in which it is the same are like the present one.
func (s *store) pin(v value) value {
	if s.follows(v) {
		s.forecast.steps = append(s.forecast.steps, func() bool { return v.varying().bits == v.bits })
	}
	return v.plain()
}

// cellOf returns a number that the forecast follows as a scalar that an array holds. Where no turn
// is being recorded, it returns the plain number.
func (at cursor) cellOf(v value) value {
	s, n := &at.in.store, v.varying()
	if s.recording == nil || !s.follows(v) {
		return v.plain()
	}
	if n.cell == nil {
		a, err := at.in.engine.Compute(at.in.ctx, kernels.Const(v.number()))
		at.must(err)
		n.cell = s.adopt(a)
		s.forecast.inputs = append(s.forecast.inputs, n)
	}
	return value{Type: v.Type, ref: n.cell}.retain()
}

// endTurn notes what the present turn of a course leaves for the next. It reports whether
// that is a number for each one that it was given.
func (f *forecast) endTurn(c *course) bool {
	whole := true
	for i := range f.carried {
		k := &f.carried[i]
		if c.test == nil && k.slot == c.counter {
			step := uint64(c.step)
			next := func(v value) value { return value{Type: v.Type, bits: v.bits + step} }
			c.variables[k.slot] = f.derive(next(k.start), func() (value, bool) { return next(k.start.ahead()), true })
		}
		k.end = c.variables[k.slot]
		if !k.end.isNumber() || k.end.Type != k.start.Type {
			k.end, whole = k.start, false
		}
		k.bits = k.end.bits
	}
	return whole
}

// advance works out one more turn, and reports whether that is like the first. Only then does it
// change the carried numbers.
func (f *forecast) advance(numbers []carried) bool {
	for _, k := range numbers {
		k.start.varying().bits = k.bits
	}
	for _, step := range f.steps {
		if !step() {
			return false
		}
	}
	for i := range numbers {
		numbers[i].bits = numbers[i].end.ahead().bits
	}
	return true
}

// pass gives the variables the numbers that they have after so many turns of the next stretch.
func (f *forecast) pass(ahead stretch, turns int) {
	if turns == ahead.turns {
		f.carried = ahead.after
	} else { // a flag has ended it early
		for range turns {
			f.advance(f.carried)
		}
	}
	for _, k := range f.carried {
		f.variables[k.slot] = value{Type: k.start.Type, bits: k.bits}
	}
}

// A stretch is some turns that are like the recorded one.
type stretch struct {
	turns  int
	inputs []*varying
	bits   []uint64  // of each input in the first turn, then in the second, and so on
	after  []carried // as its last turn leaves them
}

// lookAhead returns up to so many of the next turns.
func (f *forecast) lookAhead(most int) stretch {
	ahead := stretch{inputs: f.inputs, after: slices.Clone(f.carried)}
	for ; ahead.turns < most && f.advance(ahead.after); ahead.turns++ {
		for _, n := range f.inputs {
			ahead.bits = append(ahead.bits, n.bits)
		}
	}
	return ahead
}

// feeds returns the jobs that give the inputs their next numbers each time that they run. The caller
// must close the tables, also after an error.
func (ahead stretch) feeds(e *kernels.Engine) (jobs []kernels.Job, tables []*kernels.Array, err error) {
	if len(ahead.inputs) == 0 {
		return nil, nil, nil
	}
	turn, err := kernels.NewArray(op.Int64, kernels.Shape{Rows: 1, Cols: 1})
	if err != nil {
		return nil, nil, err
	}
	tables = append(tables, turn)
	jobs = append(jobs, kernels.Job{Expr: kernels.Map(op.Add, kernels.Ref(turn), integer(1)), Into: turn})
	for i, n := range ahead.inputs {
		t := n.cell.array.Type()
		table, err := e.Build(t, kernels.Shape{Rows: ahead.turns, Cols: 1}, func(g kernels.Grid) error {
			for row := range ahead.turns {
				g.Set(row, 0, op.FromBits(t, ahead.bits[row*len(ahead.inputs)+i]))
			}
			return nil
		})
		if err != nil {
			return nil, tables, err
		}
		tables = append(tables, table)
		jobs = append(jobs, kernels.Job{Expr: kernels.Gather(kernels.Ref(table), kernels.Ref(turn), integer(0)), Into: n.cell.array})
	}
	return jobs, tables, nil
}
