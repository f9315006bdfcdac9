package matrix_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// A walk is a random program over views and slices. All ranks make the same calls, but each closes its matrices when it likes.
type walk struct {
	*rand.Rand
	rt         *matrix.Runtime
	live, dead []dense
	seen       []float64 // all the cells that it has read
}

func (w *walk) span(n int) (from, to int) {
	if w.IntN(4) == 0 {
		return 0, n
	}
	from = w.IntN(n)
	return from, from + 1 + w.IntN(n-from)
}

func (w *walk) keep(m dense, err error) { w.live = append(w.live, must(m, err)) }

func (w *walk) read(x matrix.Expr[float64]) { w.seen = append(w.seen, must(x.Values())...) }

func (w *walk) step() {
	if len(w.live) < 3 {
		sizes := []int{1, 3, 8, 20, 33, 100}
		w.keep(matrix.RandUniform(sizes[w.IntN(len(sizes))], sizes[w.IntN(len(sizes))], -1.0, 1.0, w.Int64()).Eval(w.rt))
		return
	}
	i := w.IntN(len(w.live))
	x := w.live[i]
	rows, cols := x.Dims()
	row0, row1 := w.span(rows)
	col0, col1 := w.span(cols)
	part := x.Slice(row0, row1, col0, col1)
	switch choice := w.IntN(10); {
	case choice < 2 || len(w.live) > 9:
		w.live, w.dead = slices.Delete(w.live, i, i+1), append(w.dead, x)
	case choice == 2:
		w.keep(x.View(row0, row1, col0, col1))
	case choice == 3:
		w.keep(part.Eval())
	case choice == 4:
		w.keep(x.Transpose().Eval())
	case choice == 5:
		w.read(part.Sum(matrix.All))
	case choice == 6:
		w.read(x.Transpose().MatMul(x.Cols(col0, col0+1)))
	case choice == 7:
		must(0, x.Access(matrix.ReadWrite, func(cells matrix.Cells[float64]) error {
			cells.Row(row0)[col0]++
			return nil
		}))
	default:
		target := must(x.View(0, row1-row0, 0, col1-col0))
		must(0, target.Assign(part.Add(part.Mean(matrix.All)).Scale(0.5)))
		w.dead = append(w.dead, target)
	}
}

// run returns all that the walk reads. After each step, it closes what is dead with the given chance.
func (w *walk) run(config matrix.Config, chance float64) []float64 {
	config.Device = "host"
	w.rt = must(matrix.Open(config))
	defer w.rt.Close()
	own := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		w.step()
		if own.Float64() < chance {
			for _, m := range w.dead {
				m.Close()
			}
			w.dead = nil
			must(0, w.rt.Trim())
		}
	}
	for _, m := range w.live {
		w.read(m.Expr)
	}
	return w.seen
}

func TestRanksSeeTheSameBitsWheneverEachClosesItsMatrices(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		newWalk := func() *walk { return &walk{Rand: rand.New(rand.NewPCG(seed, 0))} }
		want := newWalk().run(matrix.Config{}, 1)
		var got [3][]float64
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rankstest.Run(t, len(got), func(_ *testing.T, g *ranks.Group) {
				rank := g.Seat().Rank
				config := matrix.Config{World: (*matrix.World)(g), ShardAbove: []int{64, 2000, 20_000}[seed%3]}
				got[rank] = newWalk().run(config, []float64{0, 0.2, 1}[rank])
			})
			if !floats.EqualApprox(got[0], want, 1e-9) {
				t.Error("the ranks differ from one process")
			}
			if !slices.Equal(got[0], got[1]) || !slices.Equal(got[0], got[2]) {
				t.Error("the ranks differ from each other")
			}
		})
	}
}
