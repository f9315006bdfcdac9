package kernels_test

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"sync"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file tests the values of arrays that are stored narrow, and which arrays are.

// A narrowFormat defines a float of 16 bits by arithmetic.
type narrowFormat struct {
	typ      op.Type
	fraction int // bits
	nan      uint16
}

func narrowFormats() []narrowFormat {
	return []narrowFormat{{op.Float16, 10, 0x7e00}, {op.BFloat16, 7, 0x7fc0}}
}

// magnitude returns the number for some bits without a sign. For those of infinity, that
// is the power of two which would follow the greatest number.
func (f narrowFormat) magnitude(bits int) float64 {
	bias := 1<<(14-f.fraction) - 1
	exponent, digits := bits>>f.fraction, bits%(1<<f.fraction)
	if exponent > 0 {
		digits += 1 << f.fraction
	}
	return math.Ldexp(float64(digits), max(exponent, 1)-bias-f.fraction)
}

func (f narrowFormat) infinity() int { return 1<<15 - 1<<f.fraction }

func (f narrowFormat) value(bits int) float64 {
	sign, size := float64(1-2*(bits>>15)), bits%(1<<15)
	switch {
	case size > f.infinity():
		return math.NaN()
	case size == f.infinity():
		return math.Inf(int(sign))
	default:
		return sign * f.magnitude(size)
	}
}

// roundings returns each number, each point halfway between two, and the float32 on either side of
// that, with the bits to which they round. Then come those beyond the range, and NaNs.
func (f narrowFormat) roundings() (inputs []float32, want []uint16) {
	add := func(x float32, bits int) {
		inputs = append(inputs, x, -x)
		want = append(want, uint16(bits), uint16(bits+1<<15))
	}
	for bits := range f.infinity() {
		middle := float32((f.magnitude(bits) + f.magnitude(bits+1)) / 2)
		add(float32(f.magnitude(bits)), bits)
		add(math.Nextafter32(middle, 0), bits)
		add(middle, bits+bits%2)
		add(math.Nextafter32(middle, math.MaxFloat32), bits+1)
	}
	add(math.SmallestNonzeroFloat32, 0)
	add(math.MaxFloat32, f.infinity())
	add(float32(math.Inf(1)), f.infinity())
	for _, nan := range []uint32{0x7f800001, 0x7fc00000, 0xffc12345, 0x7fffffff, 0xffffffff} {
		inputs, want = append(inputs, math.Float32frombits(nan)), append(want, f.nan)
	}
	return inputs, want
}

func onEveryDevice(t *testing.T, config Config, f func(b bench)) {
	t.Parallel()
	enginetest.Each(t, testenv.Devices(), config, func(t *testing.T, e *Engine) {
		f(bench{t, e})
		if got := e.Report().HostFallbacks; len(got) > 0 {
			t.Errorf("the host did %v", got)
		}
	})
}

// storedBits returns the memory of a narrow array, row by row.
func (b bench) storedBits(a *Array) (bits []uint16) {
	b.Helper()
	b.must(b.ReadBands(a, 0, a.Shape().Rows, func(g Grid) error {
		for i := range g.Cells() {
			bits = append(bits, binary.LittleEndian.Uint16(g.RowBytes(i / g.Cols)[2*(i%g.Cols):]))
		}
		return nil
	}))
	return bits
}

func TestEveryNarrowCellWidensExactly(t *testing.T) {
	onEveryDevice(t, Config{}, func(b bench) {
		const side = 256
		for _, f := range narrowFormats() {
			all := b.keep(b.Build(f.typ, Shape{Rows: side, Cols: side}, func(g Grid) error {
				for i := range g.Cells() {
					binary.LittleEndian.PutUint16(g.RowBytes(i / side)[2*(i%side):], uint16(i))
				}
				return nil
			}))
			for _, wide := range []*Array{all, b.eval(StoreAs(Ref(all), op.Float32))} {
				for i, got := range b.allCells(wide) {
					if want := op.Of(float32(f.value(i))); got != want && !(math.IsNaN(got.Float64()) && math.IsNaN(f.value(i))) {
						b.Fatalf("the %v %#x is %v, want %v", f.typ, i, got, want)
					}
				}
			}
			copied := b.keep(NewArray(f.typ, all.Shape()))
			b.must(b.Eval(b.Context(), []Job{{Expr: Ref(all), Into: copied}}))
			for i, got := range b.storedBits(copied) {
				if int(got) != i {
					b.Fatalf("a copy of the %v %#x is %#x", f.typ, i, got)
				}
			}
		}
	})
}

func TestStoreAsRoundsToNearestEven(t *testing.T) {
	onEveryDevice(t, Config{}, func(b bench) {
		for _, f := range narrowFormats() {
			inputs, want := f.roundings()
			x := b.keep(b.Build(op.Float32, Shape{Rows: 1, Cols: len(inputs)}, func(g Grid) error {
				copy(Row[float32](g, 0), inputs)
				return nil
			}))
			for i, got := range b.storedBits(b.eval(StoreAs(Ref(x), f.typ))) {
				if got != want[i] {
					b.Fatalf("%x as %v is %#x, want %#x", inputs[i], f.typ, got, want[i])
				}
			}
		}
	})
}

func TestScalarsAreRoundedOnce(t *testing.T) {
	for _, f := range narrowFormats() {
		inputs, want := f.roundings()
		for i, x := range inputs {
			if got := op.Of(x).To(f.typ).Bits(); got != uint64(want[i]) {
				t.Fatalf("%x as %v is %#x, want %#x", x, f.typ, got, want[i])
			}
		}
		for bits := range f.infinity() { // float32 would take these for the point halfway
			middle := (f.magnitude(bits) + f.magnitude(bits+1)) / 2
			below, above := op.Float(f.typ, math.Nextafter(middle, 0)), op.Float(f.typ, math.Nextafter(middle, 2*middle))
			if below.Bits() != uint64(bits) || above.Bits() != uint64(bits+1) || below.Float64() != f.value(bits) {
				t.Fatalf("the neighbours of %x as %v are %v and %v", middle, f.typ, below, above)
			}
		}
	}
}

func TestWhichResultsAreStoredNarrow(t *testing.T) {
	b := bench{t, enginetest.Open(t, Config{Device: "host"})}
	const narrow = op.BFloat16
	x, wide := Ref(b.array(narrow, 4, 6, pattern)), Ref(b.array(op.Float32, 4, 6, pattern))
	none := Fill(op.Of[int64](0), Shape{Cols: 1})
	part := alloc.Range{Row0: 1, Row1: 3, Col0: 1, Col1: 4}
	bound := func(parts ...*Expr) *Expr {
		whole, jobs, err := Bind(op.PerCol, parts...)
		b.keep(whole, err)
		for _, job := range jobs {
			defer job.Into.Close()
		}
		b.must(b.Eval(t.Context(), jobs))
		return Ref(whole)
	}
	for want, list := range map[op.Type][]*Expr{
		narrow: {
			x, Slice(x, part), Slice(x, alloc.Range{Col1: 6}), StoreAs(wide, narrow), Slice(StoreAs(Map(op.Neg, wide), narrow), part),
			StoreAs(Fill(op.Of[float32](3), x.Shape()), narrow), Const(op.Float(narrow, 3)), StoreAs(StoreAs(x, op.Float16), narrow),
			bound(x, StoreAs(wide, narrow)), bound(Slice(wide, alloc.Range{Col1: 6}), x), bound(Slice(x, alloc.Range{Col1: 6})),
		},
		op.Float32: {
			StoreAs(x, op.Float32), Cast(x, op.Float32), Map(op.Abs, x), Transpose(Transpose(x)), Reshape(x, x.Shape()), Reverse(x),
			Slice(Transpose(x), part), PutRows(x, none, Const(op.Of[float32](1))), Sort(op.PerRow, x, false),
			bound(x, wide), bound(x, StoreAs(x, op.Float16)),
		},
	} {
		for i, x := range list {
			if a := b.eval(x); x.Type() != op.Float32 || a.Type() != op.Float32 || x.StoredAs() != want || a.StoredAs() != want {
				t.Errorf("case %d of %v: %v stored as %v gave %v stored as %v", i, want, x.Type(), x.StoredAs(), a.Type(), a.StoredAs())
			}
		}
	}
}

func TestNothingComputesInANarrowType(t *testing.T) {
	x, shape := Fill(op.Of[float32](1), Shape{Rows: 2, Cols: 2}), Shape{Rows: 2, Cols: 2}
	zero, one, nine := op.Int(op.Float16, 0), op.Int(op.Float16, 1), op.Int(op.Float16, 9)
	for i, x := range []*Expr{
		Cast(x, op.Float16), StoreAs(x, op.Int8), StoreAs(x, 0), StoreAs(Cast(x, op.Float64), op.Float16),
		Custom("f", op.BFloat16, shape, nil, x), Seq(one, nine, one), RandUniform(shape, zero, one, 1), RandNormal(shape, zero, one, 1),
	} {
		if !errors.Is(x.Err(), ErrType) {
			t.Errorf("case %d: got %v, want %v", i, x.Err(), ErrType)
		}
	}
}

func TestWritesToANarrowArrayAreRounded(t *testing.T) {
	onEveryDevice(t, Config{}, func(b bench) {
		const third, largest = 1365.0 / 4096, 65504 // as float16 has them
		a := b.keep(NewArray(op.Float16, Shape{Rows: 3, Cols: 5}))
		sum := func() float64 { return b.allCells(b.eval(Reduce(op.Add, op.All, Ref(a))))[0].Float64() }
		b.must(b.Set(a, 2, 3, op.Of[float32](1.0/3))) // which takes no memory yet
		if got, err := b.Get(a, 2, 3); err != nil || got != op.Of[float32](third) || sum() != third {
			b.Errorf("got %v, %v and the sum %v, want %v", got, err, sum(), third)
		}
		b.check(b.eval(Map(op.Neg, Ref(a))), func(i, j int) float64 { return -third * float64(i/2*j/3*(4-j)) })

		top := b.keep(a.View(alloc.Range{Row1: 2, Col0: 1, Col1: 4}))
		b.must(b.Assign(b.Context(), top, &Operation{Left: Fill(op.Of[float32](65519), top.Shape())}))
		b.must(b.Access(top, alloc.ReadWrite, func(g Grid) error {
			Row[float32](g, 1)[0] *= 2
			Row[float32](g, 1)[1] = 1.0 / 3
			return nil
		}))
		failure := errors.New("no")
		err := b.Access(a, alloc.ReadWrite, func(g Grid) error {
			g.Set(0, 0, op.Of(7.0))
			return failure
		})
		if !errors.Is(err, failure) {
			b.Errorf("got %v, want %v", err, failure)
		}
		want := [][]float64{{0, largest, largest, largest, 0}, {0, math.Inf(1), third, largest, 0}, {0, 0, 0, third, 0}}
		b.check(a, func(i, j int) float64 { return want[i][j] })
		b.check(b.eval(Map(op.Abs, StoreAs(Map(op.Div, Ref(a), Ref(a)), op.Float16))), func(i, j int) float64 { return want[i][j] / want[i][j] })
	})
}

func TestRowsAndColumnsArePutInANarrowArray(t *testing.T) {
	const rows, cols = 30000, 21
	onEveryDevice(t, Config{}, func(b bench) {
		a, small := b.array(op.BFloat16, rows, cols, pattern), b.array(op.Float16, 5, 7, pattern)
		positions := Ref(b.array(op.Int64, 3, 1, func(i, _ int) float64 { return float64(1 + i%2*3) }))
		values := b.array(op.Float32, 3, 1, func(i, _ int) float64 { return 4099 + 44*float64(i) })
		b.must(b.Eval(b.Context(), []Job{{Expr: PutCols(Ref(small), positions, Transpose(Ref(values))), Into: small}}))
		b.check(small, func(i, j int) float64 { return cmp.Or(map[int]float64{1: 4188, 4: 4144}[j], pattern(i, j)) })
		before := b.device().PeakBytes
		b.must(b.Eval(b.Context(), []Job{{Expr: PutRows(Ref(a), positions, Ref(values)), Into: a}}))
		if more := b.device().PeakBytes - before; more >= rows*cols*op.Float32.Size() {
			b.Errorf("putting rows took %d bytes", more)
		}
		b.check(a, func(i, j int) float64 { return cmp.Or(map[int]float64{1: 4192, 4: 4128}[i], pattern(i, j)) })
	})
}

// Small evaluations, and those that are repeated, have ways of their own to the cells.
func TestRepeatedTurnsRoundEachTime(t *testing.T) {
	onEveryDevice(t, Config{}, func(b bench) {
		a := b.array(op.BFloat16, 3, 3, func(i, j int) float64 { return float64(240 + 3*i + j) })
		step := &Operation{Left: Ref(a), Code: op.Add, Scalar: op.Of[float32](1)}
		for range 3 {
			b.must(b.Assign(b.Context(), a, step))
		}
		b.must(b.Repeat(b.Context(), 10, []Job{{Expr: step.Expr(), Into: a}}))
		b.check(a, func(i, j int) float64 { return min(float64(253+3*i+j), 256) }) // 257 rounds back
	})
}

// The matrix is larger than the budget, and its views start and end within words.
func TestNeighbouringNarrowColumnsAreWrittenAtOnce(t *testing.T) {
	const rows, cols, turns = 1200, 31, 3
	onEveryDevice(t, Config{DeviceMemory: 64 << 10}, func(b bench) {
		whole := b.array(op.Float16, rows, cols, pattern)
		edges := []int{1, 2, 5, 18, 30}
		var writers sync.WaitGroup
		for i := range edges[1:] {
			view := b.keep(whole.View(alloc.Range{Row0: 1, Row1: rows, Col0: edges[i], Col1: edges[i+1]}))
			writers.Go(func() {
				for range turns {
					if err := b.Assign(b.Context(), view, &Operation{Left: Ref(view), Code: op.Add, Scalar: op.Of[float32](100.25)}); err != nil {
						b.Error(err)
					}
				}
			})
		}
		writers.Wait()
		b.check(whole, func(i, j int) float64 {
			if i >= 1 && j >= 1 && j < 30 {
				return pattern(i, j) + turns*100.25
			}
			return pattern(i, j)
		})
	})
}
