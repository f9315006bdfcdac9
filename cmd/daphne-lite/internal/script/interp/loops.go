package interp

import (
	"errors"
	"math"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
)

// A loop is one loop of the script, and what is remembered of it.
type loop struct {
	pos     syntax.Pos
	body    statement
	test    *need // of a while loop, or nil
	counter int   // the slot, in a for loop

	// These are for turns.go and overlap.go.
	gathers  bool     // whether several of its turns may share an epoch
	patterns []uint64 // of the epochs that they have shared
	apart    bool     // whether turns that overlapped have proved to share no pass

	repeating
}

// A course is one run of a loop, from its first turn to its last.
type course struct {
	*loop
	variables valueList

	done, left  uint64 // turns before and after the present one; a while loop has no end of those left
	first, step int64  // of the counter
	notBefore   uint64 // the turn from which it may be recorded

	ended    bool // whether the present turn is the last, whatever is left
	returned bool // from the function
}

func (in *Interpreter) newLoop(s *check.Stmt) *loop {
	l := &loop{pos: s.Pos, gathers: in.within != nil && in.within.loops[s], repeating: newRepeating(s)}
	l.body = in.sequence(s.Body, false)
	return l
}

func (in *Interpreter) whileLoop(s *check.Stmt) statement {
	test := in.need(s.Exprs[0])
	l := in.newLoop(s)
	l.test = test
	return func(f valueList) bool {
		if s.Kind == check.While && !isTrue(test.of(f)) {
			return false
		}
		return in.runCourse(&course{loop: l, variables: f, left: math.MaxUint64})
	}
}

func (in *Interpreter) forLoop(s *check.Stmt) statement {
	var bounds []*need
	for _, x := range s.Exprs {
		if x != nil {
			bounds = append(bounds, in.need(x))
		}
	}
	l := in.newLoop(s)
	l.counter = s.Slots[0]
	return func(f valueList) bool {
		from, to := bounds[0].of(f).Int64(), bounds[1].of(f).Int64()
		step := int64(1)
		if len(bounds) > 2 {
			step = bounds[2].of(f).Int64()
		} else if to < from {
			step = -1
		}
		// The steps are counted in a uint64, because a counter that is compared with
		// the end would overflow when the end is the largest or smallest int64.
		distance, stride := uint64(to-from), uint64(step)
		switch {
		case step == 0:
			in.must(s.Pos, errors.New("the step of a loop must not be 0"))
		case from != to && (to < from) != (step < 0):
			return false
		case step < 0:
			distance, stride = -distance, -stride
		}
		return in.runCourse(&course{loop: l, variables: f, left: distance / stride, first: from, step: step})
	}
}

// runCourse runs all the turns, and reports whether the body has returned.
func (in *Interpreter) runCourse(c *course) bool {
	for ; ; c.pass(1) {
		in.pause(c.loop)
		if c.test == nil {
			c.variables[c.counter] = value{Type: scalarOf(check.SI64), bits: uint64(c.first + int64(c.done)*c.step)}
		}
		if c.triesLeft > 0 && in.wantsRecording(c) {
			in.tryRepeating(c)
		} else {
			c.turn()
		}
		if c.ended || c.left == 0 {
			return c.returned
		}
	}
}

// turn runs the body, and then the test if there is one.
func (c *course) turn() {
	c.returned = c.body(c.variables)
	c.ended = c.returned || c.test != nil && !isTrue(c.test.of(c.variables))
}

func (c *course) pass(turns uint64) {
	c.done += turns
	c.left -= turns
}
