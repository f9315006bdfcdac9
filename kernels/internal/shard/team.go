// Package shard runs the steps of a plan on several ranks.
//
// A large matrix has its full shape on every rank, but each holds only its own run of rows, its
// shard. A chart says whose rows are whose, and which further cells each rank has copies of. All
// ranks change their charts alike, and by the program alone, so each knows what the others
// lack without being asked. A matrix with no chart is whole on every rank.
package shard

import (
	"maps"
	"sync"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Team is the ranks as one engine knows them. Its methods must be called by every rank, in
// the same order, unless they only answer a question.
type Team struct {
	*ranks.Group
	ranks.Seat
	host    *alloc.Context
	sizes   Sizes
	observe func(alloc.Event) // or nil

	mu       sync.Mutex // so that goroutines which break the rule of order corrupt no map
	charts   map[*alloc.Storage]*chart
	made     uint64 // charts so far
	sweepAt  int    // the number of charts at which to look for those of closed matrices
	gathered map[string]int

	incoming, outgoing []byte // for one message each
}

// Sizes decide how a team divides its work. They are the same on every rank.
type Sizes struct {
	Large  int  // the least bytes of a large matrix
	Budget int  // the least bytes that the host of any rank has
	OnGPU  bool // whether the ranks compute on GPUs, which need larger pieces
}

// New returns a team that tells observe, unless that is nil, of each message.
func New(group *ranks.Group, host *alloc.Context, sizes Sizes, observe func(alloc.Event)) *Team {
	return &Team{
		Group: group, Seat: group.Seat(), host: host, sizes: sizes, observe: observe,
		charts: map[*alloc.Storage]*chart{}, gathered: map[string]int{},
	}
}

// IsLarge reports whether a matrix is worth splitting by rows.
func (t *Team) IsLarge(shape array.Shape, cells op.Type) bool {
	return shape.Rows > 1 && shape.Cols > 0 && shape.Cells() >= t.sizes.Large/cells.Size()
}

func (t *Team) isLarge(a *array.Array) bool { return t.IsLarge(a.Shape(), a.Type()) }

// inLarge reports whether a is some of the cells of a large storage, or all.
func (t *Team) inLarge(a *array.Array) bool {
	return t.IsLarge(array.ShapeOf(a.Extent().Storage.Bounds()), a.Type())
}

// Gathered counts, by operation, the steps for which one rank needed all of a large matrix.
func (t *Team) Gathered() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.gathered)
}

func (t *Team) countGathered(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Ranks > 1 {
		t.gathered[name]++
	}
}

// NoteArray makes it part of the ranks' history which cells a stands for, and whose they are.
func (t *Team) NoteArray(a *array.Array) {
	var number uint64
	if c := t.chartOf(a); c != nil {
		number = c.number
	}
	r := a.Extent().Range
	t.Note(number, uint64(r.Row0), uint64(r.Row1), uint64(r.Col0), uint64(r.Col1))
}

// Clone is [array.Array.Clone]. The clone's rows stay with the ranks that have them.
func (t *Team) Clone(a *array.Array, r alloc.Range) (*array.Array, error) {
	clone, err := a.Clone(t.host, r)
	if err != nil {
		return nil, err
	}
	if _, constant := a.Constant(); !constant {
		Touch(clone)
	}
	if c := t.chartOf(a); c != nil && !r.Empty() {
		origin := a.Extent().Range
		t.setChart(clone, c.window(r.Shift(origin.Row0, origin.Col0)))
	}
	return clone, nil
}

// Touch comes before a write to a, and reports whether its cells may be left to other ranks. Which
// cells of a storage stay constant after a write depends on where they lie, and so could differ
// between the ranks. After this, none do.
func Touch(a *array.Array) bool {
	storage := a.Extent().Storage
	return storage.Sealed(sealed.Key{}).Confine(0, storage.Bounds().Rows())
}
