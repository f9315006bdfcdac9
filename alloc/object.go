package alloc

import (
	"cmp"
	"slices"
	"sync"

	"github.com/daphne-lite/daphne-lite/internal/rects"
)

// maxParts is the most rectangles in a set before it is simplified.
const maxParts = 96

// An object is the metadata of one array of cells, on which one or more storages
// are windows. Each cell is blank, or valid in at least one placement.
type object struct {
	cols, cell int

	mu         sync.Mutex
	rows       int // which appending raises
	placements []*placement
	blank      rangeSet // the cells that still have the value that constant gives them
	constant   Constant
	sharers    []*Storage // each knows its index
	leases     int        // that are open on the placements
	writers    int        // those of the leases that write
	orphans    int        // those of the leases whose storages have left

	needed    int  // cells that the sharers' users need, counted once for each sharer
	compacted bool // whether compacting has been tried since a user last left

	smallWrites int   // see [object.fillAround]
	confined    Range // see [Storage.confine]

	appends      int      // how often rows have been added
	appender     *Storage // if not nil, the only sharer that sees the rows from appendedFrom on
	appendedFrom int

	// Most objects have one of each, and need no further allocation.
	firstPlacement [1]*placement
	firstSharer    [1]*Storage
	firstBlank     [1]Range
}

func newObject(rows, cols, cell int) *object {
	o := &object{rows: rows, cols: cols, cell: cell}
	o.placements = o.firstPlacement[:0]
	o.sharers = o.firstSharer[:0]
	o.blank = o.firstBlank[:0]
	return o
}

func (o *object) whole() Range { return Whole(o.rows, o.cols) }

// share returns a new storage, with one user, that is the window r on o.
func (o *object) share(r Range) *Storage {
	s := &Storage{rows: r.Rows(), cols: r.Cols(), cell: o.cell, users: 1}
	o.attach(s, r.Row0, r.Col0)
	return s
}

// attach makes s a sharer of o, with its first cell at (row, col).
func (o *object) attach(s *Storage, row, col int) {
	s.row, s.col = row, col
	s.index = len(o.sharers)
	s.leases = 0
	o.sharers = append(o.sharers, s)
	o.needed += s.needed()
	if row+s.rows > o.appendedFrom {
		o.appender = nil
	}
	s.object.Store(o) // last, because from here on others can reach o through s
}

// detach takes s off the list of sharers. The caller must give it another object, or nil.
func (o *object) detach(s *Storage) {
	last := len(o.sharers) - 1
	o.sharers[s.index] = o.sharers[last]
	o.sharers[s.index].index = s.index
	o.sharers[last] = nil
	o.sharers = o.sharers[:last]
	o.needed -= s.needed()
	o.orphans += s.leases
	o.compacted = false
	if o.appender == s {
		o.appender = nil
	}
}

// sweep frees the memory that no storage and no lease needs any more. If they need
// only a little of it, that is reported.
func (o *object) sweep() {
	if len(o.sharers) > 0 {
		if o.isWasteful() {
			o.reportWaste()
		}
		return
	}
	for i := len(o.placements) - 1; i >= 0; i-- {
		if p := o.placements[i]; !p.pinned() {
			o.drop(p)
		}
	}
}

// wrote records that p has the only good copy of r.
func (o *object) wrote(p *placement, r Range) {
	p.valid.add(r)
	o.blank.remove(r)
	crowded := len(o.blank) > maxParts
	for _, q := range o.placements {
		if q != p {
			q.valid.remove(r)
		}
		crowded = crowded || len(q.valid) > maxParts && !q.onDisk() // see [object.leaveDisk]
	}
	if crowded {
		o.simplify(p)
	}
}

// distrust forgets p's copy of r, wherever there is another.
func (o *object) distrust(p *placement, r Range) {
	only := o.onlyIn(p, r)
	p.valid.remove(r)
	for _, part := range only {
		p.valid.add(part)
	}
}

// discard forgets every copy of r.
func (o *object) discard(r Range) {
	o.blank.remove(r)
	for _, p := range o.placements {
		p.valid.remove(r)
	}
}

// simplify bounds the number of rectangles after scattered writes to p. It
// fills the gaps in p, so that the slivers left elsewhere can be forgotten.
func (o *object) simplify(p *placement) {
	if p.pinned() {
		return
	}
	hull := p.valid.hull()
	if o.fetch(p, hull, causeFragmentation) != nil {
		return // nothing is lost, and the next write tries again
	}
	// Of a crowded set, keep the largest rectangles, and of the rest what p lacks.
	forget := func(s *rangeSet) {
		if len(*s) <= maxParts/2 {
			return
		}
		slices.SortFunc(*s, func(a, b Range) int { return cmp.Compare(b.cells(), a.cells()) })
		slivers := slices.Clone((*s)[maxParts/4:])
		*s = (*s)[:maxParts/4]
		for _, r := range slivers {
			for _, rest := range rects.AppendOutside(rangeSet{}, r, hull) {
				s.add(rest)
			}
		}
	}
	forget(&o.blank)
	for _, q := range o.placements {
		if q != p && !q.onDisk() {
			forget(&q.valid)
		}
	}
}
