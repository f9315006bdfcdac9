package plan

import (
	"fmt"
	"strings"
)

// Describe returns a step as indented lines of text, for people.
func (p *Plan) Describe(s *Step) string {
	var out strings.Builder
	operand := func(i int) string {
		o := s.Operands[i]
		slot := p.Slots[o.Slot]
		name := fmt.Sprintf("m%d<%dx%d %v>", o.Slot, slot.Rows, slot.Cols, slot.Type)
		if o.Partial {
			name = "slice(" + name + ")"
		}
		if o.Reshaped && !o.Written {
			name = "reshape(" + name + ")"
		}
		if o.Transposed {
			name = "t(" + name + ")"
		}
		return name
	}
	if s.Pipeline == nil {
		var results, args []string
		for i, o := range s.Operands {
			if o.Written {
				results = append(results, operand(i))
			} else {
				args = append(args, operand(i))
			}
		}
		return fmt.Sprintf("  %s = %s(%s)\n", strings.Join(results, ", "), s.Name, strings.Join(args, ", "))
	}
	for i, v := range s.Pipeline.Values {
		var args []string
		for _, arg := range v.Args {
			args = append(args, fmt.Sprint("v", arg))
		}
		if v.Action == Load || v.Action == Multiply || v.Action == Pick {
			args = append(args, operand(v.Operand))
		}
		name := [...]string{
			Load: "load", Scalar: "scalar", RowIndex: "row", ColIndex: "column", Apply: v.Code.String(), Convert: v.Type.String(),
			Spread: "spread", Multiply: "matMul", Pick: "gather",
		}[v.Action]
		switch v.Action {
		case Draw:
			name = v.Law.String()
		case Fold:
			name = aggregateName(v.Code) + "PerRow"
		}
		fmt.Fprintf(&out, "  v%d = %s(%s)\n", i, name, strings.Join(args, ", "))
	}
	for _, k := range s.Pipeline.Sinks {
		text := fmt.Sprint("v", k.Value)
		if k.Kind == Outer {
			text = fmt.Sprintf("t(%s) @ v%d", text, k.Other)
		} else if k.Kind != Store {
			text = aggregateName(k.Code) + [...]string{FoldRows: "PerRow", FoldCols: "PerColumn", FoldAll: ""}[k.Kind] + "(" + text + ")"
		}
		fmt.Fprintf(&out, "  %s = %s\n", operand(k.Operand), text)
	}
	return out.String()
}
