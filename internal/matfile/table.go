package matfile

import (
	"cmp"
	"errors"
	"math"
)

// A table is the state of reading CSV or TSV. One pass counts the rows, so that
// the second can parse straight into the matrix.
type table struct {
	*reader
	outline
	selection
	comma       byte
	width       int      // The number of the file's columns.
	allNames    []string // Their names, or nil.
	lastComment comment  // Of those before the first row. It may be the header.
	numbers     numbers
	literal     bool   // Every line is a row, as in DAPHNE.
	forFrame    bool   // Any column may be of strings.
	split       *split // It is nil unless each rank parses only its own lines.

	storeAll store   // It takes every column if there are no routes.
	routes   []route // By the position in the file.

	rows             int // The number that have been parsed.
	usedRows         int // Those up to the last that is not empty.
	cols             int // The file's columns up to the last that has a name or a value.
	shortest, atLine int // The width and the line of the narrowest row.
	warned           bool
	suspects         suspects

	// gap is the leftmost empty cell that an integer matrix could not hold. It does
	// no harm if its whole column proves to be empty, and is dropped.
	gap cellFault
}

func newTable(r *reader) *table {
	r.Type = cmp.Or(r.Type, Float64)
	r.passes = 2
	return &table{reader: r, comma: r.comma, numbers: numbers{dressed: true}, shortest: math.MaxInt}
}

func readTable(r *reader) error {
	var t *table
	read := func(attempt *table) error {
		t = attempt
		return t.readMatrix()
	}
	if !r.attemptInParts(read) {
		if err := read(newTable(r)); err != nil {
			return err
		}
	}
	if r.meta == nil {
		r.filled = Shape{t.usedRows, t.countChosen(t.cols)}
	}
	t.setLabels(r.filled.Cols)
	t.tellDoubts()
	return nil
}

func (t *table) readMatrix() error {
	shape, err := t.measure()
	switch {
	case err != nil:
		return err
	case shape.cells() == 0 && t.meta != nil:
		return t.build(t.Type, shape, nil)
	case t.split == nil:
		return t.buildRows(t.Type, shape, func(b band) error { return t.fill(b, shape.Rows) })
	}
	if t.hasCodes() {
		if err := t.learnCodes(shape); err != nil {
			return err
		}
	}
	if err := t.buildRows(t.Type, shape, func(b band) error { return t.fill(band{Grid: b.Grid}, b.Rows) }); err != nil {
		return err
	}
	return t.joinParts()
}

// measure finds all that parsing needs to know, and returns a shape that holds the chosen columns.
func (t *table) measure() (shape Shape, err error) {
	sampled, rows, err := t.layOut()
	if err != nil {
		return shape, err
	}
	shape = Shape{rows, t.countChosen(t.width)}
	t.numbers.mark = t.findMark(sampled)
	if t.meta != nil {
		return shape, t.checkSchema(t.numberColumns(len(t.meta.Schema)))
	}
	if err := t.host.affordRows(shape, t.Type); err != nil {
		// The table is more likely to be ragged than so large.
		return shape, cmp.Or(t.fill(band{Grid: Grid{Shape: shape}}, shape.Rows), err)
	}
	return shape, nil
}

// layOut finds the outline, the names and the chosen columns. Its results are those of survey.
func (t *table) layOut() (sampled []sampledRow, rows int, err error) {
	if t.meta == nil || min(t.meta.NumRows, t.meta.NumCols) > 0 {
		if sampled, rows, err = t.survey(); err != nil {
			return nil, 0, err
		}
	}
	if t.meta != nil {
		rows, t.width = t.meta.NumRows, t.meta.NumCols
	}
	if t.allNames, err = t.readNames(); err != nil {
		return nil, 0, err
	}
	if len(t.allNames) > 1 && t.allNames[0] == "Unnamed: 0" { // So pandas names row numbers that it has read and saves again.
		t.rowNumbers = true
	}
	t.cols = t.named
	return sampled, rows, t.selectColumns()
}

// survey finds the separator and the outline. It returns the first rows, and the most
// rows of data that there can be.
func (t *table) survey() (sampled []sampledRow, rows int, err error) {
	if t.meta.isVerbatim() {
		t.outlineStrings()
	} else {
		d, err := t.sniff()
		if err != nil {
			return nil, 0, err
		}
		sampled = d.rows
		t.comma, t.width, t.lastComment = d.comma, d.width, d.comment
		t.outline = findOutline(d, &t.Table, t.needsHeader(), t.forFrame)
	}
	if t.meta == nil && t.objection != nil {
		return nil, 0, t.objection
	}
	rows, lines, err := t.countRows()
	switch {
	case err != nil || t.meta == nil:
	case lines < t.meta.NumRows:
		err = t.tooFewRows(rows)
	case t.meta.isVerbatim() || rows < t.meta.NumRows || t.start == 0:
		// What looked like a title or an empty line must be a row after all.
		t.literal = true
		if !t.needsHeader() {
			t.outline = outline{}
		}
	}
	return sampled, rows, err
}

// needsHeader reports whether the options say or imply that there is a header.
func (r *reader) needsHeader() bool {
	if r.Table.Header == DetectHeader {
		return r.Table.usesNames() && r.meta.labels() == nil
	}
	return r.Table.Header == HasHeader
}

// findMark returns the first decimal mark that a number proves, or 0.
func (t *table) findMark(sampled []sampledRow) byte {
	isRead := t.numberColumns(min(t.width, sampledCells))
	for _, row := range sampled {
		for j, cell := range row.cells[:min(len(row.cells), len(isRead))] {
			if cell.mark != 0 && isRead[j] && row.line >= t.start {
				return cell.mark
			}
		}
	}
	return 0
}

// countRows returns the number of lines that may be rows, and that of all lines.
func (t *table) countRows() (rows, total int, err error) {
	if t.split != nil {
		rows, err = t.splitRows()
		return rows, rows, err
	}
	lines, err := t.lines()
	if err != nil {
		return 0, 0, err
	}
	nothing := t.nothing()
	empty := 0 // The rows to keep, if data follows them.
	for lines.nextLine() {
		switch {
		case lines.number < t.start || isComment(lines.piece):
		case !lines.consistsOf(nothing):
			rows += empty + 1
			empty = 0
		case t.Table.KeepEmptyRows:
			empty++
		}
	}
	return rows, lines.number, lines.err()
}

// nothing returns the characters that an empty row may have.
func (t *table) nothing() string { return " \t\x1a" + string(t.comma) }

func (t *table) tooFewRows(n int) error {
	return bad("it has %d rows, but its .meta file says %d", n, t.meta.NumRows)
}

// fill parses at most height rows, and keeps those of a band. If that has no memory, it only looks for faults.
func (t *table) fill(b band, height int) error {
	t.routeInto(b, height)
	return t.parseRows(height)
}

// parseRows sends the cells of at most height rows along their routes.
func (t *table) parseRows(height int) error {
	lines, err := t.ownLines()
	if err != nil {
		return err
	}
	record := t.recordsIn(lines, t.comma)
	record.onComment = t.noteComment
	keepsEmpty := t.literal || t.Table.KeepEmptyRows
	for record.nextRecord() {
		if record.line < t.start {
			continue
		}
		full := t.rows == height
		var faults rowFaults
		if !full {
			t.parseCells(record, &faults, false)
		}
		switch {
		case record.finishRecord() != nil:
			return record.err()
		case record.empty() && (!keepsEmpty || full):
			t.noteEmpty(record)
		case full:
			return t.tooManyRows(record.line)
		default:
			if err := t.finishRow(record, &faults); err != nil {
				return err
			}
		}
	}
	if err := record.err(); err != nil {
		return err
	}
	if t.meta != nil && t.rows < height {
		return t.tooFewRows(t.rows)
	}
	return nil
}

// finishRow checks and counts a row whose cells have been parsed.
func (t *table) finishRow(record *records, faults *rowFaults) error {
	if !record.empty() {
		if err := t.checkWidth(record); err != nil {
			return err
		}
		t.noteData(record.line)
		t.usedRows = t.rows + 1
	}
	if record.width < t.width {
		t.parseCells(record, faults, true)
	}
	if err := t.report(faults); err != nil {
		return err
	}
	t.rows++
	return nil
}

func (t *table) tooManyRows(line int) error {
	if t.meta == nil {
		return errors.New("it changed while it was read")
	}
	return t.disagree("its .meta file says %d rows, so line %d and those after it are left out", t.rows, line)
}

// parseCells parses the rest of a record as the next row, up to the first fatal
// fault. With pad, it goes on past the record's end as if with empty cells.
func (t *table) parseCells(record *records, faults *rowFaults, pad bool) {
	for j := record.width; j < t.width && faults.fatal.err == nil; j++ {
		cell, ok := record.nextCell()
		if !ok && !pad {
			return
		}
		to := route{t.storeAll, j}
		if t.routes != nil {
			to = t.routes[j]
			if j == 0 {
				t.noteLabel(record.line, cell)
			}
		}
		if to.store == nil {
			continue
		}
		err := to.store(record, cell, t.rows, to.col)
		if err == nil {
			continue
		}
		fault := faultAt(record.line, j, cell, err)
		// An empty cell is NaN, which only a float can hold.
		if !t.mayReadAsNaN(err) || to.store(record, nil, t.rows, to.col) != nil {
			faults.fatal = fault
			return
		}
		if faults.readAsNaN.err == nil {
			faults.readAsNaN = fault
		}
	}
}
