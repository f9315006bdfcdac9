package matfile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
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

// daphneTypes returns the op.Type of each type code.
func daphneTypes() []op.Type {
	return []op.Type{op.Int8, op.Int32, op.Int64, op.Uint8, op.Uint32, op.Uint64, op.Float32, op.Float64}
}

func readDaphne(r *reader) (*kernels.Array, error) {
	var h daphneHeader
	raw := make([]byte, binary.Size(h))
	if err := r.readAll(raw[:min(len(raw), int(r.size))], 0); err != nil {
		return nil, err
	}
	if _, err := binary.Decode(raw, binary.LittleEndian, &h); err != nil {
		return nil, err
	}
	switch {
	case h.Version != 1 || int(h.Type) >= len(daphneTypes()) && h.Kind == 1:
		return nil, bad("it is not a DAPHNE file of version 1")
	case h.Kind != 1 || h.BlockKind > 1:
		return nil, bad("it holds a sparse matrix or a frame, which are not supported")
	case r.size < int64(len(raw)-1):
		return nil, bad("the file is cut short")
	case h.Row0 != 0 || h.Col0 != 0 || h.Rows != uint64(h.BlockRows) || h.Cols != uint64(h.BlockCols) || h.BlockKind == 1 && h.BlockType != h.Type:
		return nil, bad("its block is not the whole matrix, in the matrix's type")
	}
	t, shape := daphneTypes()[h.Type], kernels.Shape{Rows: int(h.Rows), Cols: int(h.Cols)}
	l := layout{offset: int64(len(raw)), typ: t, size: t.Size()}
	if h.BlockKind == 0 && r.size >= l.offset {
		return nil, bad("its block is empty, but more follows")
	} else if h.BlockKind == 0 {
		return r.asMetaSays(kernels.NewArray(t, shape))
	}
	if err := l.check(r, shape); err != nil {
		return nil, err
	}
	return r.asMetaSays(r.build(t, shape, func(g kernels.Grid) error { return l.fill(r, g) }))
}

func writeDaphne(w *writer) error {
	if max(w.Rows, w.Cols) > math.MaxUint32 {
		return bad("a %v matrix has too many rows or columns for this format", w.Shape)
	}
	code := uint8(slices.Index(daphneTypes(), w.Type))
	header, err := binary.Append(nil, binary.LittleEndian, daphneHeader{1, 1, uint64(w.Rows), uint64(w.Cols), code, 0, 0, uint32(w.Rows), uint32(w.Cols), 1, code})
	if err != nil {
		return err
	}
	return w.rows(header)
}
