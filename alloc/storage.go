package alloc

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// A Storage is the cells of one matrix, in row-major order, wherever they are.
// All views of the matrix refer to the one Storage, and it counts them. Clones
// share memory with it until either is written.
type Storage struct {
	rows, cols, cell int
	version          atomic.Int64
	noBlanks         atomic.Bool // set once no cell is blank, or counts as such, which spares asking under a lock

	// A storage is a window on an object. It has none after its last Release, or once
	// it has been split into remnants.
	object   atomic.Pointer[object]
	remnants atomic.Pointer[remnants]
	parent   *Storage // of which it is a remnant, if any

	// The object's lock guards the rest.
	row, col int        // of the window in the object
	index    int        // in object.sharers
	users    int        // that need all the cells
	parts    *partUsers // the others, or nil if there never were any
	leases   int        // that are open on this object; those on an earlier one are orphans
	writers  int        // the leases that write; while there are any, the storage does not move
}

// maxCell is the most bytes in a cell, whose value must fit the word of a [Constant].
const maxCell = 8

// NewStorage returns a storage of cells of 1 to 8 bytes that have the values of
// k, with one user. It takes no memory until it is leased.
func NewStorage(rows, cols, cell int, k Constant) (*Storage, error) {
	_, ok := intmath.Product(rows, cols, cell)
	if !ok || cell < 1 || cell > maxCell {
		return nil, fmt.Errorf("%dx%d cells of %d bytes: %w", rows, cols, cell, ErrRange)
	}
	o := newObject(rows, cols, cell)
	o.constant = k
	o.blank.add(o.whole())
	return o.share(o.whole()), nil
}

func (s *Storage) whole() Range { return Whole(s.rows, s.cols) }

// window returns the cells of s in its object, which is locked.
func (s *Storage) window() Range { return s.whole().Shift(s.row, s.col) }

// lock locks and returns the object of s, or returns nil if it has none.
func (s *Storage) lock() *object {
	for {
		o := s.object.Load()
		if o == nil {
			return nil
		}
		o.mu.Lock()
		if s.object.Load() == o {
			return o
		}
		o.mu.Unlock()
	}
}

// open checks r, and finds the storage that has its cells: s, or a remnant of s. It
// returns that storage, its locked object, and where r lies in the object.
func (s *Storage) open(r Range) (*Storage, *object, Range, error) {
	if !r.In(s.whole()) {
		return nil, nil, r, fmt.Errorf("%v of a %dx%d matrix: %w", r, s.rows, s.cols, ErrRange)
	}
	for s != nil {
		if o := s.lock(); o != nil {
			return s, o, r.Shift(s.row, s.col), nil
		}
		s, r = s.findRemnant(r)
	}
	return nil, nil, r, ErrClosed
}

// update calls f with what open returns. If f is short of memory, update makes room
// and calls it again.
func (s *Storage) update(r Range, f func(s *Storage, o *object, r Range) error) error {
	for {
		holder, o, cells, err := s.open(r)
		if err != nil {
			return err
		}
		err = f(holder, o, cells)
		o.mu.Unlock()
		if err == nil {
			return nil
		}
		if err := relieve(err); err != nil {
			return err
		}
	}
}

// Pitch returns the bytes that each leased row takes in a context, which are
// those of all its columns, or of the wider storage that s was cloned from.
func (s *Storage) Pitch() int {
	if o := s.object.Load(); o != nil {
		return o.cols * o.cell
	}
	if s.isReleased() {
		return 0
	}
	return s.cols * s.cell // no remnant is wider
}

// Version returns a number that changes whenever a lease has written to s.
func (s *Storage) Version() int64 { return s.version.Load() }

// Valid returns the parts of r that the kernels of c could read without a
// transfer or a fill.
func (s *Storage) Valid(c *Context, r Range) []Range {
	_, o, cells, err := s.open(r)
	if err != nil {
		return nil
	}
	defer o.mu.Unlock()
	var valid rangeSet
	for _, p := range o.placements {
		if c.reaches(p) {
			for _, part := range p.valid.within(cells) {
				valid.add(part.Shift(r.Row0-cells.Row0, r.Col0-cells.Col0))
			}
		}
	}
	return valid
}

// Missing returns the number of bytes of r that a read in c would transfer.
func (s *Storage) Missing(c *Context, r Range) int {
	_, o, r, err := s.open(r)
	if err != nil {
		return 0
	}
	defer o.mu.Unlock()
	if slices.ContainsFunc(o.placements, func(p *placement) bool { return c.reaches(p) && p.valid.covers(r) }) {
		return 0
	}
	cells := rangeSet{r}
	cells.removeAll(o.blank)
	for _, p := range o.placements {
		if c.reaches(p) {
			cells.removeAll(p.valid)
		}
	}
	return cells.count(r) * o.cell
}

// CopyTo copies the cells of r to memory of the caller's own, row by row and without gaps. Unlike a
// lease, it leaves no copy in any context, so it suits a few cells of a storage that the host cannot hold.
func (s *Storage) CopyTo(memory []byte, r Range) error {
	_, o, r, err := s.open(r)
	if err != nil {
		return err
	}
	defer o.mu.Unlock()
	if len(memory) < r.cells()*o.cell {
		return fmt.Errorf("copy %d cells of %d bytes to %d bytes: %w", r.cells(), o.cell, len(memory), ErrRange)
	}
	var cells rangeSet
	cells.add(r)
	to := &placement{object: o, memory: Memory{Region: Region{Pitch: r.Cols() * o.cell}, Bytes: memory}}
	return o.copyOut(to, r.Row0, r.Col0, cells, causeRead)
}

// Evict frees the bands in c that hold rows of r, unless they are leased. Cells
// that are valid only there move to the host first, or from the host to the disk. A host
// that does not swap keeps its bands.
func (s *Storage) Evict(c *Context, r Range) error {
	_, o, r, err := s.open(r)
	if err != nil {
		return err
	}
	var victims []*placement
	for _, p := range o.placements {
		if p.context == c && c != nil && c.evicts() && p.band().Overlaps(r) {
			victims = append(victims, p)
		}
	}
	o.mu.Unlock()
	for _, p := range victims {
		if _, err := p.evict(causeEviction); err != nil {
			return err
		}
	}
	return nil
}
