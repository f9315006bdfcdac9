package interp

import (
	"fmt"
	"io"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// leasedColumns is the memory of columns on the host, which all must stay in place at once.
type leasedColumns struct {
	host   *alloc.Context
	leases []alloc.Lease
}

// add leases the rows of a column from first up to end.
func (l *leasedColumns) add(a *kernels.Array, first, end int, mode alloc.Mode) (matfile.Grid, error) {
	lease, err := a.Acquire(l.host, alloc.Range{Row0: first, Row1: end, Col1: 1}, mode)
	if err != nil {
		return matfile.Grid{}, err
	}
	l.leases = append(l.leases, lease)
	column := kernels.Grid{Shape: kernels.Shape{Rows: end - first, Cols: 1}, Type: a.Type(), Pitch: lease.Pitch}
	if column.Rows > 0 {
		column.Bytes = lease.Bytes[:(column.Rows-1)*column.Pitch+column.Type.Size()]
	}
	return fileGrid(column), nil
}

func (l *leasedColumns) release() {
	for i := range l.leases {
		l.leases[i].Release()
	}
}

// lendColumns calls use with the cells of a frame, which it must not keep. With
// mayShard, those may be just this rank's rows.
func (at cursor) lendColumns(f *dataFrame, mayShard bool, use func(matfile.Frame) error) error {
	dressed := at.mapColumns(f, f.rows, func(column value) value {
		if m := column.matrix(); m != nil && m.isNarrow() {
			return value{Type: column.Type, ref: at.in.store.lazy(kernels.StoreAs(m.operand(), op.Float32))}
		}
		return at.dressed(column.retain())
	})
	defer dressed.release()
	at.settle()
	leased := leasedColumns{host: at.in.engine.Host()}
	defer leased.release()
	engine, columns := at.in.engine, dressed.dataFrame().columns
	arrays := make([]*kernels.Array, len(columns))
	lent := matfile.Frame{Rows: f.rows}
	for j, column := range columns {
		arrays[j] = at.array(column)
		if mayShard && lent.Shards == nil {
			lent.Shards = engine.Shards(arrays[j])
		}
	}
	first, end := 0, f.rows
	if lent.Shards != nil {
		rank := engine.World().Rank()
		first, end = lent.Shards[rank], lent.Shards[rank+1]
	}
	for _, a := range arrays {
		if slices.Equal(engine.Shards(a), lent.Shards) {
			continue
		}
		if err := engine.Replicate(a); err != nil {
			return err
		}
	}
	for j, a := range arrays {
		cells, err := leased.add(a, first, end, alloc.Read)
		if err != nil {
			return err
		}
		lent.Columns = append(lent.Columns, matfile.FrameColumn{Label: f.labels[j], Grid: cells, IsText: columns[j].Value == check.Str})
	}
	return use(lent)
}

func (at cursor) printFrame(w io.Writer, v value) {
	f := v.dataFrame()
	at.must(at.lendColumns(f, false, func(lent matfile.Frame) error {
		formats := make([]matfile.Formatter, len(lent.Columns))
		for j, column := range lent.Columns {
			formats[j] = at.in.formatter(f.columns[j].Value, column.Grid)
		}
		return at.in.printCells(w, v, matfile.SideBySide(formats))
	}))
}

func writeFrame(c *call) value {
	f, path := c.args[0].dataFrame(), c.text(1)
	err := c.lendColumns(f, true, func(lent matfile.Frame) error {
		return matfile.WriteFrame(c.in.ctx, (*ranks.Group)(c.in.engine.World()), path, lent, c.in.words.Texts())
	})
	c.must(matfile.WriteError(path, err))
	c.observe()
	return value{}
}

func readFrame(c *call) value {
	options := c.readOptions()
	options.Table.Coded = c.fileColumns(readStrings)
	var arrays []*kernels.Array
	defer func() { closeAll(arrays) }()
	leased := leasedColumns{host: c.in.engine.Host()}
	newColumn := func(t matfile.Type, rows int) (matfile.Grid, error) {
		a, err := kernels.NewArray(op.Type(t), kernels.Shape{Rows: rows, Cols: 1})
		if err != nil {
			return matfile.Grid{}, err
		}
		arrays = append(arrays, a)
		return leased.add(a, 0, rows, alloc.Write)
	}
	read, err := matfile.ReadFrame(c.in.ctx, fileHost(c.in.engine, nil), newColumn, c.text(0), options)
	leased.release()
	c.must(err)
	labels, columns := make([]string, len(read.Columns)), make([]value, len(read.Columns))
	for j, column := range read.Columns {
		labels[j] = column.Label
		t := valueType(op.Type(column.Type))
		if column.IsText {
			t = check.Str
		}
		var a *kernels.Array
		if read.Shards == nil {
			a, err = c.in.filledPart(arrays[j], cellType(t), read.Rows)
		} else {
			a, err = c.in.engine.BuildShards(cellType(t), read.Shards, 1, func(g kernels.Grid) error {
				copy(g.Bytes, column.Bytes)
				return nil
			})
			read.Columns[j].Bytes = nil // So the frame is never held twice.
		}
		columns[j] = c.adopt(t, a, err)
	}
	c.observe()
	return frameValue(read.Rows, labels, columns)
}

// filledPart returns the first rows of a column as a new array with the same memory, whose
// cells have turned out to be of type t.
func (in *Interpreter) filledPart(a *kernels.Array, t op.Type, rows int) (*kernels.Array, error) {
	storage, all, err := a.Locate(a.Shape().Whole())
	if err != nil {
		return nil, err
	}
	typed, err := kernels.ViewOf(storage, t, all)
	if err != nil || rows == all.Rows() {
		return typed, err
	}
	defer typed.Close()
	return in.engine.Clone(typed, alloc.Whole(rows, 1))
}

// affordColumns refuses a frame whose columns would fill the memory even if they had no rows.
func (in *Interpreter) affordColumns(n int) error {
	if n > in.engine.Host().Budget()/matfile.BytesPerColumn {
		return fmt.Errorf("a frame of %d columns: %w", n, alloc.ErrNoMemory)
	}
	return nil
}
