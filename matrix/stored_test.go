package matrix_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/matrix"
)

func TestANarrowMatrixRoundsWhatIsWrittenToIt(t *testing.T) {
	onAll(t, func(r rig) {
		// From 256 to 512, bfloat16 has the even numbers, and those of 4 win a tie.
		wide := must(matrix.FromSlice(2, 3, []float32{257, 259, 1, 2, 3, 4}, r.Runtime))
		m := must(matrix.StoreAs(wide, matrix.BFloat16).Eval())
		clone, view := must(m.Clone()), must(m.View(1, 2, 1, 3))
		r.must(view.Assign(view.Shift(298)))
		r.must(m.Set(0, 2, 263))
		r.must(m.Access(matrix.ReadWrite, func(c matrix.Cells[float32]) error {
			c.Row(1)[0] += 0.5 + 1.0/512
			return nil
		}))
		r.expect(matrix.Cast[float64](m), 256, 260, 264, 2.5, 300, 302)
		if got, want := fmt.Sprint(clone), "[[256  260  1]\n [  2    3  4]]"; got != want || m.T().At(2, 1) != 302 {
			r.Errorf("the clone prints as %q, want %q; gonum sees %v", got, want, m.T().At(2, 1))
		}
		got := fmt.Sprint(clone.StoredAs(), view.StoredAs(), must(m.Rows(0, 1).Eval()).StoredAs(), must(m.Augment(m)).StoredAs(),
			must(m.Shift(1).Eval()).StoredAs(), must(m.Stack(wide)).StoredAs(), must(matrix.StoreAs(m, matrix.FullWidth).Eval()).StoredAs())
		if want := "bfloat16 bfloat16 bfloat16 bfloat16 full width full width full width"; got != want {
			r.Errorf("got the formats %s, want %s", got, want)
		}
		r.must(m.Prefetch(r.device))
		if _, err := m.Acquire(must(r.Runtime.Context(r.device)), matrix.Read); !errors.Is(err, matrix.ErrType) {
			r.Errorf("a lease of narrow cells: got %v, want %v", err, matrix.ErrType)
		}
		if err := matrix.StoreAs(m, 9).Err(); !errors.Is(err, matrix.ErrRange) {
			r.Errorf("an unknown format: got %v, want %v", err, matrix.ErrRange)
		}
	})
}

// An index of vectors starts empty, grows a row at a time, and loses a row to its last one.
func TestANarrowIndexGrowsAndShrinks(t *testing.T) {
	const rows, cols = 120, 16
	onAll(t, func(r rig) {
		vector := func(i int) matrix.Expr[float32] {
			angle := float64(i) / rows * math.Pi
			cells := append(make([]float32, cols-2), float32(math.Cos(angle)), float32(math.Sin(angle)))
			return must(matrix.FromSlice(1, cols, cells, r.Runtime)).Expr
		}
		index := must(matrix.StoreAs(matrix.Full[float32](0, cols, 0), matrix.Float16).Eval(r.Runtime))
		for i := range rows {
			before := r.last().Launches
			longer := must(index.Stack(matrix.StoreAs(vector(i), matrix.Float16)))
			r.must(index.Close())
			index = longer
			if launches := r.last().Launches - before; i > 8 && launches > 1 {
				r.Fatalf("row %d took %d kernels, so the old rows were copied", i, launches)
			}
		}
		r.must(must(index.View(5, 6, 0, cols)).Assign(index.Rows(rows-1, rows)))
		index = must(index.Rows(0, rows-1).Eval())
		_, nearest, err := vector(rows).MatMul(index.Transpose()).TopK(3, matrix.PerRow)
		r.must(err)
		if got, want := must(nearest.Values()), []int64{5, rows - 2, rows - 3}; !slices.Equal(got, want) || index.StoredAs() != matrix.Float16 {
			r.Errorf("got the rows %v of a %v matrix, want %v", got, index.StoredAs(), want)
		}
	})
}

// BenchmarkStoredNarrow multiplies queries by vectors that are far more than the caches hold.
// Its rate counts the bytes of the vectors as they are stored.
func BenchmarkStoredNarrow(b *testing.B) {
	benchDevices(b, matrix.Config{}, func(b *testing.B, r rig) {
		cells := 96 << 20
		if r.device != "host" {
			cells = 768 << 20
		}
		for _, cols := range []int{384, 768} {
			full := rough[float32](r, cells/cols, cols)
			half := must(matrix.StoreAs(full, matrix.Float16).Eval())
			brain := must(matrix.StoreAs(full, matrix.BFloat16).Eval())
			bytes := must(matrix.Cast[int8](full.Scale(120)).Eval())
			for _, work := range []struct{ queries, top int }{{1, 0}, {1, 10}, {64, 10}} {
				queries := rough[float32](r, work.queries, cols)
				for _, c := range []struct {
					name    string
					size    int
					vectors matrix.Expr[float32]
				}{{"float32", 4, full.Expr}, {"float16", 2, half.Expr}, {"bfloat16", 2, brain.Expr}, {"int8", 1, matrix.Cast[float32](bytes)}} {
					b.Run(fmt.Sprintf("cols=%d/queries=%d/top=%d/cells=%s", cols, work.queries, work.top, c.name), func(b *testing.B) {
						r.timed(b, cells*c.size, "GB/s", func() error { return score(queries.Expr, c.vectors, work.top) })
					})
				}
			}
			r.must(errors.Join(full.Close(), half.Close(), brain.Close(), bytes.Close()))
		}
	})
}

// score computes the top scores of each query, or with a top of 0 all of them.
func score(queries, vectors matrix.Expr[float32], top int) error {
	if top == 0 {
		scores, err := vectors.MatMul(queries.Transpose()).Eval()
		return errors.Join(err, scores.Close())
	}
	scores, positions, err := queries.MatMul(vectors.Transpose()).TopK(top, matrix.PerRow)
	return errors.Join(err, scores.Close(), positions.Close())
}
