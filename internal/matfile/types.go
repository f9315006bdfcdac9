package matfile

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/half"
)

// A Type is the type of a matrix's cells. Each has the number of the op.Type of
// the same name, so a caller converts one to the other. The zero Type means that
// none is known.
type Type uint8

// The types.
const (
	Int8    Type = 1
	Uint8   Type = 2
	Int32   Type = 3
	Uint32  Type = 4
	Int64   Type = 5
	Uint64  Type = 6
	Float32 Type = 7
	Float64 Type = 8

	// These store float32 values; see narrow.go.
	Float16  Type = 9
	BFloat16 Type = 10
)

type number interface {
	int8 | uint8 | uint16 | int32 | uint32 | int64 | uint64 | float32 | float64
}

// A typeInfo is what each format calls a type, and the code for cells of that type.
type typeInfo struct {
	goName, metaName, numpyName string
	daphneCode                  uint8
	loops
}

// typeTable is never written to.
var typeTable = [...]typeInfo{
	Int8:    {"int8", "si8", "i1", 0, loopsOf[int8]{}},
	Uint8:   {"uint8", "ui8", "u1", 3, loopsOf[uint8]{}},
	Int32:   {"int32", "si32", "i4", 1, loopsOf[int32]{}},
	Uint32:  {"uint32", "ui32", "u4", 4, loopsOf[uint32]{}},
	Int64:   {"int64", "si64", "i8", 2, loopsOf[int64]{}},
	Uint64:  {"uint64", "ui64", "u8", 5, loopsOf[uint64]{}},
	Float32: {"float32", "f32", "f4", 6, loopsOf[float32]{}},
	Float64: {"float64", "f64", "f8", 7, loopsOf[float64]{}},

	Float16:  {"float16", "f32", "f2", 6, narrowLoops{widen: half.Widen16}},
	BFloat16: {"bfloat16", "f32", "", 6, narrowLoops{widen: half.WidenB16}},
}

func (t Type) info() *typeInfo { return &typeTable[t] }

func (t Type) size() int { return t.info().size() }

// String returns the name of the Go type.
func (t Type) String() string { return t.info().goName }

// findType returns the first type that matches, or 0.
func findType(matches func(*typeInfo) bool) Type {
	for t := range typeTable {
		if info := &typeTable[t]; info.loops != nil && matches(info) {
			return Type(t)
		}
	}
	return 0
}

// loops is the work on cells that depends on their type. Each call handles many
// cells, so the type is not chosen again for each one.
type loops interface {
	size() int
	isFloat() bool

	// These are in convert.go.
	convert(to Type, dst, src []byte)
	fromFloats(dst []byte, src []float64)
	fromInts(dst []byte, src []int64)
	fromUints(dst []byte, src []uint64)
	transpose(dst Grid, firstCol int, src Grid)

	// These are in format.go, routes.go and market.go.
	formatter(g Grid, digits int) Formatter
	sprint(cell []byte) string
	numberStore(p *numbers, g Grid) store
	parseMarket(m *market, g Grid) error
}

// loopsOf implements loops for cells of type T.
type loopsOf[T number] struct{}

func (loopsOf[T]) size() int     { return int(unsafe.Sizeof(T(0))) }
func (loopsOf[T]) isFloat() bool { return isFloat[T]() }

func isFloat[T number]() bool { return T(1)/2 != 0 }

// isUnsigned reports whether subtracting 1 from 0 wraps around.
func isUnsigned[T number]() bool { return T(0)-1 > 0 }

func bitsOf[T number]() int { return 8 * int(unsafe.Sizeof(T(0))) }
