package matio_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/daphne-lite/daphne-lite/internal/matfile"
	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

const pyarrow = "decimal, datetime, pyarrow as pa, pyarrow.parquet as pq"

func TestWeReadEveryNumberThatPyarrowWrites(t *testing.T) {
	for _, e := range written(t, t.TempDir(), pyarrow, `
columns = {}
def add(name, column, values, type):
    columns[name] = column
    for file in "dictionary.parquet", "plain.parquet":
        expect(file, name, values, type)

for dtype in numbers:
    values, nulls = draw(dtype, 50), rng.random(50) < 0.3
    add(dtype, pa.array(values), values, dtype)
    add(dtype + " with nulls", pa.array(values, mask=nulls), np.where(nulls, np.nan, values.astype("f8")), dtype)
for digits in 5, 15, 30:
    amounts = [decimal.Decimal(f"{int(x) * 10**(digits - 4) + 1}e-2") for x in rng.integers(-999, 999, 50)]
    add(f"money{digits}", pa.array(amounts, pa.decimal128(digits, 2)), np.array([float(x) for x in amounts]), "decimal")
runs = np.repeat([True, False, True], [11, 21, 18])
add("runs", pa.array(runs), runs, "bool")
add("nothing", pa.nulls(50), np.full(50, np.nan), "null")
pq.write_table(pa.table(columns), "dictionary.parquet")
pq.write_table(pa.table(columns), "plain.parquet", use_dictionary=False, store_decimal_as_integer=True, data_page_version="2.0")
`) {
		e.checkArray(t)
	}
}

func TestWeReadEveryLayoutThatPyarrowWrites(t *testing.T) {
	var readings []reading
	for _, e := range written(t, t.TempDir(), pyarrow, `
x = rng.integers(0, 300, (5000, 19)).astype("f8")
x[rng.random(x.shape) < 0.1] = np.nan
x[1000:3000, 2] = np.nan
types = [pa.float64(), pa.float32(), pa.int64(), pa.int32()]
table = pa.table({f"c{j}": pa.array(x[:, j], from_pandas=True).cast(types[j % 4]) for j in range(19)})
small = dict(row_group_size=1700, data_page_size=500, write_batch_size=100)
encodings = {f"c{j}": "BYTE_STREAM_SPLIT" if j % 4 < 2 else "DELTA_BINARY_PACKED" for j in range(19)}
layouts = [dict(compression=c, data_page_version=v, **small) for c in "none snappy gzip zstd lz4 brotli".split() for v in ("1.0", "2.0")]
layouts += [{}, dict(version="1.0"), dict(write_statistics=False), dict(write_page_checksum=True, write_page_index=True),
            dict(dictionary_pagesize_limit=100, **small), dict(use_dictionary=False, column_encoding=encodings, **small)]
for i, layout in enumerate(layouts):
    pq.write_table(table, f"{i}.parquet", **layout)
    expect(f"{i}.parquet", "", x)
pq.write_table(table[:0], "empty.parquet")
expect("empty.parquet", "", x[:0])
`) {
		e.checkCells(t, matio.Options{})
		readings = append(readings, reading{e.File, matio.Options{Columns: at(1, 2, 3), Coded: at(3)}})
	}
	checkOnRanks[float64](t, readings)
}

func TestParquetColumnsAreChosenAndCoded(t *testing.T) {
	folder := t.TempDir()
	python(t, folder, pyarrow, `
pq.write_table(pa.table({
    "id": [2**53 + 1, 2, 3, 4],
    "kind": pa.DictionaryArray.from_arrays([2, 0, None, 2], ["ant", "bee", "cat"]),
    "tags": [[1], [], [2, 3], None],
    "day": [datetime.date(2024, 1, 5)] * 4,
    "size": [1.5, None, 3, 4],
    "count": pa.array([7, 8, 7, -9], pa.int32()),
    "small": pa.array([5, 200, 5, 5], pa.uint8()),
    "flag": [True, False, False, True],
    "gaps": [1, None, 3, 4],
    "spoilt": [0.25] * 4,
}), "a.parquet", row_group_size=2)
start = pq.read_metadata("a.parquet").row_group(0).column(9).dictionary_page_offset
with open("a.parquet", "r+b") as file:
    file.seek(start)
    file.write(b"\xff" * 20)
`)
	path := filepath.Join(folder, "a.parquet")
	named := func(names string) (columns []matio.Column) {
		for name := range strings.FieldsSeq(names) {
			columns = append(columns, matio.ColumnNamed(name))
		}
		return columns
	}
	for _, c := range []struct{ columns, coded, want string }{
		{"count size", "", "[7 1.5 8 NaN 7 3 -9 4] [count size]"},
		{"kind count", "kind count", "[0 0 1 1 NaN 0 0 2] [kind count] [[cat ant] [7 8 -9]]"},
		{"small flag", "small flag", "[0 0 1 1 0 1 0 0] [small flag] [[5 200] [true false]]"},
		{"size", "size", "only text, dates, integers and booleans can be coded"},
		{"", "", `column "kind" holds text, not numbers; to leave it out`},
		{"tags", "", `column "tags" holds nested values`},
		{"day", "", `column "day" holds dates or times`},
		{"spoilt", "", `column "spoilt": it is damaged`},
	} {
		m, info, err := matio.ReadWith[float64](path, matio.Options{Columns: named(c.columns), Coded: named(c.coded)})
		got := fmt.Sprint(err)
		if err == nil {
			cells, _ := m.Values()
			got = fmt.Sprint(cells, info.Names, info.Levels)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q, coding %q: got %s, want %s", c.columns, c.coded, got, c.want)
		}
	}
	for columns, want := range map[string]string{
		"id":       "[9007199254740993 2 3 4]",
		"id count": "[9007199254740993 7 2 8 3 7 4 -9]",
		"gaps":     `column "gaps": it has a missing value, which int64 cannot hold`,
		"id size":  `column "size": it has a`,
	} {
		m, _, err := matio.ReadWith[int64](path, matio.Options{Columns: named(columns)})
		got := fmt.Sprint(err)
		if err == nil {
			cells, _ := m.Values()
			got = fmt.Sprint(cells)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q as integers: got %s, want %s", columns, got, want)
		}
	}
}

func TestPyarrowReadsWhatWeWrite(t *testing.T) {
	const want = `i8 int8 [-128, 127]
u8 uint8 [0, 255]
i32 int32 [-2147483648, 7]
u32 uint32 [4294967295, 7]
i64 int64 [-9223372036854775808, 9223372036854775807]
u64 uint64 [18446744073709551615, 7]
größe float [0.5, -2.0]
view_0 double [0.1, nan]
view_1 double [-inf, 5e-324]
col_0 col_1 col_2 col_3 col_4 col_5 col_6 col_7 col_8 col_9 col_10 col_11 True
`
	folder := t.TempDir()
	cells := make([]int32, 50_000*12)
	for i := range cells {
		cells[i] = int32(i)
	}
	m, _ := matrix.FromSlice(50_000, 12, cells)
	must(t, matio.WriteAll(filepath.Join(folder, "all.parquet"), extremes(t)...))
	must(t, matio.Write(filepath.Join(folder, "one.parquet"), m))
	got := python(t, folder, pyarrow, `
sys.stdout.reconfigure(encoding="utf-8", newline="\n")
table = pq.ParquetFile("all.parquet").read()
for name, column in zip(table.column_names, table.columns):
    print(name, column.type, column.to_pylist())
table = pq.ParquetFile("one.parquet").read()
print(*table.column_names, np.array_equal(np.column_stack(table.columns), np.arange(600_000).reshape(-1, 12)))
`)
	if string(got) != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// A group has 2²⁴ cells, so this matrix needs two, and the second is short.
func TestSeveralRowGroupsAreWrittenAndRead(t *testing.T) {
	const rows, cols = 1<<18 + 1234, 64
	cells := make([]uint8, rows*cols)
	for k := range cells {
		cells[k] = uint8(k % 251)
	}
	m, err := matrix.FromSlice(rows, cols, cells, matrix.On("host"))
	must(t, err)
	defer m.Close()
	folder := t.TempDir()
	must(t, matio.Write(filepath.Join(folder, "a.parquet"), m))
	again, err := matio.Read[uint8](filepath.Join(folder, "a.parquet"))
	must(t, err)
	defer again.Close()
	if got, err := again.Values(); err != nil || !slices.Equal(got, cells) {
		t.Errorf("the cells differ, or %v", err)
	}
	python(t, folder, pyarrow, `
file = pq.ParquetFile("a.parquet")
assert file.num_row_groups == 2, file.num_row_groups
last = file.read(["col_63"])[0].to_numpy()
assert np.array_equal(last, (np.arange(2**18 + 1234) * 64 + 63) % 251)
`)
}

func TestWhatParquetCannotHoldIsRefused(t *testing.T) {
	wide, _ := matrix.New[int8](1, 2)
	tooWide, _ := matrix.New[int8](1, 100_000)
	for want, entries := range map[string][]matio.Entry{
		"at least one column":     {},
		"100000 columns":          {matio.NewEntry("a", tooWide)},
		`"a" has 1 rows, but "b"`: {column(t, "a", 1.0), column(t, "b", 1.0, 2)},
		`"a_1" is used twice`:     {matio.NewEntry("a", wide), column(t, "a_1", 1.0)},
	} {
		err := matio.WriteAll(filepath.Join(t.TempDir(), "a.parquet"), entries...)
		if !errors.Is(err, matio.ErrFormat) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// The library panics on some of these files, and its reader of LZ4 would take all memory.
func TestADamagedParquetFileIsAnError(t *testing.T) {
	folder := t.TempDir()
	python(t, folder, pyarrow, `
table = pa.table({"a": [1.5, None, 1.5] * 9, "b": range(27), "c": [True, False, None] * 9})
pq.write_table(table, "1.parquet", compression={"a": "none", "b": "lz4", "c": "snappy"}, store_schema=False)
pq.write_table(table, "2.parquet", compression={"a": "zstd", "b": "none", "c": "none"}, store_schema=False,
               data_page_version="2.0", use_dictionary=["a"], column_encoding={"b": "DELTA_BINARY_PACKED"})
`)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"1.parquet", "2.parquet"} {
		path := filepath.Join(folder, name)
		whole, err := os.ReadFile(path)
		must(t, err)
		for at := range whole {
			damaged := slices.Clone(whole)
			damaged[at] = byte(random.Uint32())
			must(t, os.WriteFile(path, damaged, 0o600))
			checkExplained(t, path)
		}
	}
}

func TestEveryEncodingOfTextIsCoded(t *testing.T) {
	for _, e := range written(t, t.TempDir(), pyarrow, `
words = [f"sample {k}" for k in rng.integers(0, 200, 1000)]
levels = list(dict.fromkeys(words))
for encoding in "PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY":
    file = encoding + ".parquet"
    pq.write_table(pa.table({"a": words}), file, use_dictionary=False, column_encoding=encoding, row_group_size=333)
    expect(file, "", np.array([levels.index(word) for word in words]))
`) {
		e.checkCells(t, matio.Options{Coded: []matio.Column{matio.ColumnAt(0)}})
	}
}

// The first part makes the reader expect new strings only, and the second repeats some of them.
func TestStringsThatOutgrowADictionaryAreCoded(t *testing.T) {
	for _, e := range written(t, t.TempDir(), pyarrow, `
words = [f"name {k}" for k in [*rng.permutation(70_000), *rng.integers(0, 90_000, 30_000)]]
words[::97] = [None] * len(words[::97])
codes = {}
pq.write_table(pa.table({"a": words}), "a.parquet", dictionary_pagesize_limit=1000, row_group_size=60_000)
expect("a.parquet", "", np.array([codes.setdefault(word, len(codes)) if word else np.nan for word in words]))
`) {
		e.checkCells(t, matio.Options{Coded: []matio.Column{matio.ColumnAt(0)}})
	}
}

// withFooter returns a Parquet file of one small matrix, whose footer has been changed.
func withFooter(t testing.TB, change func(*format.FileMetaData)) string {
	path := filepath.Join(t.TempDir(), "a.parquet")
	must(t, matio.WriteAll(path, column(t, "a", 1.0, 2), column(t, "b", 3.0, 4)))
	whole, err := os.ReadFile(path)
	must(t, err)
	end := len(whole) - 8
	start := end - int(binary.LittleEndian.Uint32(whole[end:]))
	var footer format.FileMetaData
	must(t, thrift.Unmarshal(new(thrift.CompactProtocol), whole[start:end], &footer))
	change(&footer)
	changed, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	must(t, err)
	return string(whole[:start]) + parquetEnd(string(changed))
}

func parquetEnd(footer string) string {
	return footer + encoded(binary.LittleEndian, uint32(len(footer))) + "PAR1"
}

func badParquetFiles(t testing.TB) []sample {
	type footer = format.FileMetaData
	const name = "a.parquet"
	return []sample{
		{name, "", "not a whole Parquet file"},
		{name, "a,b\n1,2\n3,4\n5,6\n", "not a whole Parquet file"},
		{name, "PAR1\xff\xff\xff\xffPAR1", "not a whole Parquet file"},
		{name, "PARE\x00\x00\x00\x00PARE", "encrypted"},
		{name, "PAR1" + parquetEnd(strings.Repeat("\xfc", 1000)), "nested more than"},
		{name, withFooter(t, func(f *footer) { f.NumRows = 1e9 }), "promises 1000000000 rows, but its groups have 2"},
		{name, withFooter(t, func(f *footer) { f.NumRows, f.RowGroups[0].NumRows = 1e9, 1e9 }), "but its pages have 2"},
		{name, withFooter(t, func(f *footer) { f.RowGroups[0].Columns[1].MetaData.DataPageOffset = 5 }), `"a" and "b" overlap`},
		{name, withFooter(t, func(f *footer) { f.RowGroups[0].Columns[1].MetaData.TotalCompressedSize = 1e12 }), "too late"},
		{name, withFooter(t, func(f *footer) { f.RowGroups[0].Columns[0].MetaData.Codec = format.LZO }), "LZO, is not supported"},
		{name, withFooter(t, func(f *footer) { f.RowGroups[0].Columns[0].MetaData.Codec = format.Lz4Raw }), `column "a": it is damaged`},
	}
}

// Zeros shrink a thousandfold, so these files are small and honest.
func TestAFileThatExpandsPastTheBudgetIsRefused(t *testing.T) {
	folder := t.TempDir()
	python(t, folder, pyarrow, `
zeros = np.zeros(1_000_000)
np.savez_compressed("a.npz", zeros)
pq.write_table(pa.table({"a": zeros}), "a.parquet", compression="zstd")
`)
	const room = 1 << 19
	build := func(_ matfile.Type, shape matfile.Shape, _ func(matfile.Grid) error) error {
		return fmt.Errorf("%v: %w", shape, matrix.ErrNoMemory)
	}
	for _, name := range []string{"a.npz", "a.parquet"} {
		host := matfile.Host{Build: build, Room: room, ErrNoMemory: matrix.ErrNoMemory, Threads: 2}
		var err error
		cost := allocated(func() { _, err = matfile.Read(t.Context(), host, filepath.Join(folder, name), matfile.Options{}) })
		if !errors.Is(err, matrix.ErrNoMemory) || cost > 2*room {
			t.Errorf("%s: got %v for %d bytes", name, err, cost)
		}
	}
}
