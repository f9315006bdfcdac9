package op

import (
	"math"
	"reflect"
	"strconv"
	"unsafe"
)

// A Type is the value type of a matrix's cells.
type Type uint8

// The value types. The zero Type is invalid.
const (
	Int8 Type = iota + 1
	Uint8
	Int32
	Uint32
	Int64
	Uint64
	Float32
	Float64

	// These two are only ways to store Float32, in half its bytes. They have no arithmetic,
	// no expression has them as its type, and [Types] leaves them out.
	Float16  // IEEE 754's binary16: 11 significant bits, and numbers up to 65504
	BFloat16 // the upper half of a Float32: 8 significant bits, and nearly all of its range
)

// A kind says what the bits of a cell mean.
type kind uint8

const (
	noKind kind = iota
	signed
	unsigned
	floating
)

type typeRow struct {
	name string
	size uint8 // in bytes
	kind kind
}

// typeTable has a row for each type. It has empty ones for all the invalid
// values of a Type too, so that a look-up needs no test of the index.
var typeTable = [math.MaxUint8 + 1]typeRow{
	Int8:    {"int8", 1, signed},
	Uint8:   {"uint8", 1, unsigned},
	Int32:   {"int32", 4, signed},
	Uint32:  {"uint32", 4, unsigned},
	Int64:   {"int64", 8, signed},
	Uint64:  {"uint64", 8, unsigned},
	Float32: {"float32", 4, floating},
	Float64: {"float64", 8, floating},

	Float16:  {"float16", 2, floating},
	BFloat16: {"bfloat16", 2, floating},
}

// Types returns every value type. Their order means nothing, and a later
// release may add more.
func Types() []Type {
	var types []Type
	for t, row := range typeTable {
		if row.kind != noKind && !Type(t).isNarrow() {
			types = append(types, Type(t))
		}
	}
	return types
}

// Number lists the Go types that have a [Type].
type Number interface {
	int8 | uint8 | int32 | uint32 | int64 | uint64 | float32 | float64
}

// TypeOf returns the tag of T.
func TypeOf[T Number]() Type {
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Int8:
		return Int8
	case reflect.Uint8:
		return Uint8
	case reflect.Int32:
		return Int32
	case reflect.Uint32:
		return Uint32
	case reflect.Int64:
		return Int64
	case reflect.Uint64:
		return Uint64
	case reflect.Float32:
		return Float32
	default:
		return Float64
	}
}

// Size returns the number of bytes in a cell.
func (t Type) Size() int {
	if size := typeTable[t].size; size != 0 {
		return int(size)
	}
	return 8 // an invalid type's cells are as wide as a Scalar's bits
}

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return typeTable[t].kind == floating }

// isNarrow reports whether t is only a way to store Float32.
func (t Type) isNarrow() bool { return t == Float16 || t == BFloat16 }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return typeTable[t].kind == signed }

// String returns the name of the Go type, or "float16" or "bfloat16".
func (t Type) String() string {
	if typeTable[t].kind == noKind {
		return "type(" + strconv.Itoa(int(t)) + ")"
	}
	return typeTable[t].name
}

// Lowest returns the least value of t, which for floats is -Inf.
func (t Type) Lowest() Scalar { return Float(t, math.Inf(-1)) }

// Highest returns the greatest value of t, which for floats is +Inf.
func (t Type) Highest() Scalar { return Float(t, math.Inf(1)) }

// Cells returns aligned memory as cells of type T.
func Cells[T Number](memory []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(T(0))))
}

// Bytes returns the memory of cells.
func Bytes[T Number](cells []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells)*int(unsafe.Sizeof(T(0))))
}

// An Axis says what gets one value of an aggregate.
type Axis uint8

// The axes.
const (
	PerRow Axis = iota // each row: the result is a column
	PerCol             // each column: the result is a row
	All                // the matrix: the result is 1x1
)

// String returns the name of the constant.
func (a Axis) String() string {
	switch a {
	case PerRow:
		return "PerRow"
	case PerCol:
		return "PerCol"
	case All:
		return "All"
	default:
		return "an unknown axis"
	}
}
