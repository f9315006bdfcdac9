// Package plan cuts a graph of matrix operations into steps that executors run.
//
// Most steps are row pipelines: elementwise work, row aggregates and narrow
// products, which end in stores and aggregates and read their inputs once. Each
// other step calls one primitive. A plan depends on shapes and types alone, so it
// can be cached and run again on other matrices, scalars and parameters.
//
// docs/architecture.md follows one graph through the planner, and testdata has
// many more with their plans.
package plan

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/draw"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Kind says what a node computes.
type Kind uint8

// The kinds. Operands of Map, and the positions of Gather, are broadcast.
const (
	Input     Kind = iota // the matrix of the given Number
	Fill                  // the scalar of the given Number, in every cell
	Index                 // each cell's row (PerRow) or column (PerCol), an Int64
	Random                // cells of a Law; the scalars from the given Number on are a [draw.Stream]
	Map                   // Code of the operands
	Cast                  // the operand, in this node's type
	Reduce                // Code over each row, each column or all, by Axis
	MatMul                // the product of two operands
	Transpose             // the transpose of the operand
	Slice                 // the operand's cells in the range of the given Number
	Gather                // the cells of Args[0] in the rows Args[1] and columns Args[2]
	Reshape               // the cells of the operand, row by row, in this node's shape
	Call                  // the first result of a Primitive, with the parameters of the given Number
	Further               // the result of the given Number of the Call Args[0]
	Result                // asks for Args[0] as a new matrix
	Into                  // asks for Args[0] in a matrix that the caller has
)

// A Node is one operation. It has no pointers and no hidden padding, so the
// bytes of a graph can be its key in a cache.
//
// All the Further results of a Call follow it at once, in order, used or not.
type Node struct {
	Rows, Cols int      // both positive
	Args       [3]int32 // earlier nodes
	Number     int32    // a position in one of the lists that come with a graph; see the kinds
	Site       int32    // where the caller says it came from
	Kind       Kind
	Code       op.Code
	Type       op.Type
	Axis       op.Axis
	Primitive  uint8    // of a Call: its position in [Target.Primitives]
	Arity      uint8    // of a Call: the number of its operands
	Strip      bool     // of an Input or an Into: it is a few columns of longer rows, which is only a hint
	Unsure     bool     // of a Gather: the user gave its positions, so they may be out of range
	Law        draw.Law // of a Random
	Gaps       bool     // of a Random: its rows do not follow each other in the stream
	Tier       uint8    // orders the errors of a graph; see faults.go
	Tainted    bool     // in an expression: computing an operand may fail
}

// Operands returns the nodes that n reads.
func (n *Node) Operands() []int32 {
	switch n.Kind {
	case Input, Fill, Index, Random:
		return nil
	case Map:
		return n.Args[:n.Code.Arity()]
	case MatMul:
		return n.Args[:2]
	case Gather:
		return n.Args[:3]
	case Call:
		return n.Args[:n.Arity]
	default:
		return n.Args[:1]
	}
}

// Resembles reports whether two nodes do the same, whatever they do it to. It knows only
// the kinds that need nothing from a graph's lists but a matrix or a scalar.
func (n *Node) Resembles(m *Node) bool {
	return n.Kind == m.Kind && n.Rows == m.Rows && n.Cols == m.Cols && n.Type == m.Type &&
		n.Code == m.Code && n.Axis == m.Axis && n.Site == m.Site && n.Unsure == m.Unsure
}

// isOutput reports whether n asks for a matrix, and computes nothing.
func (n *Node) isOutput() bool { return n.Kind == Result || n.Kind == Into }

// isView reports whether n is only another way to read its operand's memory.
func (n *Node) isView() bool { return n.Kind == Transpose || n.Kind == Slice }
