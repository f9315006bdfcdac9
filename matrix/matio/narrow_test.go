package matio_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

func readNarrow[T matrix.Number](path string, in matrix.Place) (*matrix.DenseMatrix[T], error) {
	m, _, err := matio.ReadWith[T](path, matio.Options{KeepNarrow: true}, in)
	return m, err
}

func TestNarrowFloatsAreKept(t *testing.T) {
	halves := []uint16{0x3c00, 0xc100, 0x7bff, 0x0001, 0x7c00, 0x3800}
	const header = `{"w":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]}}`
	for _, c := range []struct {
		name, content, want string
		format              matrix.CellFormat
	}{
		{"x.npy", npy("<f2", "False", "(2, 3)", binary.LittleEndian, halves), "2x3 [1 -2.5 65504 5.9604645e-08 +Inf 0.5]", matrix.Float16},
		{"x.npy", npy(">f2", "True", "(2, 3)", binary.BigEndian, halves), "2x3 [1 65504 +Inf -2.5 5.9604645e-08 0.5]", matrix.Float16},
		{"x.safetensors", encoded(binary.LittleEndian, uint64(len(header)), []byte(header), []uint16{0x3fc0, 0xc2f6}), "1x2 [1.5 -123]", matrix.BFloat16},
		{"x.npy", npy("<f4", "False", "(1, 1)", binary.LittleEndian, []float32{2049}), "1x1 [2049]", matrix.FullWidth},
	} {
		path := save(t, c.name, c.content)
		m := sure(readNarrow[float32](path, matrix.On("host")))
		if format, got := m.StoredAs(), asText(m, nil); format != c.format || got != c.want {
			t.Errorf("got %s as %v, want %s as %v", got, format, c.want, c.format)
		}
		if wide := sure(readNarrow[float64](path, matrix.On("host"))); wide.StoredAs() != matrix.FullWidth {
			t.Errorf("%s: a matrix of float64 is stored as %v", c.want, wide.StoredAs())
		}
	}
	if _, err := readNarrow[float32](save(t, "x.csv", "1,2\n"), matrix.On("host")); !errors.Is(err, matio.ErrFormat) {
		t.Errorf("a table: got %v", err)
	}
}

func TestANarrowMatrixIsSavedInEveryFormat(t *testing.T) {
	cells := sure(matrix.FromSlice(2, 3, []float32{1, -2.5, 0.125, 96, float32(math.Inf(1)), 0}, matrix.On("host")))
	for _, format := range []matrix.CellFormat{matrix.Float16, matrix.BFloat16} {
		narrow := sure(sure(matrix.StoreAs(cells, format).Eval()).View(0, 2, 1, 3))
		for _, extension := range []string{".npy", ".npz", ".safetensors", ".dbdf", ".parquet", ".csv", ".mtx"} {
			path := filepath.Join(t.TempDir(), "x"+extension)
			must(t, matio.Write(path, narrow))
			if got, want := read[float32](path), "2x2 [-2.5 0.125 +Inf 0]"; got != want {
				t.Errorf("%v in %s: got %s, want %s", format, extension, got, want)
			}
			hasType := extension == ".safetensors" || format == matrix.Float16 && (extension == ".npy" || extension == ".npz")
			if hasType && sure(matio.List(path))[0].Type != format.String() {
				t.Errorf("%v in %s: the file has %v", format, extension, sure(matio.List(path)))
			}
		}
	}
}

func TestALargeNarrowFileStaysNarrow(t *testing.T) {
	const rows, cols = 4 * tallRows, tallCols
	path := filepath.Join(t.TempDir(), "x.safetensors")
	cells := sure(matrix.FromFunc(rows, cols, func(i, j int) float32 { return float32(tallCell(i, j)) }, matrix.On("host")))
	defer cells.Close()
	must(t, matio.Write(path, sure(matrix.StoreAs(cells, matrix.BFloat16).Eval())))
	r := withBudget(t, "host")
	x := sure(readNarrow[float32](path, r))
	got := fmt.Sprint(x.StoredAs(), " ", sure(x.Cols(0, cols).Sum(matrix.All).Value()))
	sum := sumOver(rows*cols, func(k int) float64 { return tallCell(k/cols, k%cols) })
	if want := fmt.Sprint("bfloat16 ", float32(sum)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if read, _ := diskBytes(r); read != 2*rows*cols {
		t.Errorf("read %d bytes for %d cells", read, rows*cols)
	}
}
