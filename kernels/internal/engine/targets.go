package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/rects"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
)

// A target is the Into of a job.
type target struct {
	array *array.Array
	array.Extent
	job     int // its position among the planned jobs
	storage int // the number of its storage

	hull alloc.Range // of the subtree of which it is the root
}

// targets finds those that overlap some cells without looking at them all, since
// stacking matrices makes thousands.
//
// The targets of one storage are a run of the list, in the order of their first
// cells. Each run is a binary tree, whose root is in the middle.
type targets struct {
	list     []target
	storages numbering.List[*alloc.Storage]
	starts   []int // of each storage's run, and then the end of the list
}

func (t *targets) add(a *array.Array, job int) {
	storage, _ := t.storages.Number(a.Extent().Storage)
	t.list = append(t.list, target{array: a, Extent: a.Extent(), job: job, storage: storage})
}

func (t *targets) reset() {
	t.list, t.starts = emptied(t.list), t.starts[:0]
	t.storages.Reset()
}

// index builds the trees, and checks that no two targets overlap.
func (t *targets) index() error {
	slices.SortFunc(t.list, func(a, b target) int {
		return cmp.Or(cmp.Compare(a.storage, b.storage), cmp.Compare(a.Range.Row0, b.Range.Row0), cmp.Compare(a.Range.Col0, b.Range.Col0))
	})
	for i := range t.list {
		if t.list[i].storage == len(t.starts) {
			t.starts = append(t.starts, i)
		}
	}
	t.starts = append(t.starts, len(t.list))
	for storage := range len(t.starts) - 1 {
		findHulls(t.tree(storage))
	}
	for i := range t.list {
		if other := t.overlapping(t.list[i].Extent, &t.list[i]); other != nil {
			return fmt.Errorf("assign to both %v and %v of one matrix: %w", t.list[i].Range, other.Range, alloc.ErrRange)
		}
	}
	return nil
}

func (t *targets) tree(storage int) []target { return t.list[t.starts[storage]:t.starts[storage+1]] }

// findHulls sets the hulls in a tree that is not empty, and returns that of its root.
func findHulls(tree []target) alloc.Range {
	middle := len(tree) / 2
	hull := tree[middle].Range
	for _, subtree := range [...][]target{tree[:middle], tree[middle+1:]} {
		if len(subtree) > 0 {
			hull = rects.Hull(hull, findHulls(subtree))
		}
	}
	tree[middle].hull = hull
	return hull
}

// overlapping returns a target, other than the one excepted, that has some of the cells, or nil.
func (t *targets) overlapping(cells array.Extent, except *target) *target {
	storage := t.storages.Find(cells.Storage)
	if storage < 0 {
		return nil
	}
	return search(t.tree(storage), cells.Range, except)
}

func search(tree []target, r alloc.Range, except *target) *target {
	middle := len(tree) / 2
	if len(tree) == 0 || !tree[middle].hull.Overlaps(r) {
		return nil
	}
	if root := &tree[middle]; root != except && root.Range.Overlaps(r) {
		return root
	}
	if found := search(tree[:middle], r, except); found != nil {
		return found
	}
	return search(tree[middle+1:], r, except)
}
