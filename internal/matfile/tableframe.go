package matfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A frameTable is a table that is read as a frame. Each chosen column is one of three sorts:
// strings, numbers of a type that the .meta file declares, or a guess. A guess that meets a
// text is read again as strings, in one more pass for all such columns.
type frameTable struct {
	*table
	newColumn ColumnMaker
	columns   []FrameColumn // For each of chosen.
	guesses   []*guess      // Likewise, nil unless it is one.
}

func (r frameReader) readTableFrame() (Frame, error) {
	shard := r.forShard()
	t := &frameTable{newColumn: shard.newColumn}
	if shard.attemptInParts(t.read) {
		frame := t.finish()
		return frame, r.joinStrings(shard, frame)
	}
	t = &frameTable{newColumn: r.newColumn}
	if err := t.read(newTable(r.reader)); err != nil {
		return Frame{}, err
	}
	return t.finish(), nil
}

func (t *frameTable) read(from *table) error {
	t.table = from
	t.forFrame = true
	if err := t.followMeta(); err != nil {
		return err
	}
	sampled, height, err := t.layOut()
	if err != nil {
		return err
	}
	t.findStrings(sampled)
	t.numbers.mark = t.findMark(sampled)
	if t.split != nil {
		height = t.host.rowsToKeep(height).rows()
	}
	switch err := t.makeColumns(height); {
	case err != nil || height == 0 || t.width == 0:
		return err
	case t.split != nil:
		return t.parseOwnRows(height)
	default:
		return t.parseColumns(height)
	}
}

// finish returns the frame that has been read, and gives its warnings.
func (t *frameTable) finish() Frame {
	frame := Frame{Rows: t.usedRows, Columns: t.columns[:t.countChosen(t.cols)]}
	if t.meta != nil {
		frame = Frame{Rows: t.meta.NumRows, Columns: t.columns}
	}
	if t.split != nil {
		frame.Shards = t.split.shards
		t.finishColumns(frame.Columns, t.rows)
	} else {
		t.finishColumns(frame.Columns, frame.Rows)
	}
	t.tellDoubts()
	return frame
}

// followMeta checks the .meta file. If that declares strings, the table is read verbatim
// unless it has more than its rows, such as a header, and has numbers to tell those by.
func (t *frameTable) followMeta() (err error) {
	m := t.meta
	if m == nil {
		return nil
	}
	if m.Schema != nil {
		if err := m.checkFields(); err != nil {
			return err
		}
	}
	textColumns := 0
	for j := range m.Schema {
		if m.typeOfColumn(j) == textType {
			textColumns++
		}
	}
	m.verbatim = textColumns > 0
	if m.verbatim && textColumns < m.NumCols {
		m.verbatim, err = t.hasOnlyRows()
	}
	return err
}

// hasOnlyRows reports whether the table starts with a row of the width that its .meta file
// gives, and has just as many records as that says, but for blank lines at the end.
func (t *frameTable) hasOnlyRows() (bool, error) {
	if t.needsHeader() {
		return false, nil
	}
	record, err := t.records(cmp.Or(byte(t.Table.Separator), t.comma))
	if err != nil {
		return false, err
	}
	if !record.nextRecord() || record.finishRecord() != nil || record.width != t.meta.NumCols {
		return false, record.lines.err()
	}
	if t.split != nil { // The attempt fails if it has not.
		return true, nil
	}
	seen, upToLastFilled := 1, 1
	for record.nextRecord() {
		seen++
		if len(record.piece) > 0 {
			upToLastFilled = seen
		}
		if !record.continues && bytes.IndexByte(record.piece, '"') < 0 { // It ends with its line, so it need not be cut.
			record.hasMore = false
		}
	}
	return record.failed == nil && upToLastFilled == t.meta.NumRows, record.lines.err()
}

// findStrings gives a coder to each column that is declared as strings, or whose first
// rows have more texts than numbers.
func (t *frameTable) findStrings(sampled []sampledRow) {
	data := slices.DeleteFunc(slices.Clone(sampled), func(row sampledRow) bool { return row.line < t.start })
	for k, j := range t.chosen {
		declared := t.meta.typeOfColumn(j)
		if t.coders[k] == nil && (declared == textType || declared == "" && surplusOfTexts(data, j) > 0) {
			t.coders[k] = t.newCoder(t.room, true)
		}
	}
}

// makeColumns makes the chosen columns, and routes their cells.
func (t *frameTable) makeColumns(height int) error {
	if err := t.host.afford(len(t.chosen), BytesPerColumn+height*Int64.size()); err != nil && t.meta == nil {
		// The table is more likely to be ragged than so large.
		t.routes = make([]route, t.width)
		return cmp.Or(t.parseRows(height), err)
	}
	if err := t.host.afford(len(t.chosen), BytesPerColumn); err != nil {
		return err
	}
	t.routes = make([]route, t.width)
	t.guesses = make([]*guess, len(t.chosen))
	for k, j := range t.chosen {
		var declared Type
		if t.coders[k] == nil {
			declared = typeInMeta(t.meta.typeOfColumn(j))
		}
		cells, err := t.newColumn(cmp.Or(declared, Int64), height)
		if err != nil {
			return err
		}
		t.columns = append(t.columns, FrameColumn{Grid: cells, Label: t.label(j)})
		switch {
		case t.coders[k] != nil:
			t.routes[j].store = t.textStore(k)
		case declared != 0:
			t.routes[j].store = trimming(declared.info().numberStore(&t.numbers, cells))
		default:
			t.guesses[k] = newGuess(&t.numbers, cells, j)
			t.routes[j].store = t.guesses[k].store
		}
	}
	return nil
}

// label prefers the schema's label for a column to the header's.
func (t *frameTable) label(j int) string {
	switch {
	case t.meta != nil && j < len(t.meta.Schema) && t.meta.Schema[j].Label != "":
		return t.meta.Schema[j].Label
	case j < len(t.allNames):
		return t.allNames[j]
	default:
		return ""
	}
}

// trimming lets a store of numbers take the cells of a table that is read verbatim.
func trimming(numbers store) store {
	return func(record *records, cell []byte, row, col int) error { return numbers(record, trim(cell), row, col) }
}

// textStore puts the code of each text, the empty one too, into the chosen column k.
func (t *frameTable) textStore(k int) store {
	c, codes := t.coders[k], cellsOf[int64](t.columns[k].Bytes)
	return func(record *records, cell []byte, row, _ int) error {
		if record.overlong {
			return errTooLong
		}
		code, err := c.code(t.meta.unescaped(record.untrimmed(cell)))
		codes[row] = int64(code)
		return err
	}
}

func (t *frameTable) parseColumns(height int) error {
	again := *t.table
	if err := t.parseRows(height); err != nil {
		return err
	}
	again.routes = make([]route, t.width)
	again.warned = t.warned
	var mixed []*guess
	needed := false
	for k, g := range t.guesses {
		if g == nil || g.text.err == nil {
			continue
		}
		if g.hasNumbers {
			mixed = append(mixed, g)
		}
		t.guesses[k] = nil
		t.coders[k] = t.newCoder(t.room, true)
		again.routes[g.position].store = t.textStore(k)
		needed = true
	}
	if !needed {
		return nil
	}
	t.doubtGuesses(mixed, func(g *guess) cellFault { return g.text }, "is not a number, so its column is read as strings")
	return again.parseRows(height)
}

// finishColumns gives the first rows of each column their final type and cells.
func (t *frameTable) finishColumns(columns []FrameColumn, rows int) {
	var altered []*guess
	for k := range columns {
		column := &columns[k]
		column.IsText = t.coders[k] != nil
		if g := t.guesses[k]; g != nil {
			column.Type = g.finish(rows)
			if g.altered.err != nil {
				altered = append(altered, g)
			}
		}
	}
	t.doubtGuesses(altered, func(g *guess) cellFault { return g.altered }, "is read as a number, and loses digits")
}

// doubtGuesses gives one warning for some columns, which shows a cell of the first.
func (t *frameTable) doubtGuesses(guesses []*guess, cellOf func(*guess) cellFault, outcome string) {
	if len(guesses) == 0 || t.Doubt == nil {
		return
	}
	const mostNamed = 50
	var columns []string
	for _, g := range guesses[:min(len(guesses), mostNamed)] {
		column := At(g.position)
		if g.position < len(t.allNames) && t.allNames[g.position] != "" {
			column = Named(t.allNames[g.position])
		}
		columns = append(columns, column.String())
	}
	cell := cellOf(guesses[0])
	t.Doubt(fmt.Sprintf("%s: line %d, column %d: %.40q %s; if strings are meant, name %s in the option strings",
		t.file.Name(), cell.line, cell.col+1, cell.start, outcome, strings.Join(columns, ", ")))
}
