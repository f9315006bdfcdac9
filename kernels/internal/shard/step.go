package shard

import (
	"context"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Local is the engine of this rank, which works on cells that the rank has.
type Local interface {
	// Provide returns the operands of a step, with new matrices for the results that have
	// none. One of those may be the memory of a dying operand that is reusable.
	Provide(s *plan.Step, reusable func(*array.Array) bool) ([]*array.Array, error)

	// Run runs a piece of a step.
	Run(s *plan.Step, p Piece) error

	// Assign evaluates some expressions together.
	Assign(into []*array.Array, values []*expr.Expr) error

	// Access lends the host's code the cells of a matrix.
	Access(a *array.Array, mode alloc.Mode, f func(array.Grid) error) error

	// Host returns what code needs that computes on the host without any matrix.
	Host() (context.Context, isa.Level)
}

// A Piece is some rows of a step, or a block of a product, with just the cells that it needs.
type Piece struct {
	Operands   []*array.Array
	Row0, Rows int
	Fraction   float64 // of the step's work
	Accumulate bool    // see [plan.Batch]
}

// A call is one step of an errand.
type call struct {
	*Errand
	local  Local
	step   *plan.Step
	params any

	// The operands have nil for the results that are new, until those are provided.
	operands []*array.Array
	isNew    []bool
	shapes   []array.Shape // of the operands, as they are stored
}

// Step runs a step of a plan, with the given parameters. Its new results are nil among the operands.
// It returns only an error that all the ranks have.
func (w *Errand) Step(local Local, p *plan.Plan, s *plan.Step, operands []*array.Array, params any) error {
	w.cause, w.gathering = prim.Name(s, params), false
	w.steps++
	defer w.release(len(w.temps))
	c := &call{Errand: w, local: local, step: s, params: params, operands: operands}
	for i, a := range operands {
		shape := p.Slots[s.Operands[i].Slot].Shape
		if a != nil {
			shape = a.Shape()
		}
		c.isNew, c.shapes = append(c.isNew, a == nil), append(c.shapes, shape)
	}
	if !c.divide() {
		c.undivided()
	}
	return w.err
}

// divide shares the step among the ranks, and reports whether it could and should.
func (c *call) divide() bool {
	if algorithm := algorithmFor(c.step); algorithm != nil {
		return c.hasLarge() && algorithm(c)
	}
	e := c.chooseEnds()
	if e != nil {
		c.divided(e)
	}
	return e != nil
}

// An algorithm runs a primitive whose rows are not independent. It reports false, and has done
// nothing, if it does not suit the call.
type algorithm func(*call) bool

// algorithmFor returns nil for a step that is divided by rows if it can be, and else runs on one rank.
func algorithmFor(s *plan.Step) algorithm {
	if s.Pipeline != nil {
		return nil
	}
	switch s.Name {
	case "matMul":
		return (*call).multiply
	case "cumulative":
		return (*call).scan
	case "find":
		return (*call).find
	case "sortColumn", "order":
		return (*call).sort
	case "topKDown", "matMulTopKDown":
		return (*call).topK
	case "ctable", "weighted ctable":
		return (*call).crossTable
	case "addToRows", "putRows":
		return (*call).scatter
	case "putCols":
		return (*call).putCols
	case "conv2d_backward_filter":
		return (*call).sumOverRows
	case "seq":
		return (*call).seq
	case "rand":
		return (*call).rand
	case "sample":
		return (*call).sample
	case "qr":
		return (*call).tallQR
	case "leastSquares":
		return (*call).leastSquares
	default:
		return nil
	}
}

// HasLargeWork reports whether a plan would be divided, even if none of its matrices were sharded yet.
func (t *Team) HasLargeWork(p *plan.Plan) bool {
	isLarge := func(s plan.Slot) bool { return t.IsLarge(s.Shape, s.Type) }
	return slices.ContainsFunc(p.Slots, isLarge) || slices.ContainsFunc(p.Steps, t.isLargeStep)
}

// isLargeStep reports whether a step has enough to do for several ranks, even if none of its operands is large.
func (t *Team) isLargeStep(s *plan.Step) bool {
	return s.Pipeline != nil && t.IsLarge(array.Shape{Rows: s.Rows, Cols: s.Pipeline.Width}, op.Float64)
}

func (c *call) isLargeOperand(i int) bool { return c.IsLarge(c.shapes[i], c.step.Operands[i].Type) }

func (c *call) hasLarge() bool {
	for i := range c.operands {
		if c.isLargeOperand(i) {
			return true
		}
	}
	return false
}

// provide finds the new results. One may overwrite an operand that the given ranks own, if there are any.
func (c *call) provide(owners ends) {
	operands, err := c.local.Provide(c.step, func(a *array.Array) bool { return c.same(a, owners) })
	c.fail(err)
	for i := range c.operands {
		if err == nil {
			c.operands[i] = operands[i]
		} else if c.isNew[i] {
			c.operands[i] = c.temp(c.step.Operands[i].Type, c.shapes[i])
		}
	}
}

// provideApart is provide for results that share memory with no operand.
func (c *call) provideApart() { c.provide(ends{-1}) }

// result prepares a result for its write. If it is new, the given ranks own it.
func (c *call) result(i int, owners ends) target { return c.aim(c.operands[i], c.isNew[i], owners) }

// evenResult is result for one that is owned evenly if it is large, and else by all.
func (c *call) evenResult(i int) target {
	if c.isLargeOperand(i) {
		return c.result(i, c.EvenEnds(c.shapes[i].Rows))
	}
	return c.result(i, nil)
}

// setResult gives a result values that every rank has.
func (c *call) setResult(i int, values *array.Array) {
	t := c.evenResult(i)
	c.store(t, values)
	c.written(t)
}

// setRows gives a result the rows that each rank has computed.
func (c *call) setRows(i int, mine *array.Array, e ends) {
	t := c.evenResult(i)
	c.deliver(t, mine, byRows(e, t.Shape()))
	c.written(t)
}

// run runs a piece of the step on this rank.
func (c *call) run(s *plan.Step, p Piece) {
	if !c.idle() {
		c.fail(c.local.Run(s, p))
	}
}

// undivided runs all of a step on every rank if it is small, or calls the user's code. Otherwise rank 0 does.
func (c *call) undivided() {
	onAll := !c.hasLarge() || prim.CallsBack(c.step)
	if onAll {
		c.provide(nil)
	} else {
		c.provideApart()
		c.noteGathering()
	}
	runs := func(rank int) bool { return onAll || rank == 0 }
	whole := func(i int) demand {
		return func(rank int) alloc.Range {
			if !runs(rank) {
				return alloc.Range{}
			}
			return c.shapes[i].Whole()
		}
	}
	pieces, targets := slices.Clone(c.operands), make([]target, len(c.operands))
	for i, o := range c.step.Operands {
		if !o.Written {
			pieces[i] = c.fetchAlike(c.operands[i], whole(i))
			continue
		}
		targets[i] = c.evenResult(i)
		if !onAll || targets[i].owners != nil {
			pieces[i] = c.temp(o.Type, array.ShapeOf(whole(i)(c.Rank)))
		}
	}
	// The user's code may involve the other ranks, so it must run on all or on none.
	if runs(c.Rank) && (!prim.CallsBack(c.step) || c.agree()) {
		c.run(c.step, Piece{Operands: pieces, Rows: c.step.Rows, Fraction: 1})
	}
	for i, t := range targets {
		switch {
		case t.Array == nil:
			continue
		case !onAll:
			c.deliver(t, pieces[i], whole(i))
		case pieces[i] != t.Array:
			c.store(t, pieces[i])
		}
		c.written(t)
	}
}
