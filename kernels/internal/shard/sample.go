package shard

import (
	"math/bits"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// sample gives the different values that one twister would. It goes in rounds, which keep the
// working memory small. In each, every rank draws some of the next steps, and learns from a [ledger]
// which earlier step has drawn the same.
func (c *call) sample() bool {
	const leastRounds, mostStepsEach = 8, 1 << 18
	c.provideApart()
	p, n := c.params.(prim.Sampling), c.step.Rows
	t := c.evenResult(0)
	defer c.written(t)
	_, level := c.local.Host()
	swaps, drawn := p.Swapper(level), c.newLedger(n)
	for steps, found := 0, 0; found < n && c.err == nil; {
		temps, wanted := len(c.temps), n-found
		round := min(n/leastRounds+1, mostStepsEach*c.Ranks)
		if !t.Type().IsFloat() { // each step gives a value
			round = min(round, wanted)
		}
		e := ends(c.EvenEnds(round))
		first := steps + e[c.Rank]
		var mine *array.Array
		if t.Type().IsFloat() {
			mine = drawn.newFloats(p.Floats(n), first, e.rows(c.Rank))
		} else {
			mine = c.compute(expr.Cast(expr.Ref(drawn.takenBy(swaps(first, e.rows(c.Rank)), first)), t.Type()))
		}
		kept := c.countRows(mine.Shape().Rows)
		for rank, end := range kept {
			kept[rank] = min(end, wanted)
		}
		c.deliver(t, mine, func(rank int) alloc.Range { return kept.of(rank, 1).Shift(found, 0) })
		steps += round
		found += kept[c.Ranks]
		c.release(temps)
	}
	return true
}

// takenBy returns what some steps of Fisher and Yates's shuffle take, given the positions that they draw.
//
// Step k takes the integer at its drawn position, and leaves there the one from position k. So if no
// earlier step has drawn that position, it takes the position's own number. Otherwise it takes what
// the latest of those has left. That is in turn the number of that step, unless another step has drawn
// that number as its position, and so on. Such chains are short: about half end with each link.
func (l *ledger) takenBy(positions []uint64, first int) *array.Array {
	taken := positions
	rows := make([]int, len(taken)) // whose chains may go on
	for i := range rows {
		rows[i] = i
	}
	for links := l.note(positions, first); ; links = l.latest(links) {
		open := 0
		for i, step := range links {
			if step != noStep {
				taken[rows[i]] = step
				rows[open], links[open] = rows[i], step
				open++
			}
		}
		links = links[:open]
		if l.countRows(open)[l.Ranks] == 0 {
			return columnOf(l.call, taken)
		}
	}
}

// newFloats returns those of n values of a sequence, from a first one on, that have not come before.
func (l *ledger) newFloats(values prim.Rand, first, n int) *array.Array {
	drawn := l.temp(values.Low.Type(), array.Column(n))
	l.draw(values, prim.Start{Cell: first}, drawn)
	keys := make([]uint64, n)
	l.lend(drawn, alloc.Read, func(g array.Grid) {
		for i := range keys {
			keys[i] = g.At(i, 0).Bits()
		}
	})
	fresh := make([]int64, 0, n)
	for i, earlier := range l.note(keys, first) {
		if earlier == noStep {
			fresh = append(fresh, int64(i))
		}
	}
	return l.takeRows(drawn, expr.Ref(l.column(fresh)))
}

// A ledger has the latest step that has drawn each key. Each rank keeps some of the keys, and all
// must call its methods together.
type ledger struct {
	*call
	table *numbering.Table // of the keys plus 1, which leaves 0 free
	keys  int              // in that
}

// newLedger returns a ledger for about so many keys.
func (c *call) newLedger(keys int) *ledger {
	return &ledger{call: c, table: numbering.NewTable(nil, 2).Resized(2*keys/c.Ranks + 1)}
}

// noStep is the step of a key that has not been drawn. No key has these bits either.
const noStep = 1<<64 - 1

// note enters keys that consecutive steps have drawn, and returns the step that had drawn each before.
// The steps of lower ranks must come first.
func (l *ledger) note(keys []uint64, first int) []uint64 {
	steps := make([]uint64, len(keys))
	for i := range steps {
		steps[i] = uint64(first + i)
	}
	return l.ask(keys, steps)
}

// latest returns the step of each key.
func (l *ledger) latest(keys []uint64) []uint64 { return l.ask(keys, nil) }

// ask takes keys to their keepers, with their steps unless those are nil, and brings the answers back.
func (l *ledger) ask(keys, steps []uint64) []uint64 {
	runs := make(ends, l.Ranks+1)
	for _, key := range keys {
		runs[l.keeperOf(key)+1]++
	}
	for rank := range l.Ranks {
		runs[rank+1] += runs[rank]
	}
	places, next := make([]int, len(keys)), slices.Clone(runs)
	for i, key := range keys {
		keeper := l.keeperOf(key)
		places[i] = next[keeper]
		next[keeper]++
	}
	out := l.newShuffle(runs)
	send := func(words []uint64) []uint64 {
		sorted := make([]uint64, len(words))
		for i, word := range words {
			sorted[places[i]] = word
		}
		return out.words(sorted)
	}
	asked := send(keys)
	var noted []uint64
	if steps != nil {
		noted = send(steps)
	}
	l.answer(asked, noted)
	sorted := shuffle{l.call, out.in, out.out}.words(asked)
	answers := slices.Repeat([]uint64{noStep}, len(keys))
	if !l.idle() {
		for i, place := range places {
			answers[i] = sorted[place]
		}
	}
	return answers
}

// keeperOf spreads any keys evenly over the ranks. Its multiplier is not that of the table.
func (l *ledger) keeperOf(key uint64) int {
	const mixer = 0xbf58476d1ce4e5b9
	rank, _ := bits.Mul64((key^key>>31)*mixer, uint64(l.Ranks))
	return int(rank)
}

// answer replaces each of this rank's keys by its step, and gives it a new one if there are any.
func (l *ledger) answer(keys, steps []uint64) {
	const batch = 256 // of keys, whose entries stay in the cache
	if most := l.keys + len(steps); most > l.table.Entries()*3/4 {
		l.table = l.table.Resized(2 * most)
	}
	for i := range keys {
		keys[i]++
	}
	for i, key := range keys {
		if i%batch == 0 {
			l.table.Warm(keys[i:min(i+batch, len(keys))])
		}
		entry := l.table.Find(key)
		keys[i] = noStep
		if entry[0] != 0 {
			keys[i] = entry[1]
		} else if steps != nil {
			l.keys++
		}
		if steps != nil {
			entry[0], entry[1] = key, steps[i]
		}
	}
}

// words is [shuffle.apply] for a slice.
func (s shuffle) words(sent []uint64) []uint64 {
	defer s.release(len(s.temps))
	return cellsOf[uint64](s.call, s.apply(columnOf(s.call, sent)))
}
