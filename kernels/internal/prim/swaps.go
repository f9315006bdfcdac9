package prim

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// A shuffle draws the positions of Fisher and Yates's shuffle of the integers below a limit, each as upTo would.
type shuffle struct {
	*twister
	sampling Sampling
	step     int // the next

	// These are for the steps that are passed.
	countAccepted func(words []uint32, n uint32) int
	scratch       []uint64
}

// shuffleOn returns a shuffle whose twister has the words of a step next.
func (p Sampling) shuffleOn(t *twister, step int) *shuffle {
	return &shuffle{twister: t, sampling: p, step: step, countAccepted: simd.AcceptedCounter(t.level)}
}

// positionsAt returns the number of positions among which a step draws.
func (p Sampling) positionsAt(step int) uint64 { return p.limit.Bits() - uint64(step) }

func (s *shuffle) positions() uint64 { return s.sampling.positionsAt(s.step) }

func (s *shuffle) landmark() Landmark { return Landmark{Word: s.position(), Step: s.step} }

// draw fills a run with the positions of the next steps.
func (s *shuffle) draw(run []uint64) {
	const oftenRejected = 1 << 27 // From so many positions on, a branch on rejection is often mispredicted.
	for len(run) > 0 {
		words, step := s.words[s.next:], uint64(s.step)
		var drawn, used int
		switch n := s.positions(); {
		case n < oftenRejected:
			drawn = plainSwaps(run, words, step, n)
			used = drawn
		case n <= 1<<32:
			drawn, used = narrowSwaps(run, words, step, n)
		default:
			drawn, used = wideSwaps(run, words, step, n-1)
		}
		s.next += used
		s.step += drawn
		if drawn < len(run) { // the next step is one of the rare kinds, or needs new words
			run[drawn] = uint64(s.step) + s.upTo(s.positions()-1)
			s.step++
			drawn++
		}
		run = run[drawn:]
	}
}

// passTo uses the words of the steps up to an end. Whether a word is rejected depends on its step, so none can be left out.
func (s *shuffle) passTo(end int) {
	const longAlike = 1 << 20 // From so many positions on, hundreds of steps are alike.
	for s.step < end {
		if n := s.positions(); longAlike <= n && n < 1<<32 {
			words := s.take(int(min(uint64(end-s.step), stepsAlike(n))))
			s.step += s.countAccepted(words, uint32(n))
		} else {
			s.scratch = reuse.Resized(s.scratch, min(end-s.step, runCells))
			s.draw(s.scratch)
		}
	}
}

// stepsAlike returns for how many steps, from one among n positions on, the quotient of 2³² by their number stays the same.
func stepsAlike(n uint64) uint64 { return n - 1<<32/(1<<32/n+1) }

// plainSwaps draws among n positions, up to the first word that may be rejected. It returns how many it has drawn.
func plainSwaps(run []uint64, words []uint32, step, n uint64) int {
	words = words[:min(len(words), len(run))]
	for i, word := range words {
		product := uint64(word) * n
		if product&math.MaxUint32 < n {
			return i
		}
		run[i] = step + product>>32
		step++
		n--
	}
	return len(words)
}

// narrowSwaps draws among n positions, without branches. The number of words that are rejected is the
// remainder of 2³² by n. That grows by the quotient with each step, so it stops before the quotient changes.
func narrowSwaps(run []uint64, words []uint32, step, n uint64) (drawn, used int) {
	quotient, rejected := 1<<32/n, 1<<32%n
	words = words[:min(uint64(len(words)), uint64(len(run)), stepsAlike(n))]
	for _, word := range words {
		product := uint64(word) * (n - uint64(drawn))
		run[drawn] = step + uint64(drawn) + product>>32
		nextRejected := rejected + quotient
		if product&math.MaxUint32 >= rejected {
			drawn++
			rejected = nextRejected
		}
	}
	return drawn, len(words)
}

// wideSwaps draws among the positions up to last, which take two words for a try. It stops at a
// first word that is rejected, and before the high half of last changes.
func wideSwaps(run []uint64, words []uint32, step, last uint64) (drawn, used int) {
	n := last>>32 + 1
	rejected := uint32(1 << 32 % n)
	tries := min(uint64(len(words)/2), uint64(len(run)), last&math.MaxUint32)
	for ; used < 2*int(tries); used += 2 {
		product := uint64(words[used]) * n
		if uint32(product) < rejected {
			break
		}
		v := product&^math.MaxUint32 + uint64(words[used+1])
		run[drawn] = step + uint64(drawn) + v
		if v <= last-uint64(drawn) {
			drawn++
		}
	}
	return drawn, used
}
