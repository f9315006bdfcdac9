// Package mpi lets one program run on many machines. Started by mpirun or srun, each process
// is a rank. The ranks split every large matrix by rows, and send each other what they lack.
//
//	world, err := mpi.Start()
//	...
//	defer world.Close()
//	rt, err := matrix.Open(matrix.Config{World: world})
//
// Every rank must make the same calls on the runtime, with the same values and in the same order.
// So only one goroutine at a time may use it, in an order that the program fixes. Ranks that
// differ get an error that wraps [matrix.ErrDiverged]. Random seeds are those of rank 0.
// Matrices may be closed or forgotten at different times, and wrapped memory must hold the same everywhere.
//
// Open MPI or MPICH is loaded when Start is called. DAPHNE_MPI may give the library's path.
package mpi

import (
	"github.com/daphne-lite/daphne-lite/internal/mpi"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// ErrNoLibrary is wrapped by the error of a machine that has no MPI.
var ErrNoLibrary = mpi.ErrNoLibrary

// Start joins the other ranks. A process that no launcher has started is a world of one.
// It may be called only once.
func Start() (*matrix.World, error) {
	group, err := mpi.Start()
	return (*matrix.World)(group), err
}
