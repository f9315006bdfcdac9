package cpu

import (
	"cmp"
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/jit"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file gives a pipeline that has done enough work a second program, in which
// chains take the place of runs of elementwise passes. It has the same tiles and
// tasks as the plain one, and gives the same bits and the same faults.

const (
	// hotWork is the cells, counted once for each link, on which the plain program
	// loses about as much time as it takes to write the code of the chains.
	hotWork = 1 << 20

	callCells = 64       // that take as long as calling a routine does
	codeBytes = 16 << 20 // for all of an executor's chains, most of which take a page
)

// programFor returns the program with which to run a batch of p.
func (e *Executor) programFor(p *plan.Pipeline, b *plan.Batch) *program {
	g, ok := p.Host.Load().(*program)
	if !ok {
		g = e.compile(p, b)
		p.Host.Store(g)
	}
	if g.links == 0 {
		return g
	}
	work := int64(g.links) * int64(b.Rows*g.Width+callCells)
	if heat := g.heat.Add(work); heat < e.hotWork || heat-work >= e.hotWork { // only one run crosses the line
		return g
	}
	hot, err := e.compileHot(g, b)
	if err != nil {
		return g // there is no executable memory, and the plain program needs none
	}
	p.Host.Store(hot)
	return hot
}

// compileHot returns the program with chains that does what a plain one does.
func (e *Executor) compileHot(plain *program, b *plan.Batch) (*program, error) {
	g := e.prepare(plain.Pipeline)
	g.schedule()
	g.complete(b)
	g.minTiles = plain.minTiles // the tasks decide how sums are rounded
	for _, p := range g.passes {
		if p.chain == nil {
			continue
		}
		p.chain.spread = simd.Copy(e.level, g.Values[p.value].Type, simd.SplatA)
		var err error
		p.chain.routine, err = e.space.Compile(e.level, g.describe(p.chain))
		if err != nil {
			return nil, err
		}
	}
	return g, nil
}

// isLink reports whether an instruction can be part of a chain.
func (in *instr) isLink() bool {
	return in.Action == plan.Apply && !in.absorbed && !in.steady && jit.Takes(in.Code, in.Type)
}

// leastWeight is that of the links of a chain which is faster than their own routines.
const leastWeight = 2

// weight returns what a link gains from a chain. A check takes a pass of its own, and
// the long formulas are faster for several vectors abreast.
func (in *instr) weight() int {
	if in.Checked || in.Code == op.Exp || in.Code == op.Tanh || in.Code == op.Sigmoid || in.Code == op.Erf {
		return 2
	}
	return 1
}

// countLinks returns the weight of all the links, or 0 if they could make no chain.
func (g *program) countLinks() (links int) {
	for i := range g.instrs {
		if in := &g.instrs[i]; in.isLink() {
			links += in.weight()
		}
	}
	if links < leastWeight {
		return 0
	}
	return links
}

// byShape orders values so that those which one chain can compute are together.
func (g *program) byShape(a, b int) int {
	x, y := &g.Values[a], &g.Values[b]
	return cmp.Or(cmp.Compare(x.Width, y.Width), cmp.Compare(x.Type, y.Type))
}

// schedule makes the passes of a hot program. It puts off each link until something
// that cannot join it needs it, so that chains are as long as they can be.
func (g *program) schedule() {
	waiting := make([]bool, len(g.instrs))
	needs := make([][]int, len(g.instrs))
	var due []int
	var call func(value int) // makes a value due, with all that it waits for
	call = func(value int) {
		if waiting[value] {
			waiting[value] = false
			due = append(due, value)
			for _, need := range needs[value] {
				call(need)
			}
		}
	}
	uses := g.countReads()
	var lastChecked []int // none or one
	for i := range g.instrs {
		in := &g.instrs[i]
		if in.absorbed {
			continue
		}
		needs[i] = in.Args
		if in.Checked { // the checks keep their order, so that the same fault is met first
			needs[i] = slices.Concat(in.Args, lastChecked)
			lastChecked = []int{i}
		}
		for _, need := range needs[i] {
			if !in.isLink() || g.byShape(need, i) != 0 {
				call(need)
			}
		}
		g.addChains(due, uses)
		due = nil
		waiting[i] = in.isLink()
		if !in.isLink() {
			g.passes = append(g.passes, pass{value: i})
		}
	}
	for i := range waiting {
		call(i)
	}
	g.addChains(due, uses)
}

// addChains adds the passes for some links, none of which needs one of another shape.
func (g *program) addChains(links, uses []int) {
	slices.SortFunc(links, func(a, b int) int { return cmp.Or(g.byShape(a, b), cmp.Compare(a, b)) })
	for len(links) > 0 {
		n := g.chainLength(links)
		p := pass{value: links[0]}
		if n > 1 || g.instrs[links[0]].weight() >= leastWeight {
			p.chain = g.newChain(links[:n], uses)
		}
		g.passes = append(g.passes, p)
		links = links[n:]
	}
}

// chainLength returns how many of the first links make one chain. It takes only one long
// formula. With more, its loop is too long for the processor to overlap the turns, and each
// instruction waits for the last.
func (g *program) chainLength(links []int) int {
	formulas := 0
	for n, link := range links {
		if g.instrs[link].isLongFormula() {
			formulas++
		}
		if n == mostValues || formulas > 1 || g.byShape(links[0], link) != 0 {
			return n
		}
	}
	return len(links)
}

func (in *instr) isLongFormula() bool {
	return in.Code == op.Exp || in.Code == op.Ln || in.Code == op.Erf || in.Code == op.Tanh || in.Code == op.Sigmoid
}

// countReads returns how often the instructions and the sinks read each value.
func (g *program) countReads() []int {
	uses := make([]int, len(g.instrs))
	for i := range g.instrs {
		for _, arg := range g.instrs[i].Args {
			uses[arg]++
		}
	}
	for _, s := range g.sinks {
		for _, value := range s.reads() {
			uses[value]++
		}
	}
	return uses
}
