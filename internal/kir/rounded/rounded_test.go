package rounded_test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/emu"
	"github.com/daphne-lite/daphne-lite/internal/kir/rounded"
)

// roughened returns k as a poor device would run it: Fma rounds twice, and each quotient
// and root is off by as many units as argument 2 says.
func roughened(t *testing.T, k *kir.Kernel) *kir.Kernel {
	return kir.Rewrite(k, func(b *kir.Builder, in kir.Instr) (kir.Value, bool) {
		var exact kir.Value
		switch in.Op {
		case kir.OpFma:
			return b.Add(b.Mul(in.A, in.B), in.C), true
		case kir.OpDiv:
			exact = b.Div(in.A, in.B)
		case kir.OpSqrt:
			exact = b.Sqrt(in.A)
		default:
			return 0, false
		}
		if in.Type != kir.F32 {
			t.Fatal("the kernel counts on the device for a float64 quotient or root")
		}
		return b.Bitcast(kir.F32, b.Add(b.Bitcast(kir.U32, exact), b.FromWord(kir.U32, b.Arg(2)))), true
	})
}

// operands returns pairs of every kind: special, subnormal, with short quotients and roots, and
// with ones that lie next to the middle between two floats.
func operands[T float32 | float64](r *rand.Rand, fraction, bias int) (pairs [][2]T) {
	least, last := math.Ldexp(1, 1-bias-fraction), math.Ldexp(1, -fraction)
	var specials []T
	for _, x := range []float64{
		0, 1, 2, 3, 4, 49, 1 + last, 2 - last, 4 - 2*last, least, 3 * least, math.Ldexp(1, 1-bias), math.Ldexp(2-last, bias), math.Inf(1), math.NaN(),
	} {
		specials = append(specials, T(x), T(-x))
	}
	for _, x := range specials {
		for _, y := range specials {
			pairs = append(pairs, [2]T{x, y})
		}
	}
	anywhere := func() T { return T(math.Ldexp(r.NormFloat64(), r.IntN(2*bias+fraction)-bias-fraction)) }
	for range 2000 {
		x, y, short := T(1+r.Float64()), T(1+r.Float64()), T(1+r.IntN(1000))
		middle := math.FMA(float64(x), float64(y), float64(y)*last/2)
		pairs = append(pairs, [2]T{anywhere(), anywhere()}, [2]T{x, y}, [2]T{short * short, short}, [2]T{T(middle), y},
			[2]T{x * (x + T(last)), y}, [2]T{T(least) * short, T(1 + r.IntN(16))}, [2]T{T(math.Ldexp(float64(x), 1-bias)), y * short})
	}
	return pairs
}

func check[T float32 | float64](t *testing.T, typ kir.Type, fraction, bias int, bits func(T) uint64) {
	b := kir.NewBuilder("both", 1)
	x, y := b.FromWord(typ, b.Arg(0)), b.FromWord(typ, b.Arg(1))
	b.Store(b.Int(kir.U64, 0), b.Div(x, y))
	b.Store(b.Int(kir.U64, 8), b.Sqrt(x))
	b.Arg(2)
	k := roughened(t, rounded.Kernel(b.Finish()))

	const worst = 5 // units; Vulkan lets a root be the quotient of 1 and a rough reciprocal root
	r := rand.New(rand.NewPCG(1, 2))
	for _, pair := range operands[T](r, fraction, bias) {
		var results [16]byte
		off := r.IntN(2*worst+1) - worst
		memory := func(addr uint64, n int) []byte { return results[addr:][:n] }
		if err := emu.Run(k, 1, []uint64{bits(pair[0]), bits(pair[1]), uint64(off)}, memory); err != nil {
			t.Fatal(err)
		}
		for i, want := range []T{pair[0] / pair[1], T(math.Sqrt(float64(pair[0])))} {
			got := binary.LittleEndian.Uint64(results[8*i:])
			bothNaN := math.IsNaN(float64(want)) && got&^bits(T(math.Copysign(0, -1))) > bits(T(math.Inf(1)))
			if got != bits(want) && !bothNaN {
				t.Fatalf("the %s of %v, with estimates off by %d: got the bits %#x, want %#x", []string{"quotient", "root"}[i], pair, off, got, bits(want))
			}
		}
	}
}

func TestFloat32IsCorrectlyRounded(t *testing.T) {
	check(t, kir.F32, 23, 127, func(x float32) uint64 { return uint64(math.Float32bits(x)) })
}

func TestFloat64IsCorrectlyRounded(t *testing.T) { check(t, kir.F64, 52, 1023, math.Float64bits) }
