package matfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/internal/textset"
)

// A coder numbers the texts of a column in the order in which they first appear.
type coder struct {
	texts    *textset.Set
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

// newCoder returns the coder of one column. For a frame, whose cells are the numbers of
// strings, all columns share those numbers, and so only one may be coded at a time.
func (r *reader) newCoder(room *textRoom, forFrame bool) *coder {
	if forFrame {
		return &coder{texts: r.Intern, codeType: Int64, room: room}
	}
	return &coder{texts: new(textset.Set), codeType: cmp.Or(r.Type, Float64), room: room}
}

// textOverhead is the bytes of a text's entries in a set.
const textOverhead = 64

// expect prepares for so many new texts of a mean length, or for as many as there is room for.
func (c *coder) expect(count, length int) {
	count = min(count, int(c.room.Load())/(length+textOverhead))
	c.texts.Reserve(count, count*length)
}

var errTooManyTexts = errors.New("is one text more than there is memory for")

// code does not keep the text. Its error is a sentence that lacks the text as its subject,
// and after one the coder is of no more use.
func (c *coder) code(text []byte) (int, error) {
	code, isNew := c.texts.NumberOfBytes(text)
	switch {
	case !isNew:
		return code, nil
	case code > highestCode(c.codeType):
		return 0, fmt.Errorf("has the code %d, which does not fit %v", code, c.codeType)
	case c.room.Add(-int64(len(text)+textOverhead)) < 0:
		return 0, errTooManyTexts
	default:
		return code, nil
	}
}

// levels returns the texts in the order of their codes. It is not nil.
func (c *coder) levels() []string {
	if texts := c.texts.Texts(); texts != nil {
		return texts
	}
	return []string{}
}

// highestCode returns the whole number up to which t holds them all, as far as a set can count.
func highestCode(t Type) int {
	switch t {
	case Int8:
		return math.MaxInt8
	case Uint8:
		return math.MaxUint8
	case Float32:
		return 1 << 24
	default:
		return textset.Most - 2 // So the set still takes the text that is refused.
	}
}
