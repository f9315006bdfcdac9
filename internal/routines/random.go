package routines

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext/prng"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A source draws as GNU libstdc++ does from a 32-bit Mersenne Twister, so that
// a seed gives the numbers that it gives in DAPHNE.
type source struct{ *prng.MT19937 }

func newSource(seed int64) source {
	s := source{prng.NewMT19937()}
	s.Seed(uint64(uint32(seed)))
	return s
}

func freshIfAsked(seed int64) int64 {
	if seed == -1 {
		return rand.Int64()
	}
	return seed
}

// upTo returns an integer in [0, r].
func (s source) upTo(r uint64) uint64 {
	switch {
	case r < math.MaxUint32:
		n := uint32(r + 1)
		p := uint64(s.Uint32()) * uint64(n)
		for uint32(p) < n && uint32(p) < -n%n {
			p = uint64(s.Uint32()) * uint64(n)
		}
		return p >> 32
	case r == math.MaxUint32:
		return uint64(s.Uint32())
	}
	for {
		if v := s.upTo(r>>32)<<32 + uint64(s.Uint32()); v <= r {
			return v
		}
	}
}

// between returns a float in [low, high), or an integer in [low, high].
func (s source) between(low, high op.Scalar) op.Scalar {
	switch t := low.Type(); t {
	case op.Float64:
		first := float64(s.Uint32())
		u := min((first+float64(s.Uint32())*0x1p32)*0x1p-64, 1-0x1p-53)
		return op.Float(t, float64(u*(high.Float64()-low.Float64()))+low.Float64())
	case op.Float32:
		u, from := min(float32(s.Uint32())*0x1p-32, 1-0x1p-24), float32(low.Float64())
		return op.Float(t, float64(float32(u*(float32(high.Float64())-from))+from))
	default:
		return op.FromBits(t, uint64(low.Int64())+s.upTo(uint64(high.Int64()-low.Int64())))
	}
}

func checkBounds(low, high op.Scalar) error {
	if compare(low, high) > 0 || math.IsNaN(high.Float64()) || math.IsInf(op.Sub.Apply(high, low).Float64(), 0) {
		return fmt.Errorf("rand from %v to %v: the bounds are %w; they must be in order, and a finite way apart", low, high, alloc.ErrRange)
	}
	return nil
}

// Uniform returns a matrix of cells drawn between low and high, which have one
// type. The seed -1 asks for a fresh one.
func (h Host) Uniform(shape kernels.Shape, low, high op.Scalar, seed int64) (*kernels.Array, error) {
	h.NoteFallback("rand")
	if err := checkBounds(low, high); err != nil {
		return nil, err
	}
	values := newSource(freshIfAsked(seed))
	return h.Generate(low.Type(), shape, func(int) op.Scalar { return values.between(low, high) })
}

// Rand is Uniform for the share density of the cells, but never draws 0.
func (h Host) Rand(shape kernels.Shape, low, high op.Scalar, density float64, seed int64) (*kernels.Array, error) {
	h.NoteFallback("rand")
	t := low.Type()
	zero := op.Int(t, 0)
	switch err := checkBounds(low, high); {
	case err != nil:
		return nil, err
	case low.Float64() == 0 && high.Float64() == 0:
		return nil, fmt.Errorf("rand from 0 to 0: the bounds are %w, since it draws no 0", alloc.ErrRange)
	case !(density >= 0 && density <= 1):
		return nil, fmt.Errorf("rand: the share of non-zeros, %v, is %w; it must be from 0 to 1", density, alloc.ErrRange)
	}
	seed = freshIfAsked(seed)
	values, places := newSource(seed), newSource(3*seed)
	draw := func(int) (v op.Scalar) {
		for v = zero; v.Float64() == 0; {
			v = values.between(low, high)
		}
		return v
	}
	flips, usual, flipped := 1-density, draw, func(int) op.Scalar { return zero }
	if density < 0.5 {
		flips, usual, flipped = density, flipped, draw
	}
	a, err := h.Generate(t, shape, usual)
	left, n := uint64(math.Round(flips*float64(shape.Cols)*float64(shape.Rows))), uint64(shape.Cells())
	if err != nil || left == 0 {
		return a, err
	}
	err = h.Access(a, alloc.ReadWrite, func(g kernels.Grid) error {
		for i := 0; left > 0; i++ {
			if places.upTo(n-1)%(n-uint64(i)) < left {
				g.Set(i/g.Cols, i%g.Cols, flipped(i))
				left--
			}
		}
		return nil
	})
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Sample returns a column of size values from [0, limit).
func (h Host) Sample(limit op.Scalar, size int, withReplacement bool, seed int64) (*kernels.Array, error) {
	h.NoteFallback("sample")
	t, s, high := limit.Type(), newSource(freshIfAsked(seed)), limit
	distinct := map[op.Type]float64{op.Float32: 1 << 24, op.Float64: 1 << 53}[t]
	if !t.IsFloat() {
		high, distinct = op.Sub.Apply(limit, op.Int(t, 1)), limit.Float64()
	}
	draw := func(int) op.Scalar { return s.between(op.Int(t, 0), high) }
	switch {
	case !(limit.Float64() > 0) || math.IsInf(limit.Float64(), 0) || size < 1:
		return nil, fmt.Errorf("sample %d values below %v: %w: both must be positive and finite", size, limit, alloc.ErrRange)
	case withReplacement:
		return h.Generate(t, column(size), draw)
	case float64(size) > distinct:
		return nil, fmt.Errorf("sample %d different values below %v: %w: there are too few", size, limit, alloc.ErrRange)
	}
	if err := h.Afford(size, 64); err != nil {
		return nil, err
	}
	if t.IsFloat() {
		seen := map[op.Scalar]bool{}
		return h.Generate(t, column(size), func(i int) op.Scalar {
			v := draw(i)
			for seen[v] && h.Context.Err() == nil {
				v = draw(i)
			}
			seen[v] = true
			return v
		})
	}
	// The first steps of a shuffle of all the integers, holding only those that have moved.
	moved := map[uint64]uint64{}
	at := func(i uint64) uint64 {
		if v, ok := moved[i]; ok {
			return v
		}
		return i
	}
	return h.Generate(t, column(size), func(i int) op.Scalar {
		j := uint64(i) + s.upTo(high.Bits()-uint64(i))
		v := at(j)
		moved[j] = at(uint64(i))
		return op.FromBits(t, v)
	})
}
