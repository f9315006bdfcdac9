// Package gemm multiplies matrices on the host: it cuts and packs them in Go,
// around the one tile that package simd has in assembly.
package gemm

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Matrix is an operand as it is stored, and whether its transpose is meant.
type Matrix struct {
	simd.Operand
	Transposed bool

	// Short, if set, is the type of its cells, which a multiplier of Float32 widens. That is
	// not for [Multiplier.Direct], nor for the B of a product that has a Factor.
	Short op.Type
}

// A Triangle says which cells of a product are computed.
type Triangle uint8

// A triangle of a square has its diagonal. The other cells are neither read nor written.
const (
	Whole Triangle = iota
	Lower
	Upper
)

// A Product is C = A @ B, or C += A @ B. C is M × N and overlaps neither of the
// others. All sizes are positive.
type Product struct {
	M, N, K    int
	A, B       Matrix
	C          simd.Operand
	Accumulate bool

	// These are not for [Multiplier.Direct].
	Triangle Triangle
	Factor   op.Scalar // if set, multiplies A @ B
}

// A Multiplier computes products of one type. It is safe for concurrent use.
type Multiplier struct {
	team                   *parallel.Team
	cell, vector           int         // bytes
	tiles                  []simd.Func // by columns, from 1
	packedTile, lesserTile simd.Func
	lowTiles               [simd.LowTileRows]simd.Func // by rows, from 1
	dot                    simd.Func
	copy, transpose        simd.Func
	scale, add, subtract   simd.Func
	floats                 bool // whether the cells are floats
	minusOne               op.Scalar
	widenings              map[op.Type]simd.Func // by the short type

	// These are the most rows of a slab, the part of B that is packed at once, and its columns at that depth.
	// It stays in the second level of cache while every row of A passes it.
	depth, width int

	// A slab of one panel and so many rows stays in the first level of cache. The tiles then seldom miss that
	// cache, and do not hold up the misses of packing the next slab. It is 0 except for AVX-512, whose panels are wide
	// enough. It changes the rounding, and must not be less than the panels of LU, which cuts its products by the threads.
	nearDepth int

	// More rows of A than these repay packing any B. That changes the rounding, so
	// unlike the width it does not follow the machine's cache.
	packingRows int

	workspaces, partials sync.Pool
	serials              atomic.Uint64 // the latest [method.serial]
}

const (
	panelRows = 16 * simd.TileRows // of A, that pass a slab at once
	lineBytes = 64                 // of the cache
)

// New returns a multiplier for cells of type t.
func New(level isa.Level, t op.Type, team *parallel.Team) *Multiplier {
	m := &Multiplier{
		team: team, cell: t.Size(), vector: simd.Lanes(level, t) * t.Size(), floats: t.IsFloat(), minusOne: op.Int(t, -1),
		packedTile: simd.PackedTile(level, t), lesserTile: simd.LesserTile(level, t),
		lowTiles: [...]simd.Func{simd.LowTile(level, t, 1), simd.LowTile(level, t, 2)}, dot: simd.DotRows(level, t),
		copy: simd.Copy(level, t, 0), transpose: simd.Transpose(level, t),
		scale: simd.Map(level, op.Mul, t, simd.SplatB), add: simd.Map(level, op.Add, t, 0), subtract: simd.Map(level, op.Sub, t, 0),
	}
	for cols := range simd.TileCols(level, t) {
		m.tiles = append(m.tiles, simd.Tile(level, t, cols+1))
	}
	if t == op.Float32 {
		m.widenings = map[op.Type]simd.Func{}
		for _, short := range simd.ShortTypes() {
			m.widenings[short] = simd.Cast(level, t, short)
		}
	}
	depth, rowBytes := slabSize(level, isa.SecondCacheBytes)
	_, usualBytes := slabSize(level, func() int { return 0 })
	m.depth, m.width, m.packingRows = depth, rowBytes/m.cell, usualBytes/m.cell
	if level == isa.AVX512 {
		m.nearDepth = firstCacheBytes / (len(m.tiles) * m.cell)
	}
	m.workspaces.New = func() any { return m.newWorkspace() }
	return m
}

// slabSize returns the most rows of a slab, and the bytes in one. The rows decide how sums are
// rounded, so only the bytes depend on the machine: on a core's part of the second level of cache,
// which is 0 if it is unknown. Those of amd64 are measured instead.
func slabSize(level isa.Level, cacheBytes func() int) (depth, rowBytes int) {
	switch {
	case level == isa.AVX512:
		return 384, 2048
	case level == isa.AVX2:
		return 384, 768
	case level == isa.NEON && cacheBytes() > 0: // half of the cache, which leaves room for A and C
		const rows, widestTile = 256, 256 // the latter in bytes
		return rows, intmath.Clamp(cacheBytes()/2/rows, 512, 4096) &^ (widestTile - 1)
	default:
		return 256, 1024
	}
}

// at returns the part of x that starts at the given cell of the matrix meant.
func (m *Multiplier) at(x Matrix, row, col int) Matrix {
	if x.Transposed {
		row, col = col, row
	}
	x.Operand = x.At(row, col*m.cellOf(x))
	return x
}

// Direct computes a product on the calling goroutine, without packing. It suits
// a B that fits the cache, which must not be transposed. It uses call for its
// tiles, and reads ahead as call says.
func (m *Multiplier) Direct(call *simd.Call, p *Product) {
	call.Subtract = false
	m.sweep(call, p, false)
}

// sweep runs a product's rows of tiles: the widest as far as it goes, and a narrower
// one for the rest. B is either packed in panels, or as it is stored.
func (m *Multiplier) sweep(call *simd.Call, p *Product, packed bool) {
	a := p.A.Operand
	widest := m.tiles[len(m.tiles)-1]
	if packed {
		widest = m.packedTile
	}
	whole := p.N & -len(m.tiles) // the columns of whole tiles, whose width is a power of two
	call.Depth, call.DepthStep = p.K, m.cell
	call.Accumulate = p.Accumulate
	if p.A.Transposed {
		a.Stride, call.DepthStep = m.cell, a.Stride
	}
	for i := 0; i < p.M; i += call.Rows {
		call.A = a.At(i, 0)
		call.Rows = min(simd.TileRows, p.M-i)
		if packed && whole == p.N && endsInLesserTiles(p.M-i) {
			widest, call.Rows = m.lesserTile, min(simd.LesserTileRows, p.M-i)
		}
		if whole > 0 {
			call.B, call.Dst = p.B.Operand, p.C.At(i, 0)
			call.Cols = whole
			widest(call)
			call.Ahead += uintptr(whole >> bits.TrailingZeros(uint(len(m.tiles))) * p.K * call.AheadStep)
		}
		if rest := p.N - whole; rest > 0 {
			call.B, call.Dst = m.fromColumn(p, whole, packed), p.C.At(i, whole*m.cell)
			call.Cols = rest
			m.tiles[rest-1](call)
			call.Ahead += uintptr(p.K * call.AheadStep)
		}
	}
}

// endsInLesserTiles reports whether the last rows of a product leave fewer unused in lesser tiles than in whole ones.
func endsInLesserTiles(rows int) bool {
	return rows <= simd.LesserTileRows || rows > simd.TileRows && rows <= 2*simd.LesserTileRows
}

// fromColumn returns the part of a B that is not transposed which starts at a column.
func (m *Multiplier) fromColumn(p *Product, col int, packed bool) simd.Operand {
	if !packed {
		return p.B.At(0, col*m.cell)
	}
	panel := col & -len(m.tiles)
	return p.B.At(0, (panel*p.K+col-panel)*m.cell)
}

// workersFor returns how many of some workers it repays to give so much work.
func workersFor(work float64, workers int) int {
	return int(max(min(float64(workers), work/taskWork), 1))
}

// Multiply computes a product on up to the given number of goroutines. The
// result does not depend on that number.
func (m *Multiplier) Multiply(ctx context.Context, workers int, p Product) error {
	whole := piece{Product: p}
	m.chooseMethod(&whole)
	work := whole.work()
	workers = workersFor(work, workers)
	if parts := m.depthParts(&whole, work); parts > 1 {
		return m.cutDepth(ctx, workers, parts, whole)
	}
	if workers == 1 && work < longTask {
		m.compute(&whole)
		return nil
	}
	return m.cutResult(ctx, workers, whole)
}
