package shard

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/rects"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
)

// This file brings cells to the ranks that read them, and results to the ranks that own them.

// A demand gives the range of a matrix that each rank reads or has computed. It may be empty.
type demand func(rank int) alloc.Range

// everyone is the demand of all the ranks for the same range.
func everyone(r alloc.Range) demand { return func(int) alloc.Range { return r } }

// byRows is the demand of each rank for its rows of a matrix.
func byRows(e ends, shape array.Shape) demand {
	return func(rank int) alloc.Range { return e.of(rank, shape.Cols) }
}

func (d demand) parts(rank int) []alloc.Range { return []alloc.Range{d(rank)} }

// transposed returns the same cells in the transpose.
func (d demand) transposed() demand {
	return func(rank int) alloc.Range {
		r := d(rank)
		return alloc.Range{Row0: r.Col0, Row1: r.Col1, Col0: r.Row0, Col1: r.Row1}
	}
}

// in returns the same cells in the storage of a.
func (d demand) in(a *array.Array) demand {
	origin := a.Extent().Range
	return func(rank int) alloc.Range { return d(rank).Shift(origin.Row0, origin.Col0) }
}

// A supply is how a rank gets what it wants of a sharded matrix.
type supply int

const (
	present supply = iota // it has it
	kept                  // what it lacks is restored in place, and stays for the next time
	passing               // all of it is put in a temporary matrix
)

// supplyOf keeps copies only where that takes no more memory, unless it is asked to.
func (w *Errand) supplyOf(a *array.Array, c *chart, rank int, wanted alloc.Range) supply {
	switch {
	case len(c.missing(rank, wanted)) == 0:
		return present
	case w.keepsAll || !w.inLarge(a) || wanted.In(c.reach(rank)):
		return kept
	default:
		return passing
	}
}

// passes reports whether any rank would need a temporary matrix of over so many bytes for a demand.
func (w *Errand) passes(a *array.Array, d demand, bytes int) bool {
	c, wanted := w.chartOf(a), d.in(a)
	for rank := 0; rank < w.Ranks && c != nil; rank++ {
		if r := wanted(rank); w.supplyOf(a, c, rank, r) == passing && array.ShapeOf(r).Cells()*a.Type().Size() > bytes {
			return true
		}
	}
	return false
}

// fetch returns the cells of a that this rank wants, as a window on it or a temporary matrix.
func (w *Errand) fetch(a *array.Array, d demand) *array.Array {
	c := w.chartOf(a)
	if c == nil {
		return a.Window(d(w.Rank))
	}
	wanted := d.in(a)
	supplies := make([]supply, w.Ranks)
	travels := false
	for rank := range supplies {
		supplies[rank] = w.supplyOf(a, c, rank, wanted(rank))
		travels = travels || supplies[rank] != present
		if supplies[rank] == passing && d(rank) == a.Shape().Whole() && w.isLarge(a) {
			w.noteGathering()
		}
	}
	if !travels {
		return a.Window(d(w.Rank))
	}
	between := func(sender, receiver int) []alloc.Range {
		switch cells := rects.Intersect(wanted(receiver), c.shard(sender)); {
		case cells.Empty() || supplies[receiver] == present:
			return nil
		case supplies[receiver] == kept:
			return c.missing(receiver, cells)
		default:
			return []alloc.Range{cells}
		}
	}
	from := side{array: a, origin: a.Extent().Range, parts: func(rank int) []alloc.Range { return between(w.Rank, rank) }}
	to := side{array: a.Window(d(w.Rank)), origin: wanted(w.Rank), restores: true}
	if supplies[w.Rank] == passing {
		to.array, to.restores = w.landing(a.Type(), to.array.Shape()), false
	}
	to.parts = func(rank int) []alloc.Range { return between(rank, w.Rank) }
	if !w.meet() {
		return to.array
	}
	w.move(from, to)
	for rank, supply := range supplies {
		if supply == kept {
			c.copied(rank, wanted(rank))
		}
	}
	w.fetched = append(w.fetched, a)
	return to.array
}

// fetchAlike is fetch, but gives the cells the same pitch on every rank, since the order of a sum may depend on that.
func (w *Errand) fetchAlike(a *array.Array, d demand) *array.Array {
	cells := w.fetch(a, d)
	storage := a.Extent().Storage
	inLongerRows := cells.Extent().Storage == storage && cells.Shape().Cols < storage.Bounds().Cols()
	if !inLongerRows || !w.passes(a, d, 0) {
		return cells
	}
	dense := w.temp(a.Type(), cells.Shape())
	w.store(target{Array: dense}, cells)
	return dense
}

func (w *Errand) noteGathering() {
	if !w.gathering {
		w.countGathered(w.cause)
	}
	w.gathering = true
}

// A target is a matrix that is about to be written.
type target struct {
	*array.Array
	owners ends   // of its rows, or nil if every rank is to have them all
	fresh  *chart // that its storage gets, if it has none yet
	isNew  bool   // if so, any chart that it has is that of a dead operand, whose memory it took
}

// aim prepares a matrix for a write. If it is new, and so a whole storage, the given ranks own it.
func (w *Errand) aim(a *array.Array, isNew bool, owners ends) target {
	t := target{Array: a, owners: owners, isNew: isNew}
	Touch(a)
	if !isNew {
		t.owners = w.ownersOf(a)
	}
	if t.owners == nil || !isNew && w.IsSharded(a) {
		return t
	}
	storage := a.Extent().Storage
	if !isNew {
		owners = w.EvenEnds(storage.Bounds().Rows())
	}
	t.fresh = newChart(owners, storage.Bounds().Cols())
	if w.inLarge(a) {
		reach := t.fresh.reach(w.Rank)
		storage.Sealed(sealed.Key{}).Confine(reach.Row0, reach.Row1)
	}
	return t
}

// kept returns the cells of t that a rank must end up with.
func (t target) kept(rank int) alloc.Range {
	if t.owners == nil {
		return t.Shape().Whole()
	}
	return t.owners.of(rank, t.Shape().Cols)
}

// deliver takes the cells that each rank has computed, in a matrix of their own, to the ranks that keep them.
func (w *Errand) deliver(t target, mine *array.Array, computed demand) {
	between := func(sender, receiver int) []alloc.Range {
		return rects.Within([]alloc.Range{computed(sender)}, t.kept(receiver))
	}
	if w.meet() {
		w.move(
			side{array: mine, origin: computed(w.Rank), parts: func(rank int) []alloc.Range { return between(w.Rank, rank) }},
			side{array: t.Array, parts: func(rank int) []alloc.Range { return between(rank, w.Rank) }},
		)
	}
}

// store is deliver for values that every rank has.
func (w *Errand) store(t target, values *array.Array) {
	mine := only(w.Rank, t.kept(w.Rank))
	w.swap(side{array: values, parts: mine}, w.Rank, side{array: t.Array, parts: mine}, w.Rank)
}

// written follows the write of a target, and drops the cells that it has outdated.
func (w *Errand) written(t target) {
	cells := t.Extent()
	if t.fresh != nil && (t.isNew || !w.IsSharded(t.Array)) {
		w.setChart(t.Array, t.fresh)
		cells.Range = cells.Storage.Bounds()
	}
	c := w.chartOf(t.Array)
	if c == nil {
		return
	}
	c.peek = peek{}
	c.outdate(cells.Range)
	if t.owners == nil {
		for rank := range c.copies {
			c.copied(rank, cells.Range)
		}
		return
	}
	for _, part := range rects.AppendOutside([]alloc.Range{}, cells.Range, c.shard(w.Rank)) {
		w.fail(cells.Storage.Sealed(sealed.Key{}).Discard(w.host, part))
	}
}
