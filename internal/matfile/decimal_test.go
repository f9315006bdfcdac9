package matfile

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestPlainDecimalsRoundAsStrconvDoes(t *testing.T) {
	check := func(text string, wantPlain bool) {
		got, isPlain := plainDecimal([]byte(text + "12345678")[:len(text)], '.')
		want, _ := strconv.ParseFloat(text, 64)
		if isPlain != wantPlain || isPlain && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%q: got %v, %v; want %v, %v", text, got, isPlain, want, wantPlain)
		}
	}
	for _, text := range []string{"0", "-0", "5.", ".5", "-0.00000000000000000000000", "9999999999999999999", "4503599627370496.5", "4503599627370497.5"} {
		check(text, true)
	}
	for _, text := range []string{"", "-", ".", "-.", "1.2.3", "1,5", "1e3", "0.5e3", "0.1234567:", "0.1/", "0.1é", "--1", "+1", "10000000000000000000", "1.0000000000000000001"} {
		check(text, false)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300_000 {
		n := random.Uint64N(1e19) >> random.IntN(64)
		if i%3 == 0 { // It lies halfway between two floats, or just beside that.
			n = (1<<53+2*random.Uint64N(1<<52)+1)*powersOf5[random.IntN(4)] + random.Uint64N(3) - 1
		}
		digits := strings.Repeat("0", random.IntN(8)) + strconv.FormatUint(n, 10)
		point := random.IntN(len(digits) + 1)
		if i%3 == 0 {
			point = len(digits) - random.IntN(4)
		}
		check("-"[:i%2]+digits[:point]+"."+digits[point:], true)
	}
}
