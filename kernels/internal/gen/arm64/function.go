// Package arm64 writes functions in Go's assembly for arm64, from instructions on virtual
// registers. It does for that processor the little that the generator needs of avo.
//
// Go's assembler lacks most of NEON's arithmetic, so instructions that compute on lanes are
// written as a WORD, with Arm's own spelling as a comment. Loads, stores, jumps and scalar
// arithmetic are in Go's spelling.
package arm64

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mmcloughlin/avo/reg"
)

// An Effect is what an instruction does to its first register. It reads all the others.
type Effect int

// An instruction that writes or updates does nothing else, and is dropped if nothing reads its result.
const (
	Writes  Effect = iota
	Updates        // it reads it too
	Reads          // and it stores, compares or jumps
	Counts         // it updates it, and sets the flags
)

// An Instruction has {0}, {1} and so on in its text, for the numbers of its registers.
type Instruction struct {
	Text      string
	Registers []reg.Register
	Effect    Effect

	word   uint32 // if it is not 0, the encoding for registers that are all number 0
	isCopy bool   // of its second register
	label  string // that it stands for, instead of any code
	target string // to which it may jump
	leaves bool   // whether it never goes on to the next
}

// Copy returns the instruction that copies a register to another of its kind.
func Copy(to, from reg.Register) Instruction {
	text := "MOVD R{1}, R{0}"
	if to.Kind() == reg.KindVector {
		text = "VMOV V{1}.B16, V{0}.B16"
	}
	return Instruction{Text: text, Registers: []reg.Register{to, from}, isCopy: true}
}

// Label returns a place to jump to.
func Label(name string) Instruction { return Instruction{Effect: Reads, label: name} }

// Jump returns the instruction that is text followed by the label. Only "B" always jumps.
func Jump(text, label string, tested ...reg.Register) Instruction {
	return Instruction{Text: text + " " + label, Registers: tested, Effect: Reads, target: label, leaves: text == "B"}
}

// Return returns the instruction that ends a call.
func Return() Instruction { return Instruction{Text: "RET", Effect: Reads, leaves: true} }

// IsLabel reports whether in came from [Label].
func (in Instruction) IsLabel() bool { return in.label != "" }

// read returns the registers on which in depends.
func (in Instruction) read() []reg.Register {
	if in.Effect == Writes {
		return in.Registers[1:]
	}
	return in.Registers
}

// A Function calls nothing.
type Function struct {
	Name                      string
	ArgumentBytes, FrameBytes int
	Code                      []Instruction
}

// Assembly returns the function's text. It fails if the registers do not suffice.
func (f *Function) Assembly() (string, error) {
	code, numbers, err := allocate(f.Code)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.Name, err)
	}
	var text strings.Builder
	flags := "NOSPLIT"
	if f.FrameBytes > 0 {
		flags = "0"
	}
	fmt.Fprintf(&text, "\nTEXT ·%s(SB), %s, $%d-%d\n", f.Name, flags, f.FrameBytes, f.ArgumentBytes)
	for _, in := range code {
		var registers []int
		for _, r := range in.Registers {
			registers = append(registers, numbers[r.ID()])
		}
		if !in.isCopy || registers[0] != registers[1] {
			text.WriteString(in.line(registers) + "\n")
		}
	}
	return text.String(), nil
}

// line spells in, given the numbers of its registers.
func (in Instruction) line(registers []int) string {
	if in.IsLabel() {
		return in.label + ":"
	}
	text := in.Text
	for i, number := range registers {
		text = strings.ReplaceAll(text, fmt.Sprintf("{%d}", i), strconv.Itoa(number))
	}
	if in.word == 0 {
		return "\t" + text
	}
	word := in.word
	for i, number := range registers {
		word |= uint32(number) << [...]int{0, 5, 16}[i] // the fields Rd, Rn and Rm
	}
	return fmt.Sprintf("\tWORD $0x%08x // %s", word, text)
}
