package matfile

import (
	"errors"
	"io"
	"slices"
)

// This file has each rank read only its own lines of a table.
//
// A line's meaning can depend on all the lines before it, and a message must give its number. So the
// ranks only attempt this, and any of them gives up at the first thing that is irregular, be it an
// error, a cause for a warning or a line break between quotes. Then each goes through the whole text.

var errIrregular = errors.New("the table cannot be read in parts")

// A textPart is whole lines of a file that is neither compressed nor UTF-16.
type textPart struct {
	start, end  int64
	linesBefore int // After the first part, it is only large enough to pass over the headings.
}

// A split is how the ranks share a table.
type split struct {
	shards []int
	part   textPart // The lines of this rank's shard.
}

// attemptInParts reports whether read has succeeded on all the ranks, each with a table that takes only its own lines.
func (r *reader) attemptInParts(read func(*table) error) bool {
	group := r.host.Group
	isEmpty := r.meta != nil && r.meta.shape().cells() == 0
	if group == nil || group.Seat().Ranks == 1 || isEmpty || r.isText() || r.Table.KeepEmptyRows {
		return false
	}
	warn := r.Warn
	defer func() { r.Warn = warn }()
	r.Warn = nil // So each disagreement with the .meta file is an error.
	t := newTable(r)
	t.split = new(split)
	return group.Conclude(read(t)) == nil
}

// splitRows returns the number of rows, and gives each rank an equal share of them.
func (t *table) splitRows() (rows int, err error) {
	group := t.host.Group
	counted, err := t.equalBytes()
	if err != nil {
		return 0, err
	}
	if err := t.eachRow(counted, func(int64) { rows++ }); err != nil {
		return 0, err
	}
	ends, err := group.Ends(rows)
	if err != nil {
		return 0, err
	}
	seat := group.Seat()
	rows = ends[seat.Ranks]
	if rows < seat.Ranks || t.meta != nil && (rows != t.meta.NumRows || t.start == 0 && !t.meta.isVerbatim()) {
		return 0, errIrregular
	}
	t.split.shards = seat.EvenEnds(rows)

	// The first shard starts with the text. Each other start is found by the rank that has counted its row.
	var starts []uint64
	if seat.Rank == 0 {
		starts = append(starts, uint64(counted.start))
	}
	row := ends[seat.Rank]
	next, _ := slices.BinarySearch(t.split.shards, max(row, 1))
	err = t.eachRow(counted, func(offset int64) {
		if row == t.split.shards[next] {
			starts = append(starts, uint64(offset))
			next++
		}
		row++
	})
	if err != nil {
		return 0, err
	}
	t.split.part, err = t.agreeOnParts(starts)
	return rows, err
}

// equalBytes returns this rank's part, of parts that have about the same length.
func (t *table) equalBytes() (textPart, error) {
	first, isPlain := t.plainTextStart()
	if !isPlain {
		return textPart{}, errIrregular
	}
	seat := t.host.Group.Seat()
	if seat.Rank == 0 {
		return t.agreeOnParts([]uint64{uint64(first)})
	}
	// It starts after the line that the even cut falls into.
	cut := max(first, t.size*int64(seat.Rank)/int64(seat.Ranks))
	lines := t.linesOf(textPart{start: cut, end: t.size})
	lines.nextLine()
	lines.nextLine()
	if err := lines.err(); err != nil {
		return textPart{}, err
	}
	return t.agreeOnParts([]uint64{uint64(lines.offset)})
}

// agreeOnParts takes the starts of parts that this rank has found, and returns its own part.
func (t *table) agreeOnParts(found []uint64) (textPart, error) {
	starts, err := t.host.Group.Everyones(found...)
	if err != nil {
		return textPart{}, err
	}
	seat := t.host.Group.Seat()
	starts = append(starts, uint64(t.size))
	if len(starts) != seat.Ranks+1 || !slices.IsSorted(starts) { // The file has changed.
		return textPart{}, errIrregular
	}
	part := textPart{start: int64(starts[seat.Rank]), end: int64(starts[seat.Rank+1])}
	if seat.Rank > 0 {
		part.linesBefore = t.headings()
	}
	return part, nil
}

// headings returns the number of lines before the first that may be a row.
func (t *table) headings() int { return max(t.start-1, t.Table.SkipLines) }

// eachRow calls visit with the offset of each line of a part that is a row, if the table is regular.
func (t *table) eachRow(part textPart, visit func(offset int64)) error {
	lines := t.linesOf(part)
	nothing := t.nothing()
	for lines.nextLine() {
		if lines.number > t.headings() && (t.meta.isVerbatim() || !isComment(lines.piece) && !lines.consistsOf(nothing)) {
			visit(lines.offset)
		}
	}
	if lines.number < t.headings() { // The next part would take the rest of them for rows.
		return errIrregular
	}
	return lines.err()
}

func (in *input) linesOf(part textPart) *lines {
	length := part.end - part.start
	l := newLines(io.NewSectionReader(in, part.start, length), length)
	l.number, l.taken = part.linesBefore, part.start
	return l
}

// ownLines returns the lines that this process parses.
func (t *table) ownLines() (*lines, error) {
	if t.split == nil {
		return t.lines()
	}
	return t.linesOf(t.split.part), nil
}

// learnCodes gives the coders the texts of all the parts, for which it parses this rank's once more.
func (t *table) learnCodes(shape Shape) error {
	trial := *t
	trial.coders = t.host.standIns(t.coders)
	if err := trial.fill(band{Grid: Grid{Shape: shape}}, t.host.rowsToKeep(shape.Rows).rows()); err != nil {
		return err
	}
	return t.host.mergeCoders(trial.coders, t.coders)
}

// joinParts follows the parsing of this rank's rows. It leaves the table as if that had parsed them all.
func (t *table) joinParts() error {
	seat := t.host.Group.Seat()
	rows := t.split.shards[seat.Ranks]
	s := &t.suspects
	emptyBeforeData := s.emptyRows.count > 0 || s.lastEmpty.count > 0 && seat.Rank < seat.Ranks-1
	if t.usedRows < t.host.rowsToKeep(rows).rows() || emptyBeforeData || s.comments.count > 0 || s.totalLine > 0 || t.doubtsPoint() {
		return errIrregular
	}
	type findings struct {
		Mark  byte
		Cols  int
		Sound int // The number of first columns in which every row has a cell that fits.
	}
	mine := findings{t.numbers.mark, t.cols, t.shortest}
	if t.gap.err != nil {
		mine.Sound = min(mine.Sound, t.gap.col)
	}
	all, err := everyones(t.host.Group, mine)
	if err != nil {
		return err
	}
	for _, other := range all {
		if other.Mark != 0 && mine.Mark != 0 && other.Mark != mine.Mark || other.Cols > mine.Sound {
			return errIrregular
		}
		t.cols = max(t.cols, other.Cols)
	}
	t.usedRows = rows
	return nil
}
