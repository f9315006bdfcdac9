package matfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

const numpyMagic = "\x93NUMPY"

// numpyTypes returns NumPy's code for each op.Type.
func numpyTypes() []string { return []string{"", "i1", "u1", "i4", "u4", "i8", "u8", "f4", "f8"} }

func readNumpy(r *reader) (*kernels.Array, error) {
	header, offset, err := r.numpyHeader()
	if err != nil {
		return nil, err
	}
	field := func(name, pattern string) string {
		match := regexp.MustCompile(`['"]` + name + `['"]\s*:\s*` + pattern).FindStringSubmatch(header)
		if match == nil {
			err = bad("its header has no %s of a plain array: %.200q", name, strings.TrimSpace(header))
			return ""
		}
		return match[1]
	}
	descr, order, sizes := field("descr", `['"]([^'"]+)`), field("fortran_order", `(True|False)`), field("shape", `\(([^)]*)\)`)
	if err != nil {
		return nil, err
	}
	l, err := numpyLayout(descr, offset)
	if err != nil {
		return nil, err
	}
	shape, err := numpyShape(sizes)
	if err != nil {
		return nil, err
	}
	if err := l.check(r, shape); err != nil {
		return nil, err
	}
	return r.asMetaSays(r.build(l.typ, shape, func(g kernels.Grid) error {
		if order == "False" || min(shape.Rows, shape.Cols) <= 1 {
			return l.fill(r, g)
		}
		return l.fillByColumns(r, g)
	}))
}

// fillByColumns reads a few columns at a time, and writes them row by row.
func (l layout) fillByColumns(r *reader, g kernels.Grid) error {
	size, width := l.typ.Size(), min(max(chunk/g.Rows, 8), (g.Cols+1)/2)
	buffer := make([]byte, width*g.Rows*size)
	for j0 := 0; j0 < g.Cols; j0 += width {
		columns := kernels.Grid{Shape: kernels.Shape{Rows: min(width, g.Cols-j0), Cols: g.Rows}, Type: l.typ, Bytes: buffer, Pitch: g.Rows * size}
		if err := l.fill(r, columns); err != nil {
			return err
		}
		for i := range g.Rows {
			for j := range columns.Rows {
				g.Set(i, j0+j, columns.At(j, i))
			}
		}
		l.offset += int64(columns.Cells() * l.size)
	}
	return nil
}

func (r *reader) numpyHeader() (header string, end int64, err error) {
	var start [12]byte
	if err := r.readAll(start[:], 0); string(start[:6]) != numpyMagic && r.Context.Err() == nil {
		return "", 0, bad("it is not a NumPy file: it does not start with %q", numpyMagic)
	} else if err != nil {
		return "", 0, err
	}
	offset, size := int64(10), int64(binary.LittleEndian.Uint16(start[8:]))
	if start[6] > 1 {
		offset, size = 12, int64(binary.LittleEndian.Uint32(start[8:]))
	}
	if start[6] < 1 || start[6] > 3 || size > chunk {
		return "", 0, bad("a header of version %d and %d bytes is not supported", start[6], size)
	}
	text := make([]byte, size)
	err = r.readAll(text, offset)
	return string(text), offset + size, err
}

func numpyLayout(descr string, offset int64) (layout, error) {
	l, code := layout{offset: offset, size: 2, bigEndian: descr[0] == '>'}, strings.TrimLeft(descr, "<>|=")
	switch code {
	case "i2":
		l.typ, l.widen = op.Int32, func(cell uint16) op.Scalar { return op.Of(int32(int16(cell))) }
	case "u2":
		l.typ, l.widen = op.Uint32, func(cell uint16) op.Scalar { return op.Of(uint32(cell)) }
	case "f2":
		l.typ, l.widen = op.Float32, half
	case "b1":
		l.typ, l.size = op.Uint8, 1
	}
	for t, name := range numpyTypes()[1:] {
		if name == code {
			l.typ, l.size = op.Type(t+1), op.Type(t+1).Size()
		}
	}
	if l.typ == 0 {
		return l, bad("the dtype %.40q is not supported; only booleans, integers and real floats are", descr)
	}
	return l, nil
}

// half decodes an IEEE 754 binary16.
func half(cell uint16) op.Scalar {
	exponent, fraction := int(cell>>10&31), float64(cell&1023)
	x := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		x = math.Inf(1)
	case exponent == 31:
		x = math.NaN()
	}
	return op.Of(math.Copysign(x, 0.5-float64(cell>>15)))
}

func numpyShape(text string) (kernels.Shape, error) {
	sizes, words := [2]int{1, 1}, strings.Fields(strings.NewReplacer(",", " ", "L", "").Replace(text))
	if len(words) > 2 {
		return kernels.Shape{}, bad("its shape (%.80s) has %d dimensions, and a matrix has at most 2", text, len(words))
	}
	for i, word := range words {
		var err error
		if sizes[i], err = strconv.Atoi(word); err != nil || sizes[i] < 0 {
			return kernels.Shape{}, bad("its shape (%.80s) is not one that a matrix can have", text)
		}
	}
	return kernels.Shape{Rows: sizes[0], Cols: sizes[1]}, nil
}

func writeNumpy(w *writer) error {
	const prefix, alignment = 10, 64
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%d, %d), }", numpyTypes()[w.Type], w.Rows, w.Cols)
	text += strings.Repeat(" ", alignment-1-(prefix+len(text))%alignment) + "\n"
	return w.rows(append(binary.LittleEndian.AppendUint16([]byte(numpyMagic+"\x01\x00"), uint16(len(text))), text...))
}
