package shard

import (
	"hash/crc32"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file lends cells to the host's own code, on every rank.

// A Lender lends the cells of a matrix that this rank has.
type Lender func(a *array.Array, mode alloc.Mode, f func(array.Grid) error) error

// Whole returns a matrix that has the values of a on this rank, and that the caller must close.
func (t *Team) Whole(a *array.Array) (*array.Array, error) {
	t.NoteArray(a)
	w := t.Begin("read")
	cells := w.fetch(a, everyone(a.Shape().Whole()))
	whole, err := cells.View(cells.Shape().Whole())
	if err := w.Finish(err); err != nil {
		whole.Close()
		return nil, err
	}
	return whole, nil
}

// Write has f write the cells of a, which it must do alike on every rank.
func (t *Team) Write(a *array.Array, mode alloc.Mode, lend Lender, f func(array.Grid) error) error {
	t.NoteArray(a)
	w := t.Begin("write")
	reads := mode&alloc.Read != 0
	cells := a
	if reads {
		cells = w.fetch(a, everyone(a.Shape().Whole()))
	}
	to := w.aim(a, false, nil)
	if to.owners != nil {
		whole := w.temp(a.Type(), a.Shape())
		if reads {
			w.store(target{Array: whole}, cells)
		}
		cells = whole
	}
	write := func() error {
		err := lend(cells, mode, func(g array.Grid) error { return t.noteWrite(g, reads, f) })
		if err == nil && to.owners != nil {
			w.store(to, cells)
		}
		if err == nil || to.owners != nil { // every rank must change its chart alike
			w.written(to)
		}
		return err
	}
	switch {
	case !w.met && to.owners == nil: // it concerns no other rank
		return write()
	case w.agree():
		return w.Finish(write())
	default:
		return w.Finish(nil)
	}
}

// noteWrite calls f, and makes what it has written part of the ranks' history.
func (t *Team) noteWrite(g array.Grid, reads bool, f func(array.Grid) error) error {
	if g.Cells() == 0 {
		return f(g)
	}
	if !reads { // or a cell that f leaves out would differ between the ranks
		g.Clear()
	}
	if err := f(g); err != nil {
		return err
	}
	t.Note(uint64(checksum(g)))
	return nil
}

// checksum is that of the cells, without any gaps between the rows.
func checksum(g array.Grid) (sum uint32) {
	table := crc32.MakeTable(crc32.Castagnoli)
	if g.Dense() {
		return crc32.Checksum(g.Bytes[:g.Cells()*g.Type.Size()], table)
	}
	for i := range g.Rows {
		sum = crc32.Update(sum, table, g.RowBytes(i))
	}
	return sum
}

// Replicate brings all of a to every rank, in its own storage.
func (t *Team) Replicate(a *array.Array) error {
	Touch(a) // the caller may write behind the team's back
	c := t.chartOf(a)
	if c == nil {
		return nil
	}
	c.peek = peek{}
	t.NoteArray(a)
	w := t.Begin("lease")
	w.keepsAll = true
	w.fetch(a, everyone(a.Shape().Whole()))
	return w.Finish(nil)
}

// Fill has each rank that has rows by the given ends fill them in, for a new matrix. They
// stay where they are, unless the ends are lopsided.
func (t *Team) Fill(a *array.Array, given []int, fill func(mine *array.Array) error) error {
	e := ends(slices.Clone(given))
	for _, end := range e {
		t.Note(uint64(end))
	}
	t.NoteArray(a)
	w := t.Begin("balance")
	mine := e.of(t.Rank, a.Shape().Cols)
	if e.isBalanced() {
		to := w.aim(a, true, e)
		w.written(to)
		if !mine.Empty() {
			w.fail(fill(a.Window(mine)))
		}
		return w.Finish(nil)
	}
	rows := w.temp(a.Type(), array.ShapeOf(mine))
	if !mine.Empty() {
		w.fail(fill(rows))
	}
	to := w.aim(a, true, t.EvenEnds(a.Shape().Rows))
	w.deliver(to, rows, byRows(e, a.Shape()))
	w.written(to)
	return w.Finish(nil)
}

// Keep shards a new matrix that each rank has whole, unless making it has failed on any.
func (t *Team) Keep(a *array.Array, err error) (*array.Array, error) {
	w := t.Begin("read")
	w.fail(err)
	if w.agree() {
		w.written(w.aim(a, true, t.EvenEnds(a.Shape().Rows)))
	}
	if err := w.Finish(nil); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// A peek is the cells around the last one that was read of a large matrix, which every rank has.
type peek struct {
	cells  alloc.Range // of the storage
	values array.Grid
	misses int // since the last write
}

// Lacks reports whether some rank lacks a cell of a.
func (t *Team) Lacks(a *array.Array, row, col int) bool {
	c, origin := t.chartOf(a), a.Extent().Range
	return c != nil && !c.isEverywhere(alloc.Whole(1, 1).Shift(origin.Row0+row, origin.Col0+col))
}

// Get returns a cell that some rank [Team.Lacks]. It fetches ever more cells around those that are read,
// so that reading them all takes few messages.
func (t *Team) Get(a *array.Array, row, col int) (op.Scalar, error) {
	const mostDoublings = 15
	_, cell, err := a.Locate(alloc.Whole(1, 1).Shift(row, col))
	if err != nil {
		return op.Scalar{}, err
	}
	p := &t.chartOf(a).peek
	if !cell.In(p.cells) || p.values.Type != a.Type() {
		around := array.AlignedAround(a.Shape(), row, col, 1<<min(p.misses, mostDoublings))
		values := array.Grid{Shape: array.ShapeOf(around), Type: a.Type(), Pitch: around.Cols() * a.Type().Size()}
		values.Bytes = make([]byte, values.Rows*values.Pitch)
		window := a.Window(around)
		whole, err := t.Whole(window)
		if err != nil {
			return op.Scalar{}, err
		}
		defer whole.Close()
		if err := whole.Extent().Storage.CopyTo(values.Bytes, whole.Extent().Range); err != nil {
			return op.Scalar{}, err
		}
		*p = peek{window.Extent().Range, values, p.misses + 1}
	}
	return p.values.At(cell.Row0-p.cells.Row0, cell.Col0-p.cells.Col0), nil
}

// Set has the ranks that keep a cell write it, by the given function. It sends nothing, so
// the error of an owner comes from the next agreement.
func (t *Team) Set(a *array.Array, row, col int, v op.Scalar, set func() error) error {
	r := alloc.Whole(1, 1).Shift(row, col)
	_, cell, err := a.Locate(r)
	if err != nil {
		return err
	}
	window := a.Window(r)
	t.NoteArray(window)
	t.Note(v.Bits())
	w := t.Begin("write")
	to := w.aim(window, false, nil)
	if to.owners == nil {
		defer w.written(to)
		return set()
	}
	if to.owners.rows(t.Rank) > 0 {
		w.fail(set())
	}
	var known peek
	if c := t.chartOf(a); c != nil {
		known = c.peek
	}
	w.written(to)
	if cell.In(known.cells) && known.values.Type == a.Type() {
		known.values.Set(cell.Row0-known.cells.Row0, cell.Col0-known.cells.Col0, v)
		t.chartOf(a).peek = known
	}
	return nil
}
