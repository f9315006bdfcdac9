package matfile

import (
	"encoding/binary"
	"math"
)

// A daphneHeader starts a .dbdf file. That of an empty block has no BlockType.
type daphneHeader struct {
	Version, Kind        uint8
	Rows, Cols           uint64
	Type                 uint8
	Row0, Col0           uint64
	BlockRows, BlockCols uint32
	BlockKind, BlockType uint8
}

// The kinds of a .dbdf file and of its block that we read.
const (
	daphneEmpty = 0
	daphneDense = 1
)

func readDaphne(r *reader) error {
	var h daphneHeader
	raw := make([]byte, binary.Size(h))
	if err := r.readAll(raw[:min(len(raw), int(r.size))], 0); err != nil {
		return err
	}
	if _, err := binary.Decode(raw, binary.LittleEndian, &h); err != nil {
		return err
	}
	t := findType(func(info *typeInfo) bool { return info.daphneCode == h.Type })
	switch {
	case h.Version != 1 || t == 0 && h.Kind == daphneDense:
		return bad("it is not a DAPHNE file of version 1")
	case h.Kind != daphneDense || h.BlockKind != daphneEmpty && h.BlockKind != daphneDense:
		return bad("it holds a sparse matrix or a frame, which are not supported")
	case r.size < int64(len(raw)-1):
		return bad("the file is cut short")
	case !h.blockIsWhole():
		return bad("its block is not the whole matrix, in the matrix's type")
	}
	shape := Shape{int(h.Rows), int(h.Cols)}
	if h.BlockKind == daphneDense {
		return r.readCells(r.plainLayout(t, int64(len(raw))), shape)
	}
	if r.size >= int64(len(raw)) {
		return bad("its block is empty, but more follows")
	}
	t, err := r.typeAsDeclared(t)
	if err != nil {
		return err
	}
	return r.build(t, shape, nil)
}

func (h daphneHeader) blockIsWhole() bool {
	sameCells := h.Row0 == 0 && h.Col0 == 0 && h.Rows == uint64(h.BlockRows) && h.Cols == uint64(h.BlockCols)
	return sameCells && (h.BlockKind == daphneEmpty || h.BlockType == h.Type)
}

func writeDaphne(w *writer) error {
	if max(w.Rows, w.Cols) > math.MaxUint32 {
		return bad("a %v matrix has too many rows or columns for this format", w.Shape)
	}
	w.Entry = w.widened()
	code := w.Type.info().daphneCode
	header, err := binary.Append(nil, binary.LittleEndian, daphneHeader{
		Version: 1, Kind: daphneDense, Rows: uint64(w.Rows), Cols: uint64(w.Cols), Type: code,
		BlockRows: uint32(w.Rows), BlockCols: uint32(w.Cols), BlockKind: daphneDense, BlockType: code,
	})
	if err != nil {
		return err
	}
	return w.writeCells(header)
}
