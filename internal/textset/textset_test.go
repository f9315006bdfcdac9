package textset

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestASetNumbersAsAMapDoes(t *testing.T) {
	var (
		set    Set
		texts  []string
		buffer []byte
	)
	numbers := map[string]int{}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 200_000 {
		text := strings.Repeat(strconv.Itoa(random.IntN(50_000)), random.IntN(4))
		want, seen := numbers[text]
		if !seen {
			want = len(texts)
			numbers[text] = want
			texts = append(texts, text)
		}
		if i%30_000 == 0 { // Neither may change any number.
			set.Reserve(i, i)
			set.Prefetch([]byte(text), []uint32{0, uint32(len(text))})
		}
		got, isNew := 0, !seen
		if i%2 == 0 {
			got = set.Number(text)
		} else {
			buffer = append(buffer[:0], text...)
			got, isNew = set.NumberOfBytes(buffer)
		}
		if i%7_000 == 0 && !slices.Equal(set.Texts(), texts) {
			t.Fatalf("after %d strings, the texts differ from those that were added", i)
		}
		if got != want || isNew == seen {
			t.Fatalf("%q is %d, new %v; want %d, new %v", text, got, isNew, want, !seen)
		}
	}
	if !slices.Equal(set.Texts(), texts) {
		t.Error("the texts differ from those that were added")
	}
}
