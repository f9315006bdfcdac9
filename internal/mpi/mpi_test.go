package mpi_test

import (
	"bytes"
	"flag"
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
)

var huge = flag.Bool("huge", false, "send a message of more than 2 GiB")

func TestMessagesOfAnyLengthArrive(t *testing.T) {
	lengths := []int{1, 100_000, 5 << 20}
	if *huge {
		lengths = append(lengths, 2<<30+7)
	}
	rankstest.OverMPI(t, rankstest.Sizes{rankstest.OpenMPI: {2}, rankstest.MPICH: {2}}, func(t *testing.T, g *ranks.Group) {
		rank := g.Seat().Rank
		for _, n := range lengths {
			message := func(rank int) []byte { return bytes.Repeat([]byte{1, 2, 3, byte(rank), 5, 6, 7}, n/7+1)[:n] }
			got := make([]byte, n)
			g.Swap(1-rank, message(rank), 1-rank, got)
			if !bytes.Equal(got, message(1-rank)) {
				t.Errorf("a message of %d bytes has changed", n)
			}
		}
	})
}

// UCX would take SIGSEGV for itself, and Open MPI would bind a lone rank to one core.
func TestTheLibraryLeavesTheProcessAsItWas(t *testing.T) {
	cores := runtime.GOMAXPROCS(0)
	if os.Getenv("DAPHNE_TEST_CORES") == "" { // or this is one of the ranks
		t.Setenv("DAPHNE_TEST_CORES", strconv.Itoa(cores))
	}
	rankstest.OverMPI(t, rankstest.Sizes{rankstest.OpenMPI: {1, 2}, rankstest.MPICH: {1, 2}}, func(t *testing.T, g *ranks.Group) {
		all, _ := strconv.Atoi(os.Getenv("DAPHNE_TEST_CORES"))
		if seat := g.Seat(); seat.Threads != max(all/seat.Ranks, 1) || seat.Neighbours != seat.Ranks || seat.Neighbour != seat.Rank {
			t.Errorf("the seat is %+v, on %d cores", seat, all)
		}
		defer func() {
			if _, ok := recover().(runtime.Error); !ok {
				t.Error("following a nil pointer did not panic")
			}
		}()
		var nowhere *ranks.Seat
		t.Log(nowhere.Rank) //nolint:govet,staticcheck // That is the test.
	})
}
