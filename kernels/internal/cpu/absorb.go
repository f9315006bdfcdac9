package cpu

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// absorb makes the instructions and the sinks. A sum computes the product that
// only it uses, which saves that a pass through the cache, and a gather of whole
// rows needs no numbers of columns.
func (g *program) absorb() {
	uses := make([]int, len(g.Values))
	for _, v := range g.Values {
		for _, arg := range v.Args {
			uses[arg]++
		}
	}
	for _, s := range g.Sinks {
		if uses[s.Value]++; s.Kind == plan.Outer {
			uses[s.Other]++
		}
	}
	// absorb returns the factors of a value, of which only the second may be a splat.
	absorb := func(value int, splatOK bool) []int {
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
		g.instrs[value].absorbed, g.instrs[value].Args = true, nil
		return []int{a, b}
	}
	for i, v := range g.Values {
		var args []int
		switch apply := v.Action == plan.Apply; {
		case v.Action == plan.Pick && g.Values[v.Args[0]].Width == 1 && g.Values[v.Args[1]].Action == plan.ColIndex && uses[v.Args[1]] == 1:
			g.instrs[v.Args[1]].absorbed, args = true, v.Args[:1]
		case v.Action == plan.Fold && v.Code == op.Add:
			args = absorb(v.Args[0], false)
		case apply && (v.Code == op.Add || v.Code == op.Sub):
			for side := 1; side >= 0 && args == nil && (side == 1 || v.Code == op.Add); side-- {
				if g.isSplat(v.Args[side], i) {
					continue
				}
				if args = absorb(v.Args[side], true); args != nil {
					args = append(args, v.Args[1-side])
				}
			}
		}
		if args != nil {
			v.Args = args
		}
		g.instrs = append(g.instrs, instr{Value: v, absorbs: args != nil})
	}
	for _, s := range g.Sinks {
		k := sink{Sink: s}
		// Strips of narrow columns would not fill the vectors.
		if cols := s.Kind == plan.FoldCols; s.Code == op.Add && (s.Kind == plan.FoldRows || s.Kind == plan.FoldAll || cols && g.Values[s.Value].Width >= 8) {
			k.factors = absorb(s.Value, cols)
		}
		g.sinks = append(g.sinks, k)
	}
}

// isSplat reports whether one cell of arg stands for a row of the value that uses it.
func (g *program) isSplat(arg, user int) bool {
	x, v := g.Values[arg], g.Values[user]
	return !v.Uniform && (x.Uniform || x.Width < v.Width)
}
