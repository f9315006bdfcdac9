package matrix

import (
	"github.com/daphne-lite/daphne-lite/kernels"
)

// Softmax returns the exponentials of each row, scaled to a sum of 1.
func (x Expr[T]) Softmax() Expr[T] { return x.then(kernels.Softmax) }

// AddBias adds to each channel of the images in x its cell of a column.
func (x Expr[T]) AddBias(bias Operand[T]) Expr[T] {
	return derive[T](kernels.AddBias(x.node(), nodeOf(bias)), ownerOf(x, bias))
}

// BatchNorm returns gamma * (x - mean) / sqrt(variance + eps) + beta. The
// parameters are columns, with a cell for each channel of the images in x.
func (x Expr[T]) BatchNorm(gamma, beta, mean, variance Operand[T], eps float64) Expr[T] {
	node := kernels.BatchNorm(x.node(), nodeOf(gamma), nodeOf(beta), nodeOf(mean), nodeOf(variance), eps)
	return derive[T](node, ownerOf(x, gamma, beta, mean, variance))
}

// BatchNormGradients returns the gradients of a normalisation of x by its own
// statistics, from that of the result. The scale is 1 / sqrt(variance + eps).
func (x Expr[T]) BatchNormGradients(dOut, gamma, mean, scale Operand[T]) (dx, dGamma, dBeta Expr[T]) {
	a, b, c := kernels.BatchNormGradients(x.node(), nodeOf(dOut), nodeOf(gamma), nodeOf(mean), nodeOf(scale))
	owner := ownerOf(x, dOut, gamma, mean, scale)
	return derive[T](a, owner), derive[T](b, owner), derive[T](c, owner)
}

// A Window slides over images of floats. Each image, and each filter, is a row
// of a matrix, laid out by channel, height and width. The pairs are height, then
// width. Padding is zeros. Pass it to [Expr.Convolve], [Expr.MaxPool] or [Expr.MeanPool].
type Window[T Number] struct {
	Channels                 int
	Image, Size, Stride, Pad [2]int
}

// Output returns the height and the width of each image in a result, or zeros if the
// window does not suit the image.
func (w Window[T]) Output() [2]int { return kernels.Window(w).Output() }

// images returns the node of x, which must be floats for a window to slide over it.
func (x Expr[T]) images() *kernels.Expr { return nodeOf[T](x.floats("a window")) }

// Convolve returns the cross-correlation of the images in x with each filter. An
// image of the result has a channel for each filter.
func (x Expr[T]) Convolve(w Window[T], filters Operand[T]) Expr[T] {
	return derive[T](kernels.Window(w).Convolve(x.images(), nodeOf(filters)), ownerOf(x, filters))
}

// ConvolveGradients returns the gradients of the operands of [Expr.Convolve] from that
// of its result. Each is computed only if it is used.
func (x Expr[T]) ConvolveGradients(w Window[T], filters, dOut Operand[T]) (dImages, dFilters Expr[T]) {
	window, owner := kernels.Window(w), ownerOf(x, filters, dOut)
	dFilters = derive[T](window.FiltersGradient(x.images(), nodeOf(dOut)), owner)
	dImages = derive[T](window.ImagesGradient(nodeOf(filters), nodeOf(dOut)), owner)
	// Each gradient checks only the two operands that it reads.
	switch {
	case dFilters.Err() != nil:
		return dFilters, dFilters
	case dImages.Err() != nil:
		return dImages, dImages
	default:
		return dImages, dFilters
	}
}

// MaxPool returns the maximum of each window over the images in x, or NaN if it has one.
func (x Expr[T]) MaxPool(w Window[T]) Expr[T] {
	return derive[T](kernels.Window(w).MaxPool(x.images()), x.owner)
}

// MeanPool returns the mean of each window over the images in x. The padding counts.
func (x Expr[T]) MeanPool(w Window[T]) Expr[T] {
	return derive[T](kernels.Window(w).MeanPool(x.images()), x.owner)
}

// MaxPoolGradient returns the gradient of x in [Expr.MaxPool] from that of its result. A
// window gives its part to its last NaN, or else to its first greatest cell, or to no
// cell if the padding is greater than all.
func (x Expr[T]) MaxPoolGradient(w Window[T], dOut Operand[T]) Expr[T] {
	return derive[T](kernels.Window(w).MaxPoolGradient(x.images(), nodeOf(dOut)), ownerOf(x, dOut))
}

// MeanPoolGradient returns the gradient of x in [Expr.MeanPool] from that of its result.
func (x Expr[T]) MeanPoolGradient(w Window[T], dOut Operand[T]) Expr[T] {
	return derive[T](kernels.Window(w).MeanPoolGradient(x.images(), nodeOf(dOut)), ownerOf(x, dOut))
}

// Convolve computes [Expr.Convolve] of the images.
//
// Deprecated: Use [Expr.Convolve], which fuses with other work and can be prepared.
func (w Window[T]) Convolve(images, filters Operand[T]) (*DenseMatrix[T], error) {
	return exprOf(images).Convolve(w, filters).Eval()
}

// ConvolveGradients computes both results of [Expr.ConvolveGradients] of the images.
//
// Deprecated: Use [Expr.ConvolveGradients], which fuses with other work and can be prepared.
func (w Window[T]) ConvolveGradients(images, filters, dOut Operand[T]) (dImages, dFilters *DenseMatrix[T], err error) {
	dx, dk := exprOf(images).ConvolveGradients(w, filters, dOut)
	m, err := evalMatrices[T](dx.owner, dx.node(), dk.node())
	return m[0], m[1], err
}

// MaxPool computes [Expr.MaxPool] of the images.
//
// Deprecated: Use [Expr.MaxPool], which fuses with other work and can be prepared.
func (w Window[T]) MaxPool(images Operand[T]) (*DenseMatrix[T], error) {
	return exprOf(images).MaxPool(w).Eval()
}

// MeanPool computes [Expr.MeanPool] of the images.
//
// Deprecated: Use [Expr.MeanPool], which fuses with other work and can be prepared.
func (w Window[T]) MeanPool(images Operand[T]) (*DenseMatrix[T], error) {
	return exprOf(images).MeanPool(w).Eval()
}

// MaxPoolGradient computes [Expr.MaxPoolGradient] of the images.
//
// Deprecated: Use [Expr.MaxPoolGradient], which fuses with other work and can be prepared.
func (w Window[T]) MaxPoolGradient(images, dOut Operand[T]) (*DenseMatrix[T], error) {
	return exprOf(images).MaxPoolGradient(w, dOut).Eval()
}

// MeanPoolGradient computes [Expr.MeanPoolGradient] of the images.
//
// Deprecated: Use [Expr.MeanPoolGradient], which fuses with other work and can be prepared.
func (w Window[T]) MeanPoolGradient(images, dOut Operand[T]) (*DenseMatrix[T], error) {
	return exprOf(images).MeanPoolGradient(w, dOut).Eval()
}
