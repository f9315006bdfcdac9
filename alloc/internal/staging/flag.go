package staging

import (
	"encoding/binary"

	"github.com/daphne-lite/daphne-lite/alloc"
)

// A Flag is room in a ring for a copy of the flag of [alloc.Repeater.Repeat]. It holds until the
// ring is next used.
type Flag struct {
	Offset int // in the ring
	word   []byte
}

// FlagExtent returns the size of a flag.
func FlagExtent() alloc.Extent { return alloc.Extent{Width: 8, Rows: 1} }

// NewFlag reserves room for a flag.
func (r *Ring) NewFlag() (Flag, error) {
	offset, err := r.reserve(FlagExtent().Bytes())
	return Flag{offset, r.memory[offset:]}, err
}

// Repeat calls run up to so many times, and returns how many. It stops once the flag is 0.
// Each call must copy the device's flag to f, and wait for that.
func (f Flag) Repeat(times int, run func() error) (done int, err error) {
	for done < times {
		done++
		if err = run(); err != nil || binary.NativeEndian.Uint64(f.word) == 0 {
			break
		}
	}
	return done, err
}
