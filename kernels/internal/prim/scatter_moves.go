package prim

import (
	"math"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/prefetch"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the inner loops of a scatter on the host.

// A move is the numbers of a row to write and of a row to read.
type move struct{ to, from int64 }

func asMoves(words []int64) []move {
	return unsafe.Slice((*move)(unsafe.Pointer(&words[0])), len(words)/2)
}

// A mover makes moves, in order, between rows of the given number of cells.
type mover func(dst, src simd.Operand, cols int, moves []move)

// movers are those for one type of cells.
type movers struct {
	copy, add mover

	// Long sums are kept in the wide type, to which addWide adds. Only a type that is
	// not its own wide type has the conversions.
	wide                   op.Type
	addWide, widen, narrow mover
}

// vectorCols is the number of columns from which a vector routine repays a call for each row.
const vectorCols = 16

func moversOf(level isa.Level, t op.Type, cols int) (m movers) {
	switch t {
	case op.Int8, op.Uint8: // a sign changes no bit of a sum
		m = plainMovers[uint8](t)
	case op.Int32, op.Uint32:
		m = plainMovers[uint32](t)
	case op.Int64, op.Uint64:
		m = plainMovers[uint64](t)
	case op.Float64:
		m = plainMovers[float64](t)
	case op.Float32:
		m = plainMovers[float32](op.Float64)
		m.addWide = addMoves[float64, float32]
		m.widen = copyMoves[float64, float32]
		m.narrow = copyMoves[float32, float64]
	case op.Float16, op.BFloat16: // which are only ever put
		m = movers{copy: copyMoves[uint16, uint16], wide: t}
	default:
		panic("no scatter of " + t.String())
	}
	if cols < vectorCols {
		return m
	}
	m.copy = vectorMover(t, simd.Copy(level, t, 0))
	if t.IsFloat() && op.Add.Takes(t) {
		m.add = vectorMover(t, simd.Map(level, op.Add, t, 0))
	}
	if m.wide == t {
		m.addWide = m.add
	} else {
		m.widen = vectorMover(m.wide, simd.Cast(level, m.wide, t))
		m.narrow = vectorMover(t, simd.Cast(level, t, m.wide))
	}
	return m
}

func plainMovers[T op.Number](wide op.Type) movers {
	return movers{copy: copyMoves[T, T], add: addMoves[T, T], wide: wide, addWide: addMoves[T, T]}
}

// vectorMover calls f for each move, with A as the row to read and B as the row to write, whose cells are of type t.
func vectorMover(t op.Type, f simd.Func) mover {
	return func(dst, src simd.Operand, cols int, moves []move) {
		if len(moves) == 0 {
			return
		}
		c := &simd.Call{Rows: 1, Cols: cols}
		for i, m := range moves {
			if later := i + prefetch.RowLead; later < len(moves) {
				prefetch.Row(dst.At(int(moves[later].to), 0).Ptr, cols*t.Size())
			}
			c.Dst = dst.At(int(m.to), 0)
			c.A = src.At(int(m.from), 0)
			c.B = c.Dst
			f(c)
		}
	}
}

func firstCell[T any](o simd.Operand, row int64) *T { return (*T)(o.At(int(row), 0).Ptr) }

func addMoves[To, From op.Number](dst, src simd.Operand, cols int, moves []move) {
	if cols == 1 {
		for _, m := range moves {
			*firstCell[To](dst, m.to) += To(*firstCell[From](src, m.from))
		}
		return
	}
	for _, m := range moves {
		to := unsafe.Slice(firstCell[To](dst, m.to), cols)
		for j, x := range unsafe.Slice(firstCell[From](src, m.from), cols) {
			to[j] += To(x)
		}
	}
}

func copyMoves[To, From op.Number | uint16](dst, src simd.Operand, cols int, moves []move) {
	if cols == 1 {
		for _, m := range moves {
			*firstCell[To](dst, m.to) = To(*firstCell[From](src, m.from))
		}
		return
	}
	for _, m := range moves {
		to := unsafe.Slice(firstCell[To](dst, m.to), cols)
		for j, x := range unsafe.Slice(firstCell[From](src, m.from), cols) {
			to[j] = To(x)
		}
	}
}

// A positionReader returns as many cells of a column as the room has, from the row first
// on. It uses the room unless they can be read where they lie. NaN gives [nanPosition].
type positionReader func(first int, room []int64) []int64

func positionsIn(level isa.Level, column array.Grid) positionReader {
	if column.Type == op.Int64 && column.Dense() {
		all := op.Cells[int64](column.Bytes)
		return func(first int, room []int64) []int64 { return all[first:][:len(room)] }
	}
	cast, sum := simd.Cast(level, op.Int64, column.Type), simd.ReduceRows(level, op.Add, column.Type)
	return func(first int, room []int64) []int64 {
		to := array.GridOf(room, array.Column(len(room)))
		c := &simd.Call{Dst: rowsOf(to), A: rowsOf(column).At(first, 0), Rows: len(room), Cols: 1}
		if column.Dense() {
			c.Rows, c.Cols = 1, len(room)
		}
		cast(c)
		switch column.Type {
		case op.Float32:
			markNaNs[float32](room, c, sum)
		case op.Float64:
			markNaNs[float64](room, c, sum)
		}
		return room
	}
}

// markNaNs mends the positions that a call has cast from floats. If those lie in one
// row, their sum is a quick way to rule out NaN.
func markNaNs[T float32 | float64](positions []int64, cast *simd.Call, sum simd.Func) {
	step := cast.A.Stride
	if cast.Rows == 1 {
		total := new(T)
		cast.Dst = operandAt(total)
		sum(cast)
		if !math.IsNaN(float64(*total)) {
			return
		}
		step = op.TypeOf[T]().Size()
	}
	for i := range positions {
		if math.IsNaN(float64(*(*T)(unsafe.Add(cast.A.Ptr, i*step)))) {
			positions[i] = nanPosition
		}
	}
}
