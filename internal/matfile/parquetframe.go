package matfile

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
)

func (r frameReader) readParquetFrame() (Frame, error) {
	file, err := openParquet(r.input)
	if err != nil {
		return Frame{}, err
	}
	columns, err := r.chooseParquet(file.columns, true)
	if err != nil {
		return Frame{}, err
	}
	threads := max(r.host.Threads, 1)
	if err := file.prepare(r.host, columns, threads); err != nil {
		return Frame{}, err
	}
	defer file.zstd.Close()
	frame := Frame{Rows: file.rows}
	for j, c := range columns {
		cells, err := r.newColumn(file.matrixType(columns[j:j+1], 0), file.rows)
		if err != nil {
			return Frame{}, err
		}
		frame.Columns = append(frame.Columns, FrameColumn{Grid: cells, Label: c.name})
	}
	cursors := make([]parquetCursor, threads)
	unpackers := slices.Repeat([]unpacker{{file: file}}, threads)
	errs := make([]error, len(columns))
	stopped := parallel.Once().Run(r.ctx, threads, len(columns), func(thread, j int) {
		cells := frame.Columns[j].Grid
		cursors[thread].start(&unpackers[thread], columns[j], cells.Type)
		if err := cursors[thread].read(cells.Bytes); err != nil {
			errs[j] = inColumn(columns[j].name, err)
		}
	})
	if err := cmp.Or(stopped, cmp.Or(errs...)); err != nil {
		return Frame{}, err
	}
	for j, c := range columns {
		if c.coder != nil {
			r.internCodes(&frame.Columns[j], c.coder)
		}
	}
	return frame, nil
}

// internCodes turns a column of Float64 codes into strings, in place. A null is the empty string.
func (r frameReader) internCodes(column *FrameColumn, c *coder) {
	ids, empty := r.intern(c), r.Intern("")
	strings := cellsOf[int64](column.Bytes)
	for i, code := range cellsOf[float64](column.Bytes) {
		if math.IsNaN(code) {
			strings[i] = empty
		} else {
			strings[i] = ids[int(code)]
		}
	}
	column.Type, column.IsText = Int64, true
}

func writeParquetFrame(ctx context.Context, out io.Writer, frame Frame, texts []string) error {
	entries := make([]parquetEntry, len(frame.Columns))
	for j, c := range frame.Columns {
		lend := func(first, end int, use func(Grid) error) error {
			return use(Grid{Shape{end - first, c.Cols}, c.Type, c.Bytes[first*c.Pitch:], c.Pitch})
		}
		entries[j].Entry = Entry{Name: cmp.Or(c.Label, DefaultLabel(j)), Type: c.Type, Shape: c.Shape, Lend: lend}
		if c.IsText {
			entries[j].texts = texts
		}
	}
	return writeSideBySide(ctx, out, entries)
}
