package kir

// operands returns the values that an instruction reads.
func (in *Instr) operands() []*Value {
	all := []*Value{&in.A, &in.B, &in.C}
	switch in.Op {
	case OpConst, OpArg, OpThread, OpGroup, OpShared, OpBarrier, OpVar, OpLoop, OpEnd:
		return nil
	case OpSqrt, OpNeg, OpAbs, OpReciprocal, OpFloor, OpConvert, OpBitcast, OpCount, OpWidenHalf, OpLoad, OpShuffle, OpGet, OpIf, OpWhile:
		return all[:1]
	case OpFma, OpSelect, OpStoreShared, OpAtomicShared, OpMma:
		return all
	default:
		return all[:2]
	}
}

// pure reports whether the value of an instruction follows from its operands
// alone, so that one of them can stand for all that are equal to it.
func (op Op) pure() bool {
	switch op {
	case OpConst, OpArg, OpThread, OpGroup,
		OpAdd, OpSub, OpMul, OpDiv, OpFma, OpSqrt, OpNeg, OpAbs, OpReciprocal, OpFloor, OpMinNumber, OpMaxNumber,
		OpAnd, OpOr, OpXor, OpShl, OpShr, OpEq, OpLt, OpLe, OpSelect, OpConvert, OpBitcast, OpCount, OpWidenHalf:
		return true
	default:
		return false
	}
}

// prune removes the values that nothing uses. A driver would too, but it takes
// longer over them than this does.
func (k *Kernel) prune() {
	used := make([]bool, len(k.Instrs))
	for i := len(k.Instrs) - 1; i >= 0; i-- {
		if in := &k.Instrs[i]; used[i] || in.Type == Void || in.Op == OpAtomic || in.Op == OpAtomicShared {
			used[i] = true
			for _, operand := range in.operands() {
				used[*operand] = true
			}
		}
	}
	kept := k.Instrs[:0]
	moved := make([]Value, len(k.Instrs))
	for i, in := range k.Instrs {
		if used[i] {
			for _, operand := range in.operands() {
				*operand = moved[*operand]
			}
			moved[i] = Value(len(kept))
			kept = append(kept, in)
		}
	}
	k.Instrs = kept
}

// A memo finds an instruction that has been written before, and whose value
// can be used here.
type memo struct {
	known  map[Instr]Value
	scopes [][]Instr // what each open scope has added
}

// remember returns the value that stands for in, which is next if it is new.
func (m *memo) remember(in Instr, next Value) Value {
	switch {
	case in.Op == OpIf || in.Op == OpLoop:
		m.scopes = append(m.scopes, nil)
	case in.Op == OpEnd:
		for _, inside := range m.scopes[len(m.scopes)-1] {
			delete(m.known, inside)
		}
		m.scopes = m.scopes[:len(m.scopes)-1]
	case in.Op.pure():
		if v, ok := m.known[in]; ok {
			return v
		}
		m.known[in] = next
		if len(m.scopes) > 0 {
			m.scopes[len(m.scopes)-1] = append(m.scopes[len(m.scopes)-1], in)
		}
	}
	return next
}
