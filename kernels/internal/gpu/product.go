package gpu

import (
	"cmp"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const (
	maxDepth = 1 << 14 // terms summed in sequence, which also keeps loops short
	minDepth = 256     // terms that are worth a part of their own
)

// An Update says what a product does to its result.
type Update int

// The updates.
const (
	Overwrite Update = iota // C = A @ B, without reading C
	Add                     // C += A @ B
	Subtract                // C -= A @ B
)

// A Product updates C by A @ B. Any of the three may be empty, transposed, or a window
// of a larger matrix. No cell of C is a cell of A or B.
type Product struct {
	Type    op.Type
	C, A, B plan.Memory
	Update  Update

	// ShortA and ShortB, if set, are the types of a factor's cells, which are widened to Float32.
	ShortA, ShortB op.Type

	// Lower is for a square C. Only its lower triangle, with the diagonal, is computed,
	// and its other cells are neither read nor written.
	Lower bool
}

// A triangle says which cells of C are computed.
type triangle int

const (
	allCells triangle = iota
	lowerTriangle
	upperTriangle
)

// A product is a [Product] whose C lies in memory row by row.
type product struct {
	Type    op.Type
	C, A, B plan.Memory
	Update  Update
	cells   triangle
	blocks  *BlockProduct // if C, A and B are only the first of many

	ShortA, ShortB op.Type
}

// factorTypes returns the types of the cells of A and B.
func (p *product) factorTypes() (a, b op.Type) {
	return cmp.Or(p.ShortA, p.Type), cmp.Or(p.ShortB, p.Type)
}

// byRows returns p, or t(C) = t(B) @ t(A) if C is transposed.
func (p Product) byRows() product {
	turned := product{Type: p.Type, C: p.C, A: p.A, B: p.B, Update: p.Update, ShortA: p.ShortA, ShortB: p.ShortB}
	half := lowerTriangle
	if liesByColumns(p.C, p.Type) {
		turned.C, turned.A, turned.B = p.C.Transpose(), p.B.Transpose(), p.A.Transpose()
		turned.ShortA, turned.ShortB = p.ShortB, p.ShortA
		half = upperTriangle
	}
	if p.Lower {
		turned.cells = half
	}
	return turned
}

// liesByColumns reports whether neighbours in memory are neighbours in a column, and not in a row.
func liesByColumns(m plan.Memory, t op.Type) bool {
	return m.RowStride == t.Size() && m.ColStride != t.Size()
}

// Multiply queues a product.
func (q *Queue) Multiply(p Product) error {
	if p.C.Rows == 0 || p.C.Cols == 0 || p.A.Cols == 0 && p.Update != Overwrite {
		return nil
	}
	turned := p.byRows()
	return q.multiplySomehow(&turned)
}

// multiplySomehow queues a product with the library if that suits it, and else with our own kernel.
func (q *Queue) multiplySomehow(p *product) error {
	if done, err := q.multiplyPaced(p); done {
		return err
	}
	return q.multiply(p)
}

// multiply queues a product with a kernel of our own.
func (q *Queue) multiply(p *product) error {
	k := q.e.tiling(p)
	cells, inner := p.C.Rows*p.C.Cols, max(p.A.Cols, 1)

	// A small result leaves the device idle unless the inner size is split too.
	filling := 4 * q.e.limits.Units / k.busyTiles(p)
	affordable := q.Spare() / (cells * p.Type.Size())
	parts := intmath.Clamp(min(filling, affordable), intmath.CeilDiv(inner, maxDepth), inner/minDepth)
	depth := intmath.RoundUp(intmath.CeilDiv(inner, parts), k.depth)
	parts = intmath.CeilDiv(inner, depth)
	if parts == 1 {
		return q.launchTiles(k, p, parts, depth)
	}
	k.update = Overwrite
	return q.sumParts(p, parts, func(first plan.Memory, _ int) error {
		partial := *p
		partial.C = first
		return q.launchTiles(k, &partial, parts, depth)
	})
}

// launchTiles queues a group for each tile of C and each part of the inner size, or each block.
func (q *Queue) launchTiles(k tiling, p *product, parts, depth int) error {
	t := p.Type
	across := intmath.CeilDiv(p.C.Cols, k.cols)
	tiles := across * intmath.CeilDiv(p.C.Rows, k.rows)
	q.describe(int(t), int(k.aType), int(k.bType), k.rows, k.cols, k.depth, k.buffers, flag(k.aDown), flag(k.bDown), int(k.update), int(k.cells), flag(k.ofBlocks))
	l := &launch{
		Batch:  &plan.Batch{Operands: []plan.Memory{operandC: p.C, operandA: p.A, operandB: p.B}},
		groups: tiles * parts, numbers: []int{numberAcross: across, numberTiles: tiles, numberDepth: depth},
	}
	if k.ofBlocks {
		l.numbers = append(l.numbers, p.blocks.numbers()...)
	}
	return q.launch("product", q.e.threads, l, func(g *generator) { k.write(g, t) })
}

// sumParts updates C by the sum of some matrices like it. They are for run to write,
// given the first and the bytes from each to the next.
func (q *Queue) sumParts(p *product, parts int, run func(first plan.Memory, step int) error) error {
	lease, partials, err := q.e.scratch(p.Type, parts, p.C.Rows*p.C.Cols)
	if err != nil {
		return err
	}
	defer q.release(&lease)
	if err := run(dense(partials.Addr, p.Type, p.C.Rows, p.C.Cols), partials.RowStride); err != nil {
		return err
	}
	const fewParts = 16 // that one thread adds up sooner than several would
	lanes := 1
	if parts > fewParts {
		lanes = 16
	}
	q.describe(int(p.Type), lanes, int(p.Update), int(p.cells))
	l := &launch{
		Batch:  &plan.Batch{Operands: []plan.Memory{operandC: p.C, operandA: partials}},
		groups: intmath.CeilDiv(partials.Cols*lanes, q.e.threads),
	}
	return q.launch("sumOfParts", q.e.threads, l, func(g *generator) { p.writeSumOfParts(g, lanes) })
}
