package interp

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has what builtins do with the numbers that a [forecast] follows. Arithmetic on
// numbers gives another such number, work on matrices takes it as a cell, and an index moves
// with it. Any other use pins it.

// takeVarying comes before a builtin some of whose arguments vary. It returns the result, if that is
// a number which varies too. Otherwise only the bounds of an index still vary afterwards.
func (c *call) takeVarying() (value, bool) {
	s := &c.in.store
	if s.forecast != nil && len(s.forecast.steps) > mostSteps {
		c.stopForecast()
	}
	for i, v := range c.args {
		if !s.follows(v) {
			c.args[i] = v.plain()
		}
	}
	if compute := c.arithmetic(); compute != nil && slices.ContainsFunc(c.args, value.varies) {
		a, b := c.args[0], c.args[len(c.args)-1]
		if now, ok := compute(a, b); ok {
			return s.forecast.derive(now, func() (value, bool) { return compute(a.ahead(), b.ahead()) }), true
		}
	}
	for i, v := range c.args {
		switch {
		case !v.varies() || i < indexed && c.indexesMatrix():
		case c.takesCell(i):
			c.args[i] = c.cellOf(v)
		default:
			c.args[i] = s.pin(v)
		}
	}
	return value{}, false
}

// arithmetic returns the call as a function of its first and last arguments, if it takes and
// gives numbers alone, or else nil. The function reports false where the call would fail.
func (c *call) arithmetic() func(a, b value) (value, bool) {
	if len(c.results) != 1 || slices.ContainsFunc(c.args, func(v value) bool { return !v.isNumber() }) {
		return nil
	}
	code, t := c.builtin.direct, c.typ()
	switch {
	case c.results[0].Kind != check.Scalar || t == check.Str:
		return nil
	case c.Name == check.CastName:
		return func(a, _ value) (value, bool) { return c.castScalar(a.plain(), t), true }
	case code != 0:
		return func(a, b value) (value, bool) {
			n, ok := applyToNumbers(code, cellType(t), a.number(), b.number())
			return numberValue(t, n), ok
		}
	default:
		return nil
	}
}

func (c *call) indexesMatrix() bool {
	return (c.Name == check.IndexName || c.Name == check.UpdateName) && c.args[len(c.args)-1].matrix() != nil
}

// takesCell reports whether argument i may as well be a cell as a known number.
func (c *call) takesCell(i int) bool {
	if slices.ContainsFunc(c.args, func(v value) bool { return v.Value == check.Str }) {
		return false
	}
	switch code := c.builtin.direct; code {
	case 0:
		return c.Name == check.CastName || c.indexesMatrix()
	case op.Pow: // some known exponents have formulas of their own, which round differently
		return i == 0
	default:
		return slices.ContainsFunc(c.args, func(v value) bool { return !v.isNumber() })
	}
}

// A drift is the first row and the first column of a range that moves from turn to turn. Either is
// the zero value if it stays.
type drift [2]value

// takeDrift makes the bounds of an index plain, and returns how its range moves. If it is too
// large, or suits does not accept it, the range is pinned. Suits is also given all that it may reach.
func (c *call) takeDrift(suits func(r, reach alloc.Range, limits recordingLimits) bool) (d drift) {
	s, given := &c.in.store, bounds(c.args)
	now := (*bounds)(plainValues(c.args[:indexed]))
	if !slices.ContainsFunc(given[:], s.follows) { // the forecast may have ended while another bound was fetched
		return d
	}
	m := c.args[len(c.args)-1].matrix()
	f, shape := s.forecast, m.shape()
	r, ok := now.rangeOf(c, shape)
	for side := range d {
		if given[2*side].varies() || given[2*side+1].varies() {
			d[side] = sizeValue(starts(r)[side])
		}
	}
	reach := d.reach(r, shape)
	plainCells := !m.isNarrow() && c.typ() != check.Str
	if !ok || !f.limits.moves || r.Empty() || !plainCells || !suits(r, reach, f.limits) || !c.in.mayReach(m, r, reach) {
		for _, v := range given {
			s.pin(v)
		}
		return drift{}
	}
	for side, start := range d {
		if start.Kind == check.Any {
			continue
		}
		d[side] = f.derive(start, func() (value, bool) {
			later := bounds{given[0].ahead(), given[1].ahead(), given[2].ahead(), given[3].ahead()}
			moved, ok := later.rangeOf(c, shape)
			return sizeValue(starts(moved)[side]), ok && moved.Rows() == r.Rows() && moved.Cols() == r.Cols()
		})
	}
	return d
}

func starts(r alloc.Range) [2]int { return [...]int{r.Row0, r.Col0} }

// reach returns all the cells of a matrix to which the range r may move.
func (d drift) reach(r alloc.Range, of kernels.Shape) alloc.Range {
	if d[0].Kind != check.Any {
		r.Row0, r.Row1 = 0, of.Rows
	}
	if d[1].Kind != check.Any {
		r.Col0, r.Col1 = 0, of.Cols
	}
	return r
}

// mayReach reports whether a GPU that is given all the reach of a range of m gets few cells in vain.
func (in *Interpreter) mayReach(m *matrix, r, reach alloc.Range) bool {
	const spareCells = 1024
	if m.array == nil {
		return true
	}
	storage, located, err := m.array.Locate(reach)
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(in.engine.Contexts()[1:], func(gpu *alloc.Context) bool {
		lacking := storage.Missing(gpu, located) / m.array.Type().Size()
		return uint64(max(lacking-spareCells, 0)/(r.Rows()*r.Cols())) > in.store.forecast.expected
	})
}

// moves reports whether a recording is to have the range move.
func (c *call) moves(d drift) bool {
	s := &c.in.store
	return s.recording != nil && (s.follows(d[0]) || s.follows(d[1]))
}

// offsets returns the numbers of so many rows or columns, in a column or a row. If the drift
// moves on that side, they are joined to its start by code.
func (c *call) offsets(d drift, side, n int, code op.Code) *kernels.Expr {
	x := kernels.Index(op.PerRow, kernels.Shape{Rows: n, Cols: 1})
	if side == 1 {
		x = kernels.Index(op.PerCol, kernels.Shape{Rows: 1, Cols: n})
	}
	if !d[side].varies() {
		return x
	}
	start := c.cellOf(d[side])
	defer start.release()
	return kernels.Map(code, x, c.cells(start))
}

// mayReadMoving is the test of takeDrift for a read, which has to copy the cells.
func (c *call) mayReadMoving(r, reach alloc.Range, limits recordingLimits) bool {
	isArray := c.args[indexed].matrix().array != nil && len(c.in.store.edits) == 0
	return isArray && r.Rows()*r.Cols() <= limits.copiedCells && reach.Rows()*reach.Cols() <= limits.newCells
}

// movingSlice is [call.slice] for a range of an array that moves.
func (c *call) movingSlice(v value, r alloc.Range, d drift) value {
	s, m := &c.in.store, v.matrix()
	reach := d.reach(r, m.shape())
	x := kernels.Slice(m.operandWithin(reach, r), reach)
	s.recording.copiedCells += r.Rows() * r.Cols()
	sliced := s.lazy(kernels.Gather(x, c.offsets(d, 0, r.Rows(), op.Add), c.offsets(d, 1, r.Cols(), op.Add)).From(c.site))
	sliced.prompt = true
	return value{Type: v.Type, ref: sliced}
}

// mayWriteMoving is the test of takeDrift for an assignment, which has to write all its reach.
func (c *call) mayWriteMoving(r, reach alloc.Range, limits recordingLimits) bool {
	thin := (r.Rows() == reach.Rows() || r.Rows() == 1) && (r.Cols() == reach.Cols() || r.Cols() == 1)
	waits := c.mayWait && c.in.store.repaysWaiting(r, c.shape(assignee)) // and so shares a pass with other turns
	return thin && !waits && len(c.in.store.edits) == 0 && reach.Rows()*reach.Cols() <= limits.copiedCells
}

// writeMoving is [call.write] for a row, a column or a cell that moves.
func (c *call) writeMoving(m *matrix, r alloc.Range, x *kernels.Expr, d drift) {
	reach := d.reach(r, m.shape())
	old := kernels.Slice(m.operandWithin(reach, r), reach)
	for side, n := range [...]int{reach.Rows(), reach.Cols()} {
		if d[side].varies() {
			x = kernels.Where(c.offsets(d, side, n, op.Eq), x, old)
		}
	}
	c.in.store.recording.copiedCells += reach.Rows() * reach.Cols()
	c.write(m, reach, x, false)
}
