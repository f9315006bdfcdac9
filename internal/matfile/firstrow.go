package matfile

// weighFirstRow decides on a table that has no header of words. Its first row, at
// position first, may still be a header of numbers.
func (s *surveyor) weighFirstRow(first int) {
	row, rest := s.rows[first], s.rows[first+1:]
	if len(rest) == 0 || row.width != s.width {
		s.startWithoutHeader(first)
		return
	}
	years := namesYears(row) && !namesYears(rest[0])
	isIndexed := row.cell(0).kind == emptyCell && (s.isLabel[0] || startWithWholeNumbers(rest))
	switch {
	case isIndexed && (years || countsColumns(row) && row.numbers() == s.width-1): // So pandas saves an array.
	case isIndexed && !s.isLabel[0] && s.width > 1 && row.texts() == s.width-1: // And so columns of texts.
	case years && row.texts() > 0 && row.numbers() > 1:
		s.doubtHeader(row)
	default:
		if years || mayNumberColumns(row, rest) || isDressedAlone(row, rest[0]) {
			s.doubt("line %d is read as data, but may be a header; say which with the option header", row.line)
		}
		s.startWithoutHeader(first)
		return
	}
	s.setHeader(row, rest)
	s.startAfter(row, rest)
}

// numberCells returns the cells of the row that are numbers.
func (row *sampledRow) numberCells() (cells []sampledCell) {
	for _, cell := range row.cells {
		if cell.isNumber() {
			cells = append(cells, cell)
		}
	}
	return cells
}

// countsColumns reports whether the numbers of a row are 0, 1, 2 and so on.
func countsColumns(row sampledRow) bool {
	cells := row.numberCells()
	for j, cell := range cells {
		if cell.whole != j {
			return false
		}
	}
	return len(cells) > 0
}

// mayNumberColumns reports whether a row may be the names that pandas gives to columns.
// A lone 0 is too common for that, unless the next row is of another sort.
func mayNumberColumns(row sampledRow, rest []sampledRow) bool {
	if !countsColumns(row) {
		return false
	}
	return row.numbers() > 1 || row.width == 1 && rest[0].cell(0).fraction
}

// namesYears reports whether the numbers of a row are years, which rise or fall throughout.
func namesYears(row sampledRow) bool {
	const earliest, latest = 1800, 2200
	cells := row.numberCells()
	rising, falling := true, true
	for j, cell := range cells {
		if cell.whole < earliest || cell.whole > latest {
			return false
		}
		if j > 0 {
			rising = rising && cell.whole > cells[j-1].whole
			falling = falling && cell.whole < cells[j-1].whole
		}
	}
	// One year alone is as likely a measurement, unless a name stands beside it.
	return (rising || falling) && len(cells)+row.texts() > 1 && len(cells) > 0
}

// isDressedAlone reports whether a row is like 25%,50%,75% above plain numbers.
func isDressedAlone(row, next sampledRow) bool {
	return row.counts[dressedCell] > 0 && row.counts[plainCell] == 0 && next.counts[dressedCell] == 0
}
