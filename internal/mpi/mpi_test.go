package mpi_test

import (
	"bytes"
	"flag"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"time"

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
			g.Swap(ranks.Leg{To: 1 - rank, Out: message(rank), From: 1 - rank, In: got})
			if !bytes.Equal(got, message(1-rank)) {
				t.Errorf("a message of %d bytes has changed", n)
			}
		}
	})
}

func TestLegsThatGoAtOnceKeepTheirOrder(t *testing.T) {
	rankstest.OverMPI(t, rankstest.Sizes{rankstest.OpenMPI: {3}, rankstest.MPICH: {3}}, func(t *testing.T, g *ranks.Group) {
		rank := g.Seat().Rank
		message := func(sender, leg int) []byte { return bytes.Repeat([]byte{byte(sender), byte(leg)}, leg%5*leg*100) }
		var legs []ranks.Leg
		for i := range 3 * ranks.MostLegs {
			distance := 1 + i%2
			out := message(rank, i)
			legs = append(legs, ranks.Leg{To: (rank + distance) % 3, Out: out, From: (rank + 3 - distance) % 3, In: make([]byte, len(out))})
		}
		for some := range slices.Chunk(legs, 1+50*rank) { // The ranks need not divide them alike.
			g.Swap(some...)
		}
		for i, leg := range legs {
			if !bytes.Equal(leg.In, message(leg.From, i)) {
				t.Errorf("leg %d has brought another's bytes", i)
			}
		}
	})
}

func TestAWaitingRankMakesNoGarbage(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties the pool that calls of C draw on")
	}
	rankstest.OverMPI(t, rankstest.Sizes{rankstest.OpenMPI: {2}, rankstest.MPICH: {2}}, func(t *testing.T, g *ranks.Group) {
		other := 1 - g.Seat().Rank
		allocations := testing.AllocsPerRun(1, func() {
			time.Sleep(time.Duration(other) * 20 * time.Millisecond)
			g.Swap(ranks.Leg{To: other, Out: []byte{1}, From: other, In: []byte{0}})
		})
		if allocations > 50 {
			t.Errorf("one swap made %v allocations", allocations)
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
