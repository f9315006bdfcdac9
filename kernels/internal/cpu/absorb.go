package cpu

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// absorb makes the instructions and the sinks. A sum computes the product that
// only it uses, which saves that a pass through the cache. With vectors, a sum along
// rows or columns also widens the short cells of one factor.
func (g *program) absorb(level isa.Level) {
	uses := g.countUses()
	widening := func(factors []int) []int {
		if factors == nil || level == isa.Portable {
			return factors
		}
		return g.takeShortCells(factors, uses)
	}
	for i, v := range g.Values {
		var args []int
		switch {
		case v.Action == plan.Fold && v.Code == op.Add:
			args = widening(g.takeFactors(v.Args[0], uses, false))
		case v.Action == plan.Apply && (v.Code == op.Add || v.Code == op.Sub):
			args = g.takeTerm(i, 1, uses)
			if args == nil && v.Code == op.Add {
				args = g.takeTerm(i, 0, uses)
			}
		}
		if args != nil {
			v.Args = args
		}
		g.instrs = append(g.instrs, instr{Value: v, absorbs: args != nil})
	}
	for _, s := range g.Sinks {
		k := sink{Sink: s}
		switch {
		case s.Code != op.Add:
		case s.Kind == plan.FoldAll:
			k.factors = g.takeFactors(s.Value, uses, false)
		case s.Kind == plan.FoldRows:
			k.factors = widening(g.takeFactors(s.Value, uses, false))
		case s.Kind == plan.FoldCols && g.Values[s.Value].Width >= 8: // fewer columns would not fill the vectors
			k.factors = widening(g.takeFactors(s.Value, uses, true))
		}
		g.sinks = append(g.sinks, k)
	}
}

// sinkValues returns the values that a sink takes, as it was planned.
func sinkValues(s plan.Sink) []int {
	if s.Kind == plan.Outer {
		return []int{s.Value, s.Other}
	}
	return []int{s.Value}
}

// reads is sinkValues, with the factors that s has absorbed.
func (s *sink) reads() []int { return append(sinkValues(s.Sink), s.factors...) }

// countUses returns how often each value is read.
func (g *program) countUses() []int {
	uses := make([]int, len(g.Values))
	for _, v := range g.Values {
		for _, arg := range v.Args {
			uses[arg]++
		}
	}
	for _, s := range g.Sinks {
		for _, value := range sinkValues(s) {
			uses[value]++
		}
	}
	return uses
}

// takeFactors marks a product as absorbed and returns its factors, or returns nil if
// the value is not one that can be. Only the second factor may be a splat, if splatOK.
func (g *program) takeFactors(value int, uses []int, splatOK bool) []int {
	v := g.Values[value]
	if v.Action != plan.Apply || v.Code != op.Mul || v.Uniform || uses[value] > 1 {
		return nil
	}
	a, b := v.Args[0], v.Args[1]
	if g.isSplat(a, value) {
		a, b = b, a
	}
	if g.isSplat(a, value) || g.isSplat(b, value) && !splatOK {
		return nil
	}
	g.instrs[value].absorbed = true
	g.instrs[value].Args = nil
	return []int{a, b}
}

// takeShortCells marks as absorbed a factor that only widens short cells, if either does. It
// returns the factors with those cells as the first.
func (g *program) takeShortCells(factors, uses []int) []int {
	for i, factor := range factors {
		v, other := &g.Values[factor], factors[1-i]
		widens := v.Action == plan.Convert && v.Type == op.Float32 && plan.IsShort(g.Values[v.Args[0]].Type)
		if widens && uses[factor] == 1 && !v.Uniform && v.Width >= g.Values[other].Width {
			g.instrs[factor].absorbed = true
			g.instrs[factor].Args = nil
			return []int{v.Args[0], other}
		}
	}
	return factors
}

// takeTerm is takeFactors for one side of a sum or a difference. The other side
// follows the factors.
func (g *program) takeTerm(sum, side int, uses []int) []int {
	args := g.Values[sum].Args
	if g.isSplat(args[side], sum) {
		return nil
	}
	factors := g.takeFactors(args[side], uses, true)
	if factors == nil {
		return nil
	}
	return append(factors, args[1-side])
}

// isSplat reports whether one cell of arg stands for a row of the value that uses it.
func (g *program) isSplat(arg, user int) bool {
	x, v := g.Values[arg], g.Values[user]
	return !v.Uniform && (x.Uniform || x.Width < v.Width)
}
