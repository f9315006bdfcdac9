package plan

import (
	"context"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Target says what an executor can fuse, and what the caller wants.
type Target struct {
	RowWidth    int // the most cells of a row that a pipeline can hold at once
	NarrowCells int // the most cells of W in a fused X @ W, and of the result of t(X) @ V

	// Fits, if set, reports whether the executor has room for all the products of a pipeline.
	Fits func(*Step) bool

	Unfused bool
	Strict  bool // whether an operand outside its operation's domain is a [Fault]
}

// A Plan is the steps that compute a graph.
type Plan struct {
	Slots   []Slot
	Steps   []*Step
	Outputs []int // the slot of each Result and Into node, in order

	// Explained is the caller's note that it has shown the plan to the user.
	Explained atomic.Bool
}

// A Slot is a matrix that steps read or write.
type Slot struct {
	Rows, Cols int
	Type       op.Type
	Input      int // the number of the input, or -1 if a step writes it
}

// A Step runs a pipeline, a product or a scan.
//
// The operands of a product are C, A and B in C = A @ B. Those of a scan are
// its result and its source.
type Step struct {
	Kind     Kind // Map for any pipeline, or MatMul, or Scan
	Name     string
	Site     int32
	Rows     int
	Operands []Operand
	Pipeline *Pipeline
	Code     op.Code // of a scan
	Unsure   bool    // whether it has a Gather that is
	Types    uint16  // bit t is set if the step touches type t
	Work     float64 // arithmetic operations, roughly
	Bytes    int     // read and written
	Last     []int   // the slots that no later step reads and that are no outputs
}

// An Operand is one use of a slot by a step.
type Operand struct {
	Slot       int
	Transposed bool
	Written    bool
	Sliced     bool  // row i of the step needs only row i of it, once transposed
	Reshaped   bool  // it is new, so without gaps, and is written as if it had the step's rows
	Reusable   []int // slots in Step.Last that it may safely be written over
}

// A Pipeline computes its values in order for each row, then feeds its sinks.
type Pipeline struct {
	Values []Value
	Sinks  []Sink
	Width  int // of the widest value

	// WholeRows is set if some value needs all of a row. If not, each value has
	// width 1 or Width, and each sink Width, so columns can be taken in chunks.
	WholeRows bool

	// Transposes is set if it loads rows that lie in memory as columns.
	Transposes bool

	// Flat, if not nil, does the same to one column of all the cells. It may
	// be used when no operand has gaps between its rows.
	Flat *Pipeline

	// These are the executors' places for what they have worked out about it.
	Host, GPU atomic.Value
}

// An Action says how a value is computed.
type Action uint8

// The actions. Args of width 1 are broadcast.
const (
	Load     Action = iota // a row of the Operand
	Scalar                 // the scalar whose number is in Operand
	RowIndex               // the number of the row
	ColIndex               // the number of each column, of which there are several
	Apply                  // Code of the Args
	Convert                // Args[0] in this value's type
	Spread                 // Args[0] in each of Width cells
	Fold                   // Code over the row Args[0]
	Multiply               // Args[0] @ the whole Operand
	Pick                   // the cells of the whole Operand at rows Args[0] and columns Args[1]
)

// A Value is one row of an intermediate result.
type Value struct {
	Action  Action
	Code    op.Code
	Type    op.Type
	Uniform bool // it has width 1 and is the same in every row
	Checked bool // its last argument, or a Pick's position, may cause a Fault
	Width   int
	Args    []int
	Operand int
	Site    int32
}

// A SinkKind says what becomes of a value.
type SinkKind uint8

// The kinds of sink.
const (
	Store    SinkKind = iota
	FoldRows          // as Fold and then Store, for rows too wide to hold
	FoldCols          // Code down each column
	FoldAll           // Code over all cells
	Outer             // the sum over the rows of t(Value) @ Other
)

// A Sink writes an operand. Its values are never Uniform.
type Sink struct {
	Kind         SinkKind
	Code         op.Code
	Value, Other int
	Operand      int
}

// Memory locates an operand, with any transposition applied.
type Memory struct {
	Addr                 uint64         // on a device
	Ptr                  unsafe.Pointer // on the host
	Rows, Cols           int
	RowStride, ColStride int // in bytes; a row that is broadcast has RowStride 0
}

// A Binding gives a step, or a block of its rows, something to run on.
type Binding struct {
	Row0, Rows int // the block
	Operands   []Memory
	Scalars    []uint64
	Accumulate bool // for a product: add to C
}

// A Fault is an operand outside the domain of Code or, if Code is 0, a position
// outside the matrix of a Gather.
type Fault struct {
	Code op.Code
	Site int32
}

func (Fault) Error() string { return "operand outside its domain" }

// An Executor runs steps on one device. It is safe for concurrent use.
type Executor interface {
	// Target returns what to plan for.
	Target() Target
	// Runs reports whether the executor has all that the step needs.
	Runs(s *Step) bool
	// Run runs or queues a step. It may change b.
	Run(ctx context.Context, s *Step, b *Binding) error
	// Check returns the first Fault that no Run has returned, and forgets it.
	Check() error
	// Launches returns the number of kernels run so far.
	Launches() int
	// Close releases what the executor holds in its context.
	Close() error
}

// Flatten returns p.Flat and changes b to suit, if it can; otherwise it returns p.
func (p *Pipeline) Flatten(b *Binding) *Pipeline {
	if p.Flat == nil {
		return p
	}
	for _, m := range b.Operands {
		if m.Cols > 1 && b.Rows > 1 && m.RowStride != m.Cols*m.ColStride {
			return p
		}
	}
	b.Rows *= p.Width
	for i := range b.Operands {
		if m := &b.Operands[i]; m.Cols > 1 {
			m.Rows, m.Cols, m.RowStride = b.Rows, 1, m.ColStride
		}
	}
	return p.Flat
}

// Folding returns the step that combines the rows of operand 0 into operand 1.
// It finishes every aggregate that was computed in parts. Like any aggregate
// over rows, it fills an operand of any shape that has as many cells.
func Folding(code op.Code, t op.Type, rows, cols int) *Step {
	return &Step{
		Kind: Map, Name: aggregateName(code), Rows: rows, Types: 1 << t,
		Operands: []Operand{{Slot: 0, Sliced: true}, {Slot: 1, Written: true}},
		Pipeline: &Pipeline{
			Values: []Value{{Action: Load, Type: t, Width: cols}},
			Sinks:  []Sink{{Kind: FoldCols, Code: code, Operand: 1}},
			Width:  cols,
		},
	}
}

// largestProduct returns the most cells of any W in its X @ W, or of any t(X) @ V.
func (p *Pipeline) largestProduct() (cells int) {
	for _, v := range p.Values {
		if v.Action == Multiply {
			cells = max(cells, v.Width*p.Values[v.Args[0]].Width)
		}
	}
	for _, s := range p.Sinks {
		if s.Kind == Outer {
			cells = max(cells, p.Values[s.Value].Width*p.Values[s.Other].Width)
		}
	}
	return cells
}

// Type returns the one type of a product or a scan.
func (s *Step) Type() op.Type { return op.Type(bits.TrailingZeros16(s.Types)) }

// Reusable reports whether the slot out may be the same memory as the slot in.
func (p *Plan) Reusable(in, out int) bool {
	for _, s := range p.Steps {
		for _, o := range s.Operands {
			if o.Written && o.Slot == out {
				return slices.Contains(o.Reusable, in)
			}
		}
	}
	return false
}
