package expr

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// A Graph is expressions as the planner takes them. Their structure is in the
// nodes. All else is in lists beside them, so that it can change while the plan
// stays. A Graph can be reset and built again.
type Graph struct {
	Nodes   []plan.Node
	Inputs  []*array.Array
	Scalars []uint64
	Ranges  []alloc.Range
	Params  []any

	assumed  []assumption
	narrower narrower

	checks   []*Expr               // operations that may fail, all of whose cells must be computed
	searched numbering.List[*Expr] // for those
	tier     uint8                 // of the nodes that are being added

	inputs  numbering.List[array.Extent]
	added   numbering.List[*Expr]
	nodeOf  []int32 // by the number in added
	matched []*Expr // by node, during [Graph.Matches]
}

// Reset empties g.
func (g *Graph) Reset() {
	g.dropChecks()
	g.dropNodes()
}

func (g *Graph) dropNodes() {
	g.Detach()
	g.Nodes, g.Scalars, g.Ranges = g.Nodes[:0], g.Scalars[:0], g.Ranges[:0]
	clear(g.Params)
	g.Params = g.Params[:0]
	g.inputs.Reset()
}

// Detach lets go of the arrays and the expressions that g was built from.
func (g *Graph) Detach() {
	clear(g.Inputs)
	clear(g.assumed)
	g.Inputs, g.assumed, g.nodeOf = g.Inputs[:0], g.assumed[:0], g.nodeOf[:0]
	g.added.Reset()
}

// Build fills an empty graph, with a Result for each root as its last nodes. The
// roots must have cells and no error. It may replace them with equal expressions.
func (g *Graph) Build(roots []*Expr) error {
	err := g.addAll(roots)
	if err == nil && len(g.Ranges) > 0 { // which is too rare to look for beforehand
		g.narrower.narrow(roots, g.checks)
		g.dropNodes()
		err = g.addAll(roots)
	}
	if err != nil {
		return err
	}
	for _, x := range roots {
		id := g.nodeOf[g.added.Find(x)]
		g.push(plan.Node{Kind: plan.Result, Type: x.Type(), Rows: x.node.Rows, Cols: x.node.Cols, Site: x.node.Site, Args: [3]int32{id}})
	}
	return nil
}

func (g *Graph) addAll(roots []*Expr) error {
	if err := g.addChecks(); err != nil {
		return err
	}
	for _, x := range roots {
		if _, err := g.add(x); err != nil {
			return err
		}
	}
	return nil
}

func (g *Graph) push(n plan.Node) int32 {
	n.Tier, n.Tainted = g.tier, false
	g.Nodes = append(g.Nodes, n)
	return int32(len(g.Nodes) - 1)
}

// add returns the node of x, which it makes the first time.
func (g *Graph) add(x *Expr) (int32, error) {
	if i := g.added.Find(x); i >= 0 {
		return g.nodeOf[i], nil
	}
	id, err := g.addNew(x)
	if err == nil {
		g.added.Add(x)
		g.nodeOf = append(g.nodeOf, id)
	}
	return id, err
}

func (g *Graph) addNew(x *Expr) (id int32, err error) {
	if closed := g.closedForm(x); closed != nil {
		return g.add(closed)
	}
	n := x.node
	for i, arg := range x.operands() {
		if n.Args[i], err = g.add(arg); err != nil {
			return 0, err
		}
	}
	switch n.Kind {
	case plan.Input:
		return g.addInput(x)
	case plan.Fill:
		n.Number = appendTo(&g.Scalars, x.scalar)
	case plan.Random:
		n.Number = int32(len(g.Scalars))
		g.Scalars = x.detail.stream.AppendTo(g.Scalars)
	case plan.Slice:
		n.Number = appendTo(&g.Ranges, x.detail.cells)
	case plan.Call:
		return g.addCall(n, x.detail.call), nil
	case plan.Further:
		return n.Args[0] + int32(x.detail.result), nil
	}
	return g.push(n), nil
}

// appendTo adds v to a list, and returns its position.
func appendTo[T any](list *[]T, v T) int32 {
	*list = append(*list, v)
	return int32(len(*list) - 1)
}

func (g *Graph) addInput(x *Expr) (int32, error) {
	if err := x.array.CheckOpen(); err != nil {
		return 0, err
	}
	if k, ok := g.constantOf(x.array); ok {
		return g.add(fromNoMemory(k, x.Type(), x.Shape()))
	}
	number, added := g.inputs.Number(x.array.Extent())
	if added {
		g.Inputs = append(g.Inputs, x.array)
	}
	n := x.node
	n.Number, n.Strip = int32(number), x.array.IsStrip()
	return g.push(n), nil
}

func (g *Graph) addCall(n plan.Node, c *Call) int32 {
	n.Number = appendTo(&g.Params, c.Params)
	id := g.push(n)
	for i, r := range c.Results[1:] {
		g.push(plan.Node{Kind: plan.Further, Type: r.Type, Rows: r.Shape.Rows, Cols: r.Shape.Cols, Args: [3]int32{id}, Number: int32(1 + i), Site: n.Site})
	}
	return id
}
