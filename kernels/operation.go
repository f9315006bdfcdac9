package kernels

import (
	"context"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Operation is the last step of an expression, as a value, so that
// [Engine.Assign] can do it without allocating.
type Operation struct {
	Left, Right *Expr
	Scalar      op.Scalar // stands for a nil Right, if Code needs one
	Code        op.Code   // if 0: the product, or with a nil Right just Left
}

// Expr returns o as an expression.
func (o *Operation) Expr() *Expr {
	if o.Code == 0 && o.Right == nil {
		return o.Left
	}
	return o.build(new([2]Expr))
}

func (o *Operation) build(room *[2]Expr) *Expr {
	switch {
	case o.Code == 0 && o.Right == nil:
		return o.Left
	case o.Code == 0:
		return room[0].multiply(o.Left, o.Right)
	case o.Code.Arity() == 1:
		return room[0].apply(o.Code, o.Left)
	case o.Right == nil:
		return room[0].apply(o.Code, o.Left, room[1].fill(o.Scalar, Shape{1, 1}))
	default:
		return room[0].apply(o.Code, o.Left, o.Right)
	}
}

// Assign is [Engine.Eval] for one job that has an Into.
func (e *Engine) Assign(ctx context.Context, into *Array, o *Operation) error {
	v := e.evaluations.Get().(*evaluation)
	if e.direct != nil && ctx.Err() == nil && v.small(into, o) {
		e.evaluations.Put(v)
		return nil
	}
	v.job[0] = Job{Expr: o.build(&v.room), Into: into}
	return v.eval(ctx, v.job[:], nil)
}

// smallWork is the most arithmetic that takes less time than planning it.
const smallWork = 1 << 13

// small does an operation at once if it is little work on arrays that only the
// host has, and reports whether it could. Errors are left to the long way.
func (v *evaluation) small(into *Array, o *Operation) bool {
	a, b, shape, depth := o.Left.array, o.Left.array, into.Shape(), 1
	if o.Right != nil {
		b = o.Right.array
	}
	scalar := o.Right == nil && o.Code.Arity() == 2
	switch {
	case a == nil || b == nil || a.typ != into.typ || b.typ != into.typ || scalar && o.Scalar.Type() != into.typ || v.closed.Load():
		return false
	case o.Code == 0:
		if depth = a.cells.Cols(); o.Right == nil || a.cells.Rows() != shape.Rows || b.Shape() != (Shape{depth, shape.Cols}) || into.overlaps(a) || into.overlaps(b) {
			return false
		}
	case o.Code >= op.Select || o.Code == op.Pow || !o.Code.Takes(into.typ) || a.Shape() != shape || b.Shape() != shape:
		return false
	}
	if shape.Cells() > smallWork || shape.Cells()*min(depth, smallWork+1) > smallWork {
		return false
	}
	var grips [3]alloc.Grip
	c, arrays, ready := &v.call, [...]*Array{into, a, b}, true
	for i, operand := range [...]*simd.Operand{&c.Dst, &c.A, &c.B} {
		switch x := arrays[i]; {
		case x.isClosed():
			ready = false
		case i > 0 && x.same(into):
			*operand = c.Dst
		case i == 2 && x.same(a):
			*operand = c.A
		default: // which fails for another part of a storage that is held
			grips[i] = x.storage.Grab(x.cells, [...]alloc.Mode{alloc.Write, alloc.Read, alloc.Read}[i])
			*operand, ready = simd.Operand{Ptr: grips[i].Ptr, Stride: grips[i].Pitch}, ready && grips[i].Ptr != nil
		}
	}
	if c.Rows, c.Cols, v.scalar = shape.Rows, shape.Cols, o.Scalar.Bits(); scalar {
		c.B = simd.Operand{Ptr: unsafe.Pointer(&v.scalar)}
	}
	if ready {
		v.direct.Small(c, o.Code, into.typ, scalar, depth)
	}
	for i := range grips {
		grips[i].Release()
	}
	return ready
}
