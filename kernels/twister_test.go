package kernels_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext/prng"

	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A slowTwister draws one cell at a time, with the distributions of GNU libstdc++.
type slowTwister struct{ *prng.MT19937 }

func newSlowTwister(seed int64) slowTwister {
	t := slowTwister{prng.NewMT19937()}
	t.Seed(uint64(uint32(seed)))
	return t
}

func (t slowTwister) upTo(last uint64) uint64 {
	for last <= math.MaxUint32 {
		if product := uint64(t.Uint32()) * (last + 1); product%(1<<32) >= (1<<32)%(last+1) {
			return product >> 32
		}
	}
	for {
		if v := t.upTo(last>>32)<<32 + uint64(t.Uint32()); v <= last {
			return v
		}
	}
}

func (t slowTwister) between(low, high op.Scalar) op.Scalar {
	var u op.Scalar
	switch typ := low.Type(); typ {
	case op.Float32:
		u = op.Of(min(float32(t.Uint32())*0x1p-32, 1-0x1p-24))
	case op.Float64:
		first := uint64(t.Uint32())
		u = op.Of(min(float64(first+uint64(t.Uint32())<<32)*0x1p-64, 1-0x1p-53))
	default:
		return op.Int(typ, low.Int64()+int64(t.upTo(uint64(high.Int64()-low.Int64()))))
	}
	return op.Add.Apply(op.Mul.Apply(u, op.Sub.Apply(high, low)), low)
}

func slowRand(shape Shape, low, high op.Scalar, density float64, seed int64) []op.Scalar {
	values, picker := newSlowTwister(seed), newSlowTwister(3*seed)
	nonZero := func() op.Scalar {
		for {
			if v := values.between(low, high); v.Float64() != 0 {
				return v
			}
		}
	}
	zero := op.Int(low.Type(), 0)
	cells := slices.Repeat([]op.Scalar{zero}, shape.Cells())
	flipped := nonZero
	if density >= 0.5 {
		for i := range cells {
			cells[i] = nonZero()
		}
		flipped = func() op.Scalar { return zero }
	}
	left := uint64(math.Round(min(density, 1-density) * float64(shape.Cols) * float64(shape.Rows)))
	for i := 0; left > 0; i++ {
		if picker.upTo(uint64(len(cells)-1))%uint64(len(cells)-i) < left {
			cells[i] = flipped()
			left--
		}
	}
	return cells
}

func slowSample(limit op.Scalar, n int, withReplacement bool, seed int64) (cells []op.Scalar) {
	t, typ := newSlowTwister(seed), limit.Type()
	seen := map[op.Scalar]bool{}
	moved := map[uint64]uint64{} // each is kept as its distance from its position, so that the others are 0
	for len(cells) < n {
		switch i := uint64(len(cells)); {
		case typ.IsFloat():
			v := t.between(op.Int(typ, 0), limit)
			if withReplacement || !seen[v] {
				cells = append(cells, v)
			}
			seen[v] = true
		case withReplacement:
			cells = append(cells, op.FromBits(typ, t.upTo(limit.Bits()-1)))
		default:
			j := i + t.upTo(limit.Bits()-1-i)
			cells = append(cells, op.FromBits(typ, j+moved[j]))
			moved[j] = i + moved[i] - j
		}
	}
	return cells
}

func TestSeededRandGivesTheTwistersNumbers(t *testing.T) {
	b := bench{t, enginetest.Open(t, Config{Device: "host"})}
	for i, bounds := range [][2]op.Scalar{
		{op.Of(-1.5), op.Of(2.0)}, {op.Of[float32](0), op.Of[float32](0.7)}, {op.Of[int8](-1), op.Of[int8](1)},
		{op.Of[uint32](0), op.Of[uint32](3e9)}, {op.Of[int32](math.MinInt32), op.Of[int32](math.MaxInt32)},
		{op.Of[int64](-5), op.Of[int64](5e9)}, {op.Of[int64](-5e18), op.Of[int64](7e18)}, {op.Of[uint64](0), op.Of[uint64](math.MaxUint64)},
	} {
		for _, shape := range []Shape{{Rows: 1, Cols: 1}, {Rows: 301, Cols: 15}, {Rows: 2, Cols: 4100}} {
			for _, density := range []float64{0, 0.2, 0.5, 0.9, 1} {
				seed := int64(i) - 1<<33
				got := b.drawn(RandNonZero(shape, bounds[0], bounds[1], density, seed))
				if !slices.Equal(got, slowRand(shape, bounds[0], bounds[1], density, seed)) {
					t.Errorf("%v cells within %v, of density %v, differ", shape, bounds, density)
				}
			}
		}
	}
}

func TestSeededSampleGivesTheTwistersNumbers(t *testing.T) {
	b := bench{t, enginetest.Open(t, Config{Device: "host"})}
	const n = 5000
	for _, limit := range []op.Scalar{
		op.Of(2.5), op.Of[float32](1), op.Of[float32](1e-41), op.Of[int32](n), op.Of[int64](5*n + 4), op.Of[int64](5*n + 5),
		op.Of[uint32](3e9), op.Of[int64](1<<32 + 9), op.Of[uint64](1 << 63), op.Of[uint64](math.MaxUint64),
		// The way of rejecting words changes within each of these.
		op.Of[int64](1<<27 + n/2), op.Of[int64](1<<31 + n/2), op.Of[int64](1<<32/3 + n/2), op.Of[int64](3<<32 + n/2), op.Of[uint64](3<<62 + n/2),
	} {
		for _, withReplacement := range []bool{false, true} {
			if !slices.Equal(b.drawn(Sample(limit, n, withReplacement, 7)), slowSample(limit, n, withReplacement, 7)) {
				t.Errorf("the samples below %v differ, with replacement %v", limit, withReplacement)
			}
		}
	}
}
