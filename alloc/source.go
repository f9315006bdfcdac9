package alloc

import (
	"fmt"
	"io"
	"sync/atomic"
)

// A Source has the first values of a storage, such as those in a file. Its bytes are the
// cells, row by row, and must not change: a read that finds them changed must fail.
// It is read in whole cells, by several goroutines at once.
type Source interface {
	io.ReaderAt
	io.Closer
}

// A sharedSource is a source, with the number of placements that read it.
type sharedSource struct {
	Source
	placements atomic.Int32
}

// FromSource returns a storage, with one user, whose cells are read from a source when they
// are needed. Writing to the storage leaves the source alone. The source is closed once no
// cell depends on it, and after an error.
//
// The context must be a host's. From now on it swaps, as [Options.Swap] describes.
func (c *Context) FromSource(source Source, rows, cols, cell int) (*Storage, error) {
	s, err := NewStorage(rows, cols, cell, Constant{})
	if err == nil && (c.isUnmade() || c.disk == nil) {
		err = fmt.Errorf("read a source in a context that is not a host's: %w", ErrNoDevice)
	}
	if err != nil {
		_ = source.Close() // the other error says more
		return nil, err
	}
	if s.whole().Empty() {
		return s, source.Close()
	}
	c.swaps.Store(true)
	o := s.object.Load()
	o.blank = nil
	cells := Region{Buffer: &Buffer{Handle: source}, Pitch: cols * cell}
	o.addSource(c.disk, &sharedSource{Source: source}, cells).valid.add(o.whole())
	return s, nil
}

// addSource gives o a placement, as yet with no valid cells, that is a region of a source.
func (o *object) addSource(disk *Context, source *sharedSource, cells Region) *placement {
	source.placements.Add(1)
	p := &placement{object: o, context: disk, source: source, memory: Memory{Region: cells}, row1: o.rows}
	o.placements = append(o.placements, p)
	return p
}

func (s *sharedSource) release() {
	if s.placements.Add(-1) == 0 {
		_ = s.Close() // it was only read, so nothing can be lost
	}
}
