package kernels_test

import (
	"math"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A bench is an engine in a test that ends at the first error.
type bench struct {
	testing.TB
	*Engine
}

func (b bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// keep closes an array when the test ends.
func (b bench) keep(a *Array, err error) *Array {
	b.Helper()
	b.must(err)
	b.Cleanup(a.Close)
	return a
}

func (b bench) write(a *Array, cell func(i, j int) float64) {
	b.Helper()
	b.must(b.Access(a, alloc.Write, func(g Grid) error {
		for i := range g.Rows {
			for j := range g.Cols {
				g.Set(i, j, op.Of(cell(i, j)))
			}
		}
		return nil
	}))
}

func (b bench) array(t op.Type, rows, cols int, cell func(i, j int) float64) *Array {
	b.Helper()
	a := b.keep(NewArray(t, Shape{Rows: rows, Cols: cols}))
	b.write(a, cell)
	return a
}

func (b bench) eval(x *Expr) *Array {
	b.Helper()
	return b.keep(b.Compute(b.Context(), x))
}

func same(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

func (b bench) check(a *Array, want func(i, j int) float64) {
	b.Helper()
	b.must(b.Access(a, alloc.Read, func(g Grid) error {
		b.Helper()
		for i := range g.Rows {
			for j := range g.Cols {
				if got := g.At(i, j).Float64(); !same(got, want(i, j)) {
					b.Fatalf("cell [%d, %d] of %v %v is %v, want %v", i, j, g.Shape, g.Type, got, want(i, j))
				}
			}
		}
		return nil
	}))
}

// device returns the report of the last device.
func (b bench) device() DeviceReport {
	devices := b.Report().Devices
	return devices[len(devices)-1]
}

func (b bench) gpu() *alloc.Context { return b.Contexts()[len(b.Contexts())-1] }

func (b bench) evict(a *Array) {
	b.Helper()
	storage, r, err := a.Locate(a.Shape().Whole())
	b.must(err)
	b.must(storage.Evict(b.gpu(), r))
	b.must(storage.Evict(b.Host(), r)) // which does nothing unless the host swaps
}

func constant(v float64) func(i, j int) float64 { return func(int, int) float64 { return v } }
func pattern(i, j int) float64                  { return float64((i*7+j*3)%11 - 5) }
