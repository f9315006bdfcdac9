package irmath_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/emu"
	"github.com/daphne-lite/daphne-lite/internal/kir/translate"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func TestRegistersHoldTheirCells(t *testing.T) {
	for _, typ := range op.Types() {
		ir := irmath.Type(typ)
		if ir.Size() != max(typ.Size(), 4) || ir.IsFloat() != typ.IsFloat() || ir.IsSigned() != typ.IsSigned() {
			t.Errorf("%v has the IR's type %d", typ, ir)
		}
	}
}

// A code that op has and this package lacks fails here, as does an instruction
// that the dialect lacks.
func TestEveryOperationIsWrittenForEveryDialect(t *testing.T) {
	for _, limits := range []alloc.Limits{{Dialect: alloc.PTX, Float64: true}, {Dialect: alloc.SPIRV, Driver: alloc.NVIDIA, Float64: true}, {Dialect: alloc.SPIRV}} {
		for _, typ := range op.Types() {
			for _, code := range op.Codes() {
				if !code.Takes(typ) {
					continue
				}
				t.Run(fmt.Sprintf("%s/float64=%v/%v/%v", limits.Dialect, limits.Float64, typ, code), func(t *testing.T) {
					k := irmath.Function(limits, code, typ)
					if _, err := translate.To(string(limits.Dialect), string(limits.Driver), k); err != nil {
						t.Fatal(err)
					}
					checkAgainstScalars(t, k, code, typ)
				})
			}
		}
	}
}

func checkAgainstScalars(t *testing.T, k *kir.Kernel, code op.Code, typ op.Type) {
	samples := []float64{0, 0.75, -1, 3, -7.5, math.Inf(-1), math.NaN()}
	for _, x := range samples {
		for _, y := range samples {
			args := []op.Scalar{op.Float(typ, x), op.Float(typ, y), op.Int(typ, 5)}
			var result [8]byte
			memory := func(_ uint64, n int) []byte { return result[:n] }
			if err := emu.Run(k, 1, []uint64{args[0].Bits(), args[1].Bits(), args[2].Bits()}, memory); err != nil {
				t.Fatal(err)
			}
			args = args[:code.Arity()]
			got := op.FromBits(typ, binary.LittleEndian.Uint64(result[:]))
			if want := code.Apply(args...); !near(got, want) {
				t.Errorf("of %v: got %v, want %v", args, got, want)
			}
		}
	}
}

// near is loose, because package kernels tests the bounds of the errors.
func near(got, want op.Scalar) bool {
	if got == want || !want.Type().IsFloat() {
		return got == want
	}
	x, y := got.Float64(), want.Float64()
	return x == y || math.IsNaN(x) && math.IsNaN(y) || math.Abs(x/y-1) < 1e-6
}
