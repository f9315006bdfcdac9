package matfile

import "slices"

// A dialect is a separator, and how well the start of a table fits it.
type dialect struct {
	*sample
	width int // The number of cells in most rows.
	score int // The sum of the scores of those rows.
}

// separators is the characters that may part cells, unless the options give another.
const separators = ",;|\t "

// sniff chooses the separator under which most rows are numbers of one width.
func (t *table) sniff() (best dialect, err error) {
	others := slices.DeleteFunc([]byte{',', ';', '\t', '|', aligned}, func(comma byte) bool { return comma == t.comma })
	candidates := append([]byte{t.comma}, others...)
	if t.Table.Separator != 0 {
		candidates = []byte{byte(t.Table.Separator)}
	}
	for _, comma := range candidates {
		if best.width > 1 && best.score > 0 && !best.mayPartAt(comma) { // It would make each line one text.
			continue
		}
		s, err := t.sample(comma)
		if err != nil {
			return best, err
		}
		if d := judge(s, t.forFrame && comma != aligned); best.sample == nil || d.beats(best) {
			best = d
		}
		if best.width > 1 && best.score == bestScore*len(s.rows) {
			break
		}
	}
	return best, nil
}

func (d dialect) beats(other dialect) bool {
	if d.score != other.score {
		return d.score > other.score
	}
	if d.score == 0 && d.comma == aligned { // Spaces are common within texts.
		return false
	}
	// Under the wrong separator, rows with empty cells look like one column.
	return other.width == 1 && d.width > 1
}

// judge counts rows of nothing but texts only with textsCount.
func judge(s *sample, textsCount bool) dialect {
	d := dialect{sample: s}
	scores := map[int]int{}
	for i, row := range s.rows {
		mayBeTitle := i == 0 && len(s.rows) > 1 && row.numbers() < row.texts()
		if !mayBeTitle {
			scores[row.width] += row.score(textsCount)
		}
		// Until a row has scored, the latest is the least likely to be a title.
		if scores[row.width] > d.score || d.score == 0 {
			d.score, d.width = scores[row.width], row.width
		}
	}
	return d
}

const bestScore = 6

// score says how much a row looks like data that has been parted rightly.
func (row *sampledRow) score(textsCount bool) int {
	switch {
	case row.gapped:
		return 0
	case row.texts() == 0:
		return bestScore
	case row.numbers() == 0 && (!textsCount || row.width == 1):
		return 0
	case row.misparted:
		return 1
	case row.numbers() < row.texts():
		return 2
	default:
		return 3
	}
}
