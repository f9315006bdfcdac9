package matrix

import (
	"errors"
	"fmt"

	"github.com/daphne-lite/daphne-lite/internal/routines"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Expr describes a matrix that can be computed. It is a value that never
// changes, and may be evaluated any number of times. If its operands do not
// suit each other it carries an error, as does every Expr built from it.
type Expr[T Number] struct {
	last  kernels.Operation
	owner *member // the operand in the innermost scope, if there is any
}

// An Operand is an [Expr] or a [*DenseMatrix].
type Operand[T Number] interface{ operand(T) }

func (Expr[T]) operand(T) {}

// exprOf calls no method of o, which would move every operand to the heap.
func exprOf[T Number](o Operand[T]) Expr[T] {
	switch o := o.(type) {
	case Expr[T]:
		return o
	case *DenseMatrix[T]:
		if o != nil {
			return o.Expr
		}
	case *Expr[T]:
		if o != nil {
			return *o
		}
	case nil:
	default:
		return derive[T](kernels.Failed(fmt.Errorf("an operand that embeds a matrix, and is none: %w", ErrType)))
	}
	return Expr[T]{}
}

// node returns x for package kernels.
func (x *Expr[T]) node() *kernels.Expr {
	if x.last.Left == nil {
		return kernels.Failed(errUnmade())
	}
	return x.last.Expr()
}

func (m *member) place() *Scope {
	if m == nil {
		return nil
	}
	return m.scope.Load()
}

// inner returns the one of two members, which may be nil, that decides where work runs.
func inner(a, b *member) *member {
	if innermost(a.place(), b.place()) == a.place() {
		return a
	}
	return b
}

// derive returns an expression whose operands have the given owners.
func derive[T Number](node *kernels.Expr, owners ...*member) (x Expr[T]) {
	x.last.Left = node
	for _, owner := range owners {
		x.owner = inner(x.owner, owner)
	}
	return x
}

// then returns f of x.
func (x Expr[T]) then(f func(*kernels.Expr) *kernels.Expr) Expr[T] {
	node := x.node()
	if node.Err() == nil {
		node = f(node)
	}
	return derive[T](node, x.owner)
}

// Err returns the error that evaluating x is sure to give, if any.
func (x Expr[T]) Err() error { return x.node().Err() }

// Dims returns the numbers of rows and columns, which are 0 if x carries an error.
func (x Expr[T]) Dims() (rows, cols int) {
	shape := x.node().Shape()
	return shape.Rows, shape.Cols
}

// Const returns v as a 1x1 matrix, which stretches to any shape.
func Const[T Number](v T) Expr[T] { return Full(1, 1, v) }

// Full returns a matrix with v in every cell. Evaluated, it takes no memory until
// a second cell is changed.
func Full[T Number](rows, cols int, v T) Expr[T] {
	return derive[T](kernels.Fill(op.Of(v), kernels.Shape{Rows: rows, Cols: cols}))
}

// Identity returns the n×n identity matrix.
func Identity[T Number](n int) Expr[T] { return Full[T](n, 1, 1).DiagonalMatrix() }

// Index returns the matrix of each cell's row (PerRow) or column (PerCol).
func Index(axis Axis, rows, cols int) Expr[int64] {
	if axis != PerRow && axis != PerCol {
		return derive[int64](kernels.Failed(fmt.Errorf("index along %v: %w", axis, ErrRange)))
	}
	return derive[int64](kernels.Index(axis, kernels.Shape{Rows: rows, Cols: cols}))
}

// Cast converts each cell. Floats are truncated to the nearest value that an
// integer type has, and NaN to 0; integers wrap.
func Cast[To, From Number](x Operand[From]) Expr[To] {
	from := exprOf(x)
	return derive[To](kernels.Cast(from.node(), op.TypeOf[To]()), from.owner)
}

// Eval computes x as a new matrix.
func (x Expr[T]) Eval(in ...Place) (*DenseMatrix[T], error) {
	return create[T](choose(x.owner.place(), in), func(h routines.Host) (*kernels.Array, error) { return h.Compute(h.Context, x.node()) })
}

// Value computes x, which must be 1x1, and returns its cell.
func (x Expr[T]) Value(in ...Place) (T, error) {
	if rows, cols := x.Dims(); x.Err() == nil && (rows != 1 || cols != 1) {
		return 0, fmt.Errorf("take the one value of %dx%d: %w", rows, cols, ErrShape)
	}
	m, err := x.Eval(in...)
	if err != nil {
		return 0, err
	}
	defer m.Close()
	return m.Get(0, 0)
}

// Assign computes x into m, which must have its shape unless it is a [Const].
// After a failure, m may hold some of the new values.
func (m *DenseMatrix[T]) Assign(x Operand[T], in ...Place) error {
	from := exprOf(x)
	if _, err := m.home(); err != nil || from.last.Left == nil {
		return errUnmade()
	}
	if from.owner == nil {
		from = m.stretched(from)
	}
	s := choose(inner(m.owner, from.owner).place(), in)
	if err := s.usable(); err != nil {
		return err
	}
	return s.runtime.engine.Assign(s.ctx, m.array, &from.last)
}

// stretched gives a [Const] the shape of m, and leaves all else alone.
func (m *DenseMatrix[T]) stretched(x Expr[T]) Expr[T] {
	node := x.node()
	if v, ok := node.Constant(); ok && x.owner == nil && node.Shape().Cells() == 1 {
		return derive[T](kernels.Fill(v, m.array.Shape()))
	}
	return x
}

// An Assignment is one of several that are done [Together].
type Assignment struct {
	job   kernels.Job
	owner *member
}

// Becomes returns the assignment of x to m.
func (m *DenseMatrix[T]) Becomes(x Operand[T]) Assignment {
	if _, err := m.home(); err != nil {
		return Assignment{}
	}
	from := m.stretched(exprOf(x))
	return Assignment{kernels.Job{Expr: from.node(), Into: m.array}, inner(m.owner, from.owner)}
}

// Together does assignments to different cells at once, as Go's a, b = x, y does.
// They share what their expressions have in common, and passes over memory.
func Together(assignments ...Assignment) error {
	jobs, owner := make([]kernels.Job, len(assignments)), (*member)(nil)
	for i, a := range assignments {
		if jobs[i], owner = a.job, inner(owner, a.owner); a.job.Into == nil {
			return errUnmade()
		}
	}
	s := choose(owner.place(), nil)
	if err := s.usable(); err != nil {
		return err
	}
	return s.runtime.engine.Eval(s.ctx, jobs)
}

// A source is an operand of any type, for a routine.
type source struct {
	node  *kernels.Expr
	owner *member
}

func sourceOf[T Number](o Operand[T]) source {
	x := exprOf(o)
	return source{x.node(), x.owner}
}

// withArrays evaluates operands for f, in their innermost scope.
func withArrays(f func(*Scope, []*kernels.Array) error, operands ...source) error {
	jobs, owner := make([]kernels.Job, len(operands)), (*member)(nil)
	for i, o := range operands {
		jobs[i].Expr, owner = o.node, inner(owner, o.owner)
	}
	s := choose(owner.place(), nil)
	if err := s.usable(); err != nil {
		return err
	}
	if err := s.runtime.engine.Eval(s.ctx, jobs); err != nil {
		return err
	}
	arrays := make([]*kernels.Array, len(jobs))
	for i, job := range jobs {
		arrays[i] = job.Result
		defer job.Result.Close()
	}
	return f(s, arrays)
}

// routine returns what f makes of its operands.
func routine[T Number](f func(routines.Host, []*kernels.Array) (*kernels.Array, error), operands ...source) (m *DenseMatrix[T], err error) {
	err = withArrays(func(s *Scope, arrays []*kernels.Array) error {
		m, err = create[T](s, func(h routines.Host) (*kernels.Array, error) { return f(h, arrays) })
		return err
	}, operands...)
	return m, err
}

// adoptAll makes matrices of all the arrays, or of none.
func adoptAll[T Number](s *Scope, arrays []*kernels.Array, results ...**DenseMatrix[T]) error {
	errs := make([]error, len(arrays))
	for i, a := range arrays {
		*results[i], errs[i] = adopt[T](s, a, nil)
	}
	err := errors.Join(errs...)
	for i := 0; i < len(results) && err != nil; i++ {
		_, *results[i] = (*results[i]).Close(), nil
	}
	return err
}
