package alloc

import "github.com/daphne-lite/daphne-lite/internal/intmath"

// Appending works as Go's append does. The longer matrix shares the object of the
// shorter, and claims the rows below it. The bands of an object that has grown get
// spare rows, so most appends find their memory ready.

const (
	// An append shares only if the old rows are this many times the new ones.
	// Otherwise copying them costs little more than the new rows do.
	extendRatio = 4

	// Each append adds a sixteenth of the object to the spare rows of its next band,
	// up to a half. So a single append takes little memory, and a loop few copies.
	spareUnit      = 16
	mostSpareUnits = 8
)

// extend gives the first rows of s the values that the range r of old has now, by
// sharing their memory as a clone does. Writing the other rows of s then copies
// nothing, so a matrix that grows row by row costs only its new rows.
//
// extend reports whether it could. It cannot if s has been written, if s is much
// longer than r, or if the rows below r belong to another storage. The caller
// must then copy the cells.
func (s *Storage) extend(old *Storage, r Range) bool {
	_, o, r, err := old.open(r)
	if err != nil {
		return false
	}
	defer o.mu.Unlock()
	// Waiting for a second object's lock could deadlock.
	own := s.object.Load()
	if own == nil || !own.mu.TryLock() {
		return false
	}
	defer own.mu.Unlock()
	if s.object.Load() != own || s.leases > 0 || !own.blank.covers(s.window()) || own.constant.HasOdd {
		return false
	}
	added := Range{r.Row1, r.Row0 + s.rows, 0, o.cols}
	if s.cell != o.cell || s.cols != o.cols || !o.canGrow(r, added, own.constant) {
		return false
	}
	o.rows = max(o.rows, added.Row1)
	o.appends++
	o.discard(added) // a longer storage that has been released may have written there
	o.blank.add(added)
	o.constant = own.constant
	own.detach(s)
	own.sweep()
	o.attach(s, r.Row0, 0)
	o.appender, o.appendedFrom = s, added.Row0
	return true
}

// canGrow reports whether the rows below r can be claimed, and given the values of k.
func (o *object) canGrow(r, added Range, k Constant) bool {
	if r.Cols() != o.cols || added.Empty() || o.wrapped() || o.writers > 0 || len(o.blank) > 0 && o.constant != k {
		return false
	}
	// The rows above r count too, or a window that slides down would keep its whole trail.
	if max(added.Rows(), r.Row0) > r.Rows()/extendRatio {
		return false
	}
	if _, ok := intmath.Product(added.Row1, o.cols, o.cell); !ok {
		return false
	}
	if r.Row1 == o.rows {
		return true
	}
	if len(o.sharers) > maxScanned {
		return false
	}
	for _, t := range o.sharers {
		if t.window().Row1 > r.Row1 {
			return false
		}
	}
	return true
}

// isAppending reports whether r lies in rows that s has appended and no other storage
// sees, so that s can write it while it goes on sharing the rows above.
func (o *object) isAppending(s *Storage, r Range) bool {
	return o.appender == s && r.Row0 >= o.appendedFrom && o.writers == s.writers
}

// withSpareRows returns the end of a band in c that must hold the given rows.
func (o *object) withSpareRows(c *Context, row0, row1 int) int {
	if o.appends == 0 || row1 < o.rows {
		return row1
	}
	fit := c.largest() / (o.cols * o.cell)
	spare := min(intmath.CeilDiv(o.rows, spareUnit)*min(o.appends, mostSpareUnits), fit/spareUnit)
	return max(row1, min(o.rows+spare, row0+fit))
}
