package matfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const (
	numpyMagic         = "\x93NUMPY"
	longestNumpyHeader = 1 << 20
	mostDims           = 64 // as in NumPy
)

// A numpyHeader starts a .npy file, which may be a member of a .npz file.
type numpyHeader struct {
	descr     string // the type of a cell, such as "<f4"
	dims      []int
	byColumns bool
	size      int64 // in bytes, so the cells start here
}

func readNumpy(r *reader) error {
	h, err := readNumpyHeader(r.input, longestNumpyHeader)
	if err != nil {
		return err
	}
	return r.readNumpyCells(h, layout{source: r.input, end: r.size})
}

func listNumpy(in *input) ([]ArrayInfo, error) {
	h, err := readNumpyHeader(in, longestNumpyHeader)
	if err != nil {
		return nil, err
	}
	return []ArrayInfo{h.info("")}, nil
}

// readNumpyCells completes a layout, of which only the source is described, and reads it.
func (r *reader) readNumpyCells(h numpyHeader, l layout) error {
	stored, known := h.storedType()
	if !known {
		return bad("the dtype %.40q is not supported; only booleans, integers and real floats are", h.descr)
	}
	shape, err := shapeOf(h.dims)
	if err != nil {
		return err
	}
	l.storedType = stored
	l.offset = h.size
	l.bigEndian = h.descr[0] == '>'
	l.byColumns = h.byColumns
	if len(h.dims) > 1 {
		l.columnDims = h.dims[1:]
	}
	return r.readCells(l, shape)
}

func (h numpyHeader) storedType() (_ storedType, known bool) {
	code := strings.TrimLeft(h.descr, "<>|=")
	return findStored(func(s storedType) bool { return code != "" && s.numpyName == code })
}

func (h numpyHeader) info(name string) ArrayInfo {
	info := ArrayInfo{Name: name, Dims: h.dims, Type: h.descr}
	if stored, known := h.storedType(); known {
		info.Type = stored.name
	}
	return info
}

// readNumpyHeader reads its source in order, and no further than the header.
func readNumpyHeader(source io.ReaderAt, longest int) (numpyHeader, error) {
	var start [len(numpyMagic) + 2]byte
	err := readAllAt(source, start[:], 0)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return numpyHeader{}, err
	}
	if !strings.HasPrefix(string(start[:]), numpyMagic) {
		return numpyHeader{}, bad("it is not a NumPy file: it does not start with %q", numpyMagic)
	}
	version := start[len(numpyMagic)]
	var field [4]byte // The length of the text has only two bytes in version 1.
	width := len(field)
	if version == 1 {
		width = 2
	}
	if err := readAllAt(source, field[:width], int64(len(start))); err != nil {
		return numpyHeader{}, err
	}
	length := int(binary.LittleEndian.Uint32(field[:]))
	if version < 1 || version > 3 || length > longest {
		return numpyHeader{}, bad("a header of version %d and %d bytes is not supported", version, length)
	}
	text := make([]byte, length)
	if err := readAllAt(source, text, int64(len(start)+width)); err != nil {
		return numpyHeader{}, err
	}
	h, err := parseNumpyHeader(string(text))
	h.size = int64(len(start) + width + length)
	return h, err
}

// parseNumpyHeader takes the text of a Python dictionary.
func parseNumpyHeader(text string) (h numpyHeader, err error) {
	field := func(name, pattern string) string {
		match := regexp.MustCompile(`['"]` + name + `['"]\s*:\s*` + pattern).FindStringSubmatch(text)
		if match == nil {
			err = bad("its header has no %s of a plain array: %.200q", name, strings.TrimSpace(text))
			return ""
		}
		return match[1]
	}
	descr := field("descr", `(\[|['"][^'"]+)`)
	order := field("fortran_order", `(True|False)`)
	sizes := field("shape", `\(([^)]*)\)`)
	if err != nil {
		return h, err
	}
	h.descr = strings.TrimLeft(descr, `'"`)
	if descr == "[" { // A list of fields follows.
		h.descr = "structured"
	}
	h.byColumns = order == "True"
	for word := range strings.FieldsSeq(strings.NewReplacer(",", " ", "L", "").Replace(sizes)) {
		size, err := strconv.Atoi(word)
		if err != nil || size < 0 || len(h.dims) == mostDims {
			return h, bad("its shape (%.80s) is not one that a matrix can have", sizes)
		}
		h.dims = append(h.dims, size)
	}
	return h, nil
}

func writeNumpy(w *writer) error {
	const prefix, alignment = 10, 64
	if w.Type == BFloat16 { // NumPy has no such type.
		w.Entry = w.widened()
	}
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%d, %d), }", w.Type.info().numpyName, w.Rows, w.Cols)
	text += strings.Repeat(" ", alignment-1-(prefix+len(text))%alignment) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(numpyMagic+"\x01\x00"), uint16(len(text)))
	return w.writeCells(append(header, text...))
}
