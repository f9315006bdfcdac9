package plan

import "github.com/daphne-lite/daphne-lite/kernels/op"

// A rewriter builds the canonical form of a graph, in which equal nodes are one,
// transposes have cancelled, and products with vectors are aggregates.
type rewriter struct {
	nodes []Node
	known map[Node]int32
}

// intern returns the node that equals n but for its site and tier, and adds n if there is none.
func (w *rewriter) intern(n Node) int32 {
	key := n
	key.Site, key.Tier = 0, 0
	id, ok := w.known[key]
	if !ok {
		id = int32(len(w.nodes))
		w.nodes = append(w.nodes, n)
		w.known[key] = id
	}
	return id
}

// add returns the canonical node for n, whose operands are canonical.
func (w *rewriter) add(n Node) int32 {
	switch n.Kind {
	case Transpose:
		return w.transpose(n.Args[0])
	case Cast:
		return w.cast(n)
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
		return w.transpose(w.reduce(code, across(axis), x.Args[0], site))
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

// across returns what an axis is in the transpose.
func across(axis op.Axis) op.Axis {
	switch axis {
	case op.PerRow:
		return op.PerCol
	case op.PerCol:
		return op.PerRow
	default:
		return axis
	}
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
