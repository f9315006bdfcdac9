package prim

import (
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Rand describes a matrix that the Mersenne Twister fills.
type Rand struct {
	Shape     array.Shape
	Low, High op.Scalar
	Seed      int64
	NonZero   bool    // whether a 0 is drawn again
	Density   float64 // the fraction of the cells that are not cleared

	// A try at a value misses if it is rejected for its bias, or is a 0 that is drawn again.
	// If the matrix is later rows of another, it first passes over SkippedTries tries, and
	// then over SkippedValues more that do not miss.
	SkippedTries, SkippedValues int

	// MarksMisses gives each cell of integers one try, and makes it 0 if that misses, or else 1.
	MarksMisses bool
}

// CanStartLate reports whether each cell gets a value, and each try takes as many words. Only
// then may the matrix skip tries or mark misses.
func (p Rand) CanStartLate() bool {
	if p.Kept() != p.Shape.Cells() {
		return false
	}
	if p.Low.Type().IsFloat() {
		return true
	}
	_, narrow := narrowRangeOf(p.Low, p.High)
	return narrow
}

// RedrawsZeros reports whether a value may be 0, and then does not count.
func (p Rand) RedrawsZeros() bool { return p.NonZero && p.Low.Float64() <= 0 && p.High.Float64() >= 0 }

// Expr returns the matrix. The caller has checked the bounds and the density.
func (p Rand) Expr() *expr.Expr {
	return call("rand", p, expr.Result{Type: p.Low.Type(), Shape: p.Shape}).On()[0]
}

// Kept returns the number of cells that are not cleared.
func (p Rand) Kept() int {
	if p.dense() {
		return p.Shape.Cells() - p.exceptions()
	}
	return p.exceptions()
}

func (p Rand) dense() bool { return p.Density >= 0.5 }

// exceptions returns the number of cells that a dense matrix clears, or a sparse one keeps.
func (p Rand) exceptions() int {
	return int(math.Round(min(p.Density, 1-p.Density) * float64(p.Shape.Cols) * float64(p.Shape.Rows)))
}

func randOnHost(h *hostCall) error {
	p := h.Params.(Rand)
	values := newTwister(h.Level(), p.Seed)
	wordsPerTry := 1
	if p.Low.Type() == op.Float64 {
		wordsPerTry = 2
	}
	values.skip(p.SkippedTries * wordsPerTry)
	switch {
	case p.Low.Type() == op.Float64:
		return produceRand(h, p, floatsFrom[float64](values, p.Low, p.High))
	case p.Low.Type() == op.Float32:
		return produceRand(h, p, floatsFrom[float32](values, p.Low, p.High))
	case p.MarksMisses:
		return produce(h, h.results[0], values.missMarks(p.Low, p.High, p.RedrawsZeros()))
	default:
		return produceRand(h, p, values.integers(p.Low, p.High))
	}
}

// produceRand draws as DAPHNE does. A dense matrix has a value drawn for every cell,
// and the exceptions are then cleared. A sparse one has values drawn only for those.
func produceRand[T op.Number](h *hostCall, p Rand, fill func([]T)) error {
	g := h.results[0]
	if p.RedrawsZeros() {
		fill = withoutZeros(fill)
	}
	skipped := make([]T, min(p.SkippedValues, runCells))
	for left := p.SkippedValues; left > 0; left -= runCells {
		fill(skipped[:min(left, runCells)])
	}
	if p.Kept() == p.Shape.Cells() {
		return produce(h, g, fill)
	}
	exceptions := newPicker(h, p)
	var values []T
	return produce(h, g, func(run []T) {
		picked := exceptions.among(len(run))
		if p.dense() {
			fill(run)
			for _, i := range picked {
				run[i] = 0
			}
			return
		}
		values = slices.Grow(values[:0], len(picked))[:len(picked)]
		fill(values)
		clear(run)
		for k, i := range picked {
			run[i] = values[k]
		}
	})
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

// A picker chooses the exceptions of a matrix, in order, with a twister of its own.
type picker struct {
	fill           func([]int64)
	cellsLeft      uint64
	exceptionsLeft uint64
	drawn          []int64
}

func newPicker(h *hostCall, p Rand) *picker {
	cells := p.Shape.Cells()
	return &picker{
		fill:      newTwister(h.Level(), 3*p.Seed).integers(op.Of[int64](0), op.Of(int64(cells-1))),
		cellsLeft: uint64(cells), exceptionsLeft: uint64(p.exceptions()),
		drawn: make([]int64, min(cells, runCells)),
	}
}

// among returns the positions of the exceptions among the next n cells. They last
// until the next call.
func (p *picker) among(n int) []int64 {
	if p.exceptionsLeft == 0 {
		return nil
	}
	drawn := p.drawn[:n]
	p.fill(drawn)
	picked := uint64(0)
	for i, j := range drawn {
		drawn[picked] = int64(i) // over a number that has been used
		if uint64(j)%(p.cellsLeft-uint64(i)) < p.exceptionsLeft-picked {
			picked++
		}
	}
	p.cellsLeft -= uint64(n)
	p.exceptionsLeft -= picked
	return drawn[:picked]
}
