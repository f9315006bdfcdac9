package interp

import (
	"fmt"
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The first four arguments of an index are the two bounds of its rows, which are
// side 0, and the two of its columns, which are side 1. Any may be left out.

// byPositions reports whether a side of an index is a column of positions.
func (c *call) byPositions(side int) bool {
	return !c.Ranges[side] && c.args[2*side].Kind == check.Matrix
}

// span returns what two bounds, which are known integers or left out, select of n rows
// or columns. It reports whether that lies within them.
func span(from, to *value, isRange bool, n int) (low, high int, ok bool) {
	low, high = int(from.bits), int(to.bits)
	switch {
	case to.Kind != check.Any:
	case from.Kind == check.Any:
		return 0, n, true
	case isRange:
		high = n
	default:
		high = low + 1
	}
	if high < 0 || high == 0 && low < 0 {
		high += n
	}
	if low < 0 {
		low += n
	}
	return low, high, 0 <= low && low < n && low <= high && high <= n
}

// span returns what one side of an index selects of n rows or columns.
func (c *call) span(side, n int) (low, high int) {
	if c.byPositions(side) {
		return 0, n
	}
	for _, arg := range [...]int{2 * side, 2*side + 1} {
		if c.has(arg) && c.args[arg].Value.IsFloat() && math.IsNaN(c.float(arg)) {
			c.fail("the position nan is %w", alloc.ErrRange)
		}
	}
	var from, to value
	if c.has(2 * side) {
		from = sizeValue(c.int(2 * side))
	}
	end := n
	if c.has(2*side + 1) {
		end = c.int(2*side + 1)
		to = sizeValue(end)
	}
	low, high, ok := span(&from, &to, c.Ranges[side], n)
	noun := [...]string{"row", "column"}[side]
	switch operand := c.args[len(c.args)-1]; {
	case ok:
	case c.Ranges[side]:
		c.fail("the %ss %d:%d of %s are %w", noun, int(from.bits), end, sized(operand), alloc.ErrRange)
	default:
		c.fail("%s %d of %s is %w", noun, int(from.bits), sized(operand), alloc.ErrRange)
	}
	return low, high
}

// sized describes a matrix or a frame for a message, as in "a 2x3 matrix".
func sized(v value) string { return fmt.Sprintf("a %v %v", v.shape(), check.Type{Kind: v.Kind}) }

// selection returns the range that an index selects of its last argument.
func (c *call) selection() (r alloc.Range) {
	shape := c.shape(len(c.args) - 1)
	r.Row0, r.Row1 = c.span(0, shape.Rows)
	r.Col0, r.Col1 = c.span(1, shape.Cols)
	return r
}

// indexed is the last argument of an index or a filter.
const indexed = 4

func index(c *call) value {
	if d := c.takeDrift(c.mayReadMoving); c.moves(d) {
		return c.movingSlice(c.args[indexed], c.selection(), d)
	}
	part := c.slice(c.args[indexed], c.selection())
	if !c.byPositions(0) && !c.byPositions(1) {
		return part
	}
	defer part.release()
	x := c.cells(part)
	c.in.store.overlap.noteGather(x.Shape())
	for side, n := range [...]int{x.Shape().Rows, x.Shape().Cols} {
		if c.byPositions(side) {
			x = take(side, x, c.positions(2*side, n))
		}
	}
	return c.give(x)
}

// positions returns an argument as positions among n rows or columns. Negative ones
// count from the end, and NaN is out of range.
func (c *call) positions(arg, n int) *kernels.Expr {
	given := c.expr(arg)
	if t := given.Type(); t.IsFloat() { // a cast would make NaN the position 0
		given = kernels.Replace(given, op.Of(math.NaN()).To(t), op.Of(math.Inf(1)).To(t))
	}
	i := kernels.Cast(given, op.Int64)
	return kernels.Map(op.Add, i, kernels.Map(op.Mul, isNegative(i), integer(n)))
}

// positionsToWrite is positions for an operation whose error names a bad position.
// One that lies before the start stays as the script gave it.
func (c *call) positionsToWrite(arg, n int) *kernels.Expr {
	i := c.positions(arg, n)
	return kernels.Map(op.Sub, i, kernels.Map(op.Mul, isNegative(i), integer(n)))
}

func isNegative(x *kernels.Expr) *kernels.Expr { return kernels.Map(op.Lt, x, integer(0)) }

func integer(n int) *kernels.Expr { return kernels.Const(op.Of(int64(n))) }

// slice returns a range of a matrix. One cell of an array on the host is taken at once, so
// that a loop over cells computes with known scalars, and not in kernels.
func (c *call) slice(v value, r alloc.Range) value {
	m := v.matrix()
	if x := c.edited(m, r); x != nil {
		cells := c.in.store.lazy(x)
		cells.prompt = true
		return value{Type: v.Type, ref: cells}
	}
	oneCell := r.Rows() == 1 && r.Cols() == 1
	if oneCell && m.array != nil && v.Value != check.Str {
		if cell, ok := c.cellOfArray(v, r.Row0, r.Col0); ok {
			return cell
		}
	}
	if r == m.shape().Whole() {
		return v.retain()
	}
	if !m.isOverdue() {
		c.in.store.deadline()
	}
	if oneCell && m.array == nil && m.window && c.in.store.recording == nil {
		cell, err := c.in.engine.Compute(c.in.ctx, kernels.Slice(m.expr, r))
		return c.adopt(v.Value, cell, err)
	}
	c.in.store.gathering.noteRead(part{m, r})
	c.in.store.overlap.noteSlice(m, r)
	sliced := c.in.store.lazy(c.memo.slice(m.operandFor(r), r).From(c.site))
	sliced.window = m.array != nil || m.window
	sliced.prompt = true
	return value{Type: v.Type, ref: sliced}
}

func take(side int, x, positions *kernels.Expr) *kernels.Expr {
	if side == 0 {
		return kernels.TakeRows(x, positions)
	}
	return kernels.TakeCols(x, positions)
}

// findMarked replaces the masks of a filter by the positions that they mark.
func (c *call) findMarked() {
	for side, n := range [...]int{c.shape(indexed).Rows, c.shape(indexed).Cols} {
		if c.has(2 * side) {
			if want := (kernels.Shape{Rows: n, Cols: 1}); c.shape(2*side) != want {
				c.fail("filter by %v where %v is needed: %w", c.shape(2*side), want, kernels.ErrShape)
			}
			c.array(2 * side) // only the store may compute a mask that is pending
			positions, err := kernels.Sealed(sealed.Key{}).FindOnes(c.in.ctx, c.in.engine, c.args[2*side].matrix().expr)
			c.args.set(2*side, c.adopt(check.SI64, positions, err))
		}
	}
}

func filter(c *call) value {
	c.findMarked()
	x := c.expr(indexed)
	for side := range 2 {
		if c.has(2 * side) {
			x = take(side, x, c.expr(2*side))
		}
	}
	return c.give(x)
}

// The last two arguments of an indexed assignment.
const assigned, assignee = 4, 5

// update is X[rows, cols] = Y. It writes over X unless something else refers to it.
func update(c *call) value {
	if replacesWhole(c.Expr, c.args[assigned].Type) {
		return c.args[assigned].retain()
	}
	d := c.takeDrift(c.mayWriteMoving)
	r, shape := c.assignedPart()
	scatters := c.byPositions(0) || c.byPositions(1)
	switch v := c.args[assigned]; {
	case v.Kind == check.Matrix && c.shape(assigned) != shape:
		c.fail("assign %v to a %v part of a matrix: %w", c.shape(assigned), shape, kernels.ErrShape)
	case v.Kind == check.Scalar && (v.Value != c.typ() || shape.Cells() != 1 && !scatters):
		// Only a scalar that goes as it is into one cell, or to positions, may stay pending.
		c.args.set(assigned, c.exactly(v, c.typ()))
	}
	m := c.ownAssignee()
	c.prepareEdit(m, r, scatters)
	var x *kernels.Expr
	if v := c.args[assigned]; v.matrix() == nil {
		x = kernels.Fill(c.in.asCell(v), shape)
	} else {
		x = c.as(assigned)
	}
	if scatters {
		x = c.scatter(kernels.Slice(m.operandFor(r), r), x)
	}
	// With no value left that refers to the new cells, they are computed straight into the target.
	c.args[:assignee].release()
	if c.moves(d) {
		c.writeMoving(m, r, x, d)
	} else {
		c.write(m, r, x, c.mayWait && !scatters)
	}
	return c.args[assignee].retain()
}

// write gives the range r of m the cells of x, at once unless it may wait and that repays.
// The caller has prepared the edit.
func (c *call) write(m *matrix, r alloc.Range, x *kernels.Expr, mayWait bool) {
	c.must(x.Err())
	if x.Shape().Cells() == 1 && c.in.store.maySet(m) {
		if cell, ok := x.Constant(); ok {
			c.set(m, r, cell)
			return
		}
	}
	c.in.store.edit(edit{target: m, cells: r, expr: x.From(c.site), by: c})
	steady := c.lastRows == 0 || c.lastRows == r.Rows() // columns of different heights share no pass
	c.lastRows = r.Rows()
	if mayWait && steady && c.in.store.repaysWaiting(r, m.shape()) {
		c.in.store.deadline()
		c.in.store.owe(x)
		c.in.store.dropDead() // so that only the next statement counts towards mostPending
	} else {
		c.flush()
	}
}

// set gives the one cell in the range r of m a known number. That is a deadline, unless the
// script has given the number as such, or made a matrix of it on the spot.
func (c *call) set(m *matrix, r alloc.Range, cell op.Scalar) {
	if s, from := &c.in.store, c.Args[assigned]; len(s.pending) > 0 && from.Type().Kind == check.Matrix {
		if from.Name != check.MatrixName && from.Name != check.CastName {
			s.deadline()
		}
	}
	c.must(c.in.engine.Set(m.array, r.Row0, r.Col0, cell))
}

// assignedPart returns the range of the assignee in which cells change, and the shape
// of those cells. The two differ on a side that is given by positions.
func (c *call) assignedPart() (alloc.Range, kernels.Shape) {
	for side := range 2 {
		if c.byPositions(side) && c.shape(2*side).Cells() == 1 {
			c.args.set(2*side, c.known(c.args[2*side]))
		}
	}
	r := c.selection()
	sizes := [...]int{r.Rows(), r.Cols()}
	for side := range sizes {
		if !c.byPositions(side) {
			continue
		}
		if c.shape(2*side).Cols != 1 {
			c.fail("the positions are %v, not a column: %w", c.shape(2*side), kernels.ErrShape)
		}
		sizes[side] = c.shape(2 * side).Rows
	}
	return r, kernels.Shape{Rows: sizes[0], Cols: sizes[1]}
}

// ownAssignee returns the assignee as an array to which nothing else refers.
func (c *call) ownAssignee() *matrix {
	m := c.args[assignee].matrix()
	_, constant := m.expr.Constant()
	needsFlush := m.array == nil && (m.window || !constant)
	if needsFlush {
		c.flush()
	} else if !m.isOverdue() {
		c.in.store.deadline()
	}
	if m.array != nil && m.refs == 1 && !m.isNarrow() {
		return m
	}
	if m.array != nil {
		c.in.store.flushEdits()
	}
	own, err := c.in.store.copyOf(m)
	c.must(err)
	c.args.set(assignee, value{Type: c.results[0], ref: own})
	return own
}

// scatter returns x with new cells at the positions of one side or of both.
func (c *call) scatter(x, cells *kernels.Expr) *kernels.Expr {
	shape := x.Shape()
	if !c.byPositions(0) {
		return kernels.PutCols(x, c.positionsToWrite(2, shape.Cols), cells)
	}
	rows := c.positionsToWrite(0, shape.Rows)
	if c.byPositions(1) {
		// The rows are taken out, changed and put back. Only PutRows names a bad position,
		// so taking them must not fail.
		inside := kernels.Map(op.MinLeft, kernels.Map(op.MaxLeft, rows, integer(0)), integer(shape.Rows-1))
		cells = kernels.PutCols(kernels.TakeRows(x, inside), c.positionsToWrite(2, shape.Cols), cells)
	}
	return kernels.PutRows(x, rows, cells)
}
