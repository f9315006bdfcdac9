package prim

import (
	"context"
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// A Section is one rank's words of a [Lap]. Which of them are rejected depends on how many steps the
// sections before it have made. So the rank first surveys it for every number that is likely.
//
// A progress says how far a lap has got where one section meets the next, and is 0 at its start. It is twice the
// steps that have been made, and one more if the last wide try has taken the first word of the next section.
type Section struct {
	Lap
	first     *twister // which has the first word next, and is only ever copied
	end       int      // the word after the last
	crossings [2]crossing
}

// A crossing is the survey of a section from its first word, or from its second.
type crossing struct {
	least, most   int // the steps before the section for which it holds
	progressAtEnd func(steps int) int
}

// Survey returns the section of a rank. That is of no use once ctx is done.
func (l Lap) Survey(ctx context.Context, rank int) *Section {
	before := rank * l.wordsEach
	s := &Section{Lap: l, first: newTwister(l.level, l.sampling.seed), end: l.start.Word + before + l.wordsEach}
	s.first.skip(l.start.Word + before)
	least, most := l.likelySteps(before)
	s.crossings[0] = s.survey(ctx, 0, least, most)
	if l.isWide() {
		s.crossings[1] = s.survey(ctx, 1, least, most)
	}
	return s
}

// Cross returns the progress at the end of the section, given that at its start. It is quick unless that is unlikely.
func (s *Section) Cross(ctx context.Context, progress int) int {
	steps, taken := progress/2, progress%2
	c := &s.crossings[taken]
	if steps < c.least || steps > c.most {
		*c = s.survey(ctx, taken, steps, steps)
	}
	return c.progressAtEnd(steps)
}

// Landmarks returns one for each multiple of a spacing that lies between the section's first step and
// its last, and then one for its end. That stands for the first step of the next section too.
func (s *Section) Landmarks(ctx context.Context, progress, spacing int) (landmarks []Landmark) {
	atEnd := s.Cross(ctx, progress)
	end := Landmark{Word: s.end + atEnd%2, Step: s.start.Step + atEnd/2}
	walker := s.sampling.shuffleOn(s.twisterAfter(progress%2), s.start.Step+progress/2)
	for step := (walker.step/spacing + 1) * spacing; step < end.Step && ctx.Err() == nil; step += spacing {
		walker.passTo(step)
		landmarks = append(landmarks, walker.landmark())
	}
	return append(landmarks, end)
}

// twisterAfter returns a new twister that has passed so many words of the section.
func (s *Section) twisterAfter(words int) *twister {
	t := *s.first
	t.pass(words)
	return &t
}

// survey returns the crossing for some numbers of steps, if so many of the words are taken already.
func (s *Section) survey(ctx context.Context, taken, least, most int) crossing {
	if s.isWide() {
		return s.surveyWide(ctx, s.twisterAfter(taken), least, most)
	}
	return s.surveyNarrow(ctx, s.twisterAfter(taken), least, most)
}

// surveyNarrow has a shuffle start at each number of steps, and all try the words together. Two neighbours meet
// when the one that is ahead rejects a word and the other accepts it. From then on they are one. So most soon
// vanish, and on P ranks about 5√P are left at the end. The time of a survey thus falls as 1/√P.
func (s *Section) surveyNarrow(ctx context.Context, t *twister, least, most int) crossing {
	n := int(s.positions())
	var starts []int       // of each shuffle, the fewest steps from which one has come to it
	var positions []uint32 // that each has left
	for steps := least; steps <= most; steps++ {
		starts, positions = append(starts, steps), append(positions, uint32(n-steps))
	}
	try := simd.Trier(s.level)
	for words := 16; t.position() < s.end && ctx.Err() == nil; words = min(words+words/2, simd.MostTriedWords) {
		try(positions, t.take(min(words, s.end-t.position())))
		kept := 1
		for i, left := range positions {
			if left != positions[kept-1] {
				starts[kept], positions[kept] = starts[i], left
				kept++
			}
		}
		starts, positions = starts[:kept], positions[:kept]
	}
	return crossing{least, most, func(steps int) int {
		later, _ := slices.BinarySearch(starts, steps+1)
		return 2 * (n - int(positions[later-1]))
	}}
}

// surveyWide needs only two shuffles. A try is accepted if its high half is below the last position's, or else if
// its low half is less than the positions that are left with that high half. That is the rule of a [pickRun]: a try
// is a cell, its low half is the lot, and those positions are the exceptions that are left.
func (s *Section) surveyWide(ctx context.Context, t *twister, least, most int) crossing {
	const surely = -1 // is less than any number that may be left
	lastHigh, low := int64((s.positions()-1)>>32), lowPositions(s.positions())
	highHalves := newNarrowRange(0, uint64(lastHigh)+1)
	run, lots := newPickRun(low-most, low-least), make([]int64, 0, runCells)
	for t.position() < s.end && ctx.Err() == nil {
		lots = lots[:0]
		for t.position() < s.end && len(lots) < cap(lots) {
			high, accepted := highHalves.try(t.word())
			if !accepted {
				continue
			}
			lot := int64(t.word())
			if high < lastHigh {
				lot = surely
			}
			lots = append(lots, lot)
		}
		run.follow(lots)
	}
	beyond := max(t.position()-s.end, 0)
	return crossing{least, most, func(steps int) int { return 2*(low-run.leftAtEnd(low-steps)) + beyond }}
}
