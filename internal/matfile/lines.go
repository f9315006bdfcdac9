package matfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const utf8Mark, gzipSignature = "\xef\xbb\xbf", "\x1f\x8b"

// isUTF16 reports whether a text starts with such a byte order mark, or with a character that has a zero byte.
func isUTF16(start []byte) bool {
	return len(start) >= 2 && (min(start[0], start[1]) == 0 || min(start[0], start[1]) >= 0xfe)
}

// plainTextStart returns the offset of the first line, if the file is neither compressed nor UTF-16.
func (in *input) plainTextStart() (offset int64, isPlain bool) {
	start := make([]byte, len(utf8Mark))
	n, _ := in.ReadAt(start, 0) // An error comes again with the next read.
	if string(start) == utf8Mark {
		return int64(n), true
	}
	return 0, !bytes.HasPrefix(start, []byte(gzipSignature)) && !isUTF16(start[:n])
}

// decoded returns text as UTF-8 without a byte order mark.
func decoded(r io.Reader) *bufio.Reader {
	text := bufio.NewReader(r)
	start, _ := text.Peek(4) // An error comes again with the next read.
	if bytes.HasPrefix(start, []byte(utf8Mark)) {
		_, _ = text.Discard(len(utf8Mark))
		return text
	}
	if !isUTF16(start) {
		return text
	}
	order := unicode.LittleEndian
	if start[0] == 0 {
		order = unicode.BigEndian
	}
	return bufio.NewReader(transform.NewReader(text, unicode.UTF16(order, unicode.UseBOM).NewDecoder()))
}

// longestPiece is the most bytes of a line that are in memory at once.
const longestPiece = 1 << 20

// lines is the lines of a text file. A long line comes in several pieces, so that
// its length does not decide how much memory reading takes.
type lines struct {
	scanner  *bufio.Scanner
	searched int   // The bytes that split has already found to hold no ending.
	taken    int64 // The offset in the text up to which split has given pieces.

	number    int    // The current line, counted from 1.
	offset    int64  // Where it starts in the text. After the last line, it is the end.
	piece     []byte // It is valid until the next piece is read.
	continues bool   // The line goes on after this piece.
	ending    []byte // The LF, CR LF or CR after the line's last piece.
}

// lines reads the file from its start. Compression is known by the content.
func (in *input) lines() (*lines, error) {
	text := bufio.NewReader(io.NewSectionReader(in, 0, in.size))
	var plain io.Reader = text
	if start, _ := text.Peek(2); string(start) == gzipSignature {
		var err error
		if plain, err = gzip.NewReader(text); err != nil {
			return nil, err
		}
	}
	return newLines(decoded(plain), in.size), nil
}

// newLines takes UTF-8, and the size that it has in its file.
func newLines(text io.Reader, size int64) *lines {
	const firstBuffer = 1 << 16 // It grows with the lines. A larger one would read far past the few that a rank looks for.
	l := &lines{scanner: bufio.NewScanner(text)}
	l.scanner.Buffer(make([]byte, min(firstBuffer, 4*size+64)), longestPiece)
	l.scanner.Split(l.split)
	return l
}

// nextLine goes to the first piece of the next line, if there is one.
func (l *lines) nextLine() bool {
	for l.continues {
		l.nextPiece()
	}
	l.offset = l.taken
	if !l.nextPiece() {
		return false
	}
	l.number++
	return true
}

// nextPiece reports false, and leaves an empty last piece, at the end of the file.
func (l *lines) nextPiece() bool {
	l.piece, l.continues, l.ending = nil, false, nil
	return l.scanner.Scan()
}

func (l *lines) err() error { return l.scanner.Err() }

// split is the scanner's [bufio.SplitFunc].
func (l *lines) split(data []byte, atEOF bool) (advance int, piece []byte, err error) {
	end := findEnding(data, l.searched)
	// A CR in the last byte may be the start of a CR LF.
	endsHere := atEOF || end < len(data)-1
	l.searched = 0
	switch {
	case len(data) == 0:
		return 0, nil, nil
	case !endsHere && len(data) < longestPiece:
		l.searched = end
		return 0, nil, nil
	case !endsHere:
		l.continues = true
		advance = end
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		advance = end + 2
	default:
		advance = min(end+1, len(data))
	}
	l.piece, l.ending = data[:end], data[end:advance]
	l.taken += int64(advance)
	return advance, l.piece, nil
}

// findEnding returns the position of the first LF or CR from a position on, or len(data).
func findEnding(data []byte, from int) int {
	// In short steps, or a file with only CRs would be searched for an LF to the
	// buffer's end for each line.
	const step = 4096
	for ; from < len(data); from += step {
		part := data[from:min(from+step, len(data))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return from + cr
		}
		if lf >= 0 {
			return from + lf
		}
	}
	return len(data)
}

// consistsOf reads on through the line, and reports whether it has no other characters.
func (l *lines) consistsOf(characters string) bool {
	for {
		for _, b := range l.piece {
			if strings.IndexByte(characters, b) < 0 {
				return false
			}
		}
		if !l.continues {
			return true
		}
		l.nextPiece()
	}
}
