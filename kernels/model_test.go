package kernels_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

var (
	modelScale = flag.Float64("model.scale", 1, "multiplies the number of random cases")
	modelSeed  = flag.Uint64("model.seed", 1, "seeds the random programs")
)

// scaled returns how many random cases to try, in place of the usual n.
func scaled(n int) int {
	if testing.Short() {
		n /= 8
	}
	return int(float64(n) * *modelScale)
}

// A twin is an array and its model. Views of an array have views of its model.
type twin struct {
	*Array
	want plain
}

// A world runs a random program on some engines at once, and on plain slices.
type world struct {
	bench
	composer
	engines []*Engine
	twins   []twin
	sources atomic.Int64 // that are open
	leaves  []*Array     // made for the evaluation in hand
	loans   []*loan      // the leases that are open
}

func (w *world) randomCells() func(i, j int) float64 {
	seed := w.IntN(1000)
	return func(i, j int) float64 { return float64((seed+i*31+j*17+i*j)%9 - 4) }
}

func (w *world) create(rows, cols int) twin {
	shape, cell := Shape{Rows: rows, Cols: cols}, w.randomCells()
	t := twin{want: newPlain(rows, cols, cell)}
	if (w.Host().Swaps() || w.World() != nil) && w.IntN(2) == 0 {
		return w.must2(w.FromSource(w.typ, shape, w.sourceOf(t.want)))(t.want)
	}
	switch w.IntN(6) {
	case 0:
		k := alloc.Constant{Bits: op.Int(w.typ, 3).Bits(), HasOdd: w.IntN(2) == 0, OddRow: w.IntN(rows), OddCol: w.IntN(cols)}
		t.want.set(constant(3))
		if k.HasOdd {
			t.want.cells[k.OddRow*cols+k.OddCol] = 0
		}
		return w.must2(NewConstant(w.typ, shape, k))(t.want)
	case 1:
		pitch := (cols + w.IntN(3)) * w.typ.Size()
		storage, err := alloc.Wrap(op.Bytes(make([]uint64, rows*pitch/8+1)), rows, cols, w.typ.Size(), pitch)
		w.must(err)
		defer storage.Release()
		t = w.must2(ViewOf(storage, w.typ, shape.Whole()))(t.want)
		w.write(t.Array, cell)
		return t
	default:
		t = w.must2(NewArray(w.typ, shape))(t.want)
		w.write(t.Array, cell)
		return t
	}
}

// A memorySource counts how many like it are open.
type memorySource struct {
	*bytes.Reader
	open *atomic.Int64
}

func (s memorySource) Close() error {
	s.open.Add(-1)
	return nil
}

func (w *world) sourceOf(values plain) memorySource {
	var cells []byte
	for _, v := range values.cells {
		cells = append(cells, op.Bytes([]uint64{op.Float(w.typ, v).Bits()})[:w.typ.Size()]...)
	}
	w.sources.Add(1)
	return memorySource{bytes.NewReader(cells), &w.sources}
}

func (w *world) must2(a *Array, err error) func(plain) twin {
	w.Helper()
	w.must(err)
	return func(want plain) twin { return twin{a, want} }
}

// window returns a random part of t that has the given shape.
func (w *world) window(t twin, rows, cols int) (alloc.Range, plain) {
	r := alloc.Whole(rows, cols).Shift(w.IntN(t.want.Rows-rows+1), w.IntN(t.want.Cols-cols+1))
	return r, plain{Shape{Rows: rows, Cols: cols}, t.want.cells[r.Row0*t.want.stride+r.Col0:], t.want.stride}
}

func (w *world) anyWindow(t twin) (alloc.Range, plain) {
	side := func(n int) int { return pick(w.Rand, 1, n, n, 1+w.IntN(n)) }
	return w.window(t, side(t.want.Rows), side(t.want.Cols))
}

func (w *world) operand(rows, cols int) term {
	var t twin
	if i := w.IntN(len(w.twins)); w.twins[i].want.Rows >= rows && w.twins[i].want.Cols >= cols {
		r, want := w.window(w.twins[i], rows, cols)
		t = w.must2(w.twins[i].View(r))(want)
	} else {
		t = w.create(rows, cols)
	}
	w.leaves = append(w.leaves, t.Array)
	return term{Ref(t.Array), newPlain(rows, cols, t.want.at)}
}

// evaluate runs several jobs together, some of which may write into twins.
func (w *world) evaluate(t twin) {
	var jobs []Job
	var wants []plain
	var targets []plain
	r, window := w.anyWindow(t)
	rows, cols := r.Rows(), r.Cols()
	for i := range 1 + w.IntN(3) {
		x := w.term(rows, cols, w.IntN(4))
		jobs = append(jobs, Job{Expr: x.x})
		wants = append(wants, x.want)
		if i > 0 {
			t = pick(w.Rand, w.twins...)
		}
		if t.want.Rows >= rows && t.want.Cols >= cols && w.IntN(2) == 0 {
			r, window = w.window(t, rows, cols)
			into := w.must2(t.View(r))(window).Array
			defer into.Close()
			if !slices.ContainsFunc(jobs, func(j Job) bool { return overlap(j.Into, into) }) {
				jobs[i].Into = into
			}
		}
		targets = append(targets, window)
		if w.IntN(2) == 0 {
			rows = pick(w.Rand, rows, w.size(1))
			cols = w.size(rows)
		}
	}
	w.must(w.Eval(w.Context(), jobs, w.leaves...))
	w.leaves, w.made = nil, nil
	for i, job := range jobs {
		if job.Into != nil {
			targets[i].set(wants[i].at)
			w.noteWrite(job.Into)
		} else {
			w.twins = append(w.twins, twin{job.Result, newPlain(wants[i].Rows, wants[i].Cols, wants[i].at)})
		}
	}
}

func overlap(a, b *Array) bool {
	if a == nil {
		return false
	}
	s, r, _ := a.Locate(a.Shape().Whole())
	t, q, _ := b.Locate(b.Shape().Whole())
	return s == t && r.Overlaps(q)
}

// withdraw takes a random twin out of the world.
func (w *world) withdraw() twin {
	i := w.IntN(len(w.twins))
	t := w.twins[i]
	w.twins = slices.Delete(w.twins, i, i+1)
	return t
}

// closeOne closes a random twin, whatever leases it has open.
func (w *world) closeOne() {
	t := w.withdraw()
	w.check(t.Array, t.want.at)
	t.Close()
}

// spendOne replaces a random twin by its negation, which may take over its memory.
func (w *world) spendOne() {
	t := w.withdraw()
	jobs := []Job{{Expr: Map(op.Neg, Ref(t.Array))}}
	w.must(w.Eval(w.Context(), jobs, t.Array))
	w.twins = append(w.twins, twin{jobs[0].Result, newPlain(t.want.Rows, t.want.Cols, func(i, j int) float64 { return -t.want.at(i, j) })})
}

// setOne writes one cell of t, which takes a path of its own.
func (w *world) setOne(t twin) {
	r, want := w.window(t, 1, 1)
	want.set(w.randomCells())
	w.must(w.Set(t.Array, r.Row0, r.Col0, op.Of(want.at(0, 0))))
	w.noteWrite(t.Array)
}

// getOne reads one cell of t, which likewise does.
func (w *world) getOne(t twin) {
	r, want := w.window(t, 1, 1)
	got, err := w.Get(t.Array, r.Row0, r.Col0)
	w.must(err)
	if !same(got.Float64(), want.at(0, 0)) {
		w.Fatalf("cell %v of %v is %v, want %v", r, t.Shape(), got, want.at(0, 0))
	}
}

// appendTo stacks a few rows under t. Sometimes t is written after the jobs are made,
// and since they have not run by then, the result must have the new values.
func (w *world) appendTo(t twin) {
	parts := []*Expr{Ref(t.Array)}
	late := w.IntN(6) == 0
	var below []float64
	for range 1 + w.IntN(2) {
		rows := pick(w.Rand, 1, 1, 1+t.want.Rows/9)
		x := w.operand(rows, t.want.Cols)
		if late { // the rows must not be a view of t, whose model is about to change
			more := w.create(rows, t.want.Cols)
			w.leaves = append(w.leaves, more.Array)
			x = term{Ref(more.Array), more.want}
		}
		parts = append(parts, x.x)
		below = append(below, x.want.cells...)
	}
	whole, jobs, err := Bind(op.PerCol, parts...)
	w.must(err)
	if late {
		w.setOne(t)
	}
	w.must(w.Eval(w.Context(), jobs, w.leaves...))
	w.leaves, w.made = nil, nil
	for _, job := range jobs {
		job.Into.Close()
	}
	cells := slices.Concat(newPlain(t.want.Rows, t.want.Cols, t.want.at).cells, below)
	longer := twin{whole, plain{whole.Shape(), cells, t.want.Cols}}
	if len(cells) > 2*w.cells { // so that repeated appends do not outgrow the test
		w.check(whole, longer.want.at)
		whole.Close()
		return
	}
	w.twins = append(w.twins, longer)
}

func (w *world) step() {
	w.Engine = pick(w.Rand, w.engines...)
	for len(w.twins) > 10 {
		w.closeOne()
	}
	if len(w.twins) == 0 || w.IntN(12) == 0 {
		rows := w.size(1)
		w.twins = append(w.twins, w.create(rows, w.size(rows)))
	}
	// The youngest twin is favoured, so that what happens to one matrix happens in quick succession.
	t := pick(w.Rand, w.twins[len(w.twins)-1], pick(w.Rand, w.twins...))
	switch w.IntN(19) {
	case 0, 1:
		w.closeOne()
	case 2:
		w.spendOne()
	case 3:
		w.setOne(t)
	case 4, 5:
		w.lend(t)
	case 6, 7:
		w.appendTo(t)
	case 8:
		for _, c := range w.Contexts() {
			w.must(c.Trim())
		}
	default:
		w.stepOnView(t)
	}
	// Loans keep their memory from being evicted, so a host with a budget can afford few.
	if len(w.loans) > w.IntN(24) || w.Host().Swaps() && len(w.loans) > 1 {
		w.endLoan()
	}
}

// stepOnView does something to a random part of t.
func (w *world) stepOnView(t twin) {
	r, want := w.anyWindow(t)
	view := w.must2(t.View(r))(want)
	defer view.Close()
	switch w.IntN(12) {
	case 0:
		w.twins = append(w.twins, w.must2(t.View(r))(want))
	case 1, 2, 3:
		w.twins = append(w.twins, w.must2(w.Clone(t.Array, r))(newPlain(want.Rows, want.Cols, want.at)))
	case 4, 5:
		cell := w.randomCells()
		w.write(view.Array, cell)
		want.set(cell)
		w.noteWrite(view.Array)
	case 6:
		w.check(view.Array, want.at)
		w.getOne(view)
	case 7:
		w.evict(view.Array)
	case 8: // a write that is given up
		w.must(w.Replicate(view.Array))
		lease, err := view.Acquire(pick(w.Rand, w.Contexts()...), want.Whole(), pick(w.Rand, alloc.Write, alloc.ReadWrite))
		lease.Abort()
		if !errors.Is(err, alloc.ErrNoMemory) {
			w.must(err)
		}
	default:
		w.evaluate(t)
	}
}

func runWorld(t *testing.T, steps int, sizes []int, cells int, engines ...*Engine) {
	types := []op.Type{op.Float64, op.Float32, op.Int64, op.Int32, op.Int8}
	for _, typ := range types {
		w := &world{bench: bench{TB: t}, engines: engines}
		w.composer = composer{Rand: rand.New(rand.NewPCG(*modelSeed, uint64(typ))), typ: typ, sizes: sizes, cells: cells, leaf: w.operand}
		for range scaled(steps) / len(types) {
			w.step()
		}
		for len(w.loans) > 0 {
			w.endLoan()
		}
		for _, twin := range w.twins {
			w.check(twin.Array, twin.want.at)
			twin.Close()
		}
		if open := w.sources.Load(); open != 0 {
			t.Errorf("%d sources are open after their arrays were closed", open)
		}
	}
}

func fakes(names ...string) (list []alloc.IAllocationDescriptor) {
	for _, name := range names {
		list = append(list, alloctest.NewFake(name, 1<<30))
	}
	return list
}

type plainFake struct{ *alloctest.Fake }

func (f plainFake) Limits() alloc.Limits {
	limits := f.Fake.Limits()
	limits.Tensor64 = false
	return limits
}

func TestRandomPrograms(t *testing.T) {
	small := []int{1, 1, 2, 3, 5, 8, 17, 33}
	large := []int{1, 1, 2, 3, 7, 16, 31, 64, 100, 257, 600, 1100, 4097, 9001}
	for _, c := range []struct {
		device       string
		budget       int
		sizes        []int
		cells, steps int
	}{
		{"host", 0, small, 1200, 12_000}, {"host", 0, large, 300_000, 800},
		{"fake", 0, small, 1200, 2400}, {"fake", 0, large, 20_000, 300}, {"fake", 16 << 10, small, 1200, 2400},
		{"vulkan", 0, large, 100_000, 60}, {"vulkan", 256 << 10, large, 100_000, 40},
		{"cuda", 0, large, 300_000, 800}, {"cuda", 512 << 10, large, 300_000, 400},
	} {
		t.Run(fmt.Sprintf("%s/budget=%d/cells=%d", c.device, c.budget, c.cells), func(t *testing.T) {
			t.Parallel()
			fused := enginetest.Open(t, Config{Device: c.device, DeviceMemory: c.budget})
			unfused := enginetest.Open(t, Config{Device: c.device, DeviceMemory: c.budget, Unfused: true})
			runWorld(t, c.steps, c.sizes, c.cells, fused, fused, fused, unfused, enginetest.Open(t, Config{Device: "host"}))
			for _, e := range []*Engine{fused, unfused} {
				if peak := (bench{t, e}).device().PeakBytes; c.budget > 0 && peak > c.budget {
					t.Errorf("held %d bytes, over the budget of %d", peak, c.budget)
				}
			}
		})
	}
	for _, c := range []struct {
		device       string
		sizes        []int
		cells, steps int
	}{{"host", small, 1200, 8000}, {"host", large, 100_000, 600}, {"fake", small, 1200, 2400}, {"cuda", large, 100_000, 400}} {
		t.Run(fmt.Sprintf("%s/swapping/cells=%d", c.device, c.cells), func(t *testing.T) {
			t.Parallel()
			largest := 2 * c.cells * op.Float64.Size() // after appending
			budget := 2 * largest
			e := enginetest.Open(t, Config{Device: c.device, DeviceMemory: largest, HostMemory: budget})
			runWorld(t, c.steps, c.sizes, c.cells, e)
			if host := e.Report().Devices[0]; host.PeakBytes > budget || host.DiskBytesWritten == 0 {
				t.Errorf("the host held %d bytes of %d, and wrote %d to the disk", host.PeakBytes, budget, host.DiskBytesWritten)
			}
		})
	}
	t.Run("vulkan/unified", func(t *testing.T) {
		t.Parallel()
		testenv.Use(t, "vulkan")
		d, err := vulkan.Open(0, vulkan.Options{Unified: true})
		testenv.Opened(t, "vulkan", err, alloc.ErrNoDevice)
		e := enginetest.Open(t, Config{Descriptors: []alloc.IAllocationDescriptor{d}})
		runWorld(t, 240, small, 1200, e, e, enginetest.Open(t, Config{Device: "host"}))
	})
	t.Run("without tensor cores", func(t *testing.T) {
		t.Parallel()
		d := plainFake{enginetest.Descriptors(t, "fake")[0].(*alloctest.Fake)}
		runWorld(t, 1200, append(small, 50), 2500, enginetest.Open(t, Config{Descriptors: []alloc.IAllocationDescriptor{d}}))
	})
	t.Run("split", func(t *testing.T) {
		t.Parallel()
		runWorld(t, 80, []int{1, 3, 300, 500}, 150_000, enginetest.Open(t, Config{Device: "host,a,b", Descriptors: fakes("a", "b")}))
	})
}
