package matio_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/internal/textset"
)

// piece is the length at which the reader cuts a line.
const piece = 1 << 20

// allocated returns the bytes that f takes from Go's heap, in all.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// In each file, the %s stands for a short text that is repeated for megabytes.
func TestALongerLineTakesNoMoreMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads tens of megabytes")
	}
	const market = "%%%%MatrixMarket matrix coordinate real general"
	for _, c := range []struct{ name, form, repeated, want string }{
		{"commas.csv", "%s", ",", "it is empty"},
		{"ragged.csv", "1,2\n3,4\n5,6\n7,8\n%s\n", "1,", "line 5, column 3"},
		{"header.csv", "a,%s\n1,2\n", "b", "1x2 [1 2]"},
		{"quoted.csv", "a,\"%s\"\n1,2\n", "b,\n", "1x2 [1 2]"},
		{"names.csv", "%s\n1,2\n", "b,", "names, but line 2 has 2 cells"},
		{"comment.tsv", "#%s\n1\t2\n", "\"", "1x2 [1 2]"},
		{"padded.csv", "1,2%s\n", " ", "1x2 [1 2]"},
		{"digits.csv", "0.%s\n2\n", "1", `line 1, column 1: "0.11111111111111111111111111111111111111" is longer than 1 MiB`},
		{"open.csv", "1,2\n3,\"%s", "4,5\n", "line 2, column 2: the quote is never closed"},
		{"banner.mtx", market + "%s\n1 1 1\n1 1 7\n", " x", "1x1 [7]"},
		{"entry.mtx", market + "\n1 1 1\n1 1 7%s\n", " 0", "1x1 [7]"},
		{"count.mtx", market + "\n1 1 %s1\n1 1 7\n", "0", "is not a count"},
	} {
		const short, long = 2 * piece, 10 * piece
		cost := map[int]uint64{}
		for _, length := range []int{short, long} {
			path := save(t, c.name, fmt.Sprintf(c.form, strings.Repeat(c.repeated, length/len(c.repeated))))
			cost[length] = allocated(func() {
				if got := read[float64](path); !strings.Contains(got, c.want) {
					t.Errorf("%s: got %.200s, want %s", c.name, got, c.want)
				}
			})
		}
		if cost[long] > cost[short]+(long-short)/2 {
			t.Errorf("%s: the bytes allocated, by the length of the line, are %v", c.name, cost)
		}
	}
}

// The end of the line's first piece falls on each byte of the last cells in turn.
func TestALineMayBeCutAnywhere(t *testing.T) {
	const tail = ` 12.5 ,"-3", "4" ,,6` + "\r\n"
	for shift := range len(tail) + 1 {
		path := save(t, "a.csv", "1"+strings.Repeat(" ", piece-2-shift)+","+tail+"1,2,3,4,5,6")
		if err := os.WriteFile(path+".meta", []byte(`{"numRows": 2, "numCols": 6}`), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, want := read[float64](path), "2x6 [1 12.5 -3 4 NaN 6 1 2 3 4 5 6]"; got != want {
			t.Errorf("cut %d bytes in: got %.200s, want %s", shift, got, want)
		}
	}
}

func TestRowsOfSeveralPiecesReadWhole(t *testing.T) {
	const cols = 400_000
	cells := make([]int32, cols)
	for j := range cells {
		cells[j] = int32(j)
	}
	line := strings.Trim(fmt.Sprint(cells), "[]")
	want := fmt.Sprintf("1x%d [%s]", cols, line)
	for name, content := range map[string]string{
		"commas.csv": strings.ReplaceAll(line, " ", ","),
		"quotes.csv": `"` + strings.ReplaceAll(line, " ", `";"`) + `"`,
		"spaces.csv": line,
		"values.mtx": fmt.Sprintf("%%%%MatrixMarket matrix array integer general\n1 %d\n%s", cols, line),
	} {
		if got := read[int32](save(t, name, content)); got != want {
			t.Errorf("%s: got %.200s", name, got)
		}
	}
}

// Only scripts read strings, so this goes below package matio.
func TestAStringTooLongForTheMemoryIsAnError(t *testing.T) {
	path := save(t, "a.csv", "a,"+strings.Repeat("b", 3*piece))
	if err := os.WriteFile(path+".meta", []byte(`{"numRows": 1, "numCols": 2, "valueType": "str"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	options := matfile.Options{Intern: new(textset.Set)}
	host := matfile.Host{Room: 24 * piece, Build: func(typ matfile.Type, shape matfile.Shape, fill func(matfile.Grid) error) error {
		return fill(matfile.Grid{Shape: shape, Type: typ, Bytes: make([]byte, 16), Pitch: 16})
	}}
	_, err := matfile.Read(t.Context(), host, path, options)
	if got := options.Intern.Texts(); err != nil || !slices.Equal(got, []string{"a", strings.Repeat("b", 3*piece)}) {
		t.Errorf("with room enough: got %.20q, and %v", got, err)
	}
	host.Room = 16 * piece
	const want = "line 1, column 2: the string is longer than 2 MiB"
	if _, err := matfile.Read(t.Context(), host, path, options); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
