package prim

import (
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Drawer fills keys with the draws of consecutive steps of a sample, from a first step on. For
// integers a key is the position that the step swaps, and for floats the bits of its value as a float64.
// Each call must ask for later steps than the last.
type Drawer func(keys []uint64, first int)

// Drawer returns one that reaches a step from the last landmark at or before it. Those must be in order. Floats need none.
func (p Sampling) Drawer(level isa.Level, landmarks []Landmark) Drawer {
	t := newTwister(level, p.seed)
	switch p.limit.Type() {
	case op.Float64:
		return floatDrawer[float64](t, p.limit)
	case op.Float32:
		return floatDrawer[float32](t, p.limit)
	}
	s := p.shuffleOn(t, 0)
	return func(keys []uint64, first int) {
		var nearest Landmark
		for len(landmarks) > 0 && landmarks[0].Step <= first {
			nearest, landmarks = landmarks[0], landmarks[1:]
		}
		if nearest.Step > s.step {
			t.skip(nearest.Word - t.position())
			s.step = nearest.Step
		}
		s.passTo(first)
		s.draw(keys)
	}
}

func floatDrawer[T float32 | float64](t *twister, limit op.Scalar) Drawer {
	fill := floatsFrom[T](t, op.Int(limit.Type(), 0), limit)
	wordsEach, values := limit.Type().Size()/4, make([]T, runCells)
	return func(keys []uint64, first int) {
		t.skip(first*wordsEach - t.position())
		for run := range slices.Chunk(keys, runCells) {
			fill(values[:len(run)])
			for i := range run {
				run[i] = math.Float64bits(float64(values[i]))
			}
		}
	}
}
