package kernels

import (
	"context"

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
	v.job[0] = Job{Expr: o.build(&v.room), Into: into}
	return v.eval(ctx, v.job[:], nil)
}
