package plan

import (
	"context"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Memory locates an operand, with any transposition applied.
type Memory struct {
	Addr                 uint64         // on a device
	Ptr                  unsafe.Pointer // on the host
	Rows, Cols           int
	RowStride, ColStride int // in bytes; a row that is broadcast has RowStride 0
}

// Dense returns the layout of a matrix without gaps. The caller sets the address.
func Dense(t op.Type, rows, cols int) Memory {
	return Memory{Rows: rows, Cols: cols, RowStride: cols * t.Size(), ColStride: t.Size()}
}

// Transpose returns the transpose of m, in the same memory.
func (m Memory) Transpose() Memory {
	m.Rows, m.Cols = m.Cols, m.Rows
	m.RowStride, m.ColStride = m.ColStride, m.RowStride
	return m
}

// A Batch is the rows of a step that run at once, which is often all of them, and
// the memory that they run on.
type Batch struct {
	Row0, Rows int
	Operands   []Memory
	Scalars    []uint64
	Accumulate bool // go on from what is in the results that are not sliced: for a product, add to C
}

// A Fault is an operand outside the domain of Code or, if Code is 0, a position
// outside a matrix.
type Fault struct {
	Code op.Code
	Site int32
	Tier uint8

	// These are set if the fault is a primitive's. Its row says what the detail means.
	Primitive int
	Detail    int64
}

func (Fault) Error() string { return "operand outside its domain" }

// An Executor runs pipelines on one device, and lends primitives what they need
// to run there. It is safe for concurrent use.
type Executor interface {
	// Target returns what to plan for.
	Target() Target
	// Runs reports whether the executor has all that the step needs.
	Runs(s *Step) bool
	// Run runs or queues a step that is a pipeline. It may change b. Unless the
	// target is strict, it returns the Fault of an unsure step itself. Of several, it takes one of the
	// lowest tier, and computes all values whose tier is lower still.
	Run(ctx context.Context, s *Step, b *Batch) error
	// Check returns the first Fault that no Run has returned, and forgets it.
	Check() error
	// Launches returns the number of kernels run so far.
	Launches() int
	// Close releases what the executor holds in its context.
	Close() error
}
