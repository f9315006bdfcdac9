package matrix

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Mode says what is done with borrowed cells.
type Mode = alloc.Mode

// The modes.
const (
	Read      = alloc.Read  // they are only read
	Write     = alloc.Write // every one is written, and none is read first
	ReadWrite = alloc.ReadWrite
)

// Cells are the cells of a matrix in host memory.
type Cells[T Number] struct {
	Rows, Cols int
	Stride     int // cell (i, j) is Data[i*Stride+j]
	Data       []T
}

// Row returns row i.
func (c Cells[T]) Row(i int) []T { return c.Data[i*c.Stride:][:c.Cols:c.Cols] }

// Access lends f the cells of m, without a copy if the host has them. It must not
// keep them. If f writes and then fails, the cells have their old or new values.
//
// Of a matrix that is stored narrow, f gets a float32 copy. If the mode writes, that is
// rounded and stored when f returns. A view of some rows makes the copy smaller.
func (m *DenseMatrix[T]) Access(mode Mode, f func(Cells[T]) error) error {
	s, err := m.home()
	if err != nil {
		return err
	}
	return s.runtime.engine.Access(m.array, mode, func(g kernels.Grid) error {
		return f(Cells[T]{g.Rows, g.Cols, g.Pitch / g.Type.Size(), op.Cells[T](g.Bytes)})
	})
}

// Get returns one cell. Reading many in turn from a GPU takes few transfers.
func (m *DenseMatrix[T]) Get(i, j int) (T, error) {
	s, err := m.home()
	if err != nil {
		return 0, err
	}
	v, err := s.runtime.engine.Get(m.array, i, j)
	if err != nil {
		return 0, err
	}
	return op.As[T](v), nil
}

// Set writes one cell. It waits for no GPU, and moves no other cell.
func (m *DenseMatrix[T]) Set(i, j int, v T) error {
	s, err := m.home()
	if err != nil {
		return err
	}
	return s.runtime.engine.Set(m.array, i, j, op.Of(v))
}

// Values evaluates x, and returns its cells row by row.
func (x Expr[T]) Values(in ...Place) (values []T, err error) {
	m, err := x.Eval(in...)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	err = m.Access(Read, func(c Cells[T]) error {
		values = slices.Grow(values, c.Rows*c.Cols)
		for i := 0; i < c.Rows && c.Cols > 0; i++ {
			values = append(values, c.Row(i)...)
		}
		return nil
	})
	return values, err
}
