package routines

import (
	"fmt"
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the routines that are expressions, and so run on any device.

// StdDev returns the population standard deviations of the floats in x.
func StdDev(axis op.Axis, x *kernels.Expr) *kernels.Expr {
	return kernels.Map(op.Sqrt, kernels.Map(op.Abs, kernels.Variance(axis, x))) // Abs spares the check of the domain
}

// IsSymmetric returns 1 if x, which must be square, equals its transpose, and else 0.
func IsSymmetric(x *kernels.Expr) *kernels.Expr {
	if x.Shape().Rows != x.Shape().Cols {
		return kernels.Failed(fmt.Errorf("test the symmetry of %v, which is not square: %w", x.Shape(), kernels.ErrShape))
	}
	differs := kernels.Keep(op.Lt, x.Shape(), kernels.Map(op.Ne, x, kernels.Transpose(x)))
	return apply(op.Le, kernels.Reduce(op.Max, op.All, differs), 0)
}

// Replace returns x with replacement in each cell that equals pattern. NaN equals NaN.
func Replace(x *kernels.Expr, pattern, replacement op.Scalar) *kernels.Expr {
	match := kernels.Map(op.Eq, x, kernels.Const(pattern))
	if math.IsNaN(pattern.Float64()) {
		match = kernels.Map(op.IsNaN, x)
	}
	return kernels.Where(match, kernels.Const(replacement), x)
}

// Bin returns the number of each cell's bin, of equal ones between low and high.
func Bin(x *kernels.Expr, bins int, low, high float64) *kernels.Expr {
	switch {
	case bins < 1:
		return kernels.Failed(fmt.Errorf("bin into %d bins: %w: there must be at least one", bins, alloc.ErrRange))
	case !(low <= high) || math.IsInf(low, 0) || math.IsInf(high, 0):
		return kernels.Failed(fmt.Errorf("bin from %v to %v: %w: the bounds must be finite and in order", low, high, alloc.ErrRange))
	case low == high && bins > 1:
		return kernels.Failed(fmt.Errorf("bin from %v to %v: %w: that leaves no room for %d bins", low, high, alloc.ErrRange, bins))
	case low == high:
		return kernels.Fill(op.Int(x.Type(), 0), x.Shape())
	}
	v := apply(op.Div, apply(op.Sub, kernels.Cast(x, op.Float64), low), (high-low)/float64(bins))
	return kernels.Cast(clamp(apply(op.Sub, kernels.Map(op.Ceil, v), 1), float64(bins-1)), x.Type())
}

// Quantize maps floats between low and high, widened to include 0, to Uint8.
func Quantize(x *kernels.Expr, low, high float64) *kernels.Expr {
	top := float32(max(high, 0))
	step := (top - float32(min(low, 0))) / 256
	zero := min(max(math.Round(float64(255-top/step)), 0), 255)
	v := apply(op.Add, apply(op.Div, kernels.Cast(x, op.Float32), float64(step)), zero)
	return kernels.Cast(clamp(kernels.Map(op.Round, v), 255), op.Uint8)
}

func apply(code op.Code, x *kernels.Expr, v float64) *kernels.Expr {
	return kernels.Map(code, x, kernels.Const(op.Float(x.Type(), v)))
}

// clamp keeps NaN.
func clamp(x *kernels.Expr, most float64) *kernels.Expr {
	return apply(op.MinLeft, apply(op.MaxLeft, x, 0), most)
}
