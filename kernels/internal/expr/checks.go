package expr

import "github.com/daphne-lite/daphne-lite/kernels/internal/plan"

// This file has the expressions that a graph computes only for their errors.

// MayFail reports whether the values of some cells can make computing x fail.
func (x *Expr) MayFail() bool { return x.node.Tainted || x.mayFailItself() }

func (x *Expr) mayFailItself() bool {
	first := x.args[0]
	if first == nil {
		return x.node.Kind == plan.Call
	}
	if !x.node.MayFail(&first.node, first.args[0] == first.args[1]) {
		return false
	}
	if x.node.Kind != plan.Map {
		return true
	}
	operands := x.operands()
	last, known := FillOf(operands[len(operands)-1])
	return !known || x.node.Code.Domain(x.Type()).Excludes(last.Float64())
}

// Check has the next [Graph.Build] meet every error that computing all of x would. Those come
// after the errors of earlier calls, and before those of the roots.
func (g *Graph) Check(x *Expr) {
	if !x.MayFail() {
		return
	}
	if _, added := g.searched.Number(x); !added {
		return
	}
	if x.mayFailItself() { // which needs its operands
		g.checks = append(g.checks, x)
		return
	}
	for _, arg := range x.operands() {
		g.Check(arg)
	}
}

// Checks reports whether [Graph.Check] has found anything that may fail.
func (g *Graph) Checks() bool { return len(g.checks) > 0 }

// addChecks adds the nodes of each check with a tier of its own, and leaves g at the next.
func (g *Graph) addChecks() error {
	g.tier = 0
	for _, x := range g.checks {
		before := len(g.Nodes)
		if _, err := g.add(x); err != nil {
			return err
		}
		if len(g.Nodes) > before && g.tier < plan.MostTiers-1 {
			g.tier++
		}
	}
	return nil
}

// dropChecks lets go of the expressions that were given to [Graph.Check].
func (g *Graph) dropChecks() {
	clear(g.checks)
	g.checks = g.checks[:0]
	g.searched.Reset()
}
