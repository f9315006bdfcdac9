package sorting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// inputs makes word i of n, which is then cut to its width.
var inputs = map[string]func(r *rand.Rand, i, n int) uint64{
	"random":     func(r *rand.Rand, _, _ int) uint64 { return r.Uint64() },
	"few":        func(r *rand.Rand, _, _ int) uint64 { return r.Uint64N(4) - 2 }, // the least and the greatest words
	"counted":    func(r *rand.Rand, _, _ int) uint64 { return 5 + r.Uint64N(1<<countedBits)<<9 },
	"clustered":  func(r *rand.Rand, _, _ int) uint64 { return r.Uint64N(3)<<62 + r.Uint64N(1000) },
	"outliers":   func(r *rand.Rand, i, _ int) uint64 { return r.Uint64() >> (49 * min(i%5000, 1)) },
	"descending": func(_ *rand.Rand, i, n int) uint64 { return uint64(n - i) },
	"sawtooth":   func(_ *rand.Rand, i, _ int) uint64 { return uint64(i%64) << 20 },
}

func wordsOf[W Word](input string, n int) []W {
	r := rand.New(rand.NewPCG(1, uint64(n)))
	next := inputs[input]
	words := make([]W, n)
	for i := range words {
		words[i] = W(next(r, i, n))
	}
	return words
}

func atEachLevel(t *testing.T, tests ...func(*testing.T, isa.Level)) {
	for _, level := range isa.Levels() {
		for i, test := range tests {
			t.Run(fmt.Sprintf("%v/%d", level, 32<<i), func(t *testing.T) { test(t, level) })
		}
	}
}

func TestRowsSortsEveryLengthAndSparesTheNeighbours(t *testing.T) {
	atEachLevel(t, testRows[uint32], testRows[uint64])
}

func testRows[W Word](t *testing.T, level isa.Level) {
	const margin = 8
	for input := range inputs {
		for cols := 1; cols < 300; cols++ {
			got := wordsOf[W](input, 2*cols+2*margin)
			want := slices.Clone(got)
			for row := range slices.Chunk(want[margin:][:2*cols], cols) {
				slices.Sort(row)
			}
			spare := make([]W, cols+2*margin)
			Rows(level, got[margin:][:2*cols], spare[margin:][:cols], cols)
			if !slices.Equal(got, want) {
				t.Fatalf("%s, %d columns: got %v, want %v", input, cols, got, want)
			}
			if slices.Max(spare[:margin]) != 0 || slices.Max(spare[margin+cols:]) != 0 {
				t.Fatalf("%s, %d columns: wrote beside the spare words", input, cols)
			}
		}
	}
}

func TestSortAndPositionsAgreeWithAStableSort(t *testing.T) {
	atEachLevel(t, testLong[uint32], testLong[uint64])
}

func testLong[W Word](t *testing.T, level isa.Level) {
	workers := cpu.New(level, 3, new(parallel.Team))
	for input := range inputs {
		for _, n := range []int{1, 2, 1 << countedBits, StretchCells + 1, longTies + 77} {
			words := wordsOf[W](input, n)
			positions := make([]uint64, n)
			if err := Positions(t.Context(), workers, positions, make([]uint64, n), words); err != nil {
				t.Fatal(err)
			}
			sorted := slices.Clone(words)
			if err := Sort(t.Context(), workers, sorted, make([]W, n)); err != nil {
				t.Fatal(err)
			}
			// Positions that strictly ascend in this way are all different, and so a permutation.
			for i, p := range positions {
				if sorted[i] != words[p] || i > 0 && cmp.Or(cmp.Compare(sorted[i-1], sorted[i]), cmp.Compare(positions[i-1], p)) >= 0 {
					t.Fatalf("%s, %d words: out of order at %d", input, n, i)
				}
			}
		}
	}
}

func TestAPartWithHopelessPivotsIsStillSorted(t *testing.T) {
	words := wordsOf[uint64]("random", 1000)
	want := slices.Sorted(slices.Values(words))
	newQuicksort(isa.Best(), words, make([]uint64, len(words))).finish(part[uint64]{to: len(words), splitsLeft: 1})
	if !slices.Equal(words, want) {
		t.Error("the words are not sorted")
	}
}

// A canceller cancels its context when a given number of parallel jobs have run.
type canceller struct {
	Workers
	jobs   int
	cancel func()
}

func (c *canceller) Parallel(ctx context.Context, tasks int, f func(worker, task int)) error {
	if c.jobs == 0 {
		c.cancel()
	}
	c.jobs--
	return c.Workers.Parallel(ctx, tasks, f)
}

func TestCancellingStopsEveryStage(t *testing.T) {
	const n = 3 * StretchCells
	words := wordsOf[uint64]("random", n)
	for jobs := 0; ; jobs++ {
		ctx, cancel := context.WithCancel(t.Context())
		workers := &canceller{cpu.New(isa.Best(), 2, new(parallel.Team)), jobs, cancel}
		err := Positions(ctx, workers, make([]uint64, n), make([]uint64, n), words)
		cancelled := ctx.Err() != nil
		cancel()
		if !cancelled && jobs > 4 {
			return
		}
		if !errors.Is(err, context.Canceled) || workers.jobs != -1 {
			t.Fatalf("cancelled after %d jobs: got %v, and %d more jobs", jobs, err, -1-workers.jobs)
		}
	}
}

func TestKeysAgreeWithTheirTwins(t *testing.T) {
	testKeys[uint32](t, op.Float32)
	testKeys[uint64](t, op.Float64)
}

func testKeys[W Word](t *testing.T, typ op.Type) {
	sign, infinity := highBit[W](), infinityBits[W]()
	for _, special := range []W{0, 1, sign, sign + 1, infinity, infinity + 1, sign + infinity, sign + infinity + 1, ^W(0)} {
		for at := range 19 {
			cells := wordsOf[W]("sawtooth", 19)
			cells[at] = special
			descending := at%2 == 0
			got, want := make([]W, len(cells)), make([]W, len(cells))
			exact := ToKeys(isa.Best(), typ, got, cells, descending)
			if exact != ToKeys(isa.Portable, typ, want, cells, descending) || !slices.Equal(got, want) {
				t.Fatalf("keys of %x: got %x (exact: %t), want %x", cells, got, exact, want)
			}
			FromKeys(isa.Best(), typ, got, got, descending)
			FromKeys(isa.Portable, typ, want, want, descending)
			if !slices.Equal(got, want) || exact && !slices.Equal(got, cells) {
				t.Fatalf("%x came back as %x, and in plain Go as %x", cells, got, want)
			}
		}
	}
}

func BenchmarkRows(b *testing.B) {
	b.Run("32", benchmarkRows[uint32])
	b.Run("64", benchmarkRows[uint64])
}

func benchmarkRows[W Word](b *testing.B) {
	const n = 1 << 18
	words, work, spare := wordsOf[W]("random", n), make([]W, n), make([]W, n)
	for _, cols := range []int{4, 16, 64, 1024, n} {
		b.Run(fmt.Sprint(cols), func(b *testing.B) {
			for b.Loop() {
				copy(work, words)
				Rows(isa.Best(), work, spare, cols)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/word")
		})
	}
}
