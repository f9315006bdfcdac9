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

// A router takes the rows of a scatter to the ranks that own their positions.
//
// Each rank goes through its rows in stages, each of some consecutive ones, so that little must be in memory at once.
// A stage's rows travel in rounds, so that those on their way stay in the cache. A row's position decides its
// round. So a rank can join all those that have one position, and the owner applies them in the order of the ranks.
type router struct {
	*call
	puts       bool
	transposed bool         // whether the values lie so
	owners     ends         // of the result's rows
	mine       *array.Array // this rank's rows of the result, which are changed in place

	// putters has the highest rank that has put each of those rows, if there are several stages.
	putters *array.Array

	// These serve one round after another.
	finder  numbering.Finder
	wanted  []int64                        // the different positions, in a run for each owner
	sources []int64                        // for each of those, a row of the values
	repeats struct{ places, rows []int64 } // the other rows that are added, and the place of each among the wanted
}

// route applies the values of all the ranks, at an Int64 column of positions. It leaves out those that are out of range.
func (r *router) route(positions, values *expr.Expr) {
	stages := r.countStages()
	rounds := r.countRounds(r.step.Rows / stages)
	if r.puts && stages > 1 {
		r.putters = r.temp(r.putterType(), array.Column(r.mine.Shape().Rows))
	}
	rows, cols := values.Shape().Rows, values.Shape().Cols
	for stage := 0; stage < stages && r.err == nil; stage++ {
		mark := len(r.temps)
		first, end := rows*stage/stages, rows*(stage+1)/stages
		list := r.newManifest(expr.Slice(positions, alloc.Range{Row0: first, Row1: end, Col1: 1}), rounds)
		some := expr.Slice(values, alloc.Range{Row0: first, Row1: end, Col1: cols})
		if r.transposed && stages > 1 { // Each gather would otherwise fetch a little of every long row, perhaps from the disk.
			some = expr.Ref(r.compute(some))
		}
		for round := 0; round < rounds && r.err == nil; round++ {
			r.round(list, round, some)
		}
		r.release(mark)
	}
}

// round sends and applies one round of a manifest of some values.
func (r *router) round(list manifest, round int, values *expr.Expr) {
	defer r.release(len(r.temps))
	runs := r.join(list, round)
	joined := r.takeRowsOf(values, r.mine.Type(), expr.Ref(r.column(r.sources)))
	r.addRepeats(joined, values)

	sending := r.newHandover(runs)
	received := sending.applyAtOnce(r.column(r.wanted), joined)
	rows := sending.in[r.Ranks]
	switch {
	case r.putters == nil:
	case r.putters.Type() == op.Uint8:
		rows = settlePuts[uint8](r, received[0], sending.in)
	default:
		rows = settlePuts[uint32](r, received[0], sending.in)
	}
	if rows > 0 {
		r.update(rowsBetween(received[0], 0, rows), rowsBetween(received[1], 0, rows))
	}
}

// join sets the wanted positions of a round, their sources and their repeats. It returns the ends of the owners' runs.
// Of several rows with one position, the last is the source if they are put, and the first if they are added.
func (r *router) join(list manifest, round int) (runs ends) {
	r.wanted, r.sources = r.wanted[:0], r.sources[:0]
	r.repeats.places, r.repeats.rows = r.repeats.places[:0], r.repeats.rows[:0]
	runs = make(ends, r.Ranks+1)
	parcels := list.parcels[round*r.Ranks:]
	list.lend(r.call, alloc.ReadWrite, func(positions, rows []int64) {
		for owner := range r.Ranks {
			first, end := parcels[owner], parcels[owner+1]
			r.joinParcel(positions[first:end], rows[first:end])
			runs[owner+1] = len(r.wanted)
		}
	})
	return runs
}

// joinParcel overwrites the positions.
func (r *router) joinParcel(positions, rows []int64) {
	before := len(r.wanted)
	r.wanted = append(r.wanted, r.finder.Distinct(positions, r.owners[r.Ranks])...)
	for i, number := range positions {
		switch place := before + int(number); {
		case place == len(r.sources):
			r.sources = append(r.sources, rows[i])
		case r.puts:
			r.sources[place] = rows[i]
		default:
			r.repeats.places = append(r.repeats.places, int64(place))
			r.repeats.rows = append(r.repeats.rows, rows[i])
		}
	}
}

// addRepeats adds rows of the values to the joined ones. They go in pieces, since one position may have
// all those of a stage. The pieces are few, since each rounds the sums.
func (r *router) addRepeats(joined *array.Array, values *expr.Expr) {
	const mostPieces = 8
	count := len(r.repeats.rows)
	together := max(r.roundBytes()/r.rowBytes(), intmath.CeilDiv(count, mostPieces))
	for first := 0; first < count; first += together {
		mark, end := len(r.temps), min(first+together, count)
		added := r.takeRowsOf(values, joined.Type(), expr.Ref(r.column(r.repeats.rows[first:end])))
		r.assign(joined, prim.AddToRows(expr.Ref(joined), expr.Ref(r.column(r.repeats.places[first:end])), expr.Ref(added)))
		r.release(mark)
	}
}

// settlePuts notes the senders of some received rows among the putters. A row loses if a higher rank has put its
// position, perhaps in an earlier stage. It then gets the position of the next row that wins, and so is overwritten
// at once, which is cheaper than to remove it. The result is the number of rows up to the last that wins.
func settlePuts[P uint8 | uint32](r *router, received *array.Array, senders ends) (rows int) {
	myFirst := int64(r.owners[r.Rank])
	lendCells(r.call, received, alloc.ReadWrite, func(positions []int64) {
		lendCells(r.call, r.putters, alloc.ReadWrite, func(putters []P) {
			var nextWinner int64
			for sender := r.Ranks - 1; sender >= 0; sender-- {
				for i := senders[sender+1] - 1; i >= senders[sender]; i-- {
					position := positions[i]
					putter := putters[position-myFirst]
					putters[position-myFirst] = max(putter, P(sender))
					if putter <= P(sender) {
						nextWinner, rows = position, max(rows, i+1)
					}
					positions[i] = nextWinner
				}
			}
		})
	})
	return rows
}

// update changes this rank's rows by some that it has received.
func (r *router) update(positions, values *array.Array) {
	scatter := prim.AddToRows
	if r.puts {
		scatter = prim.PutRows
	}
	r.assign(r.mine, scatter(expr.Ref(r.mine), plus(expr.Ref(positions), -r.owners[r.Rank]), expr.Ref(values)))
}
