package matrix

import (
	"github.com/daphne-lite/daphne-lite/internal/routines"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// Softmax returns the exponentials of each row, scaled to a sum of 1.
func (x Expr[T]) Softmax() Expr[T] { return x.then(routines.Softmax) }

// AddBias adds to each channel of the images in x its cell of a column.
func (x Expr[T]) AddBias(bias Operand[T]) Expr[T] {
	b := sourceOf(bias)
	return derive[T](routines.BiasAdd(x.node(), b.node), x.owner, b.owner)
}

// BatchNorm returns gamma * (x - mean) / sqrt(variance + eps) + beta. The
// parameters are columns, with a cell for each channel of the images in x.
func (x Expr[T]) BatchNorm(gamma, beta, mean, variance Operand[T], eps float64) Expr[T] {
	g, b, m, v := sourceOf(gamma), sourceOf(beta), sourceOf(mean), sourceOf(variance)
	return derive[T](routines.BatchNorm(x.node(), g.node, b.node, m.node, v.node, eps), x.owner, g.owner, b.owner, m.owner, v.owner)
}

// BatchNormGradients returns the gradients of a normalisation of x by its own
// statistics, from that of the result. The scale is 1 / sqrt(variance + eps).
func (x Expr[T]) BatchNormGradients(dOut, gamma, mean, scale Operand[T]) (dx, dGamma, dBeta Expr[T]) {
	d, g, m, s := sourceOf(dOut), sourceOf(gamma), sourceOf(mean), sourceOf(scale)
	a, b, c := routines.BatchNormGradients(x.node(), d.node, g.node, m.node, s.node)
	owners := []*member{x.owner, d.owner, g.owner, m.owner, s.owner}
	return derive[T](a, owners...), derive[T](b, owners...), derive[T](c, owners...)
}

// A Window slides over images of floats, on the host. Each image, and each filter, is a row
// of a matrix, laid out by channel, height and width. The pairs are height, then
// width. Padding is zeros.
type Window[T Number] struct {
	Channels                 int
	Image, Size, Stride, Pad [2]int
}

func (w Window[T]) over(images *kernels.Array) routines.Window {
	return routines.Window{Images: images.Shape().Rows, Channels: w.Channels, Image: w.Image, Size: w.Size, Stride: w.Stride, Pad: w.Pad}
}

func floats[T Number](images Operand[T]) source { return sourceOf(exprOf(images).floats("a window")) }

// Convolve computes the cross-correlation of the images with each filter.
func (w Window[T]) Convolve(images, filters Operand[T]) (*DenseMatrix[T], error) {
	return routine[T](func(h routines.Host, a []*kernels.Array) (*kernels.Array, error) {
		return h.Convolve("convolve", w.over(a[0]), a[1].Shape().Rows, routines.Output, a[0], a[1])
	}, floats(images), sourceOf(filters))
}

// ConvolveGradients computes the gradients of Convolve's operands from that of its result.
func (w Window[T]) ConvolveGradients(images, filters, dOut Operand[T]) (dImages, dFilters *DenseMatrix[T], err error) {
	err = withArrays(func(s *Scope, a []*kernels.Array) error {
		h, window, n := s.host(), w.over(a[0]), a[1].Shape().Rows
		ofImages, err := h.Convolve("convolve", window, n, routines.Input, a[1], a[2])
		if err != nil {
			return err
		}
		ofFilters, err := h.Convolve("convolve", window, n, routines.Filter, a[0], a[2])
		if err != nil {
			ofImages.Close()
			return err
		}
		return adoptAll(s, []*kernels.Array{ofImages, ofFilters}, &dImages, &dFilters)
	}, floats(images), sourceOf(filters), sourceOf(dOut))
	return dImages, dFilters, err
}

// pool takes the images, and for a gradient that of the result too.
func (w Window[T]) pool(maximum bool, operands ...source) (*DenseMatrix[T], error) {
	return routine[T](func(h routines.Host, a []*kernels.Array) (*kernels.Array, error) {
		return h.Pool("pool", w.over(a[0]), maximum, a[0], append(a, nil)[1])
	}, operands...)
}

// MaxPool computes the maximum of each window.
func (w Window[T]) MaxPool(images Operand[T]) (*DenseMatrix[T], error) {
	return w.pool(true, floats(images))
}

// MeanPool computes the mean of each window.
func (w Window[T]) MeanPool(images Operand[T]) (*DenseMatrix[T], error) {
	return w.pool(false, floats(images))
}

// MaxPoolGradient computes the gradient of MaxPool's images from that of its result.
func (w Window[T]) MaxPoolGradient(images, dOut Operand[T]) (*DenseMatrix[T], error) {
	return w.pool(true, floats(images), sourceOf(dOut))
}

// MeanPoolGradient computes the gradient of MeanPool's images from that of its result.
func (w Window[T]) MeanPoolGradient(images, dOut Operand[T]) (*DenseMatrix[T], error) {
	return w.pool(false, floats(images), sourceOf(dOut))
}
