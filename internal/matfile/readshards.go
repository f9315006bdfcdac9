package matfile

import (
	"errors"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/textset"
)

// This file has each rank build only its own rows of a file's matrix.

// A band is the rows of a matrix from top on. It may have none, and then no memory.
type band struct {
	Grid
	top int
}

// rowsToKeep returns the rows that this process builds, of a matrix that has so many.
func (h Host) rowsToKeep(rows int) rowRange {
	if h.Group == nil {
		return rowRange{0, rows}
	}
	return ownRows(h.Group, h.Group.Seat().EvenEnds(rows))
}

// affordRows is afford for the rows that this process builds.
func (h Host) affordRows(shape Shape, t Type) error {
	return h.afford(h.rowsToKeep(shape.Rows).rows()*shape.Cols, t.size())
}

// anyRank reports whether something holds for this process, or for one of the other ranks.
func (h Host) anyRank(holds bool) (bool, error) {
	if h.Group == nil {
		return holds, nil
	}
	all, err := everyones(h.Group, holds)
	return slices.Contains(all, true), err
}

// checkSameFile refuses a path that plainly leads the ranks to different files.
func (r *reader) checkSameFile() error {
	if r.host.Group == nil {
		return nil
	}
	type traits struct {
		Size      int64
		Shape     Shape
		ValueType string
	}
	mine := traits{Size: r.size}
	if r.meta != nil {
		mine.Shape, mine.ValueType = r.meta.shape(), r.meta.ValueType
	}
	all, err := everyones(r.host.Group, mine)
	if slices.ContainsFunc(all, func(other traits) bool { return other != mine }) {
		return errors.New("it or its .meta file differs between the ranks, which must share a file system")
	}
	return err
}

// buildRows builds the matrix, and calls fill once with the rows that this process keeps, even if there are none.
func (r *reader) buildRows(t Type, shape Shape, fill func(band) error) error {
	group := r.host.Group
	if group == nil || shape.cells() == 0 {
		return r.build(t, shape, func(g Grid) error { return fill(band{Grid: g}) })
	}
	shards := group.Seat().EvenEnds(shape.Rows)
	own := ownRows(group, shards)
	fillOwn := explained(func(g Grid) error { return fill(band{g, own.first}) })
	if own.rows() == 0 {
		group.Fail(fillOwn(Grid{Shape: Shape{0, shape.Cols}, Type: t}))
	}
	if err := group.Agree(); err != nil {
		return whoeverMet(ErrFormat, err)
	}
	r.filled = shape
	return whoeverMet(ErrFormat, r.host.BuildShards(t, shards, shape.Cols, fillOwn))
}

// standIns returns coders for this rank's rows alone, nil where the given ones are.
func (h Host) standIns(coders []*coder) []*coder {
	room := h.roomForTexts()
	fresh := make([]*coder, len(coders))
	for k, c := range coders {
		if c != nil {
			fresh[k] = &coder{texts: new(textset.Set), codeType: c.codeType, room: room}
		}
	}
	return fresh
}

// mergeCoders gives coders the texts that their stand-ins have met on all the ranks. Rank 0's come first, so
// the codes are those that one process would give.
func (h Host) mergeCoders(standIns, coders []*coder) error {
	mine := make([][][]byte, len(coders)) // As strings, they would have to be UTF-8 to travel.
	for k, c := range standIns {
		if c == nil {
			continue
		}
		for _, text := range c.texts.Texts() {
			mine[k] = append(mine[k], []byte(text))
		}
	}
	all, err := everyones(h.Group, mine)
	for _, columns := range all {
		for k, texts := range columns {
			for _, text := range texts {
				if _, err := coders[k].code(text); err != nil {
					return bad("%.40q %w", text, err)
				}
			}
		}
	}
	return err
}

// explained gives the errors of fill their final words, which it is too late for once they have travelled.
func explained(fill func(Grid) error) func(Grid) error {
	if fill == nil {
		return nil
	}
	return func(g Grid) error { return withoutPath(explainDamage(fill(g))) }
}
