package matfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// A Parquet file is cut into groups of rows, each group into a chunk for each column, and
// each chunk into compressed pages. This file makes a matrix of the chosen columns.

const (
	// A thread reads a stripe of neighbouring columns, a block of rows at a time. So it
	// writes whole cache lines of the matrix, from a buffer that stays in the cache.
	narrowestStripe, widestStripe = 4, 16

	blockRows = 1000
)

func listParquet(in *input) ([]ArrayInfo, error) {
	file, err := openParquet(in)
	if err != nil {
		return nil, err
	}
	arrays := make([]ArrayInfo, len(file.columns))
	for j, c := range file.columns {
		arrays[j] = ArrayInfo{Name: c.name, Dims: []int{file.rows}, Type: c.typeName}
	}
	return arrays, nil
}

func readParquet(r *reader) error {
	file, err := openParquet(r.input)
	if err != nil {
		return err
	}
	columns, err := r.chooseParquet(file.columns, false)
	if err != nil {
		return err
	}
	threads := max(r.host.Threads, 1)
	width := stripeWidth(Shape{r.host.rowsToKeep(file.rows).rows(), len(columns)}, threads)
	if err := file.prepare(r.host, columns, threads*width); err != nil {
		return err
	}
	defer file.zstd.Close()
	if r.host.Group != nil {
		if err := file.learnCodes(r.host, columns); err != nil {
			return err
		}
	}
	err = r.buildRows(file.matrixType(columns, r.Type), Shape{file.rows, len(columns)}, func(b band) error {
		// Each thread keeps its cursors, since fresh memory for them takes longer than decoding.
		cursors := make([]parquetCursor, threads*width)
		unpackers := slices.Repeat([]unpacker{{file: file}}, threads)
		errs := make([]error, intmath.CeilDiv(b.Cols, width))
		stopped := parallel.Once().Run(r.ctx, threads, len(errs), func(thread, task int) {
			first := task * width
			own := cursors[thread*width:][:min(width, b.Cols-first)]
			for j := range own {
				own[j].start(&unpackers[thread], columns[first+j], b.Type)
			}
			errs[task] = fillStripe(r.ctx, b.Grid, first, own)
		})
		return cmp.Or(stopped, cmp.Or(errs...))
	})
	r.levels = make([][]string, len(columns))
	for j, c := range columns {
		r.names = append(r.names, c.name)
		if c.coder != nil {
			r.levels[j] = c.coder.levels()
		}
	}
	return err
}

// learnCodes gives the coders of columns the texts of all the ranks, for which it reads this rank's once more.
func (f *parquetFile) learnCodes(host Host, columns []*parquetColumn) error {
	var cursor parquetCursor
	pages := unpacker{file: f}
	codes := make([]byte, blockRows*Float64.size())
	for _, c := range columns {
		if c.coder == nil {
			continue
		}
		coders := []*coder{c.coder}
		standIns := host.standIns(coders)
		trial := *c
		trial.coder = standIns[0]
		cursor.start(&pages, &trial, Float64)
		for left := f.own.rows(); left > 0; left -= blockRows {
			if err := cursor.read(codes[:min(left, blockRows)*Float64.size()]); err != nil {
				return inColumn(c.name, err)
			}
		}
		if err := host.mergeCoders(standIns, coders); ranks.IsAgreed(err) {
			return err
		} else if err != nil {
			return inColumn(c.name, err)
		}
	}
	return nil
}

// prepare finds the pages of columns, of which at most atOnce will be open together. Unless
// it fails, the caller must close f.zstd.
func (f *parquetFile) prepare(host Host, columns []*parquetColumn, atOnce int) (err error) {
	f.own = host.rowsToKeep(f.rows)
	if err := f.findPages(columns); err != nil {
		return err
	}
	openPages := intmath.Clamp(len(columns), 1, atOnce)
	f.pageRoom = host.Room / openPages
	if err := host.afford(openPages, largestPage(columns)); err != nil {
		return fmt.Errorf("its pages are too large: %w", err)
	}
	f.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(max(host.Threads, 1)), zstd.WithDecodeAllCapLimit(true))
	return err
}

// chooseParquet returns the columns that the options ask for, each ready to give numbers.
// For a frame, those that have none are coded without being asked for.
func (r *reader) chooseParquet(all []*parquetColumn, forFrame bool) ([]*parquetColumn, error) {
	names := make([]string, len(all))
	for j, c := range all {
		names[j] = c.name
	}
	options := r.Table
	if r.Array != "" {
		if len(options.Columns) > 0 {
			return nil, bad("the name of an array chooses one of its columns, so the options cannot choose them too")
		}
		options.Columns = []Column{Named(r.Array)}
	}
	chosen, coded, err := options.choose(names, len(names))
	if err != nil {
		return nil, err
	}
	columns := make([]*parquetColumn, len(chosen))
	room := r.host.roomForTexts()
	for j, position := range chosen {
		c := all[position]
		switch {
		case coded[j] && c.text == nil:
			return nil, bad("column %.80q has the type %s, and only text, dates, integers and booleans can be coded", c.name, c.typeName)
		case coded[j] || forFrame && c.typ == 0 && c.text != nil:
			c.code(r.newCoder(room, forFrame))
		case c.typ == 0:
			return nil, bad("column %.80q holds %s, not numbers; to leave it out, name it in the option without", c.name, c.contents)
		}
		columns[j] = c
	}
	return columns, nil
}

// stripeWidth returns a width that gives each thread the same number of stripes. Each open column
// takes about a megabyte of fresh memory for its pages, which only a large matrix repays.
func stripeWidth(shape Shape, threads int) int {
	const cellsPerOpenColumn = 1 << 20
	if shape.Cols == 0 {
		return 1
	}
	widest := intmath.Clamp(shape.Rows/threads/intmath.CeilDiv(cellsPerOpenColumn, shape.Cols), narrowestStripe, widestStripe)
	stripes := intmath.RoundUp(intmath.CeilDiv(shape.Cols, widest), threads)
	return intmath.CeilDiv(shape.Cols, stripes)
}

// largestPage returns the most memory that decoding one of the columns' pages takes.
func largestPage(columns []*parquetColumn) int {
	const bytesPerValue = 48 // It passes through several buffers.
	largest := 1
	for _, c := range columns {
		for _, page := range c.pages {
			largest = max(largest, page.sizeInFile+page.size+bytesPerValue*page.count)
		}
	}
	return largest
}

// matrixType returns the type to read columns as. The caller has asked for one, or for 0.
func (f *parquetFile) matrixType(columns []*parquetColumn, asked Type) Type {
	if len(columns) == 0 || asked != 0 && asked.info().isFloat() {
		return cmp.Or(asked, Float64)
	}
	own := columns[0].typ
	differs := func(c *parquetColumn) bool { return c.typ != own }
	if slices.ContainsFunc(columns, differs) || !own.info().isFloat() && slices.ContainsFunc(columns, f.mayHaveNulls) {
		return cmp.Or(asked, Float64)
	}
	return own
}

// fillStripe reads columns into those of g from first on.
func fillStripe(ctx context.Context, g Grid, first int, columns []parquetCursor) error {
	pitch := min(blockRows, g.Rows) * g.Type.size()
	buffer := make([]byte, len(columns)*pitch)
	for row := 0; row < g.Rows; row += blockRows {
		height := min(blockRows, g.Rows-row)
		block := Grid{Shape{len(columns), height}, g.Type, buffer, pitch}
		for j := range columns {
			if err := columns[j].read(block.rowBytes(j)); err != nil {
				return inColumn(columns[j].name, err)
			}
		}
		rows := Grid{Shape{height, g.Cols}, g.Type, g.Bytes[row*g.Pitch:], g.Pitch}
		g.Type.info().transpose(rows, first, block)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
