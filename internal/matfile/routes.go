package matfile

import (
	"slices"
	"strconv"
)

// A store converts the cell that a record has just given, and puts it into a grid.
// Parsing a table knows nothing else of types or grids, so each column may have its own.
type store func(record *records, cell []byte, row, col int) error

// A route says where the cells of one of the file's columns go. The zero value drops them.
type route struct {
	store store
	col   int
}

// A selection is the columns of a table that are read.
type selection struct {
	chosen []int    // Their positions in the file. It is nil if all are read, as numbers.
	coders []*coder // For each of chosen, nil unless it is coded.
	room   *textRoom
}

func (s *selection) hasCodes() bool {
	return slices.ContainsFunc(s.coders, func(c *coder) bool { return c != nil })
}

// selectColumns resolves the options. Without any it makes no lists, which for a very
// wide table would take more memory than the matrix.
func (t *table) selectColumns() error {
	const bytesPerColumn = 128
	dropsFirst := t.Table.DropRowNumbers && (t.rowNumbers || t.rowNames) && len(t.Table.Columns) == 0
	if !t.Table.choosesColumns() && !dropsFirst && !t.forFrame {
		return nil
	}
	if err := t.host.afford(t.width, bytesPerColumn); err != nil {
		return err
	}
	chosen, coded, err := t.Table.choose(t.allNames, t.width)
	if err != nil {
		return err
	}
	t.room = t.host.roomForTexts()
	for k, j := range chosen {
		if j == 0 && dropsFirst && !coded[k] {
			continue
		}
		var c *coder
		if coded[k] {
			c = t.newCoder(t.room, t.forFrame)
		}
		if coded[k] || len(t.Table.Columns) > 0 { // A column that was asked for stays, even if it proves empty.
			t.cols = max(t.cols, j+1)
		}
		t.chosen = append(t.chosen, j)
		t.coders = append(t.coders, c)
	}
	if len(t.chosen) == 0 && t.width > 0 {
		return bad("the options leave out every column")
	}
	return nil
}

// numberColumns returns, for each of the first n columns, whether it is read as numbers.
func (s *selection) numberColumns(n int) []bool {
	isRead := slices.Repeat([]bool{s.chosen == nil}, n)
	for k, j := range s.chosen {
		if j < n {
			isRead[j] = s.coders[k] == nil
		}
	}
	return isRead
}

// countChosen returns how many of the file's first n columns are read.
func (s *selection) countChosen(n int) (count int) {
	if s.chosen == nil {
		return n
	}
	for _, j := range s.chosen {
		if j < n {
			count++
		}
	}
	return count
}

// routeInto sends all the chosen columns to one band, of a table of the given height. The cells of other rows are only checked.
func (t *table) routeInto(b band, height int) {
	t.storeAll = t.storeInto(b.Grid)
	if b.Rows < height {
		keep, check := t.storeAll, t.storeInto(Grid{})
		t.storeAll = func(record *records, cell []byte, row, col int) error {
			if row < b.top || row >= b.top+b.Rows {
				return check(record, cell, row, col)
			}
			return keep(record, cell, row-b.top, col)
		}
	}
	if t.chosen == nil {
		return
	}
	t.routes = make([]route, t.width)
	for k, j := range t.chosen {
		t.routes[j] = route{t.storeAll, k}
		if c := t.coders[k]; c != nil {
			t.routes[j].store = c.store(t.storeAll)
		}
	}
}

// storeInto returns a store that only checks the cells if g has no memory.
func (t *table) storeInto(g Grid) store {
	if t.isText() {
		return t.stringStore(g)
	}
	return t.Type.info().numberStore(&t.numbers, g)
}

func (loopsOf[T]) numberStore(p *numbers, g Grid) store {
	return func(record *records, cell []byte, row, col int) error {
		v, err := parseLatest[T](record, p, cell)
		if g.Bytes != nil {
			*cellAt[T](&g, row, col) = v
		}
		return err
	}
}

// store passes the code of each text on to a store of numbers. An empty cell is
// missing. NA and the like are texts, since they may be a country or a category.
func (c *coder) store(numbers store) store {
	var digits []byte
	return func(record *records, cell []byte, row, col int) error {
		if len(cell) == 0 {
			return numbers(record, cell, row, col)
		}
		if record.overlong {
			return errTooLong
		}
		code, err := c.code(cell)
		if err != nil {
			return err
		}
		digits = strconv.AppendInt(digits[:0], int64(code), 10)
		return numbers(record, digits, row, col)
	}
}
