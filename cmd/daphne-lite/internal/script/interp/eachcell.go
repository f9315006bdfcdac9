package interp

import (
	"cmp"
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// eachCell returns the matrix of what f makes of the cells of operands that stretch
// to one shape. It is the slow way, for strings and the script's own functions, which
// take each cell as a value of the language. Reports call it by the given name.
//
// It is computed at once, and not by a flush, because f may run more of the script.
func (at cursor) eachCell(name string, t check.ValueType, operands []value, f func(cell []value) value) value {
	in := at.in
	shape := kernels.Shape{Rows: 1, Cols: 1}
	exprs := make([]*kernels.Expr, len(operands))
	for i, v := range operands {
		if v.matrix() == nil {
			exprs[i] = at.cells(v)
			continue
		}
		exprs[i] = kernels.Ref(at.array(v))
		if rows := exprs[i].Shape().Rows; rows != 1 {
			shape.Rows = rows
		}
		if cols := exprs[i].Shape().Cols; cols != 1 {
			shape.Cols = cols
		}
	}
	if shape.Cells() == 0 {
		t = cmp.Or(t, check.F64)
		return at.lazy(matrixOf(t), kernels.Fill(op.Int(cellType(t), 0), shape))
	}

	// The first result comes first, since it may be all that tells the type.
	cell := make([]value, len(operands))
	for i, v := range operands {
		cell[i] = at.firstCell(v)
	}
	first := f(cell)
	t = cmp.Or(t, first.Value)
	rest := func(result kernels.Grid, grids []kernels.Grid) error {
		result.Set(0, 0, in.asCell(first))
		for k := 1; k < result.Cells(); k++ {
			row, col := k/result.Cols, k%result.Cols
			for i, g := range grids {
				// The remainders are 0 along a side of 1, which is what stretches it.
				cell[i] = in.cell(operands[i].Value, g.At(row%g.Rows, col%g.Cols))
			}
			result.Set(row, col, in.asCell(f(cell)))
			if in.interrupted.Load() {
				return in.ctx.Err()
			}
		}
		return nil
	}
	a, err := in.engine.Compute(in.ctx, kernels.Custom(name, cellType(t), shape, rest, exprs...).From(at.site))
	return at.adopt(t, a, err)
}

// eachString is eachCell for work on strings, whose f has no effects. The columns of tables
// repeat a few strings many times, so for one large matrix it asks f about each only once.
func (at cursor) eachString(t check.ValueType, operands []value, f func(cell []value) value) value {
	const fewCells = 1000
	isMatrix := func(v value) bool { return v.matrix() != nil }
	i := slices.IndexFunc(operands, isMatrix)
	if i < 0 || operands[i].Value != check.Str || operands[i].shape().Cells() <= fewCells || slices.ContainsFunc(operands[i+1:], isMatrix) {
		return at.eachCell("strings", t, operands, f)
	}
	shape := operands[i].shape()
	column := kernels.Reshape(kernels.Ref(at.array(operands[i])), kernels.Shape{Rows: shape.Cells(), Cols: 1})
	numbers, strings, err := at.in.engine.Recode(at.in.ctx, column, false)
	codes, distinct := at.adopt(check.SI64, numbers, err), at.adopt(check.Str, strings, err)
	defer codes.release()
	defer distinct.release()
	operands = slices.Clone(operands)
	operands[i] = distinct
	answers := at.eachCell("strings", t, operands, f)
	defer answers.release()
	return at.lazy(answers.Type, kernels.Reshape(kernels.TakeRows(at.cells(answers), at.cells(codes)), shape))
}

// firstCell returns a scalar as it is, and of a matrix the cell at [0, 0].
func (at cursor) firstCell(v value) value {
	if v.matrix() == nil {
		return v
	}
	n, err := at.in.engine.Get(at.array(v), 0, 0)
	at.must(err)
	return at.in.cell(v.Value, n)
}

func mapCells(c *call) value {
	in := c.in
	x := c.Expr
	// The function may run this very call again, which overwrites c.args and c.results.
	// So they are read before the first cell, and only the cursor is used after it.
	return c.eachCell("map", c.typ(), slices.Clone(c.args[:1]), func(cell []value) value {
		in.stack = append(in.stack, cell[0])
		result := in.invoke(x, len(in.stack)-1)
		defer result.release()
		return c.known(result)
	})
}
