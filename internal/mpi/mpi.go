// Package mpi carries the messages of package ranks over Open MPI or MPICH, which it loads at run time.
package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// ErrNoLibrary is wrapped by the error of a machine that has no MPI.
var ErrNoLibrary = errors.New("no MPI library")

// started belongs to the process, in which MPI can be started only once.
var started = sync.OnceValue(func() *atomic.Bool { return new(atomic.Bool) })

// Start joins the other ranks. A process that no launcher has started is a world of one.
// It may be called only once.
func Start() (*ranks.Group, error) {
	if started().Swap(true) {
		return nil, errors.New("start MPI: it can be started only once")
	}
	restoreSignals := keepSignals()
	t, err := load()
	if err != nil {
		return nil, err
	}
	seat, err := t.start()
	restoreSignals()
	if err != nil {
		return nil, err
	}
	launched, _ := strconv.Atoi(cmp.Or(os.Getenv(openMPISize), os.Getenv(pmiSize)))
	if launched > seat.Ranks {
		t.Close()
		return nil, fmt.Errorf("start MPI: %d ranks were launched, but the library sees %d: set DAPHNE_MPI to the one that belongs to the launcher", launched, seat.Ranks)
	}
	return ranks.New(t, findNeighbours(ranks.New(t, seat))), nil
}
