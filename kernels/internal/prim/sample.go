package prim

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/prefetch"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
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
	n := h.results[0].Rows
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
	s := p.shuffleOn(t, 0)
	return produce(h, h.results[0], func(run []uint64) {
		done := s.step
		s.draw(run)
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
