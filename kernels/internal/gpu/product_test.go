package gpu

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/alloc/cuda"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func openDevice(t testing.TB, name string) *Executor {
	testenv.Use(t, name)
	var d alloc.IAllocationDescriptor
	var err error
	switch name {
	case "cuda":
		d, err = cuda.Open(0)
	case "vulkan":
		d, err = vulkan.Open(0, vulkan.Options{})
	default:
		d = alloctest.NewFake(name, 1<<28)
	}
	testenv.Opened(t, name, err, alloc.ErrNoDevice)
	c := alloc.NewContext(d, alloc.Options{})
	e := New(c, false)
	t.Cleanup(func() {
		if err := errors.Join(e.Close(), c.Close()); err != nil {
			t.Error(err)
		}
	})
	return e
}

// A window is a matrix of small integers, whose products are exact, within a margin of one cell.
type window[T op.Number] struct {
	cells            []T
	rows, cols       int
	rowStep, colStep int
}

func newWindow[T op.Number](random *rand.Rand, rows, cols int, transposed bool) window[T] {
	if transposed {
		return newWindow[T](random, cols, rows, false).transpose()
	}
	w := window[T]{make([]T, (rows+2)*(cols+2)), rows, cols, cols + 2, 1}
	for i := range w.cells {
		w.cells[i] = T(random.IntN(5))
	}
	return w
}

func (w window[T]) transpose() window[T] {
	return window[T]{w.cells, w.cols, w.rows, w.colStep, w.rowStep}
}

func (w window[T]) at(i, j int) *T { return &w.cells[(i+1)*w.rowStep+(j+1)*w.colStep] }

func (w window[T]) grid() array.Grid {
	return array.Grid{Shape: array.Shape{Rows: 1, Cols: len(w.cells)}, Type: op.TypeOf[T](), Bytes: op.Bytes(w.cells)}
}

// send returns all the cells on the device, and the window among them.
func (w window[T]) send(t testing.TB, q *Queue) (all, inner plan.Memory) {
	all, err := q.Send(w.grid())
	if err != nil {
		t.Fatal(err)
	}
	size := op.TypeOf[T]().Size()
	inner = plan.Memory{Rows: w.rows, Cols: w.cols, RowStride: w.rowStep * size, ColStride: w.colStep * size}
	inner.Addr = all.Addr + uint64(inner.RowStride+inner.ColStride)
	return all, inner
}

type productCase struct {
	m, n, k    int
	update     Update
	lower      bool
	transposed string // the operands that are, or "X" among them if B is the transpose of A
}

func checkProduct[T op.Number](t *testing.T, e *Executor, s productCase) {
	checkProductBy[T, T](t, e, s, (*Queue).Multiply)
}

// checkProductBy checks a way to multiply factors whose cells are of type F.
func checkProductBy[T, F op.Number](t *testing.T, e *Executor, s productCase, multiply func(*Queue, Product) error) {
	random := rand.New(rand.NewPCG(1, 1))
	c := newWindow[T](random, s.m, s.n, strings.Contains(s.transposed, "C"))
	a := newWindow[F](random, s.m, s.k, strings.Contains(s.transposed, "A"))
	b := newWindow[F](random, s.k, s.n, strings.Contains(s.transposed, "B"))
	gram := strings.Contains(s.transposed, "X")
	if gram {
		b = a.transpose()
	}
	want := c
	want.cells = slices.Clone(c.cells)
	for i := range s.m {
		for j := range s.n {
			if s.lower && j > i {
				break
			}
			var sum T
			for l := range s.k {
				sum += T(*a.at(i, l)) * T(*b.at(l, j))
			}
			*want.at(i, j) = [...]T{Overwrite: sum, Add: *c.at(i, j) + sum, Subtract: *c.at(i, j) - sum}[s.update]
		}
	}
	err := e.Do(t.Context(), &plan.Step{}, func(q *Queue) error {
		p := Product{Type: op.TypeOf[T](), Update: s.update, Lower: s.lower}
		if short := op.TypeOf[F](); short != p.Type {
			p.ShortA, p.ShortB = short, short
		}
		var all plan.Memory
		all, p.C = c.send(t, q)
		_, p.A = a.send(t, q)
		_, p.B = b.send(t, q)
		if gram {
			p.B = p.A.Transpose()
		}
		if err := multiply(q, p); err != nil {
			return err
		}
		return q.Fetch(c.grid(), all)
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, got := range c.cells {
		if got != want.cells[i] {
			t.Fatalf("%v, %+v: cell %d is %v, want %v", op.TypeOf[T](), s, i, got, want.cells[i])
		}
	}
}

func TestProductsUpdateOnlyTheirCells(t *testing.T) {
	for _, device := range testenv.GPUs() {
		t.Run(device, func(t *testing.T) {
			t.Parallel()
			e := openDevice(t, device)
			for _, s := range []productCase{
				{5, 3, 0, Overwrite, false, ""}, {0, 3, 2, Add, false, ""}, {1, 9, 7, Subtract, false, "CA"},
				{70, 70, 9, Subtract, true, "X"}, {40, 40, 9, Add, true, "CB"}, {9, 9, 600, Overwrite, true, "C"},
			} {
				checkProduct[float32](t, e, s)
			}
			checkProduct[float64](t, e, productCase{3, 5, 5000, Subtract, false, "A"})
			checkProduct[int64](t, e, productCase{20, 20, 3, Subtract, true, "AX"})
		})
	}
}

// Only the library is given panels, but any device can multiply them.
func TestPanelsOfShortCellsMakeTheProduct(t *testing.T) {
	for _, device := range testenv.GPUs() {
		t.Run(device, func(t *testing.T) {
			t.Parallel()
			e := openDevice(t, device)
			for _, s := range []productCase{
				{40, 7, 9, Overwrite, false, ""}, {7, 40, 9, Subtract, false, "AB"}, {7, 9, 40, Overwrite, false, "C"}, {12, 12, 20, Overwrite, true, "X"},
				{12, 12, 20, Add, false, "AX"},
			} {
				checkProductBy[float32, int8](t, e, s, func(q *Queue, p Product) error { return q.multiplyPanels(p.byRows(), 800) })
			}
		})
	}
}

func TestProductsThatSuitTheLibrary(t *testing.T) {
	e := openDevice(t, "cuda")
	for _, s := range []productCase{
		{1600, 1500, 64, Subtract, false, "CB"}, {librarySide, librarySide, 64, Overwrite, true, "X"},
		{librarySide, librarySide, 64, Subtract, true, "CAX"}, {librarySide, librarySide, 64, Add, true, "B"},
		{librarySide, librarySide, 64, Subtract, true, "CA"}, {librarySide, librarySide, 64, Subtract, true, ""},
	} {
		checkProduct[float32](t, e, s)
		checkProduct[float64](t, e, s)
		checkProductBy[float32, int8](t, e, s, (*Queue).Multiply)
	}
	checkProductBy[float32, int8](t, e, productCase{1600, 1500, 128, Overwrite, false, "B"}, func(q *Queue, p Product) error {
		return q.multiplyPanels(p.byRows(), 5<<18) // two panels, each of which the library takes
	})
}
