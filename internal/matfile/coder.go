package matfile

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
)

// A coder numbers the texts of a column in the order in which they first appear.
type coder struct {
	codes    map[string]int
	levels   []string
	codeType Type // It must hold every code exactly.
	room     *textRoom
}

// A textRoom is the bytes that new texts may still take. The coders of a file share one,
// also from several threads.
type textRoom struct{ atomic.Int64 }

func (h Host) roomForTexts() *textRoom {
	room := new(textRoom)
	room.Store(int64(h.Room / 8))
	return room
}

func newCoder(codeType Type, room *textRoom) *coder {
	return &coder{codes: map[string]int{}, levels: []string{}, codeType: codeType, room: room}
}

var errTooManyTexts = errors.New("is one text more than there is memory for")

// code does not keep the text. Its error is a sentence that lacks the text as its subject.
func (c *coder) code(text []byte) (int, error) {
	const overhead = 64 // The bytes of a text's entries in the map and the list.
	if code, ok := c.codes[string(text)]; ok {
		return code, nil
	}
	code := len(c.levels)
	if int64(code) > highestCode(c.codeType) {
		return 0, fmt.Errorf("has the code %d, which does not fit %v", code, c.codeType)
	}
	if c.room.Add(-int64(len(text)+overhead)) < 0 {
		return 0, errTooManyTexts
	}
	level := string(text)
	c.codes[level] = code
	c.levels = append(c.levels, level)
	return code, nil
}

// highestCode returns the whole number up to which t holds them all, as far as memory could.
func highestCode(t Type) int64 {
	switch t {
	case Int8:
		return math.MaxInt8
	case Uint8:
		return math.MaxUint8
	case Float32:
		return 1 << 24
	case Int32:
		return math.MaxInt32
	case Uint32:
		return math.MaxUint32
	default:
		return 1 << 53
	}
}
