package cpu

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// This file decides where each value's tile lies: in a worker's scratch, or in a result.

// reads returns the values whose tiles a pass reads.
func (g *program) reads(p pass) []int {
	if p.chain == nil {
		return g.instrs[p.value].Args
	}
	values := make([]int, len(p.chain.inputs))
	for i, in := range p.chain.inputs {
		values[i] = in.value
	}
	return values
}

// writes returns the values whose tiles a pass writes.
func (p pass) writes() []int {
	if p.chain != nil {
		return p.chain.outputs
	}
	return []int{p.value}
}

// spreads returns the inputs that a pass writes out, which need buffers while it runs.
func (p pass) spreads() (inputs []*input) {
	for i := 0; p.chain != nil && i < len(p.chain.inputs); i++ {
		if in := &p.chain.inputs[i]; in.spreads {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// lastUses returns, for each value, the last pass that reads its tile, or 0. The
// sinks come after them all.
func (g *program) lastUses() []int {
	last := make([]int, len(g.instrs))
	for i, p := range g.passes {
		for _, arg := range g.reads(p) {
			last[arg] = i
		}
	}
	for _, s := range g.sinks {
		for _, value := range s.reads() {
			last[value] = len(g.passes)
		}
	}
	return last
}

// assignBuffers gives each value a buffer in the scratch, reusing those of dead values.
func (g *program) assignBuffers() {
	last := g.lastUses()
	free := map[int][]int{} // offsets, by size
	size := func(value int) int {
		return intmath.RoundUp(g.rows*g.width(value, g.cols)*g.instrs[value].cell, lineBytes)
	}
	fresh := func(bytes int) (offset int) {
		offset = g.scratch
		g.scratch += bytes + lineBytes // out of step with the others in the cache's sets
		return offset
	}
	take := func(bytes int) (offset int) {
		list := free[bytes]
		if len(list) == 0 {
			return fresh(bytes)
		}
		free[bytes] = list[:len(list)-1]
		return list[len(list)-1]
	}
	for i := range g.sinks {
		if s := &g.sinks[i]; s.Kind != plan.Store {
			s.buffer = take(size(s.Value) + s.typ.Size()*maxTaskTiles)
		}
	}
	g.column = take(intmath.RoundUp(g.widestCell*g.rows, lineBytes))
	for i, p := range g.passes {
		in := &g.instrs[p.value]
		// These two last for all the tiles of a task, so no other value may use their buffers.
		switch {
		case in.steady:
			in.buffer = fresh(intmath.RoundUp(g.width(p.value, g.cols)*in.cell, lineBytes))
			continue
		case in.Action == plan.Load: // if it is a row that is repeated
			in.buffer = fresh(size(p.value))
			continue
		}
		// A value may take over an argument's buffer only if each cell stays where it is.
		release := func(inPlace bool) {
			args := g.reads(p)
			for j, arg := range args {
				reusable := g.Values[arg].Action != plan.Load && !g.instrs[arg].steady
				stays := in.Action == plan.Apply && !g.isSplat(arg, p.value)
				if reusable && stays == inPlace && last[arg] == i && !slices.Contains(args[:j], arg) {
					free[size(arg)] = append(free[size(arg)], g.instrs[arg].buffer)
				}
			}
		}
		spreads := p.spreads()
		for _, input := range spreads {
			input.buffer = take(size(p.value))
		}
		release(true)
		for _, value := range p.writes() {
			g.instrs[value].buffer = take(size(value))
			g.findResult(value, i, last)
		}
		release(false)
		for _, input := range spreads {
			free[size(p.value)] = append(free[size(p.value)], input.buffer)
		}
	}
}

// mayStoreEarly reports whether a pass can compute a value straight into its
// destination, which may be the memory of any load of its shape and type.
func (g *program) mayStoreEarly(value, pass int, last []int) bool {
	v := &g.Values[value]
	for i := range g.Values {
		x := &g.Values[i]
		aliased := x.Action == plan.Load && x.Width == v.Width && x.Type == v.Type
		if aliased && (last[i] > pass || last[i] == pass && v.Action != plan.Apply) {
			return false
		}
	}
	return true
}

// findResult notes the first operand that stores a value of the given pass, if any does.
func (g *program) findResult(value, pass int, last []int) {
	if last[value] < len(g.passes) {
		return
	}
	i := slices.IndexFunc(g.sinks, func(s sink) bool { return s.Kind == plan.Store && s.Value == value })
	if i < 0 {
		return
	}
	in := &g.instrs[value]
	in.result = g.sinks[i].Operand
	in.early = g.mayStoreEarly(value, pass, last)
	// Gaps would change the order in which a total is added up. And between short rows
	// they make a load wait for the store of the row before, whose vector covers it.
	totals := func(s sink) bool {
		return s.Kind == plan.FoldAll && (s.Value == value || slices.Contains(s.factors, value))
	}
	in.gapless = g.rows > 1 && (in.isShort() || slices.ContainsFunc(g.sinks, totals))
	if in.early {
		g.sinks[i].lookahead = lookahead{}
	}
}

// isSeamless reports whether the height of the tiles makes no difference, because
// one pass computes straight from the operands into the results.
func (g *program) isSeamless() bool {
	if g.Transposes || !g.onlyStores() {
		return false
	}
	checks := 0 // with two, the tiles decide which fault is met first
	for i := range g.instrs {
		if g.instrs[i].isShort() { // its broadcasts take buffers
			return false
		}
		if g.instrs[i].Checked {
			checks++
		}
	}
	passes := 0
	for _, p := range g.passes {
		in := &g.instrs[p.value]
		if in.steady || in.Action == plan.Load {
			continue
		}
		passes++
		byTile := p.chain == nil && (in.step != 0 || in.Checked) // it reads ahead or checks by a tile's measure
		buffered := slices.ContainsFunc(p.writes(), func(value int) bool { return !g.instrs[value].early })
		if in.Action != plan.Apply || byTile || buffered {
			return false
		}
	}
	return passes == 1 && checks <= 1
}
