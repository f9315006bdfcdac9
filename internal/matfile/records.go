package matfile

import (
	"bytes"
	"slices"
)

// aligned stands for any run of spaces and tabs between cells.
const aligned = ' '

// records is the rows of a table, cut into cells.
type records struct {
	*lines
	comma    byte
	verbatim bool // for strings: nothing is trimmed, and nothing is a comment

	line   int // on which the record starts
	cells  [][]byte
	quoted bool
	text   []byte // of the cells, if some were quoted
	failed error
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

func trim(b []byte) []byte {
	if n := len(b); n > 0 && b[0]-'!' < 94 && b[n-1]-'!' < 94 {
		return b
	}
	return bytes.Trim(b, " \t\u00a0\ufeff\x1a")
}

func isComment(line []byte) bool {
	line = trim(line)
	return len(line) > 0 && (line[0] == '#' && !bytes.HasPrefix(line, []byte("#N")) && !isSheetError(line) ||
		line[0] == '%' || bytes.HasPrefix(line, []byte("//")))
}

// isSheetError reports whether a line starts with a cell like #DIV/0!, which is
// not a comment.
func isSheetError(line []byte) bool {
	return slices.ContainsFunc([]string{"#DIV/0!", "#VALUE!", "#REF!"}, func(s string) bool { return bytes.HasPrefix(line, []byte(s)) })
}

func (r *records) scan() bool {
	for r.failed == nil && r.Scan() {
		line := r.Bytes()
		if !r.verbatim && isComment(line) {
			continue
		}
		r.line, r.cells, r.quoted = r.number, r.cells[:0], bytes.IndexByte(line, '"') >= 0
		if r.quoted {
			r.cutQuoted(line)
		} else {
			r.cut(line)
		}
		return r.failed == nil
	}
	return false
}

func (r *records) err() error {
	if err := r.lines.err(); err != nil {
		return err
	}
	return r.failed
}

func (r *records) add(cell []byte) {
	if !r.verbatim {
		cell = trim(cell)
	}
	if r.comma != aligned || len(cell) > 0 {
		r.cells = append(r.cells, cell)
	}
}

func (r *records) separates(b byte) bool { return b == r.comma || r.comma == aligned && b == '\t' }

func (r *records) cut(line []byte) {
	start := 0
	for i, b := range line {
		if r.separates(b) {
			r.add(line[start:i])
			start = i + 1
		}
	}
	r.add(line[start:])
}

// cutQuoted reads on over the ends of lines while it is within quotes. A quote
// that does not start its cell is an ordinary character.
func (r *records) cutQuoted(line []byte) {
	r.text = r.text[:0]
	start, inside := 0, false
	for {
		for i := 0; i < len(line); i++ {
			switch b := line[i]; {
			case b == '"' && inside && i+1 < len(line) && line[i+1] == '"':
				r.text, i = append(r.text, b), i+1
			case b == '"' && (inside || len(r.text) == start || !r.verbatim && isBlank(r.text[len(r.text)-1]) && len(trim(r.text[start:])) == 0):
				inside = !inside
			case !inside && r.separates(b):
				r.add(r.text[start:])
				start = len(r.text)
			default:
				r.text = append(r.text, b)
			}
		}
		if !inside {
			break
		}
		if r.text = append(r.text, r.ending...); len(r.text) > longestLine || !r.Scan() {
			r.failed = bad("line %d, column %d: the quote is never closed", r.line, len(r.cells)+1)
			return
		}
		line = r.Bytes()
	}
	r.add(r.text[start:])
}

// used returns the number of cells up to the last that is not empty.
func used(cells [][]byte) int {
	n := len(cells)
	for n > 0 && len(cells[n-1]) == 0 {
		n--
	}
	return n
}

// empty reports whether the record only spaces out the table. A lone "" is how
// pandas writes a missing value.
func (r *records) empty() bool { return used(r.cells) == 0 && (!r.quoted || len(r.cells) > 1) }
