package routines

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the layers of neural networks that are expressions. Their
// parameters are columns, with a value for each channel of the images.

// Relu returns x with zeros for its negative cells.
func Relu(x *kernels.Expr) *kernels.Expr { return apply(op.MaxLeft, x, 0) }

// Softmax returns the exponentials of each row, scaled to a sum of 1.
func Softmax(x *kernels.Expr) *kernels.Expr {
	e := kernels.Map(op.Exp, sub(x, kernels.Reduce(op.MaxLeft, op.PerRow, x)))
	return kernels.Map(op.Div, e, kernels.Reduce(op.Add, op.PerRow, e))
}

func sub(a, b *kernels.Expr) *kernels.Expr { return kernels.Map(op.Sub, a, b) }
func mul(a, b *kernels.Expr) *kernels.Expr { return kernels.Map(op.Mul, a, b) }

// perChannel returns a row that has each channel's parameter over its cells in x.
func perChannel(x, parameter *kernels.Expr) *kernels.Expr {
	channels, cols := parameter.Shape().Rows, x.Shape().Cols
	switch {
	case x.Err() != nil:
		return x
	case parameter.Err() != nil:
		return parameter
	case parameter.Shape().Cols != 1 || channels == 0 || cols%channels != 0:
		return kernels.Failed(fmt.Errorf("a %v parameter is not a column for the channels of %v: %w", parameter.Shape(), x.Shape(), kernels.ErrShape))
	}
	channel := apply(op.Div, kernels.Index(op.PerCol, kernels.Shape{Rows: 1, Cols: cols}), float64(cols/channels))
	return kernels.Gather(parameter, channel, kernels.Const(op.Of[int64](0)))
}

// BiasAdd adds its bias to each channel.
func BiasAdd(x, bias *kernels.Expr) *kernels.Expr { return kernels.Map(op.Add, x, perChannel(x, bias)) }

// BatchNorm returns gamma * (x - mean) / sqrt(variance + eps) + beta.
func BatchNorm(x, gamma, beta, mean, variance *kernels.Expr, eps float64) *kernels.Expr {
	scale := kernels.Map(op.Div, gamma, kernels.Map(op.Sqrt, apply(op.Add, variance, eps)))
	return BiasAdd(mul(sub(x, perChannel(x, mean)), perChannel(x, scale)), beta)
}

// BatchNormGradients returns the gradients of a normalisation by the batch's own
// statistics, from that of its output. The scale is 1 / sqrt(variance + eps).
func BatchNormGradients(x, dOut, gamma, mean, scale *kernels.Expr) (dx, dGamma, dBeta *kernels.Expr) {
	normal, channels := mul(sub(x, perChannel(x, mean)), perChannel(x, scale)), mean.Shape().Rows
	if normal.Err() == nil && dOut.Shape() != x.Shape() {
		normal = kernels.Failed(fmt.Errorf("a %v gradient of %v: %w", dOut.Shape(), x.Shape(), kernels.ErrShape))
	}
	if normal.Err() != nil {
		return normal, normal, normal
	}
	planes := kernels.Shape{Rows: channels, Cols: x.Shape().Cols / channels}
	total := func(y *kernels.Expr) *kernels.Expr {
		return kernels.Reduce(op.Add, op.PerRow, kernels.Reshape(kernels.Reduce(op.Add, op.PerCol, y), planes))
	}
	average := func(sums *kernels.Expr) *kernels.Expr {
		return perChannel(x, apply(op.Div, sums, float64(x.Shape().Rows*planes.Cols)))
	}
	dGamma, dBeta = total(mul(dOut, normal)), total(dOut)
	dx = sub(sub(dOut, average(dBeta)), mul(normal, average(dGamma)))
	return mul(dx, perChannel(x, mul(gamma, scale))), dGamma, dBeta
}
