package matio_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels/op"
	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// These tests exchange files with the libraries that define the formats.

// python runs a program in a folder, with NumPy as np and some more modules, and returns its
// output. It takes the first Python on the path that has those modules.
func python(t *testing.T, folder, modules, program string) []byte {
	t.Helper()
	const lacksModules = 77
	imports := fmt.Sprintf("import base64, json, sys\ntry:\n    import numpy as np, %s\nexcept ImportError:\n    sys.exit(%d)\n", modules, lacksModules)
	for _, place := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(place, "python"))
		if err != nil {
			continue
		}
		var complaints bytes.Buffer
		command := exec.Command(path, "-c", imports+program)
		command.Dir = folder
		command.Stderr = &complaints
		out, err := command.Output()
		if err == nil {
			return out
		}
		if command.ProcessState.ExitCode() != lacksModules {
			t.Fatalf("%s: %v: %s", path, err, &complaints)
		}
	}
	testenv.Missing(t, "tools", "no python on the path can import numpy, "+modules)
	return nil
}

// expectations lets a Python program say what an array that it has saved must be read as.
const expectations = `
rng = np.random.default_rng(1)
numbers = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64".split()

def draw(dtype, *dims):
    if np.dtype(dtype).kind == "f":
        return np.asarray(rng.normal(size=dims)).astype(dtype)
    return np.asarray(rng.integers(-2**40, 2**40, dims) % (2 if dtype == "bool" else 2**63 - 1)).astype(dtype)

def expect(file, name, array, type=None):
    rows = array.shape[0] if array.ndim else 1
    with np.errstate(invalid="ignore"):
        cells = base64.b64encode(array.astype("<f8").tobytes(order="C")).decode()
    print(json.dumps(dict(file=file, name=name, type=type or array.dtype.name, dims=array.shape,
                          rows=rows, cols=int(np.prod(array.shape[1:])), cells=cells)))
`

// An expectation is what the Python function expect has printed.
type expectation struct {
	File, Name, Type string
	Dims             []int
	Rows, Cols       int
	Cells            []byte // float64, row by row
}

// written runs a program that calls expect, and returns what it expects.
func written(t *testing.T, folder, modules, program string) (all []expectation) {
	t.Helper()
	for line := range bytes.Lines(python(t, folder, modules, expectations+program)) {
		var e expectation
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatal(err)
		}
		e.File = filepath.Join(folder, e.File)
		all = append(all, e)
	}
	if len(all) == 0 {
		t.Fatal("the program expects nothing")
	}
	return all
}

func (e expectation) checkCells(t *testing.T, options matio.Options) {
	t.Helper()
	m, _, err := matio.ReadWith[float64](e.File, options, matrix.On("host"))
	if err != nil {
		t.Error(err)
		return
	}
	defer m.Close()
	want := make([]float64, len(e.Cells)/8)
	copy(op.Bytes(want), e.Cells)
	got, _ := m.Values()
	same := func(a, b float64) bool {
		return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
	}
	if rows, cols := m.Dims(); rows != e.Rows || cols != e.Cols || !slices.EqualFunc(got, want, same) {
		t.Errorf("%s %q: got %dx%d %v, want %dx%d %v", e.File, e.Name, rows, cols, got[:min(len(got), 12)], e.Rows, e.Cols, want[:min(len(want), 12)])
	}
}

func (e expectation) checkArray(t *testing.T) {
	t.Helper()
	e.checkCells(t, matio.Options{Array: e.Name})
	listed, err := matio.List(e.File)
	matches := func(a matio.ArrayInfo) bool {
		return a.Name == e.Name && a.Type == e.Type && slices.Equal(a.Dims, e.Dims)
	}
	if !slices.ContainsFunc(listed, matches) {
		t.Errorf("%s: %q, %s of %v, is not among %v, %v", e.File, e.Name, e.Type, e.Dims, listed, err)
	}
}

func TestWeReadWhatNumPyWrites(t *testing.T) {
	for _, e := range written(t, t.TempDir(), "zipfile", `
arrays = {dtype: draw(dtype, 3, 5) for dtype in numbers}
arrays["big-endian"] = draw(">f2", 3, 3)
arrays["every float16"] = np.arange(2**16, dtype="u2").view("f2")
arrays["several chunks"] = np.asfortranarray((np.arange(1_100_011, dtype="i4") % 999).astype("i2").reshape(-1, 11))
arrays["long"] = (np.arange(1_100_011) % 999).astype("f2")
for dims in [(), (4,), (0, 3), (3, 0, 2), (2, 3, 4), (1, 3, 4), (5, 1, 3), (3, 4, 2, 5)]:
    for order in "CF":
        arrays[f"größe {order} {len(dims)} {sum(dims)}"] = np.array(draw("f4", *dims), order=order)
np.savez("plain.npz", words=np.array(["a"]), records=np.zeros(2, "i4,f4"), **arrays)
np.savez_compressed("packed.npz", **arrays)
for i, (name, array) in enumerate(arrays.items()):
    np.save(f"{i}.npy", array)
    expect(f"{i}.npy", "", array)
    expect("plain.npz", name, array)
    expect("packed.npz", name, array)
`) {
		e.checkArray(t)
	}
}

func TestWeReadWhatSafetensorsWrites(t *testing.T) {
	for _, e := range written(t, t.TempDir(), "safetensors.numpy", `
arrays = {dtype: draw(dtype, 3, 5) for dtype in numbers}
for dims in [(), (4,), (0, 3), (2, 3, 4)]:
    arrays[f'layer."{len(dims)}".größe'] = draw("f4", *dims)
safetensors.numpy.save_file(arrays, "a.safetensors", metadata={"format": "np"})
for name, array in arrays.items():
    expect("a.safetensors", name, array)

# NumPy has no bfloat16, which is the upper half of a float32.
halves = np.arange(2**16, dtype="<u2").reshape(256, 256)
saved = safetensors.numpy.save({"w": halves})
length = int.from_bytes(saved[:8], "little")
renamed = (length + 1).to_bytes(8, "little") + saved[8:].replace(b'"U16"', b'"BF16"', 1)
assert safetensors.deserialize(renamed)[0][1]["dtype"] == "BF16"
open("b.safetensors", "wb").write(renamed)
expect("b.safetensors", "w", (halves.astype("<u4") << 16).view("<f4"), "bfloat16")
`) {
		e.checkArray(t)
	}
}

func column[T matrix.Number](t testing.TB, name string, cells ...T) matio.Entry {
	m, err := matrix.FromSlice(len(cells), 1, cells, matrix.On("host"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return matio.NewEntry(name, m)
}

// extremes returns entries of two rows, in every type. The last is a view with gaps between its rows.
func extremes(t testing.TB) []matio.Entry {
	whole, _ := matrix.FromSlice(2, 3, []float64{1, 0.1, math.Inf(-1), 4, math.NaN(), 5e-324})
	view, _ := whole.View(0, 2, 1, 3)
	return []matio.Entry{
		column[int8](t, "i8", -128, 127),
		column[uint8](t, "u8", 0, 255),
		column[int32](t, "i32", math.MinInt32, 7),
		column[uint32](t, "u32", math.MaxUint32, 7),
		column[int64](t, "i64", math.MinInt64, math.MaxInt64),
		column[uint64](t, "u64", math.MaxUint64, 7),
		column[float32](t, "größe", 0.5, -2),
		matio.NewEntry("view", view),
	}
}

func TestNumPyAndSafetensorsReadWhatWeWrite(t *testing.T) {
	const want = `größe float32 [[0.5], [-2.0]]
half float16 [[0.0999755859375], [-65504.0]]
i32 int32 [[-2147483648], [7]]
i64 int64 [[-9223372036854775808], [9223372036854775807]]
i8 int8 [[-128], [127]]
u32 uint32 [[4294967295], [7]]
u64 uint64 [[18446744073709551615], [7]]
u8 uint8 [[0], [255]]
view float64 [[0.1, -inf], [nan, 5e-324]]
arr_0 int32 [[1, 2, 3], [4, 5, 6]]
`
	for _, c := range []struct{ extension, module, load string }{
		{".npz", "zipfile", "np.load"},
		{".safetensors", "safetensors.numpy", "safetensors.numpy.load_file"},
	} {
		t.Run(c.extension, func(t *testing.T) {
			folder := t.TempDir()
			m, _ := matrix.FromSlice(2, 3, []int32{1, 2, 3, 4, 5, 6})
			half := sure(matrix.StoreAs(sure(matrix.FromSlice(2, 1, []float32{0.1, -65504})), matrix.Float16).Eval())
			must(t, matio.WriteAll(filepath.Join(folder, "all"+c.extension), append(extremes(t), matio.NewEntry("half", half))...))
			must(t, matio.WriteAll(filepath.Join(folder, "none"+c.extension)))
			must(t, matio.Write(filepath.Join(folder, "one"+c.extension), m))
			got := python(t, folder, c.module, strings.NewReplacer("LOAD", c.load, "EXTENSION", c.extension).Replace(`
sys.stdout.reconfigure(encoding="utf-8", newline="\n")
for file in "all", "none", "one":
    for name, array in sorted(LOAD(file + "EXTENSION").items()):
        print(name, array.dtype, array.tolist())
`))
			if string(got) != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
