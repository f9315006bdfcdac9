package check

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
)

// value checks an expression that must have one result. It passes nil through.
func (b *body) value(x syntax.Expr) *Expr {
	if x == nil {
		return nil
	}
	value := b.expr(x)
	b.needResults(value, 1)
	return value
}

func (b *body) values(list ...syntax.Expr) []*Expr {
	values := make([]*Expr, len(list))
	for i, x := range list {
		values[i] = b.value(x)
	}
	return values
}

// isOpen reports whether x depends on a parameter that has no type yet. Such code
// is checked only for its names, and never runs.
func (x *Expr) isOpen() bool {
	return slices.ContainsFunc(x.Args, func(arg *Expr) bool { return arg != nil && arg.Type().Kind == Any })
}

// needResults fails unless x gives n values. Open code is taken to give them.
func (b *body) needResults(x *Expr, n int) {
	switch {
	case x.isOpen():
		x.Types = make([]Type, n)
	case len(x.Types) != n && x.Name != "":
		fail(x.Pos, "%s gives %s, not %d", x.Name, count(len(x.Types), "value"), n)
	case len(x.Types) != n:
		fail(x.Pos, "one value cannot be assigned to %d variables", n)
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (b *body) expr(expr syntax.Expr) *Expr {
	switch x := expr.(type) {
	case *syntax.Literal:
		return &Expr{Pos: x.Pos, Types: []Type{{Scalar, Named(x.Type)}}, Literal: x}
	case *syntax.Name:
		v, ok := b.variables.byName[x.Name]
		if !ok {
			fail(x.Pos, "unknown variable %s%s", x.Name, suggest(x.Name, maps.Keys(b.variables.byName)))
		}
		return v.read(x.Pos)
	case *syntax.Argument:
		arg, ok := b.options.Args[x.Name]
		if !ok {
			fail(x.Pos, "the script needs the argument %s; give it as %[1]s=VALUE after the script's name", x.Name)
		}
		value := b.expr(arg)
		value.Pos = x.Pos
		return value
	case *syntax.Operation:
		return b.builtin(&Expr{Pos: x.Pos, Name: x.Op, Args: b.values(x.Args...)})
	case *syntax.Cast:
		return b.builtin(&Expr{Pos: x.Pos, Name: CastName, Args: b.values(x.Arg), Target: typeNamed(x.Type)})
	case *syntax.Matrix:
		return b.builtin(&Expr{Pos: x.Pos, Name: MatrixName, Args: append(b.values(x.Rows, x.Cols), b.values(x.Cells...)...)})
	case *syntax.Frame:
		return b.builtin(&Expr{Pos: x.Pos, Name: FrameName, Args: b.values(slices.Concat(x.Columns, x.Labels)...)})
	case *syntax.Index:
		if x.Filter {
			return b.index(FilterName, x)
		}
		return b.index(IndexName, x)
	default:
		return b.call(expr.(*syntax.Call))
	}
}

func (b *body) index(name string, x *syntax.Index, extra ...*Expr) *Expr {
	call := &Expr{Pos: x.Pos, Name: name}
	for i, part := range x.Parts {
		call.Args = append(call.Args, b.values(part.Low, part.High)...)
		call.Ranges[i] = part.Range
	}
	call.Args = append(append(call.Args, extra...), b.value(x.X))
	return b.builtin(call)
}

func typesOf(args []*Expr) []Type {
	types := make([]Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type()
	}
	return types
}

func (b *body) builtin(call *Expr) *Expr {
	call.Builtin = b.options.Builtins[call.Name]
	if call.isOpen() {
		return call
	}
	var err error
	if call.Types, err = call.Builtin.Results(call, typesOf(call.Args)); err != nil {
		stage := syntax.Typing
		if call.Name == MatrixName || call.Name == FrameName || call.Name == IndexName {
			stage = syntax.Parsing
		}
		syntax.Fail(stage, call.Pos, "%w", err)
	}
	if slices.ContainsFunc(call.Types, Type.isLate) && !slices.ContainsFunc(typesOf(call.Args), Type.isLate) {
		b.lateTypes = true
	}
	return call
}

// expect returns x, which fits want, as a value of that very type. If its type is a
// size or is not known, that takes a call, which converts or checks it while running.
func (b *body) expect(x *Expr, want Type, what string) *Expr {
	if want.Value == Unknown || x.Type().Value == want.Value || x.Type().Kind == Any {
		return x
	}
	return &Expr{
		Pos: x.Pos, Types: []Type{want}, Name: ExpectName + " of " + what,
		Args: []*Expr{x}, Builtin: b.options.Builtins[ExpectName], Target: want,
	}
}

// call checks a call by name. The script's own functions come first, so that a new
// builtin never changes the meaning of a script. As in DAPHNE, map is the exception.
func (b *body) call(x *syntax.Call) *Expr {
	if overloads := b.overloads(x.Name); len(overloads) > 0 && x.Name != "map" {
		return b.userCall(x, overloads)
	}
	if feature, known := b.options.Unsupported[x.Name]; known {
		fail(x.Pos, "%s is not supported: daphne-lite has no %s", x.Name, feature)
	}
	builtin, ok := b.options.Builtins[x.Name]
	if !ok {
		names := slices.AppendSeq(slices.Clone(b.functions.names[:b.visible]), maps.Keys(b.options.Builtins))
		fail(x.Pos, "unknown function %s%s", x.Name, suggest(x.Name, slices.Values(names)))
	}
	names, least, most := builtin.Params(len(x.Args))
	order, err := arrange(x, names, least, most, builtin.AllowsGaps())
	if err != nil {
		fail(x.Pos, "%w", err)
	}
	call := &Expr{Pos: x.Pos, Name: x.Name}
	if x.Name == "map" {
		return b.builtin(b.mapCall(call, x.Args[order[0]], x.Args[order[1]]))
	}
	call.Args = permute(b.values(x.Args...), order)
	return b.builtin(call)
}

// arrange returns, for each parameter that is given, the number of its argument.
// With allowsGaps, an optional parameter that is skipped gets -1.
func arrange(x *syntax.Call, names []string, least, most int, allowsGaps bool) ([]int, error) {
	if n := len(x.Args); n < least || n > most {
		want := count(least, "argument")
		if most == math.MaxInt {
			want = "at least " + want
		} else if most > least {
			want = fmt.Sprintf("%d to %d arguments", least, most)
		}
		return nil, fmt.Errorf("%s(%s) takes %s, not %d", x.Name, strings.Join(names, ", "), want, n)
	}
	order := slices.Repeat([]int{-1}, max(len(x.Args), len(names)))
	for i, keyword := range x.Keywords {
		at := i
		if keyword != "" {
			at = slices.Index(names, keyword)
		}
		switch {
		case at < 0:
			return nil, fmt.Errorf("%s has no parameter %s%s", x.Name, keyword, suggest(keyword, slices.Values(names)))
		case order[at] >= 0:
			return nil, fmt.Errorf("the parameter %s of %s is given twice", keyword, x.Name)
		}
		order[at] = i
	}
	required := len(x.Args)
	if allowsGaps {
		required = least
	}
	if skipped := slices.Index(order[:required], -1); skipped >= 0 {
		return nil, fmt.Errorf("the parameter %s of %s is skipped", names[skipped], x.Name)
	}
	for len(order) > 0 && order[len(order)-1] < 0 {
		order = order[:len(order)-1]
	}
	return order, nil
}

func permute(args []*Expr, order []int) []*Expr {
	result := make([]*Expr, len(order))
	for i, from := range order {
		if from >= 0 {
			result[i] = args[from]
		}
	}
	return result
}
