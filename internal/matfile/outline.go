package matfile

import (
	"fmt"
	"slices"
)

// An outline says which of a table's first lines are titles, its header and its data.
type outline struct {
	start  int // The first line that may be a row, or 0 if that is not known.
	header int // The line of the names, or 0.
	named  int // The number of columns that the header shows to be there.

	lacksFirstName bool // The header starts with the name of the second column.
	rowNumbers     bool // The first column has no name, and holds whole numbers.
	rowNames       bool // The first column has no name, and holds texts.

	// A .meta file overrules both of these.
	objection error    // The reason to refuse the table.
	doubts    []string // The reasons to warn.
}

// A surveyor finds a table's outline from its sample.
type surveyor struct {
	outline
	dialect
	options     *TableOptions
	needsHeader bool   // The options say or imply that there is one.
	forFrame    bool   // The table need not have any numbers.
	isLabel     []bool // For each column, whether the data has texts in it.
}

func findOutline(d dialect, options *TableOptions, needsHeader, forFrame bool) outline {
	s := &surveyor{dialect: d, options: options, needsHeader: needsHeader, forFrame: forFrame}
	if len(s.rows) == 0 {
		s.refuseEmpty()
		return s.outline
	}
	first := s.findData()
	s.findLabels(s.rows[first:])
	if forFrame && s.comma == aligned && options.Separator == 0 && s.width > 1 && slices.Contains(s.isLabel, true) {
		s.doubt(`its lines are parted at spaces, which may belong to its texts; set the option separator to "," if they do, or to " " if not`)
	}
	switch {
	case options.Header == NoHeader:
		s.startWithoutHeader(0)
	case slices.Contains(s.isLabel, false):
		s.placeHeader(first)
	case needsHeader:
		s.forceHeader(0)
	case forFrame:
		s.forceHeader(0)
		s.doubtHeader(sampledRow{line: s.header})
	case options.choosesColumns():
		s.refuse("it has no column of numbers, so a header cannot be told from data; say whether it has one with the option header")
	default:
		s.refuse(`it has no numbers; a table of strings needs a .meta file with "valueType": "str"`)
	}
	return s.outline
}

func (s *surveyor) refuse(format string, args ...any) {
	if s.objection == nil {
		s.objection = bad(format, args...)
	}
}

func (l *outline) doubt(format string, args ...any) {
	l.doubts = append(l.doubts, fmt.Sprintf(format, args...))
}

func (s *surveyor) refuseEmpty() {
	switch {
	case s.options.SkipLines > 0:
		s.refuse("it is empty after the %d lines that are skipped", s.options.SkipLines)
	case s.comment.line > 0:
		s.refuse("it is empty but for comments")
	default:
		s.refuse("it is empty")
	}
}

// findData returns the position of the first row that cannot be a title or a header,
// or else of the first that has a number, or else the number of rows.
func (s *surveyor) findData() int {
	if i := slices.IndexFunc(s.rows, func(row sampledRow) bool { return !s.mayBeHeading(row) }); i >= 0 {
		return i
	}
	// The very first row is passed over, since names such as 25% count as numbers.
	for i := 1; i < len(s.rows); i++ {
		if s.rows[i].numbers() > 0 {
			return i
		}
	}
	if s.rows[0].numbers() > 0 {
		return 0
	}
	return len(s.rows)
}

// mayBeHeading reports whether a row has texts and no plain numbers, or starts with
// a text and is narrower than the table.
func (s *surveyor) mayBeHeading(row sampledRow) bool {
	if row.texts() == 0 || row.figures {
		return false
	}
	return row.counts[plainCell] == 0 || row.cells[0].kind == textCell && row.used < s.width
}

// findLabels marks the columns that start with a text and have more texts than
// numbers, and those that the options code by position.
func (s *surveyor) findLabels(data []sampledRow) {
	s.isLabel = make([]bool, min(s.width, sampledCells))
	for j := range s.isLabel {
		texts, numbers := 0, 0
		for i := range data {
			switch cell := data[i].cell(j); {
			case cell.isNumber():
				numbers++
			case cell.kind == textCell && (texts > 0 || numbers == 0):
				texts++
			}
		}
		s.isLabel[j] = texts > numbers || len(data) == 0
	}
	if s.forFrame { // Its first rows may look like headings. Only one of their texts is the header's.
		wide := slices.DeleteFunc(slices.Clone(s.rows), func(row sampledRow) bool { return row.used < min(s.width, 2) })
		for j := range s.isLabel {
			s.isLabel[j] = s.isLabel[j] || surplusOfTexts(wide, j) > 1
		}
	}
	for _, c := range s.options.Coded {
		if !c.byName && 0 <= c.position && c.position < len(s.isLabel) {
			s.isLabel[c.position] = true
		}
	}
}

// surplusOfTexts returns how many more texts than numbers some rows have in column j.
func surplusOfTexts(rows []sampledRow, j int) (surplus int) {
	for i := range rows {
		switch cell := rows[i].cell(j); {
		case cell.kind == textCell:
			surplus++
		case cell.isNumber():
			surplus--
		}
	}
	return surplus
}

// cell returns an empty cell for a column that the row lacks.
func (row *sampledRow) cell(j int) sampledCell {
	if j < len(row.cells) {
		return row.cells[j]
	}
	return sampledCell{kind: emptyCell, whole: -1}
}

// strayTexts counts a row's texts outside the columns of labels, and those of them
// that are words rather than spoilt numbers.
func (s *surveyor) strayTexts(row sampledRow) (texts, words int) {
	for j, cell := range row.cells {
		if cell.kind != textCell || j < len(s.isLabel) && s.isLabel[j] {
			continue
		}
		texts++
		if !cell.likeNumber {
			words++
		}
	}
	return texts, words
}

// placeHeader sorts out the rows before the one at position first, which is data.
func (s *surveyor) placeHeader(first int) {
	// A row of labels whose numbers are all missing is data too.
	for first > 0 && s.rows[first-1].width == s.width {
		if texts, _ := s.strayTexts(s.rows[first-1]); texts > 0 {
			break
		}
		first--
	}
	if h := s.findHeader(first); h >= 0 {
		s.takeHeader(h, first)
		return
	}
	if first > 0 {
		s.checkTitle(s.rows[first-1], s.rows[first:])
	}
	switch {
	case first > 0 && s.comma == aligned: // Its names have spaces, and cannot be told apart.
		s.startAfter(s.rows[first-1], s.rows[first:])
	case s.needsHeader:
		s.forceHeader(first)
	default:
		s.weighFirstRow(first)
	}
}

// startAfter has the data follow the last heading at once, so that an empty row there counts.
func (s *surveyor) startAfter(heading sampledRow, data []sampledRow) {
	s.start = heading.lastLine + 1
	s.doubtSpaces(data)
}

// startWithoutHeader has the data start with the row at position first.
func (s *surveyor) startWithoutHeader(first int) {
	s.start = s.rows[first].line
	if first == 0 && s.comment.line == 0 { // Nothing suggests that empty rows before it are mere spacing.
		s.start = s.options.SkipLines + 1
	}
	s.doubtSpaces(s.rows[first:])
}

// checkTitle refuses a last title that is more likely a header which does not fit the data.
func (s *surveyor) checkTitle(title sampledRow, data []sampledRow) {
	const mismatch = "line %d has %d names, but line %d has %d cells; if it is a title, pass over it with the option skipLines"
	switch {
	case s.comma == aligned && title.spaced > s.width:
		s.refuse(mismatch, title.line, title.spaced, data[0].line, s.width)
	case s.comma != aligned && title.used > 1:
		s.refuse(mismatch, title.line, title.used, data[0].line, s.width)
	case title.width == 1 && s.mayBeOneColumn(data):
		s.refuse("line %d is ambiguous: it may be %d cells under a title, or one number with a decimal comma or marks between thousands; "+
			`set the option separator to %q for the first, or to ";" for the second`, data[0].line, s.width, string(s.comma))
	}
}

// mayBeOneColumn reports whether what was taken for the separator may be a mark within numbers.
func (s *surveyor) mayBeOneColumn(data []sampledRow) bool {
	if s.options.Separator != 0 || s.width == 1 || len(data) == 0 {
		return false
	}
	return !slices.ContainsFunc(data, func(row sampledRow) bool { return row.width > 1 && !row.oneNumber })
}

func (s *surveyor) doubtSpaces(data []sampledRow) {
	if s.comma == aligned && s.mayBeOneColumn(data) {
		s.doubt(`line %d is read as %d cells, but its spaces may be marks between thousands; set the option separator to ";" if they are, or to " " if not`,
			data[0].line, s.width)
	}
}

func (s *surveyor) doubtHeader(row sampledRow) {
	s.doubt("line %d is read as the header, but may be data; say which with the option header", row.line)
}

func (s *surveyor) doubtLeftOut(rows ...sampledRow) {
	s.doubt("%v is left out, since it is neither the header nor numbers; if a title stands above the header, pass over it with the option skipLines",
		lineTally{first: rows[0].line, count: len(rows)})
}
