package matfile

// A field is one column in the schema of a .meta file.
type field struct {
	Label     string `json:"label"`
	ValueType string `json:"valueType"`
}

// withSchemaType checks m's schema, and gives m the type of a matrix of its numeric
// columns. That does not depend on which are chosen, since scripts are checked on it.
func (m *meta) withSchemaType() (*meta, error) {
	if err := m.checkFields(); err != nil {
		return nil, err
	}
	var common Type
	for _, f := range m.Schema {
		t := typeInMeta(f.ValueType)
		switch {
		case f.ValueType == textType:
		case common == 0 || common == t:
			common = t
		case fitsInt64(common) && fitsInt64(t):
			common = Int64
		default:
			common = Float64
		}
	}
	m.ValueType = common.info().metaName
	return m, nil
}

// checkFields requires a field of a known type for each column.
func (m *meta) checkFields() error {
	if len(m.Schema) != m.NumCols {
		return bad("its .meta file says %d columns, but has %d in its schema", m.NumCols, len(m.Schema))
	}
	for j, f := range m.Schema {
		if name := m.typeOfColumn(j); name != textType && typeInMeta(name) == 0 {
			return bad("its .meta file has the unknown valueType %q for the column %v", name, Named(f.Label))
		}
	}
	return nil
}

// typeOfColumn returns the valueType of a column, which is that of the whole file unless
// the schema has its own. It is "" if there is neither, or m is nil.
func (m *meta) typeOfColumn(j int) string {
	switch {
	case m == nil:
		return ""
	case j < len(m.Schema) && m.Schema[j].ValueType != "":
		return m.Schema[j].ValueType
	default:
		return m.ValueType
	}
}

func fitsInt64(t Type) bool { return !t.info().isFloat() && t != Uint64 }

// labels returns the names of the columns in the schema. It is nil if there is none, or m is nil.
func (m *meta) labels() (names []string) {
	if m == nil {
		return nil
	}
	for _, f := range m.Schema {
		names = append(names, f.Label)
	}
	return names
}

// checkSchema refuses to read a column of strings as numbers.
func (r *reader) checkSchema(isReadAsNumbers []bool) error {
	for j, f := range r.meta.Schema {
		if f.ValueType == textType && isReadAsNumbers[j] {
			return bad("its .meta file says that the column %v holds strings; to leave it out, name it in the option without", Named(f.Label))
		}
	}
	return nil
}
