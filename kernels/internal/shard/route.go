package shard

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// roundBytes is about what a rank sends in a round, unless there are very many ranks or rows. Rounds
// vary in size, and around 1 MiB they would take both small blocks and large ones from the pool.
const roundBytes = 768 << 10

// A router takes the rows of a scatter to the ranks that own their positions.
//
// The rows travel in rounds, so that those on their way stay in the cache. A row's position decides its
// round. So all the rows of a position travel together: each rank joins its own into one, and the owner
// applies those in the order of the ranks.
type router struct {
	*call
	puts   bool
	owners ends         // of the result's rows
	mine   *array.Array // this rank's rows of the result
	start  *expr.Expr   // their values before the scatter

	started bool // whether those have been written to the result

	// These serve one round after another.
	finder  numbering.Finder
	wanted  []int64 // the different positions, in a run for each owner
	sources []int64 // for each of those, a row of the values
}

// route applies the values of all the ranks, at an Int64 column of positions. It leaves out those that are out of range.
//
// Values that are added go in stages, each of some consecutive rows, so that the lists of their rounds are
// short. Values that are put cannot: a later stage of a lower rank would overtake the row that must come last.
func (r *router) route(positions, values *expr.Expr) {
	const manyParts = 8 // so that what is on its way is a small part of a shard
	rows, cols := values.Shape().Rows, values.Shape().Cols
	stages, rounds := 1, 1
	switch {
	case !r.IsLarge(array.Shape{Rows: r.step.Rows, Cols: cols}, r.mine.Type()):
	case r.puts:
		rounds = max(r.roundsFor(r.step.Rows), manyParts)
	default:
		stages, rounds = manyParts, r.roundsFor(r.step.Rows/manyParts)
	}
	for stage := 0; stage < stages && r.err == nil; stage++ {
		mark := len(r.temps)
		run := ends{rows * stage / stages, rows * (stage + 1) / stages}
		list := r.newManifest(expr.Slice(positions, run.of(0, 1)), rounds)
		for round := 0; round < rounds && r.err == nil; round++ {
			r.round(list, round, expr.Slice(values, run.of(0, cols)))
		}
		r.release(mark)
	}
}

// roundsFor returns the number of rounds for so many rows of all the ranks.
func (r *router) roundsFor(rows int) int {
	const (
		leastMessage = 32 << 10 // bytes to each rank, below which the wait for a message outweighs its length
		mostRounds   = 1 << 10  // beyond which a manifest is written to more places at once than the cache holds
	)
	bytes := rows / r.Ranks * (r.rowBytes() + op.Int64.Size())
	return intmath.Clamp(bytes/max(roundBytes, leastMessage*r.Ranks), 1, mostRounds)
}

func (r *router) rowBytes() int { return r.mine.Shape().Cols * r.mine.Type().Size() }

// round sends and applies one round of a manifest of some values.
func (r *router) round(list manifest, round int, values *expr.Expr) {
	defer r.release(len(r.temps))
	runs, repeats := r.join(list, round)
	joined := r.takeRowsOf(values, r.mine.Type(), expr.Ref(r.column(r.sources)))
	r.addRepeats(joined, list.part(repeats), values)

	received := r.newShuffle(runs).applyAtOnce(r.column(r.wanted), joined)
	r.apply(received[0], received[1])
}

// apply changes this rank's rows by those that it has received.
func (r *router) apply(positions, values *array.Array) {
	if r.started && values.Shape().Rows == 0 {
		return
	}
	start, scatter := r.start, prim.AddToRows
	if r.started {
		start = expr.Ref(r.mine)
	}
	if r.puts {
		scatter = prim.PutRows
	}
	r.assign(r.mine, scatter(start, plus(expr.Ref(positions), -r.owners[r.Rank]), expr.Ref(values)))
	r.started = true
}

// join finds the positions that are wanted in a round, and their sources. It returns the ends of the owners' runs.
//
// Of several rows with one position, the last is the source if they are put. If they are added, the first is, and the
// others are repeats. Those overwrite a range of the manifest, each with the place of its position among the wanted.
func (r *router) join(list manifest, round int) (runs ends, repeats alloc.Range) {
	r.wanted, r.sources = r.wanted[:0], r.sources[:0]
	runs = make(ends, r.Ranks+1)
	parcels := list.parcels[round*r.Ranks:]
	first := parcels[0]
	count := 0
	list.lend(r.call, alloc.ReadWrite, func(positions, rows []int64) {
		for owner := range r.Ranks {
			parcel := positions[parcels[owner]:parcels[owner+1]]
			r.wanted = append(r.wanted, r.finder.Distinct(parcel, r.owners[r.Ranks])...)
			for i, number := range parcel {
				place, row := runs[owner]+int(number), rows[parcels[owner]+i]
				switch {
				case place == len(r.sources):
					r.sources = append(r.sources, row)
				case r.puts:
					r.sources[place] = row
				default:
					positions[first+count], rows[first+count] = int64(place), row
					count++
				}
			}
			runs[owner+1] = len(r.wanted)
		}
	})
	return runs, alloc.Range{Row0: first, Row1: first + count, Col1: 1}
}

// addRepeats adds rows of the values to the joined ones, a few at a time, since one position may have them all.
func (r *router) addRepeats(joined *array.Array, repeats manifest, values *expr.Expr) {
	count := repeats.rows.Shape().Rows
	together := max(roundBytes/r.rowBytes(), 1)
	for first := 0; first < count; first += together {
		mark := len(r.temps)
		some := repeats.part(alloc.Range{Row0: first, Row1: min(first+together, count), Col1: 1})
		added := r.takeRowsOf(values, joined.Type(), expr.Ref(some.rows))
		r.assign(joined, prim.AddToRows(expr.Ref(joined), expr.Ref(some.positions), expr.Ref(added)))
		r.release(mark)
	}
}
