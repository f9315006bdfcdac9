package prim

import (
	"math"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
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

// Floats returns the sequence of which a sample of n floats has the first n different values.
func (p Sampling) Floats(n int) Rand {
	return Rand{Shape: array.Column(n), Low: op.Int(p.limit.Type(), 0), High: p.limit, Seed: p.seed, Density: 1, IsSample: true}
}

// Swapper returns what gives the positions that n steps of a sample of integers draw, from a first step
// on. Each call must ask for later steps than the last. Whether a word is rejected depends on its
// step, so there is no jumping over the steps in between.
func (p Sampling) Swapper(level isa.Level) func(first, n int) []uint64 {
	t, step := newTwister(level, p.seed), 0
	draw := func(run []uint64) []uint64 {
		t.swaps(run, uint64(step), p.limit.Bits())
		step += len(run)
		return run
	}
	passed := make([]uint64, runCells)
	return func(first, n int) []uint64 {
		for step < first {
			draw(passed[:min(runCells, first-step)])
		}
		return draw(make([]uint64, n))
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
		return sampleIntegers(h, values, p.limit.Bits())
	}
}

// sampleIntegers takes the first steps of Fisher and Yates's shuffle of the integers below
// limit. It holds the head of their list in an array, and of the rest only those that move.
func sampleIntegers(h *hostCall, t *twister, limit uint64) error {
	const dense = 5 // up to so many integers for each that is wanted, an array of all is no larger
	var rest *numbering.Table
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
		t.swaps(run, uint64(done), limit)
		if rest != nil {
			rest.Warm(run)
		}
		for i, j := range run {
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
func newSampleTable(h *hostCall, width int) (*numbering.Table, error) {
	words, err := scratch[uint64](h, 2*width*h.results[0].Rows)
	clear(words)
	return numbering.NewTable(words, width), err
}
