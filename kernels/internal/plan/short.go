package plan

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file spares the Float32 copy of an input that has short cells.
//
// A pipeline that takes the cast of such an input row by row simply computes it. The other
// users need their operand in memory. Those that can are given the input itself in place of
// the cast, as an [Operand] of the short type, and they widen its cells as they read them.

// widensInput reports whether n casts an input of short cells to Float32.
func widensInput(nodes []Node, n *Node) bool {
	if n.Kind != Cast || n.Type != op.Float32 {
		return false
	}
	arg := &nodes[n.Args[0]]
	return arg.Kind == Input && IsShort(arg.Type)
}

// cast returns the canonical node for a Cast. That of a transposed input goes below the
// transpose if it widens short cells, so that the planner has to know only one order of the two.
func (w *rewriter) cast(n Node) int32 {
	arg := w.nodes[n.Args[0]]
	below := n
	below.Rows, below.Cols, below.Args = n.Cols, n.Rows, arg.Args
	if arg.Kind == Transpose && widensInput(w.nodes, &below) {
		return w.transpose(w.intern(below))
	}
	return w.intern(n)
}

// takesShort reports whether user can read short cells in place of an operand that it does not compute.
func (p *planner) takesShort(user, arg int32) bool {
	switch n := &p.nodes[user]; {
	case p.target.Unfused:
		return false
	case n.Kind == Call: // a small operand is widened once, and then suits a pipeline within the primitive
		return p.target.Primitives[n.Primitive].Widens && (arg == n.Args[0] || p.shape(arg).Cells() > p.target.NarrowCells)
	case n.Kind == MatMul && p.role(user) == separate:
		return p.target.Primitives[Product].Widens
	case n.Kind == MatMul && p.role(user) == fused: // its right side is small, and is read again and again
		return false
	case n.Kind == Gather:
		return true
	default: // a row that stands for all is better widened once
		rows, _ := p.span(user)
		return p.nodes[arg].Kind == Transpose && p.nodes[arg].Rows == rows
	}
}

// source is [planner.holder] for an operand of user. It reaches through a cast if user does without that.
func (p *planner) source(user, arg int32) (holder int32, view Operand) {
	holder, view = p.holder(arg)
	if n := &p.nodes[holder]; !view.Partial && widensInput(p.nodes, n) && p.takesShort(user, arg) {
		holder = n.Args[0]
	}
	return holder, view
}

// pushWidened adds a value that reads an operand, and then its conversion if that has short cells in place of the value's type.
func (b *builder) pushWidened(v Value) int {
	wanted := v.Type
	v.Type = b.out.Operands[v.Operand].Type
	read := b.push(v)
	if v.Type == wanted {
		return read
	}
	return b.push(conversion(v, read, wanted))
}

// conversion returns the value that converts v, which has the given number, to type t.
func conversion(v Value, number int, t op.Type) Value {
	return Value{Action: Convert, Type: t, Width: v.Width, Uniform: v.Uniform, Args: []int{number}}
}

// LoadingAs returns values that compute the same as the given ones, although some operands have
// short cells in place of Float32. It is given the types of them all. The last value stays the last.
func LoadingAs(values []Value, types []op.Type) []Value {
	var list []Value
	moved := make([]int, len(values))
	for i, v := range values {
		v.Args = slices.Clone(v.Args)
		for j, arg := range v.Args {
			v.Args[j] = moved[arg]
		}
		if wanted := v.Type; v.Action == Load && wanted == op.Float32 && IsShort(types[v.Operand]) {
			v.Type = types[v.Operand]
			list = append(list, v)
			v = conversion(v, len(list)-1, wanted)
		}
		moved[i] = len(list)
		list = append(list, v)
	}
	return list
}
