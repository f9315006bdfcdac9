package prim

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gemm"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpulinalg"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The product has no constructor here. The planner fuses narrow products into
// pipelines, and calls this primitive for the others. Its operands are C, A and B.

func productWork(shapes []array.Shape) float64 {
	return 2 * float64(shapes[0].Cells()) * float64(shapes[1].Cols)
}

// A multiplication is c = a @ b, on any device.
type multiplication struct {
	typ          op.Type
	c, a, b      plan.Memory
	aType, bType op.Type // of the factor's cells, which may be short in place of Float32
}

func (r Run) multiplication() multiplication {
	m, o := r.Batch.Operands, r.Step.Operands
	return multiplication{o[0].Type, m[0], m[1], m[2], o[1].Type, o[2].Type}
}

// isSymmetric reports whether b is the very memory of a, transposed. All batches that
// have been added to such a c were symmetric too.
func (m multiplication) isSymmetric() bool { return m.b == m.a.Transpose() && m.aType == m.bType }

// short returns the type of a factor's cells if they are to be widened, and else 0.
func (m multiplication) short(cells op.Type) op.Type {
	if cells == m.typ {
		return 0
	}
	return cells
}

func (m multiplication) forHost() gemm.Product {
	p := gemm.Product{
		M: m.c.Rows, N: m.c.Cols, K: m.a.Cols,
		C: cpu.AsStored(m.c, m.typ).Operand, A: cpu.AsStored(m.a, m.aType), B: cpu.AsStored(m.b, m.bType),
	}
	p.A.Short, p.B.Short = m.short(m.aType), m.short(m.bType)
	return p
}

func (m multiplication) forGPU() gpu.Product {
	return gpu.Product{Type: m.typ, C: m.c, A: m.a, B: m.b, ShortA: m.short(m.aType), ShortB: m.short(m.bType)}
}

func productOnHost(h *hostCall) error {
	m := h.multiplication()
	p := m.forHost()
	p.Accumulate = h.Batch.Accumulate
	if m.isSymmetric() {
		return h.Multiplier(m.typ).MultiplySymmetric(h.ctx, h.Threads(), p)
	}
	return h.Multiplier(m.typ).Multiply(h.ctx, h.Threads(), p)
}

func productOnGPU(g *gpuCall) error {
	// A smaller triangle has nearly all the tiles of its square, and a shallower one is
	// computed sooner than it is mirrored.
	const leastSide, leastDepth = 512, 128
	m := g.multiplication()
	p := m.forGPU()
	if g.Batch.Accumulate {
		p.Update = gpu.Add
	}
	p.Lower = m.isSymmetric() && p.Type.IsFloat() && p.C.Rows >= leastSide && p.A.Cols >= leastDepth
	if err := g.Multiply(p); err != nil || !p.Lower {
		return err
	}
	return gpulinalg.Run(g.Queue, p.Type, func(program *gpulinalg.Program) { program.Mirror(gpulinalg.View(p.C)) })
}
