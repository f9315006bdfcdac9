package plan

import (
	"cmp"
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const (
	maxTree   = 48  // operations in one expression, before a part of it is stored
	maxFused  = 96  // nodes in one pipeline
	maxNarrow = 512 // cells in a row of either side of a fused product
)

// A planner holds what has been decided about each node of a canonical graph.
type planner struct {
	target Target
	nodes  []Node
	facts  []facts
	plan   Plan
}

type facts struct {
	uses   int
	stored bool // it gets a slot
	sealed bool // and its users read that slot, in a later stage
	alone  bool // see Node.Alone
	stage  int  // the steps of one stage need nothing of each other but whole rows
	slot   int

	// Of the nodes that would be computed along with it:
	size      int
	reads     int // cells of a row
	wholeRows bool
	product   bool

	first, last int // the stages that want it
}

// New plans a graph.
func New(graph []Node, target Target) *Plan {
	p := &planner{target: target}
	outputs := p.rewrite(graph)
	p.cut()
	p.storeShared()
	p.assignSlots()
	for _, g := range p.group() {
		s := p.step(g)
		if s.Pipeline != nil && target.Fits != nil && s.Pipeline.largestProduct() > 0 && !target.Fits(s) {
			target.NarrowCells = s.Pipeline.largestProduct() - 1
			return New(graph, target)
		}
		p.plan.Steps = append(p.plan.Steps, s)
	}
	for _, id := range outputs {
		p.plan.Outputs = append(p.plan.Outputs, p.facts[id].slot)
	}
	p.plan.findLastUses()
	return &p.plan
}

// rewrite makes the canonical graph, and returns the node of each output.
func (p *planner) rewrite(graph []Node) (outputs []int32) {
	w := rewriter{known: map[Node]int32{}}
	image := make([]int32, len(graph))
	for i, n := range graph {
		for j, arg := range n.Operands() {
			n.Args[j] = image[arg]
		}
		if n.Kind < Result {
			image[i] = w.add(n)
			continue
		}
		outputs = append(outputs, int32(len(w.nodes)))
		w.nodes = append(w.nodes, n)
	}
	p.nodes, p.facts = w.nodes, make([]facts, len(w.nodes))
	for _, id := range outputs {
		p.facts[id].uses = 1
	}
	for id := len(p.nodes) - 1; id >= 0; id-- {
		for _, arg := range p.nodes[id].Operands() {
			p.facts[arg].uses += min(p.facts[id].uses, 1)
		}
	}
	for i, id := range outputs {
		// An output is its operand's own slot if that can be, and else a copy.
		n := &p.nodes[id]
		arg, into := n.Args[0], n.Kind == Into
		if f := &p.facts[arg]; p.nodes[arg].Kind != Input && !f.stored && (!into || f.uses == 1 && p.nodes[arg].Kind != Reshape) {
			p.facts[id].uses, outputs[i] = 0, arg
		}
		p.facts[outputs[i]].stored, p.facts[outputs[i]].alone = true, n.Alone
	}
	for i, n := range graph {
		if k := p.nodes[image[i]].Kind; p.target.Unfused && n.Kind < Result && k != Fill && k != Index && k != Transpose {
			p.facts[image[i]].stored, p.facts[image[i]].sealed = true, true
		}
	}
	return outputs
}

// A role says how a node is computed.
type role uint8

const (
	loaded   role = iota // read from a slot
	fused                // a value of a pipeline
	sunk                 // a sink of a pipeline
	separate             // a step of its own
)

func (p *planner) role(id int32) role {
	switch n := &p.nodes[id]; n.Kind {
	case Input, Transpose:
		return loaded
	case Scan:
		return separate
	case Reshape:
		return sunk
	case Reduce:
		if n.Axis != op.PerRow || p.nodes[n.Args[0]].Cols > p.target.RowWidth {
			return sunk
		}
	case MatMul:
		a, b := &p.nodes[n.Args[0]], &p.nodes[n.Args[1]]
		narrow := func(x *Node) bool { return max(x.Rows, x.Cols) <= maxNarrow && x.Rows*x.Cols <= p.target.NarrowCells }
		if a.Kind == Transpose && b.Kind != Transpose && narrow(n) {
			return sunk
		}
		if a.Kind == Transpose || !narrow(b) {
			return separate
		}
	}
	return fused
}

// edges returns the operands that a node takes row by row, and those that it
// needs whole and in memory, perhaps behind a Transpose.
func (p *planner) edges(id int32) (byRow, whole []int32) {
	n, role := &p.nodes[id], p.role(id)
	switch args := n.Operands(); {
	case role == loaded || role == separate:
		return nil, args
	case n.Kind == Gather:
		return args[1:], args[:1]
	case n.Kind == MatMul && role == fused:
		return args[:1], args[1:]
	case n.Kind == MatMul:
		return []int32{p.nodes[args[0]].Args[0], args[1]}, nil
	default:
		return args, nil
	}
}

// span returns the shape that a pipeline walks to compute a node.
func (p *planner) span(id int32) (rows, cols int) {
	if p.role(id) == sunk {
		byRow, _ := p.edges(id)
		id = byRow[0]
	}
	return p.nodes[id].Rows, p.nodes[id].Cols
}

// source returns the node whose slot holds id, and whether it is transposed there.
func (p *planner) source(id int32) (int32, bool) {
	if n := &p.nodes[id]; n.Kind == Transpose {
		return n.Args[0], true
	}
	return id, false
}

// uniform reports whether a node is one number, which any pipeline can compute.
func (p *planner) uniform(id int32) bool {
	n := &p.nodes[id]
	return n.Kind == Fill || n.Rows == 1 && n.Cols == 1 && (n.Kind == Map || n.Kind == Cast)
}

// joins reports whether arg can be computed in the same pipeline as its user.
func (p *planner) joins(user, arg int32) bool {
	f := &p.facts[arg]
	if p.role(arg) != fused || f.sealed {
		return false
	}
	rows, cols := p.span(user)
	return p.uniform(arg) ||
		p.nodes[arg].Rows == rows && !p.uniform(user) && (!f.wholeRows || cols <= p.target.RowWidth)
}

// cut finds the nodes that must be stored, and the stage of each node.
func (p *planner) cut() {
	for i := range p.nodes {
		id, n, f := int32(i), &p.nodes[i], &p.facts[i]
		if f.uses == 0 || n.Kind == Transpose && !f.stored { // its users reach through it
			continue
		}
		load := func(arg int32) {
			arg, _ = p.source(arg)
			if p.nodes[arg].Kind != Input {
				p.facts[arg].stored = true
				f.stage = max(f.stage, p.facts[arg].stage+1)
			}
		}
		byRow, whole := p.edges(id)
		for _, arg := range whole {
			load(arg)
		}
		f.size, f.product = 1, n.Kind == MatMul || n.Kind == Gather
		f.wholeRows = n.Kind == MatMul || n.Kind == Reduce
		for j, arg := range byRow {
			switch a := &p.facts[arg]; {
			case slices.Contains(byRow[:j], arg):
			case p.joins(id, arg):
				f.stage, f.size, f.reads = max(f.stage, a.stage), f.size+a.size, f.reads+a.reads
				f.wholeRows, f.product = f.wholeRows || a.wholeRows, f.product || a.product
			default:
				load(arg)
				if f.size++; p.nodes[arg].Rows > 1 {
					f.reads += p.nodes[arg].Cols
				}
			}
		}
		if role := p.role(id); role >= sunk || role == fused && f.size > maxTree {
			f.stored, f.sealed = true, true
		}
	}
}

// storeShared stores each node that several stages want, unless computing it
// again moves fewer bytes than writing and reading it would.
func (p *planner) storeShared() {
	for i := range p.facts {
		p.facts[i].first = len(p.nodes)
	}
	for i := len(p.nodes) - 1; i >= 0; i-- {
		id, f := int32(i), &p.facts[i]
		if f.uses == 0 {
			continue
		}
		if f.first < f.last && (f.product || f.reads > 2*p.nodes[i].Cols) {
			f.stored = true
		}
		if f.stored {
			f.first, f.last = f.stage, f.stage
		}
		byRow, _ := p.edges(id)
		for _, arg := range byRow {
			if a := &p.facts[arg]; p.joins(id, arg) {
				a.first, a.last = min(a.first, f.first), max(a.last, f.last)
			}
		}
	}
}

func (p *planner) assignSlots() {
	for i, n := range p.nodes {
		f := &p.facts[i]
		if f.uses == 0 || !f.stored && n.Kind != Input {
			continue
		}
		slot := Slot{n.Rows, n.Cols, n.Type, -1}
		if n.Kind == Input {
			slot.Input = int(n.Args[0])
		}
		f.slot, p.plan.Slots = len(p.plan.Slots), append(p.plan.Slots, slot)
	}
}

// A group is the stored nodes of one step.
type group struct {
	members    []int32
	touches    map[int32]bool // every node computed or read row by row
	rows, cols int            // cols is 0 if its sinks differ in width
	widest     int
	wholeRows  bool
	alone      bool
}

// newGroup returns the group of one stored node.
func (p *planner) newGroup(id int32) *group {
	g := &group{members: []int32{id}, touches: map[int32]bool{}}
	g.rows, g.cols = p.span(id)
	g.alone = p.role(id) == separate || p.target.Unfused || p.facts[id].alone
	var visit func(at int32, computed bool)
	visit = func(at int32, computed bool) {
		if g.touches[at] {
			return
		}
		g.touches[at] = true
		n, role := &p.nodes[at], p.role(at)
		if !computed || role != sunk {
			g.widest = max(g.widest, n.Cols)
		}
		if computed {
			g.wholeRows = g.wholeRows || n.Kind == MatMul || n.Kind == Reduce && role == fused
			byRow, _ := p.edges(at)
			for _, arg := range byRow {
				visit(arg, p.joins(at, arg) && !p.facts[arg].stored)
			}
		}
	}
	visit(id, true)
	return g
}

// absorb adds h to g, if they read the same rows and fit one pipeline.
func (p *planner) absorb(g, h *group) bool {
	wholeRows, widest := g.wholeRows || h.wholeRows, max(g.widest, h.widest)
	if g.alone || h.alone || g.rows != h.rows || len(g.touches)+len(h.touches) > maxFused {
		return false
	}
	shares := false
	for id := range h.touches {
		shares = shares || g.touches[id] && p.nodes[id].Rows == g.rows && !p.uniform(id)
	}
	if !shares || (wholeRows || g.cols != h.cols) && widest > p.target.RowWidth {
		return false
	}
	if g.cols != h.cols {
		g.cols = 0
	}
	g.members, g.wholeRows, g.widest = append(g.members, h.members...), wholeRows, widest
	for id := range h.touches {
		g.touches[id] = true
	}
	return true
}

// group gathers the stored nodes into steps, in an order in which they can run.
func (p *planner) group() []*group {
	var order []int32
	for i, f := range p.facts {
		if f.uses > 0 && f.stored && p.nodes[i].Kind != Input {
			order = append(order, int32(i))
		}
	}
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(p.facts[a].stage, p.facts[b].stage) })
	var groups []*group
next:
	for _, id := range order {
		h := p.newGroup(id)
		for _, g := range slices.Backward(groups) {
			if p.facts[g.members[0]].stage < p.facts[id].stage {
				break
			}
			if p.absorb(g, h) {
				continue next
			}
			if slices.ContainsFunc(g.members, func(member int32) bool { return h.touches[member] }) {
				break // it needs g, so it cannot join anything earlier
			}
		}
		groups = append(groups, h)
	}
	return groups
}
