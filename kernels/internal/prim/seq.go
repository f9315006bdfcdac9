package prim

import (
	"fmt"
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// longestSeq is more cells than any memory holds, or any pipeline will walk.
const longestSeq = 1 << 40

type progression struct{ from, step float64 }

// Seq returns the column that repeated addition gives. Wherever no addition rounds,
// that is a formula, which takes no memory and runs on any device.
func Seq(from, to, step op.Scalar) *expr.Expr {
	t := from.Type()
	if to.Type() != t || step.Type() != t {
		return expr.Failedf("seq from %v to %v by %v: %w", t, to.Type(), step.Type(), errs.ErrType)
	}
	n, err := seqLength(from, to, step)
	if err != nil {
		return expr.Failedf("seq from %v to %v by %v%w", from, to, step, err)
	}
	p := progression{from.Float64(), step.Float64()}
	if t.IsFloat() && !p.exact(n, t) {
		return call("seq", p, result(t, n, 1)).On()[0]
	}
	wide := t
	if !t.IsFloat() {
		wide = op.Int64
	}
	steps := expr.Map(op.Mul, expr.Cast(expr.Index(op.PerRow, array.Column(n)), wide), expr.Const(step.To(wide)))
	return expr.Cast(expr.Map(op.Add, steps, expr.Const(from.To(wide))), t)
}

// SeqRows returns n rows, from first on, of the sequence that a step with these parameters makes.
func SeqRows(params any, t op.Type, first, n int) *expr.Expr {
	p := params.(progression)
	p.from = addRepeatedly(p.from, p.step, first, t)
	return call("seq", p, result(t, n, 1)).On()[0]
}

// seqLength returns the number of cells. Its errors go on from a description of the sequence.
func seqLength(from, to, step op.Scalar) (int, error) {
	t, stride := from.Type(), step.Float64()
	if !t.IsFloat() {
		stride = float64(step.Int64()) // an unsigned step may be a negative number that has wrapped
	}
	if stride == 0 || math.IsNaN(from.Float64()+stride) || math.IsNaN(to.Float64()) {
		return 0, fmt.Errorf(": %w: the step must not be 0, and nothing may be nan", alloc.ErrRange)
	}
	low, high := from, to
	if stride < 0 {
		low, high = to, from
	}
	if less(high, low) {
		return 0, nil
	}
	steps := math.Ceil(op.Sub.Apply(high, low).Float64() / math.Abs(stride))
	if !t.IsFloat() {
		steps = float64(uint64(high.Int64()-low.Int64()) / uint64(max(step.Int64(), -step.Int64())))
	}
	if !(steps < longestSeq) {
		return 0, fmt.Errorf(" is too long: %w", alloc.ErrNoMemory)
	}
	n := int(steps)
	if !t.IsFloat() {
		return n + 1, nil
	}
	last := addRepeatedly(from.Float64(), stride, n, t)
	if overshoot := (last - to.Float64()) * math.Copysign(1, stride); overshoot > 1e-13 {
		return n, nil
	}
	return n + 1, nil
}

func less(a, b op.Scalar) bool { return op.Lt.Apply(a, b).Bits() != 0 }

// addRepeatedly returns what n additions of step make of x in the float type t, without
// doing them all. Between two powers of two the floats are evenly spaced, so each
// addition there, but for the first, which may break a tie, moves by the same amount.
func addRepeatedly(x, step float64, n int, t op.Type) float64 {
	add := func(x float64) float64 { return op.Float(t, x+step).Float64() }
	for ; n > 0; n-- {
		second := add(x)
		third := add(second)
		fourth := add(third)
		if third == second {
			return second
		}
		// All the floats from near up to far, in magnitude, have the spacing of x.
		_, exponent := math.Frexp(x)
		near, far := math.Copysign(math.Ldexp(0.5, exponent), x), math.Copysign(math.Ldexp(1, exponent), x)
		inside := x != 0 && fourth/near > 1 && fourth/far < 1
		x = second
		if inside {
			move := third - second
			room := max((near-x)/move, (far-x)/move) - 2
			skipped := int(max(min(room, float64(n-1)), 0))
			x += float64(skipped) * move
			n -= skipped
		}
	}
	return x
}

// exact reports whether the float type t holds the first n terms, and the distances
// between them, without rounding.
func (p progression) exact(n int, t op.Type) bool {
	largest := math.Abs(p.from) + float64(n)*math.Abs(p.step)
	negativeZero := p.from == 0 && math.Signbit(p.from)
	if !(largest < 0x1p100) || largest < 0x1p-60 || negativeZero { // some GPUs flush tiny floats to 0
		return false
	}
	digits := 53
	if t == op.Float32 {
		digits = 24
	}
	_, exponent := math.Frexp(largest)
	spacing := math.Ldexp(1, exponent-digits)
	return math.Mod(p.from, spacing) == 0 && math.Mod(p.step, spacing) == 0
}

func seqOnHost(h *hostCall) error {
	if h.results[0].Type == op.Float32 {
		return produceSeq[float32](h)
	}
	return produceSeq[float64](h)
}

func produceSeq[T float32 | float64](h *hostCall) error {
	p := h.Params.(progression)
	next, step := T(p.from), T(p.step)
	return produce(h, h.results[0], func(run []T) {
		for i := range run {
			run[i] = next
			next += step
		}
	})
}
