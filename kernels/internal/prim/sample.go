package prim

import (
	"math"
	"math/bits"

	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

type sampleParams struct {
	limit op.Scalar
	seed  int64
}

// Sample returns a column of n different values from [0, limit), which the Mersenne Twister draws.
// The caller has checked that there are enough.
func Sample(limit op.Scalar, n int, seed int64) *expr.Expr {
	return call("sample", sampleParams{limit, seed}, result(limit.Type(), n, 1)).On()[0]
}

func sampleOnHost(h *hostCall) error {
	p := h.Params.(sampleParams)
	t := p.limit.Type()
	values := newTwister(h.Level(), p.seed)
	zero := op.Int(t, 0)
	switch t {
	case op.Float64:
		return sampleFloats(h, floatsFrom[float64](values, zero, p.limit))
	case op.Float32:
		return sampleFloats(h, floatsFrom[float32](values, zero, p.limit))
	default:
		return sampleIntegers(h, values, p.limit.Bits())
	}
}

// sampleIntegers takes the first steps of Fisher and Yates's shuffle of the integers below
// limit. It holds the head of their list in an array, and of the rest only those that move.
func sampleIntegers(h *hostCall, t *twister, limit uint64) error {
	const dense = 5 // up to so many integers for each that is wanted, an array of all is no larger
	var rest *sampleTable
	var err error
	held := int(limit)
	if n := h.results[0].Rows; limit/dense > uint64(n) {
		held = n
		rest, err = newSampleTable(h, 2)
	}
	if err != nil {
		return err
	}
	head, err := scratch[uint64](h, held)
	if err != nil {
		return err
	}
	for i := range head {
		head[i] = uint64(i)
	}
	done := 0
	return produce(h, h.results[0], func(run []uint64) {
		for i := range run {
			next := uint64(done + i)
			run[i] = next + t.upTo(limit-1-next)
		}
		if rest != nil {
			rest.warm(run)
		}
		for i, j := range run {
			var cell *uint64
			if j < uint64(len(head)) {
				cell = &head[j]
			} else {
				cell = rest.valueOf(j)
			}
			run[i] = *cell
			*cell = head[done+i]
		}
		done += len(run)
	})
}

// sampleFloats draws again for each value that has come before.
func sampleFloats[T float32 | float64](h *hostCall, fill func([]T)) error {
	seen, err := newSampleTable(h, 1)
	if err != nil {
		return err
	}
	return produce(h, h.results[0], func(run []T) {
		for len(run) > 0 && h.ctx.Err() == nil {
			fill(run)
			kept := 0
			for _, v := range run {
				key := math.Float64bits(float64(v)) + 1
				if entry := seen.find(key); entry[0] == 0 {
					entry[0] = key
					run[kept] = v
					kept++
				}
			}
			run = run[kept:]
		}
	})
}

// A sampleTable is a hash table with room for a key for each cell of a sample. Unlike
// a Go map, it counts towards the budget. An entry is a key, or 0 if it is free, and
// perhaps a value.
type sampleTable struct {
	words   []uint64
	width   int // of an entry
	entries uint64
	warmed  uint64 // keeps the compiler from dropping the loads of warm
}

func newSampleTable(h *hostCall, width int) (*sampleTable, error) {
	entries := 2 * h.results[0].Rows
	words, err := scratch[uint64](h, width*entries)
	clear(words)
	return &sampleTable{words: words, width: width, entries: uint64(entries)}, err
}

// home returns the entry at which the search for a key starts.
func (t *sampleTable) home(key uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15 // as a fraction of 2⁶⁴
	i, _ := bits.Mul64(key*goldenRatio, t.entries)
	return i
}

// warm brings the entries of some keys into the cache. It has no branch to mispredict, so
// its misses overlap, as those of find cannot.
func (t *sampleTable) warm(keys []uint64) {
	var all uint64
	for _, key := range keys {
		all |= t.words[int(t.home(key))*t.width]
	}
	t.warmed = all
}

// find returns the entry of a key, or the free one in which it belongs.
func (t *sampleTable) find(key uint64) []uint64 {
	i := t.home(key)
	for {
		entry := t.words[int(i)*t.width:]
		if entry[0] == key || entry[0] == 0 {
			return entry
		}
		i++
		if i == t.entries {
			i = 0
		}
	}
}

// valueOf returns the address of a key's value, which at first is the key itself.
func (t *sampleTable) valueOf(key uint64) *uint64 {
	entry := t.find(key)
	if entry[0] == 0 {
		entry[0], entry[1] = key, key
	}
	return &entry[1]
}
