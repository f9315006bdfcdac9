package gpu

import (
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file multiplies matrices that are in shared memory. It is the inner loop
// both of large products and of those within a pipeline.

// A tile is a matrix in shared memory.
type tile struct {
	array            kir.Value
	rowStep, colStep int
}

// tileStride returns the cells from a row to the next. It spreads both a row's
// and a column's neighbours over the banks.
func tileStride(cols int) int { return intmath.RoundUp(cols, 8) + 4 }

func (g *generator) newTile(t kir.Type, rows, cols int) tile {
	return tile{g.Shared(t, rows*tileStride(cols)), tileStride(cols), 1}
}

func (t tile) transposed() tile { return tile{t.array, t.colStep, t.rowStep} }

// A spot is a U32 plus a constant, which costs nothing in an address.
type spot struct {
	base   kir.Value
	offset int
}

func (g *generator) index(t tile, row, col spot) kir.Value {
	return g.Plus(g.Add(g.Times(row.base, t.rowStep), g.Times(col.base, t.colStep)), row.offset*t.rowStep+col.offset*t.colStep)
}

func (g *generator) value(s spot) kir.Value { return g.Plus(s.base, s.offset) }

// within returns whether a spot, whose base is below span, is below limit.
func (g *generator) within(s spot, span, limit int) kir.Value {
	if s.offset+span <= limit {
		return g.Bits(kir.Bool, 1)
	}
	return g.Lt(g.value(s), g.Int(kir.U32, limit))
}

// tileType returns the type in which cells of type t are multiplied. Tensor cores
// are faster in float64 than plain arithmetic is in float32.
func (d hardware) tileType(t op.Type) kir.Type {
	if d.limits.Tensor64 && t.IsFloat() {
		return kir.F64
	}
	return irmath.Type(t)
}

// maxEmulatedSums takes the place of maxSums for products that are emulated.
const maxEmulatedSums = 16

// emulatesProducts reports whether a product of type t may become a long run of instructions,
// of which the compiler can take only a few hundred. Intel's takes minutes over a thousand.
func (d hardware) emulatesProducts(t kir.Type) bool {
	return (t == kir.I64 || t == kir.U64) && d.limits.Dialect == alloc.SPIRV && d.limits.Driver != alloc.NVIDIA
}

// A patch is the cells of a product that one thread computes. The product is cut into
// fragments of the size of [kir.OpMma], and each warp takes a rectangle of them.
type patch struct {
	*generator
	t          kir.Type
	m, n       int
	rows, cols []spot
	sums       []kir.Value // variables, row by row
	active     kir.Value   // whether the warp has any fragments

	paddedM, paddedN int       // the rows and the columns that the warps cover
	left             kir.Value // the warp's first column
	quad, inQuad     kir.Value // the thread's number in its warp, divided by 4, and the remainder
	tensor           bool      // whether tensor cores do the work
}

// fragmentsOfWarp returns the fragments that a warp takes down and across an m×n
// product: as few as can be, and among those the squarest.
func (d hardware) fragmentsOfWarp(m, n int) (down, across int) {
	best := math.MaxInt
	for warps := 1; warps <= d.threads/kir.Warp; warps *= 2 {
		i, j := intmath.CeilDiv(m, warps*kir.MmaRows), intmath.CeilDiv(n, d.threads/kir.Warp/warps*kir.MmaCols)
		if cost := 4*i*j + 2*i + j; cost < best {
			best = cost
			down, across = i, j
		}
	}
	return down, across
}

// newPatch starts an m×n product from zero. Its left factor will be like a.
func (g *generator) newPatch(t kir.Type, m, n int, a tile) *patch {
	p := &patch{generator: g, t: t, m: m, n: n, tensor: g.limits.Tensor64 && t == kir.F64}
	down, across := g.fragmentsOfWarp(m, n)
	height, width := down*kir.MmaRows, across*kir.MmaCols
	p.paddedM, p.paddedN = intmath.RoundUp(m, height), intmath.RoundUp(n, width)
	warp, lane := g.split(g.Thread(), kir.Warp)
	y, x := g.DivMod(warp, g.Int(kir.U32, p.paddedN/width))
	p.left = g.Times(x, width)
	p.active = g.within(spot{warp, 0}, g.threads/kir.Warp, p.paddedM/height*(p.paddedN/width))
	p.quad, p.inQuad = g.split(lane, 4)
	if !p.tensor {
		// NVIDIA's shared memory serves wide reads twice as fast if threads that
		// differ in one of their two lowest bits read the same cells. With the next
		// two bits swapped, that holds for both factors.
		upper, third := g.split(p.quad, 2)
		second, lowest := g.split(p.inQuad, 2)
		p.quad, p.inQuad = g.Add(g.Times(upper, 2), second), g.Add(g.Times(third, 2), lowest)
	}

	// Without tensor cores, runs of 16 bytes let a compiler read several cells at once.
	owned := func(first, thread kir.Value, threads, count, run int) (spots []spot) {
		for count%run != 0 {
			run /= 2
		}
		for i := range count {
			spots = append(spots, spot{g.Add(first, g.Times(thread, run)), i/run*run*threads + i%run})
		}
		return spots
	}
	rowRun, colRun := 16/t.Size(), 16/t.Size()
	if p.tensor || a.rowStep != 1 {
		rowRun = 1
	}
	p.rows = owned(g.Times(y, height), p.quad, 8, height/8, rowRun)
	p.cols = owned(p.left, p.inQuad, 4, width/4, colRun)
	for range len(p.rows) * len(p.cols) {
		p.sums = append(p.sums, g.Var(g.Int(t, 0)))
	}
	return p
}

// clamped moves the spots that lie past a size onto its edge.
func (p *patch) clamped(spots []spot, size, padded int) (inside []spot) {
	for _, s := range spots {
		if padded > size {
			s = spot{p.Min(p.value(s), p.Int(kir.U32, size-1)), 0}
		}
		inside = append(inside, s)
	}
	return inside
}

// add adds a @ b. Their inner size is depth, a multiple of [kir.MmaDepth].
func (p *patch) add(a, b tile, depth int) {
	unrolled := 16
	if p.emulatesProducts(p.t) {
		unrolled = kir.MmaDepth
	}
	rows := p.clamped(p.rows, p.m, p.paddedM)
	cols := p.cols
	first := p.Int(kir.U32, 0) // the thread's first inner index
	step := 1
	looped := 0 // the depth that a loop covers; the rest is written out
	if p.tensor {
		first = p.inQuad
		step = kir.MmaDepth
		cols = nil // a thread holds other columns of b than of the sums
		for j := range len(p.cols) / 2 {
			cols = append(cols, spot{p.Add(p.left, p.quad), j * kir.MmaCols})
		}
	} else if depth > 2*unrolled {
		looped = depth / unrolled * unrolled
	}
	cols = p.clamped(cols, p.n, p.paddedN)
	steps := func(base kir.Value, from, to int) {
		for k := from; k < to; k += step {
			var left, right []kir.Value
			for _, row := range rows {
				left = append(left, p.LoadShared(a.array, p.index(a, row, spot{base, k})))
			}
			for _, col := range cols {
				right = append(right, p.LoadShared(b.array, p.index(b, spot{base, k}, col)))
			}
			p.step(left, right)
		}
	}
	p.If(p.active, func() {
		if looped > 0 {
			p.For(first, p.Int(kir.U32, looped), unrolled, func(k kir.Value) { steps(k, 0, unrolled) })
		}
		steps(first, looped, depth)
	})
}

// step adds the product of the thread's cells of one column of a and one row of b.
func (p *patch) step(left, right []kir.Value) {
	n := len(p.cols)
	for i := range p.sums {
		row, col := i/n, i%n
		if row%2 == 1 { // to and fro, so that each multiplication has an operand in common with the last
			col = n - 1 - col
		}
		sum := p.sums[row*n+col]
		if !p.tensor {
			p.Set(sum, p.Fma(left[row], right[col], p.Get(sum)))
		} else if row%2 == 0 && col%2 == 0 {
			p.Mma([2]kir.Value(left[row:]), right[col/2], [4]kir.Value{sum, p.sums[i+1], p.sums[i+n], p.sums[i+n+1]})
		}
	}
}

// each calls f for those of the thread's sums that are cells of the product.
func (p *patch) each(f func(row, col spot, sum kir.Value)) {
	inside := func(s spot, size, padded int) kir.Value { return p.within(s, padded-s.offset, size) }
	p.If(p.active, func() {
		for i, sum := range p.sums {
			row, col := p.rows[i/len(p.cols)], p.cols[i%len(p.cols)]
			p.If(p.And(inside(row, p.m, p.paddedM), inside(col, p.n, p.paddedN)), func() { f(row, col, p.Get(sum)) })
		}
	})
}
