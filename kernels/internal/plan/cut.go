package plan

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/draw"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const (
	maxTree   = 64  // nodes in one expression, before a part of it is stored
	maxNarrow = 512 // cells in a row of either side of a fused product
)

// A planner holds what has been decided about each node of a canonical graph.
type planner struct {
	target Target
	nodes  []Node
	facts  []facts
	plan   Plan
}

// facts is what has been decided about one node.
type facts struct {
	uses   int  // by nodes that some output needs; 0 if it is dead
	stored bool // it gets a slot
	output bool // the caller gets that slot, or supplies it
	sealed bool // its users read that slot, and never compute it in their own pipelines
	strip  bool // it is stored in what Node.Strip describes
	slot   int

	// A node's stage is one more than that of any slot which it reads. Nodes of one
	// stage need each other only row by row, so they can be in one pipeline.
	stage int

	// These sum up the node and all that would be computed along with it.
	size      int  // operations
	reads     int  // cells that are loaded for each row
	wholeRows bool // whether one of them needs all of a row at once
	costly    bool // whether one of them is a product or a gather

	first, last int // the earliest and the latest stage that want it
}

// New plans a graph. A node that may fail is computed even if no output needs it.
func New(graph []Node, target Target) *Plan {
	p := &planner{target: target}
	if target.Widens {
		graph = widenCalls(graph, target.Primitives)
	}
	outputs := p.rewrite(graph)
	p.cut()
	p.storeReused()
	p.assignSlots()
	for _, c := range p.clusters() {
		s := p.step(c)
		if s.Pipeline != nil && target.Fits != nil && s.Pipeline.largestProduct() > 0 && !target.Fits(s) {
			// Start again, with that product and all as large in steps of their own.
			target.NarrowCells = s.Pipeline.largestProduct() - 1
			return New(graph, target)
		}
		p.plan.Steps = append(p.plan.Steps, s)
	}
	for _, id := range outputs {
		p.plan.Outputs = append(p.plan.Outputs, p.facts[id].slot)
	}
	p.plan.link(target)
	return &p.plan
}

// rewrite makes the canonical graph, and returns the node that holds each output.
func (p *planner) rewrite(graph []Node) (outputs []int32) {
	w := rewriter{known: map[Node]int32{}}
	canonical := make([]int32, len(graph))
	for i, n := range graph {
		for j, arg := range n.Operands() {
			n.Args[j] = canonical[arg]
		}
		if n.isOutput() {
			outputs = append(outputs, int32(len(w.nodes)))
			w.nodes = append(w.nodes, n)
		} else {
			canonical[i] = w.add(n)
		}
	}
	p.nodes, p.facts = w.nodes, make([]facts, len(w.nodes))
	p.plan.Tiered = p.dropIdleTiers()
	p.countUses(outputs)
	for i, id := range outputs {
		outputs[i] = p.storeOutput(id)
	}
	for id, n := range p.nodes {
		if n.Kind == Slice && p.facts[id].uses > 0 { // even if its operand is a view itself
			p.facts[n.Args[0]].stored = true
		}
	}
	for i, n := range graph {
		if p.target.Unfused && !n.isOutput() {
			p.seal(canonical[i])
		}
	}
	return outputs
}

func (p *planner) countUses(outputs []int32) {
	for _, id := range outputs {
		p.facts[id].uses = 1
	}
	for id := len(p.nodes) - 1; id >= 0; id-- {
		if p.facts[id].uses == 0 && p.mayFail(&p.nodes[id]) {
			p.keepForErrors(int32(id))
		}
		for _, arg := range p.nodes[id].Operands() {
			p.facts[arg].uses += min(p.facts[id].uses, 1)
		}
	}
	// A primitive writes all of its results, so each needs a slot if any does.
	for id, n := range p.nodes {
		if n.Kind == Further && p.facts[n.Args[0]].uses > 0 {
			p.facts[id].uses = max(p.facts[id].uses, 1)
		}
	}
}

// storeOutput returns the node that holds an output: its operand if that can be
// computed straight into it, and else the output itself, as a copy.
func (p *planner) storeOutput(id int32) int32 {
	n := &p.nodes[id]
	arg := n.Args[0]
	kind := p.nodes[arg].Kind
	direct := kind != Input && !p.facts[arg].stored
	if n.Kind == Into {
		// The caller's matrix may have gaps between its rows.
		direct = direct && kind != Reshape && kind != Further
	}
	if direct {
		p.facts[id].uses = 0
		id = arg
	}
	p.facts[id].stored, p.facts[id].output = true, true
	p.facts[id].strip = n.Strip
	return id
}

// seal gives a node a step of its own, if it does any work.
func (p *planner) seal(id int32) {
	if n := &p.nodes[id]; n.Kind != Fill && n.Kind != Index && !n.isView() {
		p.facts[id].stored, p.facts[id].sealed = true, true
	}
}

func (p *planner) shape(id int32) array.Shape {
	return array.Shape{Rows: p.nodes[id].Rows, Cols: p.nodes[id].Cols}
}

// results returns the nodes that the step of a primitive writes.
func (p *planner) results(call int32) []int32 {
	results := []int32{call}
	for id := call + 1; int(id) < len(p.nodes) && p.nodes[id].Kind == Further; id++ {
		results = append(results, id)
	}
	return results
}

// A role says how a node is computed.
type role uint8

const (
	loaded   role = iota // read from a slot
	fused                // a value of a pipeline
	sunk                 // a sink of a pipeline
	separate             // the result of a primitive
)

func (p *planner) role(id int32) role {
	switch n := &p.nodes[id]; n.Kind {
	case Input, Transpose, Slice:
		return loaded
	case Call, Further:
		return separate
	case Reshape:
		if !p.isGapless(n.Args[0]) {
			return sunk
		}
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

// isGapless reports whether a node is sure to lie in new memory, with no gaps between its rows.
// A pipeline can then load it in any shape, so its Reshape needs no copy.
func (p *planner) isGapless(id int32) bool {
	n := &p.nodes[id]
	if n.Kind == Reshape || p.role(id) != separate || p.facts[id].output {
		return false
	}
	return n.Kind != Call || !p.target.Primitives[n.Primitive].Updates
}

// edges returns the operands that a node takes row by row, and those that it
// needs whole and in memory, perhaps behind a view.
func (p *planner) edges(id int32) (byRow, whole []int32) {
	n, role := &p.nodes[id], p.role(id)
	args := n.Operands()
	switch {
	case role == loaded || role == separate || role == fused && n.Kind == Reshape:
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

// holder returns the node whose slot holds the cells of id, and how to read them there.
func (p *planner) holder(id int32) (holder int32, view Operand) {
	if n := &p.nodes[id]; n.Kind == Transpose {
		view.Transposed = true
		id = n.Args[0]
	}
	if n := &p.nodes[id]; n.Kind == Slice {
		view.Partial, view.Range = true, int(n.Number)
		id = n.Args[0]
	}
	return id, view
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
	if n := &p.nodes[arg]; n.Law == draw.Shuffled && n.Cols < cols {
		return false // each chunk and each lane of a wide row would compute it again, and it is slow
	}
	return p.uniform(arg) ||
		p.nodes[arg].Rows == rows && !p.uniform(user) && (!f.wholeRows || cols <= p.target.RowWidth)
}

// cut finds the nodes that must be stored, and the stage of each node.
func (p *planner) cut() {
	for i := range p.nodes {
		id, n, f := int32(i), &p.nodes[i], &p.facts[i]
		switch {
		case f.uses == 0:
		case n.Kind == Further:
			f.stored, f.sealed = true, true
			f.stage = p.facts[n.Args[0]].stage
		case !n.isView():
			p.cutOperands(id)
		case f.stored: // otherwise its users reach through it
			p.load(id, id)
		}
	}
}

// load notes that user reads arg from memory, so that it comes a stage later.
func (p *planner) load(user, arg int32) {
	holder, _ := p.source(user, arg)
	if p.nodes[holder].Kind != Input {
		p.facts[holder].stored = true
		p.facts[user].stage = max(p.facts[user].stage, p.facts[holder].stage+1)
	}
}

// cutOperands decides which operands of a node are computed along with it.
func (p *planner) cutOperands(id int32) {
	n, f := &p.nodes[id], &p.facts[id]
	byRow, whole := p.edges(id)
	for _, arg := range whole {
		p.load(id, arg)
	}
	f.size = 1
	if n.Kind == Reshape && len(whole) > 0 {
		f.addLoad(n)
	}
	f.costly = n.Kind == MatMul || n.Kind == Gather
	f.wholeRows = n.Kind == MatMul || n.Kind == Reduce
	for j, arg := range byRow {
		a := &p.facts[arg]
		switch {
		case slices.Contains(byRow[:j], arg):
		case p.joins(id, arg) && a.stored && p.nodes[arg].Kind != Fill:
			// It is computed once, however many use it: earlier in the same step, or in a step before.
			f.stage = max(f.stage, a.stage)
			f.addLoad(&p.nodes[arg])
		case p.joins(id, arg):
			f.stage = max(f.stage, a.stage)
			f.size += a.size
			f.reads += a.reads
			f.wholeRows = f.wholeRows || a.wholeRows
			f.costly = f.costly || a.costly
		default:
			p.load(id, arg)
			f.addLoad(&p.nodes[arg])
		}
	}
	if f.size > maxTree { // the sum has counted a shared operand once for each use
		f.size = p.countJoined(id, map[int32]bool{})
	}
	if role := p.role(id); role == sunk || role == separate || role == fused && f.size > maxTree {
		f.stored, f.sealed = true, true
	}
}

// countJoined returns the number of nodes, other than those seen, that a pipeline takes to compute one.
func (p *planner) countJoined(id int32, seen map[int32]bool) int {
	count := 1
	byRow, _ := p.edges(id)
	for _, arg := range byRow {
		if seen[arg] {
			continue
		}
		seen[arg] = true
		if p.joins(id, arg) && !p.facts[arg].stored {
			count += p.countJoined(arg, seen)
		} else {
			count++
		}
	}
	return count
}

// addLoad counts an operand that is not computed along with the node.
func (f *facts) addLoad(n *Node) {
	f.size++
	if n.Rows > 1 {
		f.reads += n.Cols
	}
}

// storeReused stores each node that several stages want, unless computing it
// again moves fewer bytes than writing and reading it would.
func (p *planner) storeReused() {
	for i := range p.facts {
		p.facts[i].first = len(p.nodes)
	}
	for i := len(p.nodes) - 1; i >= 0; i-- {
		id, f := int32(i), &p.facts[i]
		if f.uses == 0 {
			continue
		}
		if f.first < f.last && (f.costly || f.reads > 2*p.nodes[i].Cols) {
			f.stored = true
		}
		if f.stored {
			f.first, f.last = f.stage, f.stage
		}
		byRow, _ := p.edges(id)
		for _, arg := range byRow {
			a := &p.facts[arg]
			if p.joins(id, arg) {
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
		slot := Slot{Shape: p.shape(int32(i)), Type: n.Type, Input: -1}
		if n.Kind == Input {
			slot.Input = int(n.Number)
		}
		f.slot = len(p.plan.Slots)
		p.plan.Slots = append(p.plan.Slots, slot)
	}
}
