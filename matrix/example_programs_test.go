package matrix_test

import (
	"context"
	"fmt"
	"sync"

	"github.com/daphne-lite/daphne-lite/matrix"
)

// Each step reads x once.
func Example_kMeans() {
	x := must(matrix.FromRows([][]float64{{0, 0}, {1, 1}, {9, 9}, {0, 2}, {11, 9}}))
	centres := must(x.Rows(0, 2).Eval())
	for range 10 {
		distance := x.MatMul(centres.Transpose()).Scale(-2).Add(centres.Pow(2).Sum(matrix.PerRow).Transpose())
		nearest := distance.LessEqual(distance.Min(matrix.PerRow)).Transpose()
		check(centres.Assign(nearest.MatMul(x).DivElem(nearest.Sum(matrix.PerRow))))
	}
	fmt.Printf("%.2f\n", centres)
	// Output:
	// [[ 0.33  1.00]
	//  [10.00  9.00]]
}

// The scalars are 1x1 expressions, so that a GPU is waited for only by the test.
func Example_conjugateGradient() {
	a, b := must(matrix.FromRows([][]float64{{4, 1}, {1, 3}})), must(matrix.FromSlice(2, 1, []float64{6, 7}))
	x, r, p := must(matrix.New[float64](2, 1)), must(b.Clone()), must(b.Clone())
	for must(r.Dot(r).Value()) > 1e-20 {
		q := a.MatMul(p)
		step := r.Dot(r).DivElem(p.Dot(q))
		next := r.Sub(step.MulElem(q))
		check(matrix.Together(
			x.Becomes(x.Add(step.MulElem(p))),
			r.Becomes(next),
			p.Becomes(next.Add(next.Dot(next).DivElem(r.Dot(r)).MulElem(p))),
		))
	}
	fmt.Printf("%.3f\n", x)
	// Output:
	// [[1.000]
	//  [2.000]]
}

// A network with one hidden layer learns exclusive or, in float32.
func Example_training() {
	x := must(matrix.FromRows([][]float32{{0, 0, 1}, {0, 1, 1}, {1, 0, 1}, {1, 1, 1}}))
	y := must(matrix.FromSlice(4, 1, []float32{0, 1, 1, 0}))
	w, v := must(matrix.Rand[float32](3, 8, -1, 1, 1)), must(matrix.Rand[float32](8, 1, -1, 1, 2))

	hidden := x.MatMul(w).Tanh()
	miss := hidden.MatMul(v).Sub(y)
	back := miss.MatMul(v.Transpose()).MulElem(hidden.Pow(2).Neg().Shift(1))
	for range 1000 { // an expression reads its operands each time that it is evaluated
		check(matrix.Together(
			v.Becomes(v.Sub(hidden.Transpose().MatMul(miss).Scale(0.05))),
			w.Becomes(w.Sub(x.Transpose().MatMul(back).Scale(0.05))),
		))
	}
	fmt.Println(must(hidden.MatMul(v).Round().Abs().Values()))
	// Output: [0 1 1 0]
}

// Goroutines share the weights, and each request has a scope that ends with it.
func Example_server() {
	weights := must(matrix.FromRows([][]float32{{1, 0, -1}, {0, 1, -1}}))
	score := func(ctx context.Context, batch [][]float32) ([]int64, error) {
		request := matrix.NewScope(ctx, weights.Runtime())
		defer request.Close()
		x, err := matrix.FromRows(batch, request)
		if err != nil {
			return nil, err
		}
		return x.MatMul(weights).ArgMax(matrix.PerRow).Values()
	}
	classes := make([][]int64, 3)
	var requests sync.WaitGroup
	for i := range classes {
		requests.Go(func() { classes[i] = must(score(context.Background(), [][]float32{{float32(i), 1.5}, {-1, -1}})) })
	}
	requests.Wait()
	fmt.Println(classes)
	// Output: [[1 2] [1 2] [0 2]]
}
