package expr

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Slice returns the range r of x. Of a [Ref], a [Fill] or random cells it is another, at once.
// Of narrow cells it is narrow. Of anything else it is a node, until [Graph.Build] sees what else is wanted of x.
func Slice(x *Expr, r alloc.Range) *Expr {
	switch {
	case x.err != nil:
		return x
	case !r.In(x.Shape().Whole()):
		return Failedf("%v of a %v matrix: %w", r, x.Shape(), alloc.ErrRange)
	case r == x.Shape().Whole():
		return x
	case x.narrow != 0:
		return widened(Slice(InMemory(x, x.narrow), r))
	case x.array != nil:
		return cellsOf(x.array.Window(r))
	case x.widenedArray() != nil:
		return newExpr(plan.Cast, x.Type(), array.ShapeOf(r), Slice(x.args[0], r))
	case x.node.Kind == plan.Fill || r.Empty():
		return new(Expr).becomeFill(op.FromBits(x.Type(), x.scalar), array.ShapeOf(r))
	case x.node.Kind == plan.Random:
		return x.randomPart(r)
	}
	y := newExpr(plan.Slice, x.Type(), array.ShapeOf(r), x)
	y.detail = &detail{cells: r}
	return y
}

// A part is a range of an expression.
type part struct {
	of    *Expr
	cells alloc.Range
}

// A narrower moves slices towards the inputs, so that only the cells that are
// wanted are computed: a row of A @ B becomes a row of A, times B. Where that
// would repeat more work than it saves, the expression is computed whole, and its
// slices stay as views of the result.
//
// It keeps its lists for the next graph, since a small loop narrows one at every turn.
type narrower struct {
	exprs     numbering.List[*Expr] // operands before their users
	demands   []demand              // by the number in exprs
	parts     numbering.List[part]  // that are wanted, and are not all of their expression
	built     []*Expr               // by the number in parts
	mostParts int                   // of one expression, or slices of slices would multiply without end

	// A Go expression makes its last operation anew for each use. So of the equal maps that are
	// sliced, the first stands for all.
	slicedMaps numbering.List[mapping]
	firstMaps  []*Expr // by the number in slicedMaps
}

// A mapping is all that there is to an expression of the kind [plan.Map].
type mapping struct {
	node plan.Node
	args [3]*Expr
}

// A demand is what is wanted of an expression.
type demand struct {
	of     *Expr
	ranges []alloc.Range
	whole  bool // whether its slices stay
	fused  bool // whether any part has another use than as the stored operand of a primitive

	// Most expressions are wanted whole, which is kept here so that it needs no search among the parts.
	wantsAll bool
	builtAll *Expr
}

// narrow rewrites the roots and the checks of a graph.
func (n *narrower) narrow(roots, checks []*Expr) {
	n.mostParts = 64
	for _, x := range checks {
		n.visit(x)
		n.want(part{x, x.Shape().Whole()})
		n.demand(x).fused = true
	}
	for _, x := range roots {
		n.visit(x)
		n.want(part{x, x.Shape().Whole()})
		n.demand(x).whole = !x.passesRangesOn() // it is stored anyway
		n.demand(x).fused = true
	}
	for i := len(n.demands) - 1; i >= 0; i-- {
		n.decide(&n.demands[i])
	}
	for i, x := range roots {
		roots[i] = n.build(part{x, x.Shape().Whole()})
	}
	for i, x := range checks {
		checks[i] = n.build(part{x, x.Shape().Whole()})
	}
	n.reset()
}

// reset lets go of the expressions.
func (n *narrower) reset() {
	for i := range n.demands {
		n.demands[i] = demand{ranges: n.demands[i].ranges[:0]}
	}
	clear(n.built)
	n.demands, n.built = n.demands[:0], n.built[:0]
	n.exprs.Reset()
	n.parts.Reset()
	clear(n.firstMaps)
	n.firstMaps = n.firstMaps[:0]
	n.slicedMaps.Reset()
}

// visit lists x after its operands, unless it is listed.
func (n *narrower) visit(x *Expr) {
	if n.exprs.Find(x) >= 0 {
		return
	}
	for i := range x.operands() {
		n.visit(n.operand(x, i))
	}
	i := n.exprs.Add(x)
	n.demands = slices.Grow(n.demands, 1)[:i+1] // with the memory of its last ranges
	n.demands[i].of = x
	if x.node.Kind == plan.Slice {
		n.mostParts++
	}
}

// operand returns operand i of x, or the equal expression that stands for it.
func (n *narrower) operand(x *Expr, i int) *Expr {
	arg := x.args[i]
	if x.node.Kind != plan.Slice || arg.node.Kind != plan.Map {
		return arg
	}
	number, added := n.slicedMaps.Number(mapping{arg.node, arg.args})
	if added {
		n.firstMaps = append(n.firstMaps, arg)
	}
	return n.firstMaps[number]
}

func (n *narrower) demand(x *Expr) *demand { return &n.demands[n.exprs.Find(x)] }

func (n *narrower) want(p part) {
	d := n.demand(p.of)
	isNew := false
	if p.isAll() {
		isNew = !d.wantsAll
		d.wantsAll = true
	} else if _, isNew = n.parts.Number(p); isNew {
		n.built = append(n.built, nil)
	}
	if isNew {
		d.ranges = append(d.ranges, p.cells)
	}
}

func (p part) isAll() bool { return p.cells == p.of.Shape().Whole() }

// passesRangesOn reports whether a range of x costs nothing but a range of its
// operand, if it has one.
func (x *Expr) passesRangesOn() bool {
	switch x.node.Kind {
	case plan.Input, plan.Fill, plan.Index, plan.Random, plan.Transpose, plan.Slice:
		return true
	default:
		return false
	}
}

// decide chooses whether to compute an expression whole, once all its users have been decided.
func (n *narrower) decide(d *demand) {
	x, ranges := d.of, d.ranges
	if d.whole || !n.worthNarrowing(d) {
		d.whole = true
		n.want(part{x, x.Shape().Whole()})
		ranges = []alloc.Range{x.Shape().Whole()}
	}
	stores := x.node.Kind == plan.Call || x.node.Kind == plan.Slice && !d.fused
	for i := range x.operands() {
		for _, r := range ranges {
			n.want(n.needs(part{x, r}, i))
		}
		if !stores {
			n.demand(n.operand(x, i)).fused = true
		}
	}
}

func (n *narrower) worthNarrowing(d *demand) bool {
	x, ranges := d.of, d.ranges
	if x.passesRangesOn() {
		return true
	}
	if len(ranges) > n.mostParts {
		return false
	}
	// The parts are measured as a fraction of x. Overlaps count again.
	cells, wantedWhole := 0.0, false
	for _, r := range ranges {
		if r == x.Shape().Whole() {
			wantedWhole = true
		} else {
			cells += float64(array.ShapeOf(r).Cells())
		}
	}
	parts := cells / float64(x.Shape().Cells())
	switch x.node.Kind {
	case plan.MatMul, plan.Reduce:
		return !wantedWhole && parts < 1
	case plan.Map, plan.Cast, plan.Gather:
		if parts >= 1 && !d.fused { // as much is stored anyway, and the whole may overwrite its operand
			return false
		}
		// Computing x whole means storing it too, which is worth a little repetition.
		return parts <= 0.25 || !wantedWhole && parts <= 2
	default:
		return false
	}
}

// needs returns the part of operand i from which p is computed.
func (n *narrower) needs(p part, i int) part {
	x, arg, r := p.of, n.operand(p.of, i), p.cells
	// A size of 1 is broadcast, so all of it is needed.
	allRows, allCols := arg.node.Rows == 1, arg.node.Cols == 1
	switch x.node.Kind {
	case plan.Slice:
		return part{arg, r.Shift(x.detail.cells.Row0, x.detail.cells.Col0)}
	case plan.Transpose:
		return part{arg, alloc.Range{Row0: r.Col0, Row1: r.Col1, Col0: r.Row0, Col1: r.Row1}}
	case plan.Map, plan.Cast:
	case plan.Gather:
		allRows, allCols = allRows || i == 0, allCols || i == 0
	case plan.MatMul:
		allRows, allCols = i == 1, i == 0
	case plan.Reduce:
		allRows, allCols = x.node.Axis != op.PerRow, x.node.Axis != op.PerCol
	default:
		allRows, allCols = true, true
	}
	if allRows {
		r.Row0, r.Row1 = 0, arg.node.Rows
	}
	if allCols {
		r.Col0, r.Col1 = 0, arg.node.Cols
	}
	return part{arg, r}
}

// build returns the expression for a part that is wanted.
func (n *narrower) build(p part) *Expr {
	built := &n.demand(p.of).builtAll
	if !p.isAll() {
		built = &n.built[n.parts.Find(p)]
	}
	if *built == nil {
		*built = n.rewrite(p)
	}
	return *built
}

func (n *narrower) rewrite(p part) *Expr {
	x, all, shape := p.of, p.of.Shape().Whole(), array.ShapeOf(p.cells)
	switch kind := x.node.Kind; {
	case kind == plan.Input || kind == plan.Fill || kind == plan.Random:
		return Slice(x, p.cells)
	case kind == plan.Slice:
		return n.build(n.needs(p, 0))
	case kind == plan.Index && p.cells != all:
		first := p.cells.Row0
		if x.node.Axis == op.PerCol {
			first = p.cells.Col0
		}
		return Map(op.Add, Index(x.node.Axis, shape), like(x, first))
	case p.cells != all && n.demand(x).whole:
		return Slice(n.build(part{x, all}), p.cells)
	}
	y := *x
	y.node.Rows, y.node.Cols = shape.Rows, shape.Cols
	for i := range x.operands() {
		y.args[i] = n.build(n.needs(p, i))
	}
	if y.node == x.node && y.args == x.args {
		return x
	}
	changed := y // which alone need be allocated
	return &changed
}
