package matfile

import (
	"cmp"
	"context"
	"math"
	"os"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
)

func (r frameReader) readParquetFrame() (Frame, error) {
	if r.host.Group == nil {
		return r.readParquetRows()
	}
	shard := r.forShard()
	frame, err := shard.readParquetRows()
	if err != nil {
		return Frame{}, err
	}
	frame.Shards = r.host.Group.Seat().EvenEnds(frame.Rows)
	return frame, r.joinStrings(shard, frame)
}

// readParquetRows reads the rows that this process keeps.
func (r frameReader) readParquetRows() (Frame, error) {
	file, err := openParquet(r.input)
	if err != nil {
		return Frame{}, err
	}
	columns, err := r.chooseParquet(file.columns, true)
	if err != nil {
		return Frame{}, err
	}
	if err := file.prepare(r.host, columns, max(r.host.Threads, 1)); err != nil {
		return Frame{}, err
	}
	defer file.zstd.Close()
	frame := Frame{Rows: file.rows}
	for j, c := range columns {
		cells, err := r.newColumn(file.matrixType(columns[j:j+1], 0), file.own.rows())
		if err != nil {
			return Frame{}, err
		}
		frame.Columns = append(frame.Columns, FrameColumn{Grid: cells, Label: c.name})
	}
	return frame, r.fillColumns(file, columns, frame.Columns)
}

// fillColumns gives a task to each column of numbers, and the first task all those of
// strings, whose coders cannot work at once.
func (r frameReader) fillColumns(file *parquetFile, from []*parquetColumn, to []FrameColumn) error {
	tasks := [][]int{nil}
	for j, c := range from {
		if c.coder != nil {
			tasks[0] = append(tasks[0], j)
		} else {
			tasks = append(tasks, []int{j})
		}
	}
	threads := max(r.host.Threads, 1)
	cursors := make([]parquetCursor, threads)
	unpackers := slices.Repeat([]unpacker{{file: file}}, threads)
	errs := make([]error, len(tasks))
	stopped := parallel.Once().Run(r.ctx, threads, len(tasks), func(thread, task int) {
		for _, j := range tasks[task] {
			cursors[thread].start(&unpackers[thread], from[j], to[j].Type)
			if err := cursors[thread].read(to[j].Bytes); err != nil {
				errs[task] = inColumn(from[j].name, err)
				return
			}
			if from[j].coder != nil {
				to[j].makeText(r.Intern.Number(""))
			}
		}
	})
	return cmp.Or(stopped, cmp.Or(errs...))
}

// makeText turns a column of Float64 codes into one of strings, in place.
func (c *FrameColumn) makeText(forNull int) {
	strings := cellsOf[int64](c.Bytes)
	for i, code := range cellsOf[float64](c.Bytes) {
		if math.IsNaN(code) {
			strings[i] = int64(forNull)
		} else {
			strings[i] = int64(code)
		}
	}
	c.Type, c.IsText = Int64, true
}

func writeParquetFrame(ctx context.Context, out *os.File, whole Entry, columns []FrameColumn, texts []string) error {
	top := whole.rowsToLend().first
	entries := make([]parquetEntry, len(columns))
	for j, c := range columns {
		lend := func(first, end int, use func(Grid) error) error {
			return use(Grid{Shape{end - first, 1}, c.Type, c.Bytes[(first-top)*c.Pitch:], c.Pitch})
		}
		entries[j].Entry = Entry{
			Name: cmp.Or(c.Label, DefaultLabel(j)), Type: c.Type, Shape: Shape{whole.Rows, 1},
			Lend: lend, Group: whole.Group, shard: whole.shard,
		}
		if c.IsText {
			entries[j].texts = texts
		}
	}
	return writeSideBySide(ctx, out, entries)
}
