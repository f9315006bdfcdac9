package matfile

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	footer "github.com/parquet-go/parquet-go/format"
)

// This file opens a Parquet file, and checks what its footer and its pages claim before
// any of that takes memory.

const parquetMagic = "PAR1"

// A parquetFile is a file whose footer has been read.
type parquetFile struct {
	*parquet.File
	in      *input
	rows    int
	columns []*parquetColumn

	// These are set while cells are read.
	zstd     *zstd.Decoder // All threads share it.
	pageRoom int           // the bytes that each open page may take
	own      rowRange      // the rows that this process reads
}

// guarded makes a call of the library, which panics on some damaged files.
func guarded(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = bad("it is damaged: the Parquet library cannot decode it")
		}
	}()
	return blameFile("it is damaged", call())
}

func openParquet(in *input) (*parquetFile, error) {
	if err := checkFooter(in); err != nil {
		return nil, err
	}
	f := &parquetFile{in: in}
	err := guarded(func() (err error) {
		f.File, err = parquet.OpenFile(in, in.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err != nil {
			return err
		}
		isGroup := func(element footer.SchemaElement) bool { return !element.Type.Valid }
		leaves := slices.DeleteFunc(slices.Clone(f.Metadata().Schema), isGroup)
		for _, c := range f.Root().Columns() {
			f.columns = append(f.columns, describeColumn(c, leaves))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, f.countRows()
}

// checkFooter finds the footer by the last bytes, which are its length and a signature.
func checkFooter(in *input) error {
	var end [4 + len(parquetMagic)]byte
	room := in.size - int64(len(parquetMagic)+len(end))
	if room >= 0 {
		if err := readAllAt(in, end[:], in.size-int64(len(end))); err != nil {
			return err
		}
	}
	length, signature := int64(binary.LittleEndian.Uint32(end[:])), string(end[4:])
	switch {
	case signature == "PARE":
		return bad("it is encrypted")
	case signature != parquetMagic || length > room:
		return bad("it is not a whole Parquet file: it does not end with a footer")
	}
	footerEnd := in.size - int64(len(end))
	return guarded(func() error {
		_, err := measureThrift(in, footerEnd-length, footerEnd)
		return err
	})
}

func (f *parquetFile) countRows() error {
	left := f.NumRows()
	for _, group := range f.Metadata().RowGroups {
		if group.NumRows < 0 || group.NumRows > left {
			return bad("its footer promises %d rows, but a group of %d does not fit in them", f.NumRows(), group.NumRows)
		}
		left -= group.NumRows
	}
	if left != 0 {
		return bad("its footer promises %d rows, but its groups have %d", f.NumRows(), f.NumRows()-left)
	}
	f.rows = int(f.NumRows())
	return nil
}

// mayHaveNulls reports false only if the footer shows that a column has none.
func (f *parquetFile) mayHaveNulls(c *parquetColumn) bool {
	return c.optional && slices.ContainsFunc(f.Metadata().RowGroups, func(group footer.RowGroup) bool {
		statistics := group.Columns[c.index].MetaData.Statistics
		unknown := statistics.MinValue == nil && statistics.Min == nil
		return group.NumRows > 0 && (unknown || statistics.NullCount != 0)
	})
}

// findPages gives columns the pages of this process's rows, and compares the headers of those with the footer.
func (f *parquetFile) findPages(columns []*parquetColumn) error {
	// The chunks of an empty group are never read, and writers leave any offsets in them.
	isEmpty := func(group footer.RowGroup) bool { return group.NumRows == 0 }
	groups := slices.DeleteFunc(slices.Clone(f.Metadata().RowGroups), isEmpty)
	var chunks []extent
	for _, group := range groups {
		for _, c := range columns {
			chunks = append(chunks, c.extentIn(group))
		}
	}
	if err := checkExtents(chunks, int64(len(parquetMagic)), f.in.size); err != nil {
		return err
	}
	var rows rowRange
	for _, group := range groups {
		rows = rowRange{rows.end, rows.end + int(group.NumRows)}
		if rows.end <= f.own.first || rows.first >= f.own.end {
			continue
		}
		for _, c := range columns {
			if err := guarded(func() error { return f.findPagesIn(group, rows.first, c) }); err != nil {
				return inColumn(c.name, err)
			}
		}
	}
	return nil
}

// extentIn returns the bytes of the column's chunk in a group.
func (c *parquetColumn) extentIn(group footer.RowGroup) extent {
	chunk := &group.Columns[c.index].MetaData
	start := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	return extent{c.name, start, start + chunk.TotalCompressedSize}
}

// findPagesIn is for a group whose first row is top.
func (f *parquetFile) findPagesIn(group footer.RowGroup, top int, c *parquetColumn) error {
	chunk := c.extentIn(group)
	var rows int64
	for at := chunk.start; at < chunk.end && rows < group.NumRows; {
		h, size, err := f.pageHeader(at, chunk.end)
		if err != nil {
			return err
		}
		page, err := describePage(h, at+size, group.Columns[c.index].MetaData.Codec)
		if err != nil {
			return err
		}
		at = page.start + int64(page.sizeInFile)
		if at > chunk.end {
			return bad("it is damaged: a page reaches past the end of the column")
		}
		if page.kind != footer.DictionaryPage {
			page.foreign = max(f.own.first-top-int(rows), 0)
			rows += int64(page.count)
		}
		if page.foreign == 0 || page.foreign < page.count {
			c.pages = append(c.pages, page)
		}
	}
	if rows != group.NumRows {
		return bad("the footer promises a group of %d rows, but its pages have %d", group.NumRows, rows)
	}
	return nil
}

// pageHeader returns the header at an offset, and the bytes that it takes.
func (f *parquetFile) pageHeader(at, end int64) (h footer.PageHeader, size int64, err error) {
	if size, err = measureThrift(f.in, at, end); err != nil {
		return h, 0, err
	}
	encoded := make([]byte, size)
	if err := readAllAt(f.in, encoded, at); err != nil {
		return h, 0, err
	}
	err = thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &h)
	return h, size, err
}

func inColumn(name string, err error) error { return fmt.Errorf("column %.80q: %w", name, err) }
