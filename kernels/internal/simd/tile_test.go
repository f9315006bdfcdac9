package simd

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A tiling is one way to call a tile.
type tiling struct {
	cols   int
	packed bool
	rows   int // if it is a LowTile, or else 0
}

// tilings returns every width that a level has a tile for.
func tilings(level isa.Level, t op.Type) []tiling {
	widest := TileCols(level, t)
	list := []tiling{{cols: widest, packed: true}, {cols: 3 * widest, packed: true}, {cols: 3 * widest}}
	for rows := 1; rows <= LesserTileRows; rows++ {
		list = append(list, tiling{cols: 2 * widest, rows: rows, packed: true})
	}
	for cols := 1; cols <= widest; cols++ {
		list = append(list, tiling{cols: cols})
	}
	for rows := 1; rows <= LowTileRows; rows++ {
		for cols := 1; cols <= 16*Lanes(level, t); cols += 3 {
			list = append(list, tiling{cols: cols, rows: rows})
		}
	}
	return list
}

func (k tiling) lookUp(level isa.Level, t op.Type) Func {
	if k.rows > 0 && k.packed {
		return LesserTile(level, t)
	}
	if k.rows > 0 {
		return LowTile(level, t, k.rows)
	}
	if k.packed {
		return PackedTile(level, t)
	}
	return Tile(level, t, min(k.cols, TileCols(level, t)))
}

// The panels of each level have a width of their own, so the levels are compared
// with arithmetic and not with each other. The cells are small integers, so all agree exactly.
func TestTilesMultiply(t *testing.T) {
	page := pages(t, 3)
	r := rand.New(rand.NewPCG(1, 3))
	for _, level := range isa.Levels() {
		for _, typ := range []op.Type{op.Float32, op.Float64, op.Int32} {
			for _, k := range tilings(level, typ) {
				for rows := max(k.rows, 1); rows <= cmp.Or(k.rows, TileRows); rows++ {
					for _, depth := range []int{1, 2, 3, 4, 9, 24, 31} { // the packed tile takes four at a turn, and the first 24 apart
						c := Call{Rows: rows, Cols: k.cols, Depth: depth, Accumulate: r.IntN(2) == 0}
						c.Subtract = c.Accumulate && (k.rows == 0 || k.packed) && r.IntN(2) == 0
						if err := k.verify(r, page, level, typ, &c); err != nil {
							t.Fatalf("%v, %v, %+v, %d rows, depth %d, accumulate %v: %v", level, typ, k, rows, depth, c.Accumulate, err)
						}
					}
				}
			}
		}
	}
}

func TestAPackedTilePacksRowsAsItGoes(t *testing.T) {
	const depth, steps, panels = TileRows*StepsAtOnce + 9, 4, 2 // so that each tile begins three rows
	page := pages(t, 5)
	r := rand.New(rand.NewPCG(1, 4))
	for _, level := range isa.Levels()[1:] { // plain Go packs nothing
		width := TileCols(level, op.Float32)
		for _, rows := range []int{1, 3, 5} {
			from, to := newGrid(page[3], op.Float32, shape{rows, panels * width}, 1), newGrid(page[4], op.Float32, shape{panels * rows, width}, 0)
			from.fill(r, whole)
			to.fill(r, whole)
			want := to.clone()
			for i := range min(rows, 3) {
				for j := range panels * width {
					want.set(j/width*rows+i, j%width, from.at(i, j))
				}
			}
			c := Call{Rows: TileRows, Cols: width, Depth: depth, Next: Packing{
				From: uintptr(from.operand().Ptr), To: uintptr(to.operand().Ptr), Rows: rows, RowBytes: 4 * panels * width,
				Stride: from.operand().Stride, PanelBytes: 4 * rows * width, Steps: steps, LastRows: 2, LastAhead: -1 << 40,
			}}
			if err := (tiling{cols: width, packed: true}).verify(r, page, level, op.Float32, &c); err != nil {
				t.Fatal(level, err)
			}
			if left := max(rows-3, 0); c.Next.Rows != left || (c.Next.Ahead != 0) != (left < c.Next.LastRows) {
				t.Errorf("%v, %d rows: it leaves %+v", level, rows, c.Next)
			}
			for i := range panels * rows * width {
				if got, want := to.at(i/width, i%width), want.at(i/width, i%width); got != want {
					t.Fatalf("%v, %d rows: cell %d of the panels is %v, want %v", level, rows, i, got, want)
				}
			}
		}
	}
}

// verify completes the call with random operands, and checks its result. It leaves Next as the tile does.
func (k tiling) verify(r *rand.Rand, page [][]byte, level isa.Level, t op.Type, c *Call) error {
	transposed := r.IntN(2) == 0
	dst := newGrid(page[0], t, shape{c.Rows, c.Cols}, 1)
	a := newGrid(page[1], t, either(transposed, shape{c.Depth, c.Rows}, shape{c.Rows, c.Depth}), 2)
	panel, guards := c.Cols, 3
	if k.packed {
		panel, guards = TileCols(level, t), 0
	}
	b := newGrid(page[2], t, shape{c.Cols / panel * c.Depth, panel}, guards)
	x := []grid{dst, a, b}
	for _, g := range x {
		g.fill(r, whole)
	}
	c.Dst, c.A, c.B = dst.operand(), a.operand(), b.operand()
	c.DepthStep = t.Size()
	left := a.at
	if transposed {
		c.A.Stride, c.DepthStep = c.DepthStep, c.A.Stride
		left = func(i, n int) op.Scalar { return a.at(n, i) }
	}
	want := dst.clone()
	for i := range c.Rows {
		for j := range c.Cols {
			start := either(c.Accumulate, dst.at(i, j), op.Int(t, 0))
			want.set(i, j, over(either(c.Subtract, op.Sub, op.Add), start, c.Depth, func(n int) op.Scalar {
				return op.Mul.Apply(left(i, n), b.at(j/panel*c.Depth+n, j%panel))
			}))
		}
	}
	return Key{Kind: KindTile, Type: t}.verify(func(call *Call) {
		k.lookUp(level, t)(call)
		c.Next = call.Next
	}, *c, x, want)
}
