package shard

import (
	"maps"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/rects"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
)

// A chart says which ranks have the cells of a storage.
type chart struct {
	number uint64 // tells it from the team's others
	cols   int
	owners ends            // each rank always has its own rows
	copies [][]alloc.Range // by rank: what else it is known to have
	peek   peek
}

func newChart(owners ends, cols int) *chart {
	return &chart{cols: cols, owners: owners, copies: make([][]alloc.Range, len(owners)-1)}
}

func (c *chart) shard(rank int) alloc.Range { return c.owners.of(rank, c.cols) }

func (c *chart) whole() alloc.Range { return alloc.Whole(c.owners[len(c.owners)-1], c.cols) }

// reach returns a rank's shard with a margin, in which it keeps copies of its neighbours' rows.
func (c *chart) reach(rank int) alloc.Range {
	const rowsPerMarginRow, fewestRows = 64, 8
	r := c.shard(rank)
	margin := max(r.Rows()/rowsPerMarginRow, min(r.Rows()/fewestRows, 2))
	r.Row0, r.Row1 = r.Row0-margin, r.Row1+margin
	return rects.Intersect(r, c.whole())
}

// missing returns the cells of r that a rank lacks.
func (c *chart) missing(rank int, r alloc.Range) []alloc.Range {
	if r.Empty() || r.In(c.shard(rank)) {
		return nil
	}
	cells := rects.AppendOutside([]alloc.Range{}, r, c.shard(rank))
	for _, held := range c.copies[rank] {
		cells = rects.Remove(cells, held)
	}
	return cells
}

// isEverywhere reports whether every rank has r.
func (c *chart) isEverywhere(r alloc.Range) bool {
	for rank := range c.copies {
		if len(c.missing(rank, r)) > 0 {
			return false
		}
	}
	return true
}

// copied notes that a rank has r. To forget a copy only costs fetching it again, so the lists stay short.
func (c *chart) copied(rank int, r alloc.Range) {
	const mostCopies = 32
	if len(c.copies[rank]) > mostCopies {
		c.copies[rank] = nil
	}
	c.copies[rank] = rects.Add(c.copies[rank], r)
}

// outdate notes that r has been written by its owners.
func (c *chart) outdate(r alloc.Range) {
	for rank := range c.copies {
		c.copies[rank] = rects.Remove(c.copies[rank], r)
	}
}

// window returns the chart of a clone of r.
func (c *chart) window(r alloc.Range) *chart {
	w := newChart(c.owners.window(r), r.Cols())
	for rank, copies := range c.copies {
		for _, part := range rects.Within(copies, r) {
			w.copies[rank] = append(w.copies[rank], part.Shift(-r.Row0, -r.Col0))
		}
	}
	return w
}

// chartOf returns the chart of a's storage, or nil.
func (t *Team) chartOf(a *array.Array) *chart {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.charts[a.Extent().Storage]
}

// IsSharded reports whether some rank may lack cells of a.
func (t *Team) IsSharded(a *array.Array) bool { return t.chartOf(a) != nil }

// Ends returns the row of a at which each rank's shard starts, and then the number of
// its rows. It returns nil if a is whole on every rank.
func (t *Team) Ends(a *array.Array) []int {
	if c := t.chartOf(a); c != nil {
		return c.owners.window(a.Extent().Range)
	}
	return nil
}

// setChart gives a's storage a chart, or with nil takes it away.
func (t *Team) setChart(a *array.Array, c *chart) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c == nil {
		delete(t.charts, a.Extent().Storage)
		return
	}
	if len(t.charts) >= t.sweepAt {
		maps.DeleteFunc(t.charts, func(s *alloc.Storage, _ *chart) bool { return s.Pitch() == 0 })
		t.sweepAt = 2*len(t.charts) + 64
	}
	t.made++
	c.number = t.made
	t.charts[a.Extent().Storage] = c
}

// ownersOf returns the ranks that keep what is written to a, by its own rows. It returns nil if
// all of them do, as for a small matrix or wrapped memory.
func (t *Team) ownersOf(a *array.Array) ends {
	switch cells := a.Extent(); {
	case !t.inLarge(a):
		return nil
	case t.IsSharded(a):
		return t.Ends(a)
	case !Touch(a):
		return nil
	default:
		return ends(t.EvenEnds(cells.Storage.Bounds().Rows())).window(cells.Range)
	}
}

// Owns reports whether a write to a concerns the ranks' charts.
func (t *Team) Owns(a *array.Array) bool { return t.IsSharded(a) || t.inLarge(a) }

// same reports whether a is sharded, and by the given ends.
func (t *Team) same(a *array.Array, e ends) bool { return slices.Equal(t.Ends(a), e) }
