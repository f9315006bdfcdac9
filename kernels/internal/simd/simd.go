// Package simd has the host's primitives: loops over one tile of rows.
//
// Each has a plain Go twin, which is its reference and the portable path. Most
// also exist in generated AVX2, AVX-512 and NEON assembly: those of floats, and the maps, casts
// and reductions of integers, but for the few that are [Key.Omitted].
// A look-up is slow and a call is fast, so look up once.
package simd

// The generator imports this package. The tag lets it do so even when the files
// that it wrote no longer compile.
//go:generate go run -C ../gen -tags purego . -pkg simd -out ../simd/simd_amd64.s -index ../simd/index_amd64.go
//go:generate go run -C ../gen -tags purego . -arm64 ../simd/simd_arm64.s -index ../simd/index_arm64.go

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An Operand is rows of cells in host memory.
type Operand struct {
	Ptr    unsafe.Pointer
	Stride int // bytes from a row to the next; 0 repeats one row
}

// At returns the operand that starts the given rows down and bytes along.
func (o Operand) At(row, bytes int) Operand {
	return Operand{unsafe.Add(o.Ptr, row*o.Stride+bytes), o.Stride}
}

// A Call holds the arguments of a primitive. The assembly depends on its layout,
// so a change here needs `make generate`. Where a primitive works cell by cell,
// Dst may be the same cells as an operand. It must not otherwise overlap one.
type Call struct {
	Dst, A, B, C Operand
	Rows, Cols   int // both positive

	// The assembly prefetches memory that its caller will need next. For each
	// vector that it handles, it asks the cache for the address Ahead, which need
	// not be valid, and then moves that address on by AheadStep bytes.
	Ahead     uintptr
	AheadStep int

	// These are for [Tile] and [PackedTile] only.
	Depth      int  // the number of columns of A and of rows of B, positive
	DepthStep  int  // bytes from a column of A to the next
	Accumulate bool // whether to add the product to Dst
	Subtract   bool // with Accumulate, whether to subtract it instead; not for a [LowTile]

	Next Packing // for a [PackedTile]

	// Some assembly handles only the usual cells. It makes this non-zero if it
	// has met a rare one, which the Go around it then has to put right.
	unfinished uint32

	// A map stops at the vector that has rare cells, and leaves those cells of Dst as they
	// were. It says where: unfinished has a bit for each of their lanes.
	rowsLeft, col int // the rows from that vector's on, and its first column
}

// A Packing is rows that a [PackedTile] may copy to panels while it multiplies, so slowly that it
// never waits for their memory. The zero Packing has none. A tile leaves it describing the rows that
// are left. Its addresses may then be past their memory, which the caller must keep alive.
type Packing struct {
	From, To       uintptr // the first row, and its place in the first panel
	Rows, RowBytes int     // the latter is a multiple of a panel's width
	Stride         int     // of the rows
	PanelBytes     int     // from one panel to the next
	Ahead          int     // bytes from a row to the one that is prefetched with it
	Steps          int     // of the tile's depth, from one row to the next; positive

	LastRows, LastAhead int // When only so many rows are left, the tile sets Ahead to the latter.
}

// A Func is a primitive.
type Func func(*Call)

// A Splat is the set of operands that have only one cell in each row, which
// stands for all of that row. Bit i is for operand number i.
type Splat uint8

// The operands that can be in a Splat.
const (
	SplatA Splat = 1 << iota
	SplatB
	SplatC
)

// Splats returns the splats that a [Map] of so many operands is fast for: all
// those in which at least one operand has whole rows.
func Splats(operands int) []Splat {
	var splats []Splat
	for s := range Splat(1<<operands - 1) {
		splats = append(splats, s)
	}
	return splats
}

// Has reports whether operand number i is in s.
func (s Splat) Has(i int) bool { return s>>i&1 != 0 }

// String returns the letters of the operands in s.
func (s Splat) String() string {
	letters := ""
	for i, letter := range "ABC" {
		if s.Has(i) {
			letters += string(letter)
		}
	}
	return letters
}

// Map returns the primitive that sets Dst to code applied to A, B and C.
func Map(level isa.Level, code op.Code, t op.Type, splat Splat) Func {
	f := assembly(Key{Kind: KindMap, Level: level, Type: t, Code: code, Splat: splat})
	switch {
	case f == nil:
		return twinsOf(t).mapping(code, splat)
	case t.IsFloat() && (code == op.Sin || code == op.Cos || code == op.Tan || code == op.Atan2 || code == op.Mod):
		return twinsOf(t).finishingMap(code, splat, Lanes(level, t), f)
	default:
		return f
	}
}

// MapProduct returns the primitive that sets Dst to C + A * B, or to C - A * B if
// code is op.Sub. A must not be a splat.
func MapProduct(level isa.Level, code op.Code, t op.Type, splat Splat) Func {
	key := Key{Kind: KindMapProduct, Level: level, Type: t, Code: code, Splat: splat}
	return fastest(key, twinsOf(t).mappingProducts(code, splat))
}

// Copy returns the primitive that sets Dst to A.
func Copy(level isa.Level, t op.Type, splat Splat) Func {
	return fastest(Key{Kind: KindCopy, Level: level, Type: t, Splat: splat}, moverOf(t.Size()).copying(splat))
}

// Count returns the primitive that fills each row of Dst with int64s that count up from
// the one cell in that row of A.
func Count(level isa.Level) Func {
	return fastest(Key{Kind: KindCount, Level: level, Type: op.Int64}, count)
}

// Transpose returns the primitive that sets Dst, Rows × Cols, to the transpose
// of A. It changes the Call.
func Transpose(level isa.Level, t op.Type) Func {
	cell := t.Size()
	m := moverOf(cell)
	strip := assembly(Key{Kind: KindTranspose, Level: level.Narrow(), Type: m.typ})
	if strip == nil {
		return m.transpose
	}
	// The assembly takes a strip of Dst that is 32 bytes wide, in steps of half
	// as many rows. The twin takes what remains at the right and at the bottom.
	width := 32 / max(cell, 2)
	return func(c *Call) {
		dst, a := c.Dst, c.A
		rows, cols := c.Rows, c.Cols
		part := func(f Func, row0, row1, col0, col1 int) {
			if row0 < row1 && col0 < col1 {
				c.Dst, c.A = dst.At(row0, col0*cell), a.At(col0, row0*cell)
				c.Rows, c.Cols = row1-row0, col1-col0
				f(c)
			}
		}
		tall, wide := rows&-(width/2), cols&-width
		for j := 0; j < wide; j += width {
			part(strip, 0, tall, j, j+width)
		}
		part(m.transpose, 0, tall, wide, cols)
		part(m.transpose, tall, rows, 0, cols)
	}
}

// Cast returns the primitive that converts A to Dst, as [op.Scalar.To] does. If either
// type is float16 or bfloat16, the other must be float32.
func Cast(level isa.Level, to, from op.Type) Func {
	twin := narrowCasting(to, from)
	if twin == nil {
		twin = twinsOf(to).casting(from)
	}
	return fastest(Key{Kind: KindCast, Level: level, Type: to, From: from}, twin)
}

// ReduceRows returns the primitive that combines each row of A into one cell of
// Dst, starting from the identity of code.
func ReduceRows(level isa.Level, code op.Code, t op.Type) Func {
	f := assembly(Key{Kind: KindReduceRows, Level: level, Type: t, Code: code})
	switch {
	case f == nil:
		return twinsOf(t).reducing(code)
	case code == op.MinNumber || code == op.MaxNumber:
		return twinsOf(t).finishingNumbers(f)
	default:
		return f
	}
}

// DotRows returns the primitive that sums each row of A * B into one cell of Dst.
func DotRows(level isa.Level, t op.Type) Func {
	return fastest(Key{Kind: KindDotRows, Level: level, Type: t}, twinsOf(t).dottingRows())
}

// Magnitudes returns the primitive that puts the greatest magnitude in each row
// of A into one cell of Dst, passing over NaN.
func Magnitudes(level isa.Level, t op.Type) Func {
	return fastest(Key{Kind: KindMagnitudes, Level: level, Type: t}, twinsOf(t).measuring())
}

// DotCols returns the primitive that adds the rows of A * B to the one row of Dst.
// A must not be a splat.
func DotCols(level isa.Level, t op.Type, splat Splat) Func {
	return fastest(Key{Kind: KindDotCols, Level: level, Type: t, Splat: splat}, twinsOf(t).dottingCols(splat))
}

// Scan returns the primitive that runs code down each column of A, into Dst. It changes the Call.
func Scan(level isa.Level, code op.Code, t op.Type) Func {
	const (
		longRow   = 128 // bytes that hide the wait for the row above to be stored
		blockRows = 128 // of shorter rows, which stay in the cache from one strip to the next
		twinCols  = 4   // below which plain Go does better by columns than by rows
	)
	twin, copyRow, combine := twinsOf(t).scanning(code), Copy(level, t, 0), Map(level, code, t, 0)
	strips := assembly(Key{Kind: KindScan, Level: level, Type: t, Code: code})
	return func(c *Call) {
		if c.Cols == 1 || c.Cols < twinCols && strips == nil {
			twin(c)
			return
		}
		dst, a, rows := c.Dst, c.A, c.Rows
		c.Rows = 1
		copyRow(c)
		for i := 1; i < rows; i += blockRows {
			above := dst.At(i-1, 0)
			c.Dst, c.Rows = dst.At(i, 0), min(blockRows, rows-i)
			if strips != nil && c.Cols*t.Size() < longRow {
				c.A, c.B = a.At(i, 0), above
				strips(c)
			} else { // which works because a map takes its rows in order
				c.A, c.B = above, a.At(i, 0)
				combine(c)
			}
		}
	}
}

// Outside returns the test of whether the domain excludes some cell of A. It
// overwrites a cell of Dst for each row.
func Outside(level isa.Level, domain op.Domain, t op.Type) func(*Call) bool {
	excludes := twinsOf(t).excluding(domain)
	// The cell that decides is the least or the greatest of its row.
	var extreme Func
	switch {
	case domain == op.NonNegative || domain == op.FromMinusOne:
		extreme = ReduceRows(level, op.MinLeft, t)
	case domain == op.UnitInterval && t.IsFloat():
		extreme = Magnitudes(level, t)
	case domain == op.NonZeroDivisor && !t.IsFloat():
		extreme = ReduceRows(level, op.Min, unsigned(t))
	default:
		return func(c *Call) bool { return excludes(c.A, c.Rows, c.Cols) }
	}
	return func(c *Call) bool {
		extreme(c)
		return excludes(c.Dst, c.Rows, 1)
	}
}

// TileRows is the most rows that a [Tile] computes.
const TileRows = 6

// MapLanes is [Lanes] for a [Map], which has vectors of integers too.
func MapLanes(level isa.Level, code op.Code, t op.Type) int {
	key := Key{Kind: KindMap, Level: level, Type: t, Code: code}
	if level == isa.Portable || code != 0 && key.Omitted() {
		return 1
	}
	return key.Shared().Level.VectorBytes() / t.Size()
}

// Lanes returns the number of cells in a vector, which is 1 in plain Go and for integers.
func Lanes(level isa.Level, t op.Type) int {
	if level == isa.Portable || t != op.Float32 && t != op.Float64 {
		return 1
	}
	return level.VectorBytes() / t.Size()
}

// TileCols returns the columns of the widest [Tile], a power of two. A tile keeps
// its sums in registers, of which AVX-512 and NEON have twice as many as AVX2.
func TileCols(level isa.Level, t op.Type) int {
	lanes := Lanes(level, t)
	switch {
	case lanes == 1:
		return twinTileCols
	case level == isa.AVX2:
		return 2 * lanes
	default:
		return 4 * lanes
	}
}

// Tile returns the primitive that sets Dst, of the given columns, to A @ B, or
// adds that to it. Cell (i, k) of A is i*A.Stride + k*DepthStep bytes in. The
// widest tile also takes any multiple of its columns.
func Tile(level isa.Level, t op.Type, cols int) Func {
	lanes := Lanes(level, t)
	key := Key{Kind: KindTile, Level: level, Type: t, Vectors: uint8(intmath.CeilDiv(cols, lanes)), Partial: cols%lanes != 0}
	return fastest(key, twinsOf(t).tiling(false))
}

// PackedTile returns the widest [Tile] for a B in panels of that width, which
// follow each other with no gaps. It ignores Ahead. It may pack some of Next,
// and prefetches the rows of A that lie below its own.
func PackedTile(level isa.Level, t op.Type) Func {
	return fastest(Key{Kind: KindPackedTile, Level: level, Type: t}, twinsOf(t).tiling(true))
}

// StepsAtOnce is how many columns of A a [PackedTile] takes at a time. It does so once for each of
// its rows before it begins to pack.
const StepsAtOnce = 4

// LesserTileRows is the most rows that a [LesserTile] computes. With those of a whole tile, they
// make up any power of two.
const LesserTileRows = 4

// LesserTile returns a [PackedTile] that has fewer rows, and is quicker by as much.
func LesserTile(level isa.Level, t op.Type) Func {
	return fastest(Key{Kind: KindLesserTile, Level: level, Type: t}, twinsOf(t).tiling(true))
}
