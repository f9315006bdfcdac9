package prim

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gemm"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Blocks says how both factors of a [BlockMatMul] are cut, and how their blocks are taken.
type Blocks struct {
	Down, Across                  int
	TransposeLeft, TransposeRight bool
}

// BlockMatMul multiplies each block of a by the matching one of b.
func BlockMatMul(a, b *expr.Expr, cut Blocks) *expr.Expr {
	if failed := expr.FirstFailed(a, b); failed != nil {
		return failed
	}
	if a.Type() != b.Type() {
		return expr.Failedf("blockMatMul of %v by %v: %w", a.Type(), b.Type(), errs.ErrType)
	}
	for _, s := range []array.Shape{a.Shape(), b.Shape()} {
		if min(cut.Down, cut.Across) < 1 || s.Rows%cut.Down != 0 || s.Cols%cut.Across != 0 {
			return expr.Failedf("blockMatMul: %v cannot be cut into %dx%d equal blocks: %w", s, cut.Down, cut.Across, errs.ErrShape)
		}
	}
	left, right := cut.shapeOf(a.Shape(), cut.TransposeLeft), cut.shapeOf(b.Shape(), cut.TransposeRight)
	if left.Cols != right.Rows {
		return expr.Failedf("blockMatMul of blocks of %v by blocks of %v: %w", left, right, errs.ErrShape)
	}
	product := result(a.Type(), left.Rows*cut.Down, right.Cols*cut.Across)
	if left.Cols == 0 {
		return expr.Fill(op.Int(a.Type(), 0), product.Shape)
	}
	return call("blockMatMul", cut, product).On(a, b)[0]
}

// shapeOf returns that of a block, as it is multiplied.
func (cut Blocks) shapeOf(whole array.Shape, transposed bool) array.Shape {
	rows, cols := whole.Rows/cut.Down, whole.Cols/cut.Across
	if transposed {
		rows, cols = cols, rows
	}
	return array.Shape{Rows: rows, Cols: cols}
}

// blockWork is given the shapes of C, A and B, but not the blocks. It is right for a
// single column of blocks, and never too low.
func blockWork(shapes []array.Shape) float64 {
	return 2 * float64(shapes[0].Cells()) * float64(min(shapes[1].Cols, shapes[2].Rows))
}

// grids returns the blocks of C, A and B.
func (cut Blocks) grids(operands []plan.Memory) (c, a, b gpu.BlockGrid) {
	grid := func(m plan.Memory, transposed bool) gpu.BlockGrid {
		m.Rows, m.Cols = m.Rows/cut.Down, m.Cols/cut.Across
		g := gpu.BlockGrid{First: m, DownStep: m.Rows * m.RowStride, AcrossStep: m.Cols * m.ColStride}
		if transposed {
			g.First = m.Transpose()
		}
		return g
	}
	return grid(operands[0], false), grid(operands[1], cut.TransposeLeft), grid(operands[2], cut.TransposeRight)
}

func blocksOnHost(h *hostCall) error {
	cut, t := h.Params.(Blocks), h.Step.Operands[0].Type
	c, a, b := cut.grids(h.Batch.Operands)
	first := gemm.Product{
		M: c.First.Rows, N: c.First.Cols, K: a.First.Cols,
		C: cpu.AsStored(c.First, t).Operand, A: cpu.AsStored(a.First, t), B: cpu.AsStored(b.First, t),
	}
	down := gemm.Series{Count: cut.Down, A: a.DownStep, B: b.DownStep, C: c.DownStep}
	across := gemm.Series{Count: cut.Across, A: a.AcrossStep, B: b.AcrossStep, C: c.AcrossStep}
	return h.Multiplier(t).MultiplyBlocks(h.ctx, h.Threads(), first, down, across)
}

func blocksOnGPU(g *gpuCall) error {
	cut := g.Params.(Blocks)
	p := gpu.BlockProduct{Type: g.Step.Operands[0].Type, Down: cut.Down, Across: cut.Across}
	p.C, p.A, p.B = cut.grids(g.Batch.Operands)
	return g.MultiplyBlocks(p)
}
