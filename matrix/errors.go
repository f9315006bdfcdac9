package matrix

import (
	"errors"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// The errors that [errors.Is] can tell apart. Work that is cancelled returns the
// error of its context.
var (
	ErrShape    = kernels.ErrShape    // the shapes of the operands do not suit the operation
	ErrType     = kernels.ErrType     // the operation is for floats only
	ErrDomain   = kernels.ErrDomain   // a matrix is not finite, symmetric or positive definite, and must be
	ErrSingular = kernels.ErrSingular // a system has no single solution
	ErrRange    = alloc.ErrRange      // a size, a position or a parameter is out of bounds
	ErrClosed   = alloc.ErrClosed     // the matrix, its scope or its runtime is closed, or was never made
	ErrNoDevice = alloc.ErrNoDevice   // a named device cannot be opened
	ErrNoMemory = alloc.ErrNoMemory   // no memory has room
	ErrLost     = alloc.ErrLost       // a failure has destroyed the only copy of some cells
	ErrDiverged = kernels.ErrDiverged // the ranks of a World have not made the same calls

	// ErrOverlap is for memory that overlaps a wrapped matrix, and is no rectangle of it.
	ErrOverlap = errors.New("the memory overlaps a matrix that is already wrapped")
)
