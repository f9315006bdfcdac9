package gpu

import (
	"math"

	"github.com/daphne-lite/daphne-lite/internal/cublas"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const (
	libraryWork = 1 << 27 // multiplications for which cuBLAS is worth loading
	maxDepth    = 1 << 14 // terms summed in sequence, which also keeps loops short
	minDepth    = 256     // terms that are worth a part of their own
)

// multiply queues c = a @ b, or c += a @ b.
func (e *Executor) multiply(t op.Type, c, a, b plan.Memory, accumulate bool) error {
	if blas := e.library(t, c, a, b); blas != nil {
		e.launches++
		return blas.Multiply(t.Size(), c.Rows, c.Cols, a.Cols, forLibrary(a, t), forLibrary(b, t), forLibrary(c, t), accumulate)
	}
	tiles := e.tiling(t, c, a, b)
	across := intmath.CeilDiv(c.Cols, tiles.cols)
	groups := across * intmath.CeilDiv(c.Rows, tiles.rows)
	// A small result leaves the device idle unless the inner size is split too.
	parts := intmath.Clamp(4*e.limits.Units/groups, intmath.CeilDiv(a.Cols, maxDepth), a.Cols/minDepth)
	depth := intmath.RoundUp(intmath.CeilDiv(a.Cols, parts), tiles.depth)
	parts = intmath.CeilDiv(a.Cols, depth)
	run := func(out plan.Memory) error {
		e.describe(int(t), tiles.rows, tiles.cols, tiles.depth, flag(tiles.aDown), flag(tiles.bDown))
		l := &launch{Binding: &plan.Binding{Operands: []plan.Memory{out, a, b}}, groups: groups * parts, numbers: [3]int{across, groups, depth}}
		return e.launch("product", l, func(g *generator) { tiles.write(g, irmath.Type(t)) })
	}
	if parts == 1 && !accumulate {
		return run(c)
	}

	// The parts are stacked, then come the old c if it counts, and room for the sum.
	terms := parts + flag(accumulate)
	lease, stack, err := e.scratch(t, terms+1, c.Rows*c.Cols)
	if err != nil {
		return err
	}
	defer lease.Release()
	layer := func(i, rows int) plan.Memory {
		cols := stack.Cols / rows
		return plan.Memory{Addr: stack.Addr + uint64(i*stack.RowStride), Rows: rows, Cols: cols, RowStride: cols * t.Size(), ColStride: t.Size()}
	}
	if err = run(layer(0, c.Rows)); err == nil && accumulate {
		err = e.copy(t, layer(parts, c.Rows), c)
	}
	if stack.Rows = terms; err != nil {
		return err
	}
	sum := layer(terms, 1)
	if dense := c.RowStride == c.Cols*t.Size(); dense {
		sum.Addr = c.Addr
		return e.fold(op.Add, t, sum, stack)
	}
	if err := e.fold(op.Add, t, sum, stack); err != nil {
		return err
	}
	return e.copy(t, c, layer(terms, c.Rows))
}

func (e *Executor) copy(t op.Type, dst, src plan.Memory) error {
	p := plan.Folding(0, t, src.Rows, src.Cols).Pipeline
	p.Sinks[0].Kind = plan.Store
	return e.pipeline(p, &plan.Binding{Rows: src.Rows, Operands: []plan.Memory{src, dst}})
}

// library returns cuBLAS, if it is installed and suits the product.
func (e *Executor) library(t op.Type, c, a, b plan.Memory) *cublas.Handle {
	device, ok := e.device.(cublas.Device)
	if !ok || !t.IsFloat() || float64(c.Rows)*float64(c.Cols)*float64(a.Cols) < libraryWork {
		return nil
	}
	for _, m := range [...]plan.Memory{c, a, b} {
		if max(m.Rows, m.Cols, forLibrary(m, t).Stride) > math.MaxInt32 {
			return nil
		}
	}
	e.blasOnce.Do(func() { e.blas, _ = cublas.Open(device) }) // without it, our own kernel serves
	return e.blas
}

func forLibrary(m plan.Memory, t op.Type) cublas.Operand {
	if m.ColStride != t.Size() {
		return cublas.Operand{Addr: m.Addr, Stride: m.ColStride / t.Size(), Transposed: true}
	}
	return cublas.Operand{Addr: m.Addr, Stride: max(m.RowStride/t.Size(), m.Cols)}
}

// A tiling is the block of C that one group computes, and the depth of the
// slices of A and B that it passes through shared memory.
type tiling struct {
	rows, cols, depth int
	aDown, bDown      bool // whether the operand lies in memory with its inner index varying fastest
}

func (e *Executor) tiling(t op.Type, c, a, b plan.Memory) tiling {
	side := func(n, most int) int { return intmath.Clamp(intmath.CeilPow2(n), 16, most) }
	k := tiling{side(c.Rows, 128), side(c.Cols, 512/t.Size()), 16, a.ColStride == t.Size(), b.ColStride != t.Size()}
	groups := func() int {
		return intmath.CeilDiv(c.Rows, k.rows) * intmath.CeilDiv(c.Cols, k.cols) * max(a.Cols/minDepth, 1)
	}
	// A thread's sums must fit its registers, and the groups should fill the device.
	for k.rows*k.cols > 16*16 && (k.rows*k.cols*t.Size() > 256*e.threads || groups() < e.limits.Units) {
		if k.rows >= k.cols {
			k.rows /= 2
		} else {
			k.cols /= 2
		}
	}
	if k.rows*k.cols*t.Size() == 256*e.threads || (k.rows+k.cols+2*pad)*k.depth*t.Size() > e.limits.SharedBytes {
		k.depth = 8
	}
	return k
}

// pad lengthens the rows of a slice, so that writing down it spreads over the banks.
const pad = 4

// A slice is one operand's way through shared memory, as depth rows of size cells.
type slice struct {
	shared, next []kir.Value // where each of the thread's cells goes, and the variable that holds it
	array        kir.Value
	fetch        func(k kir.Value)
}

// newSlice prepares the slices of an operand, which start at first along its
// outer index. Neighbouring threads read neighbouring addresses.
func (k tiling) newSlice(g *generator, t kir.Type, operand, size int, down bool, first, end kir.Value) slice {
	outerSize, outerStride, innerStride := g.rowsOf(operand), g.rowStride(operand), g.colStride(operand)
	if operand == 2 {
		outerSize, outerStride, innerStride = g.colsOf(operand), innerStride, outerStride
	}
	s := slice{array: g.Shared(t, k.depth*(size+pad))}
	var inners, bases []kir.Value
	for i := 0; i < k.depth*size; i += g.threads {
		cell := g.Min(g.Plus(g.Thread(), i), g.Int(kir.U32, k.depth*size-1))
		inner, outer := g.split(cell, size)
		if down {
			outer, inner = g.split(cell, k.depth)
		}
		s.shared, s.next = append(s.shared, g.Add(g.Times(inner, size+pad), outer)), append(s.next, g.Var(g.Int(t, 0)))
		inners = append(inners, g.wide(inner))
		bases = append(bases, g.Fma(g.Min(g.Add(first, g.wide(outer)), g.Plus(outerSize, -1)), outerStride, g.address(operand)))
	}
	s.fetch = func(at kir.Value) {
		for i, next := range s.next {
			inner := g.Add(at, inners[i])
			g.Set(next, g.Int(t, 0))
			g.If(g.Lt(inner, end), func() { g.Set(next, g.Load(t, g.Fma(inner, innerStride, bases[i]))) })
		}
	}
	return s
}

// owned returns a thread's places along one side of the tile. They come in runs
// of 16 bytes, which a compiler can read from shared memory at once.
func owned(g *generator, t kir.Type, thread kir.Value, threads, size int) (places []kir.Value) {
	run := min(16/t.Size(), size/threads)
	for i := range size / threads {
		places = append(places, g.Plus(g.Times(thread, run), i/run*run*threads+i%run))
	}
	return places
}

// write generates the product. The launch's numbers are the tiles across C, the
// tiles in all, and the depth of a part. Parts are stacked below each other.
func (k tiling) write(g *generator, t kir.Type) {
	part, tile := g.DivMod(g.group(), g.number(1))
	down, across := g.DivMod(tile, g.number(0))
	top, left, start := g.Times(down, k.rows), g.Times(across, k.cols), g.Mul(part, g.number(2))
	end := g.Min(g.Add(start, g.number(2)), g.colsOf(1))
	slices := [...]slice{k.newSlice(g, t, 1, k.rows, k.aDown, top, end), k.newSlice(g, t, 2, k.cols, k.bDown, left, end)}

	width := min(16, g.threads)
	y, x := g.split(g.Thread(), width)
	rows, cols := owned(g, t, y, g.threads/width, k.rows), owned(g, t, x, width, k.cols)
	sums := make([]kir.Value, len(rows)*len(cols))
	for i := range sums {
		sums[i] = g.Var(g.Int(t, 0))
	}
	for _, s := range slices {
		s.fetch(start)
	}
	g.For(start, end, k.depth, func(at kir.Value) {
		for _, s := range slices {
			for i, next := range s.next {
				g.StoreShared(s.array, s.shared[i], g.Get(next))
			}
		}
		g.Barrier()
		for _, s := range slices { // the next slices arrive while these are used
			s.fetch(g.Plus(at, k.depth))
		}
		k.accumulate(g, slices[0].array, slices[1].array, rows, cols, sums)
		g.Barrier()
	})
	for i, sum := range sums {
		row, col := g.Add(top, g.wide(rows[i/len(cols)])), g.Add(left, g.wide(cols[i%len(cols)]))
		g.If(g.And(g.Lt(row, g.rowsOf(0)), g.Lt(col, g.colsOf(0))), func() {
			g.Store(g.cell(0, g.Fma(part, g.rowsOf(0), row), col), g.Get(sum))
		})
	}
}

// accumulate adds the product of the slices in shared memory to the thread's sums.
func (k tiling) accumulate(g *generator, a, b kir.Value, rows, cols, sums []kir.Value) {
	totals := make([]kir.Value, len(sums))
	for i, sum := range sums {
		totals[i] = g.Get(sum)
	}
	read := func(array kir.Value, places []kir.Value, offset int) (cells []kir.Value) {
		for _, place := range places {
			cells = append(cells, g.LoadShared(array, g.Plus(place, offset)))
		}
		return cells
	}
	for step := range k.depth {
		left, right := read(a, rows, step*(k.rows+pad)), read(b, cols, step*(k.cols+pad))
		for i := range totals {
			totals[i] = g.Fma(left[i/len(cols)], right[i%len(cols)], totals[i])
		}
	}
	for i, sum := range sums {
		g.Set(sum, totals[i])
	}
}
