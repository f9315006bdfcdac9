package kernels

import (
	"encoding/binary"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Grid is the cells of an array in host memory, for as long as they are leased.
type Grid struct {
	Shape
	Type  op.Type
	Bytes []byte // from the first cell to the last
	Pitch int    // bytes from a row to the next
}

// Access calls f with the cells of a, which f must not keep. If the mode only
// writes, f must set every cell. If f fails, they keep their old values or have
// those that f gave them.
func (e *Engine) Access(a *Array, mode alloc.Mode, f func(Grid) error) error {
	return e.access(a, a.Shape().Whole(), mode, f)
}

func (e *Engine) access(a *Array, r alloc.Range, mode alloc.Mode, f func(Grid) error) error {
	lease, err := a.Acquire(e.host.context, r, mode)
	if err != nil {
		return err
	}
	defer lease.Abort()
	if mode&alloc.Read != 0 {
		if err := e.Check(); err != nil { // or the values would be those of a failed kernel
			return err
		}
	}
	g := Grid{Shape: Shape{r.Rows(), r.Cols()}, Type: a.typ}
	if !r.Empty() {
		size := (g.Rows-1)*lease.Pitch + g.Cols*a.typ.Size()
		g.Bytes, g.Pitch = lease.Bytes[:size:size], lease.Pitch
	}
	if err := f(g); err != nil {
		return err
	}
	lease.Release()
	return nil
}

// Build returns a new array, every cell of which f must set.
func (e *Engine) Build(t op.Type, shape Shape, f func(Grid) error) (*Array, error) {
	a, err := NewArray(t, shape)
	if err != nil {
		return nil, err
	}
	if err := e.Access(a, alloc.Write, f); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// RowBytes returns the memory of row i.
func (g Grid) RowBytes(i int) []byte { return g.Bytes[i*g.Pitch:][:g.Cols*g.Type.Size()] }

// Row returns row i of g, whose type must have the size of T.
func Row[T op.Number](g Grid, i int) []T { return op.Cells[T](g.RowBytes(i)) }

// At returns a cell.
func (g Grid) At(i, j int) op.Scalar {
	switch row := g.RowBytes(i); g.Type.Size() {
	case 8:
		return op.FromBits(g.Type, binary.LittleEndian.Uint64(row[8*j:]))
	case 4:
		return op.FromBits(g.Type, uint64(binary.LittleEndian.Uint32(row[4*j:])))
	default:
		return op.FromBits(g.Type, uint64(row[j]))
	}
}

// Set gives a cell the value of v, converted to the type of g.
func (g Grid) Set(i, j int, v op.Scalar) {
	bits, size := v.To(g.Type).Bits(), g.Type.Size()
	copy(g.RowBytes(i)[j*size:][:size], unsafe.Slice((*byte)(unsafe.Pointer(&bits)), size))
}
