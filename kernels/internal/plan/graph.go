// Package plan cuts a graph of matrix operations into steps that executors run.
//
// Most steps are row pipelines: elementwise work, row aggregates and narrow
// products, which end in stores and aggregates and read their inputs once. A
// plan depends on shapes and types alone, so it can be cached and run again on
// other matrices and scalars.
package plan

import "github.com/daphne-lite/daphne-lite/kernels/op"

// A Kind says what a node computes.
type Kind uint8

// The kinds. Operands of Map, and the positions of Gather, are broadcast.
const (
	Input     Kind = iota // the matrix of number Args[0]
	Fill                  // the scalar of number Args[0], in every cell
	Index                 // each cell's row (PerRow) or column (PerCol), an Int64
	Map                   // Code of the operands
	Cast                  // the operand, in this node's type
	Reduce                // Code over each row, each column or all, by Axis
	MatMul                // the product of two operands
	Transpose             // the transpose of the operand
	Gather                // the cells of Args[0] in the rows Args[1] and columns Args[2]
	Scan                  // Code running down each column
	Reshape               // the cells of the operand, row by row, in this node's shape
	Result                // asks for Args[0] as a new matrix
	Into                  // asks for Args[0] in a matrix that the caller has
)

// A Node is one operation. It has no pointers and no hidden padding, so the
// bytes of a graph can be its key in a cache.
type Node struct {
	Rows, Cols int      // both positive
	Args       [3]int32 // earlier nodes
	Site       int32    // where the caller says it came from
	Kind       Kind
	Code       op.Code
	Type       op.Type
	Axis       op.Axis
	Alone      bool // of an Into: no step may write both it and another, whose storage it shares
	Unsure     bool // of a Gather: the user gave its positions
	_          [2]byte
}

// Operands returns the nodes that n reads.
func (n *Node) Operands() []int32 {
	switch n.Kind {
	case Input, Fill, Index:
		return nil
	case Map:
		return n.Args[:n.Code.Arity()]
	case MatMul:
		return n.Args[:2]
	case Gather:
		return n.Args[:3]
	default:
		return n.Args[:1]
	}
}

// A rewriter builds the canonical form of a graph, in which equal nodes are one,
// transposes have cancelled, and products with vectors are aggregates.
type rewriter struct {
	nodes []Node
	known map[Node]int32
}

func (w *rewriter) intern(n Node) int32 {
	key := n
	key.Site = 0
	id, ok := w.known[key]
	if !ok {
		id = int32(len(w.nodes))
		w.nodes, w.known[key] = append(w.nodes, n), id
	}
	return id
}

// add returns the canonical node for n, whose operands are canonical.
func (w *rewriter) add(n Node) int32 {
	switch n.Kind {
	case Transpose:
		return w.transpose(n.Args[0])
	case Reduce:
		return w.reduce(n.Code, n.Axis, n.Args[0], n.Site)
	case MatMul:
		return w.multiply(n.Args[0], n.Args[1], n.Site)
	default:
		return w.intern(n)
	}
}

func (w *rewriter) transpose(id int32) int32 {
	switch n := w.nodes[id]; {
	case n.Kind == Transpose:
		return n.Args[0]
	case n.Rows == 1 && n.Cols == 1:
		return id
	case n.Kind == Fill:
		n.Rows, n.Cols = n.Cols, n.Rows
		return w.intern(n)
	default:
		return w.intern(Node{Kind: Transpose, Rows: n.Cols, Cols: n.Rows, Type: n.Type, Args: [3]int32{id}, Site: n.Site})
	}
}

func (w *rewriter) reduce(code op.Code, axis op.Axis, id, site int32) int32 {
	x := w.nodes[id]
	if axis == op.PerRow && x.Rows == 1 || axis == op.PerCol && x.Cols == 1 {
		axis = op.All
	}
	if x.Kind == Transpose {
		return w.transpose(w.reduce(code, [...]op.Axis{op.PerCol, op.PerRow, op.All}[axis], x.Args[0], site))
	}
	n := Node{Kind: Reduce, Code: code, Axis: axis, Rows: 1, Cols: 1, Type: x.Type, Args: [3]int32{id}, Site: site}
	switch axis {
	case op.PerRow:
		n.Rows = x.Rows
	case op.PerCol:
		n.Cols = x.Cols
	}
	return w.intern(n)
}

func (w *rewriter) multiply(left, right, site int32) int32 {
	a, b := w.nodes[left], w.nodes[right]
	sumOfProducts := func(axis op.Axis, matrix, vector int32) int32 {
		n := w.nodes[matrix]
		products := Node{Kind: Map, Code: op.Mul, Rows: n.Rows, Cols: n.Cols, Type: n.Type, Args: [3]int32{matrix, vector}, Site: site}
		return w.reduce(op.Add, axis, w.intern(products), site)
	}
	switch {
	case b.Cols == 1 && a.Kind == Transpose:
		return w.transpose(sumOfProducts(op.PerCol, a.Args[0], right))
	case b.Cols == 1:
		return sumOfProducts(op.PerRow, left, w.transpose(right))
	case a.Cols == 1: // a column by a row
		return w.intern(Node{Kind: Map, Code: op.Mul, Rows: a.Rows, Cols: b.Cols, Type: a.Type, Args: [3]int32{left, right}, Site: site})
	case a.Rows == 1:
		return w.transpose(w.multiply(w.transpose(right), w.transpose(left), site))
	default:
		return w.intern(Node{Kind: MatMul, Rows: a.Rows, Cols: b.Cols, Type: a.Type, Args: [3]int32{left, right}, Site: site})
	}
}
