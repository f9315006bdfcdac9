package matio_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/textset"
	"github.com/daphne-lite/daphne-lite/kernels/op"
	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// Only scripts have frames, so these tests go below package matio.

// readFrame returns a line for each column, with its label, its type and its cells.
func readFrame(t testing.TB, path string, room int, table matfile.TableOptions) (lines []string, err error) {
	columns, err := readFrameIn(t, nil, path, room, table)
	return columns.lines(), err
}

// readColumns is what one process has read of a frame.
type readColumns struct {
	headings, cells []string
	texts           []string // All the strings by their numbers, and then the warnings.
	hasShards       bool
}

func (c readColumns) lines() (lines []string) {
	for j := range c.headings {
		lines = append(lines, c.headings[j]+c.cells[j])
	}
	return lines
}

func readFrameIn(t testing.TB, group *ranks.Group, path string, room int, table matfile.TableOptions) (read readColumns, err error) {
	var warnings []string
	warn := func(message string) { warnings = append(warnings, message) }
	options := matfile.Options{Table: table, Doubt: warn, Warn: warn, Intern: new(textset.Set)}
	newColumn := func(typ matfile.Type, rows int) (matfile.Grid, error) {
		size := op.Type(typ).Size()
		if rows > room/size {
			return matfile.Grid{}, matrix.ErrNoMemory
		}
		return matfile.Grid{Shape: matfile.Shape{Rows: rows, Cols: 1}, Type: typ, Bytes: make([]byte, rows*size, rows*size+16), Pitch: size}, nil
	}
	host := matfile.Host{Group: group, Room: room, ErrNoMemory: matrix.ErrNoMemory, Threads: 2}
	frame, err := matfile.ReadFrame(t.Context(), host, newColumn, path, options)
	read.texts, read.hasShards = slices.Concat(options.Intern.Texts(), warnings), frame.Shards != nil
	for _, c := range frame.Columns {
		typeName, format := c.Type.String(), c.Formatter(-1)
		if c.IsText {
			typeName, format = "string", c.TextFormatter(options.Intern.Texts())
		}
		var cells []byte
		for i := range min(frame.Rows, c.Rows) {
			cells = format(append(cells, '|'), i, 0)
		}
		read.headings = append(read.headings, c.Label+" "+typeName)
		read.cells = append(read.cells, string(cells))
	}
	return read, err
}

func TestWeReadTheFramesThatPyarrowWrites(t *testing.T) {
	folder := t.TempDir()
	python(t, folder, pyarrow, `
moments = [datetime.datetime(2024, 1, 5, 12, 30, 1, 250000), None, datetime.datetime(1969, 12, 31, 23, 59, 59, 500000)]
table = pa.table({
    "id": [2**53 + 1, 2, 3], "gaps": [1, None, 3], "x": pa.array([0.5, None, 2], pa.float32()), "flag": [True, False, True],
    "name": ["é", None, "a,b"], "kind": pa.DictionaryArray.from_arrays([1, 0, 1], ["ant", "bee"]),
    "day": [datetime.date(2024, 2, 29), datetime.date(1960, 1, 5), None],
    "clock": pa.array([datetime.time(1, 2, 3, 4000), None, datetime.time(23, 0)], pa.time32("ms")),
    "local": pa.array(moments, pa.timestamp("ns")), "utc": pa.array(moments, pa.timestamp("us", "UTC")),
})
pq.write_table(table, "a.parquet", row_group_size=2)
pq.write_table(table.select(["local"]), "spark.parquet", use_deprecated_int96_timestamps=True, use_dictionary=False)
pq.write_table(pa.table({"tags": [[1]]}), "nested.parquet")
`)
	const local = "local string|2024-01-05T12:30:01.25||1969-12-31T23:59:59.5"
	for name, want := range map[string][]string{
		"spark.parquet": {local},
		"a.parquet": {
			"id int64|9007199254740993|2|3", "gaps float64|1|nan|3", "x float32|0.5|nan|2", "flag uint8|1|0|1",
			"name string|é||a,b", "kind string|bee|ant|bee", "day string|2024-02-29|1960-01-05|",
			"clock string|01:02:03.004||23:00:00", local, "utc string|2024-01-05T12:30:01.25Z||1969-12-31T23:59:59.5Z",
		},
	} {
		got, err := readFrame(t, filepath.Join(folder, name), 1<<20, matfile.TableOptions{})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, want)
		}
		if got, _, err := readFrameOnRanks(t, 4, filepath.Join(folder, name)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s on ranks: got %q and %v, want %q", name, got, err, want)
		}
	}
	_, err := readFrame(t, filepath.Join(folder, "nested.parquet"), 1<<20, matfile.TableOptions{})
	if !strings.Contains(fmt.Sprint(err), `column "tags" holds nested values`) {
		t.Errorf("a list: got %v", err)
	}
}

// manyTexts writes a table and a Parquet file, which each have a column of n different texts and one of numbers.
func manyTexts(t *testing.T, n int) (paths []string) {
	texts, cells := make([]string, n), make([]byte, 0, 8*n)
	for i := range texts {
		texts[i] = fmt.Sprint("name", i)
		cells = binary.NativeEndian.AppendUint64(cells, uint64(i))
	}
	grid := matfile.Grid{Shape: matfile.Shape{Rows: n, Cols: 1}, Type: matfile.Int64, Bytes: cells, Pitch: 8}
	frame := matfile.Frame{Rows: n, Columns: []matfile.FrameColumn{{Grid: grid, Label: "name", IsText: true}, {Grid: grid, Label: "n"}}}
	folder := t.TempDir()
	for _, name := range []string{"a.csv", "a.parquet"} {
		paths = append(paths, filepath.Join(folder, name))
		must(t, matfile.WriteFrame(t.Context(), nil, paths[len(paths)-1], frame, texts))
	}
	must(t, os.Remove(paths[0]+".meta"))
	return paths
}

func TestPyarrowReadsTheFramesThatWeWrite(t *testing.T) {
	got := python(t, filepath.Dir(manyTexts(t, 2)[1]), pyarrow, `print(pq.read_table("a.parquet").to_pydict())`)
	if want := "{'name': ['name0', 'name1'], 'n': [0, 1]}"; strings.TrimSpace(string(got)) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCodesHaveTheSameLimitsInEveryFormat(t *testing.T) {
	for _, path := range manyTexts(t, 20_000) {
		const tooHigh = `"name128" has the code 128, which does not fit int8`
		if got := readWith[int8](path, matio.Options{Columns: at(0), Coded: at(0)}).cells; !strings.Contains(got, tooHigh) {
			t.Errorf("%s: got %.200s, want %s", path, got, tooHigh)
		}
		// The texts take 1.4 MB by the count of coders, and may have an eighth of the room.
		const tooMany = "is one text more than there is memory for"
		if _, err := readFrame(t, path, 8<<20, matfile.TableOptions{}); !strings.Contains(fmt.Sprint(err), tooMany) {
			t.Errorf("%s: got %v, want %s", path, err, tooMany)
		}
		if _, err := readFrame(t, path, 16<<20, matfile.TableOptions{}); err != nil {
			t.Errorf("with room enough: %v", err)
		}
	}
}

// Whatever the text, it gives a frame or blames the file.
func FuzzReadFrame(f *testing.F) {
	f.Add("day;n;x\n05.01.2024;1;1,5\n\"a\nb\";;?\n\n", "", byte(0))
	f.Add(",a\n0,007\n1,x\n#2,y\n", "", byte(6))
	f.Add("1, a\n2,\"b\"\"\"\n", `{"numRows":2,"numCols":2,"valueType":"si8","schema":[{"label":"n"},{"valueType":"str"}]}`, byte(1))
	f.Fuzz(func(t *testing.T, text, meta string, flags byte) {
		path := save(t, "a.csv", text)
		if meta != "" {
			must(t, os.WriteFile(path+".meta", []byte(meta), 0o600))
		}
		table := matfile.TableOptions{Header: matfile.Header(flags >> 3 % 3), KeepEmptyRows: flags&2 != 0, DropRowNumbers: flags&4 != 0}
		if flags&1 != 0 {
			table.Coded = []matfile.Column{matfile.At(0)}
		}
		if _, err := readFrame(t, path, 1<<24, table); err != nil && !errors.Is(err, matfile.ErrFormat) && !errors.Is(err, matrix.ErrNoMemory) {
			t.Error(err)
		}
	})
}
