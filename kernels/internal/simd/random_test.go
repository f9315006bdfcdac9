package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/draw"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A randomKind is a law with a type of its cells.
type randomKind struct {
	law draw.Law
	typ op.Type
}

func randomKinds() []randomKind {
	return []randomKind{
		{draw.Unit, op.Float32}, {draw.Unit, op.Float64}, {draw.Normal, op.Float32}, {draw.Normal, op.Float64},
		{draw.Narrow, op.Uint64}, {draw.Wide, op.Uint64}, {draw.Shuffled, op.Uint64},
	}
}

func operandOf[T any](cells []T) Operand { return Operand{Ptr: unsafe.Pointer(&cells[0])} }

// The twin is asked for each cell alone, so this also shows that it does not matter
// where a call starts and ends.
func TestRandomCellsAreThoseOfTheTwin(t *testing.T) {
	var d Drawer
	for _, k := range randomKinds() {
		twin, size := Random(isa.Portable, k.law, k.typ), k.typ.Size()
		for _, level := range isa.Levels() {
			f := Random(level, k.law, k.typ)
			for i, cols := range []int{1, 2, 3, 7, 8, 15, 16, 17, 31, 33, 48, 97, 255, 256, 257, 513, 1024, 1025} {
				const rows = 3
				// The counter carries into its second word in the first rows.
				s := draw.Stream{Seed: 0xfedcba9876543210, Origin: 1<<34 - uint64(i), Pitch: uint64(cols + i%2), Last: 1 << 40}
				if k.law == draw.Narrow {
					s.Last = 1000
				} else if i%2 == 0 {
					s.Last = math.MaxUint64 / uint64(1+i)
				}
				stride := (cols + i%3/2) * size
				got, want := make([]byte, rows*stride+size), make([]byte, rows*stride+size)
				f(&d, s, Operand{unsafe.Pointer(&got[0]), stride}, rows, cols)
				for n := range rows * cols {
					one := s
					one.Origin += uint64(n/cols)*s.Pitch + uint64(n%cols)
					twin(&d, one, operandOf(want[n/cols*stride+n%cols*size:]), 1, 1)
				}
				if !slices.Equal(got, want) {
					t.Fatalf("%v %v cells in %d columns differ from the twin's on %v", k.law, k.typ, cols, level)
				}
			}
		}
	}
}

func TestExtremeWordsGiveTheCellsOfTheTwin(t *testing.T) {
	const cells = 64
	r := rand.New(rand.NewPCG(1, 2))
	words := make([]uint32, 4*cells)
	for _, k := range randomKinds()[:4] {
		for _, level := range isa.Levels() {
			for range 20 {
				for i := range words {
					words[i] = []uint32{0, 0, 1, 1 << 31, math.MaxUint32, math.MaxUint32, r.Uint32()}[r.IntN(7)]
				}
				got, want := make([]uint64, cells), make([]uint64, cells)
				newPasses(level, k.law, k.typ).cells(&Call{Dst: operandOf(got), A: operandOf(words), Cols: cells})
				cellsFromWords(k.law, k.typ)(&Call{Dst: operandOf(want), A: operandOf(words), Cols: cells})
				if !slices.Equal(got, want) {
					t.Fatalf("%v %v on %v: got %x, want %x", k.law, k.typ, level, got, want)
				}

				bounds := []uint64{op.Float(k.typ, 0.7).Bits(), op.Float(k.typ, -0.1).Bits()}
				c := Call{Dst: operandOf(got), A: operandOf(words), B: operandOf(bounds), C: operandOf(bounds[1:]), Rows: 1, Cols: cells - 1}
				ScaleWords(level, k.typ)(&c)
				c.Dst = operandOf(want)
				ScaleWords(isa.Portable, k.typ)(&c)
				if !slices.Equal(got, want) {
					t.Fatalf("scaled %v on %v: got %x, want %x", k.typ, level, got, want)
				}
			}
		}
	}
}

func TestTheTwisterIsItsTwin(t *testing.T) {
	const state, more = 624, 1003
	outputs := func(level isa.Level) []uint32 {
		words := make([]uint32, state+more)
		for i := range state {
			words[i] = uint32(i) * 0x9e3779b9
		}
		c := Call{Dst: operandOf(words[state:]), A: operandOf(words), B: operandOf(words[1:]), C: operandOf(words[397:]), Rows: 1, Cols: more}
		Twist(level)(&c)
		c.A = c.Dst
		Temper(level)(&c)
		return words
	}
	for _, level := range isa.Levels() {
		if !slices.Equal(outputs(level), outputs(isa.Portable)) {
			t.Errorf("the words differ on %v", level)
		}
	}
}

func BenchmarkRandom(b *testing.B) {
	const n = 1024
	var d Drawer
	cells := make([]uint64, n)
	for _, k := range randomKinds() {
		for _, level := range isa.Levels() {
			f := Random(level, k.law, k.typ)
			b.Run(k.law.String()+"/"+k.typ.String()+"/"+level.String(), func(b *testing.B) {
				for b.Loop() {
					f(&d, draw.Stream{Pitch: n, Last: 1e6}, operandOf(cells), 1, n)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/cell")
			})
		}
	}
}
