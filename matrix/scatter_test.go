package matrix_test

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/matrix"
)

func ExampleExpr_AddToRows() {
	m := must(matrix.Full(3, 2, 1.0).Eval())
	defer m.Close()
	positions := must(matrix.FromRows([][]int64{{2}, {0}, {2}}))
	defer positions.Close()
	rows := must(matrix.FromRows([][]float64{{1, 2}, {3, 4}, {5, 6}}))
	defer rows.Close()

	if err := m.Assign(m.AddToRows(positions, rows)); err != nil {
		fmt.Println(err)
	}
	fmt.Println(m.Values())
	if err := m.Assign(m.PutRows(positions, rows)); err != nil {
		fmt.Println(err)
	}
	fmt.Println(m.Values())
	// Output:
	// [4 5 1 1 7 9] <nil>
	// [3 4 1 1 5 6] <nil>
}

func ExampleWeightedCrossTable() {
	pairs := must(matrix.FromRows([][]int64{{0, 1}, {1, 0}, {0, 1}, {7, 0}}))
	defer pairs.Close()
	weights := must(matrix.FromRows([][]float32{{0.5}, {2}, {0.25}, {9}}))
	defer weights.Close()

	table := must(matrix.WeightedCrossTable(pairs.Cols(0, 1), pairs.Cols(1, 2), weights, 2, 2).Eval())
	defer table.Close()
	fmt.Println(table.Values())
	// Output: [0 0.75 2 0] <nil>
}
