package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// largestCell is the largest float16. Products of such numbers are far from overflowing a float32.
const largestCell = 65504

// These errors leave the index as it was.
var (
	errInvalid   = errors.New("invalid request")
	errDuplicate = errors.New("duplicate id")
	errFull      = errors.New("the index is full")
)

// An index holds vectors as float16, and finds those with the greatest inner products.
// It is safe for concurrent use: queries run side by side, and a change runs alone.
type index struct {
	runtime              *matrix.Runtime
	dimensions, capacity int

	mu      sync.RWMutex
	vectors *matrix.DenseMatrix[float32] // a row for each
	ids     []int64                      // by row
	rows    map[int64]int                // by id
}

// A match is a vector that a query has found.
type match struct {
	ID    int64   `json:"id"`
	Score float32 `json:"score"`
}

// newIndex returns an index of the given vectors, which can grow to so many.
func newIndex(runtime *matrix.Runtime, ids []int64, vectors matrix.Expr[float32], capacity int) (*index, error) {
	count, dimensions := vectors.Dims()
	if count != len(ids) || dimensions == 0 {
		return nil, fmt.Errorf("%d ids for %d vectors of %d dimensions", len(ids), count, dimensions)
	}
	x := &index{runtime: runtime, dimensions: dimensions, capacity: capacity, rows: map[int64]int{}}
	if err := x.checkNew(ids); err != nil {
		return nil, err
	}
	largest, err := vectors.Abs().Max(matrix.All).Value(runtime)
	if err != nil {
		return nil, err
	}
	if !(largest <= largestCell) { // NaN fails this too
		return nil, fmt.Errorf("a vector has the magnitude %v, which the index cannot hold", largest)
	}
	if x.vectors, err = matrix.StoreAs(vectors, matrix.Float16).Eval(runtime); err != nil {
		return nil, err
	}
	x.appendIDs(ids)
	return x, nil
}

// loadIndex reads what save has written.
func loadIndex(runtime *matrix.Runtime, path string, capacity int) (*index, error) {
	scope := matrix.NewScope(context.Background(), runtime)
	defer scope.Close()
	vectors, _, err := matio.ReadWith[float32](path, matio.Options{Array: "vectors", KeepNarrow: true}, scope)
	if err != nil {
		return nil, err
	}
	column, _, err := matio.ReadWith[int64](path, matio.Options{Array: "ids"}, scope)
	if err != nil {
		return nil, err
	}
	ids, err := column.Values()
	if err != nil {
		return nil, err
	}
	x, err := newIndex(runtime, ids, vectors.Expr, capacity)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return x, nil
}

// save writes a .safetensors or .npz file. After a failure, the old file is as it was.
func (x *index) save(path string) error {
	x.mu.RLock()
	defer x.mu.RUnlock()
	ids, err := matrix.FromSlice(len(x.ids), 1, x.ids, x.runtime)
	if err != nil {
		return err
	}
	defer ids.Close()
	return matio.WriteAll(path, matio.NewEntry("vectors", x.vectors), matio.NewEntry("ids", ids))
}

func (x *index) size() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return len(x.ids)
}

// add adds all of the vectors, or none.
func (x *index) add(ids []int64, vectors [][]float32) error {
	if len(ids) != len(vectors) {
		return fmt.Errorf("%w: %d ids for %d vectors", errInvalid, len(ids), len(vectors))
	}
	added, err := x.matrixOf(vectors, x.runtime)
	if err != nil {
		return err
	}
	defer added.Close()

	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.checkNew(ids); err != nil {
		return err
	}
	// The longer matrix shares the old rows, so this costs only the new ones.
	longer, err := x.vectors.Stack(matrix.StoreAs(added, matrix.Float16))
	if err != nil {
		return err
	}
	x.replaceVectors(longer)
	x.appendIDs(ids)
	return nil
}

// remove removes those of the ids that are there, and returns how many were.
func (x *index) remove(ids []int64) (removed int, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, id := range ids {
		row, ok := x.rows[id]
		if !ok {
			continue
		}
		if err := x.removeRow(row); err != nil {
			return removed, err
		}
		removed++
	}
	return removed, nil
}

// removeRow puts the last vector in the place of another, so that no gap is left to search.
func (x *index) removeRow(row int) error {
	last := len(x.ids) - 1
	gap, err := x.vectors.View(row, row+1, 0, x.dimensions)
	if err != nil {
		return err
	}
	defer gap.Close()
	if err := gap.Assign(x.vectors.Rows(last, last+1)); err != nil {
		return err
	}
	shorter, err := x.vectors.Rows(0, last).Eval() // which copies nothing
	if err != nil {
		return err
	}
	x.replaceVectors(shorter)
	removed, moved := x.ids[row], x.ids[last]
	x.ids[row], x.rows[moved] = moved, row
	x.ids = x.ids[:last]
	delete(x.rows, removed)
	return nil
}

// query returns the best k matches for each vector, the best first. It stops when ctx ends.
func (x *index) query(ctx context.Context, vectors [][]float32, k int) ([][]match, error) {
	scope := matrix.NewScope(ctx, x.runtime)
	defer scope.Close()
	queries, err := x.matrixOf(vectors, scope)
	if err != nil {
		return nil, err
	}
	// Left to the scope, these matrices could be reclaimed by a full GPU first, and be reported as forgotten.
	defer queries.Close()

	x.mu.RLock()
	defer x.mu.RUnlock()
	k = min(k, len(x.ids))
	// This never holds all the scores, and the vectors stream through a GPU that cannot hold them.
	best, positions, err := queries.MatMul(x.vectors.Transpose()).TopK(k, matrix.PerRow)
	if err != nil {
		return nil, err
	}
	defer best.Close()
	defer positions.Close()
	scores, err := best.Values()
	if err != nil {
		return nil, err
	}
	rows, err := positions.Values()
	if err != nil {
		return nil, err
	}
	matches := make([][]match, len(vectors))
	for i := range matches {
		matches[i] = make([]match, k)
		for rank := range k {
			matches[i][rank] = match{x.ids[rows[i*k+rank]], scores[i*k+rank]}
		}
	}
	return matches, nil
}

// matrixOf checks the vectors of a request, and returns them as rows.
func (x *index) matrixOf(vectors [][]float32, place matrix.Place) (*matrix.DenseMatrix[float32], error) {
	if len(vectors) == 0 {
		return nil, fmt.Errorf("%w: there are no vectors", errInvalid)
	}
	for i, vector := range vectors {
		if len(vector) != x.dimensions {
			return nil, fmt.Errorf("%w: vector %d has %d dimensions, and the index has %d", errInvalid, i, len(vector), x.dimensions)
		}
		for _, v := range vector {
			if max(v, -v) > largestCell {
				return nil, fmt.Errorf("%w: vector %d has %v, which float16 cannot hold", errInvalid, i, v)
			}
		}
	}
	return matrix.FromRows(vectors, place)
}

// checkNew returns an error unless there is room for the ids, and they differ from each other and from the index's.
func (x *index) checkNew(ids []int64) error {
	if len(x.ids)+len(ids) > x.capacity {
		return fmt.Errorf("%w: it takes %d vectors, not %d", errFull, x.capacity, len(x.ids)+len(ids))
	}
	seen := map[int64]bool{}
	for _, id := range ids {
		if _, known := x.rows[id]; known || seen[id] {
			return fmt.Errorf("%w %d", errDuplicate, id)
		}
		seen[id] = true
	}
	return nil
}

func (x *index) appendIDs(ids []int64) {
	for _, id := range ids {
		x.rows[id] = len(x.ids)
		x.ids = append(x.ids, id)
	}
}

// replaceVectors closes the old matrix at once. While it was open, writing a row that
// the two share would copy them all.
func (x *index) replaceVectors(vectors *matrix.DenseMatrix[float32]) {
	x.vectors.Close()
	x.vectors = vectors
}
