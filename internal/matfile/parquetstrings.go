package matfile

import (
	"github.com/parquet-go/parquet-go"
	footer "github.com/parquet-go/parquet-go/format"

	"github.com/daphne-lite/daphne-lite/internal/textset"
)

// This file codes columns of strings. In one of names or keys nearly all of them differ, so the
// coder's set is far larger than the cache. Writers give up their dictionary for such a column,
// and list the strings in full.

// codesStrings reports whether the column is coded, and each value is its own text. No other
// values of varying length can be coded.
func (c *parquetColumn) codesStrings() bool {
	return c.coder != nil && c.decoder.Kind() == parquet.ByteArray
}

// codeAt returns the code of one string in a list. It is fastest when they are taken in order.
func (c *parquetColumn) codeAt(list *valueList, i int) (float64, error) {
	if i%textset.Batch == 0 {
		c.coder.texts.Prefetch(list.decoded, list.ends[i:min(i+textset.Batch+1, len(list.ends))])
	}
	return c.codeOf(list.decoded[list.ends[i]:list.ends[i+1]])
}

// codeStrings returns a float64 code for each of the count strings in c.plain.
func (c *parquetCursor) codeStrings(count int) ([]byte, error) {
	known := c.coder.texts.Len()
	codes, err := c.numbers(count, func(i int) (float64, error) { return c.codeAt(&c.plain, i) })
	if err != nil {
		return nil, err
	}
	c.expectKeys(count, c.coder.texts.Len()-known, len(c.plain.decoded))
	return codes, nil
}

// expectKeys has the coder prepare for the rest of the column, if a sample of it has next to no
// repeats. The distinct strings of the sample take size bytes.
func (c *parquetCursor) expectKeys(sampled, distinct, size int) {
	const enoughToTell = 10_000
	if sampled >= enoughToTell && sampled-distinct < sampled/100 && !c.reserved {
		c.coder.expect(c.valuesLeft(), size/distinct+1)
		c.reserved = true
	}
}

// usesOfDictionary returns the number of values in the next pages that refer to the dictionary.
func (c *parquetCursor) usesOfDictionary() (count int) {
	for _, page := range c.pages[c.next:] {
		if page.kind == footer.DictionaryPage || !usesDictionary(page.encoding) {
			break
		}
		count += page.count
	}
	return count
}

// valuesLeft returns the number of values, nulls too, in the pages that have not been decoded.
func (c *parquetCursor) valuesLeft() (count int) {
	for _, page := range c.pages[c.next:] {
		if page.kind != footer.DictionaryPage {
			count += page.count
		}
	}
	return count
}
