package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A builder turns one cluster into a step.
type builder struct {
	*planner
	*cluster
	out    *Step
	values map[int32]int // by node
	names  []string
}

func (p *planner) step(c *cluster) *Step {
	first := c.members[0]
	b := builder{planner: p, cluster: c, values: map[int32]int{}, out: &Step{Rows: c.rows, Site: p.nodes[first].Site}}
	if p.role(first) == separate {
		b.call(first)
		return b.out
	}
	b.out.Pipeline = &Pipeline{}
	for _, id := range c.members {
		b.sink(id)
	}
	b.finish()
	b.out.Name = cmp.Or(strings.Join(b.names, " "), "copy")
	return b.out
}

// call makes the step of a Call, or of a large MatMul.
func (b *builder) call(id int32) {
	n := &b.nodes[id]
	b.out.Primitive, b.out.Params = int(n.Primitive), int(n.Number)
	if n.Kind == MatMul {
		b.out.Primitive = Product
	}
	primitive := &b.target.Primitives[b.out.Primitive]
	var shapes []array.Shape
	results := b.results(id)
	for i, result := range results {
		b.write(result, primitive.Produces || primitive.RowWise > 0 && i < len(results)-primitive.Carried)
		shapes = append(shapes, b.shape(result))
	}
	for i, arg := range n.Operands() {
		b.read(id, arg, i < primitive.RowWise)
		shapes = append(shapes, b.shape(arg))
	}
	if primitive.Produces {
		b.out.Rows = n.Rows
	} else if primitive.RowWise > 0 {
		b.out.Rows = b.nodes[n.Args[0]].Rows
	}
	b.out.Name, b.out.Work, b.out.Unsure = primitive.Name, primitive.Work(shapes), primitive.Unsure
	b.out.Shapes, b.out.Tier = shapes, n.Tier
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

// name adds the operation of n to the name of the step.
func (b *builder) name(n *Node) {
	var name string
	switch n.Kind {
	case Cast:
		name = "cast"
	case MatMul:
		name = "matMul"
	case Gather:
		name = "gather"
	case Random:
		name = "random"
	case Map:
		name = n.Code.String()
	case Reduce:
		name = aggregateName(n.Code)
	}
	if name != "" && !slices.Contains(b.names, name) {
		b.names = append(b.names, name)
	}
}

func (b *builder) touch(t op.Type) {
	if !slices.Contains(b.out.Types, t) {
		b.out.Types = append(b.out.Types, t)
	}
}

// operand adds the operand that stands for a node, and returns its number.
func (b *builder) operand(id int32, o Operand) int {
	o.Type = b.plan.Slots[o.Slot].Type
	b.touch(o.Type)
	b.out.Operands = append(b.out.Operands, o)
	b.out.Bytes += b.shape(id).Cells() * o.Type.Size()
	return len(b.out.Operands) - 1
}

func (b *builder) read(user, id int32, sliced bool) int {
	holder, o := b.source(user, id)
	o.Slot, o.Sliced = b.facts[holder].slot, sliced
	return b.operand(id, o)
}

func (b *builder) write(id int32, sliced bool) int {
	return b.operand(id, Operand{Slot: b.facts[id].slot, Written: true, Sliced: sliced})
}

func (b *builder) push(v Value) int {
	p := b.out.Pipeline
	p.Values = append(p.Values, v)
	p.Width = max(p.Width, v.Width)
	b.touch(v.Type)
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
		v = b.load(user, id)
	}
	b.values[id] = v
	return v
}

func (b *builder) load(user, id int32) int {
	n := &b.nodes[id]
	uniform := n.Rows == 1 && n.Cols == 1
	if n.Kind == Transpose && min(n.Rows, n.Cols) > 1 {
		b.out.Pipeline.Transposes = true
	}
	sliced := n.Rows == b.rows && !uniform
	return b.pushWidened(Value{Action: Load, Type: n.Type, Width: n.Cols, Uniform: uniform, Repeats: !sliced, Operand: b.read(user, id, sliced)})
}

// spread returns v as a row of the given width that is not uniform.
func (b *builder) spread(v, width int) int {
	if x := b.out.Pipeline.Values[v]; x.Uniform || x.Width < width {
		return b.push(Value{Action: Spread, Type: x.Type, Width: width, Args: []int{v}})
	}
	return v
}

// row is value for a user that needs every cell of the row, with no broadcasting.
func (b *builder) row(user, id int32) int { return b.spread(b.value(user, id), b.nodes[id].Cols) }

// compute adds the value of a node that is not a sink.
func (b *builder) compute(id int32) int {
	n := &b.nodes[id]
	v := Value{Code: n.Code, Type: n.Type, Site: n.Site, Tier: n.Tier, Width: 1}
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
	case Transpose, Slice:
		return b.load(id, id)
	case Reshape:
		v.Action, v.Width, v.Operand = Load, n.Cols, b.read(id, whole[0], true)
		b.out.Operands[v.Operand].Reshaped = true
	case Result, Into:
		return b.value(id, n.Args[0])
	case Fill:
		v.Action, v.Uniform, v.Operand = Scalar, true, int(n.Number)
	case Index:
		v.Action = RowIndex
		if n.Axis == op.PerCol {
			v.Action, v.Width = ColIndex, n.Cols
		}
	case Random:
		v.Action, v.Width, v.Operand = Draw, n.Cols, int(n.Number)
		v.Law, v.Gaps = n.Law, n.Gaps
		b.out.Work += n.Law.Work() * float64(b.rows) * float64(n.Cols)
	case Map:
		broadcast(Apply)
		v.Checked = b.mayFail(n)
	case Cast:
		broadcast(Convert)
	case Gather:
		broadcast(Pick)
		v.Operand, v.Checked = b.read(id, whole[0], false), true
		b.out.Unsure = b.out.Unsure || n.Unsure
		b.name(n)
		return b.pushWidened(v)
	case Reduce:
		v.Action, v.Args = Fold, []int{b.row(id, byRow[0])}
	case MatMul:
		v.Action, v.Width = Multiply, n.Cols
		v.Args = []int{b.row(id, byRow[0])}
		v.Operand = b.read(id, whole[0], false)
		b.out.Work += 2 * float64(b.rows) * float64(n.Cols*b.nodes[byRow[0]].Cols)
	}
	b.name(n)
	return b.push(v)
}

// sink adds what writes a stored node.
func (b *builder) sink(id int32) {
	n := &b.nodes[id]
	s := Sink{Kind: Store, Code: n.Code}
	byRow, _ := b.edges(id)
	switch {
	case b.role(id) != sunk:
		if _, ok := b.values[id]; !ok {
			b.values[id] = b.compute(id)
		}
		s.Value = b.spread(b.values[id], n.Cols)
	case n.Kind == Reshape:
		s.Value = b.row(id, byRow[0])
	case n.Kind == MatMul:
		s.Kind, s.Code = Outer, op.Add
		s.Value, s.Other = b.row(id, byRow[0]), b.row(id, byRow[1])
		b.out.Work += 2 * float64(b.rows) * float64(n.Rows*n.Cols)
	default:
		s.Kind = foldAlong(n.Axis)
		s.Value = b.row(id, byRow[0])
	}
	s.Operand = b.write(id, s.Kind == Store || s.Kind == FoldRows)
	b.out.Operands[s.Operand].Reshaped = n.Kind == Reshape && b.role(id) == sunk
	b.name(n)
	b.out.Site = n.Site
	b.out.Pipeline.Sinks = append(b.out.Pipeline.Sinks, s)
}

func foldAlong(axis op.Axis) SinkKind {
	switch axis {
	case op.PerRow:
		return FoldRows
	case op.PerCol:
		return FoldCols
	default:
		return FoldAll
	}
}

// finish sets what can be said of a pipeline only when it is complete. It has a
// flat form if no value and no sink cares where one row ends and the next begins.
func (b *builder) finish() {
	p := b.out.Pipeline
	p.WholeRows = b.wholeRows || b.cols == 0
	flat := &Pipeline{Values: slices.Clone(p.Values), Sinks: p.Sinks, Width: 1}
	for i, v := range p.Values {
		local := v.Action == Apply || v.Action == Convert || v.Action == Spread ||
			v.Action == Load && b.out.Operands[v.Operand].Sliced || v.Action == Draw && !v.Gaps
		if v.Action == Pick || !v.Uniform && (!local || v.Width != p.Width) {
			return
		}
		flat.Values[i].Width = 1
	}
	if p.Width > 1 && !slices.ContainsFunc(p.Sinks, func(s Sink) bool { return s.Kind != Store && s.Kind != FoldAll }) {
		p.Flat = flat
	}
}
