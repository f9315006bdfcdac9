package matio_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/hugepage"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// A rank is the runtime of one of several.
type rank struct {
	*matrix.Runtime
	world *matrix.World
}

func onRanks(t *testing.T, n int, config matrix.Config, f func(*testing.T, rank)) {
	t.Helper()
	rankstest.Run(t, n, func(t *testing.T, g *ranks.Group) {
		own := config
		own.Device, own.Threads, own.World = "host", 1, (*matrix.World)(g)
		r := sure(matrix.Open(own))
		defer r.Close()
		f(t, rank{r, own.World})
	})
}

// onEachWorld runs f on 1, 2, 3 and 5 ranks. Most of those worlds split every matrix.
func onEachWorld(t *testing.T, f func(*testing.T, rank)) {
	t.Helper()
	for n, shardAbove := range map[int]int{1: 1, 2: 1, 3: 40, 5: 1} {
		t.Run(fmt.Sprint("ranks=", n), func(t *testing.T) { onRanks(t, n, matrix.Config{ShardAbove: shardAbove}, f) })
	}
}

// A reading is a file, and the options to read it with.
type reading struct {
	path    string
	options matio.Options
}

func saved(t *testing.T, samples []sample) (readings []reading) {
	for _, s := range samples {
		readings = append(readings, reading{path: save(t, s.name, s.content)})
	}
	return readings
}

// checkOnRanks compares all that the ranks get from some files with what one process gets.
func checkOnRanks[T matrix.Number](t *testing.T, readings []reading) {
	t.Helper()
	want := make([]outcome, len(readings))
	for i, c := range readings {
		want[i] = readWith[T](c.path, c.options)
	}
	onEachWorld(t, func(t *testing.T, r rank) {
		for i, c := range readings {
			if got := readIn[T](r.Runtime, c.path, c.options); !reflect.DeepEqual(got, want[i]) {
				t.Errorf("%.300q with %+v:\ngot  %.300v\nwant %.300v", sure(os.ReadFile(c.path)), c.options, got, want[i])
			}
		}
	})
}

func TestRanksReadWhatOneProcessReads(t *testing.T) {
	cells := tabulate(7, 6, tallCell)
	halves := []float64{1, 2, 3, 4, 5.5, 6, 7.5}
	byColumns := npy("<f8", "True", "(7, 2, 3)", binary.LittleEndian, cells)
	readings := saved(t, slices.Concat(goodFiles(), badArrayFiles(), badParquetFiles(t), []sample{
		{name: "a.npy", content: npy(">f8", "False", "(7, 6)", binary.BigEndian, cells)},
		{name: "a.npy", content: npy("<f8", "False", "(7,)", binary.LittleEndian, halves)},
		{name: "a.npy", content: npy("<f8", "False", "(8, 6)", binary.LittleEndian, cells)},
		{name: "a.npy", content: npy("<i2", "True", "(3, 2)", binary.LittleEndian, []int16{1, -2, 3, 4, 5, 6})},
		{name: "a.npy", content: npy("<f8", "False", "(0, 6)", binary.LittleEndian, []float64{})},
		{name: "a.npy", content: byColumns},
		{name: "a.npz", content: archive(member{name: "a.npy", content: byColumns})},
	}))
	for _, path := range sure(filepath.Glob("testdata/first.*")) {
		readings = append(readings, reading{path: path})
	}
	readings = append(readings, reading{path: "testdata/absent.npy"})
	checkOnRanks[float64](t, readings)
	checkOnRanks[int32](t, readings)
}

// filesIn returns the content of each file in a folder, by its name.
func filesIn(folder string) map[string]string {
	files := map[string]string{}
	for _, entry := range sure(os.ReadDir(folder)) {
		files[entry.Name()] = string(sure(os.ReadFile(filepath.Join(folder, entry.Name()))))
	}
	return files
}

// sevenths returns a matrix whose cells have texts of many lengths.
func sevenths(rows, cols int, in matrix.Place) *dense {
	return sure(matrix.FromSlice(rows, cols, tabulate(rows, cols, func(i, j int) float64 { return tallCell(i, j) / 7 }), in))
}

// writeEveryFormat also reads each file back at once.
func writeEveryFormat(t *testing.T, folder string, in matrix.Place) {
	tall := sevenths(23, 4, in)
	defer tall.Close()
	matrices := []*dense{sure(tall.Clone()), sure(tall.View(2, 9, 1, 3)), sevenths(2, 3, in), sevenths(1, 9, in), sevenths(0, 2, in)}
	for i, m := range matrices {
		want := asText(m.Clone())
		for _, extension := range []string{"npy", "dbdf", "csv", "tsv", "csv.gz", "mtx", "npz", "safetensors", "parquet"} {
			path := filepath.Join(folder, fmt.Sprint(i, ".", extension))
			must(t, matio.Write(path, m))
			if got := asText(matio.Read[float64](path, in)); got != want {
				t.Errorf("%s: got %s, want %s", path, got, want)
			}
		}
		m.Close()
	}
	upper, lower := sure(tall.View(0, 20, 0, 1)), sure(tall.View(3, 23, 0, 4))
	defer upper.Close()
	defer lower.Close()
	for _, name := range selfDescribing() {
		must(t, matio.WriteAll(filepath.Join(folder, name), matio.NewEntry("upper", upper), matio.NewEntry("lower", lower)))
	}
}

func TestRanksWriteWhatOneProcessWrites(t *testing.T) {
	alone, together := t.TempDir(), t.TempDir()
	writeEveryFormat(t, alone, matrix.On("host"))
	want := filesIn(alone)
	onEachWorld(t, func(t *testing.T, r rank) {
		writeEveryFormat(t, together, r.Runtime)
		got := filesIn(together)
		if len(got) != len(want) {
			t.Errorf("got the files %v", slices.Sorted(maps.Keys(got)))
		}
		for name := range want {
			if extension := filepath.Ext(name); extension == ".parquet" || extension == ".gz" { // Each rank packs its own rows.
				got, want := read[float64](filepath.Join(together, name)), read[float64](filepath.Join(alone, name))
				if got != want {
					t.Errorf("%s: got %s, want %s", name, got, want)
				}
			} else if got[name] != want[name] {
				t.Errorf("%s: got %q, want %q", name, got[name], want[name])
			}
		}
	})
}

// bytesOfThread returns what the calling thread has read and written so far.
func bytesOfThread() (read, written int, err error) {
	if runtime.GOOS != "linux" { // Wine shows Linux's file, but that misses most of a Windows thread's bytes.
		return 0, 0, errors.ErrUnsupported
	}
	text, err := os.ReadFile("/proc/thread-self/io")
	if err == nil {
		_, err = fmt.Sscanf(string(text), "rchar: %d\nwchar: %d", &read, &written)
	}
	return read, written, err
}

func peakBytes(m *dense) (peak int) {
	_ = m.WithKernels(func(_ context.Context, e *kernels.Engine, _ *kernels.Array) error {
		peak = e.Host().Counters().PeakBytes
		return nil
	})
	return peak
}

func TestEachRankTouchesOnlyItsRows(t *testing.T) {
	if _, _, err := bytesOfThread(); err != nil {
		t.Skip("the system does not count the bytes of a thread:", err)
	}
	const n, cells = 5, 600_000
	for _, c := range []struct {
		name          string
		cols          int
		read, written float64 // the most, as parts of the file
	}{
		{"a.npy", 10, 0.21, 0.21}, {"a.dbdf", 10, 0.21, 0.21},
		{"a.csv", 10, 0.85, 0.3},    // A fifth is read twice to find the rows, and the longest fifth of those once.
		{"a.parquet", 1, 0.45, 0.3}, // Pages lie across the ends of a shard, and the header of each is read.
	} {
		rows, cols := cells/c.cols, c.cols
		// The later lines are much longer, so equal bytes are not equal rows.
		cell := func(i, j int) float64 { return float64(i*cols+j) / float64(1+6*(2*i/rows)) }
		whole := sure(matrix.FromSlice(rows, cols, tabulate(rows, cols, cell), matrix.On("host")))
		from, to := filepath.Join(t.TempDir(), c.name), filepath.Join(t.TempDir(), c.name)
		must(t, matio.Write(from, whole))
		whole.Close()
		size := float64(sure(os.Stat(from)).Size())
		onRanks(t, n, matrix.Config{}, func(t *testing.T, r rank) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			read0, written0, _ := bytesOfThread()
			m := sure(matio.Read[float64](from, r.Runtime))
			defer m.Close()
			must(t, matio.Write(to, m))
			read1, written1, _ := bytesOfThread()
			read, written := float64(read1-read0)/size, float64(written1-written0)/size
			if read < 0.05 || read > c.read || written < 0.05 || written > c.written {
				t.Errorf("%s: read %.2f of the file and wrote %.2f, want at most %v and %v", c.name, read, written, c.read, c.written)
			}
			// Some systems give no less than a huge page.
			if part := float64(peakBytes(m)-hugepage.Size) / (cells * 8); part > 1.3/n {
				t.Errorf("%s: held %.2f of the matrix", c.name, part)
			}
			if sent := (*ranks.Group)(r.world).Traffic().Sent; sent > 100_000 {
				t.Errorf("%s: sent %d bytes", c.name, sent)
			}
		})
		expectCells(t, sure(matio.Read[float64](to, matrix.On("host"))), cell)
	}
}

func TestRanksReadAFileThatTheyHaveNoRoomFor(t *testing.T) {
	const rows, cols = 40_000, 8
	content := npy("<f8", "False", fmt.Sprintf("(%d, %d)", rows, cols), binary.LittleEndian, tabulate(rows, cols, tallCell))
	from, to := save(t, "a.npy", content), filepath.Join(t.TempDir(), "a.dbdf")
	onRanks(t, 2, matrix.Config{HostMemory: 1 << 20}, func(t *testing.T, r rank) {
		m := sure(matio.Read[float64](from, r.Runtime))
		defer m.Close()
		must(t, matio.Write(to, m))
	})
	expectCells(t, sure(matio.Read[float64](to, matrix.On("host"))), tallCell)
}

func TestErrorsHaveTheirKindOnEveryRank(t *testing.T) {
	folder := t.TempDir()
	badCell := save(t, "a.csv", strings.Repeat("1,2\n", 9)+"3,x\n")
	fraction := save(t, "a.npy", npy("<f8", "False", "(3,)", binary.LittleEndian, []float64{1, 2, 3.5}))
	onRanks(t, 3, matrix.Config{ShardAbove: 1}, func(t *testing.T, r rank) {
		m := sevenths(9, 2, r.Runtime)
		defer m.Close()
		reading := func(path string) error {
			_, err := matio.Read[int32](path, r.Runtime)
			return err
		}
		for i, c := range []struct{ got, want error }{
			{reading(badCell), matio.ErrFormat},
			{reading(fraction), matrix.ErrType},
			{reading(filepath.Join(folder, "a.csv")), fs.ErrNotExist},
			{matio.Write(filepath.Join(folder, "none", "a.npy"), m), fs.ErrNotExist},
			{matio.Write(filepath.Join(folder, "none", "a.npz"), m), fs.ErrNotExist},
			{matio.Write(filepath.Join(folder, "a.xls"), m), matio.ErrFormat},
		} {
			if !errors.Is(c.got, c.want) {
				t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
			}
		}
	})
}

// One rank is stopped at each point of the write in turn, until the write gets through.
func TestAWriteThatOneRankGivesUpIsWholeOrNotAtAll(t *testing.T) {
	const plenty = 1 << 40
	// Rank 0 writes all of an archive. The others only hand it their rows, and do not ask their contexts.
	for extension, writers := range map[string][]int{"npy": {0, 2}, "dbdf": {0, 2}, "csv": {0, 2}, "parquet": {0, 2}, "npz": {0}} {
		for _, stopped := range writers {
			folder := t.TempDir()
			path := filepath.Join(folder, "a."+extension)
			onRanks(t, 3, matrix.Config{ShardAbove: 1}, func(t *testing.T, r rank) {
				ctx := testenv.NewCountdown(plenty)
				scope := matrix.NewScope(ctx, r.Runtime)
				defer scope.Close()
				old, m := sevenths(7, 2, scope), sevenths(23, 4, scope)
				must(t, matio.Write(path, m))
				whole := filesIn(folder)
				must(t, matio.Write(path, old))
				before := filesIn(folder)
				for questions := range int64(plenty) {
					if r.world.Rank() == stopped {
						ctx.Left.Store(questions)
					}
					err := matio.Write(path, m)
					ctx.Left.Store(plenty)
					want := before
					if err == nil {
						want = whole
					}
					// The others may return before rank 0 has removed the draft.
					if r.world.Rank() == 0 && !maps.Equal(filesIn(folder), want) {
						t.Errorf("%s: rank %d, stopped after %d questions, gave %v and left %q", path, stopped, questions, err, filesIn(folder))
					}
					if !errors.Is(err, context.Canceled) {
						if err != nil || questions == 0 {
							t.Errorf("%s: rank %d, stopped after %d questions, gave %v", path, stopped, questions, err)
						}
						return
					}
				}
			})
		}
	}
}

func TestRanksThatNameDifferentFilesGetAnError(t *testing.T) {
	folder := t.TempDir()
	onRanks(t, 2, matrix.Config{}, func(t *testing.T, r rank) {
		m := sevenths(2, 2, r.Runtime)
		defer m.Close()
		if err := matio.Write(filepath.Join(folder, fmt.Sprint(r.world.Rank(), ".npy")), m); !errors.Is(err, matrix.ErrDiverged) {
			t.Errorf("got %v", err)
		}
	})
	if files := filesIn(folder); len(files) > 0 {
		t.Errorf("got the files %q", files)
	}
}
