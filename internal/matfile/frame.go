package matfile

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// A Frame is labelled columns, each of its own type.
type Frame struct {
	Rows    int
	Columns []FrameColumn

	// Shards is nil, or as that of an [Entry]. The columns then have only this rank's rows.
	Shards []int
}

// A FrameColumn is one column of a [Frame].
type FrameColumn struct {
	Grid
	Label  string
	IsText bool // Its cells are Int64 that stand for strings.
}

// DefaultLabel returns the label of a column that was given none.
func DefaultLabel(position int) string { return "col_" + strconv.Itoa(position) }

// BytesPerColumn is roughly the memory that a column of a frame takes beside its cells.
const BytesPerColumn = 2048

// A ColumnMaker returns the memory of one more column. It must stay until [ReadFrame] returns.
type ColumnMaker func(t Type, rows int) (Grid, error)

// A frameReader is the state of reading one frame.
type frameReader struct {
	*reader
	newColumn ColumnMaker
}

// ReadFrame reads a table or a Parquet file into columns, which are the first of those that
// it has made, in the same order. They may have fewer rows than it asked for, and another
// type of the same size, since a table shows both only once it has been parsed.
//
// Columns that the options code are read as strings. The host's Build is not used. A frame
// with shards has memory of its own, and newColumn has not been called.
func ReadFrame(ctx context.Context, host Host, newColumn ColumnMaker, path string, options Options) (Frame, error) {
	r := frameReader{&reader{host: host, Options: options}, newColumn}
	var frame Frame
	err := together(host.Group, path, func() (err error) {
		frame, err = r.readFrame(ctx, path)
		return explainDamage(err)
	})
	if err != nil {
		return Frame{}, fmt.Errorf("read %s: %w", path, withoutPath(err))
	}
	for j, c := range frame.Columns {
		frame.Columns[j].Label = cmp.Or(c.Label, DefaultLabel(j))
	}
	return frame, nil
}

func frameFormatOf(path string) (f format, compressed bool, err error) {
	f, compressed, err = formatOf(path)
	if err == nil && f.comma == 0 && !f.columnar {
		err = bad("frames are supported only in tables such as .csv, and in .parquet; as.frame and as.matrix convert")
	}
	return f, compressed, err
}

func (r frameReader) readFrame(ctx context.Context, path string) (_ Frame, err error) {
	if r.format, _, err = frameFormatOf(path); err != nil {
		return Frame{}, err
	}
	if err := r.checkOptions(); err != nil {
		return Frame{}, err
	}
	if r.input, err = openInput(ctx, path, r.Progress); err != nil {
		return Frame{}, err
	}
	defer r.close()
	if !r.columnar {
		if r.meta, err = parseMeta(path); err != nil {
			return Frame{}, err
		}
	}
	if err := r.checkSameFile(); err != nil {
		return Frame{}, err
	}
	if r.columnar {
		return r.readParquetFrame()
	}
	return r.readTableFrame()
}

// WriteFrame is [Write] for a frame, whose columns of strings hold positions in texts. A table
// has no header, as in DAPHNE: the labels are in its .meta file. The group may be nil.
func WriteFrame(ctx context.Context, group *ranks.Group, path string, frame Frame, texts []string) error {
	return together(group, path, func() error { return writeFrame(ctx, group, path, frame, texts) })
}

func writeFrame(ctx context.Context, group *ranks.Group, path string, frame Frame, texts []string) error {
	f, compressed, err := frameFormatOf(path)
	if err != nil {
		return err
	}
	whole := Entry{Shape: Shape{frame.Rows, len(frame.Columns)}, Group: group, Shards: frame.Shards}
	if f.columnar {
		write := func(file *os.File) error { return writeParquetFrame(ctx, file, whole, frame.Columns, texts) }
		return saving{ctx: ctx, group: group, path: path, entries: []*Entry{&whole}, write: write, inParts: true}.run()
	}
	w := &writer{Entry: whole, format: f, ctx: ctx, texts: texts}
	w.meta = meta{NumRows: w.Rows, NumCols: w.Cols}
	own := rowRange{0, frame.Rows}
	if frame.Shards != nil {
		own = ownRows(group, frame.Shards)
	}
	formats := make([]Formatter, w.Cols)
	for j, c := range frame.Columns {
		described := field{Label: c.Label, ValueType: c.Type.info().metaName}
		formats[j] = c.Formatter(shortest)
		if c.IsText {
			described.ValueType = textType
			formats[j] = w.quoting(band{c.Grid, own.first}, j)
		}
		w.meta.Schema = append(w.meta.Schema, described)
	}
	w.write = func(w *writer) error { return w.writeLines(own.rows(), w.Cols, w.comma, SideBySide(formats)) }
	return w.replaceWithMeta(path, compressed)
}
