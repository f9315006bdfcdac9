package routines

import (
	"fmt"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Table adds weight at [rows[i], cols[i]] for each i. A negative size is the
// largest position plus one; pairs beyond a given size are skipped.
func (h Host) Table(rows, cols *kernels.Array, weight op.Scalar, shape kernels.Shape) (*kernels.Array, error) {
	h.NoteFallback("ctable")
	if rows.Shape().Cols != 1 || cols.Shape() != rows.Shape() {
		return nil, fmt.Errorf("cross table of %v and %v, which are not equally long columns: %w", rows.Shape(), cols.Shape(), kernels.ErrShape)
	}
	var positions [2][]int64
	for i, size := range [...]*int{&shape.Rows, &shape.Cols} {
		list, err := Read(h, [...]*kernels.Array{rows, cols}[i], op.Scalar.Int64)
		if err != nil {
			return nil, err
		}
		if positions[i] = list; len(list) > 0 && slices.Min(list) < 0 {
			return nil, fmt.Errorf("cross table: the position %d is %w", slices.Min(list), alloc.ErrRange)
		}
		if *size < 0 {
			*size = int(slices.Max(append(list, -1))) + 1
		}
	}
	return h.Build(weight.Type(), shape, func(g kernels.Grid) error {
		clear(g.Bytes)
		for k, row := range positions[0] {
			if i, j := int(row), int(positions[1][k]); i < g.Rows && j < g.Cols {
				g.Set(i, j, op.Add.Apply(g.At(i, j), weight))
			}
		}
		return nil
	})
}

// A dictionary numbers values as they first appear.
type dictionary struct {
	codes  map[op.Scalar]int64
	values []op.Scalar
}

func (d *dictionary) code(v op.Scalar) int64 {
	if x := v.Float64(); x == 0 || math.IsNaN(x) { // one code for both zeros, and one for all NaNs
		v = op.Float(v.Type(), math.Abs(x))
	}
	code, ok := d.codes[v]
	if !ok {
		if d.codes == nil {
			d.codes = map[op.Scalar]int64{}
		}
		code = int64(len(d.values))
		d.codes[v], d.values = code, append(d.values, v)
	}
	return code
}

// Recode returns an Int64 code for each cell of a column, and the column of the
// values that the codes stand for. They are in the order of their first
// appearance, or sorted, by less if that is not nil.
func (h Host) Recode(a *kernels.Array, sorted bool, less func(a, b op.Scalar) int) (codes, values *kernels.Array, err error) {
	h.NoteFallback("recode")
	if a.Shape().Cols != 1 {
		return nil, nil, fmt.Errorf("recode %v, which is not a column: %w", a.Shape(), kernels.ErrShape)
	}
	var seen, final dictionary
	first, err := Read(h, a, seen.code)
	if err != nil {
		return nil, nil, err
	}
	order := slices.Clone(seen.values)
	if less == nil {
		less = compare
	}
	if sorted {
		slices.SortFunc(order, less)
	}
	for _, v := range order {
		final.code(v)
	}
	codes, err = h.Generate(op.Int64, a.Shape(), func(i int) op.Scalar { return op.Of(final.code(seen.values[first[i]])) })
	if err == nil {
		values, err = h.Generate(a.Type(), column(len(order)), func(i int) op.Scalar { return order[i] })
	}
	if err != nil {
		codes.Close()
		return nil, nil, err
	}
	return codes, values, nil
}

// OneHot copies each column whose info is -1, drops those with 0, and expands
// the codes of the others into that many columns. With recode, each column's
// cells are first replaced by codes, in the order of their first appearance.
func (h Host) OneHot(a, info *kernels.Array, recode bool) (*kernels.Array, error) {
	h.NoteFallback("oneHot")
	shape := a.Shape()
	if info.Shape() != (kernels.Shape{Rows: 1, Cols: shape.Cols}) {
		return nil, fmt.Errorf("oneHot of %v by %v, which is not a row of as many columns: %w", shape, info.Shape(), kernels.ErrShape)
	}
	widths, err := Read(h, info, op.Scalar.Int64)
	if err != nil {
		return nil, err
	}
	cells, err := Read(h, a, scalar)
	if err != nil {
		return nil, err
	}
	total := 0
	for j, width := range widths {
		if total += int(max(width, -width)); width < -1 || total < 0 {
			return nil, fmt.Errorf("oneHot: the width of column %d is %d, which is %w", j, width, alloc.ErrRange)
		}
	}
	if total == 0 {
		return nil, fmt.Errorf("oneHot: every column is dropped: %w", kernels.ErrShape)
	}
	dictionaries := make([]dictionary, shape.Cols)
	return h.Build(a.Type(), kernels.Shape{Rows: shape.Rows, Cols: total}, func(g kernels.Grid) error {
		clear(g.Bytes)
		for i := range g.Rows {
			at := 0
			for j, width := range widths {
				v := cells[i*shape.Cols+j]
				if recode {
					v = op.Of(dictionaries[j].code(v))
				}
				switch code := v.Float64(); {
				case width == -1:
					g.Set(i, at, v)
				case width > 0 && code >= 0 && code < float64(width):
					g.Set(i, at+int(code), op.Of(1.0))
				case width > 0:
					return fmt.Errorf("oneHot: the code %v at [%d, %d] is %w: the column has %d", v, i, j, alloc.ErrRange, width)
				}
				at += int(max(width, -width))
			}
		}
		return nil
	})
}
