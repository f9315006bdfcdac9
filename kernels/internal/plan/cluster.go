package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
)

const (
	// These bound a pipeline, unless Target.StripNodes allows it more. The time that some
	// drivers take to compile a kernel grows much faster than its stores do.
	maxFused = 96 // nodes
	maxSinks = 12

	// maxTried bounds the clusters that a node tries to join, so that planning a
	// graph with thousands of outputs takes time in proportion to them.
	maxTried = 64
)

// A cluster is the stored nodes of one step.
type cluster struct {
	members    []int32
	touches    map[int32]bool // every node that is computed, or read row by row
	rows, cols int            // that the pipeline walks; cols is 0 if its sinks differ in width
	widest     int            // cells in a row of any value
	wholeRows  bool           // see Pipeline.WholeRows
	alone      bool           // whether it may have no other member
	strips     bool           // whether it reads or writes a strip
}

// newCluster returns the cluster of one stored node.
func (p *planner) newCluster(id int32) *cluster {
	c := &cluster{members: []int32{id}, touches: map[int32]bool{}}
	c.rows, c.cols = p.span(id)
	c.alone = p.role(id) == separate || p.target.Unfused
	var sliced []int32 // the nodes of which it reads some columns, and so the same rows as those who read others
	var visit func(at int32, computed bool)
	visit = func(at int32, computed bool) {
		if c.touches[at] {
			return
		}
		c.touches[at] = true
		n, role := &p.nodes[at], p.role(at)
		c.strips = c.strips || (n.Strip || p.facts[at].strip) && n.Rows == c.rows
		if n.Kind == Slice && p.nodes[n.Args[0]].Rows == n.Rows {
			sliced = append(sliced, n.Args[0])
		}
		if !computed || role != sunk {
			c.widest = max(c.widest, n.Cols)
		}
		if computed {
			c.wholeRows = c.wholeRows || n.Kind == MatMul || n.Kind == Reduce && role == fused
			byRow, _ := p.edges(at)
			for _, arg := range byRow {
				visit(arg, p.joins(at, arg) && !p.facts[arg].stored)
			}
		}
	}
	visit(id, true)
	for _, whole := range sliced {
		c.touches[whole] = true
	}
	return c
}

// merge adds next to c and returns true, if they touch some of the same rows and
// fit one pipeline. Merging others would save no pass over memory. Strips are taken
// to be of the same rows, since the planner does not know their matrices.
func (p *planner) merge(c, next *cluster) bool {
	if c.alone || next.alone || c.rows != next.rows {
		return false
	}
	wholeRows, widest := c.wholeRows || next.wholeRows, max(c.widest, next.widest)
	common := c.strips && next.strips && widest <= array.StripCols
	room := maxFused - len(c.touches)
	if common && p.target.StripNodes > 0 {
		room = p.target.StripNodes - len(c.touches)
	} else if len(c.members) >= maxSinks {
		return false
	}
	for id := range next.touches {
		if !c.touches[id] {
			room--
		} else if p.nodes[id].Rows == c.rows && !p.uniform(id) {
			common = true
		}
	}
	if !common || room < 0 || (wholeRows || c.cols != next.cols) && widest > p.target.RowWidth {
		return false
	}
	if c.cols != next.cols {
		c.cols = 0
	}
	c.members = append(c.members, next.members...)
	c.wholeRows, c.widest = wholeRows, widest
	c.strips = c.strips || next.strips
	maps.Copy(c.touches, next.touches)
	return true
}

// clusters gathers the stored nodes into steps, in an order in which they can run.
func (p *planner) clusters() (clusters []*cluster) {
	var order []int32
	for i, f := range p.facts {
		if kind := p.nodes[i].Kind; f.uses > 0 && f.stored && kind != Input && kind != Further {
			order = append(order, int32(i))
		}
	}
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(p.facts[a].stage, p.facts[b].stage) })
	for _, id := range order {
		next := p.newCluster(id)
		if !p.mergeIntoAny(clusters[max(len(clusters)-maxTried, 0):], next) {
			clusters = append(clusters, next)
		}
	}
	return clusters
}

// mergeIntoAny adds next to the latest cluster of its stage that can take it.
func (p *planner) mergeIntoAny(clusters []*cluster, next *cluster) bool {
	for _, c := range slices.Backward(clusters) {
		if p.facts[c.members[0]].stage < p.facts[next.members[0]].stage {
			return false
		}
		if p.merge(c, next) {
			return true
		}
		if slices.ContainsFunc(c.members, func(member int32) bool { return next.touches[member] }) {
			return false // it needs c, so it cannot run in any earlier step
		}
	}
	return false
}
