package matfile

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/daphne-lite/daphne-lite/internal/atomicfile"
)

// A writer is the state of writing one file.
type writer struct {
	Entry
	format
	ctx   context.Context
	out   *bufio.Writer
	texts []string
	meta  meta
}

// Write saves a matrix that needs no name, and its .meta file unless the format describes itself. If texts
// is not nil, the cells are Int64 positions in it. After a failure, the files that were
// there are as they were.
func Write(ctx context.Context, path string, e Entry, texts []string) error {
	w := &writer{Entry: e, ctx: ctx, texts: texts}
	w.meta = meta{NumRows: e.Rows, NumCols: e.Cols, ValueType: e.Type.info().metaName}
	return w.writeFiles(path)
}

// WriteError names the file in an error of [Write], or of fetching the cells for it.
// It returns nil if err is nil.
func WriteError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write %s: %w", path, withoutPath(err))
}

func (w *writer) writeFiles(path string) error {
	format, compressed, err := formatOf(path)
	if err != nil {
		return err
	}
	w.format = format
	if w.texts != nil {
		if format.comma == 0 {
			return bad("only tables such as .csv and .tsv can hold strings")
		}
		w.meta.ValueType = textType
	}
	if format.describesItself() {
		w.Name = format.loneName
		return format.replace(w.ctx, path, []Entry{w.Entry})
	}
	return w.replaceWithMeta(path, compressed)
}

// replaceWithMeta writes a file, and then its .meta file, which writing strings may change.
func (w *writer) replaceWithMeta(path string, compressed bool) error {
	return atomicfile.Replace(w.ctx,
		atomicfile.File{Path: path, Write: func(file io.Writer) error { return w.writeData(file, compressed) }},
		atomicfile.File{Path: path + metaSuffix, Write: func(file io.Writer) error { return json.NewEncoder(file).Encode(w.meta) }},
	)
}

func (w *writer) writeData(file io.Writer, compressed bool) error {
	finish := func() error { return nil }
	if compressed {
		z := gzip.NewWriter(file)
		file = z
		finish = z.Close
	}
	if err := w.writeBuffered(file, w.write); err != nil {
		return err
	}
	return finish()
}

// writeBuffered calls write with w.out leading to file.
func (w *writer) writeBuffered(file io.Writer, write func(*writer) error) error {
	w.out = bufio.NewWriterSize(file, 1<<16)
	if err := write(w); err != nil {
		return err
	}
	return w.out.Flush()
}

// writeLines writes rows lines of cols cells, whose text f appends.
func (w *writer) writeLines(rows, cols int, between byte, f Formatter) error {
	const checkEvery = 1 << 14
	for i := range rows {
		for j := range cols {
			b := w.out.AvailableBuffer()
			if j > 0 {
				b = append(b, between)
			}
			if _, err := w.out.Write(f(b, i, j)); err != nil {
				return err
			}
			if j%checkEvery == checkEvery-1 && w.ctx.Err() != nil {
				return w.ctx.Err()
			}
		}
		if err := cmp.Or(w.out.WriteByte('\n'), w.ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
