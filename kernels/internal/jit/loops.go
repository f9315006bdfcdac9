package jit

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/formula"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/x86"
)

// The general registers of a routine. The first two are set by enter.
const (
	call      = x86.DI
	constants = x86.SI
	along     = x86.AX // the bytes from the start of the row to the present vector
	limit     = x86.DX // of along, for the present loop
	temporary = x86.CX
)

// rowRegisters hold the present row of the first operands that have whole rows.
// Those of the others stay in the call.
var rowRegisters = [...]x86.Register{x86.BX, x86.R8, x86.R9, x86.R10, x86.R11, x86.R12, x86.R13}

const (
	mostAbreast = 4
	lineBytes   = 64 // of the cache
	slotBytes   = len(formula.Vector{})
)

// A writer writes the routine of a chain: its constants, then a loop over the rows.
// Each row starts with a hasty loop over several vectors abreast, which ends early if it
// meets unusual operands. Careful loops go on from there, over several vectors and then over
// single ones. Last comes the tail, the cells that do not fill a vector.
type writer struct {
	x86.Assembler
	chain          *Chain
	hasty, careful body // for one vector
	constants      []formula.Vector
	operands       []location
	slots          int // of the call's spare vectors, those that inputs take
	onesEnd        int // where a vector of ones meets one of zeros. The mask of a tail of n bytes starts n before.
}

// A location says where a routine finds an operand.
type location struct {
	kind       Input
	inRegister bool
	register   x86.Register
	slot       int // of an input that has no whole rows
}

func newWriter(level isa.Level, chain *Chain) *writer {
	w := &writer{Assembler: x86.Assembler{Level: level, Type: chain.Type}, chain: chain}
	w.hasty, w.careful = w.lower(true), w.lower(false)
	for i := range w.constants {
		w.Code = append(w.Code, w.constants[i][:]...)
	}
	w.Code = append(w.Code, bytes.Repeat([]byte{0xff}, slotBytes)...)
	w.onesEnd = w.Here()
	w.Code = append(w.Code, make([]byte, slotBytes)...)
	w.operands = make([]location, len(chain.Inputs)+len(chain.Outputs)+chain.Aheads)
	registers := rowRegisters[:]
	for i := range w.operands {
		p := &w.operands[i]
		if i < len(chain.Inputs) {
			p.kind = chain.Inputs[i]
		}
		switch {
		case p.kind != Rows:
			p.slot = w.slots
			w.slots++
		case len(registers) > 0:
			p.inRegister, p.register = true, registers[0]
			registers = registers[1:]
		}
	}
	return w
}

// These return parts of the call.
func field(offset uintptr) x86.Operand { return x86.At(call, int(offset)) }
func slotAt(slot int) x86.Operand      { return x86.At(call, slotOffset(slot)) }
func slotOffset(slot int) int          { return int(unsafe.Offsetof(Call{}.spare)) + slot*slotBytes }

func addressOf(operand int) x86.Operand {
	return field(unsafe.Offsetof(Call{}.Operands) + uintptr(operand)*unsafe.Sizeof(Operand{}))
}

func strideOf(operand int) x86.Operand {
	return field(unsafe.Offsetof(Call{}.Operands) + uintptr(operand)*unsafe.Sizeof(Operand{}) + unsafe.Offsetof(Operand{}.Stride))
}

// cells returns the memory that lies the given bytes past the present vector of an
// operand. It may use the temporary register.
func (w *writer) cells(operand, bytes int) x86.Operand {
	if p := w.operands[operand]; p.inRegister {
		return x86.AtSum(p.register, along, bytes)
	}
	w.General(x86.Mov, temporary, addressOf(operand))
	return x86.AtSum(temporary, along, bytes)
}

// routine writes all the code, and returns the position of its start.
func (w *writer) routine() (entry int) {
	entry = w.Here()
	for i, p := range w.operands {
		if p.inRegister {
			w.General(x86.Mov, p.register, addressOf(i))
		}
	}
	w.broadcast(Scalar)
	row := w.Here()
	w.broadcast(Column)
	w.General(x86.XorInt, along, x86.In(along))
	w.severalAbreast(w.hasty)
	if slices.ContainsFunc(w.hasty, func(in instr) bool { return in.Kind == doubt }) {
		w.severalAbreast(w.careful)
	}
	single := w.abreast(w.careful, 1)
	w.loop(single, 1)
	w.General(x86.Cmp, along, field(unsafe.Offsetof(Call{}.rowBytes)))
	noTail := w.JumpOn(x86.IfNotLess)
	w.tail(single)
	w.Land(noTail)
	w.nextRow()
	w.AddNumber(field(unsafe.Offsetof(Call{}.rows)), -1)
	w.JumpBack(x86.IfGreater, row)
	w.Return()
	return entry
}

// broadcast fills the slots of the inputs of one kind.
func (w *writer) broadcast(kind Input) {
	for i, p := range w.operands {
		if p.kind == kind {
			w.General(x86.Mov, temporary, addressOf(i))
			w.Vector(x86.Instr{Op: x86.Broadcast, Right: x86.At(temporary, 0)})
			w.Vector(x86.Instr{Op: x86.Store, Right: slotAt(p.slot)})
		}
	}
}

func (w *writer) nextRow() {
	for i, p := range w.operands {
		switch {
		case p.inRegister:
			w.General(x86.AddInt, p.register, strideOf(i))
		case p.kind != Scalar:
			w.General(x86.Mov, temporary, strideOf(i))
			w.General(x86.AddTo, temporary, addressOf(i))
		}
	}
}

// severalAbreast writes the loop over as many vectors as pay, if that is more than one.
func (w *writer) severalAbreast(one body) {
	const (
		mostInstrs      = 400 // so that the processor keeps the loop decoded
		instrsEachSpill = 12  // the fewest that hide its cost
	)
	start := w.Here()
	for vectors := mostAbreast; vectors > 1; vectors /= 2 {
		b := w.abreast(one, vectors)
		if len(b) <= mostInstrs && w.loop(b, vectors)*instrsEachSpill <= len(b) {
			return
		}
		w.Code = w.Code[:start]
	}
}

// loop writes the loop that runs a body for as long as the row has its vectors. It
// returns the number of values that the registers had no room for.
func (w *writer) loop(b body, vectors int) (spills int) {
	bytes := vectors * w.Level.VectorBytes()
	w.General(x86.Mov, limit, field(unsafe.Offsetof(Call{}.rowBytes)))
	w.AddNumber(x86.In(limit), 1-bytes)
	w.General(x86.Cmp, along, x86.In(limit))
	noTurn := w.JumpOn(x86.IfNotLess)
	turn := w.Here()
	w.readAhead(bytes)
	a := w.allocate(b, false)
	w.AddNumber(x86.In(along), bytes)
	w.General(x86.Cmp, along, x86.In(limit))
	w.JumpBack(x86.IfLess, turn)
	w.Land(append(a.exits, noTurn)...)
	return a.spills
}

func (w *writer) readAhead(bytes int) {
	for operand := len(w.operands) - w.chain.Aheads; operand < len(w.operands); operand++ {
		for line := 0; line < bytes; line += lineBytes {
			w.Prefetch(w.cells(operand, line))
		}
	}
}

// tail writes the body for the cells that do not fill a vector.
func (w *writer) tail(b body) {
	w.readAhead(1)
	if w.Level == isa.AVX512 {
		w.Vector(x86.Instr{Op: x86.LoadMask, Dst: wideTail, Right: field(unsafe.Offsetof(Call{}.tailBits))})
		w.allocate(b, true)
		return
	}
	w.General(x86.Mov, temporary, x86.In(along))
	w.General(x86.SubInt, temporary, field(unsafe.Offsetof(Call{}.rowBytes)))
	w.Vector(x86.Instr{Op: x86.Load, Dst: narrowTail, Right: x86.AtSum(constants, temporary, w.onesEnd)})
	slots := w.allocate(b, true).outputs

	// AVX2's masked store is very slow on AMD's processors, so the outputs have been left in slots.
	const lane = limit
	w.General(x86.XorInt, lane, x86.In(lane))
	next := w.Here()
	for i, slot := range slots {
		w.Vector(x86.Instr{Op: x86.Broadcast, Right: x86.AtSum(call, lane, slotOffset(slot))})
		w.Vector(x86.Instr{Op: x86.StoreCell, Right: w.cells(len(w.chain.Inputs)+i, 0)})
	}
	w.AddNumber(x86.In(lane), w.Type.Size())
	w.AddNumber(x86.In(along), w.Type.Size())
	w.General(x86.Cmp, along, field(unsafe.Offsetof(Call{}.rowBytes)))
	w.JumpBack(x86.IfLess, next)
}
