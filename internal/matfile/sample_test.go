package matfile

import (
	"math/rand/v2"
	"testing"
)

func TestTheQuickWayDescribesACellAsTheGeneralOneDoes(t *testing.T) {
	parts := []string{"-", "+", ".", ",", "0", "7", "12", "345", "000", "2147483648", "e", "E", "e+", "e-", " ", "%"}
	random := rand.New(rand.NewPCG(1, 19))
	p := &numbers{dressed: true}
	taken := 0
	for range 100_000 {
		text := ""
		for range 1 + random.IntN(6) {
			text += parts[random.IntN(len(parts))]
		}
		got, ok := describeDecimal([]byte(text))
		if !ok {
			continue
		}
		taken++
		if want := describeAny(text, p); got != want {
			t.Fatalf("%q: got %+v, want %+v", text, got, want)
		}
	}
	if taken < 5000 {
		t.Errorf("the quick way took only %d cells", taken)
	}
}
