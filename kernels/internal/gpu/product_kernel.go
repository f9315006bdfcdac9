package gpu

import (
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The operands of a product's launch.
const (
	operandC = iota
	operandA
	operandB
)

// The meanings of a product launch's numbers.
const (
	numberAcross       = iota // tiles across C
	numberTiles               // tiles in all of C
	numberDepth               // the inner size of one part
	numberBlocksAcross        // this and the later ones are those of a BlockProduct
)

// A tiling is the rectangle of C that one group computes, and the depth of the
// slices of A and B that it passes through shared memory.
type tiling struct {
	rows, cols, depth int
	buffers           int     // that the slices take in turn; with two, each slice needs only one barrier
	aDown, bDown      bool    // whether the operand lies in memory with its inner index varying fastest
	aType, bType      op.Type // of the operand's cells
	update            Update
	cells             triangle
	ofBlocks          bool // whether its parts are the blocks of a [BlockProduct]
}

func (d hardware) tiling(p *product) tiling {
	t := p.Type
	aType, bType := p.factorTypes()
	side := func(n int) int { return intmath.Clamp(intmath.CeilPow2(n), 16, min(128, d.threads)) }
	k := tiling{
		rows: side(p.C.Rows), cols: side(p.C.Cols), depth: 16, buffers: 1, update: p.Update, cells: p.cells,
		aType: aType, bType: bType, aDown: p.A.ColStride == aType.Size(), bDown: liesByColumns(p.B, bType), ofBlocks: p.blocks != nil,
	}
	parts := max(p.A.Cols/minDepth, 1)
	if k.ofBlocks {
		parts = p.blocks.Down * p.blocks.Across
	}
	groups := func() int { return k.busyTiles(p) * parts }
	sums := maxSums
	if d.emulatesProducts(d.tileType(t)) {
		sums = maxEmulatedSums
	}
	// A thread's sums must fit its registers, and the groups should fill the device.
	for k.rows*k.cols > 16*16 && (k.rows*k.cols > sums*d.threads || groups() < d.limits.Units) {
		if k.rows >= k.cols {
			k.rows /= 2
		} else {
			k.cols /= 2
		}
	}
	crowded := k.rows*k.cols == sums*d.threads && !d.limits.Tensor64 // too few registers are left for deep slices
	if crowded || (k.rows+k.cols)*tileStride(k.depth)*d.tileType(t).Size() > d.limits.SharedBytes {
		k.depth = 8
	}
	// Wide sums leave room for one group on a unit, which is idle at every barrier.
	if t.Size() == 8 && sums == maxSums && !d.limits.Tensor64 && 2*k.depth*(tileStride(k.rows)+tileStride(k.cols))*t.Size() <= d.limits.SharedBytes {
		k.buffers = 2
	}
	return k
}

// busyTiles estimates how many tiles have cells to compute.
func (k tiling) busyTiles(p *product) int {
	down, across := intmath.CeilDiv(p.C.Rows, k.rows), intmath.CeilDiv(p.C.Cols, k.cols)
	if p.cells == allCells {
		return down * across
	}
	return (down*across + max(down, across)) / 2
}

// A slice is one operand's way through shared memory, as depth rows of its
// outer index.
type slice struct {
	typ     op.Type            // of the operand's cells
	tiles   []tile             // one for each buffer
	indices []kir.Value        // where each of the thread's cells goes in a tile
	next    []kir.Value        // the variables that hold those cells on their way
	fetch   func(at kir.Value) // loads the variables with the slice that starts at an inner index
}

// newSlice prepares the slices of an operand, which start at first along its
// outer index. Neighbouring threads read neighbouring addresses.
func (k tiling) newSlice(g *generator, t op.Type, operand, size int, down bool, address, first, end kir.Value) slice {
	outerSize, outerStride, innerStride := g.rowsOf(operand), g.rowStride(operand), g.colStride(operand)
	s := slice{typ: k.aType}
	if operand == operandB {
		s.typ = k.bType
		outerSize, outerStride, innerStride = g.colsOf(operand), innerStride, outerStride
	}
	lines, length := k.depth, size // of the slice as it lies in memory
	if down {
		lines, length = size, k.depth
		innerStride = g.Int(kir.U64, s.typ.Size())
	}
	for range k.buffers {
		if down && g.limits.Tensor64 {
			s.tiles = append(s.tiles, g.newTile(g.tileType(t), size, k.depth).transposed())
		} else {
			s.tiles = append(s.tiles, g.newTile(g.tileType(t), k.depth, size))
		}
	}
	line, along := g.split(g.Min(g.Thread(), g.Int(kir.U32, min(lines*length, g.threads)-1)), length)
	zero := g.Int(irmath.Type(s.typ), 0)
	var inners, bases []kir.Value
	for i := 0; i < lines; i += g.threads / length {
		inner, outer := spot{line, i}, spot{along, 0}
		if down {
			inner, outer = outer, inner
		}
		s.indices = append(s.indices, g.index(s.tiles[0], inner, outer))
		s.next = append(s.next, g.Var(zero))
		inners = append(inners, g.wide(g.value(inner)))
		bases = append(bases, g.Fma(g.Min(g.Add(first, g.wide(g.value(outer))), g.Plus(outerSize, -1)), outerStride, address))
	}
	s.fetch = func(at kir.Value) {
		for i, next := range s.next {
			inner := g.Add(at, inners[i])
			addr := g.Fma(inner, innerStride, bases[i])
			g.Set(next, zero)
			g.If(g.Lt(inner, end), func() { g.Set(next, g.loadCell(s.typ, addr)) })
		}
	}
	return s
}

// write generates the product. Each part of the inner size writes a C of its own,
// right below that of the part before. A block has the whole inner size.
func (k tiling) write(g *generator, t op.Type) {
	part, number := g.DivMod(g.group(), g.number(numberTiles))
	down, across := g.DivMod(number, g.number(numberAcross))
	top, left := g.Times(down, k.rows), g.Times(across, k.cols)
	addresses := [...]kir.Value{g.address(operandC), g.address(operandA), g.address(operandB)}
	if k.ofBlocks {
		addresses, part = g.blockAddresses(part), g.Like(part, 0)
	}
	start := g.Mul(part, g.number(numberDepth))
	end := g.Min(g.Add(start, g.number(numberDepth)), g.colsOf(operandA))
	if k.cells != allCells { // a tile that lies wholly outside the triangle sums no terms
		bottom, right := g.Plus(top, k.rows-1), g.Plus(left, k.cols-1)
		end = g.Select(g.Or(g.holds(k.cells, bottom, left), g.holds(k.cells, top, right)), end, start)
	}
	a := k.newSlice(g, t, operandA, k.rows, k.aDown, addresses[operandA], top, end)
	b := k.newSlice(g, t, operandB, k.cols, k.bDown, addresses[operandB], left, end)
	p := g.newPatch(g.tileType(t), k.rows, k.cols, a.tiles[0].transposed())
	a.fetch(start)
	b.fetch(start)
	g.For(start, end, k.buffers*k.depth, func(at kir.Value) {
		for buffer := range k.buffers {
			for _, s := range [...]slice{a, b} {
				for i, next := range s.next {
					x := g.Get(next)
					if s.typ != t {
						x = irmath.Convert(g.Builder, t, s.typ, x)
					}
					g.StoreShared(s.tiles[buffer].array, s.indices[i], g.Convert(p.t, x))
				}
			}
			g.Barrier()
			a.fetch(g.Plus(at, (buffer+1)*k.depth)) // the next slices arrive while these are used
			b.fetch(g.Plus(at, (buffer+1)*k.depth))
			p.add(a.tiles[buffer].transposed(), b.tiles[buffer], k.depth)
		}
		if k.buffers == 1 {
			g.Barrier()
		}
	})
	p.each(func(i, j spot, sum kir.Value) {
		row, col := g.Add(top, g.wide(g.value(i))), g.Add(left, g.wide(g.value(j)))
		inside := g.And(g.Lt(row, g.rowsOf(operandC)), g.Lt(col, g.colsOf(operandC)))
		g.If(g.And(inside, g.holds(k.cells, row, col)), func() {
			rowStart := g.Fma(g.Fma(part, g.rowsOf(operandC), row), g.rowStride(operandC), addresses[operandC])
			g.update(t, k.update, g.Fma(col, g.colStride(operandC), rowStart), g.Convert(irmath.Type(t), sum))
		})
	})
}

// holds returns whether a cell of C is computed.
func (g *generator) holds(cells triangle, row, col kir.Value) kir.Value {
	switch cells {
	case lowerTriangle:
		return g.Le(col, row)
	case upperTriangle:
		return g.Le(row, col)
	default:
		return g.Bits(kir.Bool, 1)
	}
}

// update applies a cell x of the product to the cell of C at an address.
func (g *generator) update(t op.Type, how Update, addr, x kir.Value) {
	switch how {
	case Add:
		x = g.Add(g.loadCell(t, addr), x)
	case Subtract:
		x = g.Sub(g.loadCell(t, addr), x)
	}
	g.storeCell(t, addr, x)
}

// writeSumOfParts generates the kernel that updates C by the sum of the rows of A, each
// of which is one part's product. The lanes of a cell share its parts, and neighbouring
// threads take neighbouring cells.
func (p *product) writeSumOfParts(g *generator, lanes int) {
	t, cells := irmath.Type(p.Type), g.threads/lanes
	lane, position := g.split(g.Thread(), cells)
	cell := g.Add(g.Times(g.group(), cells), g.wide(position))
	row, col := g.DivMod(cell, g.colsOf(operandC))
	wanted := g.And(g.Lt(row, g.rowsOf(operandC)), g.holds(p.cells, row, col))
	sum := g.Var(g.Int(t, 0))
	g.If(wanted, func() {
		g.For(g.wide(lane), g.rowsOf(operandA), lanes, func(part kir.Value) {
			g.Set(sum, g.Add(g.Get(sum), g.loadCell(p.Type, g.cell(operandA, part, cell))))
		})
	})
	sums := g.Shared(t, g.threads)
	g.StoreShared(sums, g.Thread(), g.Get(sum))
	g.Barrier()
	g.If(g.And(wanted, g.Eq(lane, g.Like(lane, 0))), func() {
		total := g.Get(sum)
		for i := 1; i < lanes; i++ {
			total = g.Add(total, g.LoadShared(sums, g.Plus(position, i*cells)))
		}
		g.update(p.Type, p.Update, g.cell(operandC, row, col), total)
	})
}
