package interp

import (
	"errors"
	"fmt"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
)

// A typing gives the type of one result.
type typing func(args []check.Type) check.Type

// A valueTyping gives its value type.
type valueTyping func(args []check.Type) check.ValueType

// gives returns the rule of a builtin that takes whatever its signature allows.
func gives(results ...typing) rule {
	return func(_ *check.Expr, args []check.Type) (types []check.Type, _ error) {
		for _, result := range results {
			types = append(types, result(args))
		}
		return types, nil
	}
}

func of(kind check.Kind, value valueTyping) typing {
	return func(args []check.Type) check.Type { return check.Type{Kind: kind, Value: value(args)} }
}

func aMatrix(value valueTyping) typing { return of(check.Matrix, value) }
func aScalar(value valueTyping) typing { return of(check.Scalar, value) }

// broadcast is a matrix if any argument is, and else a scalar.
func broadcast(value valueTyping) typing {
	return func(args []check.Type) check.Type {
		t := scalarOf(value(args))
		for _, arg := range args {
			t.Kind = max(t.Kind, arg.Kind)
		}
		return t
	}
}

func always(t check.ValueType) valueTyping { return func([]check.Type) check.ValueType { return t } }

func first(args []check.Type) check.ValueType { return args[0].Value }

func promoted(args []check.Type) check.ValueType {
	t := args[0].Value
	for _, arg := range args {
		t = check.Promote(t, arg.Value)
	}
	return t
}

// among is the highest type of args[from:to].
func among(from, to int) valueTyping {
	return func(args []check.Type) check.ValueType { return promoted(args[from:to]) }
}

func floating(value valueTyping) valueTyping {
	return func(args []check.Type) check.ValueType { return value(args).Float() }
}

// coded is the highest type, with strings turned into integers.
func coded(args []check.Type) check.ValueType {
	if t := promoted(args); t != check.Str {
		return t
	}
	return check.SI64
}

// logical is the type of && and ||.
func logical(args []check.Type) check.ValueType {
	if t := promoted(args); !t.IsFloat() && t != check.Size {
		return t
	}
	return check.UI64
}

func one(t check.Type) ([]check.Type, error) { return []check.Type{t}, nil }

func castRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	t := x.Target
	if t.Kind == check.Any {
		t.Kind = args[0].Kind
	}
	if t.Value == check.Unknown {
		t.Value = args[0].Value
	}
	if t.Kind == check.Frame {
		return one(aFrame(args))
	}
	return one(t)
}

func expectRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	if !args[0].Fits(x.Target) {
		return nil, fmt.Errorf("%s is %v, and must be %v", x.Name, args[0], x.Target)
	}
	return one(x.Target)
}

// widenRule gives the higher of a number's type and the target's.
func widenRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	if args[0].Value == check.Str {
		return expectRule(x, args)
	}
	return one(check.Type{Kind: args[0].Kind, Value: check.Promote(args[0].Value, x.Target.Value)})
}

func choiceRule(_ *check.Expr, args []check.Type) ([]check.Type, error) {
	a, b := args[1], args[2]
	if args[0].Kind == check.Matrix && !a.Kind.HoldsMatrices() && !b.Kind.HoldsMatrices() {
		a.Kind, b.Kind = check.Matrix, check.Matrix
	}
	if args[0].Kind == check.Matrix && a.Kind == check.Frame && b.Kind == check.Frame {
		return nil, errors.New("the choice between two frames needs a scalar as its condition, not a matrix")
	}
	if !a.Fits(b) || args[0].Kind == check.Matrix && a.Kind != check.Matrix {
		return nil, fmt.Errorf("the choice is between %v and %v, but they must have one type", args[1], args[2])
	}
	return one(check.Type{Kind: a.Kind, Value: promoted(args[1:])})
}

func literalRule(_ *check.Expr, args []check.Type) ([]check.Type, error) {
	cells := args[2:]
	if len(cells) == 0 {
		return nil, errors.New("a matrix literal needs at least one element")
	}
	for _, cell := range cells {
		if cell.Kind != check.Scalar {
			return nil, fmt.Errorf("the elements of a matrix literal are scalars, not %v", cell)
		}
		if t := promoted([]check.Type{cell, cells[0]}); t == check.Str && cell != cells[0] {
			return nil, errors.New("a matrix literal cannot mix strings with numbers")
		}
	}
	return one(matrixOf(promoted(cells)))
}

func filterRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	if x.Ranges != [2]bool{} {
		return nil, errors.New("filtering takes columns of 0 and 1, not ranges")
	}
	return one(args[4])
}

func updateRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	cells, target := args[4], args[5]
	if replacesWhole(x, cells) {
		return one(cells)
	}
	if !assignable(cells, target) {
		return nil, fmt.Errorf("%v cannot be assigned to a part of %v; cast it first", cells, target)
	}
	return one(target)
}

// assignable reports whether cells may go into a part of a matrix.
func assignable(cells, target check.Type) bool {
	if cells.Kind != check.Scalar {
		return cells.Fits(target)
	}
	// Whether the matrix can hold a number of another type depends on its value.
	bothNumeric := cells.Value != check.Str && target.Value != check.Str
	return bothNumeric || matrixOf(cells.Value).Fits(target)
}

// replacesWhole reports whether an indexed assignment is X[,] = Y with a matrix Y,
// which means X = Y.
func replacesWhole(x *check.Expr, cells check.Type) bool {
	return cells.Kind == check.Matrix && [4]*check.Expr(x.Args) == [4]*check.Expr{}
}

// aggregateRule gives a scalar, or with an axis a matrix.
func aggregateRule(value valueTyping) rule {
	return func(x *check.Expr, args []check.Type) ([]check.Type, error) {
		switch {
		case len(args) == 1:
			return one(scalarOf(value(args)))
		case len(args) == 3:
			return nil, fmt.Errorf("%s by groups is not supported", x.Name)
		}
		return []check.Type{matrixOf(value(args))}, checkAxis(x, args, 1)
	}
}

// checkAxis refuses argument i before the script runs, if it is a literal that is no axis.
func checkAxis(x *check.Expr, args []check.Type, i int) error {
	if literal := x.Args[i].Literal; literal != nil && !args[i].Value.IsFloat() && literal.Bits > 1 {
		return badAxis(x, int(literal.Bits))
	}
	return nil
}

func badAxis(x *check.Expr, axis int) error {
	return fmt.Errorf("the axis of %s is 0, for one value per row, or 1, for one per column, not %d", x.Name, axis)
}

// sortRule refuses sort(X, false), which was surely meant to descend.
func sortRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	if args[1].Value == check.Bool {
		return nil, errors.New("sort takes the axis, 0 or 1, before it takes whether to ascend")
	}
	return []check.Type{matrixOf(first(args))}, checkAxis(x, args, 1)
}

func orderRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	if len(args) < 4 || len(args)%2 != 0 {
		return nil, errors.New("order takes a matrix or a frame, some columns, as many directions, and whether to return positions")
	}
	// The last argument chooses the result's type, which is known only if it is a literal.
	switch positions := x.Args[len(args)-1].Literal; {
	case positions == nil && args[0].Kind == check.Frame:
		return nil, errors.New("order of a frame needs true or false as its last argument, since that decides between a matrix and a frame")
	case positions == nil:
		return one(matrixOf(check.Unknown))
	case positions.Bits != 0:
		return one(matrixOf(check.Size))
	default:
		return one(args[0])
	}
}

func binRule(_ *check.Expr, args []check.Type) ([]check.Type, error) {
	if len(args) == 3 {
		return nil, errors.New("bin takes both min and max, or neither")
	}
	return one(args[0])
}

func listRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	for _, arg := range args {
		if !matrixOf(arg.Value).Fits(matrixOf(args[0].Value)) {
			return nil, fmt.Errorf("%s: a list of %v cannot hold %v", x.Name, matrixOf(args[0].Value), arg)
		}
	}
	return one(check.Type{Kind: check.List, Value: args[0].Value})
}

func mapRule(x *check.Expr, _ []check.Type) ([]check.Type, error) {
	return one(matrixOf(x.Target.Value))
}

func textRule(x *check.Expr, args []check.Type) ([]check.Type, error) {
	if t := promoted(args); t != check.Str && t != check.Unknown {
		return nil, fmt.Errorf("%s needs strings, not %v", x.Name, args[0])
	}
	return one(broadcast(always(check.Str))(args))
}
