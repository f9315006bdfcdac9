package matfile

import (
	"bytes"
	"fmt"
)

// A lineTally counts lines of one sort, so that one warning can stand for them all.
type lineTally struct{ first, count int }

func (l *lineTally) add(other lineTally) {
	if l.count == 0 {
		l.first = other.first
	}
	l.count += other.count
}

// String returns the subject of a sentence.
func (l lineTally) String() string {
	if l.count == 1 {
		return fmt.Sprintf("line %d", l.first)
	}
	return fmt.Sprintf("line %d (and %d more like it)", l.first, l.count-1)
}

// suspects is the lines of a table that may not mean what they were read as.
type suspects struct {
	comments    lineTally // They have the shape of a row.
	emptyRows   lineTally // Data follows them.
	lastEmpty   lineTally // No data has followed them yet.
	totalLine   int       // The latest row that is labelled as a total.
	lastLine    int       // The latest row that is not empty.
	guessedLine int       // The first whose point may be a mark between thousands.
}

func (t *table) noteComment(c comment) {
	if c.line > t.header && c.mayBeRow(t) {
		t.suspects.comments.add(lineTally{c.line, 1})
	}
}

// noteEmpty is told of an empty record that is left out. A blank line is only spacing
// in a table of several columns, whose empty rows have separators.
func (t *table) noteEmpty(record *records) {
	if record.width > 1 || t.width == 1 {
		t.suspects.lastEmpty.add(lineTally{record.line, 1})
	}
}

// noteData is told of each row that is not empty, once it has been parsed.
func (t *table) noteData(line int) {
	s := &t.suspects
	s.lastLine = line
	if s.lastEmpty.count > 0 {
		s.emptyRows.add(s.lastEmpty)
		s.lastEmpty = lineTally{}
	}
	if s.guessedLine == 0 && t.numbers.guessed != "" {
		s.guessedLine = line
	}
}

// noteLabel is told of the first cell of each row, if that may be a text.
func (t *table) noteLabel(line int, cell []byte) {
	for _, label := range [...]string{"total", "totals", "grand total", "sum"} {
		if bytes.EqualFold(cell, []byte(label)) {
			t.suspects.totalLine = line
		}
	}
}

// doubtsPoint reports whether a point that was read as a decimal mark may be a mark between thousands.
func (t *table) doubtsPoint() bool {
	// Those who part cells by commas or spaces do not write a point between thousands.
	usesPoints := t.width > 1 && (t.comma == ',' || t.comma == aligned)
	return t.suspects.guessedLine > 0 && !usesPoints && t.meta == nil
}

// tellDoubts warns of all that was guessed in a table that has been read. A .meta file
// that agrees with the table has settled those guesses.
func (t *table) tellDoubts() {
	if t.Doubt == nil || t.meta != nil {
		return
	}
	if t.rowNumbers && len(t.Table.Columns) == 0 && t.numberColumns(1)[0] {
		t.doubt("the first column has no name in line %d, and seems to number the rows; leave it out with the option dropRowNumbers", t.header)
	}
	s := &t.suspects
	if s.comments.count > 0 {
		t.doubt("%v is left out as a comment, but has the shape of a row; if it is one, put its first cell in quotes", s.comments)
	}
	if s.emptyRows.count > 0 {
		t.doubt("%v is an empty row and is left out, so later rows move up; keep it as nan with the option keepEmptyRows", s.emptyRows)
	}
	if s.totalLine > 0 && s.totalLine == s.lastLine {
		t.doubt("line %d is read as data, but seems to be a total; if it is, drop the last row of the matrix", s.totalLine)
	}
	if t.doubtsPoint() {
		t.doubt("line %d: the point in %q is read as a decimal mark, but may be a mark between thousands; if it is, save the table without such marks",
			s.guessedLine, t.numbers.guessed)
	}
	for _, message := range t.doubts {
		t.Doubt(t.file.Name() + ": " + message)
	}
}
