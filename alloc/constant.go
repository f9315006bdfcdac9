package alloc

import "github.com/daphne-lite/daphne-lite/internal/intmath"

// A Constant gives the values of cells that take no memory: all are equal, but
// for at most one. A cell's bytes are the low bytes of a word, little-endian.
type Constant struct {
	Bits           uint64
	HasOdd         bool // whether one cell differs
	OddRow, OddCol int
	OddBits        uint64
}

// within returns k as seen from the first cell of r.
func (k Constant) within(r Range) Constant {
	if !k.HasOdd || !Whole(1, 1).Shift(k.OddRow, k.OddCol).In(r) {
		return Constant{Bits: k.Bits}
	}
	k.OddRow -= r.Row0
	k.OddCol -= r.Col0
	return k
}

// Constant returns the values of r, if it has never been written.
func (s *Storage) Constant(r Range) (Constant, bool) {
	if s.noBlanks.Load() && !r.Empty() {
		return Constant{}, false
	}
	s, o, r, err := s.open(r)
	if err != nil {
		return Constant{}, false
	}
	defer o.mu.Unlock()
	if len(o.blank) == 0 {
		s.noBlanks.Store(true)
	}
	if s.writers > 0 || !o.blank.covers(r) {
		return Constant{}, false
	}
	return o.constant.within(r), true
}

// patientWrites is the number of small writes among blank cells, after which they are
// taken for a loop that will go on.
const patientWrites = 16

// fillAround follows the host's write of r in p. If it keeps writing small pieces of a blank
// object, it fills the blank cells of the rows around r. The next writes there then need no
// record, so a [Grip] will do for them.
func (o *object) fillAround(p *placement, r Range) {
	if len(o.blank) == 0 || p.pinned() || r.cells()*o.cell > granule/patientWrites {
		return
	}
	o.smallWrites++
	if o.smallWrites < patientWrites {
		return
	}
	rows := max(granule/(o.cols*o.cell), 1)
	cols := min(granule/o.cell, o.cols)
	around := Range{r.Row0 / rows * rows, intmath.RoundUp(r.Row1, rows), r.Col0 / cols * cols, intmath.RoundUp(r.Col1, cols)}
	for _, part := range o.blank.within(around.intersect(p.band())) {
		if o.fetch(p, part, causeConstant) == nil {
			o.blank.remove(part)
		}
	}
}
