package plan

import (
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/kernels/internal/draw"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Pipeline computes its values in order for each row, then feeds its sinks.
type Pipeline struct {
	Values []Value
	Sinks  []Sink
	Width  int // of the widest value

	// WholeRows is set if some value needs all of a row at once, as a row's sum
	// does. Otherwise an executor may cut the columns into chunks, because each
	// value is either one cell or Width cells wide, and each sink takes Width cells.
	WholeRows bool

	// Transposes is set if it loads rows that lie in memory as columns.
	Transposes bool

	// Combines is set if it only combines [Partials], which the host does pairwise.
	Combines bool

	// Flat, if not nil, does the same to one column of all the cells. It may
	// be used when no operand has gaps between its rows.
	Flat *Pipeline

	// Each kind of executor keeps here what it has compiled from the pipeline.
	Host, GPU atomic.Value

	combiners combiners
}

// An Action says how a value is computed.
type Action uint8

// The actions. Args of width 1 are broadcast.
const (
	Load     Action = iota // a row of the Operand
	Scalar                 // the scalar whose number is in Operand
	RowIndex               // the number of the row
	ColIndex               // the number of each column, of which there are several
	Draw                   // a row of random cells, whose [draw.Stream] starts at the scalar number Operand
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
	Uniform bool     // it has width 1 and is the same in every row
	Checked bool     // its last argument, or a Pick's position, may cause a Fault
	Tier    uint8    // of that Fault
	Law     draw.Law // of a Draw
	Gaps    bool     // see Node.Gaps
	Repeats bool     // of a Load: its one row stands for all
	Width   int
	Args    []int
	Operand int
	Site    int32
}

// Stream returns the stream of a Draw, as it starts in the first row of a batch.
func (v *Value) Stream(b *Batch) draw.Stream {
	s := draw.StreamAt(b.Scalars, v.Operand)
	if !v.Gaps {
		s.Pitch = uint64(v.Width) // which differs in a flat pipeline
	}
	s.Origin += uint64(b.Row0) * s.Pitch
	return s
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

// Flatten returns p.Flat and changes b to suit, if it can; otherwise it returns p.
func (p *Pipeline) Flatten(b *Batch) *Pipeline {
	if p.Flat == nil {
		return p
	}
	for _, m := range b.Operands {
		if m.Cols > 1 && b.Rows > 1 && m.RowStride != m.Cols*m.ColStride {
			return p
		}
	}
	b.Row0 *= p.Width
	b.Rows *= p.Width
	for i := range b.Operands {
		if m := &b.Operands[i]; m.Cols > 1 {
			m.Rows, m.Cols, m.RowStride = b.Rows, 1, m.ColStride
		}
	}
	return p.Flat
}

// HasProducts reports whether p computes any X @ W or t(X) @ V.
func (p *Pipeline) HasProducts() bool { return p.largestProduct() > 0 }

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
