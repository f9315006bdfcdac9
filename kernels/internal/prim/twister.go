package prim

import (
	"math"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const (
	stateWords = 624
	farWord    = 397 // the distance to the third word that a new one is made from

	batchWords = 4 * stateWords // are made at once, and stay in the first level of cache
)

// A twister draws as GNU libstdc++ does from a 32-bit Mersenne Twister, so that a
// seed gives the numbers that it gives in DAPHNE. Only its low 32 bits count.
type twister struct {
	level         isa.Level
	twist, temper simd.Func
	call          simd.Call

	// The words begin with the state. The rest is where the next batch is made, and
	// then holds its outputs, of which next is the first that has not been used.
	words [stateWords + batchWords]uint32
	next  int

	made int // the outputs so far, used or not
}

// position returns the number of outputs that have been used.
func (t *twister) position() int { return t.made - (len(t.words) - t.next) }

func newTwister(level isa.Level, seed int64) *twister {
	t := &twister{level: level, twist: simd.Twist(level), temper: simd.Temper(level)}
	t.next = len(t.words)
	word := uint32(seed)
	for i := range uint32(stateWords) {
		t.words[i] = word
		word = 1812433253*(word^word>>30) + i + 1
	}
	return t
}

func operandAt[T any](first *T) simd.Operand { return simd.Operand{Ptr: unsafe.Pointer(first)} }

// apply runs a routine on one row of n cells.
func (t *twister) apply(f simd.Func, n int, dst, a, b, c simd.Operand) {
	t.call = simd.Call{Dst: dst, A: a, B: b, C: c, Rows: 1, Cols: n, Ahead: uintptr(a.Ptr)}
	f(&t.call)
}

func (t *twister) at(word int) simd.Operand { return operandAt(&t.words[word]) }

// advance makes the next batch, but none of its outputs. Those of the last must have been used.
func (t *twister) advance() {
	t.apply(t.twist, batchWords, t.at(stateWords), t.at(0), t.at(1), t.at(farWord))
	copy(t.words[:stateWords], t.words[batchWords:])
	t.made += batchWords
}

func (t *twister) refill() {
	t.advance()
	t.apply(t.temper, batchWords, t.at(stateWords), t.at(stateWords), simd.Operand{}, simd.Operand{})
	t.next = stateWords
}

// take returns the next outputs: at least one, and at most n.
func (t *twister) take(n int) []uint32 {
	if t.next == len(t.words) {
		t.refill()
	}
	taken := t.words[t.next:min(t.next+n, len(t.words))]
	t.next += len(taken)
	return taken
}

func (t *twister) word() uint32 {
	if t.next == len(t.words) {
		t.refill()
	}
	t.next++
	return t.words[t.next-1]
}

// upTo returns an integer in [0, last]. It rejects the few words that would bias it.
func (t *twister) upTo(last uint64) uint64 {
	if last > math.MaxUint32 {
		for {
			if v := t.upTo(last>>32)<<32 + uint64(t.word()); v <= last {
				return v
			}
		}
	}
	n := last + 1
	for {
		product := uint64(t.word()) * n
		if low := product & math.MaxUint32; low >= n || low >= 1<<32%n {
			return product >> 32
		}
	}
}

// floatsFrom returns what fills a run with floats from low up to high. The twister must
// serve nothing else, so that no cell's words lie in two of its batches.
func floatsFrom[T float32 | float64](t *twister, low, high op.Scalar) func([]T) {
	scale := simd.ScaleWords(t.level, low.Type())
	width, from := op.As[T](high)-op.As[T](low), op.As[T](low)
	wordsEach := low.Type().Size() / 4
	return func(run []T) {
		for len(run) > 0 {
			words := t.take(wordsEach * len(run))
			n := len(words) / wordsEach
			t.apply(scale, n, operandAt(&run[0]), operandAt(&words[0]), operandAt(&width), operandAt(&from))
			run = run[n:]
		}
	}
}

// integers returns what fills a run with integers from low to high, as upTo would draw them.
func (t *twister) integers(low, high op.Scalar) func([]int64) {
	if r, ok := narrowRangeOf(low, high); ok {
		return func(run []int64) { t.fillNarrow(run, r) }
	}
	from, last := low.Int64(), uint64(high.Int64()-low.Int64())
	return func(run []int64) { t.fillWide(run, from, last) }
}

// A narrowRange has so few integers that one word makes a try at them.
type narrowRange struct {
	from     int64
	count    uint64
	rejected uint32 // so many of all the words would bias the values
}

// narrowRangeOf returns the integers from low to high, unless they are too many.
func narrowRangeOf(low, high op.Scalar) (_ narrowRange, ok bool) {
	last := uint64(high.Int64() - low.Int64())
	if last > math.MaxUint32 {
		return narrowRange{}, false
	}
	return newNarrowRange(low.Int64(), last+1), true
}

func newNarrowRange(from int64, count uint64) narrowRange {
	return narrowRange{from, count, uint32(1 << 32 % count)}
}

func (r narrowRange) try(word uint32) (value int64, accepted bool) {
	product := uint64(word) * r.count
	return r.from + int64(product>>32), uint32(product) >= r.rejected
}

func (t *twister) fillNarrow(run []int64, r narrowRange) {
	for len(run) > 0 {
		kept := 0
		for _, word := range t.take(len(run)) {
			value, accepted := r.try(word)
			run[kept] = value
			if accepted {
				kept++
			}
		}
		run = run[kept:]
	}
}

// fillWide leaves to upTo only the cells whose first word is rejected, or whose words are
// not at hand.
func (t *twister) fillWide(run []int64, from int64, last uint64) {
	n := last>>32 + 1
	rejected := uint32(1 << 32 % n)
	for i := 0; i < len(run); {
		words := t.words[t.next:]
		for ; i < len(run) && len(words) >= 2; words = words[2:] {
			product := uint64(words[0]) * n
			if uint32(product) < rejected {
				break
			}
			v := product&^math.MaxUint32 + uint64(words[1])
			run[i] = from + int64(v)
			if v <= last {
				i++
			}
		}
		t.next = len(t.words) - len(words)
		if i < len(run) {
			run[i] = from + int64(t.upTo(last))
			i++
		}
	}
}
