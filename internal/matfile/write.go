package matfile

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/atomicfile"
	"github.com/daphne-lite/daphne-lite/internal/routines"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// A writer is the state of writing one file.
type writer struct {
	kernels.Grid
	format
	ctx   context.Context
	out   *bufio.Writer
	texts []string
	meta  meta
}

// Write saves a matrix and its .meta file. If texts is not nil, the cells are
// positions in it. After a failure, the files that were there are as they were.
func Write(h routines.Host, path string, a *kernels.Array, texts []string) error {
	w := &writer{ctx: h.Context, texts: texts, meta: meta{NumRows: a.Shape().Rows, NumCols: a.Shape().Cols, ValueType: typeNames()[a.Type()]}}
	err := h.Access(a, alloc.Read, func(g kernels.Grid) error {
		w.Grid = g
		return w.writeFiles(path)
	})
	if err != nil {
		return fmt.Errorf("write %s: %w", path, withoutPath(err))
	}
	return nil
}

func (w *writer) writeFiles(path string) error {
	format, compressed, err := formatOf(path)
	if err != nil {
		return err
	}
	if w.format = format; w.texts != nil {
		if w.meta.ValueType = textType; format.comma == 0 {
			return bad("only .csv and .tsv can hold strings")
		}
	}
	data, err := atomicfile.Prepare(path, func(file io.Writer) error {
		finish := func() error { return nil }
		if compressed {
			z := gzip.NewWriter(file)
			file, finish = z, z.Close
		}
		w.out = bufio.NewWriterSize(file, 1<<16)
		return cmp.Or(w.write(w), w.out.Flush(), finish())
	})
	if err != nil {
		return err
	}
	defer data.Discard()
	sidecar, err := atomicfile.Prepare(path+metaSuffix, func(file io.Writer) error { return json.NewEncoder(file).Encode(w.meta) })
	if err != nil {
		return err
	}
	defer sidecar.Discard()
	if err := data.Commit(); err != nil {
		return err
	}
	return sidecar.Commit()
}

// cells writes lines of cells, whose text f appends.
func (w *writer) cells(rows, cols int, between byte, f func(b []byte, i, j int) []byte) error {
	for i := range rows {
		for j := range cols {
			b := w.out.AvailableBuffer()
			if j > 0 {
				b = append(b, between)
			}
			_, _ = w.out.Write(f(b, i, j)) // the end of the line reports any error
		}
		if err := cmp.Or(w.out.WriteByte('\n'), w.ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
