package gemm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"gonum.org/v1/gonum/mat"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// grid holds small integers, so that every product is exact in every type.
type grid[T op.Number] struct {
	cells      []T
	stride     int
	transposed bool
}

func newGrid[T op.Number](random *rand.Rand, rows, cols, gap int, transposed bool) grid[T] {
	if transposed {
		rows, cols = cols, rows
	}
	g := grid[T]{make([]T, rows*(cols+gap)), cols + gap, transposed}
	for i := range g.cells {
		g.cells[i] = T(random.IntN(7))
	}
	return g
}

func (g grid[T]) at(i, j int) *T {
	if g.transposed {
		i, j = j, i
	}
	return &g.cells[i*g.stride+j]
}

func (g grid[T]) matrix() Matrix {
	return Matrix{Operand: simd.Operand{Ptr: unsafe.Pointer(&g.cells[0]), Stride: g.stride * op.TypeOf[T]().Size()}, Transposed: g.transposed}
}

// A trial is a product of random matrices.
type trial[T op.Number] struct {
	Product
	a, b, c grid[T]
}

func newTrial[T op.Number](random *rand.Rand, m, n, k int) trial[T] {
	coin := func() bool { return random.IntN(2) == 0 }
	gap := func() int { return []int{0, 1, 3, 300}[random.IntN(4)] }
	var triangle Triangle
	if coin() && max(m, n) < 300 {
		m = n
		triangle = Triangle(random.IntN(3))
	}
	r := trial[T]{a: newGrid[T](random, m, k, gap(), coin()), b: newGrid[T](random, k, n, gap(), coin()), c: newGrid[T](random, m, n, 2, false)}
	if m == n && coin() {
		r.b = grid[T]{r.a.cells, r.a.stride, !r.a.transposed}
	}
	r.Product = Product{M: m, N: n, K: k, A: r.a.matrix(), B: r.b.matrix(), C: r.c.matrix().Operand, Accumulate: coin(), Triangle: triangle}
	if coin() {
		r.Factor = op.Int(op.TypeOf[T](), []int64{-1, 3}[random.IntN(2)])
	}
	return r
}

// expected returns the cells of C after the product, and spoils those that it must not read.
func (r trial[T]) expected() []T {
	want := grid[T]{slices.Clone(r.c.cells), r.c.stride, false}
	factor := T(1)
	if r.Factor.Type() != 0 {
		factor = op.As[T](r.Factor)
	}
	for i := range r.M {
		for j := range r.N {
			if r.Triangle == Lower && j > i || r.Triangle == Upper && j < i {
				continue
			}
			if !r.Accumulate {
				*want.at(i, j) = 0
				*r.c.at(i, j) = op.As[T](op.Of(math.NaN()))
			}
			for l := range r.K {
				*want.at(i, j) += factor * *r.a.at(i, l) * *r.b.at(l, j)
			}
		}
	}
	return want.cells
}

// someShape returns sizes on each side of every threshold, of at most so many multiplications.
func someShape(random *rand.Rand, most int) (m, n, k int) {
	sizes := []int{1, 1, 2, 5, 6, 7, 16, 17, 33, 64, 67, 131, 270, 530, 2100, 9000}
	for {
		m, n, k = sizes[random.IntN(len(sizes))], sizes[random.IntN(len(sizes))], sizes[random.IntN(len(sizes))]
		if max(m*n, min(n*n, 300*300))*k <= most && m*n < most/10 {
			return m, n, k
		}
	}
}

func testProducts[T op.Number](t *testing.T) {
	for _, level := range isa.Levels() {
		random := rand.New(rand.NewPCG(uint64(level), 1))
		multiplier := New(level, op.TypeOf[T](), nil)
		for range trials() {
			m, n, k := someShape(random, 5_000_000)
			r := newTrial[T](random, m, n, k)
			want := r.expected()
			if !r.B.Transposed && r.Triangle == Whole && r.Factor.Type() == 0 && random.IntN(2) == 0 {
				multiplier.Direct(new(simd.Call), &r.Product)
			} else if err := multiplier.Multiply(t.Context(), 1+random.IntN(16), r.Product); err != nil {
				t.Fatal(err)
			}
			for i, got := range r.c.cells {
				if got != want[i] {
					t.Fatalf("%v, %+v: cell %d is %v, want %v", level, r.Product, i, got, want[i])
				}
			}
		}
	}
}

// shortened returns the cells of g as a matrix of a short type.
func shortened(g grid[float32], t op.Type) Matrix {
	memory := make([]byte, len(g.cells)*t.Size())
	for i, x := range g.cells {
		array.StoreCell(unsafe.Pointer(&memory[i*t.Size()]), op.Of(x).To(t))
	}
	return Matrix{simd.Operand{Ptr: unsafe.Pointer(&memory[0]), Stride: g.stride * t.Size()}, g.transposed, t}
}

func TestShortFactorsAreWidened(t *testing.T) {
	for _, level := range isa.Levels() {
		random := rand.New(rand.NewPCG(uint64(level), 3))
		multiplier := New(level, op.Float32, nil)
		for i := range trials() {
			m, n, k := someShape(random, 2_000_000)
			r := newTrial[float32](random, m, n, k)
			short := simd.ShortTypes()[i%len(simd.ShortTypes())]
			if i%3 != 0 {
				r.A = shortened(r.a, short)
			}
			if i%3 != 1 {
				r.B, r.Factor = shortened(r.b, short), op.Scalar{}
			}
			want := r.expected()
			if err := multiplier.Multiply(t.Context(), 1+random.IntN(16), r.Product); err != nil || !slices.Equal(r.c.cells, want) {
				t.Fatalf("%v, %+v: the product is wrong, or failed with %v", level, r.Product, err)
			}
		}
	}
}

// The tiles pack slabs of B ahead, some of them in vain. A later product must not take those for its own.
func TestFewRowsSeeEachChangeOfB(t *testing.T) {
	for _, level := range isa.Levels() {
		random := rand.New(rand.NewPCG(uint64(level), 4))
		multiplier := New(level, op.Float32, nil)
		for _, multiplier.nearDepth = range []int{0, 128} { // so that any machine tries both kinds of slab
			for _, s := range [][3]int{{7, 500, 400}, {3, 30_001, 3}, {20, 5000, 31}, {100, 333, 385}, {130, 150, 800}} {
				m, n, k := s[0], s[1], s[2]
				r := trial[float32]{a: newGrid[float32](random, m, k, 1, false), b: newGrid[float32](random, k, n, 3*n, false), c: newGrid[float32](random, m, n, 2, false)}
				r.Product = Product{M: m, N: n, K: k, A: r.a.matrix(), B: r.b.matrix(), C: r.c.matrix().Operand}
				for _, workers := range []int{5, 2, 1} {
					random.Shuffle(len(r.b.cells), func(i, j int) { r.b.cells[i], r.b.cells[j] = r.b.cells[j], r.b.cells[i] })
					want := r.expected()
					if err := multiplier.Multiply(t.Context(), workers, r.Product); err != nil || !slices.Equal(r.c.cells, want) {
						t.Fatalf("%v, %v on %d workers, at a near depth of %d: the product is wrong, or failed with %v", level, s, workers, multiplier.nearDepth, err)
					}
				}
			}
		}
	}
}

func trials() int {
	if testing.Short() {
		return 12
	}
	return 50
}

func TestRoundingDoesNotDependOnTheWorkers(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	multiplier := New(isa.Best(), op.Float32, nil)
	for range trials() {
		m, n, k := someShape(random, 40_000_000)
		r := newTrial[float32](random, m, n, k)
		for i := range r.a.cells {
			r.a.cells[i] += random.Float32()
		}
		before := slices.Clone(r.c.cells)
		var first []float32
		for _, workers := range []int{1, 3, 16} {
			copy(r.c.cells, before)
			if err := multiplier.Multiply(t.Context(), workers, r.Product); err != nil {
				t.Fatal(err)
			}
			if first == nil {
				first = slices.Clone(r.c.cells)
			} else if !slices.Equal(r.c.cells, first) {
				t.Fatalf("%+v: %d workers round otherwise than one", r.Product, workers)
			}
		}
	}
}

func TestProducts(t *testing.T) {
	t.Run("float64", testProducts[float64])
	t.Run("float32", testProducts[float32])
	t.Run("int64", testProducts[int64])
	t.Run("uint8", testProducts[uint8])
}

func benchmarkProducts[T op.Number](b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	multiplier := New(isa.Best(), op.TypeOf[T](), nil)
	for _, s := range []struct {
		m, n, k int
		ta, tb  bool
	}{
		{m: 256, n: 256, k: 256}, {m: 1000, n: 1000, k: 1000}, {m: 2048, n: 2048, k: 2048},
		{2048, 2048, 2048, true, false}, {2048, 2048, 2048, false, true}, {m: 100_000, n: 64, k: 300},
	} {
		b.Run(fmt.Sprintf("%dx%dx%d,ta=%t,tb=%t", s.m, s.n, s.k, s.ta, s.tb), func(b *testing.B) {
			p := Product{
				M: s.m, N: s.n, K: s.k, A: newGrid[T](random, s.m, s.k, 0, s.ta).matrix(),
				B: newGrid[T](random, s.k, s.n, 0, s.tb).matrix(), C: newGrid[T](random, s.m, s.n, 0, false).matrix().Operand,
			}
			for b.Loop() {
				if err := multiplier.Multiply(b.Context(), runtime.GOMAXPROCS(0), p); err != nil {
					b.Fatal(err)
				}
			}
			reportRate(b, s.m*s.n*s.k)
		})
	}
}

// The right factors take turns, and are so many that each comes from memory, as the weights of a network do.
func benchmarkFewRows[T op.Number](b *testing.B) {
	const allCells = 16 << 20
	random := rand.New(rand.NewPCG(1, 1))
	multiplier := New(isa.Best(), op.TypeOf[T](), new(parallel.Team))
	weights := newGrid[T](random, 1, allCells, 0, false).cells
	for _, m := range []int{2, 8, 32, 128, 384} {
		for _, s := range []struct{ n, k int }{{256, 256}, {384, 384}, {1536, 384}, {384, 1536}, {2048, 2048}} {
			b.Run(fmt.Sprintf("%dx%dx%d", m, s.n, s.k), func(b *testing.B) {
				p := Product{M: m, N: s.n, K: s.k, A: newGrid[T](random, m, s.k, 0, false).matrix(), C: newGrid[T](random, m, s.n, 0, false).matrix().Operand}
				for i := 0; b.Loop(); i++ {
					p.B = grid[T]{cells: weights[i%(allCells/s.n/s.k)*s.n*s.k:], stride: s.n}.matrix()
					if err := multiplier.Multiply(b.Context(), runtime.GOMAXPROCS(0), p); err != nil {
						b.Fatal(err)
					}
				}
				reportRate(b, m*s.n*s.k)
			})
		}
	}
}

func BenchmarkFewRows(b *testing.B) {
	b.Run("float64", benchmarkFewRows[float64])
	b.Run("float32", benchmarkFewRows[float32])
}

func reportRate(b *testing.B, multiplications int) {
	b.ReportMetric(2*float64(multiplications)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
}

func BenchmarkProducts(b *testing.B) {
	b.Run("float64", benchmarkProducts[float64])
	b.Run("float32", benchmarkProducts[float32])
	b.Run("gonum/1000x1000x1000", func(b *testing.B) {
		const n = 1000
		a, c := mat.NewDense(n, n, newGrid[float64](rand.New(rand.NewPCG(1, 1)), n, n, 0, false).cells), mat.NewDense(n, n, nil)
		for b.Loop() {
			c.Mul(a, a)
		}
		reportRate(b, n*n*n)
	})
}
