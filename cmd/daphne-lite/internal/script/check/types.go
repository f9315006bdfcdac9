package check

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
)

// A Kind is what a value consists of.
type Kind uint8

// The kinds. Any is that of an untyped parameter before its function is called.
const (
	Any Kind = iota
	Scalar
	Matrix
	List
	Frame // Its Value is always Unknown, since each column has its own.
)

// HoldsMatrices reports whether a value of the kind is made of matrices, and is not one itself.
func (k Kind) HoldsMatrices() bool { return k == List || k == Frame }

// A ValueType is the type of a scalar or of a matrix's cells. They are in the
// order of their ranks, but for Unknown: the type of a file that is not yet read.
type ValueType uint8

// The value types. Size is that of counts and positions, and has no name in scripts.
// It is signed, so that a difference of two is right.
const (
	Unknown ValueType = iota
	Bool
	SI8
	UI8
	SI32
	UI32
	Size
	SI64
	UI64
	F32
	F64
	Str
)

func valueTypeNames() []string {
	return []string{"", "bool", "si8", "ui8", "si32", "ui32", "size", "si64", "ui64", "f32", "f64", "str"}
}

// Named returns the value type of the given name, or Unknown.
func Named(name string) ValueType { return ValueType(max(slices.Index(valueTypeNames(), name), 0)) }

func (v ValueType) String() string { return valueTypeNames()[v] }

// IsUnsigned reports whether v is an integer type without negative values.
func (v ValueType) IsUnsigned() bool { return v == UI8 || v == UI32 || v == UI64 }

// IsFloat reports whether v is F32 or F64.
func (v ValueType) IsFloat() bool { return v == F32 || v == F64 }

// Float returns the type in which functions of v are computed.
func (v ValueType) Float() ValueType {
	if v == Unknown || v == F32 {
		return v
	}
	return F64
}

// Promote returns the higher of two types.
func Promote(a, b ValueType) ValueType {
	if a == Unknown || b == Unknown {
		return Unknown
	}
	return max(a, b)
}

// A Type is all that is known of a value before the script runs.
type Type struct {
	Kind  Kind
	Value ValueType
}

func typeNamed(name syntax.TypeName) Type {
	return Type{map[string]Kind{"scalar": Scalar, "matrix": Matrix, "frame": Frame}[name.Kind], Named(name.Value)}
}

func (t Type) String() string {
	kind := [...]string{"anything", "scalar", "matrix", "list", "frame"}[t.Kind]
	switch {
	case t.Value == Unknown:
		return kind
	case t.Kind == Scalar:
		return t.Value.String()
	default:
		return kind + "<" + t.Value.String() + ">"
	}
}

// Fits reports whether a value of type t may be one of type want, as far as
// both are known. A size, which has no name, passes for either 64-bit integer.
func (t Type) Fits(want Type) bool {
	if t.Kind != want.Kind && t.Kind != Any && want.Kind != Any {
		return false
	}
	low, high := min(t.Value, want.Value), max(t.Value, want.Value)
	return low == high || low == Unknown || low == Size && high <= UI64
}

// isLate reports whether t is of a value whose value type is known only while running.
func (t Type) isLate() bool { return t.Kind != Any && t.Kind != Frame && t.Value == Unknown }

// join returns what is known of a value that has either of two types.
func join(a, b Type) Type {
	if a.Kind != b.Kind {
		return Type{}
	}
	if a.Value != b.Value {
		a.Value = Unknown
	}
	return a
}
