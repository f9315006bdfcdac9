package shard

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file decides in how many stages and rounds a [router] works. It uses only sizes that all the ranks know.

// roundBytes returns about what a rank sends in a round, unless there are many ranks or rows, or little memory.
func (r *router) roundBytes() int {
	const (
		// These stay in the cache. Rounds vary in size, and around 1 MiB they would take both small blocks and large ones from the pool.
		onHost = 768 << 10

		// Each round waits for the GPU several times, which takes about a millisecond in all if ranks share it.
		onGPU = 16 << 20
	)
	if r.sizes.OnGPU {
		return onGPU
	}
	return onHost
}

// countStages returns enough for a stage to fit in the room. Rows that are added take several even so, to keep their
// manifest small beside the values or the result. Rows that are put do not, since stages make them slower.
func (r *router) countStages() int {
	const (
		manyStages = 8
		listBytes  = 3 * 8 // for each row: its position, and its entry in the manifest
	)
	given := array.Shape{Rows: r.step.Rows, Cols: r.mine.Shape().Cols}
	bytes := intmath.CeilDiv(given.Rows, r.Ranks) * (r.rowBytes() + listBytes)
	stages := intmath.CeilDiv(bytes, r.room())
	if r.puts || !r.IsLarge(given, r.mine.Type()) {
		return stages
	}
	shortStages := intmath.CeilDiv(manyStages*given.Rows, r.owners[r.Ranks]) // of which each has an eighth of the result's rows
	return max(stages, min(shortStages, manyStages))
}

// countRounds is given the rows of all the ranks in a stage.
func (r *router) countRounds(rows int) int {
	const (
		leastMessage = 96 << 10 // bytes to each rank, below which the waits for messages slow a round down
		mostRounds   = 1 << 10  // beyond which a manifest is written to more places at once than the cache holds

		// One owner may receive what many ranks send. To allow for all of very many would make the messages tiny.
		mostSenders = 16
	)
	bytes := intmath.CeilDiv(rows, r.Ranks) * (r.rowBytes() + op.Int64.Size())
	fastest := max(r.roundBytes(), leastMessage*r.Ranks)
	safe := intmath.CeilDiv(r.room(), min(r.Ranks, mostSenders))
	return intmath.Clamp(intmath.CeilDiv(bytes, min(fastest, safe)), 1, mostRounds)
}

// room returns the bytes that a stage may take, and those that a rank may receive in a round.
func (r *router) room() int {
	const (
		parts     = 4  // of what the result leaves: for a stage, for what is sent, for what is received, and for gaps in the pool
		mostParts = 32 // of the budget, since smaller stages would take far longer and save little
	)
	keptBytes := r.rowBytes() // for each row of the result
	if r.puts {
		keptBytes += r.putterType().Size()
	}
	free := r.sizes.Budget - r.owners[r.Ranks]/r.Ranks*keptBytes
	return max(free/parts, r.sizes.Budget/mostParts, 1)
}

func (r *router) rowBytes() int { return r.mine.Shape().Cols * r.mine.Type().Size() }

// putterType returns a type that holds the number of any rank.
func (r *router) putterType() op.Type {
	if r.Ranks-1 <= math.MaxUint8 {
		return op.Uint8
	}
	return op.Uint32
}
