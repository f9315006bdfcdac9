package interp

import (
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An assembly is matrices that are yet to be put together. A cbind or an rbind that is the
// operand of another gives one in place of a matrix, so that the outermost computes all the
// parts in one evaluation, each straight into its place. No other call ever sees one.
type assembly struct {
	axis  op.Axis
	shape kernels.Shape
	parts valueList // matrices, and assemblies along the other axis
}

func (*assembly) retain()    {} // it is only ever handed on
func (a *assembly) release() { a.parts.release() }

// isBind reports whether x is a call of cbind or rbind.
func isBind(x *check.Expr) bool {
	return x.Builtin != nil && (x.Name == "cbind" || x.Name == "rbind")
}

// nestBinds returns code in which a bind that the next statement only extends has become
// its operand: A = cbind(a, b); A = cbind(A, c) is then A = cbind(cbind(a, b), c).
func nestBinds(code []*check.Stmt) (nested []*check.Stmt) {
	const mostNested = 16 // which spares Go's stack
	depth := 0
	for _, s := range code {
		last := len(nested) - 1
		if last < 0 || depth == mostNested || !extendsBind(s, nested[last]) {
			nested, depth = append(nested, s), 0
			continue
		}
		joined, outer := *s, *s.Exprs[0]
		outer.Args = []*check.Expr{nested[last].Exprs[0], outer.Args[1]}
		joined.Exprs = []*check.Expr{&outer}
		nested[last] = &joined
		depth++
	}
	return nested
}

// extendsBind reports whether s is a bind whose first operand is the only use of the bind
// before it. Being first, that operand is still evaluated in the same order.
func extendsBind(s, before *check.Stmt) bool {
	assignsBind := func(s *check.Stmt) bool { return s.Kind == check.Assign && len(s.Slots) == 1 && isBind(s.Exprs[0]) }
	if !assignsBind(s) || !assignsBind(before) {
		return false
	}
	first := s.Exprs[0].Args[0]
	return first.IsVariable() && first.Last && first.Slot == before.Slots[0]
}

// bind is cbind or rbind.
func bind(axis op.Axis) func(*call) value {
	return func(c *call) value {
		c.convertParts(c.args)
		a := &assembly{axis: axis, shape: c.boundShape(axis)}
		for i, v := range c.args {
			if inner, ok := v.ref.(*assembly); ok && inner.axis == axis {
				a.parts = append(a.parts, inner.parts...)
			} else {
				a.parts = append(a.parts, v)
			}
			c.args[i] = value{}
		}
		if c.inBind {
			c.in.store.deadline()
			return value{Type: c.results[0], ref: a}
		}
		whole, outermost, err := kernels.Bind(axis, c.partExprs(a.parts)...)
		c.must(err)
		c.in.store.noteNew(whole)
		result := value{Type: c.results[0], ref: c.in.store.adopt(whole)}
		var jobs []kernels.Job
		for i, job := range outermost {
			jobs = c.appendJobs(jobs, a.parts[i], job.Into)
		}
		// With no value left that refers to the parts, they are computed straight into the result.
		a.release()
		c.flush(jobs...)
		return result
	}
}

// convertParts casts matrices, and the parts of assemblies, to the result's value type.
func (c *call) convertParts(parts valueList) {
	for i, v := range parts {
		if a, ok := v.ref.(*assembly); ok {
			c.convertParts(a.parts)
		} else if v.Value != c.typ() {
			parts.set(i, c.cast(v, c.results[0]))
		}
	}
}

// boundShape returns the shape of the two arguments together, and fails if they do not suit.
func (c *call) boundShape(axis op.Axis) kernels.Shape {
	a, b := partShape(c.args[0]), partShape(c.args[1])
	shape, suit := kernels.Shape{Rows: a.Rows + b.Rows, Cols: a.Cols}, a.Cols == b.Cols
	if axis == op.PerRow {
		shape, suit = kernels.Shape{Rows: a.Rows, Cols: a.Cols + b.Cols}, a.Rows == b.Rows
	}
	if _, fits := intmath.Product(shape.Rows, shape.Cols, cellType(c.typ()).Size()); !suit || !fits { // Bind has the words for that
		_, _, err := kernels.Bind(axis, c.partExprs(c.args)...)
		c.must(err)
	}
	return shape
}

func partShape(v value) kernels.Shape {
	if a, ok := v.ref.(*assembly); ok {
		return a.shape
	}
	return v.matrix().shape()
}

// partExprs returns parts as expressions. Zeros stand for an assembly.
func (c *call) partExprs(parts valueList) []*kernels.Expr {
	exprs := make([]*kernels.Expr, len(parts))
	for i, v := range parts {
		if a, ok := v.ref.(*assembly); ok {
			exprs[i] = kernels.Fill(op.Int(cellType(c.typ()), 0), a.shape)
		} else {
			exprs[i] = c.cells(v)
		}
	}
	return exprs
}

// appendJobs adds the jobs that compute a part into a view, which they take over.
func (c *call) appendJobs(jobs []kernels.Job, part value, into *kernels.Array) []kernels.Job {
	a, ok := part.ref.(*assembly)
	if !ok {
		return append(jobs, kernels.Job{Expr: c.cells(part), Into: into})
	}
	defer into.Close()
	row, col := 0, 0
	for _, v := range a.parts {
		shape := partShape(v)
		view, _ := into.View(shape.Whole().Shift(row, col)) // it lies within a new array
		jobs = c.appendJobs(jobs, v, view)
		if a.axis == op.PerRow {
			col += shape.Cols
		} else {
			row += shape.Rows
		}
	}
	return jobs
}
