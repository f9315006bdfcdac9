package matrix_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// must keeps the examples short.
func must[V any](v V, err error) V {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	x, err := matrix.FromRows([][]float64{{1, 2}, {3, 6}, {5, 7}})
	if err != nil {
		log.Fatal(err)
	}
	centred := x.Sub(x.Mean(matrix.PerCol))
	covariance, err := centred.Transpose().MatMul(centred).Scale(1.0 / 2).Eval()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(covariance)
	// Output:
	// [[4  5]
	//  [5  7]]
}

func ExampleExpr_Err() {
	x := must(matrix.New[float32](100, 3))
	_, err := x.MatMul(matrix.Full[float32](4, 1, 1)).Exp().Sum(matrix.All).Value()
	fmt.Println(err, errors.Is(err, matrix.ErrShape))
	// Output: multiply 100x3 by 4x1: shapes do not match true
}

func ExampleDenseMatrix_Assign() {
	row := must(matrix.FromSlice(1, 4, []int64{1, 2, 3, 4}))
	check(must(row.View(0, 1, 1, 4)).Assign(row.Cols(0, 3))) // overlap is safe
	fmt.Println(row)
	// Output: [[1  1  2  3]]
}

func ExampleTogether() {
	a, b := must(matrix.Const(0.0).Eval()), must(matrix.Const(1.0).Eval())
	for range 10 {
		check(matrix.Together(a.Becomes(b), b.Becomes(a.Add(b))))
	}
	fmt.Println(a.At(0, 0))
	// Output: 55
}

func ExampleDenseMatrix_Access() {
	m := must(matrix.New[uint8](2, 3))
	check(m.Access(matrix.ReadWrite, func(cells matrix.Cells[uint8]) error {
		copy(cells.Row(1), "abc")
		return nil
	}))
	fmt.Println(m)
	// Output:
	// [[ 0   0   0]
	//  [97  98  99]]
}

func ExampleDenseMatrix_Format() {
	thirds := must(matrix.Cast[float64](matrix.Index(matrix.PerCol, 2, 1000)).Scale(1.0 / 3).Eval())
	fmt.Printf("%.1f\n", thirds)
	// Output:
	// [[0.0  0.3  0.7  1.0  ...  332.0  332.3  332.7  333.0]
	//  [0.0  0.3  0.7  1.0  ...  332.0  332.3  332.7  333.0]] (2x1000)
}

func ExampleExpr_Solve() {
	a, b := must(matrix.FromRows([][]float64{{2, 1}, {1, 3}})), must(matrix.FromSlice(2, 1, []float64{5, 10}))
	fmt.Println(must(a.Solve(b)).Transpose().Values())
	// Output: [1 3] <nil>
}

func ExampleWrapDense() {
	d := mat.NewDense(2, 2, []float64{1, 4, 9, 16})
	m := must(matrix.WrapDense(d))
	check(m.Assign(m.Sqrt()))
	fmt.Println(mat.Trace(m)) // m is a mat.Matrix
	check(m.Close())          // after which d is up to date, and gonum's again
	fmt.Println(d.RawMatrix().Data)
	// Output:
	// 5
	// [1 2 3 4]
}

func ExampleNewScope() {
	scope := matrix.NewScope(context.Background())
	x := must(matrix.Rand(100, 100, 0.0, 1, 42, scope))
	y := must(x.MatMul(x).Eval()) // in the scope of x
	check(scope.Close())
	_, err := y.Get(0, 0)
	fmt.Println(errors.Is(err, matrix.ErrClosed))
	// Output: true
}

func ExampleDenseMatrix_Placement() {
	gpu := must(matrix.Open(matrix.Config{Descriptors: []alloc.IAllocationDescriptor{alloctest.NewFake("gpu", 1<<20)}}))
	defer gpu.Close()
	m := must(matrix.Rand(4, 6, 0.0, 1, 42, gpu))
	check(must(m.View(0, 1, 0, 6)).Assign(m.Slice(2, 4, 0, 3).Reshape(1, 6)))
	fmt.Println(m.Placement())
	// Output:
	// host    gpu
	// ......  ######
	// ######  ......
	// ######  ###...
	// ######  ###...
}
