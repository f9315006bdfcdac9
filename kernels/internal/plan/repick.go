package plan

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file splits a pipeline that gathers from a matrix which no memory holds. Its first
// half says which rows a batch needs. The engine fetches those, and the second half
// gathers from them.

// RowPicks returns, in the order of their use, the operands of which a step gathers
// from one row for each of its own.
func (s *Step) RowPicks() (operands []int) {
	if s.Pipeline == nil {
		return nil
	}
	for _, v := range s.Pipeline.Values {
		if v.Action == Pick && s.Pipeline.Values[v.Args[0]].Width == 1 && !s.Operands[v.Operand].Transposed {
			operands = append(operands, v.Operand)
		}
	}
	return operands
}

// SplitAtPick takes one of the [Step.RowPicks], and returns two steps that each have one more
// operand, a column of Int64. The first only stores there the rows that s gathers from. The
// second is s, but loads those positions from there; it takes only the first of them if
// that operand is not sliced.
func (s *Step) SplitAtPick(operand int) (positions, rest *Step) {
	values := s.Pipeline.Values
	at := slices.IndexFunc(values, func(v Value) bool { return v.Action == Pick && v.Operand == operand })
	rows, column := values[at].Args[0], len(s.Operands)
	uniform := values[rows].Uniform

	first := slices.Clone(values[:rows+1])
	if uniform {
		first = append(first, Value{Action: Spread, Type: op.Int64, Width: 1, Args: []int{rows}})
	}
	positions = s.derive(first, []Sink{{Kind: Store, Value: len(first) - 1, Operand: column}})
	positions.Pipeline.WholeRows = positions.Pipeline.Width > 1
	positions.Operands = append(positions.Operands, Operand{Slot: -1, Type: op.Int64, Written: true, Sliced: true})

	second := append(slices.Clone(values), Value{Action: Load, Type: op.Int64, Width: 1, Uniform: uniform, Operand: column})
	second[at].Args = []int{len(values), values[at].Args[1]}
	rest = s.derive(second, s.Pipeline.Sinks)
	rest.Operands = append(rest.Operands, Operand{Slot: -1, Type: op.Int64, Sliced: !uniform})
	return positions, rest
}

// derive returns s with other sinks, and with those of the given values that they need.
func (s *Step) derive(values []Value, sinks []Sink) *Step {
	p := &Pipeline{WholeRows: s.Pipeline.WholeRows, Transposes: s.Pipeline.Transposes}
	moved := map[int]int{}
	var keep func(i int) int
	keep = func(i int) int {
		if _, done := moved[i]; !done {
			v := values[i]
			v.Args = slices.Clone(v.Args)
			for k, arg := range v.Args {
				v.Args[k] = keep(arg)
			}
			moved[i] = len(p.Values)
			p.Values = append(p.Values, v)
			p.Width = max(p.Width, v.Width)
		}
		return moved[i]
	}
	for _, sink := range sinks {
		sink.Value = keep(sink.Value)
		if sink.Kind == Outer {
			sink.Other = keep(sink.Other)
		}
		p.Sinks = append(p.Sinks, sink)
	}
	derived := *s
	derived.Pipeline, derived.Operands = p, slices.Clone(s.Operands)
	return &derived
}

// Uses reports whether a value or a sink of p reads or writes an operand.
func (p *Pipeline) Uses(operand int) bool {
	reads := func(v Value) bool {
		return v.Operand == operand && (v.Action == Load || v.Action == Multiply || v.Action == Pick)
	}
	return slices.ContainsFunc(p.Values, reads) || slices.ContainsFunc(p.Sinks, func(s Sink) bool { return s.Operand == operand })
}
