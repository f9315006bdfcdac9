package gpu

import (
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A countingFake counts the kernels that it loads and frees.
type countingFake struct {
	*alloctest.Fake
	loads, unloads int
}

func (d *countingFake) LoadIR(k *kir.Kernel) (alloc.Kernel, error) {
	d.loads++
	return d.Fake.LoadIR(k)
}

func (d *countingFake) Unload(k alloc.Kernel) error {
	d.unloads++
	return d.Fake.Unload(k)
}

func openCounting(t *testing.T) (*Executor, *countingFake) {
	d := &countingFake{Fake: alloctest.NewFake("fake", 1<<20)}
	c := alloc.NewContext(d, alloc.Options{})
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return New(c, false), d
}

// store launches a kernel of the given variant that stores a value, and returns what it stored.
func store(t *testing.T, e *Executor, variant int, value func(*Writer) kir.Value) (int64, error) {
	cell := []int64{-1}
	err := e.Do(t.Context(), &plan.Step{}, func(q *Queue) error {
		out, err := q.Scratch(op.Int64, 1, 1)
		if err != nil {
			return err
		}
		err = q.Launch(Kernel{
			Name: "store", Variant: []int{variant}, Threads: 1, Groups: 1, Operands: []plan.Memory{out}, Numbers: []int{10, 20},
			Write: func(w *Writer) { w.Store(w.Address(0), value(w)) },
		})
		if err != nil {
			return err
		}
		return q.Fetch(array.Grid{Bytes: op.Bytes(cell)}, out)
	})
	return cell[0], err
}

func literal(n int) func(*Writer) kir.Value {
	return func(w *Writer) kir.Value { return w.Int(kir.U64, n) }
}

func TestTheCacheKeepsOnlyTheKernelsUsedLast(t *testing.T) {
	e, d := openCounting(t)
	use := func(n int) {
		if got, err := store(t, e, n, literal(n)); err != nil || got != int64(n) {
			t.Fatalf("kernel %d stored %d, with the error %v", n, got, err)
		}
	}
	const favourite, kernels = 0, 3 * cachedKernels
	for n := range kernels {
		use(n)
		use(favourite)
	}
	if d.loads != kernels || d.loads-d.unloads != cachedKernels {
		t.Errorf("%d loads and %d unloads, want %d and %d", d.loads, d.unloads, kernels, kernels-cachedKernels)
	}
	use(1)
	if d.loads != kernels+1 {
		t.Errorf("%d loads after an evicted kernel was needed again, want %d", d.loads, kernels+1)
	}
}

func TestAnIncompleteDescriptionIsCaught(t *testing.T) {
	number := func(i int) func(*Writer) kir.Value {
		return func(w *Writer) kir.Value { return w.Number(i) }
	}
	for _, c := range []struct {
		want          string
		first, second func(*Writer) kir.Value
	}{
		{"its code", literal(1), literal(2)},
		{"its arguments", number(0), number(1)},
	} {
		e, _ := openCounting(t)
		if benchmarking() {
			t.Skip("kernels are not verified beside benchmarks")
		}
		if _, err := store(t, e, 0, c.first); err != nil {
			t.Fatal(err)
		}
		if _, err := store(t, e, 0, c.second); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error about %s", err, c.want)
		}
	}
}

func TestARecordingWhoseKernelIsEvictedQueuesNothing(t *testing.T) {
	e, _ := openCounting(t)
	e.kernels.capacity = 1
	r := e.Record()
	defer r.Close()
	idle := Kernel{Name: "idle", Threads: 1, Groups: 1, Write: func(*Writer) {}}
	if err := r.Do(t.Context(), &plan.Step{}, func(q *Queue) error { return q.Launch(idle) }); err != nil {
		t.Fatal(err)
	}
	if _, err := store(t, e, 0, func(w *Writer) kir.Value { return w.Number(0) }); err != nil {
		t.Fatal(err)
	}
	before := e.Launches()
	if played, err := r.Play(5, 5, nil); played != 0 || err != nil || e.Launches() != before {
		t.Errorf("got %d turns, %d launches and %v, want nothing", played, e.Launches()-before, err)
	}
}

func TestARecordingPlaysUntilItIsToldToStop(t *testing.T) {
	e, _ := openCounting(t)
	r := e.Record()
	defer r.Close()
	idle := Kernel{Name: "idle", Threads: 1, Groups: 1, Write: func(w *Writer) { w.GroupNumber() }}
	if err := r.Do(t.Context(), &plan.Step{}, func(q *Queue) error { return q.Launch(idle) }); err != nil {
		t.Fatal(err)
	}
	for consents, want := range []int{7, 14, 21, 23, 23} {
		before := e.Launches()
		played, err := r.Play(23, 7, func() bool {
			consents--
			return consents >= 0
		})
		if launches := e.Launches() - before; played != want || launches != want || err != nil {
			t.Errorf("got %d turns, %d launches and %v, want %d turns", played, launches, err, want)
		}
	}
}
