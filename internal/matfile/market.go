package matfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A market is the state of reading a Matrix Market file.
type market struct {
	*records
	numbers                 numbers
	layout, field, symmetry string
	entries                 int // The number that a coordinate file promises.

	// The format needs to look one word ahead, to pass over blank lines.
	word    []byte
	hasWord bool
}

func readMarket(r *reader) error {
	records, err := r.records(aligned)
	if err != nil {
		return err
	}
	m := market{records: records, numbers: numbers{mark: '.'}}
	if err := m.banner(); err != nil {
		return err
	}
	sizes, err := m.integers(map[string]int{"array": 2, "coordinate": 3}[m.layout], "the size")
	if err := cmp.Or(m.finishRecord(), err); err != nil {
		return err
	}
	shape := Shape{Rows: sizes[0], Cols: sizes[1]}
	if m.symmetry != "general" && shape.Rows != shape.Cols {
		return bad("line %d: a %v matrix cannot be %s", m.line, shape, m.symmetry)
	}
	if err := r.checkShape(shape); err != nil {
		return err
	}
	m.entries = sizes[2]
	t := cmp.Or(r.Type, map[string]Type{"integer": Int64, "unsigned-integer": Uint64}[m.field], Float64)
	return r.build(t, shape, func(g Grid) error {
		err := t.info().parseMarket(&m, g)
		if err == nil && m.nextWordedLine() {
			err = bad("line %d: there are more entries than the size line says", m.line)
		}
		return cmp.Or(m.finishRecord(), err, m.err())
	})
}

func (m *market) banner() error {
	for m.nextLine() {
		if len(trim(m.piece)) > 0 {
			break
		}
	}
	words := strings.Fields(strings.ToLower(string(bytes.TrimLeft(trim(m.piece), "%"))))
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

func (m *market) nextWord() { m.word, m.hasWord = m.nextCell() }

// nextWordedLine goes to the first word of the next line that has one.
func (m *market) nextWordedLine() bool {
	for m.nextRecord() {
		m.nextWord()
		if m.hasWord {
			return true
		}
	}
	return false
}

// integers goes to the next line, and reads the n counts with which it starts.
func (m *market) integers(n int, what string) (list [3]int, err error) {
	if !m.nextWordedLine() {
		return list, cmp.Or(m.err(), bad("it ends at line %d, where %s should follow", m.number, what))
	}
	for i := range n {
		if !m.hasWord {
			return list, bad("line %d: %s needs %d whole numbers", m.line, what, n)
		}
		list[i], err = strconv.Atoi(string(m.word))
		if err != nil || list[i] < 0 || m.overlong {
			return list, bad("line %d, column %d: %.40q is not a count", m.line, i+1, m.word)
		}
		m.nextWord()
	}
	return list, nil
}

// A marketCells is a market whose cells go into a grid of type T.
type marketCells[T number] struct {
	*market
	grid           Grid
	mirrored, skew bool
}

func (loopsOf[T]) parseMarket(m *market, g Grid) error {
	typed := marketCells[T]{m, g, m.symmetry != "general", m.symmetry == "skew-symmetric"}
	if m.layout == "array" {
		return typed.readColumns()
	}
	return typed.readEntries()
}

// value reads a word as a number.
func (m *marketCells[T]) value() (T, error) {
	if !m.hasWord {
		return 0, bad("line %d: the value is missing", m.line)
	}
	v, err := parseLatest[T](m.records, &m.numbers, m.word)
	if bytes.IndexByte(m.word, ',') >= 0 {
		err = errText
	}
	if err != nil {
		return v, faultAt(m.line, m.width-1, m.word, err).explain()
	}
	m.nextWord()
	return v, nil
}

// set gives a cell its value, and its mirror image too if it has one.
func (m *marketCells[T]) set(i, j int, v T) {
	*cellAt[T](&m.grid, i, j) = v
	switch {
	case m.skew && i != j:
		*cellAt[T](&m.grid, j, i) = 0 - v // Unlike -v, this leaves 0 without a sign.
	case m.mirrored:
		*cellAt[T](&m.grid, j, i) = v
	}
}

// readEntries sums those that are given twice, as SciPy does.
func (m *marketCells[T]) readEntries() error {
	clear(m.grid.Bytes)
	for range m.entries {
		at, err := m.integers(2, "an entry")
		if err != nil {
			return err
		}
		i, j := at[0]-1, at[1]-1
		if min(i, j) < 0 || i >= m.grid.Rows || j >= m.grid.Cols {
			return bad("line %d: row %d, column %d is outside the %v matrix; both count from 1", m.line, i+1, j+1, m.grid.Shape)
		}
		v := T(1)
		if m.field != "pattern" {
			if v, err = m.value(); err != nil {
				return err
			}
		}
		m.set(i, j, *cellAt[T](&m.grid, i, j)+v)
	}
	return nil
}

// readColumns reads the values column by column, however they are spread over lines.
// A mirrored matrix gives only its lower triangle, and a skew one omits the diagonal.
func (m *marketCells[T]) readColumns() error {
	m.hasWord = false // Whatever follows the size on its line is not a value.
	for j := 0; j < m.grid.Cols && m.grid.Rows > 0; j++ {
		from := 0
		if m.skew {
			m.set(j, j, 0)
			from = j + 1
		} else if m.mirrored {
			from = j
		}
		for i := from; i < m.grid.Rows; i++ {
			if !m.hasWord {
				if _, err := m.integers(0, "a value"); err != nil {
					return err
				}
			}
			v, err := m.value()
			if err != nil {
				return err
			}
			m.set(i, j, v)
		}
	}
	if m.hasWord {
		return bad("line %d: there are more values than the size line says", m.line)
	}
	return nil
}

func writeMarket(w *writer) error {
	field := "integer"
	if w.Type.info().isFloat() {
		field = "real"
	} else if w.Type == Uint64 {
		field = "unsigned-integer"
	}
	_, err := fmt.Fprintf(w.out, "%%%%MatrixMarket matrix array %s general\n%d %d\n", field, w.Rows, w.Cols)
	if err != nil || w.cells() == 0 {
		return err
	}
	return w.lendAtOnce(func(g Grid) error {
		if g.Rows < w.Rows {
			return bad("this format lists the cells by columns, and so needs the whole %v matrix in memory", w.Shape)
		}
		format := g.Formatter(shortest)
		return w.writeLines(w.Cols, w.Rows, '\n', func(b []byte, j, i int) []byte { return format(b, i, j) })
	})
}
