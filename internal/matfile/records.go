package matfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/daphne-lite/daphne-lite/internal/bytesize"
)

// aligned is the separator that stands for any run of spaces and tabs.
const aligned = ' '

// The most bytes of one cell that are kept.
const (
	longestNumber = longestPiece
	longestString = 1 << 30
)

var errTooLong = errors.New("is longer than 1 MiB")

// records is the rows of a table. It gives one cell at a time and keeps no others,
// so a row may have any length.
type records struct {
	*lines
	comma       byte
	verbatim    bool // The cells are strings: nothing is trimmed, and nothing is a comment.
	longestCell int
	skipped     int           // The number of first lines that are passed over, whatever they hold.
	onComment   func(comment) // If set, it is told of each comment, whose text it must not keep.

	// These describe the current record, as far as it has been read.
	line     int  // The line on which it starts.
	width    int  // The number of its cells.
	used     int  // The number of its cells up to the last that is not empty.
	quoted   bool // It has a quotation mark.
	overlong bool // The latest cell has been cut off at longestCell.
	hasMore  bool
	closedAt int // The length of the latest cell's text at its closing quote, or 0.

	rest   []byte // The part of the line's piece that follows the latest cell.
	text   []byte // The latest cell, if it could not be sliced from a piece.
	failed error
}

func (r *reader) records(comma byte) (*records, error) {
	lines, err := r.lines()
	return r.recordsIn(lines, comma), err
}

func (r *reader) recordsIn(lines *lines, comma byte) *records {
	table := &records{lines: lines, comma: comma, verbatim: r.meta.isVerbatim(), longestCell: longestNumber, skipped: r.Table.SkipLines}
	if table.verbatim {
		// Growing the buffer and copying the string from it take several times its length.
		table.longestCell = min(max(r.host.Room/8, longestPiece), longestString)
	}
	return table
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

func isVisibleASCII(b byte) bool { return '!' <= b && b <= '~' }

// trim drops blanks, byte order marks and DOS's end-of-file mark from both ends.
func trim(b []byte) []byte {
	if len(b) == 0 || isVisibleASCII(b[0]) && isVisibleASCII(b[len(b)-1]) {
		return b
	}
	return bytes.Trim(b, " \t\u00a0\ufeff\x1a")
}

// nextRecord goes to the start of the next record, if there is one.
func (r *records) nextRecord() bool {
	for r.finishRecord() == nil && r.nextLine() {
		switch {
		case r.number <= r.skipped:
		case r.verbatim || !isComment(r.piece):
			r.line, r.rest = r.number, r.piece
			r.width, r.used = 0, 0
			r.quoted, r.hasMore = false, true
			return true
		case r.onComment != nil:
			r.onComment(comment{r.number, r.piece})
		}
	}
	return false
}

// finishRecord passes over the rest of the record, and returns what is wrong with it.
func (r *records) finishRecord() error {
	for r.hasMore {
		r.nextCell()
	}
	return r.failed
}

func (r *records) err() error { return cmp.Or(r.lines.err(), r.failed) }

// empty reports whether a finished record only spaces out the table. A lone "" does
// not: it is how pandas writes a missing value.
func (r *records) empty() bool { return r.used == 0 && (!r.quoted || r.width > 1) }

// nextCell returns the record's next cell, which is valid until the next call.
func (r *records) nextCell() (cell []byte, ok bool) {
	for r.hasMore {
		cell = r.cut()
		if !r.verbatim {
			cell = trim(cell)
		}
		if len(cell) == 0 && r.comma == aligned {
			continue
		}
		r.width++
		if len(cell) > 0 {
			r.used = r.width
		}
		return cell, r.failed == nil
	}
	r.closedAt = 0
	return nil, false
}

// untrimmed returns the cell that r has just given, with the blanks that its quotes enclose.
func (r *records) untrimmed(cell []byte) []byte {
	if r.closedAt > 0 && !r.verbatim && len(trim(r.text[r.closedAt:])) == 0 {
		return r.text[:r.closedAt]
	}
	return cell
}

func (r *records) separates(b byte) bool { return b == r.comma || r.comma == aligned && b == '\t' }

// cut returns the text up to the next separator.
func (r *records) cut() []byte {
	r.overlong, r.closedAt = false, 0
	rest := r.rest
	for i := r.skipPlain(rest); i < len(rest); i++ {
		b := rest[i]
		if r.separates(b) {
			r.rest = rest[i+1:]
			return rest[:i]
		}
		if b == '"' {
			return r.gather()
		}
	}
	if r.continues {
		return r.gather()
	}
	r.hasMore = false
	return rest
}

// skipPlain returns how many first bytes are surely neither separators nor quotes. It looks
// at eight at a time, which spares the processor a guess at the length of each cell.
func (r *records) skipPlain(text []byte) (n int) {
	const ones, signs = 0x0101010101010101, 0x8080808080808080
	if r.comma == aligned {
		return 0
	}
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		commas, quotes := word^uint64(r.comma)*ones, word^'"'*ones // A byte of either is 0 where the text has one.
		if zeros := ((commas-ones)&^commas | (quotes-ones)&^quotes) & signs; zeros != 0 {
			return n + bits.TrailingZeros64(zeros)/8
		}
	}
	return n
}

// gather is cut for a cell that has quotes, or goes on in the line's next piece.
// Within quotes, separators and the ends of lines are ordinary characters, and two
// quotes stand for one.
func (r *records) gather() []byte {
	r.text = r.text[:0]
	inside, justClosed := false, false
	for r.failed == nil {
		for i, b := range r.rest {
			afterClosing := justClosed
			justClosed = false
			switch {
			case b == '"':
				r.quoted = true
				justClosed = inside
				inside = r.afterQuote(inside, afterClosing)
			case !inside && r.separates(b):
				r.rest = r.rest[i+1:]
				return r.text
			default:
				r.keep(b)
			}
		}
		if !r.readOn(inside) {
			break
		}
	}
	r.hasMore = false
	return r.text
}

// afterQuote handles a quotation mark, and reports whether what follows is within quotes.
func (r *records) afterQuote(inside, afterClosing bool) bool {
	switch {
	case inside:
		r.closedAt = len(r.text)
		return false
	case afterClosing:
		r.keep('"')
		return true
	case len(r.text) == 0 || !r.verbatim && isBlank(r.text[len(r.text)-1]) && len(trim(r.text)) == 0:
		r.text, r.closedAt = r.text[:0], 0
		return true
	default: // A quote that does not start its cell is an ordinary character.
		r.keep('"')
		return false
	}
}

// readOn fetches more text for a cell, and reports false if the record ends here.
func (r *records) readOn(inside bool) bool {
	switch {
	case r.continues:
		r.nextPiece()
	case !inside:
		return false
	default:
		for _, b := range r.ending {
			r.keep(b)
		}
		if !r.nextLine() {
			r.failed = bad("line %d, column %d: the quote is never closed", r.line, r.width+1)
		}
	}
	r.rest = r.piece
	return true
}

// keep adds a byte to the cell. Past the limit a string is an error. Any other cell
// is only cut off, since it may be a name in the header, or in a column that is left out.
func (r *records) keep(b byte) {
	if len(r.text) < r.longestCell {
		r.text = append(r.text, b)
	} else if !r.overlong {
		r.overflow(b)
	}
}

func (r *records) overflow(b byte) {
	r.overlong = r.verbatim || !isBlank(b)
	if r.verbatim {
		r.failed = bad("line %d, column %d: the string is longer than %s, or its quote is never closed",
			r.line, r.width+1, bytesize.Format(r.longestCell))
	}
}

// parseLatest parses the cell that r has just given.
func parseLatest[T number](r *records, p *numbers, cell []byte) (T, error) {
	v, err := parse[T](p, cell)
	if r.overlong && len(cell) > 0 && !errors.Is(err, errText) {
		return 0, errTooLong
	}
	return v, err
}
