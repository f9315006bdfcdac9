package cpu

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/internal/jit"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A chain computes several values of one width and type in one pass, in registers.
type chain struct {
	values  []int // in order
	inputs  []input
	outputs []int // those of its values that others read, which alone get tiles
	streams []int // the operands whose next tile it reads ahead
	cost    float64

	routine *jit.Routine
	links   []int // the value that each link of the routine computes
	spread  simd.Func
}

// An input is a value that a chain reads and does not compute.
type input struct {
	value   int
	kind    jit.Input // as the routine gets it
	spreads bool      // whether it is a column that is written out first
	buffer  int       // the offset in the scratch for that
}

// mostValues is those of a chain. A value that has absorbed a product takes two links.
const mostValues = jit.MaxLinks / 2

// newChain returns the chain of some values, given how often each value of the program is read.
func (g *program) newChain(values, uses []int) *chain {
	c := &chain{values: values}
	within := map[int]int{} // uses
	for _, value := range values {
		c.cost += g.instrs[value].cost
		for _, arg := range g.instrs[value].Args {
			if within[arg] == 0 && !slices.Contains(values, arg) {
				c.inputs = append(c.inputs, g.newInput(arg, value))
			}
			within[arg]++
		}
	}
	for _, value := range values {
		if uses[value] > within[value] {
			c.outputs = append(c.outputs, value)
		}
	}
	return c
}

func (g *program) newInput(value, user int) input {
	switch {
	case g.Values[value].Uniform:
		return input{value: value, kind: jit.Scalar}
	case g.isSplat(value, user) && !g.instrs[user].isShort():
		return input{value: value, kind: jit.Column}
	default:
		return input{value: value, kind: jit.Rows, spreads: g.isSplat(value, user)}
	}
}

// describe returns a chain in the terms of package jit, and sets its links.
func (g *program) describe(c *chain) *jit.Chain {
	d := &jit.Chain{Type: g.Values[c.values[0]].Type, Aheads: len(c.streams)}
	numbers := map[int]int{} // in d, by value
	for i, in := range c.inputs {
		numbers[in.value] = i
		d.Inputs = append(d.Inputs, in.kind)
	}
	for _, value := range c.values {
		in := &g.instrs[value]
		link := func(code op.Code, args ...int) (number int) {
			d.Links = append(d.Links, jit.Link{Code: code, Args: args, Checked: in.Checked})
			c.links = append(c.links, value)
			return len(d.Inputs) + len(d.Links) - 1
		}
		var args []int
		for _, arg := range in.Args {
			args = append(args, numbers[arg])
		}
		// The operands are in the order of simd.MapProduct, which decides between two NaNs.
		switch {
		case !in.absorbs:
			numbers[value] = link(in.Code, args...)
		case in.Code == op.Add:
			numbers[value] = link(op.Add, link(op.Mul, args[0], args[1]), args[2])
		default:
			numbers[value] = link(op.Sub, args[2], link(op.Mul, args[0], args[1]))
		}
	}
	for _, value := range c.outputs {
		d.Outputs = append(d.Outputs, numbers[value])
	}
	return d
}

// runChain sets the tiles of a chain's outputs. It reports whether the work is to go on.
func (w *worker) runChain(c *chain) bool {
	if w.chainCall == nil {
		w.chainCall = new(jit.Call)
	}
	first := &w.instrs[c.values[0]]
	rows, cols := w.height, min(first.Width, w.width)
	rowBytes := cols * first.cell
	dense := true // whether the routine can take the tile as one long row
	operands := w.chainCall.Operands[:0]
	for i := range c.inputs {
		in := &c.inputs[i]
		tile := w.tiles[in.value]
		if in.spreads {
			tile = w.spreadColumn(c, in)
		}
		operands = append(operands, jit.Operand{Address: uintptr(tile.Ptr), Stride: tile.Stride})
		if in.kind == jit.Rows {
			dense = dense && tile.Stride == rowBytes
		} else {
			dense = dense && tile.Stride == 0
		}
	}
	for _, value := range c.outputs {
		tile := w.destination(&w.instrs[value], cols)
		w.tiles[value] = tile
		operands = append(operands, jit.Operand{Address: uintptr(tile.Ptr), Stride: tile.Stride})
		dense = dense && tile.Stride == rowBytes
	}
	for _, operand := range c.streams {
		m := &w.Operands[operand]
		operands = append(operands, jit.Operand{Address: w.nextTile(m), Stride: m.RowStride})
	}
	if dense {
		rows, cols = 1, rows*cols
	}
	if c.routine.Run(w.chainCall, rows, cols) < 0 {
		return true
	}
	for link, value := range c.links {
		if c.routine.Faulted(w.chainCall, link) && !w.outlasts(&w.instrs[value]) {
			return false
		}
	}
	return true
}
