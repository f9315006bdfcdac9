package matfile

import (
	"github.com/parquet-go/parquet-go"
	footer "github.com/parquet-go/parquet-go/format"

	"github.com/daphne-lite/daphne-lite/internal/textset"
)

// This file codes the pages that list their strings in full. Writers turn to those when too
// many strings differ for a dictionary, so the coder's set is then far larger than the cache.

// codesStrings reports whether the column is coded, and each value is its own text. No other
// values of varying length can be coded.
func (c *parquetColumn) codesStrings() bool {
	return c.coder != nil && c.decoder.Kind() == parquet.ByteArray
}

// codeStrings returns a float64 code for each of the count strings in c.plain.
func (c *parquetCursor) codeStrings(count int) (_ []byte, err error) {
	data, ends := c.plain.decoded, c.plain.ends
	c.picked = resized(c.picked, count*Float64.size())
	codes := cellsOf[float64](c.picked)
	known := len(c.coder.levels())
	for i := range codes {
		if i%textset.Batch == 0 {
			c.coder.texts.Prefetch(data, ends[i:min(i+textset.Batch, count)+1])
		}
		if codes[i], err = c.codeOf(data[ends[i]:ends[i+1]]); err != nil {
			return nil, err
		}
	}
	// Among so many, next to no repeats mean that the column has names or keys.
	const enoughToTell = 10_000
	if repeats := known + count - len(c.coder.levels()); count >= enoughToTell && repeats < count/100 && !c.reserved {
		c.coder.expect(c.valuesLeft())
		c.reserved = true
	}
	return c.picked, nil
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
