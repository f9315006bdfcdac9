package prim

import "math"

// This file draws the positions of Fisher and Yates's shuffle, each as upTo would. Every rank
// draws them all, so their speed bounds what ranks gain on a sample.

// From so many positions on, a branch on rejection is often mispredicted.
const oftenRejected = 1 << 27

// swaps fills a run with the positions that a shuffle of limit cells draws, from a step on.
func (t *twister) swaps(run []uint64, step, limit uint64) {
	for len(run) > 0 {
		words := t.words[t.next:]
		var drawn, used int
		switch n := limit - step; {
		case n < oftenRejected:
			drawn = plainSwaps(run, words, step, n)
			used = drawn
		case n <= 1<<32:
			drawn, used = narrowSwaps(run, words, step, n)
		default:
			drawn, used = wideSwaps(run, words, step, n-1)
		}
		t.next += used
		if drawn < len(run) { // the next step is one of the rare kinds, or needs new words
			run[drawn] = step + uint64(drawn) + t.upTo(limit-1-step-uint64(drawn))
			drawn++
		}
		run, step = run[drawn:], step+uint64(drawn)
	}
}

// passSwaps uses the words of the steps from one up to an end. It may overwrite the scratch.
func (t *twister) passSwaps(scratch []uint64, step, end, limit uint64) {
	const longAlike = 1 << 20 // From so many positions on, hundreds of steps are alike.
	for step < end {
		if n := limit - step; longAlike <= n && n < 1<<32 {
			words := t.take(int(min(end-step, stepsAlike(n))))
			step += uint64(t.countAccepted(words, uint32(n)))
		} else {
			run := scratch[:min(uint64(len(scratch)), end-step)]
			t.swaps(run, step, limit)
			step += uint64(len(run))
		}
	}
}

// stepsAlike returns for how many steps, from one among n positions on, the quotient of 2³² by their number stays the same.
func stepsAlike(n uint64) uint64 { return n - 1<<32/(1<<32/n+1) }

// plainSwaps is swaps among n positions, up to the first word that may be rejected. It returns how many it has drawn.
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

// narrowSwaps is swaps among n positions, without branches. The number of words that are rejected is the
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

// wideSwaps is swaps among the positions up to last, which take two words for a try. It stops at a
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
