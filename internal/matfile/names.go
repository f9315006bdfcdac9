package matfile

import "slices"

// readNames returns a name for each of the file's columns, or nil if they have none.
func (t *table) readNames() ([]string, error) {
	if t.header == 0 {
		return t.meta.labels(), nil
	}
	const bytesPerName = 32
	if err := t.host.afford(t.width, bytesPerName); err != nil {
		return nil, err
	}
	names, err := t.readHeader()
	if t.lacksFirstName {
		names = slices.Insert(names, 0, "")
	}
	missing := make([]string, max(t.width-len(names), 0))
	return append(names, missing...)[:t.width], err
}

func (t *table) readHeader() (names []string, err error) {
	if t.header == t.lastComment.line {
		for cell := range t.lastComment.cells(t.comma) {
			names = append(names, string(cell))
		}
		return names, nil
	}
	record, err := t.records(t.comma)
	if err != nil {
		return nil, err
	}
	for record.nextRecord() {
		if record.line == t.header {
			break
		}
	}
	var spaced []string
	if t.comma == aligned {
		spaced = splitSpaced(string(record.piece))
	}
	for len(names) <= t.width {
		cell, ok := record.nextCell()
		if !ok {
			break
		}
		names = append(names, string(cell))
	}
	if len(names) > t.width && len(spaced) == t.width { // The names have single spaces in them.
		names = spaced
	}
	return names, record.err()
}

// setLabels gives the reader the names and the levels of the matrix's n columns.
func (t *table) setLabels(n int) {
	if t.chosen == nil {
		t.names = t.allNames[:min(n, len(t.allNames))]
		return
	}
	if t.hasCodes() {
		t.levels = make([][]string, n)
	}
	for k, j := range t.chosen[:n] {
		if t.allNames != nil {
			t.names = append(t.names, t.allNames[j])
		}
		if c := t.coders[k]; c != nil {
			t.levels[k] = c.levels()
		}
	}
}
