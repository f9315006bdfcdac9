package array

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/rects"
)

// Grips holds the cells of several arrays at once, as [Array.Grab] holds those of one. The
// arrays are listed first, and may then be taken and released any number of times. Grips
// keeps no array alive, and does not ask whether they are open. The zero Grips is empty.
type Grips struct {
	arrays   []listedArray
	storages []listedStorage
}

type listedArray struct {
	storage  int // its position in the list
	row, col int // of its first cell there
	cell     int // bytes
}

// A storage can be grabbed only once, so that is done for all the arrays in it.
type listedStorage struct {
	storage *alloc.Storage
	hull    alloc.Range
	mode    alloc.Mode
	Grip
}

// Add lists an array that has cells, and returns its number.
func (g *Grips) Add(a *Array, mode alloc.Mode) int {
	i := 0
	for i < len(g.storages) && g.storages[i].storage != a.storage {
		i++
	}
	if i == len(g.storages) {
		g.storages = append(g.storages, listedStorage{})
		g.storages[i].storage, g.storages[i].hull = a.storage, a.cells
	}
	s := &g.storages[i]
	s.hull = rects.Hull(s.hull, a.cells)
	s.mode |= mode
	g.arrays = append(g.arrays, listedArray{i, a.cells.Row0, a.cells.Col0, a.typ.Size()})
	return len(g.arrays) - 1
}

// Take grabs all the arrays or none, and reports which.
func (g *Grips) Take() bool {
	for i := range g.storages {
		s := &g.storages[i]
		s.Grip = grab(s.storage, s.hull, s.mode)
		if s.Ptr == nil {
			g.Release()
			return false
		}
	}
	return true
}

// Cells returns the first cell and the pitch of an array that has been taken.
func (g *Grips) Cells(number int) (first unsafe.Pointer, pitch int) {
	a := &g.arrays[number]
	s := &g.storages[a.storage]
	return unsafe.Add(s.Ptr, (a.row-s.hull.Row0)*s.Pitch+(a.col-s.hull.Col0)*a.cell), s.Pitch
}

// Release lets go of what has been taken.
func (g *Grips) Release() {
	for i := range g.storages {
		g.storages[i].Release()
	}
}

// Reset empties the list.
func (g *Grips) Reset() { g.arrays, g.storages = g.arrays[:0], g.storages[:0] }
