package prim

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Rand describes a matrix that the Mersenne Twister fills.
type Rand struct {
	Shape     array.Shape
	Low, High op.Scalar
	Seed      int64
	NonZero   bool    // whether a 0 is drawn again
	Density   float64 // the fraction of the cells that are not cleared
	IsSample  bool    // whether reports call it "sample"

	start Start // of the rows that are wanted
}

// A Start is how far the drawing of a matrix has got at the beginning of a row.
type Start struct {
	Cell          int   // the number of cells above
	Exceptions    int   // among those
	Values, Picks Place // in the two sequences
}

// Expr returns the matrix. The caller has checked the bounds and the density.
func (p Rand) Expr() *expr.Expr { return p.Rows(Start{}, p.Shape.Rows) }

// Rows returns n rows of the matrix, from the given start on.
func (p Rand) Rows(start Start, n int) *expr.Expr {
	p.start = start
	return call("rand", p, result(p.Low.Type(), n, p.Shape.Cols)).On()[0]
}

// Values returns the sequence from which the cells get their values.
func (p Rand) Values() Sequence {
	return Sequence{
		seed: p.Seed, low: p.Low, high: p.High, length: p.ValuesBefore(Start{Cell: p.Shape.Cells(), Exceptions: p.Exceptions()}),
		redrawsZeros: p.NonZero && p.Low.Float64() <= 0 && p.High.Float64() >= 0,
	}
}

// ValuesBefore returns the number of values that the cells above a start have taken.
func (p Rand) ValuesBefore(start Start) int {
	if p.dense() {
		return start.Cell
	}
	return start.Exceptions
}

// Picks returns the sequence that decides, with one number for each cell, which are the exceptions.
func (p Rand) Picks() Sequence {
	cells := p.Shape.Cells()
	return Sequence{seed: 3 * p.Seed, low: op.Of[int64](0), high: op.Of(int64(cells - 1)), length: cells}
}

// Kept returns the number of cells that are not cleared.
func (p Rand) Kept() int {
	if p.dense() {
		return p.Shape.Cells() - p.Exceptions()
	}
	return p.Exceptions()
}

func (p Rand) dense() bool { return p.Density >= 0.5 }

// Exceptions returns the number of cells that a dense matrix clears, or a sparse one keeps.
func (p Rand) Exceptions() int {
	return int(math.Round(min(p.Density, 1-p.Density) * float64(p.Shape.Cols) * float64(p.Shape.Rows)))
}

func randOnHost(h *hostCall) error {
	p := h.Params.(Rand)
	values := p.Values()
	t := values.twisterAt(h.Level(), p.start.Values)
	switch p.Low.Type() {
	case op.Float64:
		return produceRand(h, p, floatsOf[float64](values, t))
	case op.Float32:
		return produceRand(h, p, floatsOf[float32](values, t))
	default:
		return produceRand(h, p, values.integers(t))
	}
}

// produceRand draws as DAPHNE does. A dense matrix has a value drawn for every cell,
// and the exceptions are then cleared. A sparse one has values drawn only for those.
func produceRand[T op.Number](h *hostCall, p Rand, fill func([]T)) error {
	g := h.results[0]
	if p.Kept() == p.Shape.Cells() {
		return produce(h, g, fill)
	}
	exceptions := newPicker(h.Level(), p, p.start)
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
		values = reuse.Resized(values, len(picked))
		fill(values)
		clear(run)
		for k, i := range picked {
			run[i] = values[k]
		}
	})
}

// A picker chooses the exceptions of a matrix, in order, with a twister of its own.
type picker struct {
	fill           func([]int64)
	cellsLeft      uint64
	exceptionsLeft uint64
	drawn          []int64
}

func newPicker(level isa.Level, p Rand, start Start) *picker {
	picks := p.Picks()
	return &picker{
		fill:      picks.integers(picks.twisterAt(level, start.Picks)),
		cellsLeft: uint64(p.Shape.Cells() - start.Cell), exceptionsLeft: uint64(p.Exceptions() - start.Exceptions),
		drawn: make([]int64, min(p.Shape.Cells(), runCells)),
	}
}

// lots returns a number for each of the next n cells, which is an exception if that is less
// than the exceptions that are left. They last until the next call.
func (p *picker) lots(n int) []int64 {
	drawn := p.drawn[:n]
	p.fill(drawn)
	for i, j := range drawn {
		drawn[i] = int64(uint64(j) % (p.cellsLeft - uint64(i)))
	}
	p.cellsLeft -= uint64(n)
	return drawn
}

// among returns the positions of the exceptions among the next n cells. They last
// until the next call.
func (p *picker) among(n int) []int64 {
	if p.exceptionsLeft == 0 {
		return nil
	}
	lots := p.lots(n)
	picked := uint64(0)
	for i, lot := range lots {
		lots[picked] = int64(i) // over a number that has been used
		if uint64(lot) < p.exceptionsLeft-picked {
			picked++
		}
	}
	p.exceptionsLeft -= picked
	return lots[:picked]
}
