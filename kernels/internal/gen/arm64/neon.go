package arm64

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/mmcloughlin/avo/reg"
)

// This file encodes the vector instructions. A test checks every word that the generator
// writes against LLVM's assembler.

// A form is a family of instructions that are spelt alike, and have their lanes' size in the same bits.
type form int

const (
	floats    form = iota // lanes of 4 or 8 bytes
	integers              // of any size
	bitwise               // always spelt as bytes
	narrowing             // from lanes of twice the size, into the first half
	widening              // from the first half, into lanes of twice the size
)

type encoding struct {
	word   uint32
	form   form
	effect Effect
}

func encodingOf(mnemonic string) encoding {
	e, ok := map[string]encoding{
		"fadd": {0x4e20d400, floats, Writes}, "fsub": {0x4ea0d400, floats, Writes},
		"fmul": {0x6e20dc00, floats, Writes}, "fdiv": {0x6e20fc00, floats, Writes},
		"fmla": {0x4e20cc00, floats, Updates}, "fmls": {0x4ea0cc00, floats, Updates},
		"fmin": {0x4ea0f400, floats, Writes}, "fmax": {0x4e20f400, floats, Writes},
		"fabs": {0x4ea0f800, floats, Writes}, "fneg": {0x6ea0f800, floats, Writes}, "fsqrt": {0x6ea1f800, floats, Writes},
		"fcmeq": {0x4e20e400, floats, Writes}, "fcmge": {0x6e20e400, floats, Writes}, "fcmgt": {0x6ea0e400, floats, Writes},
		"frintm": {0x4e219800, floats, Writes}, "frintp": {0x4ea18800, floats, Writes}, "frintz": {0x4ea19800, floats, Writes},
		"scvtf": {0x4e21d800, floats, Writes}, "ucvtf": {0x6e21d800, floats, Writes},
		"fcvtzs": {0x4ea1b800, floats, Writes}, "fcvtzu": {0x6ea1b800, floats, Writes},

		"add": {0x4e208400, integers, Writes}, "sub": {0x6e208400, integers, Writes},
		"mul": {0x4e209c00, integers, Writes}, "neg": {0x6e20b800, integers, Writes},
		"smin": {0x4e206c00, integers, Writes}, "smax": {0x4e206400, integers, Writes},
		"umin": {0x6e206c00, integers, Writes}, "umax": {0x6e206400, integers, Writes},
		"cmeq": {0x6e208c00, integers, Writes}, "cmgt": {0x4e203400, integers, Writes}, "cmge": {0x4e203c00, integers, Writes},
		"cmhi": {0x6e203400, integers, Writes}, "cmhs": {0x6e203c00, integers, Writes},
		"ushl": {0x6e204400, integers, Writes}, "rev64": {0x4e200800, integers, Writes},
		"zip1": {0x4e003800, integers, Writes}, "zip2": {0x4e007800, integers, Writes},
		"uzp1": {0x4e001800, integers, Writes}, "uzp2": {0x4e005800, integers, Writes},
		"trn1": {0x4e002800, integers, Writes}, "trn2": {0x4e006800, integers, Writes},

		"and": {0x4e201c00, bitwise, Writes}, "bic": {0x4e601c00, bitwise, Writes},
		"orr": {0x4ea01c00, bitwise, Writes}, "eor": {0x6e201c00, bitwise, Writes}, "mvn": {0x6e205800, bitwise, Writes},
		"bsl": {0x6e601c00, bitwise, Updates},

		// The size of these is that of their narrower lanes.
		"xtn": {0x0e212800, narrowing, Writes}, "fcvtn": {0x0e216800, narrowing, Writes},
		"umull": {0x2e20c000, widening, Writes}, "umlal": {0x2e208000, widening, Updates}, "fcvtl": {0x0e217800, widening, Writes},
		"sxtl": {0x0f00a400, widening, Writes}, "uxtl": {0x2f00a400, widening, Writes},
	}[mnemonic]
	if !ok {
		panic("no encoding for " + mnemonic)
	}
	return e
}

func log2(n int) uint32 { return uint32(bits.TrailingZeros(uint(n))) }

// letter returns the name of a lane of so many bytes.
func letter(cell int) string { return "bhsd"[log2(cell):][:1] }

// vector spells register i of an instruction, whose first bytes are lanes of a size.
func vector(i, bytes, cell int) string { return fmt.Sprintf("v{%d}.%d%s", i, bytes/cell, letter(cell)) }

// Lanes returns the instruction that has the mnemonic, for lanes of so many bytes. Its
// registers are in Arm's order, with the destination first.
func Lanes(mnemonic string, cell int, registers ...reg.Register) Instruction {
	e := encodingOf(mnemonic)
	switch {
	case e.form == bitwise:
		cell = 1
	case e.form == floats:
		e.word |= log2(cell/4) << 22
	case mnemonic == "fcvtn" || mnemonic == "fcvtl":
		e.word |= log2(cell/2) << 22
	case mnemonic == "sxtl" || mnemonic == "uxtl": // which are shifts by 0
		e.word |= uint32(8*cell) << 16
	default:
		e.word |= log2(cell) << 22
	}
	var operands []string
	for i := range registers {
		switch {
		case e.form != narrowing && e.form != widening:
			operands = append(operands, vector(i, 16, cell))
		case (i == 0) == (e.form == widening):
			operands = append(operands, vector(i, 16, 2*cell))
		default:
			operands = append(operands, vector(i, 8, cell))
		}
	}
	return Instruction{Text: mnemonic + " " + strings.Join(operands, ", "), Registers: registers, Effect: e.effect, word: e.word}
}

// Shift returns shl, ushr or sshr by a positive number of bits.
func Shift(mnemonic string, cell int, to, from reg.Register, count int) Instruction {
	field := 16*cell - count
	if mnemonic == "shl" {
		field = 8*cell + count
	}
	return Instruction{
		Text:      fmt.Sprintf("%s %s, %s, #%d", mnemonic, vector(0, 16, cell), vector(1, 16, cell), count),
		Registers: []reg.Register{to, from},
		word:      map[string]uint32{"shl": 0x4f005400, "ushr": 0x6f000400, "sshr": 0x4f000400}[mnemonic] | uint32(field)<<16,
	}
}

// AddMultiple returns the instruction that adds b times the first lane of factor to sum.
func AddMultiple(cell int, sum, b, factor reg.Register) Instruction {
	return Instruction{
		Text:      fmt.Sprintf("fmla %s, %s, v{2}.%s[0]", vector(0, 16, cell), vector(1, 16, cell), letter(cell)),
		Registers: []reg.Register{sum, b, factor},
		Effect:    Updates,
		word:      0x4f801000 | log2(cell/4)<<22,
	}
}

// LoadShort returns the instruction that loads 1 or 2 bytes, and clears the rest of the vector.
func LoadShort(bytes int, to, address reg.Register) Instruction {
	return Instruction{Text: "ldr " + letter(bytes) + "{0}, [x{1}]", Registers: []reg.Register{to, address}, word: 0x3d400000 | log2(bytes)<<30}
}

// StoreShort returns the instruction that stores the first 1 or 2 bytes of a vector.
func StoreShort(bytes int, from, address reg.Register) Instruction {
	return Instruction{Text: "str " + letter(bytes) + "{0}, [x{1}]", Registers: []reg.Register{from, address}, Effect: Reads, word: 0x3d000000 | log2(bytes)<<30}
}
