package prim

import (
	"context"
	"math"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
)

// This file lets each rank find the [Start] of its own rows of a [Rand], with no more than its share of the
// work. A start depends on all the numbers before it, in two ways: values differ in the words
// that they take, and whether a cell is an exception depends on how many have come so far.

// A survey lists stretches of a sequence, with these numbers for each: the word at which it
// begins, the word at which it ends, and the values that it gives.
const stretchFields = 3

// stretchesEach is the number of stretches that one part is cut into. A rank must draw up to one in vain.
const stretchesEach = 8

// IsRegular reports whether all the values take as many words, so that [Sequence.Locate] needs no survey.
func (s Sequence) IsRegular() bool { return s.low.Type().IsFloat() && !s.redrawsZeros }

// wordsPerTry returns the words that a value takes if none is rejected.
func (s Sequence) wordsPerTry() int {
	if s.low.Type().IsFloat() {
		return s.low.Type().Size() / 4
	}
	if _, narrow := narrowRangeOf(s.low, s.high); narrow {
		return 1
	}
	return 2
}

// Survey counts the values that one of several equal parts of the words gives. All the parts have
// surveys of one length. A survey is of no use once ctx is done.
//
// A stretch ends with the first value that ends beyond its limit. Whoever starts at a try just
// before that limit comes to the same word, so the stretches join up from part to part.
func (s Sequence) Survey(ctx context.Context, level isa.Level, part, parts int) (survey []uint64) {
	step := s.stretchLength(level, parts)
	first := part * stretchesEach * step
	// An integer of two words may have its first rejected, so its tries begin at even and at odd words.
	entries := 1
	if !s.low.Type().IsFloat() {
		entries = s.wordsPerTry()
	}
	for entry := range entries {
		t := s.twisterAt(level, Place{words: first + entry})
		drop := s.dropper(t)
		if part > 0 {
			drawBeyond(ctx, t, drop, first+1)
		}
		for i := range stretchesEach {
			from := t.position()
			values := drawBeyond(ctx, t, drop, first+(i+1)*step+1)
			survey = append(survey, uint64(from), uint64(t.position()), uint64(values))
		}
	}
	return survey
}

// stretchLength returns an even number of words, of which all the stretches together have a few
// more than the sequence is likely to take.
func (s Sequence) stretchLength(level isa.Level, parts int) int {
	const sampled, margin = 1 << 14, 1.03
	wordsPerValue := float64(s.twisterAt(level, Place{values: sampled}).position()) / sampled
	return 2 * int(math.Ceil(margin*wordsPerValue*float64(s.length)/float64(2*stretchesEach*parts)))
}

// drawBeyond draws values until t has passed a word, and returns their number.
func drawBeyond(ctx context.Context, t *twister, drop func(n int), word int) (values int) {
	const mostWordsPerValue = 64 // on average over a run
	for t.position() <= word && ctx.Err() == nil {
		n := min(max((word-t.position())/mostWordsPerValue, 1), runCells)
		drop(n)
		values += n
	}
	return values
}

// Locate returns the place of the value that has so many before it, given the surveys of all the
// parts, one after another. Stretches that do not join up cost time, and change no value.
func (s Sequence) Locate(surveys []uint64, before int) Place {
	if s.IsRegular() {
		return Place{words: before * s.wordsPerTry()}
	}
	at := Place{values: before}
	for ; len(surveys) > 0; surveys = surveys[stretchFields:] {
		from, to, values := int(surveys[0]), int(surveys[1]), int(surveys[2])
		if from == at.words && values <= at.values {
			at = Place{words: to, values: at.values - values}
		}
	}
	return at
}

// CountExceptions draws the picks of n cells from a start whose exceptions are not known yet. The
// function that it returns is then quick: given the exceptions above those cells, it returns the
// exceptions up to their end. Its answer is of no use once ctx is done.
func (p Rand) CountExceptions(ctx context.Context, level isa.Level, start Start, n int) func(above int) int {
	total := p.Exceptions()
	likely := p.likelyLeft(start.Cell)
	spread := 8*int(math.Sqrt(float64(total))) + 8 // many standard deviations
	r := runPicks(ctx, newPicker(level, p, start), n, max(likely-spread, 0), likely+spread)
	return func(above int) int {
		left := total - above
		if left < r.least || left > r.most {
			r = runPicks(ctx, newPicker(level, p, start), n, left, left)
		}
		return total - r.leftAtEnd(left)
	}
}

// likelyLeft returns the exceptions that are left after some cells, on average. That is not
// in proportion to the cells, since a lot is a remainder, and so more often small.
func (p Rand) likelyLeft(after int) int {
	cells := float64(p.Shape.Cells())
	left := float64(p.Exceptions())
	step := math.Ceil(cells / (8*math.Sqrt(left) + 64))
	for done := 0.0; done < float64(after); done += step {
		divisor := cells - done
		chance := (math.Floor(cells/divisor)*left + min(left, math.Mod(cells, divisor))) / cells
		left = max(left-chance*min(step, float64(after)-done), 0)
	}
	return int(left)
}

// A pickRun says how many of a run of cells are exceptions, for any number from least to most
// that may be left at its start.
//
// Think of two pickers on the same lots, of which one starts with least and the other with most.
// A picker that starts between them stays between them. So it takes each cell that both take, and none
// that neither takes. Only a cell that the upper one alone takes is in doubt. Each such cell brings
// the two closer by one, so there are at most most - least of them.
type pickRun struct {
	least, most int
	leastAtEnd  int   // what the lower picker has left after the run
	doubtful    []int // for each cell in doubt, its lot minus what the lower picker had left there
}

// newPickRun returns a run that has no cells yet.
func newPickRun(least, most int) pickRun { return pickRun{least: least, most: most, leastAtEnd: least} }

// runPicks draws the lots of n cells, and returns their run.
func runPicks(ctx context.Context, p *picker, n, least, most int) pickRun {
	r := newPickRun(least, most)
	for ; n > 0 && ctx.Err() == nil; n -= runCells {
		r.follow(p.lots(min(n, runCells)))
	}
	return r
}

// follow adds the cells that have some lots to the run.
func (r *pickRun) follow(lots []int64) {
	lower, gap := r.leastAtEnd, r.most-r.least-len(r.doubtful)
	for _, lot := range lots {
		excess := int(lot) - lower
		if uint(excess) < uint(gap) { // and so not negative
			r.doubtful = append(r.doubtful, excess)
			gap--
		}
		if excess < 0 {
			lower--
		}
	}
	r.leastAtEnd = lower
}

// leftAtEnd returns what a picker has left after the run, if it had so many before.
func (r *pickRun) leftAtEnd(left int) int {
	surplus := left - r.least // over the lower picker
	for _, excess := range r.doubtful {
		if excess < surplus {
			surplus--
		}
	}
	return r.leastAtEnd + surplus
}
