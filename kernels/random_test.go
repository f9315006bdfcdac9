package kernels_test

import (
	"math"
	"math/rand/v2"

	"github.com/daphne-lite/daphne-lite/alloc"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A plain is the model of a matrix. Its cells are small integers, so that every
// device and every order of summation gives exactly the same results.
type plain struct {
	Shape
	cells  []float64
	stride int
}

func newPlain(rows, cols int, cell func(i, j int) float64) plain {
	p := plain{Shape{Rows: rows, Cols: cols}, make([]float64, rows*cols), cols}
	p.set(cell)
	return p
}

func (p plain) set(cell func(i, j int) float64) {
	for i := range p.Rows {
		for j := range p.Cols {
			p.cells[i*p.stride+j] = cell(i, j)
		}
	}
}

// at broadcasts.
func (p plain) at(i, j int) float64 { return p.cells[min(i, p.Rows-1)*p.stride+min(j, p.Cols-1)] }

// A term is an expression and what it should give.
type term struct {
	x    *Expr
	want plain
}

// A composer makes random expressions of one type.
type composer struct {
	*rand.Rand
	typ   op.Type
	sizes []int
	cells int                       // the most in a matrix
	leaf  func(rows, cols int) term // makes an operand
	made  []term                    // for reuse, which makes the expressions graphs
}

func pick[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

// size returns a size that can stand beside the others.
func (c *composer) size(others ...int) int {
	for {
		n, fits := pick(c.Rand, c.sizes...), true
		for _, other := range others {
			fits = fits && n*other <= c.cells
		}
		if fits {
			return n
		}
	}
}

func (c *composer) term(rows, cols, depth int) term {
	for _, t := range c.made {
		if t.want.Shape == (Shape{Rows: rows, Cols: cols}) && c.IntN(4) == 0 {
			return t
		}
	}
	if depth == 0 {
		return c.leaf(rows, cols)
	}
	t := c.operation(rows, cols, depth-1)
	if c.typ == op.Int8 { // in which even these sums and products overflow
		t.want.set(func(i, j int) float64 { return float64(int8(int64(t.want.at(i, j)))) })
	}
	for _, v := range t.want.cells {
		if math.Abs(v) > 40 { // keep sums of products exact in float32
			bound := func(v float64) *Expr { return Const(op.Float(c.typ, v)) }
			t.x = Map(op.Max, Map(op.MinLeft, t.x, bound(40)), bound(-37))
			t.want = newPlain(rows, cols, func(i, j int) float64 { return max(min(t.want.at(i, j), 40), -37) })
			break
		}
	}
	c.made = append(c.made, t)
	return t
}

type meaning struct {
	code op.Code
	f    func(a, b float64) float64
}

func (c *composer) aggregate() meaning {
	return pick(c.Rand, meaning{op.Add, func(a, b float64) float64 { return a + b }}, meaning{op.Max, math.Max}, meaning{op.MinLeft, math.Min})
}

func (c *composer) operation(rows, cols, depth int) term {
	result := func(x *Expr, cell func(i, j int) float64) term { return term{x, newPlain(rows, cols, cell)} }
	stretched := func() term { return c.term(pick(c.Rand, 1, rows, rows), pick(c.Rand, 1, cols, cols), c.IntN(depth+1)) }
	switch choice := c.IntN(16); {
	case choice < 3 && min(rows, cols) == 1:
		return c.reduction(rows, cols, depth)
	case choice == 3:
		a := c.term(cols, rows, depth)
		return result(Transpose(a.x), func(i, j int) float64 { return a.want.at(j, i) })
	case choice == 4 || choice == 5:
		return c.product(rows, cols, depth)
	case choice == 6:
		a := c.term(rows, cols, depth)
		return result(Cast(Map(op.Neg, Cast(a.x, pick(c.Rand, op.Int32, op.Int64, op.Float32, op.Float64))), c.typ),
			func(i, j int) float64 { return -a.want.at(i, j) })
	case choice == 7:
		cond, a, b := stretched(), c.term(rows, cols, depth), stretched()
		return result(Map(op.Select, cond.x, a.x, b.x), func(i, j int) float64 {
			if cond.want.at(i, j) != 0 {
				return a.want.at(i, j)
			}
			return b.want.at(i, j)
		})
	case choice == 8:
		return c.rearranged(rows, cols, depth)
	case choice == 9:
		v := float64(c.IntN(5))
		return result(Fill(op.Float(c.typ, v), Shape{Rows: rows, Cols: cols}), constant(v))
	}
	a, b := c.term(rows, cols, depth), stretched()
	if c.IntN(2) == 0 {
		a, b = b, a
	}
	m := pick(c.Rand, c.aggregate(), c.aggregate(),
		meaning{op.Sub, func(a, b float64) float64 { return a - b }}, meaning{op.Mul, func(a, b float64) float64 { return a * b }},
		meaning{op.Lt, func(a, b float64) float64 { return min(max(b-a, 0), 1) }})
	return result(Map(m.code, a.x, b.x), func(i, j int) float64 { return m.f(a.want.at(i, j), b.want.at(i, j)) })
}

func (c *composer) reduction(rows, cols, depth int) term {
	axis, from := op.PerRow, Shape{Rows: rows, Cols: c.size(rows)}
	if cols > 1 {
		axis, from = op.PerCol, Shape{Rows: c.size(cols), Cols: cols}
	} else if rows == 1 {
		axis, from.Rows = op.All, c.size(from.Cols)
	}
	a, m := c.term(from.Rows, from.Cols, depth), c.aggregate()
	return term{Reduce(m.code, axis, a.x), newPlain(rows, cols, func(i, j int) float64 {
		total := a.want.at(i, j)
		for k := 1; k < from.Cells()/(rows*cols); k++ {
			at := [...][2]int{op.PerRow: {i, k}, op.PerCol: {k, j}, op.All: {k / from.Cols, k % from.Cols}}[axis]
			total = m.f(total, a.want.at(at[0], at[1]))
		}
		return total
	})}
}

func (c *composer) product(rows, cols, depth int) term {
	k := c.size(rows, cols, rows*cols/50, c.cells/10_000)
	factor := func(rows, cols int) term {
		if c.IntN(2) == 0 {
			return c.term(rows, cols, depth)
		}
		a := c.term(cols, rows, depth)
		return term{Transpose(a.x), newPlain(rows, cols, func(i, j int) float64 { return a.want.at(j, i) })}
	}
	a, b := factor(rows, k), factor(k, cols)
	return term{MatMul(a.x, b.x), newPlain(rows, cols, func(i, j int) (total float64) {
		for l := range k {
			total += a.want.at(i, l) * b.want.at(l, j)
		}
		return total
	})}
}

func (c *composer) rearranged(rows, cols, depth int) term {
	a := c.term(rows, cols, depth)
	switch c.IntN(8) {
	case 4, 5, 6:
		return c.slice(rows, cols, depth)
	case 7:
		return c.custom(a)
	case 0:
		return term{Reverse(a.x), newPlain(rows, cols, func(i, j int) float64 { return a.want.at(rows-1-i, j) })}
	case 1:
		a = c.term(cols, rows, depth)
		if c.IntN(2) == 0 { // a primitive's result is not copied
			a = c.custom(a)
		}
		return term{Reshape(a.x, Shape{Rows: rows, Cols: cols}), newPlain(rows, cols, func(i, j int) float64 {
			return a.want.at((i*cols+j)/rows, (i*cols+j)%rows)
		})}
	case 2:
		return term{Keep(op.Le, a.want.Shape, a.x), newPlain(rows, cols, func(i, j int) float64 {
			return a.want.at(i, j) * float64(min(max(j-i+1, 0), 1))
		})}
	}
	m, want := c.aggregate(), newPlain(rows, cols, a.want.at)
	want.set(func(i, j int) float64 {
		if i == 0 {
			return want.at(i, j)
		}
		return m.f(want.at(i-1, j), want.at(i, j))
	})
	return term{Scan(m.code, a.x), want}
}

// slice returns a part of a new term, or of one that other terms use too.
func (c *composer) slice(rows, cols, depth int) term {
	var larger []term
	for _, t := range c.made {
		if t.want.Rows >= rows && t.want.Cols >= cols {
			larger = append(larger, t)
		}
	}
	if len(larger) == 0 || c.IntN(2) == 0 {
		larger = []term{c.term(rows+c.IntN(3), cols+c.IntN(3), depth)}
	}
	a := pick(c.Rand, larger...)
	r := alloc.Whole(rows, cols).Shift(c.IntN(a.want.Rows-rows+1), c.IntN(a.want.Cols-cols+1))
	return term{Slice(a.x, r), newPlain(rows, cols, func(i, j int) float64 { return a.want.at(r.Row0+i, r.Col0+j) })}
}

// custom reverses the rows of a in a step that only the host can run.
func (c *composer) custom(a term) term {
	reverse := func(result Grid, operands []Grid) error {
		for i := range result.Rows {
			copy(result.RowBytes(i), operands[0].RowBytes(result.Rows-1-i))
		}
		return nil
	}
	want := newPlain(a.want.Rows, a.want.Cols, func(i, j int) float64 { return a.want.at(a.want.Rows-1-i, j) })
	return term{Custom("reverse", c.typ, a.want.Shape, reverse, a.x), want}
}
