package plan

import (
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A builder turns one group into a step.
type builder struct {
	*planner
	*group
	out    *Step
	values map[int32]int // by node
	names  []string
}

func (p *planner) step(g *group) *Step {
	id := g.members[0]
	n := &p.nodes[id]
	b := builder{planner: p, group: g, values: map[int32]int{}, out: &Step{Kind: n.Kind, Rows: g.rows, Code: n.Code, Site: n.Site}}
	if p.role(id) == separate {
		b.write(id, true)
		for _, arg := range n.Operands() {
			b.read(arg, false)
		}
		b.name(n)
		b.out.Work = 2 * float64(n.Rows) * float64(n.Cols)
		if n.Kind == MatMul {
			b.out.Work *= float64(p.nodes[n.Args[0]].Cols)
		}
	} else {
		b.out.Kind, b.out.Pipeline = Map, &Pipeline{}
		for _, id := range g.members {
			b.sink(id)
		}
		b.finish()
	}
	if b.out.Name = strings.Join(b.names, " "); b.out.Name == "" {
		b.out.Name = "copy"
	}
	return b.out
}

func aggregateName(code op.Code) string {
	switch code {
	case op.Add:
		return "sum"
	case op.Mul:
		return "product"
	default:
		return "agg" + strings.ToUpper(code.String()[:1]) + code.String()[1:3]
	}
}

func (b *builder) name(n *Node) {
	name := map[Kind]string{Cast: "cast", MatMul: "matMul", Gather: "gather", Scan: "cumulative", Map: n.Code.String()}[n.Kind]
	if n.Kind == Reduce {
		name = aggregateName(n.Code)
	}
	if name != "" && !slices.Contains(b.names, name) {
		b.names = append(b.names, name)
	}
}

func (b *builder) operand(o Operand) int {
	slot := b.plan.Slots[o.Slot]
	b.out.Operands = append(b.out.Operands, o)
	b.out.Types |= 1 << slot.Type
	b.out.Bytes += slot.Rows * slot.Cols * slot.Type.Size()
	return len(b.out.Operands) - 1
}

func (b *builder) read(id int32, sliced bool) int {
	id, transposed := b.source(id)
	return b.operand(Operand{Slot: b.facts[id].slot, Transposed: transposed, Sliced: sliced})
}

func (b *builder) write(id int32, sliced bool) int {
	return b.operand(Operand{Slot: b.facts[id].slot, Written: true, Sliced: sliced})
}

func (b *builder) push(v Value) int {
	p := b.out.Pipeline
	p.Values, p.Width = append(p.Values, v), max(p.Width, v.Width)
	b.out.Types |= 1 << v.Type
	b.out.Work += float64(b.rows) * float64(v.Width)
	return len(p.Values) - 1
}

// value returns the value of the node id, as an operand of the node user.
func (b *builder) value(user, id int32) int {
	v, ok := b.values[id]
	if ok {
		return v
	}
	if b.joins(user, id) && (!b.facts[id].stored || b.nodes[id].Kind == Fill) {
		v = b.compute(id)
	} else {
		v = b.load(id)
	}
	b.values[id] = v
	return v
}

func (b *builder) load(id int32) int {
	n := &b.nodes[id]
	uniform := n.Rows == 1 && n.Cols == 1
	if n.Kind == Transpose && min(n.Rows, n.Cols) > 1 {
		b.out.Pipeline.Transposes = true
	}
	return b.push(Value{Action: Load, Type: n.Type, Width: n.Cols, Uniform: uniform, Operand: b.read(id, n.Rows == b.rows && !uniform)})
}

// spread returns v as a row of the given width that is not uniform.
func (b *builder) spread(v, width int) int {
	if x := b.out.Pipeline.Values[v]; x.Uniform || x.Width < width {
		return b.push(Value{Action: Spread, Type: x.Type, Width: width, Args: []int{v}})
	}
	return v
}

func (b *builder) row(user, id int32) int { return b.spread(b.value(user, id), b.nodes[id].Cols) }

// compute adds the value of a node that is not a sink.
func (b *builder) compute(id int32) int {
	n := &b.nodes[id]
	v := Value{Code: n.Code, Type: n.Type, Site: n.Site, Width: 1}
	byRow, whole := b.edges(id)
	broadcast := func(action Action) {
		v.Action, v.Uniform = action, true
		for _, arg := range byRow {
			v.Args = append(v.Args, b.value(id, arg))
			x := &b.out.Pipeline.Values[v.Args[len(v.Args)-1]]
			v.Width, v.Uniform = max(v.Width, x.Width), v.Uniform && x.Uniform
		}
	}
	switch n.Kind {
	case Transpose:
		return b.load(id)
	case Result, Into:
		return b.value(id, n.Args[0])
	case Fill:
		v.Action, v.Uniform, v.Operand = Scalar, true, int(n.Args[0])
	case Index:
		if v.Action = RowIndex; n.Axis == op.PerCol {
			v.Action, v.Width = ColIndex, n.Cols
		}
	case Map:
		broadcast(Apply)
		v.Checked = b.target.Strict && b.mayFault(n)
	case Cast:
		broadcast(Convert)
	case Gather:
		broadcast(Pick)
		v.Operand, v.Checked = b.read(whole[0], false), true
		b.out.Unsure = b.out.Unsure || n.Unsure
	case Reduce:
		v.Action, v.Args = Fold, []int{b.row(id, byRow[0])}
	case MatMul:
		v.Action, v.Width, v.Args, v.Operand = Multiply, n.Cols, []int{b.row(id, byRow[0])}, b.read(whole[0], false)
		b.out.Work += 2 * float64(b.rows) * float64(n.Cols*b.nodes[byRow[0]].Cols)
	}
	b.name(n)
	return b.push(v)
}

func (p *planner) mayFault(n *Node) bool {
	arg := &p.nodes[n.Args[0]]
	positive := arg.Kind == Map && (arg.Code == op.Abs || arg.Code == op.Exp || arg.Code == op.Mul && arg.Args[0] == arg.Args[1])
	domain := n.Code.Domain(n.Type)
	return domain != op.Everything && (domain != op.NonNegative || !positive)
}

// sink adds what writes a stored node.
func (b *builder) sink(id int32) {
	n := &b.nodes[id]
	s := Sink{Code: n.Code}
	if byRow, _ := b.edges(id); b.role(id) != sunk {
		if _, ok := b.values[id]; !ok {
			b.values[id] = b.compute(id)
		}
		s.Value = b.spread(b.values[id], n.Cols)
	} else if s.Value = b.row(id, byRow[0]); n.Kind == MatMul {
		s.Kind, s.Code, s.Other = Outer, op.Add, b.row(id, byRow[1])
		b.out.Work += 2 * float64(b.rows) * float64(n.Rows*n.Cols)
	} else if n.Kind != Reshape {
		s.Kind = [...]SinkKind{op.PerRow: FoldRows, op.PerCol: FoldCols, op.All: FoldAll}[n.Axis]
	}
	s.Operand = b.write(id, s.Kind <= FoldRows)
	b.out.Operands[s.Operand].Reshaped = n.Kind == Reshape
	b.name(n)
	b.out.Site, b.out.Pipeline.Sinks = n.Site, append(b.out.Pipeline.Sinks, s)
}

func (b *builder) finish() {
	p := b.out.Pipeline
	p.WholeRows = b.wholeRows || b.cols == 0
	flat := &Pipeline{Values: slices.Clone(p.Values), Sinks: p.Sinks, Width: 1}
	for i, v := range p.Values {
		local := v.Action == Apply || v.Action == Convert || v.Action == Spread || v.Action == Load && b.out.Operands[v.Operand].Sliced
		if v.Action == Pick || !v.Uniform && (!local || v.Width != p.Width) {
			return
		}
		flat.Values[i].Width = 1
	}
	if p.Width > 1 && !slices.ContainsFunc(p.Sinks, func(s Sink) bool { return s.Kind != Store && s.Kind != FoldAll }) {
		p.Flat = flat
	}
}

// findLastUses fills in each step's Last, and what its stores may overwrite.
func (p *Plan) findLastUses() {
	needed := make([]bool, len(p.Slots))
	for _, slot := range p.Outputs {
		needed[slot] = true
	}
	for _, s := range slices.Backward(p.Steps) {
		for _, o := range s.Operands {
			if !needed[o.Slot] {
				needed[o.Slot], s.Last = true, append(s.Last, o.Slot)
			}
		}
		if s.Pipeline == nil {
			continue
		}
		for _, sink := range s.Pipeline.Sinks {
			o := &s.Operands[sink.Operand]
			for _, slot := range s.Last {
				have, want := p.Slots[slot], p.Slots[o.Slot]
				if have.Input = want.Input; sink.Kind == Store && !o.Reshaped && have == want && s.readsInPlace(slot) {
					o.Reusable = append(o.Reusable, slot)
				}
			}
		}
	}
}

// readsInPlace reports whether each cell of a slot is read only by whoever
// computes the same cell of the step's results, and before they are stored.
func (s *Step) readsInPlace(slot int) bool {
	p := s.Pipeline
	for _, o := range s.Operands {
		if o.Slot == slot && (o.Written || o.Transposed || !o.Sliced) {
			return false
		}
	}
	for i, v := range p.Values {
		if v.Action != Load || s.Operands[v.Operand].Slot != slot {
			continue
		}
		copied := slices.ContainsFunc(p.Sinks, func(sink Sink) bool { return sink.Kind == Store && sink.Value == i })
		if copied || v.Width == 1 && p.Width > 1 {
			return false
		}
	}
	return true
}
