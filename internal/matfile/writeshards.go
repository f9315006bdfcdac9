package matfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/atomicfile"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// This file has the ranks write one file. Rank 0 makes its draft, and renames that in the end.
// In between, either each rank writes its part of the draft, or they all relay their rows to rank 0.

// A saving is the writing of one file, by one process or by all the ranks.
type saving struct {
	ctx   context.Context
	group *ranks.Group // or nil
	path  string

	// write makes the content of the entries, which have been changed to lend what this process needs.
	entries []*Entry
	write   func(*os.File) error

	inParts    bool              // whether write can make just this rank's part of the file
	companions []atomicfile.File // They are written afterwards, and replaced with the file.
}

func (s saving) run() error {
	if s.group == nil {
		return s.replace(s.write)
	}
	if err := s.group.Agree(); err != nil {
		return err
	}
	isFirst := s.group.Seat().Rank == 0
	shards := commonShards(s.entries)
	if shards == nil || !s.inParts {
		if isFirst {
			return s.writeRelayed()
		}
		return s.relay()
	}
	for _, e := range s.entries {
		e.keepToShard(s.group, shards)
	}
	if isFirst {
		return s.replace(s.writeFirstPart)
	}
	return s.writeLaterPart()
}

// commonShards returns the shards of those entries that have any, unless they differ.
func commonShards(entries []*Entry) (shards []int) {
	for _, e := range entries {
		if shards == nil {
			shards = e.Shards
		} else if e.Shards != nil && !slices.Equal(e.Shards, shards) {
			return nil
		}
	}
	return shards
}

// keepToShard has e stand for this rank's rows alone, though it keeps its shape.
func (e *Entry) keepToShard(group *ranks.Group, shards []int) {
	own := ownRows(group, shards)
	e.Group, e.shard = group, &own
	e.Lend = e.LendShard
}

func (s saving) replace(write func(*os.File) error) error {
	var written error
	file := atomicfile.File{Path: s.path, Write: func(draft *os.File) error {
		written = write(draft)
		return written
	}}
	err := atomicfile.Replace(s.ctx, append([]atomicfile.File{file}, s.companions...)...)
	if ranks.IsAgreed(written) { // Replace prefers the error of the context.
		return written
	}
	return err
}

// writeFirstPart returns once every rank's part is on the disk.
func (s saving) writeFirstPart(draft *os.File) error {
	if err := s.group.Agree(); err != nil {
		return err
	}
	s.group.Broadcast([]byte(draft.Name()))
	err := s.write(draft)
	if err == nil {
		err = draft.Sync()
	}
	return s.concludeParts(err)
}

func (s saving) writeLaterPart() error {
	if err := s.group.Agree(); err != nil {
		return err
	}
	draft, err := atomicfile.Join(s.ctx, string(s.group.Broadcast(nil)))
	if errors.Is(err, fs.ErrNotExist) && s.ctx.Err() == nil {
		return fmt.Errorf("its folder is not on a file system that all the ranks share: %w", withoutPath(err))
	} else if err != nil {
		return err
	}
	defer draft.Leave()
	return s.concludeParts(draft.Fill(s.write))
}

func (s saving) concludeParts(err error) error {
	if err != nil && !ranks.IsAgreed(err) {
		err = cmp.Or(s.ctx.Err(), err) // The end of the context closes the draft.
	}
	return s.group.Conclude(withoutPath(err))
}

// writeRelayed writes the whole file on rank 0, which tells the others what rows it wants next.
func (s saving) writeRelayed() error {
	for i, e := range s.entries {
		if e.Shards == nil {
			continue
		}
		lend := e.Lend
		e.Lend = func(first, end int, use func(Grid) error) error {
			if _, err := s.group.Everyones(uint64(i), uint64(first), uint64(end)); err != nil {
				return err
			}
			return lend(first, end, func(g Grid) error { return withoutPath(use(g)) })
		}
	}
	if err := s.replace(s.write); err != nil {
		return err
	}
	_, err := s.group.Everyones() // It wants no more.
	return err
}

// relay is what the other ranks do meanwhile.
func (s saving) relay() error {
	for {
		wanted, err := s.group.Everyones()
		if len(wanted) == 0 {
			return err
		}
		if err := s.entries[wanted[0]].Lend(int(wanted[1]), int(wanted[2]), func(Grid) error { return nil }); err != nil {
			return err
		}
	}
}

// seekPart goes to this rank's place in a file that has the ranks' parts one after another. It
// calls write, which must make the same bytes each time, to learn the length of the part.
func seekPart(group *ranks.Group, file *os.File, write func(io.Writer) error) (start int64, err error) {
	seat := group.Seat()
	var length byteCounter
	if seat.Rank < seat.Ranks-1 { // Nothing follows the last part.
		if err := write(&length); err != nil {
			return 0, err
		}
	}
	starts, err := group.Ends(int(length))
	if err != nil {
		return 0, err
	}
	return file.Seek(int64(starts[seat.Rank]), io.SeekStart)
}

// A byteCounter keeps nothing of what is written to it but the length.
type byteCounter int64

func (n *byteCounter) Write(p []byte) (int, error) {
	*n += byteCounter(len(p))
	return len(p), nil
}

// lendAtOnce is lendAll with one grid, for which it may have to put the ranks' rows together.
func (e Entry) lendAtOnce(use func(Grid) error) error {
	pitch := e.Cols * e.Type.size()
	if e.Shards == nil || e.Room > 0 && e.Rows*pitch > e.Room {
		return e.lendAll(use)
	}
	whole := Grid{e.Shape, e.Type, make([]byte, 0, e.Rows*pitch), pitch}
	err := e.lendAll(func(g Grid) error {
		for i := range g.Rows {
			whole.Bytes = append(whole.Bytes, g.rowBytes(i)...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return use(whole)
}
