package op_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// checkType compares the row of T with what Go knows of T, and returns T's tag.
func checkType[T op.Number](t *testing.T) op.Type {
	t.Helper()
	var zero T
	isFloat := (zero+1)/2 != 0
	isSigned := !isFloat && zero-1 < 0
	want := fmt.Sprintf("%T %d %v %v", zero, unsafe.Sizeof(zero), isFloat, isSigned)
	typ := op.TypeOf[T]()
	if got := fmt.Sprintf("%v %d %v %v", typ, typ.Size(), typ.IsFloat(), typ.IsSigned()); got != want {
		t.Errorf("name, size, IsFloat and IsSigned: got %s, want %s", got, want)
	}
	return typ
}

func TestTypesAgreeWithGo(t *testing.T) {
	want := []op.Type{
		checkType[int8](t), checkType[uint8](t), checkType[int32](t), checkType[uint32](t),
		checkType[int64](t), checkType[uint64](t), checkType[float32](t), checkType[float64](t),
	}
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(op.Types())); !slices.Equal(got, want) {
		t.Errorf("Types: got %v, want %v", got, want)
	}
}

func TestInvalidValues(t *testing.T) {
	types, codes := append(op.Types(), op.Float16, op.BFloat16), op.Codes()
	for n := range math.MaxUint8 + 1 {
		if typ := op.Type(n); !slices.Contains(types, typ) {
			if typ.String() != fmt.Sprintf("type(%d)", n) || typ.Size() != 8 || typ.IsFloat() || typ.IsSigned() {
				t.Errorf("Type(%d) is %q of %d bytes; IsFloat %v, IsSigned %v", n, typ, typ.Size(), typ.IsFloat(), typ.IsSigned())
			}
		}
		if code := op.Code(n); !slices.Contains(codes, code) {
			_, aggregates := code.Identity(op.Float64)
			if code.String() != fmt.Sprintf("op(%d)", n) || code.Arity() != 0 || code.IsTest() || code.Takes(op.Float64) || aggregates {
				t.Errorf("Code(%d) passes for the operation %q", n, code)
			}
		}
	}
}

func TestIsTestMeansOnlyOnesAndZeros(t *testing.T) {
	samples := []float64{-2, 0, 0.5, 3, math.NaN()}
	for _, code := range op.Codes() {
		onlyTruths := true
		for _, a := range samples {
			for _, b := range samples {
				args := []op.Scalar{op.Of(a), op.Of(b), op.Of(b)}
				result := code.Apply(args[:code.Arity()]...).Float64()
				onlyTruths = onlyTruths && (result == 0 || result == 1)
			}
		}
		if code.IsTest() != onlyTruths {
			t.Errorf("%v: IsTest is %v, want %v", code, code.IsTest(), onlyTruths)
		}
	}
}

// Scripts do their scalar arithmetic with these calls.
func BenchmarkScalars(b *testing.B) {
	for _, typ := range []op.Type{op.Int32, op.Int64, op.Float64} {
		b.Run(typ.String(), func(b *testing.B) {
			x := op.Int(typ, 1)
			for b.Loop() {
				x = op.Add.Apply(x, op.Int(typ, 3)).To(op.Float64).To(typ)
			}
		})
	}
}
