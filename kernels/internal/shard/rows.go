package shard

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file divides a step by rows: a pipeline, or a primitive whose rows are independent.

// splits reports whether any rows of the step can run apart from the others.
func (c *call) splits() bool {
	if c.step.Pipeline == nil {
		carries := func(o plan.Operand) bool { return o.Written && !o.Sliced }
		return !slices.ContainsFunc(c.step.Operands, carries)
	}
	return !slices.ContainsFunc(c.step.Pipeline.Values, func(v plan.Value) bool {
		picksCells := v.Action == plan.Pick && c.step.Pipeline.Values[v.Args[0]].Width > 1
		return picksCells && c.isLargeOperand(v.Operand) && c.IsSharded(c.operands[v.Operand])
	})
}

// chooseEnds returns the rows of the step that each rank takes, or nil if it is not to be divided.
// Work goes where its result must be, or else where its largest operand is.
func (c *call) chooseEnds() ends {
	s := c.step
	if !c.splits() {
		return nil
	}
	for i, o := range s.Operands {
		if o.Written && o.Sliced && !c.isNew[i] {
			if e := c.ownersOf(c.operands[i]); e != nil {
				return c.aligned(e)
			}
		}
	}
	if s.Rows < 2 {
		return nil
	}
	large, storesLarge := c.isLargeStep(s) || len(c.remotePicks()) > 0, false
	for i, o := range s.Operands {
		large = large || o.Sliced && c.isLargeOperand(i)
		storesLarge = storesLarge || o.Sliced && o.Written && c.isLargeOperand(i)
	}
	const fewestRowsEach = 4
	switch e := c.anchor(); {
	case e != nil && e.isBalanced() && s.Rows >= fewestRowsEach*c.Ranks, e != nil && large && !storesLarge:
		return c.aligned(e)
	case large:
		return c.aligned(c.EvenEnds(s.Rows))
	default:
		return nil
	}
}

// anchor returns the ends of the largest sharded operand that the step reads row by row, or nil.
func (c *call) anchor() (e ends) {
	most := 0
	for i, o := range c.step.Operands {
		bytes := c.shapes[i].Cells() * o.Type.Size()
		if o.Sliced && !o.Written && !o.Transposed && !o.Reshaped && bytes > most && c.IsSharded(c.operands[i]) {
			e, most = c.Ends(c.operands[i]), bytes
		}
	}
	return e
}

// balancedEnds returns ends for so many rows: those of the anchor, unless they are lopsided.
func (c *call) balancedEnds(rows int) ends {
	if e := c.anchor(); e != nil && e.isBalanced() {
		return e
	}
	return c.EvenEnds(rows)
}

// aligned moves the ends up to rows of the step at which the rows of all its reshaped operands end too.
func (c *call) aligned(e ends) ends {
	parts := c.step.Rows // the most that the step can be cut into
	for i, o := range c.step.Operands {
		if o.Reshaped {
			parts = intmath.GCD(parts, c.shapes[i].Rows)
		}
	}
	unit := c.step.Rows / parts
	e = slices.Clone(e)
	for rank := range e {
		e[rank] -= e[rank] % unit
	}
	return e
}

// rowsOf returns the cells of operand i that each rank needs, when it runs the rows of the step from
// first[rank] up to end[rank].
func (c *call) rowsOf(i int, first, end []int) demand {
	o, shape := c.step.Operands[i], c.shapes[i]
	if o.Transposed {
		shape = shape.Transposed()
	}
	var d demand = func(rank int) alloc.Range {
		r := shape.Whole()
		switch {
		case o.Reshaped:
			each := shape.Cells() / c.step.Rows
			r.Row0, r.Row1 = first[rank]*each/shape.Cols, end[rank]*each/shape.Cols
		case o.Sliced:
			r.Row0, r.Row1 = first[rank], end[rank]
		case first[rank] == end[rank]:
			r.Row1 = 0
		}
		return r
	}
	if o.Transposed {
		return d.transposed()
	}
	return d
}

// read returns what this rank needs of operand i, when the rows of the step have the given ends.
func (c *call) read(i int, e ends) *array.Array {
	return c.fetch(c.operands[i], c.rowsOf(i, e, e[1:]))
}

// A division is a step that the ranks share by rows.
type division struct {
	*call
	ends    ends
	picks   []int          // the operands whose rows are asked for; see picks.go
	targets []target       // by operand, for those that are written by rows
	totals  []*array.Array // by operand: this rank's part of an aggregate so far
}

// divided runs the step with the given ends. If that needs large temporary matrices, it goes in
// rounds, so that those are a small part of a shard.
func (c *call) divided(e ends) {
	const manyRounds = 8
	c.provide(e)
	n := len(c.operands)
	d := division{call: c, ends: e, picks: c.remotePicks(), targets: make([]target, n), totals: make([]*array.Array, n)}
	d.storeTransposedPicks()
	rounds := 1
	for i, o := range c.step.Operands {
		switch all := c.rowsOf(i, e, e[1:]); {
		case o.Written && o.Sliced:
			owners := make(ends, len(e))
			for rank := range c.Ranks {
				owners[rank+1] = all(rank).Row1
			}
			d.targets[i] = c.result(i, owners)
		case o.Written:
		case o.Sliced && c.passes(c.operands[i], all, c.sizes.Large/c.Ranks), slices.Contains(d.picks, i) && c.isLargeStep(c.step):
			rounds = manyRounds
		case !o.Sliced && !slices.Contains(d.picks, i):
			c.operands[i] = c.fetch(c.operands[i], everyone(c.shapes[i].Whole()))
		}
	}
	for round := range rounds {
		d.round(d.cut(round, rounds), d.cut(round+1, rounds))
	}
	for i, t := range d.targets {
		if t.Array != nil {
			c.written(t)
		} else if c.step.Operands[i].Written {
			c.setResult(i, c.combine(d.totals[i], i, e, d.codeOf(i)))
		}
	}
}

// cut returns for each rank the row at which it has done so many parts of its work.
func (d *division) cut(done, parts int) []int {
	rows := make([]int, d.Ranks)
	for rank := range rows {
		rows[rank] = d.ends[rank] + d.ends.rows(rank)*done/parts
	}
	return d.aligned(rows)
}

// codeOf returns the operation of the aggregate that an operand takes.
func (d *division) codeOf(i int) op.Code {
	sinks := d.step.Pipeline.Sinks
	return sinks[slices.IndexFunc(sinks, func(s plan.Sink) bool { return s.Operand == i })].Code
}

// round has each rank run its rows from first[rank] up to end[rank].
func (d *division) round(first, end []int) {
	mark := len(d.temps)
	rows := end[d.Rank] - first[d.Rank]
	p := Piece{Operands: slices.Clone(d.operands), Row0: first[d.Rank], Rows: rows, Fraction: float64(rows) / float64(d.step.Rows)}
	var strays []int // the results that other ranks keep
	for i, o := range d.step.Operands {
		switch t, cells := d.targets[i], d.rowsOf(i, first, end); {
		case o.Sliced && !o.Written:
			p.Operands[i] = d.fetch(d.operands[i], cells)
		case !o.Written:
		case t.Array == nil:
			p.Operands[i] = d.temp(o.Type, d.shapes[i])
		case d.isNew[i] || slices.Equal(t.owners, d.ends):
			p.Operands[i] = t.Window(cells(d.Rank))
		default:
			p.Operands[i] = d.temp(o.Type, array.ShapeOf(cells(d.Rank)))
			strays = append(strays, i)
		}
	}
	rest := d.step
	for _, i := range d.picks {
		rest = d.pick(rest, i, &p)
	}
	if rows > 0 {
		d.run(rest, p)
		d.addToTotals(p.Operands)
	}
	for _, i := range strays {
		d.deliver(d.targets[i], p.Operands[i], d.rowsOf(i, first, end))
	}
	d.release(mark, d.totals...)
}

func (d *division) addToTotals(operands []*array.Array) {
	for i, o := range d.step.Operands {
		if o.Written && d.targets[i].Array == nil {
			d.totals[i] = d.merge(d.codeOf(i), d.totals[i], operands[i])
		}
	}
}

// merge combines the aggregate of some rows, which may be nil for none, with that of the next.
func (c *call) merge(code op.Code, upper, lower *array.Array) *array.Array {
	if upper == nil {
		return lower
	}
	c.assign(upper, expr.Map(code, expr.Ref(upper), expr.Ref(lower)))
	return upper
}

// combine returns to every rank the total of the parts of result i that the ranks have computed
// for their rows. Those go up a tree, and the total comes down it, so all have the same bits.
func (c *call) combine(mine *array.Array, i int, e ends, code op.Code) *array.Array {
	part := func() *array.Array { return c.landing(c.step.Operands[i].Type, c.shapes[i]) }
	if !c.meet() {
		return part()
	}
	children, parent := c.Children(), c.Parent()
	for _, child := range children {
		if end := min(2*child-c.Rank, c.Ranks); e[child] < e[end] {
			mark := len(c.temps)
			theirs := part()
			c.receive(theirs, child)
			mine = c.merge(code, mine, theirs)
			c.release(mark, mine)
		}
	}
	if mine != nil {
		c.send(mine, parent)
	}
	if c.Rank != 0 {
		mine = part()
		c.receive(mine, parent)
	}
	for _, child := range slices.Backward(children) {
		c.send(mine, child)
	}
	return mine
}

// sumOverRows runs a primitive whose one result is a sum over the rows of its operands.
func (c *call) sumOverRows() bool {
	c.provideApart()
	e := c.balancedEnds(c.step.Rows)
	var mine *array.Array
	results := c.runApart(e)
	if e.rows(c.Rank) > 0 {
		mine = results[0]
	}
	c.setResult(0, c.combine(mine, 0, e, op.Add))
	return true
}

// runApart runs a primitive that carries all its results, on each rank as if its rows were all
// that there are. It returns this rank's results.
func (c *call) runApart(e ends) (results []*array.Array) {
	alone := *c.step
	alone.Rows = e.rows(c.Rank)
	p := Piece{Rows: alone.Rows, Fraction: float64(alone.Rows) / float64(c.step.Rows)}
	for i, o := range c.step.Operands {
		if o.Written {
			results = append(results, c.temp(o.Type, c.shapes[i]))
			p.Operands = append(p.Operands, results[i])
		} else {
			p.Operands = append(p.Operands, c.read(i, e))
		}
	}
	if p.Rows > 0 {
		c.run(&alone, p)
	}
	return results
}
