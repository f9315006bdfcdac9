package simd

import (
	"fmt"
	"strings"
	"sync"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file is the agreement between the look-ups and the generator, which
// writes the assembly and lists each function in index under its Key.

// A Kind is a family of primitives that use a [Call] in the same way.
type Kind string

// The kinds, each named after its look-up.
const (
	KindMap           Kind = "Map"
	KindMapProduct    Kind = "MapProduct"
	KindCopy          Kind = "Copy"
	KindCast          Kind = "Cast"
	KindCount         Kind = "Count"
	KindTranspose     Kind = "Transpose" // of one strip
	KindReduceRows    Kind = "ReduceRows"
	KindScan          Kind = "Scan" // of strips
	KindDotRows       Kind = "DotRows"
	KindDotCols       Kind = "DotCols"
	KindMagnitudes    Kind = "Magnitudes"
	KindTile          Kind = "Tile"
	KindPackedTile    Kind = "PackedTile"
	KindLesserTile    Kind = "LesserTile"
	KindTwist         Kind = "Twist"
	KindTemper        Kind = "Temper"
	KindCountRejected Kind = "CountRejected"
	KindTryWords      Kind = "TryWords"
	KindScaleWords    Kind = "ScaleWords"

	// These are the passes of [Random].
	KindShuffleRound Kind = "ShuffleRound"
	KindPhilox       Kind = "Philox"
	KindUnit         Kind = "Unit"
	KindNormal       Kind = "Normal"
)

// A Key identifies a function in assembly. The fields that its kind does not
// need are zero.
type Key struct {
	Level   isa.Level
	Type    op.Type // of Dst
	Code    op.Code
	Splat   Splat
	From    op.Type // the type of A, in a cast or where it is widened
	Vectors uint8   // in a row of a tile
	Partial bool    // whether the last of those vectors is not full
	Kind    Kind
}

// String returns the name of the function.
func (k Key) String() string {
	title := func(s fmt.Stringer) string { return strings.ToUpper(s.String()[:1]) + s.String()[1:] }
	name := k.Level.String() + title(k.Type) + string(k.Kind)
	if k.Code != 0 {
		name += title(k.Code)
	}
	if k.From != 0 {
		name += title(k.From)
	}
	if k.Vectors != 0 {
		name += fmt.Sprint(k.Vectors)
	}
	if k.Partial {
		name += "Partial"
	}
	if k.Splat != 0 {
		name += "Splat" + k.Splat.String()
	}
	return name
}

// Omitted reports whether a map or a reduction has no assembly on purpose. Every other
// one has it for each level, and a test holds that.
func (k Key) Omitted() bool {
	switch k.Kind {
	case KindReduceRows:
		return k.Code == op.Mul // a lane of its own could overflow where the cells in order do not
	case KindMap: // a power of integers needs a loop of its own length for each cell
		return !k.Code.Takes(k.Type) || k.Code == op.Pow && !k.Type.IsFloat()
	default:
		return false
	}
}

// Shared returns the key of the function that does the work of k. Many primitives of
// integers do the same to their bits, and so have one function between them.
func (k Key) Shared() Key {
	switch k.Kind {
	case KindCopy:
		k.Type = moverOf(k.Type.Size()).typ
	case KindCast:
		if k.Type.IsFloat() || k.From.IsFloat() {
			return k
		}
		if k.Type.Size() == k.From.Size() {
			return Key{Kind: KindCopy, Level: k.Level, Type: k.Type}.Shared()
		}
		if k.Type.Size() < k.From.Size() {
			k.From = signed(k.From)
		}
		k.Type = signed(k.Type)
		return k
	case KindMap, KindMapProduct, KindReduceRows, KindScan, KindDotRows, KindDotCols:
		if !k.Type.IsFloat() {
			k.Code, k.Type = sharedByIntegers(k.Code, k.Type)
		}
	}
	if k.Type.Size() == 1 { // a vector of AVX2 has enough of them
		k.Level = k.Level.Narrow()
	}
	return k
}

func sharedByIntegers(code op.Code, t op.Type) (op.Code, op.Type) {
	switch code {
	case op.Min, op.MinLeft, op.MinNumber:
		return op.Min, t
	case op.Max, op.MaxLeft, op.MaxNumber:
		return op.Max, t
	case op.Round, op.Floor, op.Ceil:
		return op.Round, signed(t)
	case 0, op.Neg, op.IsNaN, op.Add, op.Sub, op.Mul, op.Eq, op.Ne, op.And, op.Or, op.Select:
		return code, signed(t)
	default:
		return code, t
	}
}

// signed returns the signed integers that are as wide as t.
func signed(t op.Type) op.Type { return integersBySize()[integerKind{t.Size(), true}] }

// unsigned returns the unsigned integers that are as wide as t.
func unsigned(t op.Type) op.Type { return integersBySize()[integerKind{t.Size(), false}] }

type integerKind struct {
	size   int
	signed bool
}

// integersBySize has each type of integer that package op has.
var integersBySize = sync.OnceValue(func() map[integerKind]op.Type {
	types := map[integerKind]op.Type{}
	for _, t := range op.Types() {
		if !t.IsFloat() {
			types[integerKind{t.Size(), t.IsSigned()}] = t
		}
	}
	return types
})

type entry struct {
	Key
	f Func
}

// byKey is the index as a map, which is made at its first use and never changed.
var byKey = sync.OnceValue(func() map[Key]Func {
	functions := make(map[Key]Func, len(index))
	for _, e := range index {
		functions[e.Key] = e.f
	}
	return functions
})

// assembly returns the function that does the work of the key, or nil.
func assembly(key Key) Func { return byKey()[key.Shared()] }

// fastest returns the assembly that has the key if there is any, and else the twin.
func fastest(key Key, twin Func) Func {
	if f := assembly(key); f != nil {
		return f
	}
	return twin
}
