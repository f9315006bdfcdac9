package main

import (
	"fmt"
	"log"
	"maps"
	"math/bits"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/daphne-lite/daphne-lite/kernels/internal/gen/arm64"
)

// arm is the [scalars] of arm64. It has the file that is being written, and the function.
type arm struct {
	path         string
	declarations string // in Go
	functions    []*arm64.Function
	pool         []uint64 // all the constants, so that one register reaches them

	// Of the last function:
	signature string
	virtuals  *reg.Collection
	poolBase  reg.GPVirtual            // the first virtual register of each function
	offsets   map[string]int           // of its parameters
	bases     map[indexed]reg.Register // that have been computed since the last label
}

// An indexed is the part of an address that arm64 cannot have beside a displacement.
type indexed struct {
	base, index reg.ID
	scale       uint8
}

func (a *arm) function() *arm64.Function { return a.functions[len(a.functions)-1] }

func (a *arm) emit(in arm64.Instruction) {
	a.function().Code = append(a.function().Code, in)
	maps.DeleteFunc(a.bases, func(x indexed, _ reg.Register) bool {
		if in.Effect == arm64.Reads {
			return in.IsLabel()
		}
		return in.Registers[0].ID() == x.base || in.Registers[0].ID() == x.index
	})
}

// write emits an instruction in Go's spelling. Its first register is the one that it affects.
func (a *arm) write(effect arm64.Effect, text string, registers ...reg.Register) {
	a.emit(arm64.Instruction{Text: text, Registers: registers, Effect: effect})
}

// begin takes a signature whose parameters and result are all words.
func (a *arm) begin(name, signature string) {
	a.virtuals, a.offsets, a.bases = reg.NewCollection(), map[string]int{}, map[indexed]reg.Register{}
	for i, match := range regexp.MustCompile(`(?:\(|, )(\w+)`).FindAllStringSubmatch(signature, -1) {
		a.offsets[match[1]] = 8 * i
	}
	a.functions = append(a.functions, &arm64.Function{Name: name, ArgumentBytes: 8 * len(a.offsets)})
	a.signature, a.poolBase = signature, a.fresh()
	a.write(arm64.Writes, "MOVD $constants<>(SB), R{0}", a.poolBase)
}

func (a *arm) parameter(name string) reg.GPVirtual {
	r := a.fresh()
	a.write(arm64.Writes, fmt.Sprintf("MOVD %s+%d(FP), R{0}", name, a.offsets[name]), r)
	return r
}

func (a *arm) describe(doc string) {
	a.declarations += fmt.Sprintf("\n// %s\n//\n//go:noescape\nfunc %s%s\n", doc, a.function().Name, strings.TrimPrefix(a.signature, "func"))
}

func (a *arm) result(r reg.Register) {
	for name, offset := range a.offsets {
		if offset == a.function().ArgumentBytes-8 {
			a.write(arm64.Reads, fmt.Sprintf("MOVD R{0}, %s+%d(FP)", name, offset), r)
		}
	}
}

func (a *arm) frame(bytes int) operand.Mem {
	a.function().FrameBytes = bytes
	start := a.fresh()
	a.write(arm64.Writes, fmt.Sprintf("MOVD $frame-%d(SP), R{0}", bytes), start)
	return operand.Mem{Base: start}
}

func (a *arm) end() { a.emit(arm64.Return()) }

func (a *arm) declare(_ string, words []uint64) operand.Mem {
	at := operand.Mem{Base: a.poolBase, Disp: 8 * len(a.pool)}
	a.pool = append(a.pool, words...)
	return at
}

func (a *arm) finish() error {
	text := []byte(header + "#include \"textflag.h\"\n")
	for _, f := range a.functions {
		assembly, err := f.Assembly()
		if err != nil {
			return err
		}
		text = append(text, assembly...)
	}
	text = append(text, '\n')
	for i, word := range a.pool {
		text = fmt.Appendf(text, "DATA constants<>+%d(SB)/8, $0x%016x\n", 8*i, word)
	}
	text = fmt.Appendf(text, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 8*len(a.pool))
	if err := os.WriteFile(a.path, text, 0o644); err != nil || a.declarations == "" {
		return err
	}
	name := filepath.Base(filepath.Dir(a.path))
	return os.WriteFile(strings.TrimSuffix(a.path, ".s")+".go", []byte(header+"package "+name+"\n"+a.declarations), 0o644)
}

// base returns a register that has the address, but for its displacement.
func (a *arm) base(of operand.Mem) reg.Register {
	if of.Index == nil {
		return of.Base
	}
	key := indexed{of.Base.ID(), of.Index.ID(), of.Scale}
	if a.bases[key] == nil {
		sum := a.fresh()
		a.write(arm64.Writes, fmt.Sprintf("ADD R{2}<<%d, R{1}, R{0}", bits.TrailingZeros8(of.Scale)), sum, of.Base, of.Index)
		a.bases[key] = sum
	}
	return a.bases[key]
}

// whole returns a register that has all of the address.
func (a *arm) whole(of operand.Mem) reg.Register {
	if of.Disp == 0 {
		return a.base(of)
	}
	sum := a.fresh()
	a.address(of, sum)
	return sum
}

// access emits a load into r or a store of it. The text has %s for the address.
func (a *arm) access(effect arm64.Effect, text string, r reg.Register, at operand.Mem) {
	a.write(effect, fmt.Sprintf(text, fmt.Sprintf("%d(R{1})", at.Disp)), r, a.base(at))
}

func integer(c operand.Op) int64 {
	n, err := strconv.ParseInt(strings.TrimPrefix(c.Asm(), "$"), 0, 64)
	if err != nil {
		log.Fatal(err)
	}
	return n
}

// inRegister returns a register that has the operand, and which must not be changed.
func (a *arm) inRegister(x operand.Op) reg.Register {
	if r, ok := x.(reg.Register); ok {
		return r
	}
	r := a.fresh()
	a.move(x, r)
	return r
}

func (a *arm) move(from, to operand.Op) {
	if at, ok := to.(operand.Mem); ok {
		text := "MOVD R{0}, %s"
		if operand.IsR32(from) {
			text = "MOVW R{0}, %s"
		}
		a.access(arm64.Reads, text, a.inRegister(from), at)
		return
	}
	switch from := from.(type) {
	case operand.Mem:
		a.access(arm64.Writes, "MOVD %s, R{0}", to.(reg.Register), from)
	case reg.Register:
		a.emit(arm64.Copy(to.(reg.Register), from))
	default:
		a.write(arm64.Writes, fmt.Sprintf("MOVD $%d, R{0}", integer(from)), to.(reg.Register))
	}
}

// operate emits an instruction of two operands, the first of which may be a constant.
func (a *arm) operate(effect arm64.Effect, mnemonic string, x operand.Op, r reg.Register) {
	if _, ok := x.(operand.Constant); ok {
		a.write(effect, fmt.Sprintf("%s $%d, R{0}", mnemonic, integer(x)), r)
	} else {
		a.write(effect, mnemonic+" R{1}, R{0}", r, a.inRegister(x))
	}
}

// addOrSub is for a destination that may be in memory.
func (a *arm) addOrSub(mnemonic string, from, to operand.Op) {
	r := a.inRegister(to)
	a.operate(arm64.Updates, mnemonic, from, r)
	if operand.IsMem(to) {
		a.move(r, to)
	}
}

func (a *arm) sub(from, to operand.Op) {
	if n, ok := from.(operand.I8); ok && n < 0 { // which the assembler would first put in a register
		a.add(-operand.I32(n), to)
		return
	}
	a.addOrSub("SUB", from, to)
}

func (a *arm) fresh() reg.GPVirtual                 { return a.virtuals.GP64() }
func (a *arm) clear(r reg.GPVirtual)                { a.move(operand.I8(0), r) }
func (a *arm) add(from, to operand.Op)              { a.addOrSub("ADD", from, to) }
func (a *arm) increment(r reg.Register)             { a.add(operand.I8(1), r) }
func (a *arm) decrement(r reg.Register)             { a.sub(operand.I8(1), r) }
func (a *arm) and(bits operand.Op, to reg.Register) { a.operate(arm64.Updates, "AND", bits, to) }
func (a *arm) compare(x, y operand.Op)              { a.operate(arm64.Reads, "CMP", y, a.inRegister(x)) }
func (a *arm) test(r reg.GPVirtual)                 { a.compare(r, operand.I8(0)) }
func (a *arm) mark(label string)                    { a.emit(arm64.Label(label)) }
func (a *arm) jump(label string)                    { a.emit(arm64.Jump("B", label)) }

func (a *arm) address(of operand.Mem, to reg.Register) {
	if of.Disp == 0 {
		a.move(a.base(of), to)
	} else {
		a.write(arm64.Writes, fmt.Sprintf("ADD $%d, R{1}, R{0}", of.Disp), to, a.base(of))
	}
}

func (a *arm) or(bits reg.GPVirtual, to operand.Mem) {
	word := a.fresh()
	a.access(arm64.Writes, "MOVWU %s, R{0}", word, to)
	a.operate(arm64.Updates, "ORR", bits, word)
	a.move(word.As32(), to)
}

func (a *arm) multiply(factor operand.Constant, from operand.Op, to reg.Register) {
	a.write(arm64.Writes, "MUL R{2}, R{1}, R{0}", to, a.inRegister(from), a.inRegister(factor))
}

func (a *arm) shiftLeft(count, r reg.Register) { a.operate(arm64.Updates, "LSL", count, r) }

// countLanes looks the count up, since there are at most four lanes.
func (a *arm) countLanes(bits reg.Register) {
	const counts = 0x4332_3221_3221_2110 // a digit for each set
	a.operate(arm64.Updates, "LSL", operand.I8(2), bits)
	a.write(arm64.Updates, "LSR R{0}, R{1}, R{0}", bits, a.inRegister(operand.U64(counts)))
	a.and(operand.I8(7), bits)
}

func (a *arm) lowestBit(bits, position reg.GPVirtual) {
	a.write(arm64.Writes, "RBIT R{1}, R{0}", position, bits)
	a.write(arm64.Updates, "CLZ R{0}, R{0}", position)
	a.test(bits)
}

// suffix returns the spelling of a condition, and sees to it that the last instruction sets the flags.
func (a *arm) suffix(c condition) string {
	code := a.function().Code
	last := &code[len(code)-1]
	switch mnemonic, operands, _ := strings.Cut(last.Text, " "); mnemonic {
	case "ADD", "SUB":
		last.Text, last.Effect = mnemonic+"S "+operands, arm64.Counts
	case "CMP":
	default:
		log.Fatalf("%s: a condition follows %q", a.function().Name, last.Text)
	}
	return [...]string{ifLess: "LT", ifLessOrEqual: "LE", ifGreater: "GT", ifGreaterOrEqual: "GE", ifEqual: "EQ", ifZero: "EQ", ifNotZero: "NE"}[c]
}

func (a *arm) jumpIf(c condition, label string) { a.emit(arm64.Jump("B"+a.suffix(c), label)) }

func (a *arm) jumpIfBool(at operand.Mem, is bool, label string) {
	b := a.fresh()
	a.access(arm64.Writes, "MOVBU %s, R{0}", b, at)
	a.emit(arm64.Jump(map[bool]string{false: "CBZ R{0},", true: "CBNZ R{0},"}[is], label, b))
}

func (a *arm) moveIf(c condition, from operand.Op, to reg.Register) {
	text := "CSEL " + a.suffix(c) + ", R{1}, R{0}, R{0}"
	a.write(arm64.Updates, text, to, a.inRegister(from))
}

// prefetch rounds the displacement down to the multiple of 8 that the instruction needs.
func (a *arm) prefetch(at operand.Mem, hint string) {
	a.write(arm64.Reads, fmt.Sprintf("PRFM %d(R{0}), %s", at.Disp&^7, hint), a.base(at))
}

func (a *arm) prefetchNear(at operand.Mem)    { a.prefetch(at, "PLDL1KEEP") }
func (a *arm) prefetchFar(at operand.Mem)     { a.prefetch(at, "PLDL2KEEP") }
func (a *arm) prefetchToWrite(at operand.Mem) { a.prefetch(at, "PSTL1KEEP") }

// readAhead prefetches once for up to four vectors, which are one line of the cache.
func (a *arm) readAhead(ahead, step reg.GPVirtual, vectors int) {
	for vectors > 0 {
		shift := min(bits.Len(uint(vectors))-1, 2)
		a.prefetchFar(operand.Mem{Base: ahead})
		a.write(arm64.Updates, fmt.Sprintf("ADD R{1}<<%d, R{0}", shift), ahead, step)
		vectors -= 1 << shift
	}
}
