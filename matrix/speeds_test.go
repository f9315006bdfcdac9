package matrix_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/alloc/cuda"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// This file tests what depends on how fast a GPU is, with fake ones of many speeds.

// A dawdler is a GPU that computes nothing, but takes a given time for each group of a launch.
type dawdler struct {
	*alloctest.Fake
	perGroup func(*kir.Kernel) time.Duration
	free     int // bytes that its driver reports, or 0 for all

	launched func(k *kir.Kernel, took time.Duration) // or nil
}

func (d dawdler) Launch(loaded alloc.Kernel, groups int, _ []uint64) error {
	k := loaded.(*kir.Kernel)
	took := time.Duration(groups) * d.perGroup(k)
	if d.launched != nil {
		d.launched(k, took)
	}
	time.Sleep(took)
	return nil
}

func (d dawdler) FreeBytes() (int, error) {
	if d.free == 0 {
		return 0, errors.ErrUnsupported
	}
	return d.free, nil
}

func isProbe(k *kir.Kernel) bool { return k.Name == "probe" }

func usesFloat64(k *kir.Kernel) bool {
	return slices.ContainsFunc(k.Instrs, func(in kir.Instr) bool { return in.Type == kir.F64 })
}

// slowAt returns the times of a GPU that is very fast, but for some kernels.
func slowAt(kernels func(*kir.Kernel) bool, perGroup time.Duration) func(*kir.Kernel) time.Duration {
	return func(k *kir.Kernel) time.Duration {
		if kernels(k) {
			return perGroup
		}
		return 0
	}
}

func everything(*kir.Kernel) bool { return true }

func dawdling(t testing.TB, device string, d dawdler) rig {
	testenv.Use(t, "fake")
	d.Fake = alloctest.NewFake("fake", 1<<30)
	return newRig(t, matrix.Config{Device: device, Threads: 1, Descriptors: []alloc.IAllocationDescriptor{d}})
}

// multiplyOften runs a product that a good GPU would win, so many times.
func multiplyOften[T float32 | float64](r rig, times int) {
	const side = 400
	a := must(matrix.FromFunc(side, side, func(i, j int) T { return T(pattern(i, j)) }, r.Runtime))
	c := must(matrix.New[T](side, side, r.Runtime))
	for range times {
		r.must(c.Assign(a.MatMul(a)))
	}
}

func TestAutoKnowsFloat64Apart(t *testing.T) {
	r := dawdling(t, "auto", dawdler{perGroup: slowAt(usesFloat64, time.Millisecond)})
	multiplyOften[float64](r, 10)
	if got := r.last(); got.Launches > 0 || got.BytesIn > 0 {
		t.Errorf("float64 went to a GPU that is slow at it: %+v", got)
	}
	multiplyOften[float32](r, 10)
	if got := r.last(); got.Launches == 0 {
		t.Errorf("float32 stayed off a GPU that is fast at it: %+v", got)
	}
}

func TestAutoLeavesAGPUThatProvesSlow(t *testing.T) {
	r := dawdling(t, "auto", dawdler{perGroup: slowAt(func(k *kir.Kernel) bool { return !isProbe(k) }, 5*time.Millisecond)})
	multiplyOften[float32](r, 6)
	tried := r.last().Launches
	multiplyOften[float32](r, 10)
	if later := r.last().Launches - tried; tried == 0 || later > 0 {
		t.Errorf("%d launches at first, and %d more once it had been timed", tried, later)
	}
}

func TestAutoKeepsToTheFreeMemory(t *testing.T) {
	const free = 2 << 20
	r := dawdling(t, "auto", dawdler{perGroup: slowAt(everything, 0), free: free})
	for range 4 {
		multiplyOften[float32](r, 4)
	}
	if got := r.last(); got.Launches == 0 || got.PeakBytes > free {
		t.Errorf("with %d bytes free: %+v", free, got)
	}
}

func TestDevicesShareRowsByTheirSpeeds(t *testing.T) {
	const rows, cols = 4000, 50
	slow := newRig(t, matrix.Config{Device: "host,fake", Descriptors: descriptors(t, "fake")}) // it is emulated
	slow.expect(slow.patterned(rows, cols).Sum(matrix.All), patternSum(0, rows, 0, cols))
	if got := slow.last().BytesIn / (8 * cols); got < 1 || got > rows/10 {
		t.Errorf("a slow GPU got %d of %d rows", got, rows)
	}

	fast := dawdling(t, "host,fake", dawdler{perGroup: slowAt(everything, 0)})
	m := fast.patterned(rows, cols)
	for range 2 { // and they stay there
		must(m.Neg().Eval())
		if got := fast.last().BytesIn / (8 * cols); got < rows*9/10 || got >= rows {
			t.Errorf("a fast GPU got %d of %d rows", got, rows)
		}
	}
}

func TestALongProductIsLaunchedInPiecesAndCanBeCancelled(t *testing.T) {
	const wanted = 3
	ctx, cancel := context.WithCancel(t.Context())
	var pieces []time.Duration
	d := dawdler{launched: func(k *kir.Kernel, took time.Duration) {
		if !isProbe(k) {
			pieces = append(pieces, took)
		}
		if len(pieces) == wanted {
			cancel()
		}
	}}
	// It does a hundred million operations a second, and would need over half a minute.
	d.perGroup = func(k *kir.Kernel) time.Duration {
		if isProbe(k) {
			return time.Millisecond
		}
		return 50 * time.Millisecond
	}
	r := dawdling(t, "fake", d)
	a := r.patterned(1200, 1200)
	_, err := a.MatMul(a).Eval(matrix.NewScope(ctx, r.Runtime))
	if !errors.Is(err, context.Canceled) || len(pieces) != wanted || slices.Max(pieces) > time.Second/2 {
		t.Errorf("got %v after launches of %v", err, pieces)
	}
}

// underrated makes a real GPU seem slow, by dawdling whenever it is measured.
type underrated struct{ probes map[alloc.Kernel]bool }

func (u underrated) load(d alloc.Launcher, p alloc.Program) (alloc.Kernel, error) {
	k, err := d.Load(p)
	u.probes[k] = p.Entry == "probe"
	return k, err
}

func (u underrated) launch(d alloc.Launcher, k alloc.Kernel, groups int, args []uint64) error {
	if u.probes[k] {
		time.Sleep(2 * time.Millisecond)
	}
	return d.Launch(k, groups, args)
}

type (
	underratedCUDA struct {
		*cuda.Descriptor // whose other methods let cuBLAS work
		underrated
	}
	underratedVulkan struct {
		*vulkan.Descriptor
		underrated
	}
)

func (d underratedCUDA) Load(p alloc.Program) (alloc.Kernel, error) { return d.load(d.Descriptor, p) }
func (d underratedCUDA) Launch(k alloc.Kernel, groups int, args []uint64) error {
	return d.launch(d.Descriptor, k, groups, args)
}

func (d underratedVulkan) Load(p alloc.Program) (alloc.Kernel, error) { return d.load(d.Descriptor, p) }
func (d underratedVulkan) Launch(k alloc.Kernel, groups int, args []uint64) error {
	return d.launch(d.Descriptor, k, groups, args)
}

func TestWorkInPiecesGivesTheSameCells(t *testing.T) {
	for device, rows := range map[string]int{"vulkan": 1500, "cuda": 300_001} {
		t.Run(device, func(t *testing.T) {
			testenv.Use(t, device)
			u := underrated{map[alloc.Kernel]bool{}}
			var d alloc.IAllocationDescriptor
			var err error
			if device == "cuda" {
				opened, failure := cuda.Open(0)
				d, err = underratedCUDA{opened, u}, failure
			} else {
				opened, failure := vulkan.Open(0, vulkan.Options{})
				d, err = underratedVulkan{opened, u}, failure
			}
			testenv.Opened(t, device, err, alloc.ErrNoDevice)
			r := newRig(t, matrix.Config{Descriptors: []alloc.IAllocationDescriptor{d}})
			const inner, cols = 88, 200
			product := must(r.patterned(rows, inner).MatMul(r.patterned(inner, cols)).Eval())
			var want [11][cols]float64 // the pattern repeats after so many rows
			for k := range len(want) * inner * cols {
				i, l, j := k/(inner*cols), k/cols%inner, k%cols
				want[i][j] += pattern(i, l) * pattern(l, j)
			}
			r.check(product, func(i, j int) float64 { return want[i%len(want)][j] })
			if r.last().Launches < 2 {
				t.Errorf("it was not cut: %+v", r.last())
			}
		})
	}
}

// A doomed GPU is lost at one of its launches.
type doomed struct {
	*alloctest.Fake
	launchesLeft *int
}

func (d doomed) Launch(k alloc.Kernel, groups int, args []uint64) error {
	*d.launchesLeft--
	if *d.launchesLeft == 0 {
		d.Lose()
	}
	return d.Fake.Launch(k, groups, args)
}

func TestWorkGoesOnWhenAGPUIsLost(t *testing.T) {
	testenv.Use(t, "fake")
	for n, lost := 1, true; lost; n++ {
		left := n
		r := newRig(t, matrix.Config{Descriptors: []alloc.IAllocationDescriptor{doomed{alloctest.NewFake("fake", 1<<30), &left}}})
		x := r.patterned(22, 3)
		result := must(x.Sub(x.Max(matrix.PerCol)).CumSum().Neg().Eval())
		if lost = left <= 0; !lost {
			break
		}
		r.check(result, func(i, j int) float64 { return 6*float64(i+1) - patternSum(0, i+1, j, j+1) })
		r.must(x.Assign(x.Neg()))
		r.check(x, func(i, j int) float64 { return -pattern(i, j) })
		r.must(r.Wait())
		if report := r.Report(); !report.Devices[1].Lost || len(report.HostFallbacks) == 0 {
			t.Errorf("lost at launch %d, but the report is %+v", n, report)
		}
	}
}

// BenchmarkAuto gives the time of the host alone over that of auto, for a second or so of products and
// of updates, beside fake GPUs from far faster than the host to far slower.
func BenchmarkAuto(b *testing.B) {
	work := func(r rig) time.Duration {
		start := time.Now()
		multiplyOften[float64](r, 300)
		x := r.patterned(1000, 1000)
		for range 1000 {
			r.must(x.Assign(x.Neg()))
		}
		return time.Since(start)
	}
	for _, perGroup := range []time.Duration{0, 100 * time.Nanosecond, time.Microsecond, 10 * time.Microsecond, 100 * time.Microsecond, time.Millisecond} {
		b.Run(fmt.Sprint("group=", perGroup), func(b *testing.B) {
			var alone, auto time.Duration
			for b.Loop() {
				alone += work(newRig(b, matrix.Config{Device: "host", Threads: 1}))
				auto += work(dawdling(b, "auto", dawdler{perGroup: slowAt(everything, perGroup)}))
			}
			b.ReportMetric(alone.Seconds()/auto.Seconds(), "of-host")
		})
	}
}
