package shard

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/rects"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// leastRounds is the fewest rounds in which a sample is drawn.
const leastRounds = 8

// sample gives the different values that one twister would. Each step of an integer sample gives a
// value. Some steps of a float sample do not, so further passes draw what is still wanted.
func (c *call) sample() bool {
	c.provideApart()
	n := c.step.Rows
	e, mine, finish := c.inPlace(c.EvenEnds(n))
	defer finish()
	s := c.newSampler(mine.Type())
	for found := 0; found < n && c.err == nil; {
		values, rounds := s.pass(max(n-found, n/leastRounds+1))
		if !s.kept.IsFloat() { // there is no further pass, so the result may have the ledger's memory
			s.drawn.words.Close()
		}
		if values.Type() != mine.Type() {
			values = c.compute(expr.Cast(expr.Ref(values), mine.Type()))
		}
		found = c.collect(mine, e, found, values, rounds)
		values.Close()
	}
	return true
}

// A sampler draws the steps of a sample in rounds, which keep the working memory small. In each, every
// rank draws some of the next steps, and learns from the ledger which earlier step has drawn the same.
type sampler struct {
	*call
	draw  func(keys []uint64, first int)
	drawn *ledger
	kept  op.Type // in which the values are found: it has 8 bytes
	steps int     // that all the ranks have drawn

	keys, marks []uint64 // of one question to the ledger
	open        []int    // the rows of an integer sample whose chains may go on
}

func (c *call) newSampler(t op.Type) *sampler {
	const mostStepsEach = 1 << 16
	p, n := c.params.(prim.Sampling), c.step.Rows
	_, level := c.local.Host()
	each := min(intmath.CeilDiv(n, leastRounds*c.Ranks), mostStepsEach)
	s := &sampler{call: c, draw: p.Drawer(level), kept: t, keys: make([]uint64, each), marks: make([]uint64, each)}
	switch {
	case t.IsFloat():
		s.kept = op.Float64
	case t.Size() < 8:
		s.kept = op.Int64
	}
	s.drawn = c.newLedger(n, each, p.DenseLimit(n), !s.kept.IsFloat())
	return s
}

// pass draws so many more steps. It returns this rank's values, and for each round the ends of the
// values that the ranks have found in it.
func (s *sampler) pass(steps int) (values *array.Array, rounds []ends) {
	perRound := len(s.keys) * s.Ranks
	full, rest := steps/perRound, ends(s.EvenEnds(steps%perRound))
	values = s.landing(s.kept, array.Column(full*len(s.keys)+rest.rows(s.Rank)))
	for held := 0; steps > 0 && s.err == nil; steps -= perRound {
		e := ends(s.EvenEnds(min(steps, perRound)))
		first := s.steps + e[s.Rank]
		keys, marks := s.keys[:e.rows(s.Rank)], s.marks[:e.rows(s.Rank)]
		s.steps += e[s.Ranks]
		s.draw(keys, first)
		s.drawn.note(marks, keys, first)
		if s.kept.IsFloat() {
			e = s.countRows(s.keepNew(values, held, keys, marks))
		} else {
			s.beginChains(values, held, keys, marks)
			s.followChains(values, perRound/2)
		}
		rounds = append(rounds, e)
		held += e.rows(s.Rank)
	}
	s.followChains(values, 0)
	return values, rounds
}

// keepNew stores the floats that have not come before from a first row on, and returns their number.
func (s *sampler) keepNew(values *array.Array, first int, keys, marks []uint64) (kept int) {
	s.lendWords(values, alloc.ReadWrite, func(values []uint64) {
		for i, key := range keys {
			if marks[i] == 0 {
				values[first+kept] = key
				kept++
			}
		}
	})
	return kept
}

// beginChains stores what some steps of Fisher and Yates's shuffle take, as far as that is known yet.
//
// Step k takes the integer at its drawn position, and leaves there the one from position k. So if no
// earlier step has drawn that position, it takes the position's own number. Otherwise it takes what
// the latest of those has left. That is in turn the number of that step, unless another step has drawn
// that number as its position, and so on. Such chains are short: about half end with each link.
func (s *sampler) beginChains(values *array.Array, first int, positions, marks []uint64) {
	s.lendWords(values, alloc.ReadWrite, func(values []uint64) {
		copy(values[first:], positions)
		for i, mark := range marks {
			if mark != 0 {
				values[first+i] = mark - 1
				s.open = append(s.open, first+i)
			}
		}
	})
}

// followChains goes on until the ranks have at most so many open ones between them. A chain
// may wait for later rounds, since no step draws the position of an earlier one.
func (s *sampler) followChains(values *array.Array, mostOpen int) {
	for s.countRows(len(s.open))[s.Ranks] > mostOpen {
		waiting := max(len(s.open)-len(s.keys), 0)
		rows := s.open[waiting:]
		keys, marks := s.keys[:len(rows)], s.marks[:len(rows)]
		s.lendWords(values, alloc.Read, func(values []uint64) {
			for i, row := range rows {
				keys[i] = values[row]
			}
		})
		s.drawn.lookUp(marks, keys)
		s.open = s.open[:waiting]
		s.lendWords(values, alloc.ReadWrite, func(values []uint64) {
			for i, row := range rows {
				if marks[i] != 0 {
					values[row] = marks[i] - 1
					s.open = append(s.open, row)
				}
			}
		})
	}
}

// collect puts the values of some rounds in a column, one round below another from a first row on, and
// returns the row after them. The column has the given ends, and this rank's rows of it are mine.
func (c *call) collect(mine *array.Array, owners ends, first int, values *array.Array, rounds []ends) (end int) {
	between := func(sender, receiver int) (sent, received []alloc.Range) {
		row, held := first, 0
		for _, e := range rounds {
			run := e.of(sender, 1).Shift(row, 0)
			if part := rects.Intersect(run, owners.of(receiver, 1)); !part.Empty() {
				sent, received = append(sent, part.Shift(held-run.Row0, 0)), append(received, part)
			}
			row += e[c.Ranks]
			held += run.Rows()
		}
		return sent, received
	}
	if first == 0 {
		c.reserve(mine)
	}
	if c.meet() {
		c.move(
			side{array: values, parts: func(rank int) []alloc.Range {
				sent, _ := between(c.Rank, rank)
				return sent
			}},
			side{array: mine, origin: owners.of(c.Rank, 1), parts: func(rank int) []alloc.Range {
				_, received := between(rank, c.Rank)
				return received
			}},
		)
	}
	for _, e := range rounds {
		first += e[c.Ranks]
	}
	return first
}
