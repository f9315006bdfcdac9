package matfile

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
)

// outlineStrings goes by the options alone, since strings show neither a separator nor a header.
func (t *table) outlineStrings() {
	t.comma = cmp.Or(byte(t.Table.Separator), t.comma)
	if t.needsHeader() {
		t.header = t.Table.SkipLines + 1
		t.start = t.header + 1
	}
}

// stringStore puts the numbers that stand for strings into a grid of Int64.
func (t *table) stringStore(g Grid) store {
	return func(_ *records, cell []byte, row, col int) error {
		number, _ := t.Intern.NumberOfBytes(t.meta.unescaped(cell))
		if g.Bytes != nil {
			*cellAt[int64](&g, row, col) = int64(number)
		}
		return nil
	}
}

// unescaped takes off the apostrophe that writing has put before a formula. It accepts a nil m.
func (m *meta) unescaped(cell []byte) []byte {
	if m != nil && m.Escaped && bytes.HasPrefix(cell, []byte("'")) && looksLikeFormula(string(cell)) {
		return cell[1:]
	}
	return cell
}

// looksLikeFormula reports whether a spreadsheet would run a string. That is also
// true of such a string with apostrophes before it, so that adding one can be undone.
func looksLikeFormula(s string) bool {
	s = strings.TrimLeft(s, "' ")
	if s == "" || !strings.ContainsAny(s[:1], "=+-@\t\r") {
		return false
	}
	_, err := strconv.ParseFloat(s, 64)
	return err != nil || !strings.ContainsAny(s, "0123456789")
}

func writeTable(w *writer) error {
	top := w.rowsToLend().first
	return w.lendAll(func(g Grid) error {
		if w.texts == nil {
			return w.writeLines(g.Rows, g.Cols, w.comma, g.Formatter(shortest))
		}
		format := w.quoting(band{g, top}, 0)
		top += g.Rows
		return w.writeLines(g.Rows, g.Cols, w.comma, format)
	})
}

// quoting returns the formatter of strings that stand in a table from the column firstCol on.
func (w *writer) quoting(g band, firstCol int) Formatter {
	return func(b []byte, i, j int) []byte {
		s := w.texts[*cellAt[int64](&g.Grid, i, j)]
		startsLine := firstCol+j == 0
		if looksLikeFormula(s) {
			s = "'" + s
			w.meta.Escaped = true
		}
		passesForBlankLine := s == "" && w.Cols == 1
		passesForEncodingMark := g.top+i == 0 && startsLine && s != "" && (s[0] < ' ' || s[0] >= 0xef)
		passesForComment := startsLine && isComment([]byte(s))
		if strings.ContainsAny(s, ",\t\"\r\n") || passesForBlankLine || passesForComment || passesForEncodingMark {
			s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
		}
		return append(b, s...)
	}
}
