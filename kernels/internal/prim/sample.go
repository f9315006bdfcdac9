package prim

import (
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/prefetch"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Sampling is the parameters of a [Sample].
type Sampling struct {
	limit op.Scalar
	seed  int64
}

// Sample returns a column of n different values from [0, limit), which the Mersenne Twister draws.
// The caller has checked that there are enough.
func Sample(limit op.Scalar, n int, seed int64) *expr.Expr {
	return call("sample", Sampling{limit, seed}, result(limit.Type(), n, 1)).On()[0]
}

// Limit returns the value that all the others are below.
func (p Sampling) Limit() op.Scalar { return p.limit }

// DenseLimit returns the limit of a sample of n integers, if an array of all the integers below it is about
// as small as a table of those that are drawn. For any other sample it returns 0.
func (p Sampling) DenseLimit(n int) uint64 {
	const mostPerValue = 5
	if p.limit.Type().IsFloat() || p.limit.Bits()/mostPerValue > uint64(n) {
		return 0
	}
	return p.limit.Bits()
}

// Drawer returns what fills keys with the draws of consecutive steps, from a first step on. For
// integers a key is the position that the step swaps, and for floats the bits of its value as a float64.
// Each call must ask for later steps than the last.
func (p Sampling) Drawer(level isa.Level) func(keys []uint64, first int) {
	t := newTwister(level, p.seed)
	switch p.limit.Type() {
	case op.Float64:
		return floatDrawer[float64](t, p.limit)
	case op.Float32:
		return floatDrawer[float32](t, p.limit)
	}
	// Whether a word is rejected depends on its step, so the steps in between must be drawn too.
	step, scratch := 0, make([]uint64, runCells)
	return func(keys []uint64, first int) {
		t.passSwaps(scratch, uint64(step), uint64(first), p.limit.Bits())
		t.swaps(keys, uint64(first), p.limit.Bits())
		step = first + len(keys)
	}
}

func floatDrawer[T float32 | float64](t *twister, limit op.Scalar) func(keys []uint64, first int) {
	fill := floatsFrom[T](t, op.Int(limit.Type(), 0), limit)
	wordsEach, values := limit.Type().Size()/4, make([]T, runCells)
	return func(keys []uint64, first int) {
		t.pass(first*wordsEach - t.position())
		for run := range slices.Chunk(keys, runCells) {
			fill(values[:len(run)])
			for i := range run {
				run[i] = math.Float64bits(float64(values[i]))
			}
		}
	}
}

func sampleOnHost(h *hostCall) error {
	p := h.Params.(Sampling)
	t := p.limit.Type()
	values := newTwister(h.Level(), p.seed)
	zero := op.Int(t, 0)
	switch t {
	case op.Float64:
		return sampleFloats(h, floatsFrom[float64](values, zero, p.limit))
	case op.Float32:
		return sampleFloats(h, floatsFrom[float32](values, zero, p.limit))
	default:
		return sampleIntegers(h, values, p)
	}
}

// sampleIntegers takes the first steps of Fisher and Yates's shuffle of the integers below
// the limit. It holds the head of their list in an array, and of the rest only those that move.
func sampleIntegers(h *hostCall, t *twister, p Sampling) error {
	var rest *numbering.Table[uint64]
	var err error
	n, limit := h.results[0].Rows, p.limit.Bits()
	held := int(p.DenseLimit(n))
	if held == 0 {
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
		t.swaps(run, uint64(done), limit)
		if rest != nil {
			rest.Warm(run)
		}
		for i, j := range run {
			if rest == nil && i%prefetch.Run == 0 {
				prefetch.Ahead(head, run[i:], 1)
			}
			var cell *uint64
			if j < uint64(len(head)) {
				cell = &head[j]
			} else {
				entry := rest.Find(j)
				if entry[0] == 0 {
					entry[0], entry[1] = j, j
				}
				cell = &entry[1]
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
				if entry := seen.Find(key); entry[0] == 0 {
					entry[0] = key
					run[kept] = v
					kept++
				}
			}
			run = run[kept:]
		}
	})
}

// newSampleTable returns a table with room for a key for each cell of the result. Unlike a Go map,
// it counts towards the budget.
func newSampleTable(h *hostCall, width int) (*numbering.Table[uint64], error) {
	words, err := scratch[uint64](h, 2*width*h.results[0].Rows)
	clear(words)
	return numbering.NewTable(words, width), err
}
