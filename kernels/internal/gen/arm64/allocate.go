package arm64

import (
	"errors"
	"maps"
	"slices"

	"github.com/mmcloughlin/avo/reg"
)

// usable returns the numbers of the registers of a kind that a function may change. It leaves
// out R16 and R17 (the linker's), R18 (the system's on Darwin and Windows), R27 (the
// assembler's), R28 (the goroutine), R29 (the frame) and R30 (the return address).
func usable(kind reg.Kind) (numbers []int) {
	for n := range 32 {
		if kind == reg.KindVector || n < 16 || 19 <= n && n <= 26 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

type registers = map[reg.ID]bool

// backwards visits the instructions that have some use, from the last, each with the registers
// that are live after it. It adds to those that are live at each label, and reports whether it did.
// It returns those that are live at the start.
func backwards(code []Instruction, atLabels map[string]registers, visit func(in Instruction, live registers)) (live registers, grew bool) {
	live = registers{}
	for _, in := range slices.Backward(code) {
		if in.leaves {
			clear(live)
		}
		maps.Copy(live, atLabels[in.target])
		if in.IsLabel() && len(live) > len(atLabels[in.label]) {
			atLabels[in.label], grew = maps.Clone(live), true
		}
		if (in.Effect == Writes || in.Effect == Updates) && !live[in.Registers[0].ID()] {
			continue
		}
		visit(in, live)
		if in.Effect == Writes {
			delete(live, in.Registers[0].ID())
		}
		for _, r := range in.read() {
			live[r.ID()] = true
		}
	}
	return live, grew
}

// A graph says, for each virtual register, with which others it must not share a number
// and with which it should.
type graph struct{ conflicts, copies map[reg.ID][]reg.ID }

// note adds what an instruction demands, given the registers that are live after it.
func (g graph) note(in Instruction, live registers) {
	if in.Effect == Reads {
		return
	}
	to := in.Registers[0].ID()
	join := func(edges map[reg.ID][]reg.ID, other reg.ID) {
		edges[to], edges[other] = append(edges[to], other), append(edges[other], to)
	}
	for other := range live {
		copied := in.isCopy && other == in.Registers[1].ID()
		if other != to && other.Kind() == to.Kind() && !copied {
			join(g.conflicts, other)
		}
	}
	if in.isCopy {
		join(g.copies, in.Registers[1].ID())
	}
}

// choose returns a number for r that suits those which are given already.
func (g graph) choose(r reg.ID, numbers map[reg.ID]int) (int, error) {
	given := func(others []reg.ID) (list []int) {
		for _, other := range others {
			if n, ok := numbers[other]; ok {
				list = append(list, n)
			}
		}
		return list
	}
	taken := given(g.conflicts[r])
	for _, n := range append(given(g.copies[r]), usable(r.Kind())...) {
		if !slices.Contains(taken, n) {
			return n, nil
		}
	}
	return 0, errors.New("too few registers")
}

// allocate drops the instructions whose results nothing reads, and gives numbers to the
// registers of the others, in the order of their appearance. It never spills.
func allocate(code []Instruction) (kept []Instruction, numbers map[reg.ID]int, err error) {
	atLabels := map[string]registers{}
	for grew := true; grew; {
		_, grew = backwards(code, atLabels, func(Instruction, registers) {})
	}
	g := graph{map[reg.ID][]reg.ID{}, map[reg.ID][]reg.ID{}}
	unset, _ := backwards(code, atLabels, func(in Instruction, live registers) {
		kept = append(kept, in)
		g.note(in, live)
	})
	if len(unset) > 0 {
		return nil, nil, errors.New("a register is read before it is set")
	}
	slices.Reverse(kept)
	numbers = map[reg.ID]int{}
	for _, in := range kept {
		for _, r := range in.Registers {
			if _, ok := numbers[r.ID()]; ok {
				continue
			}
			if numbers[r.ID()], err = g.choose(r.ID(), numbers); err != nil {
				return nil, nil, err
			}
		}
	}
	return kept, numbers, nil
}
