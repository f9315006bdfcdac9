package expr_test

import (
	"math"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func TestPositionsThatAreArithmeticOnAnIndexNeedNoCheck(t *testing.T) {
	i := expr.Index(op.PerRow, array.Column(12))
	with := func(code op.Code, x *expr.Expr, n int64) *expr.Expr { return expr.Map(code, x, expr.Const(op.Of(n))) }
	mayFail := func(positions *expr.Expr, rows int) bool {
		return expr.Gather(expr.Fill(op.Of(1.0), array.Column(rows)), positions, expr.Const(op.Of[int64](0)), true).MayFail()
	}
	for _, c := range []struct {
		name      string
		positions *expr.Expr
		rows      int // the fewest that have them all
	}{
		{"i", i, 12},
		{"i / 4", with(op.Div, i, 4), 3},
		{"i % 5", with(op.Mod, i, 5), 5},
		{"i % 50", with(op.Mod, i, 50), 12},
		{"i / 4 * 10 + i % 4", expr.Map(op.Add, with(op.Mul, with(op.Div, i, 4), 10), with(op.Mod, i, 4)), 24},
		{"columns, reshaped", expr.Reshape(expr.Index(op.PerCol, array.Shape{Rows: 3, Cols: 4}), array.Column(12)), 4},
	} {
		if mayFail(c.positions, c.rows) || !mayFail(c.positions, c.rows-1) {
			t.Errorf("%s must be safe for %d rows, and for no fewer", c.name, c.rows)
		}
	}
	for name, positions := range map[string]*expr.Expr{
		"i - 1":             with(op.Sub, i, 1),
		"(i + -1) % 5":      with(op.Mod, with(op.Add, i, -1), 5),
		"i / -1":            with(op.Div, i, -1),
		"i % 0":             with(op.Mod, i, 0),
		"(i * a great) % 5": with(op.Mod, with(op.Mul, i, math.MaxInt64/8), 5),
	} {
		if !mayFail(positions, 100) {
			t.Errorf("%s is taken to be safe", name)
		}
	}
}
