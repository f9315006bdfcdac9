package matfile

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/textset"
)

// This file has each rank read only its own rows of a frame.

// forShard returns a reader for this rank's rows. Its columns are not the caller's, and its strings have
// numbers of their own, until [frameReader.joinStrings].
func (r frameReader) forShard() frameReader {
	own := *r.reader
	own.Intern = new(textset.Set)
	newColumn := func(t Type, rows int) (Grid, error) {
		if err := r.host.afford(rows, t.size()); err != nil {
			return Grid{}, err
		}
		return Grid{Shape{rows, 1}, t, make([]byte, rows*t.size()), t.size()}, nil
	}
	return frameReader{&own, newColumn}
}

// joinStrings gives the strings that the shard's reader has read the numbers that they have on all the ranks.
func (r frameReader) joinStrings(shard frameReader, frame Frame) error {
	common := r.newCoder(r.host.roomForTexts(), true)
	if err := r.host.mergeCoders([]*coder{{texts: shard.Intern}}, []*coder{common}); err != nil {
		return err
	}
	var numbers []int64
	for _, text := range shard.Intern.Texts() {
		numbers = append(numbers, int64(r.Intern.Number(text)))
	}
	for _, column := range frame.Columns {
		if !column.IsText {
			continue
		}
		cells := cellsOf[int64](column.Bytes)
		for i, own := range cells {
			cells[i] = numbers[own]
		}
	}
	return nil
}

// parseOwnRows is parseColumns for a table that is split. Each guess ends as if it had seen all the rows.
func (t *frameTable) parseOwnRows(height int) error {
	if err := t.parseRows(height); err != nil {
		return err
	}
	if err := t.joinParts(); err != nil {
		return err
	}
	type findings struct{ NeedsFloats, HasNumbers bool }
	mine := make([]findings, len(t.guesses))
	for k, g := range t.guesses {
		if g != nil {
			mine[k] = findings{g.needsFloats(height), g.hasNumbers}
		}
	}
	all, err := everyones(t.host.Group, mine)
	if err != nil {
		return err
	}
	for k, g := range t.guesses {
		if g == nil {
			continue
		}
		g.hasNumbers = slices.ContainsFunc(all, func(other []findings) bool { return other[k].HasNumbers })
		if !g.isFloat && slices.ContainsFunc(all, func(other []findings) bool { return other[k].NeedsFloats }) {
			g.widen(height)
		}
		if g.text.err != nil || g.altered.err != nil || g.isFloat && g.long.err != nil {
			return errIrregular
		}
	}
	return nil
}
