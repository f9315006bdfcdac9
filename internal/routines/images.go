package routines

import (
	"fmt"
	"math"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Window slides over images. Each image is a row of a matrix, laid out by
// channel, height and width. The pairs are height, then width.
type Window struct {
	Images, Channels         int
	Image, Size, Stride, Pad [2]int
}

// Output returns the height and the width of the result.
func (w Window) Output() (out [2]int) {
	for i := range out {
		out[i] = (w.Image[i]+2*w.Pad[i]-w.Size[i])/w.Stride[i] + 1
	}
	return out
}

func area(size [2]int) int { return size[0] * size[1] }

func (w Window) check(name string) error {
	for i := range 2 {
		_, fits := intmath.Product(w.Images, w.Channels, w.Image[0]+2*w.Pad[0], w.Image[1]+2*w.Pad[1], w.Size[0], w.Size[1], 8)
		if !fits || min(w.Channels, w.Image[i], w.Size[i], w.Stride[i]) < 1 || w.Pad[i] < 0 || w.Size[i] > w.Image[i]+2*w.Pad[i] {
			return fmt.Errorf("%s: a window of %v with stride %v and padding %v does not suit %d channels of %v: %w",
				name, w.Size, w.Stride, w.Pad, w.Channels, w.Image, kernels.ErrShape)
		}
	}
	return nil
}

// slide calls f for each cell of the output, and each cell of its window that
// lies in the image: with their numbers in the output, the window and the image.
func (w Window) slide(f func(out, tap, in int)) {
	size := w.Output()
	for y := range size[0] {
		for x := range size[1] {
			top, left := y*w.Stride[0]-w.Pad[0], x*w.Stride[1]-w.Pad[1]
			for i := max(-top, 0); i < min(w.Size[0], w.Image[0]-top); i++ {
				for j := max(-left, 0); j < min(w.Size[1], w.Image[1]-left); j++ {
					f(y*size[1]+x, i*w.Size[1]+j, (top+i)*w.Image[1]+left+j)
				}
			}
		}
	}
}

// A stack is rows of equally many planes, in float64.
type stack struct {
	cells              []float64
	rows, planes, size int
}

func (s stack) plane(row, i int) []float64 { return s.cells[(row*s.planes+i)*s.size:][:s.size] }

// compute reads the operands into their stacks, and has f fill each row of the result.
func (h Host) compute(name string, operands []*kernels.Array, stacks []*stack, result *stack, f func(row int)) (*kernels.Array, error) {
	h.NoteFallback(name)
	shapeOf := func(s *stack) kernels.Shape { return kernels.Shape{Rows: s.rows, Cols: s.planes * s.size} }
	for i, a := range operands {
		if a.Shape() != shapeOf(stacks[i]) {
			return nil, fmt.Errorf("%s of %v where its sizes call for %v: %w", name, a.Shape(), shapeOf(stacks[i]), kernels.ErrShape)
		}
		var err error
		if stacks[i].cells, err = Read(h, a, op.Scalar.Float64); err != nil {
			return nil, err
		}
	}
	if err := h.Afford(shapeOf(result).Cells(), 16); err != nil {
		return nil, err
	}
	result.cells = make([]float64, shapeOf(result).Cells())
	if err := parallel.Once().Run(h.Context, h.Threads(), result.rows, func(_, row int) { f(row) }); err != nil {
		return nil, err
	}
	return fromSlice(h, operands[0].Type(), shapeOf(result), result.cells)
}

// A Role is one of the three matrices of a convolution.
type Role int

// The roles.
const (
	Input Role = iota
	Filter
	Output
)

// Convolve computes one matrix of a cross-correlation from the other two, given
// in the order of their roles: the output, or the gradient of the input or of the
// filter from that of the output.
func (h Host) Convolve(name string, w Window, filters int, want Role, a, b *kernels.Array) (*kernels.Array, error) {
	if err := w.check(name); err != nil {
		return nil, err
	}
	x, k := &stack{nil, w.Images, w.Channels, area(w.Image)}, &stack{nil, filters, w.Channels, area(w.Size)}
	y := &stack{nil, w.Images, filters, area(w.Output())}
	given := [...][]*stack{Input: {k, y}, Filter: {x, y}, Output: {x, k}}[want]
	pair := func(image, filter int) {
		for c := range w.Channels {
			xs, ks, ys := x.plane(image, c), k.plane(filter, c), y.plane(image, filter)
			w.slide([...]func(out, tap, in int){
				Input:  func(out, tap, in int) { xs[in] += ks[tap] * ys[out] },
				Filter: func(out, tap, in int) { ks[tap] += xs[in] * ys[out] },
				Output: func(out, tap, in int) { ys[out] += xs[in] * ks[tap] },
			}[want])
		}
	}
	return h.compute(name, []*kernels.Array{a, b}, given, [...]*stack{x, k, y}[want], func(row int) {
		for i := 0; want == Filter && i < w.Images; i++ {
			pair(i, row)
		}
		for i := 0; want != Filter && i < filters; i++ {
			pair(row, i)
		}
	})
}

// Pool returns the maximum or the mean of each window, padded with zeros. Given
// the gradient of that, it returns the gradient of x instead.
func (h Host) Pool(name string, w Window, maximum bool, images, gradient *kernels.Array) (*kernels.Array, error) {
	if err := w.check(name); err != nil {
		return nil, err
	}
	x, y := &stack{nil, w.Images, w.Channels, area(w.Image)}, &stack{nil, w.Images, w.Channels, area(w.Output())}
	operands, result := []*kernels.Array{images}, y
	if gradient != nil {
		operands, result = append(operands, gradient), new(*x)
	}
	taps := float64(area(w.Size))
	return h.compute(name, operands, []*stack{x, y}, result, func(row int) {
		for c := range w.Channels {
			xs, to := x.plane(row, c), result.plane(row, c)
			switch {
			case !maximum && gradient == nil:
				w.slide(func(out, _, in int) { to[out] += xs[in] / taps })
			case !maximum:
				w.slide(func(out, _, in int) { to[in] += y.plane(row, c)[out] / taps })
			default:
				for out, in := range w.peaks(xs) {
					if in >= 0 && gradient == nil {
						to[out] = xs[in]
					} else if in >= 0 {
						to[in] += y.plane(row, c)[out]
					}
				}
			}
		}
	})
}

// peaks returns where each window has its first maximum, or -1 if in the padding.
func (w Window) peaks(plane []float64) []int {
	peaks, inside := make([]int, area(w.Output())), make([]int, area(w.Output()))
	w.slide(func(out, _, in int) {
		if inside[out]++; inside[out] == 1 || plane[in] > plane[peaks[out]] || math.IsNaN(plane[in]) {
			peaks[out] = in
		}
	})
	for out, n := range inside {
		if n == 0 || n < area(w.Size) && plane[peaks[out]] < 0 {
			peaks[out] = -1
		}
	}
	return peaks
}
