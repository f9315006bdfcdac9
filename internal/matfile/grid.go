package matfile

import (
	"fmt"
	"unsafe"
)

// A Shape is the size of a matrix.
type Shape struct{ Rows, Cols int }

// String returns the shape as "2x3".
func (s Shape) String() string { return fmt.Sprintf("%dx%d", s.Rows, s.Cols) }

func (s Shape) cells() int { return s.Rows * s.Cols }

// A Grid is the cells of a matrix in host memory, which the caller owns.
type Grid struct {
	Shape
	Type  Type
	Bytes []byte // from the first cell to the last
	Pitch int    // bytes from a row to the next
}

func (g Grid) rowBytes(i int) []byte { return g.Bytes[i*g.Pitch:][:g.Cols*g.Type.size()] }

// cellAt returns the address of a cell of g, whose type must be T.
func cellAt[T number](g *Grid, i, j int) *T {
	size := int(unsafe.Sizeof(T(0)))
	return (*T)(unsafe.Pointer(&g.Bytes[i*g.Pitch+j*size]))
}

// cellsOf returns aligned memory as cells of type T.
func cellsOf[T number](memory []byte) []T {
	n := len(memory) / int(unsafe.Sizeof(T(0)))
	if n == 0 { // A pointer to a T must not lead to less memory than that.
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), n)
}
