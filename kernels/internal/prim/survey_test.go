package prim

import (
	"math"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func TestSurveysLeadEachRankCloseToItsOwnValues(t *testing.T) {
	const length, parts = 200_000, 7
	level := isa.Best()
	for _, bounds := range [][2]op.Scalar{
		{op.Of(0.0), op.Of(1.0)}, {op.Of[float32](1), op.Of[float32](2)},
		{op.Of[float32](0), op.Of[float32](2 * math.SmallestNonzeroFloat32)}, {op.Of[int8](0), op.Of[int8](1)},
		{op.Of[uint32](0), op.Of[uint32](1<<31 + 1)}, {op.Of[int64](1), op.Of[int64](1<<32 + 9)},
		{op.Of[int64](-3 << 60), op.Of[int64](3<<61 + 5)}, {op.Of[uint64](1), op.Of[uint64](math.MaxUint64)},
	} {
		s := Rand{Shape: array.Column(length), Low: bounds[0], High: bounds[1], Seed: 5, NonZero: true, Density: 1}.Values()
		var surveys []uint64
		for part := range parts {
			surveys = append(surveys, s.Survey(t.Context(), level, part, parts)...)
		}
		for part := range parts + 1 {
			before := part * length / parts
			at := s.Locate(surveys, before)
			got := s.twisterAt(level, at).position()
			if want := s.twisterAt(level, Place{values: before}).position(); got != want {
				t.Errorf("within %v, value %d is found at word %d, want %d", bounds, before, got, want)
			}
			if at.values > length/parts/4 {
				t.Errorf("within %v, %d values are drawn in vain to reach value %d", bounds, at.values, before)
			}
		}
	}
}

func TestExceptionsAreCountedBeforeThoseAboveAreKnown(t *testing.T) {
	const parts, each = 9, 10 * runCells
	level := isa.Best()
	for _, density := range []float64{0.0001, 0.03, 0.49, 0.5, 0.8} {
		p := Rand{Shape: array.Column(parts * each), Low: op.Of(1.0), High: op.Of(2.0), Seed: 11, Density: density}
		inOrder := newPicker(level, p, Start{})
		above := 0
		for part := range parts {
			start := Start{Cell: part * each, Picks: Place{values: part * each}}
			left := p.Exceptions() - above
			if likely := p.likelyLeft(start.Cell); math.Abs(float64(likely-left)) > 3*math.Sqrt(float64(p.Exceptions())) {
				t.Errorf("density %v: %d exceptions are left at cell %d, and %d were thought likely", density, left, start.Cell, likely)
			}
			count := p.CountExceptions(t.Context(), level, start, each)
			got := count(above)
			for range each / runCells {
				above += len(inOrder.among(runCells))
			}
			if got != above {
				t.Errorf("density %v: got %d exceptions up to part %d, want %d", density, got, part, above)
			}
			// A number that is far from the likely one has the cells drawn again.
			if got := count(p.Exceptions()); got != p.Exceptions() {
				t.Errorf("density %v: got %d exceptions where none was left, want %d", density, got, p.Exceptions())
			}
		}
	}
}
