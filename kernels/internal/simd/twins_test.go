package simd

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// mostCols goes one vector past two turns of an unrolled loop, so the widths up to
// it have every tail after every number of turns and of single vectors.
func mostCols(level isa.Level, t op.Type) int {
	const unrolled = 4
	return (2*unrolled + 1) * max(level.VectorBytes()/max(t.Size(), 4), 1)
}

// callOn returns the call whose Dst and operands are the grids.
func callOn(x []grid, rows, cols int) Call {
	c := Call{Rows: rows, Cols: cols, AheadStep: 64}
	operands := []*Operand{&c.Dst, &c.A, &c.B, &c.C}
	for i, g := range x {
		*operands[i] = g.operand()
	}
	return c
}

func cloneAll(x []grid) (clones []grid) {
	for _, g := range x {
		clones = append(clones, g.clone())
	}
	return clones
}

// alike reports whether got is as near to want as the primitive promises.
func (k Key) alike(got, want op.Scalar) bool {
	if got == want || !k.Type.IsFloat() || k.Type.Size() == 2 {
		return got == want
	}
	x, y := got.Float64(), want.Float64()
	if math.IsNaN(x) || math.IsNaN(y) {
		return math.IsNaN(x) && math.IsNaN(y)
	}
	switch k.Code {
	case op.Min, op.Max, op.MinNumber, op.MaxNumber:
		return x == y // the sign of a zero is unspecified
	case op.MinLeft, op.MaxLeft:
		return x == y && k.Kind == KindReduceRows // which meets the zeros in any order
	case op.Exp, op.Ln, op.Pow, op.Sin, op.Cos, op.Tan, op.Asin, op.Acos, op.Atan, op.Sinh, op.Cosh, op.Tanh,
		op.Erf, op.Atan2, op.Log1p, op.Expm1, op.Sigmoid:
		const ulps = 8 // either side may be off by 4
		return max(got.Bits(), want.Bits())-min(got.Bits(), want.Bits()) <= ulps
	default:
		return false
	}
}

// verify runs f on the grids, of which the first is Dst. It returns an error
// unless that becomes like want, and all other memory stays as it was.
func (k Key) verify(f Func, c Call, x []grid, want grid) error {
	before := cloneAll(x)
	if fault := run(f, c); fault != nil {
		return fmt.Errorf("it went past the end of an operand: %v", fault)
	}
	if i, j, found := x[0].differs(want, k.alike); found {
		return fmt.Errorf("cell (%d, %d) is %v, want %v", i, j, x[0].at(i, j), want.at(i, j))
	}
	if !x[0].guardsAreIntact() {
		return errors.New("it wrote outside the rows of Dst")
	}
	for i, g := range x[1:] {
		if g.operand() != x[0].operand() && !bytes.Equal(g.memory, before[i+1].memory) {
			return fmt.Errorf("it changed operand %d", i)
		}
	}
	return nil
}

// check compares the primitive at a level, on operands of each size, with the Dst
// that expected returns.
func (p primitive) check(t *testing.T, page [][]byte, level isa.Level, sizes []shape, expected func(x []grid, size shape) grid) {
	r := rand.New(rand.NewPCG(1, 2))
	f := p.lookUp(level)
	for _, size := range sizes {
		for n, fill := range p.fillers {
			var x []grid
			for i, s := range p.shapes(size.rows, size.cols) {
				typ := p.Type
				if i == 1 && p.From != 0 {
					typ = p.From
				}
				g := newGrid(page[i], typ, s, 1+i) // no two operands have the same stride
				g.fill(r, fill)
				x = append(x, g)
			}
			if p.Kind == KindMap && !p.Splat.Has(0) && r.IntN(3) == 0 {
				x[0] = x[1] // in place
			}
			if err := p.verify(f, callOn(x, size.rows, size.cols), x, expected(x, size)); err != nil {
				p.Level = level
				t.Errorf("%v on %d × %d cells of filler %d: %v", p.Key, size.rows, size.cols, n, err)
				return
			}
		}
	}
}

func TestEveryLevelAgreesWithTheTwins(t *testing.T) {
	for _, level := range isa.Levels()[1:] {
		for _, typ := range resultTypes() {
			t.Run(fmt.Sprint(level, "/", typ), func(t *testing.T) {
				page := pages(t, 4)
				for _, p := range primitives(typ) {
					if !p.assembled() {
						continue
					}
					heights := []int{1, 2, 3} // a reduction takes rows in pairs
					if p.Kind == KindTranspose || p.Kind == KindDotPairs {
						heights = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 17}
					}
					var sizes []shape
					for cols := 1; cols <= mostCols(level, typ); cols++ {
						for _, rows := range heights {
							// Maps and casts are most of the primitives, and treat all their rows alike.
							if p.Kind != KindMap && p.Kind != KindCast || rows == 1+cols%2 {
								sizes = append(sizes, shape{rows, cols})
							}
						}
					}
					sizes = append(sizes, shape{3, 165}) // a run of bytes, a vector and a tail
					if p.Kind == KindScan {
						sizes = append(sizes, shape{300, 5}) // several blocks
					}
					twin := p.lookUp(isa.Portable)
					p.check(t, page, level, sizes, func(x []grid, size shape) grid {
						x = cloneAll(x)
						twin(new(callOn(x, size.rows, size.cols)))
						return x[0]
					})
				}
			})
		}
	}
}

func TestTwinsAgreeWithTheScalars(t *testing.T) {
	page := pages(t, 4)
	sizes := []shape{{1, 1}, {9, 3}, {4, 2*longestRun + 3}}
	for _, typ := range resultTypes() {
		for _, p := range primitives(typ) {
			p.check(t, page, isa.Portable, sizes, func(x []grid, _ shape) grid {
				want := x[0].clone()
				for i := range want.rows {
					for j := range want.cols {
						want.set(i, j, p.meaning(x, i, j))
					}
				}
				return want
			})
		}
	}
}

func TestOutsideFindsOneCellAnywhere(t *testing.T) {
	const rows = 3
	page := pages(t, 2)
	outsiders := map[op.Domain]float64{op.NonNegative: -1, op.UnitInterval: 2, op.NonZeroDivisor: 0, op.FromMinusOne: -2}
	inside := func(_ *rand.Rand, t op.Type, i, j int) op.Scalar {
		return op.Float(t, either(t.IsFloat() && (i+j)%3 == 0, math.NaN(), 1))
	}
	for _, level := range isa.Levels() {
		for _, typ := range []op.Type{op.Float32, op.Float64, op.Int8, op.Int64} {
			for domain, outsider := range outsiders {
				outside := Outside(level, domain, typ)
				for cols := 1; cols <= mostCols(level, typ); cols++ {
					x := []grid{newGrid(page[0], typ, shape{rows, 1}, 1), newGrid(page[1], typ, shape{rows, cols}, 2)}
					x[1].fill(nil, inside)
					call := callOn(x, rows, cols)
					if outside(new(call)) {
						t.Fatalf("%v, %v, domain %d: one of %d columns is outside, want none", level, typ, domain, cols)
					}
					for j := range cols {
						x[1].set(j%rows, j, op.Float(typ, outsider))
						if !outside(new(call)) {
							t.Fatalf("%v, %v, domain %d: column %d of %d was missed", level, typ, domain, j, cols)
						}
						x[1].set(j%rows, j, op.Int(typ, 1))
					}
				}
			}
		}
	}
}

func TestCellsOfTwoBytesMove(t *testing.T) {
	m := moverOf(2)
	a := []uint16{0x0102, 0x0304, 0x0506, 0x0708, 0x090a, 0x0b0c}
	for name, c := range map[string]struct {
		f       Func
		aStride int
		want    []uint16
	}{
		"copy":      {m.copying(0), 6, a},
		"splat":     {m.copying(SplatA), 6, []uint16{a[0], a[0], a[0], a[3], a[3], a[3]}},
		"transpose": {m.transpose, 4, []uint16{a[0], a[2], a[4], a[1], a[3], a[5]}},
	} {
		got := make([]uint16, len(a))
		c.f(&Call{Dst: Operand{unsafe.Pointer(&got[0]), 6}, A: Operand{unsafe.Pointer(&a[0]), c.aStride}, Rows: 2, Cols: 3})
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %x, want %x", name, got, c.want)
		}
	}
}
