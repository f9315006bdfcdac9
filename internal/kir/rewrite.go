package kir

// Rewrite returns a copy of k in which replace has had its say about each instruction. It
// gets one whose operands are values of b. It may write others in its place, and then returns
// their result and true.
func Rewrite(k *Kernel, replace func(b *Builder, in Instr) (Value, bool)) *Kernel {
	b := NewBuilder(k.Name, k.Threads)
	b.kernel.Args = k.Args
	moved := make([]Value, len(k.Instrs))
	for i, in := range k.Instrs {
		for _, operand := range in.operands() {
			*operand = moved[*operand]
		}
		v, replaced := replace(b, in)
		if !replaced {
			v = b.emit(in)
		}
		moved[i] = v
	}
	return b.Finish()
}
