package engine

import (
	"fmt"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the ways in and out for matrices that the ranks share.

// Group returns the ranks, or nil.
func (e *Engine) Group() *ranks.Group { return e.config.Group }

// Gathered is [shard.Team.Gathered].
func (e *Engine) Gathered() map[string]int { return e.team.Gathered() }

// Shards returns the ends of the ranks' rows of a, or nil.
func (e *Engine) Shards(a *array.Array) []int {
	if e.team == nil {
		return nil
	}
	return e.team.Ends(a)
}

// Replicate gives every rank all the cells of a.
func (e *Engine) Replicate(a *array.Array) error {
	if err := a.CheckOpen(); err != nil || e.team == nil {
		return err
	}
	return e.team.Replicate(a)
}

func (e *Engine) accessOnRanks(a *array.Array, mode alloc.Mode, f func(array.Grid) error) error {
	switch {
	case a.Closed() || mode&^alloc.ReadWrite != 0 || mode&alloc.Write == 0 && !e.team.IsSharded(a):
		return e.accessHere(a, mode, f)
	case mode&alloc.Write != 0:
		return e.team.Write(a, mode, e.accessHere, f)
	}
	whole, err := e.team.Whole(a)
	if err != nil {
		return err
	}
	defer whole.Close()
	return e.accessHere(whole, mode, f)
}

// readBandsOnRanks lends each band to every rank. If f fails on one, it does on all.
func (e *Engine) readBandsOnRanks(a *array.Array, row0, row1 int, f func(array.Grid) error) error {
	const bandBytes = 4 << 20
	rows := span(partOf(a), false, row0, row1)
	if _, _, err := a.Locate(rows.cells); err != nil {
		return err
	}
	height := max(bandBytes/max(a.Shape().Cols*a.Type().Size(), 1), 1)
	for row := row0; row == row0 || row < row1; row += height {
		band := span(rows, false, row, min(row+height, row1))
		if err := e.team.Conclude(e.accessOnRanks(a.Window(band.cells), alloc.Read, f)); err != nil {
			return err
		}
	}
	return nil
}

// BuildShards returns a new array, whose rows each rank's f sets for itself. Of a small one, all then get all.
func (e *Engine) BuildShards(t op.Type, ends []int, cols int, f func(array.Grid) error) (*array.Array, error) {
	size := 1
	if e.team != nil {
		size = e.team.Ranks
	}
	if len(ends) != size+1 || ends[0] != 0 || !slices.IsSorted(ends) {
		return nil, fmt.Errorf("build the shards %v for %d ranks: %w: they must rise from 0, and be one more", ends, size, alloc.ErrRange)
	}
	shape := array.Shape{Rows: ends[size], Cols: cols}
	if e.team == nil {
		return e.Build(t, shape, f)
	}
	return filled(t, shape, func(a *array.Array) error {
		err := e.team.Fill(a, ends, func(mine *array.Array) error { return e.accessHere(mine, alloc.Write, f) })
		if err != nil || e.team.IsLarge(shape, t) {
			return err
		}
		return e.team.Replicate(a)
	})
}

// shardsFromSource has each rank read its rows now, or if it has no room for them, when they are needed.
func (e *Engine) shardsFromSource(t op.Type, shape array.Shape, source alloc.Source) (*array.Array, error) {
	ends := e.team.EvenEnds(shape.Rows)
	rank, pitch := e.team.Rank, shape.Cols*t.Size()
	var cramped uint64
	if (ends[rank+1]-ends[rank])*pitch > e.host.context.Room()-e.host.context.Room()/16 {
		cramped = 1
	}
	all, err := e.team.Everyones(cramped)
	if err == nil && slices.Contains(all, 1) {
		a, err := e.attach(t, shape, source)
		return e.team.Keep(a, err)
	}
	defer source.Close() //nolint:errcheck // It was only read, so nothing can be lost.
	if err != nil {
		return nil, err
	}
	return e.BuildShards(t, ends, shape.Cols, func(g array.Grid) error {
		n, err := source.ReadAt(g.Bytes, int64(ends[rank]*pitch))
		if n == len(g.Bytes) {
			return nil
		}
		return err
	})
}
