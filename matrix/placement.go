package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/alloc"
)

// This file has the calls for those who place data themselves. They act on the
// whole matrix; a view gives a part of it.

// Acquire leases the cells of m in a context, for a kernel of the caller's own. If
// mode reads, what the context lacks is fetched first. The caller must end the
// lease, and on a device may do so as soon as its kernel is queued. A matrix that is
// stored narrow has no cells of type T in memory, and is [ErrType].
//
// In a [World], every rank first gets all the cells, and a kernel must write the same on each.
func (m *DenseMatrix[T]) Acquire(c *alloc.Context, mode Mode) (alloc.Lease, error) {
	s, err := m.home()
	if err == nil {
		err = s.runtime.engine.Replicate(m.array)
	}
	if err != nil {
		return alloc.Lease{}, err
	}
	return m.array.Acquire(c, m.array.Shape().Whole(), mode)
}

// Runtime returns the runtime of m's place, or nil if m was never made.
func (m *DenseMatrix[T]) Runtime() *Runtime {
	if s, err := m.home(); err == nil {
		return s.runtime
	}
	return nil
}

func (m *DenseMatrix[T]) context(device string) (*alloc.Context, error) {
	s, err := m.home()
	if err != nil {
		return nil, err
	}
	return s.runtime.Context(device)
}

// Pin brings m to the named device, and keeps it from being evicted until unpin
// is called. In a [World], each rank brings its own rows.
func (m *DenseMatrix[T]) Pin(device string) (unpin func(), err error) {
	c, err := m.context(device)
	if err != nil {
		return nil, err
	}
	mine, engine := m.array.Shape().Whole(), m.Runtime().engine
	if shards := engine.Shards(m.array); shards != nil {
		mine.Row0, mine.Row1 = shards[engine.World().Rank()], shards[engine.World().Rank()+1]
	}
	storage, r, err := m.array.Locate(mine)
	if err != nil {
		return nil, err
	}
	lease, err := storage.Acquire(c, r, Read)
	if err != nil {
		return nil, err
	}
	return lease.Release, nil
}

// Prefetch starts bringing m to the named device.
func (m *DenseMatrix[T]) Prefetch(device string) error {
	unpin, err := m.Pin(device)
	if err == nil {
		unpin()
	}
	return err
}

// Evict frees the rows of m on the named GPU, unless they are pinned. Cells that
// only it has move to the host first. A host that has a budget likewise frees them to the disk.
func (m *DenseMatrix[T]) Evict(device string) error {
	c, err := m.context(device)
	if err != nil {
		return err
	}
	storage, r, err := m.array.Locate(m.array.Shape().Whole())
	if err != nil {
		return err
	}
	return storage.Evict(c, r)
}

// Placement draws which cells of m are up to date on each device of its runtime:
// each character stands for a patch of cells, and is # for all, + for some, and
// . for none.
func (m *DenseMatrix[T]) Placement() string {
	const height, width = 8, 16
	s, err := m.home()
	if err != nil {
		return err.Error()
	}
	storage, whole, err := m.array.Locate(m.array.Shape().Whole())
	if err != nil {
		return err.Error()
	}
	rows, cols := min(whole.Rows(), height), min(whole.Cols(), width)
	lines := make([]string, 1+rows)
	for _, c := range s.runtime.engine.Contexts() {
		name := c.Descriptor().Info().Name
		valid := storage.Valid(c, whole)
		column := max(len(name), cols) + 2
		lines[0] += fmt.Sprintf("%-*s", column, name)
		for i := range rows {
			var marks []byte
			for j := range cols {
				patch := alloc.Range{
					Row0: whole.Rows() * i / rows, Row1: whole.Rows() * (i + 1) / rows,
					Col0: whole.Cols() * j / cols, Col1: whole.Cols() * (j + 1) / cols,
				}
				marks = append(marks, mark(patch.Shift(whole.Row0, whole.Col0), valid))
			}
			lines[1+i] += fmt.Sprintf("%-*s", column, marks)
		}
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

// mark returns the character for a patch of cells.
func mark(patch alloc.Range, valid []alloc.Range) byte {
	missing := patch.Rows() * patch.Cols()
	for _, r := range valid {
		rows := min(r.Row1, patch.Row1) - max(r.Row0, patch.Row0)
		cols := min(r.Col1, patch.Col1) - max(r.Col0, patch.Col0)
		missing -= max(rows, 0) * max(cols, 0)
	}
	switch {
	case missing == 0:
		return '#'
	case slices.ContainsFunc(valid, patch.Overlaps):
		return '+'
	default:
		return '.'
	}
}
