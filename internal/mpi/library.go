package mpi

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/dynlib"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// This file calls the library. MPI's own errors end all the processes, so no call returns one.

// A launcher sets one of these to the number of ranks.
const (
	openMPISize = "OMPI_COMM_WORLD_SIZE"
	pmiSize     = "PMI_SIZE" // MPICH's launcher, and srun --mpi=pmi2
)

// handles are the objects that both libraries predefine, each in its own way.
type handles struct{ world, bytes, int64s, max, noStatus uintptr }

// A transport is a [ranks.Transport] over MPI.
type transport struct {
	handles
	initThread, finalize, commRank, commSize dynlib.Func
	iallreduce, isend, irecv, test, yield    dynlib.Func

	finish chan struct{} // asks the thread that started MPI to end it, and is closed when it has

	// The library writes these after a call has returned, so they are on the heap, where nothing moves.
	requests [2 * ranks.MostLegs]uintptr // of which MPICH uses only 32 bits
	done     int32
	words    [2][2]int64

	// The arguments of MPI_Test. A new list for each call would make garbage for as long as a rank waits,
	// and each collection would then hold up the other ranks.
	testArgs [3]uintptr
}

// load prefers the library that belongs to the launcher.
func load() (*transport, error) {
	openMPI := []string{"libmpi.so.40", "libmpi.40.dylib", "/opt/homebrew/lib/libmpi.40.dylib"}
	mpich := []string{"libmpich.so.12", "libmpi.so.12", "libmpi.12.dylib", "/opt/homebrew/lib/libmpi.12.dylib"}
	names := slices.Concat(openMPI, mpich)
	switch path := os.Getenv("DAPHNE_MPI"); {
	case path != "":
		names = []string{path}
	case os.Getenv(openMPISize) != "":
		names = openMPI
	case os.Getenv(pmiSize) != "":
		names = slices.Concat(mpich, openMPI)
	}
	library, err := dynlib.OpenShared(names...)
	if err != nil {
		return nil, fmt.Errorf("%w such as %s: install Open MPI or MPICH (on Debian, openmpi-bin or mpich), or set DAPHNE_MPI to its path", ErrNoLibrary, names[0])
	}
	t := &transport{handles: handlesOf(library), finish: make(chan struct{})}
	err = library.Resolve(map[string]*dynlib.Func{
		"MPI_Init_thread": &t.initThread, "MPI_Finalize": &t.finalize, "MPI_Comm_rank": &t.commRank, "MPI_Comm_size": &t.commSize,
		"MPI_Iallreduce": &t.iallreduce, "MPI_Isend": &t.isend, "MPI_Irecv": &t.irecv, "MPI_Test": &t.test, "sched_yield": &t.yield,
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoLibrary, err)
	}
	return t, nil
}

// handlesOf returns the addresses of Open MPI's symbols, or else the numbers of MPICH's interface.
func handlesOf(library *dynlib.Library) handles {
	if world := library.Address("ompi_mpi_comm_world"); world != 0 {
		return handles{
			world: world, bytes: library.Address("ompi_mpi_byte"),
			int64s: library.Address("ompi_mpi_int64_t"), max: library.Address("ompi_mpi_op_max"),
		}
	}
	return handles{world: 0x44000000, bytes: 0x4c00010d, int64s: 0x4c00083a, max: 0x58000001, noStatus: 1}
}

// settling lets the other ranks return from their last call before this one ends MPI. Over TCP,
// MPICH has each rank ask the others to confirm its closing, and then stop answering. A rank that
// confirms from within an earlier call therefore waits for ever for its own answer.
const settling = 50 * time.Millisecond

// start starts MPI on a thread of its own, since the same one must end it. Any may make the other calls.
func (t *transport) start() (ranks.Seat, error) {
	const serialized = 2 // MPI_THREAD_SERIALIZED
	var provided, rank, size int32
	ready := make(chan uintptr)
	go func() {
		runtime.LockOSThread()
		ready <- t.initThread.Call(0, 0, serialized, uintptr(unsafe.Pointer(&provided)))
		<-t.finish
		time.Sleep(settling)
		t.finalize.Call()
		runtime.UnlockOSThread()
		close(t.finish)
	}()
	if status := int32(<-ready); status != 0 {
		return ranks.Seat{}, fmt.Errorf("start MPI: error %d", status)
	}
	if provided < serialized {
		t.Close()
		return ranks.Seat{}, fmt.Errorf("%w: this one was built without MPI_THREAD_SERIALIZED", ErrNoLibrary)
	}
	t.commRank.Call(t.world, uintptr(unsafe.Pointer(&rank)))
	t.commSize.Call(t.world, uintptr(unsafe.Pointer(&size)))
	return ranks.Seat{Rank: int(rank), Ranks: int(size)}, nil
}

func (t *transport) Close() {
	t.finish <- struct{}{}
	<-t.finish
}

// Max compares signed words, since MPICH 4.0 takes unsigned ones for signed.
func (t *transport) Max(words *[2]uint64) {
	const sign = 1 << 63
	mine, greatest := &t.words[0], &t.words[1]
	*mine = [2]int64{int64(words[0] ^ sign), int64(words[1] ^ sign)}
	t.iallreduce.Call(uintptr(unsafe.Pointer(mine)), uintptr(unsafe.Pointer(greatest)), 2, t.int64s, t.max, t.world, uintptr(unsafe.Pointer(&t.requests[0])))
	t.wait(&t.requests[0], true)
	*words = [2]uint64{uint64(greatest[0]) ^ sign, uint64(greatest[1]) ^ sign}
}

func (t *transport) Swap(legs []ranks.Leg) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	begun := 0
	begin := func(f dynlib.Func, peer int, bytes []byte) {
		if len(bytes) > 0 {
			pinner.Pin(&bytes[0])
			f.Call(uintptr(unsafe.Pointer(&bytes[0])), uintptr(len(bytes)), t.bytes, uintptr(peer), 0, t.world, uintptr(unsafe.Pointer(&t.requests[begun])))
			begun++
		}
	}
	for _, l := range legs { // A message that finds its receiver ready needs no buffer of the library's.
		begin(t.irecv, l.From, l.In)
	}
	for _, l := range legs {
		begin(t.isend, l.To, l.Out)
	}
	for i := range begun {
		t.wait(&t.requests[i], false)
	}
}

// wait does not leave the waiting to the library, which would spin even while the rank that it waits
// for needs the core. A long wait for an agreement sleeps. Other messages need both sides to keep at it.
func (t *transport) wait(request *uintptr, maySleep bool) {
	const (
		spins     = 50
		patience  = 20 * time.Millisecond
		napsInAll = 64 // so a nap adds at most this part to the wait
	)
	var began time.Time
	t.testArgs = [3]uintptr{uintptr(unsafe.Pointer(request)), uintptr(unsafe.Pointer(&t.done)), t.noStatus}
	for try := 0; ; try++ {
		t.test.Call(t.testArgs[:]...)
		if t.done != 0 {
			return
		}
		if try < spins {
			continue
		}
		began = cmp.Or(began, time.Now())
		if waited := time.Since(began); maySleep && waited > patience {
			time.Sleep(min(waited/napsInAll, time.Millisecond))
		} else {
			t.yield.Call()
		}
	}
}
