package kernels_test

import (
	"errors"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file is the part of the model test that keeps leases open across other steps.

// A loan is a lease that stays open while the world goes on.
type loan struct {
	alloc.Lease
	context *alloc.Context
	storage *alloc.Storage
	cells   alloc.Range // of the storage
	want    plain       // what the memory must hold at the end

	// A write through the lease's own storage may or may not show in its memory.
	unspecified bool

	// A lease that writes has the model of its cells. The twins that see them are
	// set aside until it ends, because their values are unspecified meanwhile.
	target *plain
	aside  []twin
}

// lend opens a lease on a random part of t. If it writes, it does so at once, so
// that whatever overwrites the memory before the lease ends is found out.
func (w *world) lend(t twin) {
	r, window := w.anyWindow(t)
	l := &loan{context: pick(w.Rand, w.Contexts()...), want: newPlain(window.Rows, window.Cols, window.at)}
	mode := pick(w.Rand, alloc.Read, alloc.Read, alloc.Write, alloc.ReadWrite)
	w.must(w.Replicate(t.Array))
	var err error
	if l.Lease, err = t.Acquire(l.context, r, mode); errors.Is(err, alloc.ErrNoMemory) {
		return
	}
	w.must(err)
	l.storage, l.cells, err = t.Locate(r)
	w.must(err)
	if mode&alloc.Read != 0 {
		w.checkLoan(l)
	}
	if mode&alloc.Write != 0 {
		w.noteWrite(t.Array)
		l.target = &window
		l.want.set(w.randomCells())
		w.fillLoan(l)
		w.twins = slices.DeleteFunc(w.twins, func(other twin) bool {
			if l.sees(other.Array) {
				l.aside = append(l.aside, other)
			}
			return l.sees(other.Array)
		})
		w.disturb(l)
	}
	w.loans = append(w.loans, l)
}

// disturb does to the twins that a writing lease has set aside what must not harm
// the lease: it evicts, reads, clones and closes them.
func (w *world) disturb(l *loan) {
	l.aside = slices.DeleteFunc(l.aside, func(t twin) bool {
		switch w.IntN(6) {
		case 0:
			w.evict(t.Array)
		case 1:
			w.must(w.Access(t.Array, alloc.Read, func(Grid) error { return nil }))
		case 2:
			clone := w.must2(w.Clone(t.Array, t.want.Whole()))(t.want)
			w.write(clone.Array, w.randomCells())
			clone.Close()
		case 3:
			t.Close()
			return true
		}
		return false
	})
}

func (l *loan) sees(a *Array) bool {
	storage, r, _ := a.Locate(a.Shape().Whole())
	return storage == l.storage && r.Overlaps(l.cells)
}

// noteWrite tells the open leases that some cells of a have been written.
func (w *world) noteWrite(a *Array) {
	for _, l := range w.loans {
		l.unspecified = l.unspecified || l.sees(a)
	}
}

// loanGrid returns the cells of a lease in host memory: its own, or else room for a copy.
func (w *world) loanGrid(l *loan) (Grid, alloc.Extent) {
	e := alloc.Extent{Width: l.want.Cols * w.typ.Size(), Rows: l.want.Rows}
	if l.Bytes != nil {
		return Grid{Shape: l.want.Shape, Type: w.typ, Bytes: l.Bytes, Pitch: l.Pitch}, e
	}
	return Grid{Shape: l.want.Shape, Type: w.typ, Bytes: make([]byte, e.Bytes()), Pitch: e.Width}, e
}

func (w *world) fillLoan(l *loan) {
	g, e := w.loanGrid(l)
	for i := range g.Rows {
		for j := range g.Cols {
			g.Set(i, j, op.Of(l.want.at(i, j)))
		}
	}
	if l.Bytes == nil {
		w.must(l.context.Descriptor().Upload(l.Region, g.Bytes, g.Pitch, e))
	}
}

func (w *world) checkLoan(l *loan) {
	g, e := w.loanGrid(l)
	if l.Bytes == nil {
		w.must(l.context.Descriptor().Download(g.Bytes, g.Pitch, l.Region, e))
	}
	for i := range g.Rows {
		for j := range g.Cols {
			if got := g.At(i, j).Float64(); got != l.want.at(i, j) {
				w.Fatalf("cell [%d, %d] of a lease (writing: %v) is %v, want %v", i, j, l.target != nil, got, l.want.at(i, j))
			}
		}
	}
}

// endLoan checks and releases a random lease.
func (w *world) endLoan() {
	i := w.IntN(len(w.loans))
	l := w.loans[i]
	w.loans = slices.Delete(w.loans, i, i+1)
	w.disturb(l)
	if !l.unspecified {
		w.checkLoan(l)
	}
	l.Release()
	if l.target != nil {
		l.target.set(l.want.at)
	}
	for _, t := range l.aside {
		w.bringBack(t)
	}
}

// bringBack returns t to the world, unless another lease is writing some of its cells.
func (w *world) bringBack(t twin) {
	for _, l := range w.loans {
		if l.target != nil && l.sees(t.Array) {
			l.aside = append(l.aside, t)
			return
		}
	}
	w.twins = append(w.twins, t)
}
