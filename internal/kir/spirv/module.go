package spirv

import (
	"encoding/binary"
	"fmt"

	"github.com/daphne-lite/daphne-lite/internal/kir"
)

// A section is a run of encoded instructions.
type section []uint32

func (s *section) add(opcode uint32, operands ...uint32) {
	*s = append(append(*s, uint32(len(operands)+1)<<16|opcode), operands...)
}

// text encodes a literal string, with its closing zero.
func text(s string) []uint32 {
	words := make([]uint32, len(s)/4+1)
	for i := range len(s) {
		words[i/4] |= uint32(s[i]) << (i % 4 * 8)
	}
	return words
}

// A module collects the sections. SPIR-V demands them in this order, and keeping
// them apart lets the emitter add to any of them at any time.
type module struct {
	header, decorations, globals, locals, code section

	bound      uint32 // above every id
	interned   map[string]uint32
	interfaces []uint32 // every global variable
	float64    bool     // whether that type is used
	int8       bool     // likewise
}

func (m *module) id() uint32 {
	m.bound++
	return m.bound - 1
}

// intern returns the id of a type or of a constant, and declares it only the
// first time, as SPIR-V demands. typ is the constant's type, or 0 for a type.
func (m *module) intern(opcode, typ uint32, operands ...uint32) uint32 {
	key := fmt.Sprint(opcode, typ, operands)
	id, ok := m.interned[key]
	if !ok {
		id = m.id()
		m.interned[key] = id
		lead := []uint32{id}
		if typ != 0 {
			lead = []uint32{typ, id}
		}
		m.globals.add(opcode, append(lead, operands...)...)
	}
	return id
}

// typ returns the id of t. Integers are all unsigned: opcodes carry the sign.
func (m *module) typ(t kir.Type) uint32 {
	switch {
	case t == kir.Void:
		return m.intern(opTypeVoid, 0)
	case t == kir.Bool:
		return m.intern(opTypeBool, 0)
	case t.IsFloat():
		m.float64 = m.float64 || t == kir.F64
		return m.intern(opTypeFloat, 0, uint32(8*t.Size()))
	default:
		return m.intern(opTypeInt, 0, uint32(8*t.Size()), 0)
	}
}

// inMemory returns the id of the type that a number of type t has in so many bytes: all
// its own, or one. A byte can only be loaded, stored and converted.
func (m *module) inMemory(t kir.Type, size uint64) uint32 {
	if int(size) == t.Size() {
		return m.typ(t)
	}
	m.int8 = true
	return m.intern(opTypeInt, 0, 8, 0)
}

func (m *module) pointer(class, typ uint32) uint32 { return m.intern(opTypePointer, 0, class, typ) }

func (m *module) constant(t kir.Type, bits uint64) uint32 {
	switch {
	case t == kir.Bool && bits != 0:
		return m.intern(opConstantTrue, m.typ(t))
	case t == kir.Bool:
		return m.intern(opConstantFalse, m.typ(t))
	case t.Size() == 8:
		return m.intern(opConstant, m.typ(t), uint32(bits), uint32(bits>>32))
	default:
		return m.intern(opConstant, m.typ(t), uint32(bits))
	}
}

func (m *module) word(n uint64) uint32 { return m.constant(kir.U32, n) }

func (m *module) global(class, typ uint32) uint32 {
	pointer := m.pointer(class, typ)
	id := m.id()
	m.globals.add(opVariable, pointer, id, class)
	m.interfaces = append(m.interfaces, id)
	return id
}

// local declares a variable of the function.
func (m *module) local(typ uint32) uint32 {
	id := m.id()
	m.locals.add(opVariable, m.pointer(classFunction, typ), id, classFunction)
	return id
}

// value appends an instruction that has a result, and returns its id.
func (m *module) value(opcode, typ uint32, operands ...uint32) uint32 {
	id := m.id()
	m.code.add(opcode, append([]uint32{typ, id}, operands...)...)
	return id
}

func (m *module) bytes() []byte {
	var out []byte
	for _, s := range []section{{magic, version15, 0, m.bound, 0}, m.header, m.decorations, m.globals, m.locals, m.code} {
		for _, w := range s {
			out = binary.LittleEndian.AppendUint32(out, w)
		}
	}
	return out
}
