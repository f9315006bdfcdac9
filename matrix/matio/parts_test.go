package matio_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// oddTable returns a table of a number, a text and two more numbers. Up to two of its lines have some oddity.
func oddTable(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var lines []string
	for range 3 + random.IntN(30) {
		lines = append(lines, fmt.Sprintf("%d;%s;%d;%d", random.IntN(99), pick("ant", "bee", "cat", "d\xffg", `"e;f"`), random.IntN(9), random.IntN(9)))
	}
	for range random.IntN(3) {
		lines[random.IntN(len(lines))] = pick("", ";;;", "# note", "#1;a;2;3", "1;a;2", "1;a;2;", "1;a;2;3;", "1;a;2;3;4", "1;a;x;3", "1;a;2.5;3",
			"1;a;2,5;3", "1;a;1.234;3", "1;\"a\n2;b;3;4\n\";2;3", "1;\"a;2;3", "Total;a;2;3", "1;;;3", "007;a;2;3", "9007199254740993;a;2;3", "\ufeff1;a;2;3")
	}
	heading := pick("", "n;name;a;b\n", "A title\n\nn;name;a;b\n", "\ufeffn;name;a;b\n", "# n;name;a;b\n")
	return strings.ReplaceAll(heading+strings.Join(lines, "\n")+pick("", "\n", "\n\n;;;\n"), "\n", pick("\n", "\r\n", "\r"))
}

func oddTables(t *testing.T, n int) (paths []string) {
	random := rand.New(rand.NewPCG(18, 4))
	for range n {
		paths = append(paths, save(t, "a.csv", oddTable(random)))
	}
	return paths
}

func TestRanksReadOddTablesAsOneProcessDoes(t *testing.T) {
	var readings []reading
	for _, path := range oddTables(t, 80) {
		readings = append(readings, reading{path, matio.Options{Coded: at(1)}}, reading{path, matio.Options{Without: at(1)}})
	}
	checkOnRanks[float64](t, readings)
	checkOnRanks[int32](t, readings)
}

// readFrameOnRanks is readFrame, and puts the shards together. It also reports whether there were any.
func readFrameOnRanks(t *testing.T, n int, path string) (lines []string, hasShards bool, err error) {
	var mu sync.Mutex
	all := make([]readColumns, n)
	rankstest.Run(t, n, func(t *testing.T, g *ranks.Group) {
		own, ownErr := readFrameIn(t, g, path, 1<<24, matfile.TableOptions{})
		mu.Lock()
		defer mu.Unlock()
		all[g.Seat().Rank], err = own, ownErr
	})
	whole := all[0]
	for _, other := range all[1:] {
		if !slices.Equal(other.headings, whole.headings) || !slices.Equal(other.texts, whole.texts) {
			t.Errorf("%s: one rank has %q and %q, another %q and %q", path, whole.headings, whole.texts, other.headings, other.texts)
		} else if whole.hasShards {
			for j := range whole.cells {
				whole.cells[j] += other.cells[j]
			}
		}
	}
	return whole.lines(), whole.hasShards, err
}

func TestRanksReadTheFramesThatOneProcessReads(t *testing.T) {
	paths := slices.Concat(oddTables(t, 200), manyTexts(t, 2), manyTexts(t, 3000))
	inShards := 0
	for _, path := range paths {
		want, wantErr := readFrame(t, path, 1<<24, matfile.TableOptions{})
		got, hasShards, err := readFrameOnRanks(t, 3, path)
		if !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("%s: got %.300q and %v, want %.300q and %v", filepath.Base(path), got, err, want, wantErr)
		}
		if hasShards {
			inShards++
		}
	}
	if inShards < len(paths)/3 { // A third of the tables have no oddity, and many oddities do no harm.
		t.Errorf("only %d of %d frames were read in parts", inShards, len(paths))
	}
}

func TestPyarrowReadsWhatRanksWrite(t *testing.T) {
	folder := t.TempDir()
	onEachWorld(t, func(t *testing.T, r rank) {
		for _, rows := range []int{3, 2500} {
			m := sevenths(rows, 3, r.Runtime)
			must(t, matio.Write(filepath.Join(folder, fmt.Sprint(rows, "-", r.world.Size(), ".parquet")), m))
			must(t, matio.Write(filepath.Join(folder, fmt.Sprint(rows, ".npy")), m))
			m.Close()
		}
	})
	got := python(t, folder, pyarrow, `
print(all(np.array_equal(np.column_stack(pq.read_table(f"{rows}-{n}.parquet").columns), np.load(f"{rows}.npy"))
          for rows in (3, 2500) for n in (1, 2, 3, 5)), pq.read_metadata("2500-5.parquet").num_row_groups)
`)
	if want := "True 5"; strings.TrimSpace(string(got)) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
