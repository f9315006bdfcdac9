package kernels

import (
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// ErrDiverged is wrapped by the error of ranks that have not made the same calls. Every later
// call that involves the other ranks fails too.
var ErrDiverged = ranks.ErrDiverged

// A World is the processes that run one program together, which are its ranks. It comes from
// package mpi. A nil World is one process alone.
//
// The ranks split each large matrix by rows, and each holds its own run of them, its shard.
type World ranks.Group

func (w *World) group() *ranks.Group { return (*ranks.Group)(w) }

// Rank returns the number of this process, from 0.
func (w *World) Rank() int {
	if w == nil {
		return 0
	}
	return w.group().Seat().Rank
}

// Size returns the number of ranks.
func (w *World) Size() int {
	if w == nil {
		return 1
	}
	return w.group().Seat().Ranks
}

// Close waits for the other ranks, and ends MPI for good. Every rank must call it, also after
// an error: any that is still at work then gets [ErrDiverged]. Closing again, or closing nil, does nothing.
func (w *World) Close() error {
	if w == nil {
		return nil
	}
	return w.group().Close()
}

// World returns that of the engine's [Config].
func (e *Engine) World() *World { return (*World)(e.inner.Group()) }

// Shards returns the row of a at which each rank's shard starts, and then the number of
// its rows. It returns nil if every rank has all of a.
func (e *Engine) Shards(a *Array) []int { return e.inner.Shards(a.inner()) }

// BuildShards is [Engine.Build] for rows that the ranks supply, and that are as [Engine.Shards]
// gives them. Each rank that has any sets its own. If those are unequally many, they are then shared
// out evenly. A small matrix ends up whole on every rank.
func (e *Engine) BuildShards(t op.Type, shards []int, cols int, f func(Grid) error) (*Array, error) {
	return outerArray(e.inner.BuildShards(t, shards, cols, func(g array.Grid) error { return f(outerGrid(g)) }))
}

// ReadShard is [Engine.ReadBands] for rows of this rank's shard. The other ranks need not call it.
func (e *Engine) ReadShard(a *Array, row0, row1 int, f func(Grid) error) error {
	return outerError(e.inner.ReadShard(a.inner(), row0, row1, func(g array.Grid) error { return f(outerGrid(g)) }))
}

// Replicate gives every rank all the cells of a, until they are next assigned to. It must come
// before [Array.Acquire], and a lease that writes must then do the same on every rank.
func (e *Engine) Replicate(a *Array) error { return outerError(e.inner.Replicate(a.inner())) }
