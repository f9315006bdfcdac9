package prim

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Sequence is the uniform values that one twister gives. Each takes one word or two, and
// takes them anew if they would bias it, or give a 0 that is not wanted.
type Sequence struct {
	seed         int64
	low, high    op.Scalar
	redrawsZeros bool
	length       int
}

// A Place in a sequence is reached by passing over some words, and then drawing some values.
type Place struct{ words, values int }

// twisterAt returns a twister that has reached a place.
func (s Sequence) twisterAt(level isa.Level, at Place) *twister {
	t := newTwister(level, s.seed)
	t.skip(at.words)
	if at.values > 0 {
		s.dropper(t)(at.values)
	}
	return t
}

// integers returns what fills a run with the next values of t.
func (s Sequence) integers(t *twister) func([]int64) {
	if s.redrawsZeros {
		return withoutZeros(t.integers(s.low, s.high))
	}
	return t.integers(s.low, s.high)
}

// floatsOf is [Sequence.integers] for floats.
func floatsOf[T float32 | float64](s Sequence, t *twister) func([]T) {
	if s.redrawsZeros {
		return withoutZeros(floatsFrom[T](t, s.low, s.high))
	}
	return floatsFrom[T](t, s.low, s.high)
}

// dropper returns what draws the next n values of t, and keeps none.
func (s Sequence) dropper(t *twister) func(n int) {
	switch s.low.Type() {
	case op.Float64:
		return dropping(floatsOf[float64](s, t))
	case op.Float32:
		return dropping(floatsOf[float32](s, t))
	default:
		return dropping(s.integers(t))
	}
}

func dropping[T op.Number](fill func([]T)) func(n int) {
	run := make([]T, runCells)
	return func(n int) {
		for ; n > 0; n -= runCells {
			fill(run[:min(n, runCells)])
		}
	}
}

// withoutZeros returns what fills a run with the cells of fill that are not 0.
func withoutZeros[T op.Number](fill func([]T)) func([]T) {
	return func(run []T) {
		for len(run) > 0 {
			fill(run)
			kept := slices.Index(run, 0)
			if kept < 0 {
				return
			}
			for _, v := range run[kept:] {
				run[kept] = v
				if v != 0 {
					kept++
				}
			}
			run = run[kept:]
		}
	}
}
