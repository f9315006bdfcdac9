package gemm

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// One of two workers stalls in a tile until the other has done well over its half. The first
// tile leaves the other the rows below, and one at the end of a slab leaves it those above.
func TestAFastWorkerTakesOverFromASlowOne(t *testing.T) {
	const m, n, k = 960, 64, 800
	random := rand.New(rand.NewPCG(3, 1))
	a, b, c := newGrid[float32](random, m, k, 0, false), newGrid[float32](random, k, n, 0, true), newGrid[float32](random, m, n, 0, false)
	for i := range a.cells {
		a.cells[i] += random.Float32()
	}
	p := Product{M: m, N: n, K: k, A: a.matrix(), B: b.matrix(), C: c.matrix().Operand}
	multiplier := New(isa.Best(), op.Float32, nil)
	if err := multiplier.Multiply(t.Context(), 1, p); err != nil {
		t.Fatal(err)
	}
	want, whole, lesser := slices.Clone(c.cells), multiplier.packedTile, multiplier.lesserTile

	for _, stallRow := range []int{0, m/2 - simd.TileRows} {
		clear(c.cells)
		var done atomic.Int64 // multiplications
		var stalled atomic.Bool
		watched := func(tile simd.Func) simd.Func {
			return func(call *simd.Call) {
				if call.Dst == p.C.At(stallRow, 0) && !stalled.Swap(true) {
					waitUntil(t, func() bool { return done.Load() >= m*n*k*3/4 })
				} else if call.Dst == p.C.At(m/2, 0) {
					waitUntil(t, stalled.Load)
				}
				tile(call)
				done.Add(int64(call.Rows * call.Cols * call.Depth))
			}
		}
		multiplier.packedTile, multiplier.lesserTile = watched(whole), watched(lesser)
		if err := multiplier.Multiply(t.Context(), 2, p); err != nil {
			t.Fatal(err)
		}
		if done.Load() != m*n*k || !slices.Equal(c.cells, want) {
			t.Errorf("stalling at row %d: %d of %d multiplications, or other bits than one worker's", stallRow, done.Load(), m*n*k)
		}
	}
}

func waitUntil(t *testing.T, done func() bool) {
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Error("the other worker did not do its part")
			return
		}
	}
}

// BenchmarkASlowWorker has two workers, of which one takes three times as long for a tile. Sharing
// perfectly takes 1.5 times as long as two fast ones do, and not sharing 3 times.
func BenchmarkASlowWorker(b *testing.B) {
	const n = 1500
	random := rand.New(rand.NewPCG(1, 1))
	x, c := newGrid[float64](random, n, n, 0, false), newGrid[float64](random, n, n, 0, false)
	multiplier := New(isa.Best(), op.Float64, nil)
	tile := multiplier.packedTile
	timed := func(slowness int) time.Duration {
		var slow atomic.Pointer[simd.Call] // which is a worker's own
		multiplier.packedTile = func(call *simd.Call) {
			slow.CompareAndSwap(nil, call)
			tile(call)
			for i := 1; i < slowness && slow.Load() == call; i++ {
				tile(call)
			}
		}
		start := time.Now()
		if err := multiplier.Multiply(b.Context(), 2, Product{M: n, N: n, K: n, A: x.matrix(), B: x.matrix(), C: c.matrix().Operand}); err != nil {
			b.Fatal(err)
		}
		return time.Since(start)
	}
	var even, uneven time.Duration
	for b.Loop() {
		even += timed(1)
		uneven += timed(3)
	}
	b.ReportMetric(float64(uneven)/float64(even), "x-even")
}

func TestSlabsFollowTheCache(t *testing.T) {
	for cache, want := range map[int]int{0: 256 << 10, 128 << 10: 128 << 10, 1 << 20: 512 << 10, 1280 << 10: 640 << 10, 16 << 20: 1 << 20} {
		if depth, rowBytes := slabSize(isa.NEON, func() int { return cache }); depth*rowBytes != want {
			t.Errorf("a cache of %d bytes has slabs of %d × %d, want %d in all", cache, depth, rowBytes, want)
		}
	}
}
