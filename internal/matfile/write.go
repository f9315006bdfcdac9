package matfile

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/atomicfile"
)

// A writer is the state of writing one file.
type writer struct {
	Entry
	format
	ctx   context.Context
	file  *os.File // It is nil for a member of a file.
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
	return together(e.Group, path, func() error { return w.writeFiles(path) })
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
	writeMeta := func(file *os.File) error { return json.NewEncoder(file).Encode(w.meta) }
	return saving{
		ctx: w.ctx, group: w.Group, path: path,
		entries:    []*Entry{&w.Entry},
		write:      func(file *os.File) error { return w.writeData(file, compressed) },
		inParts:    w.inParts,
		companions: []atomicfile.File{{Path: path + metaSuffix, Write: writeMeta}},
	}.run()
}

func (w *writer) writeData(file *os.File, compressed bool) error {
	w.file = file
	write := func(out io.Writer) error {
		if !compressed {
			return w.writeBuffered(out, w.write)
		}
		z := gzip.NewWriter(out) // Such streams, one after another, read as one.
		if err := w.writeBuffered(z, w.write); err != nil {
			return err
		}
		return z.Close()
	}
	if w.text && w.shard != nil {
		return w.writeTextPart(write)
	}
	return write(file)
}

// writeTextPart writes this rank's lines after those of the ranks before it. It makes them
// twice, since text is too large to keep until its place is known.
func (w *writer) writeTextPart(write func(io.Writer) error) error {
	if _, err := seekPart(w.Group, w.file, write); err != nil {
		return err
	}
	if err := write(w.file); err != nil {
		return err
	}
	escaped, err := everyones(w.Group, w.meta.Escaped)
	w.meta.Escaped = slices.Contains(escaped, true)
	return err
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
