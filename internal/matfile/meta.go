package matfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
)

// A meta is the file beside a matrix's that gives its shape and type.
type meta struct {
	NumCols   int     `json:"numCols"`
	NumRows   int     `json:"numRows"`
	ValueType string  `json:"valueType,omitempty"`
	Schema    []field `json:"schema,omitempty"`

	// Escaped says that strings which look like formulas have an apostrophe added.
	Escaped bool `json:"formulasEscaped,omitempty"`

	verbatim bool // The table is a frame with strings, and is read as a matrix of strings is.
}

// isVerbatim reports whether every line is a row, and cells are not trimmed. It accepts a nil m.
func (m *meta) isVerbatim() bool { return m != nil && (m.ValueType == textType || m.verbatim) }

const (
	metaSuffix = ".meta"
	textType   = "str"
)

func (m *meta) shape() Shape { return Shape{Rows: m.NumRows, Cols: m.NumCols} }

// cellType returns 0 if m names no type.
func (m *meta) cellType() Type {
	if m.ValueType == textType {
		return Int64
	}
	return typeInMeta(m.ValueType)
}

// typeInMeta returns the numeric type that a .meta file calls by a name, or 0.
func typeInMeta(name string) Type {
	return findType(func(info *typeInfo) bool { return info.metaName == name })
}

// readMeta returns the .meta file of a matrix, or nil if there is none.
func readMeta(path string) (*meta, error) {
	m, err := parseMeta(path)
	switch {
	case m == nil:
		return nil, err
	case m.Schema != nil && m.ValueType == "":
		return m.withSchemaType()
	default:
		m.Schema = nil // With a valueType it is a matrix, whatever else it says.
		return m, nil
	}
}

// parseMeta returns nil if the file has no .meta file. It does not check the schema.
func parseMeta(path string) (*meta, error) {
	const largest = 64 << 20
	file, err := os.Open(path + metaSuffix)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, bad("its .meta file: %w", withoutPath(err))
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(decoded(file), largest))
	m := &meta{NumRows: -1, NumCols: -1}
	if err == nil {
		err = json.Unmarshal(bytes.TrimSpace(text), m)
	}
	switch {
	case err != nil:
		return nil, bad("its .meta file is not understood: %v", withoutPath(err))
	case min(m.NumRows, m.NumCols) < 0:
		return nil, bad("its .meta file must give numRows and numCols, and neither may be negative")
	case m.ValueType != "" && m.cellType() == 0:
		return nil, bad("its .meta file has the unknown valueType %q", m.ValueType)
	default:
		return m, nil
	}
}

// DeclaredType returns the valueType in a file's .meta file, or "" if there is
// none, it cannot be read, or the format has no use for it.
func DeclaredType(path string) string {
	if f, _, _ := formatOf(path); f.describesItself() {
		return ""
	}
	if m, _ := readMeta(path); m != nil {
		return m.ValueType
	}
	return ""
}
