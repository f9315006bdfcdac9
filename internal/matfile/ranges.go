package matfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// This file reads a matrix that the host has no room for, a range at a time, long
// after [Read] has returned.

// A Source gives the bytes that a matrix would have in memory, row by row. It must be
// read in whole cells, and may be by several goroutines at once.
type Source interface {
	io.ReaderAt
	io.Closer
}

// attach gives the host a source for the cells of a layout, which takes over the file.
func (r *reader) attach(l layout, t Type, shape Shape) error {
	file, err := r.handOver()
	if r.host.Group != nil {
		err = r.host.Group.Conclude(withoutPath(err))
	}
	if err != nil {
		r.handedOver = false
		return err
	}
	l.source = file
	r.filled = shape
	return r.host.Attach(t, shape, &cellSource{layout: l, file: file, as: t, shape: shape})
}

// A cellSource is the [Source] of a binary file.
type cellSource struct {
	layout
	file  *watchedFile
	as    Type // the type of the matrix
	shape Shape
}

func (s *cellSource) Close() error { return s.file.Close() }

func (s *cellSource) ReadAt(memory []byte, offset int64) (int, error) {
	first, n := int(offset)/s.as.size(), len(memory)/s.as.size()
	var err error
	if s.transposes(s.shape) {
		err = s.loadByColumns(memory, first, n)
	} else {
		err = s.loadAs(s.as, memory, first, n)
	}
	// This comes last, so that it also finds a change that was made during the read.
	if changed := s.file.checkUnchanged(); changed != nil {
		err = changed
	}
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", s.file.Name(), withoutPath(explainDamage(err)))
	}
	return len(memory), nil
}

// loadByColumns loads n cells of the matrix, from the one numbered first, out of a file
// that has them column by column. It reads the whole rows that they lie in.
func (s *cellSource) loadByColumns(memory []byte, first, n int) error {
	size, cols := s.as.size(), s.shape.Cols
	top := first / cols
	height := intmath.CeilDiv(first+n, cols) - top
	columns := Grid{Shape{cols, height}, s.as, make([]byte, cols*height*size), height * size}
	for k := range cols {
		if err := s.loadAs(s.as, columns.rowBytes(k), k*s.shape.Rows+top, height); err != nil {
			return err
		}
	}
	rows := Grid{Shape{height, cols}, s.as, make([]byte, len(columns.Bytes)), cols * size}
	s.placeColumns(rows, 0, columns)
	copy(memory, rows.Bytes[first%cols*size:])
	return nil
}

// A watchedFile is an open file that must stay as it was.
type watchedFile struct {
	*os.File
	was fileState
}

// A fileState is what the system records of a file, and changes when that is written.
type fileState struct {
	size     int64
	modified int64 // in nanoseconds since 1970; a program can set it back
	changed  int64 // likewise, but setting the other back changes it; 0 if it is not known
}

// clockTick is longer than the step of the clock from which files get their times.
const clockTick = 20 * time.Millisecond

// watch checks that a file is still in a state, and that any later write would change that.
func watch(file *os.File, was fileState) (*watchedFile, error) {
	if age := time.Since(time.Unix(0, max(was.modified, was.changed))); age.Abs() < clockTick {
		time.Sleep(clockTick - age)
	}
	w := &watchedFile{File: file, was: was}
	return w, w.checkUnchanged()
}

func (w *watchedFile) checkUnchanged() error {
	now, err := stateOf(w.File)
	switch {
	case err != nil:
		return err
	case now.size < w.was.size:
		return errors.New("the file was cut short while its matrix was in use")
	case now.size != w.was.size || now.modified != w.was.modified || now.changed != 0 && now.changed != w.was.changed:
		return errors.New("the file was changed while its matrix was in use")
	default:
		return nil
	}
}
