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
)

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
	switch t {
	case Int8, Uint8:
		return 1
	case Int32, Uint32, Float32:
		return 4
	default:
		return 8
	}
}

// IsFloat reports whether t is Float32 or Float64.
func (t Type) IsFloat() bool { return t == Float32 || t == Float64 }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return t == Int8 || t == Int32 || t == Int64 }

// String returns the name of the Go type.
func (t Type) String() string {
	if t < Int8 || t > Float64 {
		return "type(" + strconv.Itoa(int(t)) + ")"
	}
	return [...]string{"int8", "uint8", "int32", "uint32", "int64", "uint64", "float32", "float64"}[t-Int8]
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
	return [...]string{"PerRow", "PerCol", "All", "an unknown axis"}[min(a, All+1)]
}
