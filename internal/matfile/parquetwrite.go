package matfile

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/parquet-go/parquet-go"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

const (
	mostParquetColumns = math.MaxInt16

	// The library keeps a group of rows in memory until it is whole, and a page for each column.
	cellsInGroup = 1 << 24
	bytesInPages = 1 << 24

	leastCellsInGroup = 1 << 19 // Smaller groups would be slow to read.
)

// A parquetEntry is an entry whose cells are Int64 positions in texts, if that is not nil.
type parquetEntry struct {
	Entry
	texts []string
}

func writeParquet(ctx context.Context, out *os.File, entries []Entry) error {
	numeric := make([]parquetEntry, len(entries))
	for i, e := range entries {
		numeric[i].Entry = e.widened()
	}
	return writeSideBySide(ctx, out, numeric)
}

func writeSideBySide(ctx context.Context, file *os.File, entries []parquetEntry) error {
	schema, err := parquetSchema(entries)
	if err != nil {
		return err
	}
	write := func(body, ending io.Writer) error { return writeGroups(ctx, body, ending, schema, entries) }
	if entries[0].shard != nil {
		return writeParquetParts(entries[0].Group, file, write)
	}
	return write(file, file)
}

// writeGroups writes a file of this process's rows: their groups to body, and all that follows those to ending.
func writeGroups(ctx context.Context, body, ending io.Writer, schema *parquet.Schema, entries []parquetEntry) error {
	rows, cols := entries[0].rowsToLend(), len(schema.Fields())
	groupCells := cellsInGroup
	if room := entries[0].Room; room > 0 {
		groupCells = intmath.Clamp(room/4/Float64.size(), leastCellsInGroup, cellsInGroup)
	}
	pageSize := min(bytesInPages/cols, parquet.DefaultPageBufferSize)
	buffered := bufio.NewWriter(body)
	w := parquet.NewWriter(buffered, schema, parquet.Compression(&parquet.Snappy), parquet.PageBufferSize(pageSize),
		parquet.WriteBufferSize(0), // Its own buffer would keep the end of the body until the file is closed.
		parquet.DataPageVersion(1)) // Every reader knows that version.
	height := intmath.CeilDiv(groupCells, cols)
	for first := rows.first; first < rows.end; first += height {
		columns := w.ColumnWriters()
		for _, e := range entries {
			err := e.Lend(first, min(first+height, rows.end), func(g Grid) error { return e.writeChunks(ctx, columns[:g.Cols], g) })
			if err != nil {
				return err
			}
			columns = columns[e.Cols:]
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	buffered.Reset(ending)
	if err := w.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// writeChunks gives each column its cells of g.
func (e parquetEntry) writeChunks(ctx context.Context, columns []*parquet.ColumnWriter, g Grid) error {
	_, valueAt := e.columnType()
	values := make([]parquet.Value, min(blockRows, g.Rows))
	for row := 0; row < g.Rows; row += blockRows {
		block := values[:min(blockRows, g.Rows-row)]
		for j, column := range columns {
			for i := range block {
				block[i] = valueAt(&g, row+i, j)
			}
			if _, err := column.WriteRowValues(block); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// columnType returns the type of the entry's columns, and the function that converts its cells.
func (e parquetEntry) columnType() (parquet.Node, func(g *Grid, i, j int) parquet.Value) {
	if e.texts != nil {
		return parquet.String(), func(g *Grid, i, j int) parquet.Value {
			return parquet.ByteArrayValue([]byte(e.texts[*cellAt[int64](g, i, j)]))
		}
	}
	switch e.Type {
	case Int8:
		return parquet.Int(8), int32At[int8]
	case Uint8:
		return parquet.Uint(8), int32At[uint8]
	case Int32:
		return parquet.Int(32), int32At[int32]
	case Uint32:
		return parquet.Uint(32), int32At[uint32]
	case Int64:
		return parquet.Int(64), int64At
	case Uint64:
		return parquet.Uint(64), int64At
	case Float32:
		return parquet.Leaf(parquet.FloatType), floatAt
	default:
		return parquet.Leaf(parquet.DoubleType), doubleAt
	}
}

// Parquet keeps an unsigned integer as the signed one that has the same bits.
func int32At[T number](g *Grid, i, j int) parquet.Value {
	return parquet.Int32Value(int32(*cellAt[T](g, i, j)))
}

func int64At(g *Grid, i, j int) parquet.Value  { return parquet.Int64Value(*cellAt[int64](g, i, j)) }
func floatAt(g *Grid, i, j int) parquet.Value  { return parquet.FloatValue(*cellAt[float32](g, i, j)) }
func doubleAt(g *Grid, i, j int) parquet.Value { return parquet.DoubleValue(*cellAt[float64](g, i, j)) }

func parquetSchema(entries []parquetEntry) (*parquet.Schema, error) {
	var names []string
	var columns orderedGroup
	for _, e := range entries {
		if first := entries[0]; e.Rows != first.Rows {
			return nil, bad("columns must be of one height: %.80q has %d rows, but %.80q has %d", first.Name, first.Rows, e.Name, e.Rows)
		}
		if count := len(names) + e.Cols; count > mostParquetColumns {
			return nil, bad("%d columns are too many for this format, which takes %d", count, mostParquetColumns)
		}
		node, _ := e.columnType()
		for j := range e.Cols {
			name := columnName(e.Entry, j)
			names = append(names, name)
			columns.fields = append(columns.fields, parquet.Group{name: node}.Fields()...)
		}
	}
	if len(names) == 0 {
		return nil, bad("this format needs at least one column")
	}
	if err := checkDistinct(names); err != nil {
		return nil, err
	}
	return parquet.NewSchema("matrix", columns), nil
}

func columnName(e Entry, j int) string {
	switch {
	case e.Name == "":
		return DefaultLabel(j)
	case e.Cols == 1:
		return e.Name
	default:
		return fmt.Sprint(e.Name, "_", j)
	}
}

// An orderedGroup keeps its columns in order. A parquet.Group would sort them by name,
// and put col_10 before col_2.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }
