package shard

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A manifest lists the rows that a [router] sends, in parcels: one for each round, and within that for each
// owner. The rows of a parcel keep their order.
type manifest struct {
	positions *array.Array // in the result
	rows      *array.Array // of the values
	parcels   []int        // the row at which each starts in both columns, and then their end
}

// newManifest lists the rows whose positions are in range.
func (r *router) newManifest(positions *expr.Expr, rounds int) manifest {
	shape := positions.Shape()
	m := manifest{r.temp(op.Int64, shape), r.temp(op.Int64, shape), make([]int, rounds*r.Ranks+1)}
	defer r.release(len(r.temps))
	a := r.newAddressing(rounds)
	lendCells(r.call, r.compute(positions), alloc.Read, func(given []int64) {
		m.lend(r.call, alloc.Write, func(positions, rows []int64) {
			a.count(m.parcels, given)
			a.place(positions, rows, slices.Clone(m.parcels), given)
		})
	})
	return m
}

func (m manifest) lend(c *call, mode alloc.Mode, f func(positions, rows []int64)) {
	lendCells(c, m.positions, mode, func(positions []int64) {
		lendCells(c, m.rows, mode, func(rows []int64) { f(positions, rows) })
	})
}

// An addressing says in which parcel a position belongs.
type addressing struct {
	owners   ends
	rounds   uint64
	runShift uint // Runs of 2 to this power rows travel in one round, so that their owner works on few pages at a time.
}

// addressedAtOnce is the number of positions whose parcels are found together.
const addressedAtOnce = 512

func (r *router) newAddressing(rounds int) addressing {
	const pageBytes = 4096
	rowsEachRound := r.owners[r.Ranks] / r.Ranks / rounds // of one owner
	runRows := min(pageBytes/r.rowBytes(), rowsEachRound)
	return addressing{r.owners, uint64(rounds), uint(bits.Len(uint(runRows / 2)))}
}

// findParcels sets the parcel of each position, or -1 if it is out of range.
func (a addressing) findParcels(parcels []int, positions []int64) {
	a.owners.findOwners(parcels, positions)
	ranks, rounds := len(a.owners)-1, a.rounds
	shift := a.runShift % 64 // which spares each shift a check
	for i, owner := range parcels[:len(positions)] {
		if owner >= 0 {
			round := numbering.Hash(^(uint64(positions[i]) >> shift), rounds) // The complement keeps it apart from the hash of a Finder.
			parcels[i] = int(round)*ranks + owner
		}
	}
}

// inPieces yields the parcels of some positions at a time, after the number of the first. Counting and
// placing each find them anew, since a list of them all, as [placeByRank] takes, would need 8 more bytes for each row.
func (a addressing) inPieces(positions []int64) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		parcels := make([]int, min(addressedAtOnce, len(positions)))
		for first := 0; first < len(positions); first += len(parcels) {
			some := positions[first:min(first+len(parcels), len(positions))]
			a.findParcels(parcels, some)
			if !yield(first, parcels[:len(some)]) {
				return
			}
		}
	}
}

// count sets the ends of the parcels, which are all 0.
func (a addressing) count(parcels []int, given []int64) {
	for _, found := range a.inPieces(given) {
		for _, parcel := range found {
			if parcel >= 0 {
				parcels[parcel+1]++
			}
		}
	}
	accumulate(parcels)
}

// place lists each row at the next place of its parcel.
func (a addressing) place(positions, rows []int64, next []int, given []int64) {
	for first, found := range a.inPieces(given) {
		for i, parcel := range found {
			if parcel >= 0 {
				place := next[parcel]
				positions[place], rows[place] = given[first+i], int64(first+i)
				next[parcel] = place + 1
			}
		}
	}
}
