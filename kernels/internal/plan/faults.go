package plan

import "github.com/daphne-lite/daphne-lite/kernels/op"

// This file has what the planner does for the sake of errors.
//
// A graph may join work that its caller would otherwise have evaluated bit by bit. Tiers say in
// which order, and of several errors, that of the lowest tier is to be reported. A node needs
// no node of a higher tier than its own, so work can go on after a fault to find such an error.

// MostTiers is the number of different tiers.
const MostTiers = 256

// MayFail reports whether computing n can end in an error, given its first operand and whether
// the first two operands of that are the same.
func (n *Node) MayFail(first *Node, twice bool) bool {
	switch n.Kind {
	case Call:
		return true
	case Gather:
		return n.Unsure
	case Map:
		positive := first.Kind == Map && (first.Code == op.Abs || first.Code == op.Exp || first.Code == op.Mul && twice)
		domain := n.Code.Domain(n.Type)
		return domain != op.Everything && (domain != op.NonNegative || !positive)
	default:
		return false
	}
}

// mayFail is [Node.MayFail] on the planner's target.
func (p *planner) mayFail(n *Node) bool {
	first := &p.nodes[n.Args[0]]
	return (n.Kind != Map || p.target.Strict) && n.MayFail(first, first.Args[0] == first.Args[1])
}

// keepForErrors has a node computed that no output needs. Unless it is a call, a sum of it
// is stored, which takes no memory.
func (p *planner) keepForErrors(id int32) {
	p.facts[id].uses = 1
	if n := p.nodes[id]; n.Kind != Call {
		p.nodes = append(p.nodes, Node{Kind: Reduce, Code: op.Add, Axis: op.All, Rows: 1, Cols: 1, Type: n.Type, Args: [3]int32{id}, Site: n.Site})
		p.facts = append(p.facts, facts{uses: 1})
	}
}

// dropIdleTiers gives all nodes the same tier if every error would read the same, as in the
// turns of most loops. It reports whether any tiers remain.
func (p *planner) dropIdleTiers() (remain bool) {
	var first *Node
	differ := false
	for i := range p.nodes {
		n := &p.nodes[i]
		if !p.mayFail(n) {
			continue
		}
		if first == nil {
			first = n
		}
		remain = remain || n.Tier != first.Tier
		differ = differ || n.Site != first.Site || n.Code != first.Code || n.Kind == Call
	}
	if remain && differ {
		return true
	}
	for i := range p.nodes {
		p.nodes[i].Tier = 0
	}
	return false
}
