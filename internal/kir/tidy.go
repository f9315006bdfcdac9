package kir

// operands returns the values that an instruction reads.
func (in *Instr) operands() []*Value {
	all := []*Value{&in.A, &in.B, &in.C}
	switch in.Op {
	case OpConst, OpArg, OpThread, OpGroup, OpShared, OpBarrier, OpVar, OpLoop, OpEnd:
		return nil
	case OpSqrt, OpNeg, OpAbs, OpReciprocal, OpFloor, OpConvert, OpBitcast, OpLoad, OpShuffle, OpGet, OpIf, OpWhile:
		return all[:1]
	case OpFma, OpSelect, OpStoreShared, OpMma:
		return all
	default:
		return all[:2]
	}
}

// prune removes the values that nothing uses. A driver would too, but it takes
// longer over them than this does.
func (k *Kernel) prune() {
	used := make([]bool, len(k.Instrs))
	for i := len(k.Instrs) - 1; i >= 0; i-- {
		if in := &k.Instrs[i]; used[i] || in.Type == Void {
			used[i] = true
			for _, operand := range in.operands() {
				used[*operand] = true
			}
		}
	}
	kept, moved := k.Instrs[:0], make([]Value, len(k.Instrs))
	for i, in := range k.Instrs {
		if used[i] {
			for _, operand := range in.operands() {
				*operand = moved[*operand]
			}
			moved[i], kept = Value(len(kept)), append(kept, in)
		}
	}
	k.Instrs = kept
}

// A memo finds an instruction that has been written before, and whose value
// can be used here.
type memo struct {
	known  map[Instr]Value
	blocks [][]Instr // what each open block has added
}

// remember returns the value that stands for in, which is next if it is new.
func (m *memo) remember(in Instr, next Value) Value {
	switch {
	case in.Op == OpIf || in.Op == OpLoop:
		m.blocks = append(m.blocks, nil)
	case in.Op == OpEnd:
		for _, inside := range m.blocks[len(m.blocks)-1] {
			delete(m.known, inside)
		}
		m.blocks = m.blocks[:len(m.blocks)-1]
	case in.Op < OpLoad: // it depends on its operands alone
		if v, ok := m.known[in]; ok {
			return v
		}
		if m.known[in] = next; len(m.blocks) > 0 {
			m.blocks[len(m.blocks)-1] = append(m.blocks[len(m.blocks)-1], in)
		}
	}
	return next
}
