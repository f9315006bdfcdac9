package window

import (
	"math"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A pooling takes one channel at a time, and a vector takes as many windows as it has lanes.
// Where the images do not allow that, a stage does: each window is a column of its lines.
// Wide windows are left to host_wide.go.

// poolPieces returns pieces that lie together in memory if they can: some whole planes,
// or else whole rows of one.
func (h host[T]) poolPieces(images, stageBytes int) pieces {
	const longestLine = 2048
	out := h.Output()
	across := evenly(out[1], min(longestLine, mostStaged/Area(h.Size)), 1)
	pixelRows := stageBytes / (h.cell * h.Size[1] * across.size)
	rows := max((pixelRows-h.Size[0])/h.rowStep()+1, 4*((h.Size[0]-1)/h.rowStep())) // the second so that few rows are staged twice
	return pieces{evenly(images, pixelRows/h.pixelRows(out[0]), 1), [2]cut{evenly(out[0], rows, 1), across}}
}

// byPlanes makes each channel an image of its own, unless a matrix has gaps between its
// rows. Many small planes can then be in one piece.
func (h *host[T]) byPlanes(matrices ...*plan.Memory) {
	for _, m := range matrices {
		if m.Rows > 1 && m.RowStride != m.Cols*h.cell {
			return
		}
	}
	for _, m := range matrices {
		m.Rows *= h.Channels
		m.Cols /= h.Channels
		m.RowStride = m.Cols * h.cell
	}
	h.Channels = 1
}

// The rows of a worker's spare matrix.
const (
	countsOrFloors = iota // for each column, the B of simd.Pool
	zeros                 // the floors of a row of windows that reaches above or below the image
	secondStage           // the first line of one
)

// poolWorkers returns the pieces of a pooling, and workers that have so many stages of pixels.
func (h host[T]) poolWorkers(code op.Code, images, stages int) (pieces, []worker[T], error) {
	const stageBytes = 16 << 10 // which stay in the first level of cache
	p := h.poolPieces(images, stageBytes)
	largest := p.largest()
	spare := [2]int{secondStage + (stages-1)*h.pixelRows(largest.out[0].n)*h.Size[1], largest.cols()}
	workers, err := h.workers(p.count()*h.Channels, largest, 1, 1, spare)
	h.startFloors(code, workers, largest.cols())
	return p, workers, err
}

// blank returns what stands for the padding in a stage. It must not be a peak, so for a
// maximum it is -Inf, and a window that reaches into it gets a floor of 0 instead.
func blank[T float](code op.Code) T {
	if code == op.Max {
		return T(math.Inf(-1))
	}
	return 0
}

// startFloors fills so many columns of the workers' spare rows, as for windows with no padding.
func (h host[T]) startFloors(code op.Code, workers []worker[T], cols int) {
	usual := T(Area(h.Size))
	if code == op.Max {
		usual = blank[T](code)
	}
	for i := range workers {
		fill(cells[T](workers[i].spare, countsOrFloors, 0, cols), usual)
		clear(cells[T](workers[i].spare, zeros, 0, cols))
	}
}

// padded reports whether the window of an output reaches into the padding along an axis.
func (w *Window) padded(axis, output int) bool {
	first := output*w.Stride[axis] - w.Pad[axis]
	return first < 0 || first+w.Size[axis] > w.Image[axis]
}

// setFloors sets those of the columns of a piece.
func (w *worker[T]) setFloors(code op.Code, window *Window, p piece) {
	if code != op.Max || window.Pad[1] == 0 {
		return
	}
	floors, width := cells[T](w.spare, countsOrFloors, 0, p.cols()), p.out[1].n
	for i := range width {
		floors[i] = blank[T](code)
		if window.padded(1, p.out[1].first+i) {
			floors[i] = 0
		}
	}
	repeat(floors, width)
}

// floors returns the least maximum of each window in a row of outputs.
func (w *worker[T]) floors(window *Window, row int) simd.Operand {
	if window.padded(0, row) {
		return w.spare.At(zeros, 0)
	}
	return w.spare.At(countsOrFloors, 0)
}

func (h host[T]) MeanPool(y, x plan.Memory) error { return h.pool(op.Add, y, x) }
func (h host[T]) MaxPool(y, x plan.Memory) error  { return h.pool(op.Max, y, x) }

func (h host[T]) pool(code op.Code, y, x plan.Memory) error {
	h.byPlanes(&y, &x)
	switch {
	case h.wide():
		return h.poolWide(code, y, x)
	case h.Stride[1] <= 2 && h.Output()[1] >= simd.Lanes(isa.AVX2, h.typ): // which is enough for NEON too
		return h.poolDirectly(code, y, x)
	}
	p, workers, err := h.poolWorkers(code, x.Rows, 1)
	if err != nil {
		return err
	}
	unfolder, loader := h.fillers()
	pool := simd.Pool(h.Level(), code, h.typ, 1)
	pitch := workers[0].pixels.lines.Stride
	offsets := h.tapOffsets(h.Size[1]*pitch, pitch)
	return h.Parallel(h.ctx, p.count()*h.Channels, func(worker, task int) {
		w := &workers[worker]
		piece, channel := p.piece(task/h.Channels), span{task % h.Channels, 1}
		w.take(piece, channel, channel)
		w.unfold(unfolder, x, blank[T](code))
		w.setFloors(code, &h.Window, piece)
		c := &w.call
		c.Dst, c.A = w.outputs.lines, simd.Operand{Ptr: w.pixels.lines.Ptr, Stride: h.rowStep() * h.Size[1] * pitch}
		c.Cols = piece.cols()
		w.poolRows(pool, code, &h.Window, piece.out[0], offsets)
		w.outputs.move(c, loader.reversed(), y)
	})
}

// poolDirectly is for rows of outputs that fill vectors, with a stride that those can
// take. It unfolds nothing, and copies the pixels only if they need padding around them.
func (h host[T]) poolDirectly(code op.Code, y, x plan.Memory) error {
	const pieceBytes, readAhead = 64 << 10, 4 << 10
	out := h.Output()
	padded := h.Pad != [2]int{}
	p := h.poolPieces(x.Rows, pieceBytes)

	// A copy is the stage of a window that is one cell wide, for the pixels of a piece.
	copying := h
	copying.Size[1], copying.Stride[1] = 1, 1
	pixelsOf := func(p piece) piece {
		return piece{span{p.images.first, 1}, [2]span{p.out[0], {p.out[1].first * h.Stride[1], (p.out[1].n-1)*h.Stride[1] + h.Size[1]}}}
	}
	workers, err := copying.workers(p.count()*h.Channels, pixelsOf(p.largest()), 1, 0, [2]int{secondStage, p.out[1].size})
	if err != nil {
		return err
	}
	h.startFloors(code, workers, p.out[1].size)
	rowBytes, rowStep := h.Image[1]*h.cell, h.Stride[0]
	if padded {
		rowBytes, rowStep = workers[0].pixels.lines.Stride, h.rowStep()
	}
	copier := h.picker(1)
	pool := simd.Pool(h.Level(), code, h.typ, h.Stride[1])
	offsets := h.tapOffsets(rowBytes, h.cell)
	return h.Parallel(h.ctx, p.count()*h.Channels, func(worker, task int) {
		w := &workers[worker]
		c := &w.call
		piece, channel := p.piece(task/h.Channels), task%h.Channels
		images := piece.images
		top, left := piece.out[0].first, piece.out[1].first
		piece.images.n = 1
		w.setFloors(code, &h.Window, piece)
		for ; piece.images.first < images.first+images.n; piece.images.first++ {
			from := w.pixels.lines
			if padded {
				w.take(pixelsOf(piece), span{channel, 1}, span{})
				w.unfold(copier, x, blank[T](code))
			} else {
				from = rowsOf(x).At(piece.images.first, ((channel*h.Image[0]+top*h.Stride[0])*h.Image[1]+left*h.Stride[1])*h.cell)
				c.Ahead, c.AheadStep = uintptr(from.Ptr)+readAhead, cacheLine
			}
			to := rowsOf(y).At(piece.images.first, ((channel*out[0]+top)*out[1]+left)*h.cell)
			c.Dst, c.A = simd.Operand{Ptr: to.Ptr, Stride: out[1] * h.cell}, simd.Operand{Ptr: from.Ptr, Stride: rowStep * rowBytes}
			c.Cols = piece.cols()
			w.poolRows(pool, code, &h.Window, piece.out[0], offsets)
		}
	})
}

// tapOffsets returns the offset of each tap, given those of a step down and of one across.
func (w Window) tapOffsets(down, across int) []int {
	offsets := make([]int, Area(w.Size))
	for tap := range offsets {
		offsets[tap] = tap/w.Size[1]*down + tap%w.Size[1]*across
	}
	return offsets
}

// poolRows completes the worker's call of [simd.Pool], and makes it for some rows of outputs.
func (w *worker[T]) poolRows(pool simd.Func, code op.Code, window *Window, rows span, offsets []int) {
	c := &w.call
	c.C, c.Depth = simd.Operand{Ptr: unsafe.Pointer(&offsets[0])}, len(offsets)
	dst, a := c.Dst, c.A
	for row := 0; row < rows.n; row += c.Rows {
		c.Dst, c.A = dst.At(row, 0), a.At(row, 0)
		c.B, c.Rows = w.spare.At(countsOrFloors, 0), rows.n-row
		if code == op.Max && window.Pad[0] > 0 {
			c.B, c.Rows = w.floors(window, rows.first+row), 1
			for row+c.Rows < rows.n && w.floors(window, rows.first+row+c.Rows) == c.B {
				c.Rows++
			}
		}
		c.B.Stride = 0
		pool(c)
	}
}

func (h host[T]) MeanPoolGradient(dx, dy plan.Memory) error {
	h.byPlanes(&dx, &dy)
	if h.wide() {
		return h.meanGradientWide(dx, dy)
	}
	p, workers, err := h.poolWorkers(op.Add, dx.Rows, 1)
	if err != nil {
		return err
	}
	loader, folder := h.picker(1), h.folder()
	divide, add := simd.Map(h.Level(), op.Div, h.typ, 0), simd.Spread(h.Level(), h.typ, 1)
	return h.eachWave(p, cut{h.Channels, 1}, dx, func(worker int, p piece, channel int) {
		w := &workers[worker]
		c := &w.call
		w.take(p, span{channel, 1}, span{channel, 1})
		w.outputs.move(c, loader, dy)
		c.Dst, c.A = w.outputs.lines, w.outputs.lines
		c.B = simd.Operand{Ptr: w.spare.At(countsOrFloors, 0).Ptr}
		c.Rows, c.Cols = p.out[0].n, p.cols()
		divide(c)
		w.pixels.clear()
		c.Rows = w.pixels.taps()
		for row := range p.out[0].n {
			c.Dst, c.A = w.pixels.row(row), simd.Operand{Ptr: w.outputs.row(row).Ptr}
			add(c)
		}
		w.pixels.move(c, folder, dx)
	})
}

func (h host[T]) MaxPoolGradient(dx, x, dy plan.Memory) error {
	h.byPlanes(&dx, &x, &dy)
	if h.wide() {
		return h.maxGradientWide(dx, x, dy)
	}
	p, workers, err := h.poolWorkers(op.Max, dx.Rows, 2)
	if err != nil {
		return err
	}
	unfolder, loader := h.fillers()
	folder := h.folder()
	addAtPeaks := simd.PeakGradient(h.Level(), h.typ)
	return h.eachWave(p, cut{h.Channels, 1}, dx, func(worker int, p piece, channel int) {
		w := &workers[worker]
		c := &w.call
		w.take(p, span{channel, 1}, span{channel, 1})
		w.unfold(unfolder, x, blank[T](op.Max))
		w.setFloors(op.Max, &h.Window, p)
		w.outputs.move(c, loader, dy)
		gradient := w.pixels
		gradient.lines = w.spare.At(secondStage, 0)
		gradient.clear()
		c.Rows, c.Cols = w.pixels.taps(), p.cols()
		for row := range p.out[0].n {
			c.Dst, c.A, c.B, c.C = gradient.row(row), w.pixels.row(row), w.floors(&h.Window, p.out[0].first+row), w.outputs.row(row)
			addAtPeaks(c)
		}
		gradient.move(c, folder, dx)
	})
}
