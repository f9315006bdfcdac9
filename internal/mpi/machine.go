package mpi

import (
	"encoding/json"
	"os"
	"runtime"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// A place is where a rank may run.
type place struct {
	Machine string
	Cores   []int // or nil, if the system does not say
}

// findNeighbours returns the seat of a rank, with its part of its machine.
func findNeighbours(g *ranks.Group) ranks.Seat {
	var mine place
	mine.Machine, _ = os.Hostname() // without one, all are taken for neighbours, which is only slower
	mine.Cores = claimCores()
	encoded, _ := json.Marshal(mine) // these types always encode and decode
	var list []json.RawMessage
	for _, theirs := range g.Collect(encoded) {
		list = append(list, theirs)
	}
	encoded, _ = json.Marshal(list)
	var all []place
	_ = json.Unmarshal(g.Broadcast(encoded), &all)
	return seatAmong(all, g.Seat(), runtime.GOMAXPROCS(0))
}

// seatAmong shares the threads that Go would use among the ranks that may run on the same cores.
func seatAmong(all []place, seat ranks.Seat, threads int) ranks.Seat {
	mine, rivals := all[seat.Rank], 0
	for rank, other := range all {
		if other.Machine != mine.Machine {
			continue
		}
		if rank == seat.Rank {
			seat.Neighbour = seat.Neighbours
		}
		seat.Neighbours++
		if mine.Cores == nil || slices.ContainsFunc(other.Cores, func(core int) bool { return slices.Contains(mine.Cores, core) }) {
			rivals++
		}
	}
	seat.Threads = max(threads/rivals, 1)
	return seat
}
