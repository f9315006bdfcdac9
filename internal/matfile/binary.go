package matfile

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A layout says how cells lie in a binary file, row by row up to its end.
type layout struct {
	offset    int64
	typ       op.Type
	size      int // of a cell in the file
	bigEndian bool
	widen     func(cell uint16) op.Scalar // if size is 2
}

func (r *reader) readAll(p []byte, offset int64) error {
	_, err := r.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// check compares the size of the file with that of a matrix, before any memory is taken.
func (l layout) check(r *reader, shape kernels.Shape) error {
	if size, ok := intmath.Product(shape.Rows, shape.Cols, l.size); !ok || int64(size) != r.size-l.offset {
		return bad("its header promises %v cells of %d bytes, but %d bytes follow", shape, l.size, max(r.size-l.offset, 0))
	}
	return nil
}

// fill reads on several threads, because touching fresh memory takes longest.
func (l layout) fill(r *reader, g kernels.Grid) error {
	const cells = chunk
	errs := make([]error, intmath.CeilDiv(g.Cells(), cells))
	parallel.Once().Each(r.Threads(), len(errs), func(i int) {
		n := min(cells, g.Cells()-i*cells)
		part := kernels.Grid{Shape: kernels.Shape{Rows: 1, Cols: n}, Type: l.typ, Bytes: g.Bytes[i*cells*l.typ.Size():]}
		raw := part.Bytes[:n*l.size]
		errs[i] = r.readAll(raw, l.offset+int64(i*cells*l.size))
		for at := 0; l.bigEndian && at < len(raw); at += l.size {
			slices.Reverse(raw[at : at+l.size])
		}
		for j := n - 1; l.widen != nil && j >= 0; j-- { // backwards, since the cells grow in place
			part.Set(0, j, l.widen(uint16(raw[2*j])|uint16(raw[2*j+1])<<8))
		}
	})
	return cmp.Or(errs...)
}

// asMetaSays casts a matrix whose file has a type of its own to that of the .meta file.
func (r *reader) asMetaSays(a *kernels.Array, err error) (*kernels.Array, error) {
	if err != nil || r.meta == nil || r.meta.cellType() == 0 || r.meta.cellType() == a.Type() {
		return a, err
	}
	if err := r.disagree("it holds %v, but its .meta file says %s", a.Type(), r.meta.ValueType); err != nil {
		a.Close()
		return nil, err
	}
	return r.then(a, func(x *kernels.Expr) *kernels.Expr { return kernels.Cast(x, r.meta.cellType()) })
}

// rows writes a header and then the cells as they are in memory.
func (w *writer) rows(header []byte) error {
	_, err := w.out.Write(header)
	for i := 0; i < w.Rows && w.Cols > 0 && err == nil; i++ {
		if _, err = w.out.Write(w.RowBytes(i)); err == nil {
			err = w.ctx.Err()
		}
	}
	return err
}
