package prim

import (
	"math"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// This file and section.go let ranks find out together at which words the steps of a [shuffle] begin,
// so that none has to try all the words.

// A Landmark is a word of a shuffle's twister, and the step that tries it.
type Landmark struct{ Word, Step int }

// shuffleAt returns a shuffle that has reached a landmark.
func (p Sampling) shuffleAt(level isa.Level, at Landmark) *shuffle {
	t := newTwister(level, p.seed)
	t.skip(at.Word)
	return p.shuffleOn(t, at.Step)
}

// A Lap is a run of words that is divided among the ranks, in one [Section] for each. All its tries are
// of one kind: narrow, which take one word, or wide, among positions whose high halves have the same bound.
type Lap struct {
	sampling  Sampling
	level     isa.Level
	start     Landmark
	wordsEach int // in a section, which is even
}

// NextLap returns the first lap from a landmark on, in a shuffle of so many steps. It reports
// false if so many ranks would pass what is left faster each by itself.
func (p Sampling) NextLap(level isa.Level, from Landmark, steps, ranks int) (_ Lap, ok bool) {
	const (
		leastRanks = 6       // A rank takes five times as long to survey a word as to try it.
		leastWords = 1 << 23 // which take several times as long as a jump
	)
	for ranks >= leastRanks && from.Step < steps && !p.limit.Type().IsFloat() {
		n := p.positionsAt(from.Step)
		wanted := int(float64(steps-from.Step) / stepsPerWord(n))
		room := wordsAlike(n, ranks)
		if words := min(wanted, room); words >= leastWords {
			return Lap{p, level, from, words / (2 * ranks) * 2}, true
		}
		if isLastKind := n < 1<<32; isLastKind || wanted < leastWords {
			break
		}
		// The tries are about to be of another kind, so every rank passes the few wide steps that are left of this
		// one. It passes one more, which may be the step among 2³² positions.
		stepsLeft := room / 2
		s := p.shuffleAt(level, from)
		s.passTo(from.Step + stepsLeft + 1)
		from = s.landmark()
	}
	return Lap{}, false
}

// wordsAlike returns how many words a lap of so many ranks may have, if it begins among n positions. It
// allows for all of them being accepted.
func wordsAlike(n uint64, ranks int) int {
	// The fewer the positions, the fewer words are rejected, and the quicker it is to try them. So the more ranks
	// a survey needs to gain. These are about where it begins to, on a Zen 5 and on a Xeon.
	const (
		positionsTimesRanks = 1 << 33 // at least
		manyRanks           = 48      // which gain however few the positions are
	)
	switch {
	case n > 1<<32:
		return 2 * lowPositions(n)
	case n == 1<<32: // which suits neither kind
		return 0
	case ranks < manyRanks:
		return int(n) - positionsTimesRanks/ranks
	default:
		return int(n) - simd.LeastTriedPositions
	}
}

// lowPositions returns how many of n positions have the same high half as the last.
func lowPositions(n uint64) int { return int((n-1)&math.MaxUint32) + 1 }

// stepsPerWord returns how far a word takes a shuffle of n positions, on average.
func stepsPerWord(n uint64) float64 {
	if n <= 1<<32 {
		return 1 - float64(1<<32%n)/(1<<32)
	}
	highHalves := (n-1)>>32 + 1
	wordsPerTry := 1/stepsPerWord(highHalves) + 1
	return float64(n) / (float64(highHalves) * (1 << 32)) / wordsPerTry
}

// positions returns those of the lap's first step.
func (l Lap) positions() uint64 { return l.sampling.positionsAt(l.start.Step) }

func (l Lap) isWide() bool { return l.positions() > 1<<32 }

// likelySteps returns bounds on the steps that the lap makes in its first words. They fail once in over ten thousand times.
func (l Lap) likelySteps(words int) (least, most int) {
	const deviations = 4
	var mean, variance float64
	stride := int(math.Sqrt(float64(words)))/8 + 1 // so that a jump in the chance makes an error far below a deviation
	for done := 0; done < words; done += stride {
		chance, count := stepsPerWord(l.positions()-uint64(mean)), float64(min(stride, words-done))
		mean += count * chance
		variance += count * chance * (1 - chance)
	}
	possible := words
	if l.isWide() {
		possible = words / 2
	}
	spread := deviations*math.Sqrt(variance) + deviations
	return max(int(mean-spread), 0), min(int(mean+spread), possible)
}
