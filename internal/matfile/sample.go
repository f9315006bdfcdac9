package matfile

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"unicode"
)

// A sample is the start of a table, as one separator parts it.
type sample struct {
	comma   byte
	rows    []sampledRow          // Empty rows and comments are not among them.
	comment comment               // The last one before the first row.
	has     [len(separators)]bool // Whether its lines have each of those.
}

// mayPartAt reports whether the sampled lines have one of the separators.
func (s *sample) mayPartAt(comma byte) bool {
	has := func(b byte) bool { return s.has[strings.IndexByte(separators, b)] }
	return has(comma) || comma == aligned && has('\t')
}

// A sample has about this much of a table.
const sampledRows, sampledCells = 1000, 20_000

// A sampledRow is one of the first records of a table.
type sampledRow struct {
	line, lastLine int // They differ if a quoted cell has a line break.
	width, used    int
	cells          []sampledCell // At most sampledCells of them.
	counts         [cellKinds]int
	quoted         bool

	misparted bool // A text of it has what may be the true separator.
	gapped    bool // It is one cell with spaces or commas, which look too much like another separator.
	oneNumber bool // It has several cells, but the line would also be one number.
	figures   bool // It would be numbers under some other separator. Only the first such row is marked.
	spaced    int  // The number of its parts, if only several spaces or a tab part them.
}

type cellKind uint8

const (
	emptyCell   cellKind = iota
	missingCell          // It is spelt out, as NA is.
	textCell
	plainCell   // A number.
	dressedCell // A number with a percent or currency sign, or a truth value. It may also be a name.
	cellKinds
)

// A sampledCell is what matters about a cell for finding the outline of its table.
type sampledCell struct {
	kind       cellKind
	mark       byte // The decimal mark that it proves, or 0.
	fraction   bool // It is a number with a point or a comma.
	likeNumber bool // It is a text that stands where a number was meant, such as <0.01.
	whole      int  // Its value if it is nothing but digits, or else -1.
}

func (c sampledCell) isNumber() bool { return c.kind == plainCell || c.kind == dressedCell }

func (row *sampledRow) texts() int   { return row.counts[textCell] }
func (row *sampledRow) numbers() int { return row.counts[plainCell] + row.counts[dressedCell] }

func (r *reader) sample(comma byte) (*sample, error) {
	record, err := r.records(comma)
	if err != nil {
		return nil, err
	}
	s := &sample{comma: comma}
	record.onComment = func(c comment) {
		if len(s.rows) == 0 {
			s.comment = comment{c.line, bytes.Clone(c.text)}
		}
	}
	p := numbers{dressed: true}
	cells, inHeadings := 0, true
	for len(s.rows) < sampledRows && (cells < sampledCells || len(s.rows) < 4) && record.nextRecord() {
		for i := range s.has {
			s.has[i] = s.has[i] || bytes.IndexByte(record.piece, separators[i]) >= 0
		}
		row := sampleRecord(record, &p, inHeadings)
		if record.failed == nil && !record.empty() {
			s.rows = append(s.rows, row)
			cells += record.width
			inHeadings = inHeadings && row.texts() > 0 && !row.figures
		}
	}
	// A quote that is never closed under this separator only lowers its score.
	return s, record.lines.err()
}

// sampleRecord reads a record to its end, and describes it. It is inHeadings if no row before it was surely data.
func sampleRecord(record *records, p *numbers, inHeadings bool) sampledRow {
	const longestPlausible = 64 // The bytes of a number that someone has formatted.
	start := record.piece
	if record.continues { // The start of a very long line must stand for all of it.
		start = bytes.Clone(start[:bytes.LastIndexAny(start, separators)+1])
	}
	row := sampledRow{line: record.line}
	for range sampledCells {
		cell, ok := record.nextCell()
		if !ok {
			break
		}
		row.add(cell, p)
	}
	_ = record.finishRecord() // The caller looks at record.failed.
	row.lastLine, row.quoted = record.number, record.quoted
	row.width, row.used = record.width, record.used
	row.gapped = row.gapped && row.width == 1 && !row.quoted
	if row.quoted {
		return row
	}
	line := trim(start)
	if row.width > 1 && len(line) <= longestPlausible {
		row.oneNumber = describeCell(line, p).isNumber()
	}
	if row.texts() > 0 {
		row.figures = inHeadings && areFigures(string(line))
		row.spaced = len(splitSpaced(string(line)))
	}
	return row
}

func (row *sampledRow) add(cell []byte, p *numbers) {
	described := describeCell(cell, p)
	if len(row.cells) == 0 {
		bare, _ := undress(string(cell))
		row.gapped = strings.ContainsAny(bare, " ,")
	}
	if described.kind == textCell && hasSeparator(cell) {
		row.misparted = true
	}
	row.cells = append(row.cells, described)
	row.counts[described.kind]++
}

// hasSeparator reports whether a text has a separator that prose does not explain.
func hasSeparator(text []byte) bool {
	return bytes.ContainsAny(text, ";|\t") || bytes.Count(text, []byte(",")) > bytes.Count(text, []byte(", "))
}

func describeCell(cell []byte, p *numbers) sampledCell {
	if described, ok := describeDecimal(cell); ok {
		return described
	}
	return describeAny(string(cell), p)
}

// describeDecimal is a quick way for a number as programs write it, such as 12, -0.5 or 1.5e+03.
// Without it, sampling a small table would take five times as long as reading it.
func describeDecimal(cell []byte) (_ sampledCell, ok bool) {
	unsigned := bytes.TrimPrefix(cell, []byte("-"))
	wholeDigits := leadingDigits(unsigned)
	rest, hasPoint := bytes.CutPrefix(unsigned[wholeDigits:], []byte("."))
	decimals := leadingDigits(rest)
	exponent := rest[decimals:]
	if wholeDigits == 0 || hasPoint && decimals == 0 || len(exponent) > 0 && !isExponent(exponent) {
		return sampledCell{}, false
	}
	described := sampledCell{kind: plainCell, fraction: hasPoint, whole: -1}
	mayPartThousands := wholeDigits <= 3 && unsigned[0] != '0' && decimals == 3 && len(exponent) == 0
	if hasPoint && !mayPartThousands {
		described.mark = '.'
	}
	if wholeDigits == len(cell) {
		described.whole = wholeOf(string(cell))
	}
	return described, true
}

// leadingDigits returns the number of digits with which a text begins.
func leadingDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// isExponent reports whether a text is such as e+03 or E-7.
func isExponent(text []byte) bool {
	if len(text) < 3 || text[0] != 'e' && text[0] != 'E' || text[1] != '+' && text[1] != '-' {
		return false
	}
	return leadingDigits(text[2:]) == len(text)-2
}

// wholeOf returns the value of a text that is nothing but digits, or else -1.
func wholeOf(text string) int {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return -1
	}
	return int(n)
}

func describeAny(text string, p *numbers) sampledCell {
	switch {
	case text == "":
		return sampledCell{kind: emptyCell, whole: -1}
	case isMissing(text):
		return sampledCell{kind: missingCell, whole: -1}
	}
	bare, _ := undress(text)
	mark, isNumber := p.shown(strings.ReplaceAll(bare, "\u2212", "-"))
	if !isNumber {
		_, err := parse[float64](&numbers{thousands: p.thousands}, []byte(bare))
		isNumber = !errors.Is(err, errText)
	}
	if !isNumber {
		return sampledCell{kind: textCell, whole: -1, likeNumber: isLikeNumber([]byte(text))}
	}
	described := sampledCell{kind: plainCell, mark: mark, fraction: strings.ContainsAny(bare, ".,"), whole: wholeOf(text)}
	if bare != text {
		described.kind = dressedCell
	}
	return described
}

// isLikeNumber reports whether a text has a digit before any letter, or is what a
// spreadsheet shows in place of a number.
func isLikeNumber(text []byte) bool {
	first := bytes.IndexFunc(text, func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) })
	return first >= 0 && isDigit(text[first]) || isSheetError(text) || isOverflow(text)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// splitSpaced returns the parts between tabs and runs of several spaces.
func splitSpaced(line string) (parts []string) {
	for part := range strings.SplitSeq(strings.ReplaceAll(line, "\t", "  "), "  ") {
		if name := strings.TrimSpace(part); name != "" {
			parts = append(parts, name)
		}
	}
	return parts
}

// areFigures reports whether a line is several numbers between any separators.
func areFigures(line string) bool {
	n := 0
	for cell := range strings.FieldsFuncSeq(line, func(c rune) bool { return strings.ContainsRune(separators, c) }) {
		if _, err := strconv.ParseFloat(cell, 64); err != nil {
			return false
		}
		n++
	}
	return n > 1
}
