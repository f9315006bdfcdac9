// Package sorting sorts on the host.
//
// It has one algorithm, a quicksort of unsigned words. Cells become such words through
// [ToKeys], and [Positions] gets a stable order by packing a key and a position into
// each word. Sorted words have only one order, so no result depends on the threads.
package sorting

//go:generate go run -C ../gen -tags purego . -sorting -pkg sorting -out ../sorting/sorting_amd64.s -stubs ../sorting/sorting_amd64.go
//go:generate go run -C ../gen -tags purego . -sorting -arm64 ../sorting/sorting_arm64.s

import (
	"context"
	"math/bits"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
)

// Workers is the threads and the instructions that a sort may use. The host's executor has its methods.
type Workers interface {
	Level() isa.Level
	Threads() int
	Parallel(ctx context.Context, tasks int, f func(worker, task int)) error
}

// StretchCells is the length of the stretches into which [EachStretch] cuts its work.
const StretchCells = 16 << 10

// EachStretch calls f in parallel for stretches that cover the numbers from 0 up to n.
func EachStretch(ctx context.Context, workers Workers, n int, f func(from, to int)) error {
	return workers.Parallel(ctx, intmath.CeilDiv(n, StretchCells), func(_, task int) {
		f(task*StretchCells, min((task+1)*StretchCells, n))
	})
}

// Rows sorts each run of so many words on the calling thread. It overwrites spare, which
// must have room for one run.
func Rows[W Word](level isa.Level, words, spare []W, cols int) {
	q := newQuicksort(level, words, spare)
	for from := 0; from < len(words); from += cols {
		q.words = words[from : from+cols]
		if cols <= q.small() {
			q.sortSmall(q.words, q.words)
		} else if !slices.IsSorted(q.words) {
			q.finish(whole[W](cols))
		}
	}
}

// Sort sorts words in parallel, and overwrites as many of spare.
func Sort[W Word](ctx context.Context, workers Workers, words, spare []W) error {
	if slices.IsSorted(words) {
		return nil
	}
	q := newQuicksort(workers.Level(), words, spare)
	// A part of this size is one task. Each thread gets several, and none delays a cancellation.
	taskWords := intmath.Clamp(len(words)/(8*workers.Threads()), StretchCells/2, 16*StretchCells)
	var ready []part[W]
	for parts := []part[W]{whole[W](len(words))}; ; {
		var large []part[W]
		for _, p := range parts {
			if p.len() > taskWords && p.splitsLeft > 0 {
				large = append(large, p)
			} else if p.len() > 0 {
				ready = append(ready, p)
			}
		}
		if large == nil {
			return workers.Parallel(ctx, len(ready), func(_, i int) { q.finish(ready[i]) })
		}
		parts = make([]part[W], 2*len(large))
		err := workers.Parallel(ctx, len(large), func(_, i int) { parts[2*i], parts[2*i+1] = q.split(large[i]) })
		if err != nil {
			return err
		}
	}
}

// A quicksort moves a part between words and spare each time that it splits it, which
// needs no branch. Each sorted part ends in words.
type quicksort[W Word] struct {
	routines[W]
	words, spare []W
}

func newQuicksort[W Word](level isa.Level, words, spare []W) *quicksort[W] {
	return &quicksort[W]{routinesFor[W](level), words, spare}
}

// A part is words that belong between two positions, but are not yet in order.
type part[W Word] struct {
	from, to   int
	floor      W // no word is less
	inSpare    bool
	splitsLeft uint8 // before the pivots count as hopeless
}

func whole[W Word](n int) part[W] { return part[W]{to: n, splitsLeft: uint8(3 * bits.Len(uint(n)))} }

func (p part[W]) len() int { return p.to - p.from }

// memory returns the words of a part, and the same positions of the other slice.
func (q *quicksort[W]) memory(p part[W]) (present, other []W) {
	if p.inSpare {
		return q.spare[p.from:p.to], q.words[p.from:p.to]
	}
	return q.words[p.from:p.to], q.spare[p.from:p.to]
}

// finish sorts a part.
func (q *quicksort[W]) finish(p part[W]) {
	for p.len() > q.small() && p.splitsLeft > 0 {
		var left part[W]
		left, p = q.split(p)
		q.finish(left)
	}
	present, _ := q.memory(p)
	sorted := q.words[p.from:p.to]
	if p.len() <= q.small() {
		q.sortSmall(sorted, present)
		return
	}
	copy(sorted, present)
	slices.Sort(sorted)
}

// split divides a part at a pivot. If that is the least word, all its copies are
// put in place and left is empty, so repeated words only make the sort faster.
func (q *quicksort[W]) split(p part[W]) (left, right part[W]) {
	present, other := q.memory(p)
	pivot := q.pivot(present)
	p.inSpare = !p.inSpare
	p.splitsLeft--
	left, right = p, p
	if pivot > p.floor {
		left.to = p.from + q.partition(other, present, pivot)
		right.from, right.floor = left.to, pivot
		return left, right
	}
	left.to = p.from
	right.from, right.floor = p.to, pivot+1
	if right.floor != 0 { // else they are all the greatest word
		right.from = p.from + q.partition(other, present, right.floor)
	}
	fill(q.words[p.from:right.from], pivot)
	return left, right
}

// pivot returns one of the words that is probably near their median.
func (q *quicksort[W]) pivot(words []W) W {
	n := len(words)
	if n < 1024 {
		step := n / 9
		three := func(i int) W { return median(words[i], words[i+3*step], words[i+6*step]) }
		return median(three(step/2), three(step+step/2), three(2*step+step/2))
	}
	// The steps of the golden ratio spread the sample evenly, and follow no period of the words.
	var room [32]W
	sample := room[:min(len(room), q.small())]
	for i := range sample {
		at, _ := bits.Mul64(uint64(i+n)*0x9e3779b97f4a7c15, uint64(n))
		sample[i] = words[at]
	}
	q.sortSmall(sample, sample)
	return sample[len(sample)/2]
}

func median[W Word](a, b, c W) W { return max(min(a, b), min(max(a, b), c)) }

func fill[W Word](words []W, word W) {
	for i := range words {
		words[i] = word
	}
}
