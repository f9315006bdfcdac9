package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/gen/arm64"
)

// This file has the loads, the stores and the copies of arm64.

// loadInto reads a power of two of bytes into the start of d, and clears the rest.
func (v neon) loadInto(d value, from operand.Mem, bytes int) {
	switch {
	case bytes < 4:
		v.asm.emit(arm64.LoadShort(bytes, d, v.asm.whole(from)))
	case bytes < 16 && from.Scale == 1 && from.Disp == 0: // the one form that needs no addition
		v.asm.write(arm64.Writes, floatMove(bytes)+" (R{1})(R{2}), F{0}", d, from.Base, from.Index)
	default:
		v.asm.access(arm64.Writes, floatMove(bytes)+" %s, F{0}", d, from)
	}
}

func floatMove(bytes int) string { return map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}[bytes] }

func (v neon) loadLow(from operand.Mem, bytes int) value {
	d := v.fresh()
	v.loadInto(d, from, bytes)
	return d
}

// loadWhole is the load of a [layout.constant].
func (v neon) loadWhole(fromAndTo ...operand.Op) {
	v.loadInto(fromAndTo[1].(value), fromAndTo[0].(operand.Mem), v.bytes)
}

func (v neon) storeLow(to operand.Mem, a value, bytes int) {
	if bytes < 4 {
		v.asm.emit(arm64.StoreShort(bytes, a, v.asm.whole(to)))
	} else {
		v.asm.access(arm64.Reads, floatMove(bytes)+" F{0}, %s", a, to)
	}
}

// copy loads a constant of the present turn again, which leaves the arithmetic units alone.
func (v neon) copy(from operand.Op) value {
	if v.turn != nil {
		if i := slices.IndexFunc(v.turn.constants, func(k kept) bool { return k.value == from }); i >= 0 {
			from = v.turn.constants[i].from
		}
	}
	if at, ok := from.(operand.Mem); ok {
		return v.loadLow(at, v.bytes)
	}
	d := v.fresh()
	v.assign(d, from.(value))
	return d
}

func (v neon) assign(to, a value) { v.asm.emit(arm64.Copy(to, a)) }

// bits keeps a whole vector in memory, since only its load takes a displacement.
func (v neon) bits(b uint64) value {
	b &= math.MaxUint64 >> (64 - 8*v.cell)
	for size := v.cell; size < 8; size *= 2 {
		b |= b << (8 * size)
	}
	return v.constant(v.loadWhole, v.data(fmt.Sprintf("bits%x", b), b, b))
}

func (v neon) broadcast(from operand.Op) value {
	d, lanes := v.fresh(), bySize(v, "B16", "S4", "D2")
	if at, ok := from.(operand.Mem); ok {
		v.asm.write(arm64.Writes, "VLD1R (R{1}), [V{0}."+lanes+"]", d, v.asm.whole(at))
	} else {
		v.asm.write(arm64.Writes, "VDUP V{1}."+lanes[:1]+"[0], V{0}."+lanes, d, from.(value))
	}
	return d
}

func (v neon) inLane(r reg.GPVirtual) value {
	d := v.fresh()
	v.asm.write(arm64.Writes, "FMOVD R{1}, F{0}", d, r)
	return d
}

func (v neon) firstLanes(n reg.GPVirtual) operand.Op {
	if v.cell == 1 {
		return prefix{v.copy(v.data("firstByte", 0xff, 0)), n}
	}
	numbers := v.data(fmt.Sprint("laneNumbers", v.cell), pick(v, []uint64{1 << 32, 3<<32 | 2}, []uint64{0, 1})...)
	return prefix{v.apply("cmgt", v.broadcast(v.inLane(n)), v.copy(numbers)), n}
}

// byPieces moves the first cells of a vector, which are some but not all. NEON has no masked
// moves, but at most three cells need just a few cases. first moves so many bytes from the
// start, and third moves the third cell.
func (v neon) byPieces(at operand.Mem, cell int, count reg.GPVirtual, first func(bytes int), third func(address reg.Register)) {
	first(cell)
	if v.cell != 4 { // a byte goes alone, and a vector has only two cells of 8
		return
	}
	done := v.label("moved")
	v.asm.emit(arm64.Jump("TBZ $1, R{0},", done, count))
	first(2 * cell)
	v.asm.emit(arm64.Jump("TBZ $0, R{0},", done, count))
	third(v.asm.whole(at.Offset(2 * cell)))
	v.asm.mark(done)
}

// loadFirst reads the first cells of a vector, whose size need not be that of the lanes.
func (v neon) loadFirst(from operand.Mem, cell int, count reg.GPVirtual) value {
	d := v.fresh()
	v.byPieces(from, cell, count, func(bytes int) { v.loadInto(d, from, bytes) }, func(address reg.Register) {
		v.asm.write(arm64.Updates, "VLD1 (R{1}), V{0}."+map[int]string{1: "B", 2: "H", 4: "S"}[cell]+"[2]", d, address)
	})
	return d
}

func (v neon) load(from, mask operand.Op) value {
	if mask == nil {
		return v.copy(from)
	}
	return v.loadFirst(from.(operand.Mem), v.cell, mask.(prefix).count)
}

func (v neon) store(to operand.Mem, a value, mask operand.Op) {
	if mask == nil {
		v.storeLow(to, a, v.bytes)
		return
	}
	v.byPieces(to, v.cell, mask.(prefix).count, func(bytes int) { v.storeLow(to, a, bytes) }, func(address reg.Register) {
		v.asm.write(arm64.Reads, "VST1 V{0}.S[2], (R{1})", a, address)
	})
}

func (v neon) moveBytes(to, from operand.Mem, bytes int) {
	v.storeLow(to, v.loadLow(from, bytes), bytes)
}
func (v neon) addLaneToCell(to operand.Mem, a value) {
	v.storeLow(to, v.add(a, v.loadLow(to, v.cell)), v.cell)
}
func (v neon) addCellToCell(to, from operand.Mem) { v.addLaneToCell(to, v.loadLow(from, v.cell)) }
