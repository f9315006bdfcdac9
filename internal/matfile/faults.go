package matfile

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// A cellFault is a cell that could not be parsed. The zero value is none.
type cellFault struct {
	line, col int
	start     string // Enough of its text for a message.
	err       error
}

func faultAt(line, col int, cell []byte, err error) cellFault {
	const shown = 40 * utf8.UTFMax
	return cellFault{line, col, string(cell[:min(len(cell), shown)]), err}
}

func (f cellFault) explain() error {
	return bad("line %d, column %d: %.40q %w", f.line, f.col+1, f.start, f.err)
}

// rowFaults is what was wrong with the cells of a row. It is told only once the
// row's width is known to be right, because a wrong width is the likelier cause.
type rowFaults struct {
	readAsNaN cellFault // The first text that a .meta file has forced to be a float.
	fatal     cellFault
}

// mayReadAsNaN reports whether a float with this error only earns a warning.
func (t *table) mayReadAsNaN(err error) bool {
	return errors.Is(err, errText) && t.meta != nil && t.Warn != nil
}

// checkWidth compares a finished record with the others. Columns that are empty and
// unnamed throughout come from a separator at the end of each line, so t.cols does
// not count them.
func (t *table) checkWidth(record *records) error {
	cols := t.width
	const ragged = "line %d, column %d: the row has %d cells, and the others have %d"
	if record.width < t.shortest {
		t.shortest, t.atLine = record.width, record.line
	}
	t.cols = max(t.cols, min(record.used, cols))
	switch {
	case t.meta == nil && record.used > cols:
		return bad(ragged, record.line, cols+1, record.used, cols)
	case t.meta == nil && t.shortest < t.cols:
		return bad(ragged, t.atLine, t.shortest+1, t.shortest, t.cols)
	case t.meta != nil && record.width < cols && record.used > 0:
		return bad("line %d has %d cells, but the .meta file says %d", record.line, record.width, cols)
	case record.used > cols:
		return t.disagreeOnce("line %d has %d cells, but the .meta file says %d, so the rest are left out", record.line, record.used, cols)
	default:
		return nil
	}
}

// report tells of the faults of a row whose width has been checked.
func (t *table) report(faults *rowFaults) error {
	if f := &faults.readAsNaN; f.err != nil {
		if err := t.disagreeOnce("line %d, column %d: %.40q is not a number, so it is read as nan", f.line, f.col+1, f.start); err != nil {
			return err
		}
	}
	switch f := &faults.fatal; {
	case f.err == nil:
	case f.col < t.cols || t.meta != nil:
		return t.explain(*f)
	case t.gap.err == nil || f.col < t.gap.col:
		t.gap = *f
	}
	if t.gap.err != nil && t.gap.col < t.cols {
		return t.gap.explain()
	}
	return nil
}

func (t *table) disagreeOnce(format string, args ...any) error {
	if t.warned {
		return nil
	}
	t.warned = true
	return t.disagree(format, args...)
}

// explain returns the error for a cell, and for a text the ways round it.
func (t *table) explain(f cellFault) error {
	if !errors.Is(f.err, errText) {
		return f.explain()
	}
	advice := fmt.Sprintf("to leave out the column, give its position, %d, in the option without", f.col)
	if t.allNames != nil && t.allNames[f.col] != "" {
		advice = fmt.Sprintf("to leave out the column %v, name it in the option without", Named(t.allNames[f.col]))
	}
	// In one column, a title cannot be told from the header.
	if t.rows == 0 && (t.header == 0 || t.width == 1) {
		advice += "; if the line is not data, use the option header or skipLines"
	}
	return fmt.Errorf("%w; %s", f.explain(), advice)
}
