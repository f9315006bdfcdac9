package gpu

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/cublas"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const (
	libraryWork = 1 << 27 // multiplications for which cuBLAS is worth loading

	// librarySide is the smallest triangle that cuBLAS gets. It does not split the inner
	// size of one, so a smaller triangle would leave most of the device idle.
	librarySide = 1536
)

// multiplyByLibrary hands a product to cuBLAS, if that is installed and suits it.
func (q *Queue) multiplyByLibrary(p *product) (done bool, err error) {
	e := q.e
	if float64(p.C.Rows)*float64(p.C.Cols)*float64(p.A.Cols) < libraryWork {
		return false, nil
	}
	if p.cells != allCells && p.C.Rows < librarySide {
		return false, nil
	}
	if p.ShortA != 0 || p.ShortB != 0 {
		room := q.panelRoom(p)
		if room == 0 || e.cublas() == nil {
			return false, nil
		}
		return true, q.multiplyPanels(*p, room)
	}
	call := cublas.Product{
		Type: p.Type, M: p.C.Rows, N: p.C.Cols, K: p.A.Cols,
		C: forLibrary(p.C, p.Type), A: forLibrary(p.A, p.Type), B: forLibrary(p.B, p.Type),
		Accumulate: p.Update != Overwrite, Negate: p.Update == Subtract,
		Lower: p.cells == lowerTriangle, Upper: p.cells == upperTriangle,
	}
	if !call.Possible() || e.cublas() == nil { // without it, our own kernel serves
		return false, nil
	}
	if err := q.beyondKernels(); err != nil {
		return true, err
	}
	e.launches.Add(1)
	return true, e.cublas().Multiply(call)
}

// forLibrary gives no stride to a matrix that has gaps both ways, which makes its product impossible.
func forLibrary(m plan.Memory, t op.Type) cublas.Operand {
	o := cublas.Operand{Addr: m.Addr, Transposed: liesByColumns(m, t)}
	if o.Transposed {
		m = m.Transpose()
	}
	switch {
	case m.ColStride != t.Size():
	case m.Rows == 1:
		o.Stride = m.Cols
	default:
		o.Stride = m.RowStride / t.Size()
	}
	return o
}
