package interp

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// This file has the bare matrices, with which a loop over single cells needs no
// expression, no array and no plan.

// isBare reports whether v is a 1x1 matrix that is kept as a known number.
func (v value) isBare() bool { return v.Kind == check.Matrix && v.ref == nil }

// dressed returns v, which it takes over, as a value that is not bare.
func (at cursor) dressed(v value) value {
	if v.isBare() {
		v = value{Type: v.Type, ref: at.in.store.lazy(kernels.Const(v.number()))}
		v.matrix().prompt = true
	}
	return v
}

// bared returns v, which it takes over, as a known number of the same type, if it is one
// cell that the host has. Otherwise it returns v.
func (at cursor) bared(v value) value {
	if m := v.matrix(); m != nil && m.array != nil && m.shape().Cells() == 1 {
		if cell, ok := at.cellOnHost(v, 0, 0); ok {
			v.release()
			return cell
		}
	}
	return v
}

// cellOnHost returns a cell of a numeric array as a known number of the same type as v,
// if it is at hand.
func (at cursor) cellOnHost(v value, row, col int) (value, bool) {
	m := v.matrix()
	if v.Value == check.Str || !at.in.atHand(m, row, col) {
		return value{}, false
	}
	return at.fetchCell(v, row, col), true
}

// fetchCell returns a cell of a numeric array as a known number of the same type as v.
func (at cursor) fetchCell(v value, row, col int) value {
	n, err := at.in.engine.Get(v.matrix().array, row, col)
	at.must(err)
	return value{Type: v.Type, bits: n.Bits()}
}

// atHand reports whether a cell of an array may be taken as a known number. It may if the
// host has it, unless a turn is being recorded.
func (in *Interpreter) atHand(m *matrix, row, col int) bool {
	return in.store.recording == nil && (m.onHost || in.hostHasAll(m) || in.hostHas(m, alloc.Whole(1, 1).Shift(row, col)))
}

// hostHasAll reports whether the host has all of an array, and remembers that.
func (in *Interpreter) hostHasAll(m *matrix) bool {
	m.onHost = m.onHost || in.hostHas(m, m.shape().Whole())
	return m.onHost
}

// hostHas reports whether some cells are on the host. Ranks must all decide alike, so they take it that they are.
func (in *Interpreter) hostHas(m *matrix, r alloc.Range) bool {
	if in.engine.World() != nil {
		return true
	}
	storage, r, err := m.array.Locate(r)
	return err == nil && storage.Missing(in.engine.Host(), r) == 0
}
