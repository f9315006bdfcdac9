package matfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
)

// chunk is the number of cells that one task reads.
const chunk = 1 << 20

// A layout says how the cells of an array lie in a source, from an offset up to an end.
type layout struct {
	storedType
	source      io.ReaderAt
	offset, end int64
	bigEndian   bool

	// inOrder says that the source is a [stream], which only one thread can read.
	inOrder bool

	// byColumns says that the first index varies fastest. The columns then come in the
	// order that columnDims, the array's other dimensions, give in the same way.
	byColumns  bool
	columnDims []int

	// wide is the table of storedType.widen. [reader.readCells] sets it.
	wide *wideningTable
}

func (r *reader) readAll(p []byte, offset int64) error { return readAllAt(r.input, p, offset) }

func readAllAt(source io.ReaderAt, p []byte, offset int64) error {
	_, err := source.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// shapeOf returns the shape of the matrix for an array. The first dimension gives the
// rows, and all the others together give the columns.
func shapeOf(dims []int) (Shape, error) {
	if len(dims) == 0 {
		return Shape{Rows: 1, Cols: 1}, nil
	}
	cols, ok := intmath.Product(dims[1:]...)
	if !ok || dims[0] < 0 {
		return Shape{}, bad("its shape %.80s is not one that a matrix can have", fmt.Sprint(dims))
	}
	return Shape{Rows: dims[0], Cols: cols}, nil
}

// checkSize returns an error unless the cells of a shape fill the layout exactly.
func (l layout) checkSize(shape Shape) error {
	size, ok := intmath.Product(shape.Rows, shape.Cols, l.size)
	if !ok || int64(size) != l.end-l.offset {
		return bad("its header promises %v cells of %d bytes, but %d bytes follow", shape, l.size, max(l.end-l.offset, 0))
	}
	return nil
}

// plainLayout is that of cells of type t that fill the file from an offset on.
func (r *reader) plainLayout(t Type, offset int64) layout {
	return layout{storedType: storedAs(t), source: r.input, offset: offset, end: r.size}
}

// readCells builds the matrix of a binary file whose header has been read.
func (r *reader) readCells(l layout, shape Shape) error {
	// The file's size is checked first, so that a damaged header takes no memory.
	if err := l.checkSize(shape); err != nil {
		return err
	}
	if err := r.checkShape(shape); err != nil {
		return err
	}
	t, err := r.typeAsDeclared(l.typ)
	if err != nil {
		return err
	}
	if r.KeepNarrow && l.narrow != 0 && t == Float32 && (!r.Converts || r.Type == Float32) {
		t = l.narrow
		l.storedType = storedAs(t)
	}
	if l.widen != nil {
		l.wide = tabulate(l.widen)
	}
	cramped, err := r.host.anyRank(r.host.affordRows(shape, t) != nil)
	if err != nil {
		return err
	}
	if cramped && r.host.Attach != nil && !l.inOrder {
		if r.Converts && r.Type.info().isFloat() && t.widener() == nil {
			t = r.Type
		}
		return r.attach(l, t, shape)
	}
	return r.buildRows(t, shape, func(b band) error {
		if l.transposes(shape) {
			return l.fillByColumns(r, b, shape.Rows)
		}
		return l.fillByRows(r, b)
	})
}

// transposes reports whether the cells of a matrix lie in another order than in memory.
func (l layout) transposes(shape Shape) bool {
	return l.byColumns && (shape.Rows > 1 && shape.Cols > 1 || shape.cells() > 1 && len(l.columnDims) > 1)
}

// typeAsDeclared returns the type of the matrix of a file that stores cells of type t.
// That of the .meta file wins.
func (r *reader) typeAsDeclared(t Type) (Type, error) {
	declared := r.declaredType()
	if declared == 0 || declared == t {
		return t, nil
	}
	return declared, r.disagree("it holds %v, but its .meta file says %s", t, r.meta.ValueType)
}

func (l layout) fillByRows(r *reader, b band) error {
	if err := l.fill(r, b.Grid, b.top*b.Cols, b.Cols); err != nil {
		return err
	}
	return l.finish()
}

// finish reads a stream to its end, where its checksum is compared.
func (l layout) finish() error {
	if !l.inOrder {
		return nil
	}
	return readAllAt(l.source, nil, l.end)
}

// fill reads the rows of g, which start at the file's cell numbered first, and stride cells apart.
// It uses several threads, because touching fresh memory takes longest.
func (l layout) fill(r *reader, g Grid, first, stride int) error {
	threads := r.host.Threads
	if l.inOrder {
		threads = 1
	}
	runs, length := g.Rows, g.Cols
	if stride == g.Cols {
		runs, length = 1, g.cells()
	}
	tasksPerRun := intmath.CeilDiv(length, chunk)
	errs := make([]error, runs*tasksPerRun)
	parallel.Once().Each(threads, len(errs), func(task int) {
		run, start := task/tasksPerRun, task%tasksPerRun*chunk
		memory := g.Bytes[(run*length+start)*g.Type.size():]
		errs[task] = l.loadAs(g.Type, memory, first+run*stride+start, min(chunk, length-start))
	})
	return cmp.Or(errs...)
}

// load reads n of the file's cells, from the one numbered first, as cells of l.typ.
func (l layout) load(memory []byte, first, n int) error {
	raw := memory[:n*l.size]
	if err := readAllAt(l.source, raw, l.offset+int64(first*l.size)); err != nil {
		return err
	}
	for at := 0; l.bigEndian && at < len(raw); at += l.size {
		slices.Reverse(raw[at : at+l.size])
	}
	if l.wide != nil {
		l.wide.widenInPlace(memory, n)
	}
	return nil
}

// loadAs is load for cells of any type.
func (l layout) loadAs(t Type, memory []byte, first, n int) error {
	if t == l.typ {
		return l.load(memory, first, n)
	}
	const atOnce = 16 * convertAtOnce
	buffer := make([]byte, min(n, atOnce)*l.typ.size())
	for done := 0; done < n; done += atOnce {
		count := min(atOnce, n-done)
		if err := l.load(buffer, first+done, count); err != nil {
			return err
		}
		l.typ.info().convert(t, memory[done*t.size():], buffer[:count*l.typ.size()])
	}
	return nil
}

// fillByColumns reads a few columns at a time, of a matrix of so many rows, and writes them row by row.
func (l layout) fillByColumns(r *reader, b band, rows int) error {
	width := min(max(chunk/max(b.Rows, 1), 8), (b.Cols+1)/2)
	pitch := b.Rows * b.Type.size()
	buffer := make([]byte, width*pitch)
	for first := 0; first < b.Cols; first += width {
		columns := Grid{Shape{min(width, b.Cols-first), b.Rows}, b.Type, buffer, pitch}
		if err := l.fill(r, columns, first*rows+b.top, rows); err != nil {
			return err
		}
		l.placeColumns(b.Grid, first, columns)
	}
	return l.finish()
}

// placeColumns stores the rows of columns in g. They are the file's columns from first on.
func (l layout) placeColumns(g Grid, first int, columns Grid) {
	if len(l.columnDims) <= 1 {
		g.Type.info().transpose(g, first, columns)
		return
	}
	for k := range columns.Rows {
		column := Grid{Shape{1, g.Rows}, g.Type, columns.rowBytes(k), columns.Pitch}
		g.Type.info().transpose(g, rowMajorPosition(first+k, l.columnDims), column)
	}
}

// rowMajorPosition takes the position of a cell when the first index varies fastest, and
// returns its position when the last one does.
func rowMajorPosition(columnMajor int, dims []int) int {
	position := 0
	for _, size := range dims {
		position = position*size + columnMajor%size
		columnMajor /= size
	}
	return position
}

// writeCells writes a header, and then the cells as they are in memory.
func (w *writer) writeCells(header []byte) error {
	if err := w.startCells(header); err != nil {
		return err
	}
	return w.lendAll(func(g Grid) (err error) {
		for i := 0; i < g.Rows && g.Cols > 0 && err == nil; i++ {
			_, err = w.out.Write(g.rowBytes(i))
			err = cmp.Or(err, w.ctx.Err())
		}
		return err
	})
}

// startCells writes the header, or goes to this rank's rows if that is left to rank 0.
func (w *writer) startCells(header []byte) (err error) {
	if w.shard != nil && w.Group.Seat().Rank > 0 {
		_, err = w.file.Seek(int64(len(header)+w.shard.first*w.Cols*w.Type.size()), io.SeekStart)
	} else {
		_, err = w.out.Write(header)
	}
	return err
}
