package plan

import (
	"slices"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Target says what an executor can fuse, and what the caller wants.
type Target struct {
	RowWidth    int // the most cells of a row that a pipeline can hold at once
	NarrowCells int // the most cells of W in a fused X @ W, and of the result of t(X) @ V

	// StripNodes is the most nodes in a pipeline that works on strips alone, if the executor
	// can take more than usual. Each further pass would fetch the same lines of the cache again.
	StripNodes int

	// Fits, if set, reports whether the executor has room for all the products of a pipeline.
	Fits func(*Step) bool

	Primitives []Primitive

	// Declines, if set, reports whether the executor leaves a call to the host, although
	// its primitive has a GPU program.
	Declines func(*Step) bool

	// Widens is set for a GPU that can load and store short cells. Calls of the primitives
	// whose GPU programs cannot are then planned on wider copies.
	Widens bool

	Unfused bool
	Strict  bool // whether an operand outside its operation's domain is a [Fault]
}

// A Primitive is what the planner must know of an operation that it cannot fuse.
type Primitive struct {
	Name     string
	HostOnly bool

	// RowWise is the number of leading operands that can be cut into batches of rows.
	// If it is not 0, they have equally many rows, and so have all the results but the
	// last Carried. A batch computes its rows of those from the same rows of these.
	RowWise int

	// Carried is the number of trailing results that every batch writes whole. With any,
	// the batches run in order, and all but the first find there what the last one left.
	Carried int

	// Produces is set if it has no operands, and its one result can be cut into batches of
	// rows that run in order.
	Produces bool

	// Updates is set if the first result may be the very memory of the last operand.
	Updates bool

	// Unsure is set if its GPU program may report a [Fault].
	Unsure bool

	// ShortCells is set if its GPU program takes cells of fewer than 4 bytes. If not, it must
	// give the same results on widened cells, once those are wrapped.
	ShortCells bool

	// Widens is set if, on every device, it takes operands of short cells in place of
	// their casts to Float32.
	Widens bool

	// Work estimates the arithmetic operations of a call, or as many as would
	// take the same time. It is given the shapes of the results, then of the operands.
	Work func(shapes []array.Shape) float64
}

// Product is the position among the primitives of the one that computes a MatMul
// which is too large for a pipeline.
const Product = 0

// A Plan is the steps that compute a graph.
type Plan struct {
	Slots   []Slot
	Steps   []*Step
	Outputs []int // the slot of each Result and Into node, in order
	Tiered  bool  // whether its errors differ in tier

	// Explained is the caller's note that it has shown the plan to the user.
	Explained atomic.Bool
}

// A Slot is a matrix that steps read or write.
type Slot struct {
	array.Shape
	Type  op.Type
	Input int // the number of the input, or -1 if a step writes it

	// Reusable lists the slots whose memory this one may take over: they die in the
	// step that writes this one, which reads each of their cells before it writes there.
	Reusable []int
}

// A Step runs a pipeline, or calls a primitive.
type Step struct {
	Name string // its operations, for reports
	Site int32
	Tier uint8 // of a primitive
	Rows int

	// For a primitive, Operands has the results and then the arguments: C, A and B
	// for C = A @ B. For a pipeline, the values and sinks say which is which.
	Operands []Operand

	Pipeline  *Pipeline     // nil for a primitive
	Primitive int           // its position in [Target.Primitives]
	Params    int           // the Number of its Call
	Shapes    []array.Shape // of a primitive's operands, in their order

	Unsure bool      // whether it may meet a position that is out of range, or a matrix that cannot be factorised
	Types  []op.Type // all that it touches
	Work   float64   // arithmetic operations, roughly
	Bytes  int       // read and written
	Last   []int     // the slots that can be freed afterwards: no output, and read by no later step

	// Prepares is set for a pipeline that does little but copy, and whose results only
	// the host will read, as operands of primitives that are left to it.
	Prepares bool
}

// An Operand is one use of a slot by a step.
type Operand struct {
	Slot    int
	Type    op.Type // of the slot, which may be short where the step computes in Float32
	Written bool

	// If Partial is set, the step reads only the range of number Range. Transposed
	// applies after that.
	Partial    bool
	Range      int
	Transposed bool

	// Sliced is set if row i of the step needs only row i of the operand. A batch of
	// the step's rows then needs only the same rows of it.
	Sliced bool

	// Reshaped is set for the result or the operand of a Reshape. The step writes or reads its cells
	// in order, as if it had the step's rows. It is always a new matrix, so its rows have no gaps.
	Reshaped bool
}

// link fills in what each step needs to know of the later ones.
func (p *Plan) link(target Target) {
	needed := make([]bool, len(p.Slots))
	for _, slot := range p.Outputs {
		needed[slot] = true
	}
	neededAnywhere := slices.Clone(needed) // and not just on the host
	for _, s := range slices.Backward(p.Steps) {
		s.Prepares = s.copies() && !slices.ContainsFunc(s.Operands, func(o Operand) bool { return o.Written && neededAnywhere[o.Slot] })
		onHost := s.Prepares || target.leavesToHost(s)
		for _, o := range s.Operands {
			neededAnywhere[o.Slot] = neededAnywhere[o.Slot] || !onHost
			if !needed[o.Slot] {
				needed[o.Slot] = true
				s.Last = append(s.Last, o.Slot)
			}
		}
		if s.Pipeline != nil {
			p.findReusable(s)
		} else if target.Primitives[s.Primitive].Updates {
			p.findUpdated(s)
		}
	}
}

// leavesToHost reports whether s calls a primitive that the executor will not run.
func (t Target) leavesToHost(s *Step) bool {
	return s.Pipeline == nil && (t.Primitives[s.Primitive].HostOnly || t.Declines != nil && t.Declines(s))
}

// copies reports whether s is a pipeline with no aggregate and no product.
func (s *Step) copies() bool {
	return s.Pipeline != nil &&
		!slices.ContainsFunc(s.Pipeline.Sinks, func(k Sink) bool { return k.Kind != Store }) &&
		!slices.ContainsFunc(s.Pipeline.Values, func(v Value) bool { return v.Action == Fold || v.Action == Multiply })
}

// findReusable notes the slots that the stores of a pipeline may overwrite.
func (p *Plan) findReusable(s *Step) {
	for _, sink := range s.Pipeline.Sinks {
		o := s.Operands[sink.Operand]
		if sink.Kind != Store {
			continue
		}
		out := &p.Slots[o.Slot]
		for _, slot := range s.Last {
			if in := &p.Slots[slot]; in.Shape == out.Shape && in.Type == out.Type && s.readsInPlace(slot, o.Reshaped) {
				out.Reusable = append(out.Reusable, slot)
			}
		}
	}
}

// findUpdated lets the first result of a primitive overwrite its last operand, if that
// dies, and the step reads it in no other way.
func (p *Plan) findUpdated(s *Step) {
	others, last := s.Operands[:len(s.Operands)-1], s.Operands[len(s.Operands)-1]
	readTwice := slices.ContainsFunc(others, func(o Operand) bool { return o.Slot == last.Slot })
	if slices.Contains(s.Last, last.Slot) && !last.Transposed && !last.Partial && !readTwice {
		p.Slots[others[0].Slot].Reusable = []int{last.Slot}
	}
}

// readsInPlace reports whether each cell of a slot is read only by whoever
// computes the same cell of the step's results, and before they are stored. The
// slot must be reshaped if the result is, and only then.
func (s *Step) readsInPlace(slot int, reshaped bool) bool {
	p := s.Pipeline
	if s.Rows == 1 && p.Width == 1 && len(p.Sinks) == 1 { // storing its one cell is the last thing that it does
		return s.Operands[p.Sinks[0].Operand].Slot != slot
	}
	for _, o := range s.Operands {
		if o.Slot == slot && (o.Written || o.Transposed || o.Partial || !o.Sliced || o.Reshaped != reshaped) {
			return false
		}
	}
	for i, v := range p.Values {
		if v.Action != Load || s.Operands[v.Operand].Slot != slot {
			continue
		}
		// The host stores a loaded value from its own memory, which an earlier store
		// may have overwritten. A lone column is read again for each chunk of wider rows.
		copied := slices.ContainsFunc(p.Sinks, func(sink Sink) bool { return sink.Kind == Store && sink.Value == i })
		if copied || v.Width == 1 && p.Width > 1 {
			return false
		}
	}
	return true
}
