package matfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A market is the state of reading a Matrix Market file.
type market struct {
	*records
	numbers                 numbers
	layout, field, symmetry string
}

func readMarket(r *reader) (*kernels.Array, error) {
	records, err := r.records(aligned)
	if err != nil {
		return nil, err
	}
	m := market{records: records, numbers: numbers{mark: '.'}}
	if err := m.banner(); err != nil {
		return nil, err
	}
	sizes, err := m.integers(map[string]int{"array": 2, "coordinate": 3}[m.layout], "the size")
	if err != nil {
		return nil, err
	}
	shape := kernels.Shape{Rows: sizes[0], Cols: sizes[1]}
	if m.symmetry != "general" && shape.Rows != shape.Cols {
		return nil, bad("line %d: a %v matrix cannot be %s", m.line, shape, m.symmetry)
	}
	t := cmp.Or(r.Type, map[string]op.Type{"integer": op.Int64, "unsigned-integer": op.Uint64}[m.field], op.Float64)
	return r.build(t, shape, func(g kernels.Grid) (err error) {
		if m.layout == "array" {
			err = m.columns(g)
		} else {
			err = m.entries(g, sizes[2])
		}
		if err == nil && m.next() {
			return bad("line %d: there are more entries than the size line says", m.line)
		}
		return cmp.Or(err, m.err())
	})
}

func (m *market) banner() error {
	for m.Scan() && len(trim(m.Bytes())) == 0 { //nolint:revive // the condition skips blank lines
	}
	words := strings.Fields(strings.ToLower(string(bytes.TrimLeft(trim(m.Bytes()), "%"))))
	if len(words) < 5 || words[0] != "matrixmarket" {
		return cmp.Or(m.err(), bad("line %d: it must start like %q", max(m.number, 1), "%%MatrixMarket matrix coordinate real general"))
	}
	m.layout, m.field, m.symmetry = words[2], words[3], words[4]
	for i, allowed := range [][]string{
		{"matrix"}, {"coordinate", "array"}, {"real", "double", "integer", "unsigned-integer", "pattern"},
		{"general", "symmetric", "skew-symmetric", "hermitian"},
	} {
		if !slices.Contains(allowed, words[i+1]) {
			return bad("line %d: %.40q is not supported; it must be %s", m.number, words[i+1], strings.Join(allowed, " or "))
		}
	}
	return nil
}

func (m *market) next() bool {
	for m.scan() {
		if len(m.cells) > 0 {
			return true
		}
	}
	return false
}

// integers reads the next line, and returns the n counts with which it starts.
func (m *market) integers(n int, what string) (list [3]int, err error) {
	if !m.next() {
		return list, cmp.Or(m.err(), bad("it ends at line %d, where %s should follow", m.number, what))
	}
	for i := range n {
		if i == len(m.cells) {
			return list, bad("line %d: %s needs %d whole numbers", m.line, what, n)
		}
		if list[i], err = strconv.Atoi(string(m.cells[i])); err != nil || list[i] < 0 {
			return list, bad("line %d, column %d: %.40q is not a count", m.line, i+1, m.cells[i])
		}
	}
	return list, nil
}

func (m *market) value(column int, t op.Type) (op.Scalar, error) {
	if column >= len(m.cells) {
		return op.Scalar{}, bad("line %d: the value is missing", m.line)
	}
	v, err := m.numbers.parse(m.cells[column], t)
	if bytes.IndexByte(m.cells[column], ',') >= 0 {
		err = errText
	}
	if err != nil {
		return v, bad("line %d, column %d: %.40q %w", m.line, column+1, m.cells[column], err)
	}
	return v, nil
}

// set gives a cell its value, and its mirror image too if it has one.
func (m *market) set(g kernels.Grid, i, j int, v op.Scalar) {
	if g.Set(i, j, v); m.symmetry == "skew-symmetric" && i != j {
		g.Set(j, i, op.Sub.Apply(op.Int(g.Type, 0), v))
	} else if m.symmetry != "general" {
		g.Set(j, i, v)
	}
}

// entries sums those that are given twice, as SciPy does.
func (m *market) entries(g kernels.Grid, n int) error {
	clear(g.Bytes)
	for range n {
		at, err := m.integers(2, "an entry")
		if err != nil {
			return err
		}
		i, j, v := at[0]-1, at[1]-1, op.Int(g.Type, 1)
		if min(i, j) < 0 || i >= g.Rows || j >= g.Cols {
			return bad("line %d: row %d, column %d is outside the %v matrix; both count from 1", m.line, i+1, j+1, g.Shape)
		}
		if m.field != "pattern" {
			if v, err = m.value(2, g.Type); err != nil {
				return err
			}
		}
		m.set(g, i, j, op.Add.Apply(g.At(i, j), v))
	}
	return nil
}

func (m *market) columns(g kernels.Grid) error {
	column := len(m.cells)
	for j := 0; j < g.Cols && g.Rows > 0; j++ {
		from := map[string]int{"general": 0, "symmetric": j, "hermitian": j, "skew-symmetric": j + 1}[m.symmetry]
		if from > j {
			g.Set(j, j, op.Of(0.0))
		}
		for i := from; i < g.Rows; i, column = i+1, column+1 {
			if column == len(m.cells) {
				if _, err := m.integers(0, "a value"); err != nil {
					return err
				}
				column = 0
			}
			v, err := m.value(column, g.Type)
			if err != nil {
				return err
			}
			m.set(g, i, j, v)
		}
	}
	if column < len(m.cells) {
		return bad("line %d: there are more values than the size line says", m.line)
	}
	return nil
}

func writeMarket(w *writer) error {
	field := "integer"
	if w.Type.IsFloat() {
		field = "real"
	} else if w.Type == op.Uint64 {
		field = "unsigned-integer"
	}
	if _, err := fmt.Fprintf(w.out, "%%%%MatrixMarket matrix array %s general\n%d %d\n", field, w.Rows, w.Cols); err != nil || w.Cells() == 0 {
		return err
	}
	return w.cells(w.Cols, w.Rows, '\n', func(b []byte, j, i int) []byte { return appendNumber(b, w.At(i, j)) })
}
