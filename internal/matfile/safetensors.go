package matfile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// A .safetensors file is the length of its header, that header in JSON, and then the cells
// of its tensors, row-major and little-endian, with no gap between them.

const (
	tensorLengthSize    = 8
	longestTensorHeader = 100_000_000 // as in the format's own library
	tensorMetadataKey   = "__metadata__"
)

// A tensor is an array's part of the header.
type tensor struct {
	Type    string  `json:"dtype"`
	Dims    []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"` // Its start and its end, counted from the end of the header.
}

func (t tensor) storedType() (_ storedType, known bool) {
	return findStored(func(s storedType) bool { return s.safetensorsName == t.Type })
}

// A tensorHeader describes a file's tensors, in the order in which it names them.
type tensorHeader struct {
	tensors []tensor
	extents []extent
	size    int64 // in bytes, with its length
}

func readSafetensors(r *reader) error {
	h, err := readTensorHeader(r.input)
	if err != nil {
		return err
	}
	at, err := pickArray(namesOf(h.extents), r.Array)
	if err != nil {
		return err
	}
	t, e := h.tensors[at], h.extents[at]
	stored, known := t.storedType()
	if !known {
		return inArray(e.name, bad("the dtype %.40q is not supported; only booleans, integers and real floats of 16 bits or more are", t.Type))
	}
	shape, err := shapeOf(t.Dims)
	if err == nil {
		err = r.readCells(layout{storedType: stored, source: r.input, offset: h.size + e.start, end: h.size + e.end}, shape)
	}
	return inArray(e.name, err)
}

func listSafetensors(in *input) ([]ArrayInfo, error) {
	h, err := readTensorHeader(in)
	if err != nil {
		return nil, err
	}
	arrays := make([]ArrayInfo, len(h.tensors))
	for i, t := range h.tensors {
		arrays[i] = ArrayInfo{Name: h.extents[i].name, Dims: t.Dims, Type: t.Type}
		if stored, known := t.storedType(); known {
			arrays[i].Type = stored.name
		}
	}
	return arrays, nil
}

func readTensorHeader(in *input) (*tensorHeader, error) {
	var field [tensorLengthSize]byte
	if err := readAllAt(in, field[:], 0); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(field[:])
	if most := min(longestTensorHeader, in.size-tensorLengthSize); length > uint64(most) {
		return nil, bad("it is not a whole safetensors file: its header would have %d bytes, and can have %d at most", length, most)
	}
	h := &tensorHeader{size: tensorLengthSize + int64(length)}
	if err := h.parse(json.NewDecoder(io.NewSectionReader(in, tensorLengthSize, int64(length)))); err != nil {
		return nil, blameFile("its header is not the JSON of a safetensors file", err)
	}
	return h, h.check(in.size - h.size)
}

// parse takes one key at a time, since a map would lose their order and hide a repeated one.
func (h *tensorHeader) parse(d *json.Decoder) error {
	if first, err := d.Token(); err != nil || first != json.Delim('{') {
		return cmp.Or(err, bad("its header does not start with {"))
	}
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string) // The decoder allows no other key.
		if name == tensorMetadataKey {
			err = d.Decode(new(json.RawMessage))
		} else {
			err = h.parseTensor(d, name)
		}
		if err != nil {
			return err
		}
	}
	if _, err := d.Token(); err != nil {
		return err
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, bad("its header goes on after its last }"))
	}
	return nil
}

func (h *tensorHeader) parseTensor(d *json.Decoder, name string) error {
	var t tensor
	if err := d.Decode(&t); err != nil {
		return err
	}
	if t.Type == "" || t.Dims == nil || len(t.Offsets) != 2 {
		return inArray(name, bad("it must have a dtype, a shape and two data_offsets"))
	}
	if len(t.Dims) > mostDims {
		return inArray(name, bad("it has %d dimensions, and %d are the most", len(t.Dims), mostDims))
	}
	h.tensors = append(h.tensors, t)
	h.extents = append(h.extents, extent{name, t.Offsets[0], t.Offsets[1]})
	return nil
}

// check compares the header with the number of bytes that follow it. If it is wrong about
// one tensor, it cannot be trusted for any.
func (h *tensorHeader) check(following int64) error {
	if err := cmp.Or(checkDistinct(namesOf(h.extents)), checkExtents(h.extents, 0, following)); err != nil {
		return err
	}
	unclaimed := following
	for i, e := range h.extents {
		unclaimed -= e.end - e.start
		shape, err := shapeOf(h.tensors[i].Dims)
		if stored, known := h.tensors[i].storedType(); known && err == nil {
			err = layout{storedType: stored, offset: e.start, end: e.end}.checkSize(shape)
		}
		if err != nil {
			return inArray(e.name, err)
		}
	}
	if unclaimed > 0 {
		return bad("%d of its bytes belong to no array", unclaimed)
	}
	return nil
}

func writeSafetensors(ctx context.Context, out *os.File, entries []Entry) error {
	// The widest cells come first, so that each tensor is aligned for those who map the file.
	widestFirst := slices.Clone(entries)
	slices.SortStableFunc(widestFirst, func(a, b Entry) int { return b.Type.size() - a.Type.size() })
	header, err := encodeTensorHeader(widestFirst)
	if err != nil {
		return err
	}
	if _, err := out.Write(header); err != nil {
		return err
	}
	for _, e := range widestFirst {
		if err := e.writeTo(ctx, out, func(w *writer) error { return w.writeCells(nil) }); err != nil {
			return err
		}
	}
	return nil
}

func encodeTensorHeader(entries []Entry) ([]byte, error) {
	const alignment = 8
	tensors := map[string]tensor{}
	var start int64
	for _, e := range entries {
		if e.Name == tensorMetadataKey {
			return nil, bad("the format keeps the name %s for itself", tensorMetadataKey)
		}
		end := start + int64(e.cells()*e.Type.size())
		tensors[e.Name] = tensor{storedAs(e.Type).safetensorsName, []int{e.Rows, e.Cols}, []int64{start, end}}
		start = end
	}
	text, err := json.Marshal(tensors)
	if err != nil {
		return nil, err
	}
	length := intmath.RoundUp(len(text), alignment)
	if length > longestTensorHeader {
		return nil, bad("the header would have %d bytes, and the format allows %d", length, longestTensorHeader)
	}
	padding := bytes.Repeat([]byte(" "), length-len(text))
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(length)), text, padding), nil
}
