package matfile

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	footer "github.com/parquet-go/parquet-go/format"
)

// A parquetCursor goes down one column, a page at a time, and gives its values as cells.
type parquetCursor struct {
	*parquetColumn
	*unpacker
	to         Type
	next       int       // the position of the page to decode next
	dictionary valueList // that of the current chunk
	numbered   []float64 // the number for each value of the dictionary that is no cell yet, or NaN until it is needed
	ready      []byte    // the cells of the current page that have not been given
	reserved   bool      // whether the coder has been told to expect the rest of the column

	// These buffers serve one page after another.
	levels, picked, cells []byte
	positions             []int32
	plain                 valueList
}

// A valueList is the decoded values of a page, none of them null. They are in cells if their
// column has a type inPages. Otherwise they are in boxed, unless they are strings to be coded.
type valueList struct {
	cells []byte
	boxed []parquet.Value
	ends  []uint32 // String i is decoded[ends[i]:ends[i+1]].

	// These buffers serve one page after another.
	unpacked, decoded []byte
}

// start puts the cursor at the top of a column, whose cells it is to give as type to.
func (c *parquetCursor) start(u *unpacker, column *parquetColumn, to Type) {
	c.unpacker, c.parquetColumn, c.to = u, column, to
	c.next, c.numbered, c.ready, c.reserved = 0, nil, nil, false
	c.dictionary.clear()
}

func (list *valueList) clear() {
	list.cells = nil
	list.ends = list.ends[:0]
	list.decoded = resized(list.decoded, 0)
	list.boxed = list.boxed[:0]
}

// read fills dst with the next cells.
func (c *parquetCursor) read(dst []byte) error {
	for len(dst) > 0 {
		if len(c.ready) == 0 {
			if err := guarded(c.decodePage); err != nil {
				return err
			}
			c.ready = c.ready[c.pages[c.next-1].foreign*c.to.size():]
		}
		n := copy(dst, c.ready)
		dst, c.ready = dst[n:], c.ready[n:]
	}
	return nil
}

// decodePage makes the cells of the next page ready, or takes it as the dictionary.
func (c *parquetCursor) decodePage() error {
	page := c.pages[c.next]
	c.next++
	list := &c.plain
	if page.kind == footer.DictionaryPage {
		list = &c.dictionary
	}
	levels, data, err := c.unpack(page, c.optional, &list.unpacked)
	if err != nil {
		return err
	}
	if page.kind == footer.DictionaryPage {
		return c.decodeDictionary(page.encoding, data, page.count)
	}
	present := page.count
	if c.optional {
		if c.levels, err = decodeBits(c.levels, levels, page.count); err != nil {
			return err
		}
		present -= bytes.Count(c.levels, []byte{0})
	}
	from := cmp.Or(c.inPages, Float64)
	values, err := c.decodeValues(page.encoding, data, present)
	if err != nil {
		return err
	}
	if from == c.to && present == page.count {
		c.ready = values
		return nil
	}
	if !c.to.info().isFloat() {
		if err := c.checkIntegers(Grid{Shape{present, 1}, from, values, from.size()}, page.count); err != nil {
			return err
		}
	}
	c.cells = resized(c.cells, page.count*c.to.size())
	from.info().convert(c.to, c.cells, values)
	if present < page.count && c.to == Float32 {
		insertNaN(cellsOf[float32](c.cells), present, c.levels)
	} else if present < page.count {
		insertNaN(cellsOf[float64](c.cells), present, c.levels)
	}
	c.ready = c.cells
	return nil
}

func (c *parquetCursor) decodeDictionary(how footer.Encoding, data []byte, count int) error {
	if err := c.decodeList(&c.dictionary, how, data, count); err != nil || c.inPages != 0 {
		return err
	}
	c.numbered = slices.Repeat([]float64{math.NaN()}, count)
	if c.codesStrings() {
		c.expectKeys(c.usesOfDictionary(), count, len(data))
	}
	return nil
}

// checkIntegers returns an error unless the rows of a page all have values that c.to can hold.
func (c *parquetCursor) checkIntegers(values Grid, rows int) error {
	switch {
	case values.Rows < rows:
		return bad("it has a missing value, which %v cannot hold", c.to)
	case checkExact(values, 0, c.to) != nil:
		return bad("it has a value that %v cannot hold", c.to)
	}
	return nil
}

// decodeValues returns count cells of type c.inPages or, if the column has none, of float64.
func (c *parquetCursor) decodeValues(how footer.Encoding, data []byte, count int) ([]byte, error) {
	switch {
	case count == 0:
		return nil, nil
	case usesDictionary(how):
		return c.decodeByDictionary(data, count)
	}
	if err := c.decodeList(&c.plain, how, data, count); err != nil || c.inPages != 0 {
		return c.plain.cells, err
	}
	if c.codesStrings() {
		return c.codeStrings(count)
	}
	return c.numbers(count, func(i int) (float64, error) { return c.numberOf(c.plain.boxed[i]) })
}

func usesDictionary(how footer.Encoding) bool {
	return how == footer.RLEDictionary || how == footer.PlainDictionary //nolint:staticcheck // Old files have it.
}

// decodeByDictionary takes the number of bits in a position, followed by runs of positions.
func (c *parquetCursor) decodeByDictionary(data []byte, count int) ([]byte, error) {
	runs, err := trimRuns(data[1:], int(data[0]), count)
	if err != nil {
		return nil, err
	}
	if c.positions, err = parquet.RLEDictionary.DecodeInt32(c.positions, data[:1+len(runs)]); err != nil {
		return nil, err
	}
	if c.inPages == 0 {
		return c.numbers(count, func(i int) (float64, error) { return c.dictionaryNumber(c.positions[i]) })
	}
	c.picked = resized(c.picked, count*c.inPages.size())
	if c.inPages.size() == 4 {
		lookUp(cellsOf[uint32](c.picked), cellsOf[uint32](c.dictionary.cells), c.positions[:count])
	} else {
		lookUp(cellsOf[uint64](c.picked), cellsOf[uint64](c.dictionary.cells), c.positions[:count])
	}
	return c.picked, nil
}

// dictionaryNumber decodes a value of the dictionary only when it first appears in a row,
// since that is the order of codes.
func (c *parquetCursor) dictionaryNumber(position int32) (_ float64, err error) {
	switch {
	case !math.IsNaN(c.numbered[position]):
	case c.codesStrings():
		c.numbered[position], err = c.codeAt(&c.dictionary, int(position))
	default:
		c.numbered[position], err = c.numberOf(c.dictionary.boxed[position])
	}
	return c.numbered[position], err
}

// numbers returns a float64 for each of count values.
func (c *parquetCursor) numbers(count int, numberAt func(int) (float64, error)) (_ []byte, err error) {
	c.picked = resized(c.picked, count*Float64.size())
	cells := cellsOf[float64](c.picked)
	for i := range cells {
		if cells[i], err = numberAt(i); err != nil {
			return nil, err
		}
	}
	return c.picked, nil
}

// decodeList replaces the content of list by the count values in data.
func (c *parquetCursor) decodeList(list *valueList, how footer.Encoding, data []byte, count int) error {
	list.clear()
	if count == 0 {
		return nil
	}
	if how == footer.RLE && c.decoder.Kind() == parquet.Boolean {
		return list.decodeBooleans(data, count)
	}
	if err := c.checkCounts(how, data, count); err != nil {
		return err
	}
	if how == footer.Plain && c.inPages != 0 { // They are cells already.
		return list.setCells(data, count*c.inPages.size())
	}
	if c.codesStrings() { // The library would grow these step by step.
		list.decoded = slices.Grow(list.decoded, len(data))
		list.ends = slices.Grow(list.ends, min(count, len(data))+1)
	}
	values, err := c.decoder.Decode(c.decoder.NewValues(list.decoded, list.ends), data, parquet.LookupEncoding(how))
	if err != nil {
		return err
	}
	list.decoded, list.ends = values.Data()
	if c.inPages != 0 {
		return list.setCells(list.decoded, count*c.inPages.size())
	}
	if c.countOf(list.decoded, list.ends) < count || len(list.ends) > count+1 {
		return errMiscounted()
	}
	if c.codesStrings() {
		return nil
	}
	list.boxed = slices.Grow(list.boxed, count)[:count]
	n, err := c.decoder.NewPage(c.index, count, values).Values().ReadValues(list.boxed)
	if n != count || err != nil && !errors.Is(err, io.EOF) {
		return errMiscounted()
	}
	return nil
}

func (list *valueList) setCells(memory []byte, size int) error {
	if len(memory) < size {
		return errMiscounted()
	}
	list.cells = memory[:size]
	return nil
}

// countOf returns the number of values that have been decoded. Some writers add a few.
func (c *parquetCursor) countOf(memory []byte, offsets []uint32) int {
	switch c.decoder.Kind() {
	case parquet.ByteArray:
		return len(offsets) - 1
	case parquet.FixedLenByteArray:
		return len(memory) / c.decoder.Length()
	case parquet.Boolean:
		return 8 * len(memory)
	case parquet.Int32:
		return len(memory) / Int32.size()
	default:
		return len(memory) / Int64.size()
	}
}

// checkCounts returns an error unless the library can safely be asked to decode data.
func (c *parquetCursor) checkCounts(how footer.Encoding, data []byte, count int) error {
	switch how {
	case footer.Plain, footer.ByteStreamSplit:
		return nil
	case footer.DeltaBinaryPacked, footer.DeltaLengthByteArray:
		_, err := skipDeltas(data, count)
		return err
	case footer.DeltaByteArray:
		return checkSharedPrefixes(data, count, c.file.pageRoom)
	default:
		return bad("its encoding, %v, is not supported for its type", how)
	}
}

func (list *valueList) decodeBooleans(data []byte, count int) error {
	runs, _, err := cutPrefixed(data)
	if err != nil {
		return err
	}
	if list.decoded, err = decodeBits(list.decoded, runs, count); err != nil {
		return err
	}
	for _, bit := range list.decoded {
		list.boxed = append(list.boxed, parquet.BooleanValue(bit != 0))
	}
	return nil
}

// decodeBits returns a byte for each of count run-length encoded bits. It reuses buffer if it can.
func decodeBits(buffer, runs []byte, count int) ([]byte, error) {
	runs, err := trimRuns(runs, 1, count)
	if err != nil {
		return nil, err
	}
	bits, err := (&rle.Encoding{BitWidth: 1}).DecodeLevels(buffer, runs)
	if err != nil {
		return nil, err
	}
	return bits[:count], nil
}

// resized returns size bytes, which are aligned for any cell. It reuses buffer if it can.
func resized(buffer []byte, size int) []byte {
	const leastAligned = 16 // Go packs smaller objects together.
	return slices.Grow(buffer[:0], max(size, leastAligned))[:size]
}

func lookUp[T uint32 | uint64](dst, distinct []T, positions []int32) {
	for i, position := range positions {
		dst[i] = distinct[position]
	}
}

// insertNaN spreads the first cells over the rows whose level is not 0, and gives NaN to
// the others. It goes backwards, so that no cell is overwritten before it has moved.
func insertNaN[T float32 | float64](cells []T, present int, levels []byte) {
	for row := len(cells) - 1; row >= 0; row-- {
		if levels[row] == 0 {
			cells[row] = T(math.NaN())
		} else {
			present--
			cells[row] = cells[present]
		}
	}
}
