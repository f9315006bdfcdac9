package matrix_test

import (
	"errors"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/matrix"
)

func TestOnlyMissingRangesMove(t *testing.T) {
	const rows, cols = 1000, 40
	onGPUs(t, func(r rig) {
		for _, part := range [][4]int{{200, 300, 0, cols}, {0, rows, 10, 14}, {50, 550, 5, 25}} {
			m, cells := r.patterned(rows, cols), (part[1]-part[0])*(part[3]-part[2])
			r.moves(8*cells, 0, func() {
				r.expect(m.Slice(part[0], part[1], part[2], part[3]).Sum(matrix.All), patternSum(part[0], part[1], part[2], part[3]))
			})
			r.moves(8*(rows*cols-cells), 0, func() { r.expect(m.Sum(matrix.All), patternSum(0, rows, 0, cols)) })
			r.moves(0, 0, func() { r.expect(m.Sum(matrix.All), patternSum(0, rows, 0, cols)) })
		}
	})
}

func TestOneCellMovesAlone(t *testing.T) {
	onGPUs(t, func(r rig) {
		m := must(r.patterned(500, 50).Shift(1).Eval())
		r.moves(0, 8, func() {
			if got := m.At(123, 45); got != pattern(123, 45)+1 {
				r.Errorf("got %v", got)
			}
		})
		r.moves(8, 8, func() {
			r.must(m.Set(7, 7, pattern(7, 7)+101))
			r.expect(m.Sum(matrix.All), patternSum(0, 500, 0, 50)+25100)
		})
	})
}

func TestReadingCellByCellTakesFewTransfers(t *testing.T) {
	onGPUs(t, func(r rig) {
		m := must(r.patterned(300, 200).Neg().Eval())
		before := r.counters()
		for j := range 200 {
			for i := range 300 {
				if m.At(i, j) != -pattern(i, j) {
					r.Fatalf("cell [%d, %d] is wrong", i, j)
				}
			}
		}
		if after := r.counters(); after.Transfers-before.Transfers > 60 || after.BytesOut != 8*300*200 {
			r.Errorf("%d transfers of %d bytes", after.Transfers-before.Transfers, after.BytesOut)
		}
	})
}

func TestPartsAreNewestOnDifferentDevices(t *testing.T) {
	for _, pair := range [][2]string{{"fake", "vulkan"}, {"cuda", "vulkan"}} {
		t.Run(pair[0], func(t *testing.T) {
			a, b := newRig(t, matrix.Config{Device: pair[0]}), newRig(t, matrix.Config{Device: pair[1]})
			m := a.patterned(300, 100)
			top, bottom := must(m.View(0, 100, 0, 100)), must(m.View(200, 300, 0, 100))
			a.moves(80_000, 0, func() { a.must(top.Assign(top.Shift(1))) })
			b.moves(80_000, 0, func() { b.must(bottom.Assign(bottom.Shift(2), b.Runtime)) })
			a.moves(0, 80_000, func() {
				b.moves(160_000, 0, func() {
					if got := must(m.Sum(matrix.All).Value(b.Runtime)); got != patternSum(0, 300, 0, 100)+30_000 {
						t.Errorf("the sum is %v", got)
					}
				})
			})
			a.check(m, func(i, j int) float64 { return pattern(i, j) + []float64{1, 0, 2}[i/100] })
		})
	}
}

func TestViewsSurviveMergingAndTheirParent(t *testing.T) {
	onAll(t, func(r rig) {
		m := r.patterned(3000, 20)
		a, b := must(m.View(0, 1800, 0, 20)), must(m.View(1700, 3000, 5, 15))
		inner := must(b.View(50, 60, 1, 2))
		r.must(a.Assign(a.Shift(1)))
		r.must(b.Assign(b.Scale(2)))
		r.expect(m.Slice(0, 3000, 0, 1).Sum(matrix.All), patternSum(0, 3000, 0, 1)+1800)
		r.must(errors.Join(m.Close(), b.Close()))
		r.check(inner, func(i, _ int) float64 { return 2 * (pattern(1750+i, 6) + 1) })
		if _, err := m.Sum(matrix.All).Value(); !errors.Is(err, matrix.ErrClosed) {
			r.Errorf("using the closed parent gave %v", err)
		}
	})
}

func TestShortLivedViewsLeaveNothing(t *testing.T) {
	r := newRig(t, matrix.Config{Device: "host"})
	m, n := r.patterned(100, 10), 1_000_000
	if testing.Short() {
		n /= 20
	}
	for i := range n {
		view := must(m.View(i%90, i%90+5, 0, 3))
		if i%2 == 0 {
			r.must(view.Close())
		}
	}
	if open := r.Report().Open; open > n/2-1000 && !testing.Short() {
		t.Errorf("%d forgotten views have piled up", open)
	}
	r.Reclaim()
	if r.Report().Open != 1 {
		t.Errorf("%d matrices are left", r.Report().Open)
	}
	r.must(m.Close())
	if r.last().LeakedBytes != 0 {
		t.Errorf("%d bytes are left", r.last().LeakedBytes)
	}
}

func TestQueuedWorkNeedsNoWait(t *testing.T) {
	onGPUs(t, func(r rig) {
		x, log := must(r.patterned(4, 4).Shift(0).Eval()), must(matrix.New[float64](20, 1, r.Runtime))
		r.moves(20*8, 0, func() {
			for i := range 20 {
				r.must(x.Set(1, 2, float64(i)))
				r.must(must(log.View(i, i+1, 0, 1)).Assign(x.Sum(matrix.All)))
			}
		})
		if r.fake != nil && r.fake.Waits() > 0 {
			r.Errorf("%d waits before anything was read", r.fake.Waits())
		}
		r.check(log, func(i, _ int) float64 { return patternSum(0, 4, 0, 4) - pattern(1, 2) + float64(i) })
	})
}

func TestNeighbouringWritesTravelTogether(t *testing.T) {
	onGPUs(t, func(r rig) {
		x := must(r.patterned(100, 100).Scale(0).Eval())
		before := r.counters().Transfers
		for j := range 50 {
			r.must(x.Set(3, j, 1))
		}
		r.expect(x.Sum(matrix.All), 50)
		if r.counters().Transfers > before+2 {
			r.Errorf("%d transfers", r.counters().Transfers-before)
		}
	})
}

func TestPrefetchPinAndEvict(t *testing.T) {
	const bytes = 64 * 64 * 8
	each(t, testenv.GPUs(), matrix.Config{DeviceMemory: 8 * bytes}, func(r rig) {
		kept := r.patterned(64, 64)
		r.moves(bytes, 0, func() { r.must(kept.Prefetch(r.device)) })
		unpin := must(kept.Pin(r.device))
		var others []dense
		for range 20 {
			others = append(others, must(kept.Shift(1).Eval()))
		}
		r.moves(0, 0, func() { r.must(errors.Join(kept.Evict(r.device), kept.Prefetch(r.device))) })
		unpin()
		r.moves(bytes, 0, func() { r.must(errors.Join(kept.Evict(r.device), kept.Prefetch(r.device))) })
		r.moves(0, bytes, func() { r.must(others[19].Evict(r.device)) })
		for _, m := range others {
			r.check(m, func(i, j int) float64 { return pattern(i, j) + 1 })
		}
	})
}

func TestCopiesShareUntilWritten(t *testing.T) {
	onGPUs(t, func(r rig) {
		a := must(r.patterned(100, 100).Neg().Eval())
		held := r.counters().MatrixBytes
		b := must(a.Clone())
		r.must(b.Prefetch(r.device))
		if r.counters().MatrixBytes != held {
			r.Error("a copy took memory")
		}
		r.moves(0, 0, func() { r.must(b.Assign(b.Shift(1))) })
		r.check(a, func(i, j int) float64 { return -pattern(i, j) })
		r.check(b, func(i, j int) float64 { return 1 - pattern(i, j) })
		r.must(errors.Join(a.Close(), b.Close()))
		r.Reclaim()
		if r.last().LeakedBytes != 0 {
			r.Errorf("%d bytes outlive their last user", r.last().LeakedBytes)
		}
	})
}

func TestASliceOfAnExpressionMovesOnlyItsOperands(t *testing.T) {
	onGPUs(t, func(r rig) {
		x := r.patterned(300, 100)
		r.moves(300*8, 0, func() { r.expect(x.Transpose().Scale(2).Rows(4, 5).Sum(matrix.All), 2*patternSum(0, 300, 4, 5)) })
	})
}

func TestWatchingOneCellMovesNoMore(t *testing.T) {
	onGPUs(t, func(r rig) {
		x := r.patterned(40, 40)
		r.moves(40*40*8, 20*8, func() {
			for i := range 20 {
				r.must(x.Assign(x.Shift(1)))
				if x.At(3, 3) != pattern(3, 3)+float64(i+1) {
					r.Fatalf("step %d gave %v", i, x.At(3, 3))
				}
			}
		})
	})
}

func TestConstantsTakeNoMemory(t *testing.T) {
	onAll(t, func(r rig) {
		for _, usual := range []float64{0, 1} {
			vast := must(matrix.Full(1<<25, 1<<25, usual).Eval(r.Runtime))
			r.must(vast.Set(1<<24, 7, 1-usual))
			r.expect(vast.Slice(1<<24, 1<<24+2, 6, 8).Shift(1), 1+usual, 2-usual, 1+usual, 1+usual)
			r.expect(vast.Sum(matrix.All), usual*(1<<50-1)+1-usual)
			if _, err := vast.Exp().Sum(matrix.All).Value(); !errors.Is(err, matrix.ErrNoMemory) {
				r.Errorf("walking 2^50 cells gave %v", err)
			}
			if got := r.Report().Devices; got[0].LeakedBytes+got[len(got)-1].LeakedBytes != 0 {
				r.Errorf("memory is in use: %+v", got)
			}
		}
	})
}

func TestAOneHotColumnStretchesOverWideRows(t *testing.T) {
	onAll(t, func(r rig) {
		column := must(matrix.New[float64](3, 1, r.Runtime))
		r.must(column.Set(1, 0, 100))
		r.check(must(r.patterned(3, 2500).Add(column).Eval()), func(i, j int) float64 { return pattern(i, j) + float64(i%2*100) })
	})
}

// An idle device does no work, so it can stand for a fast one.
type idle struct{ *alloctest.Fake }

func (idle) Launch(alloc.Kernel, int, []uint64) error { return nil }

func TestAutoChoosesByCostAndByWhereTheDataIs(t *testing.T) {
	d := idle{descriptors(t, "fake")[0].(*alloctest.Fake)}
	r := newRig(t, matrix.Config{Device: "auto", Threads: 1, Descriptors: []alloc.IAllocationDescriptor{d}})
	small, large := r.patterned(10, 10), r.patterned(1000, 1000)
	for range 100 {
		r.must(small.Assign(small.Neg()))
	}
	r.check(small, pattern)
	if r.last().Launches > 0 {
		t.Errorf("small work went to the GPU: %+v", r.last())
	}
	for range 10 {
		r.must(large.Assign(large.Neg()))
	}
	if got := r.last(); got.Launches < 8 || got.BytesIn != 8_000_000 || got.BytesOut > 8 {
		t.Errorf("repeated large work did not settle on the GPU: %+v", got)
	}
}

func TestFilteringStaysOnTheDevice(t *testing.T) {
	onGPUs(t, func(r rig) {
		x, want := must(r.patterned(1000, 2).Neg().Eval()), 0.0
		for i := range 1000 {
			want -= pattern(i, 1) * truth(pattern(i, 0) < 0)
		}
		r.moves(0, 0, func() { r.expect(x.TakeRows(must(x.Cols(0, 1).AtLeast(0).Find())).Cols(1, 2).Sum(matrix.All), want) })
	})
}
