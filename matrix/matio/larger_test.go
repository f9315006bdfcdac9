package matio_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// This file tests matrices that are eight times the host's budget.

const (
	hostBudget         = 256 << 10
	tallRows, tallCols = 8192, 32
	tallBytes          = tallRows * tallCols * 8
)

type (
	dense = matrix.DenseMatrix[float64]
	expr  = matrix.Expr[float64]
)

// tallCell is a small whole number, so that sums are exact in any order.
func tallCell(i, j int) float64 { return float64((i*i+7*i*j+3*j)%23 - 11) }

func tabulate(rows, cols int, cell func(i, j int) float64) []float64 {
	cells := make([]float64, rows*cols)
	for k := range cells {
		cells[k] = cell(k/cols, k%cols)
	}
	return cells
}

func sumOver(n int, term func(k int) float64) (sum float64) {
	for k := range n {
		sum += term(k)
	}
	return sum
}

func tallFile(t testing.TB) string {
	shape := fmt.Sprintf("(%d, %d)", tallRows, tallCols)
	return save(t, "tall.npy", npy("<f8", "False", shape, binary.LittleEndian, tabulate(tallRows, tallCols, tallCell)))
}

func sure[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// withBudget returns a runtime whose host, and whose GPU if it has one, must keep to hostBudget.
// Make its files first, so that it has closed them when they are deleted, as Windows demands.
func withBudget(t testing.TB, device string) *matrix.Runtime {
	testenv.Use(t, device)
	config := matrix.Config{Device: device, HostMemory: hostBudget, DeviceMemory: hostBudget, Threads: 16} // whose working memory must fit too
	if device == "fake" {
		config.Descriptors = []alloc.IAllocationDescriptor{alloctest.NewFake(device, 1<<30)}
	}
	r, err := matrix.Open(config)
	testenv.Opened(t, device, err, alloc.ErrNoDevice)
	t.Cleanup(func() {
		for _, d := range r.Report().Devices {
			if d.PeakBytes > hostBudget {
				t.Errorf("%s held %d bytes, over its budget of %d", d.Name, d.PeakBytes, hostBudget)
			}
		}
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func diskBytes(r *matrix.Runtime) (read, written int) {
	host := r.Report().Devices[0]
	return host.DiskBytesRead, host.DiskBytesWritten
}

// expectCells compares a few rows at a time, since all of them may not fit.
func expectCells(t *testing.T, m *dense, want func(i, j int) float64) {
	t.Helper()
	rows, cols := m.Dims()
	height := max(hostBudget/8/8/cols, 1)
	for top := 0; top < rows; top += height {
		for k, got := range sure(m.Rows(top, min(top+height, rows)).Values()) {
			if i, j := top+k/cols, k%cols; got != want(i, j) {
				t.Fatalf("cell [%d, %d] is %v, want %v", i, j, got, want(i, j))
			}
		}
	}
}

func evaluated(f func(x *dense) expr) func(*dense) (*dense, error) {
	return func(x *dense) (*dense, error) { return f(x).Eval() }
}

func weights(x *dense, rows, cols int) *dense {
	return sure(matrix.FromFunc(rows, cols, func(i, j int) float64 { return tallCell(j+5, i) }, x.Runtime()))
}

// positions returns n of them, which start at 5 and go round the rows in steps.
func positions(x *dense, n, step int) *matrix.DenseMatrix[int64] {
	return sure(matrix.FromFunc(n, 1, func(i, _ int) int64 { return int64((i*step + 5) % tallRows) }, x.Runtime()))
}

func timesWeights(i, j int) float64 {
	return sumOver(tallCols, func(k int) float64 { return tallCell(i, k) * tallCell(j+5, k) })
}

// descending returns the function of a rank and a line that gives the cell of that rank in the line.
func descending(lines, length int, cell func(k, line int) float64) func(rank, line int) float64 {
	sorted := make([][]float64, lines)
	for line := range sorted {
		sorted[line] = tabulate(length, 1, func(k, _ int) float64 { return cell(k, line) })
		slices.Sort(sorted[line])
	}
	return func(rank, line int) float64 { return sorted[line][length-1-rank] }
}

func TestWorkOnEightTimesTheBudget(t *testing.T) {
	path := tallFile(t)
	cumulative := tabulate(tallRows, tallCols, tallCell)
	for k := tallCols; k < len(cumulative); k++ {
		cumulative[k] += cumulative[k-tallCols]
	}
	inColumn := descending(tallCols, tallRows, tallCell)
	inRow := descending(tallRows, tallCols, func(j, i int) float64 { return tallCell(i, j) })
	score := descending(3, tallRows, timesWeights)
	cases := []struct {
		name    string
		run     func(x *dense) (*dense, error)
		want    func(i, j int) float64
		onePass bool // whether the file must be read only once, and nothing written
	}{
		{"column sums", evaluated(func(x *dense) expr { return x.MulElem(x).Sum(matrix.PerCol) }), func(_, j int) float64 {
			return sumOver(tallRows, func(i int) float64 { return tallCell(i, j) * tallCell(i, j) })
		}, true},
		{"a large result", evaluated(func(x *dense) expr { return x.Sub(x.Max(matrix.PerCol)) }), func(i, j int) float64 {
			return tallCell(i, j) - inColumn(0, j)
		}, false},
		{"a stencil", evaluated(func(x *dense) expr { return x.Rows(0, tallRows-2).Add(x.Rows(2, tallRows)) }), func(i, j int) float64 {
			return tallCell(i, j) + tallCell(i+2, j)
		}, false},
		{"a scan", evaluated(func(x *dense) expr { return x.CumSum() }), func(i, j int) float64 { return cumulative[i*tallCols+j] }, false},
		{"a narrow product", evaluated(func(x *dense) expr { return x.MatMul(weights(x, tallCols, 2)) }), timesWeights, false},
		{"a wide product", evaluated(func(x *dense) expr { return x.MatMul(weights(x, tallCols, 72)) }), timesWeights, false},
		{"a product with the transpose", evaluated(func(x *dense) expr { return x.Transpose().MatMul(x) }), func(i, j int) float64 {
			return sumOver(tallRows, func(k int) float64 { return tallCell(k, i) * tallCell(k, j) })
		}, false},
		{"the best of each column", func(x *dense) (*dense, error) {
			best, _, err := x.TopK(5, matrix.PerCol)
			return best, err
		}, inColumn, true},
		{"the best of each row", func(x *dense) (*dense, error) {
			best, _, err := x.TopK(2, matrix.PerRow)
			return best, err
		}, func(i, j int) float64 { return inRow(j, i) }, false},
		{"a search", func(x *dense) (*dense, error) {
			best, _, err := weights(x, tallCols, 3).Transpose().MatMul(x.Transpose()).TopK(10, matrix.PerRow)
			return best, err
		}, func(i, j int) float64 { return score(j, i) }, true},
		{"the median of a column", evaluated(func(x *dense) expr { return x.Slice(1, tallRows/2, 3, 4).Median(matrix.All) }), func(int, int) float64 {
			return descending(1, tallRows/2-1, func(i, _ int) float64 { return tallCell(i+1, 3) })(tallRows/4-1, 0)
		}, false},
		{"a transpose", evaluated(func(x *dense) expr { return x.Rows(0, 2048).Transpose() }), func(i, j int) float64 { return tallCell(j, i) }, false},
		{"rows in reverse", evaluated(func(x *dense) expr { return x.Reverse() }), func(i, j int) float64 { return tallCell(tallRows-1-i, j) }, false},
		{"scattered rows", evaluated(func(x *dense) expr {
			return x.TakeRows(positions(x, 3000, 2731)).Sub(x.Cols(0, 20).TakeRows(positions(x, 3000, 4096)).Sum(matrix.PerRow))
		}), func(i, j int) float64 {
			return tallCell((i*2731+5)%tallRows, j) - sumOver(20, func(k int) float64 { return tallCell((i*4096+5)%tallRows, k) })
		}, false},
		{"one row by its position", evaluated(func(x *dense) expr { return x.TakeRows(positions(x, 1, 0)) }), func(_, j int) float64 { return tallCell(5, j) }, false},
		{"some columns", evaluated(func(x *dense) expr { return x.TakeCols(positions(x, 3, 9)) }), func(i, j int) float64 { return tallCell(i, 9*j+5) }, false},
		{"a filter", func(x *dense) (*dense, error) {
			return x.TakeRows(sure(x.Cols(0, 1).Greater(matrix.Const(0.0)).Find())).Sum(matrix.PerCol).Eval()
		}, func(_, j int) float64 {
			return sumOver(tallRows, func(i int) float64 { return min(max(tallCell(i, 0), 0), 1) * tallCell(i, j) })
		}, false},
		{"stacking", func(x *dense) (*dense, error) { return x.Stack(x.Rows(0, 100)) }, func(i, j int) float64 { return tallCell(i%tallRows, j) }, false},
		{"writing a column", func(x *dense) (*dense, error) {
			return x, sure(x.View(0, tallRows, 1, 2)).Assign(x.Cols(4, 5).Neg())
		}, func(i, j int) float64 {
			if j == 1 {
				return -tallCell(i, 4)
			}
			return tallCell(i, j)
		}, false},
	}
	for _, device := range testenv.Devices() {
		for _, c := range cases {
			t.Run(device+"/"+c.name, func(t *testing.T) {
				if testing.Short() && device != "host" && !c.onePass {
					t.Skip("slow")
				}
				t.Parallel()
				r := withBudget(t, device)
				result, err := c.run(sure(matio.Read[float64](path, r)))
				if err != nil {
					t.Fatal(err)
				}
				if read, written := diskBytes(r); c.onePass && (read != tallBytes || written > 0) {
					t.Errorf("read %d bytes of a file of %d, and wrote %d", read, tallBytes, written)
				}
				if fallbacks := r.Report().HostFallbacks; c.onePass && len(fallbacks) > 0 {
					t.Errorf("the host took over %v", fallbacks)
				}
				expectCells(t, result, c.want)
			})
		}
	}
}

func TestASliceOfALargeFileReadsThatSlice(t *testing.T) {
	path, r := tallFile(t), withBudget(t, "host")
	x := sure(matio.Read[float64](path, r))
	expectCells(t, sure(x.Slice(5000, 5010, 3, 7).Eval()), func(i, j int) float64 { return tallCell(5000+i, 3+j) })
	if read, _ := diskBytes(r); read != 10*4*8 {
		t.Errorf("read %d bytes for 40 cells", read)
	}
}

func TestWhatCannotStreamSaysSo(t *testing.T) {
	x := sure(matio.Read[float64](tallFile(t), withBudget(t, "host")))
	if _, err := x.Median(matrix.All).Value(); !errors.Is(err, matrix.ErrNoMemory) || !strings.Contains(err.Error(), "a few rows at a time") {
		t.Errorf("the median of all cells: got %v", err)
	}
	if _, err := x.Rows(0, 4000).TakeRows(positions(x, 2, 4000)).Eval(); !errors.Is(err, matrix.ErrRange) {
		t.Errorf("row 4005 of 4000: got %v", err)
	}
	expectCells(t, x, tallCell)
}

func TestLargeFilesOfEveryLayout(t *testing.T) {
	const rows, cols = 4000, 3 * 7
	shape := fmt.Sprintf("(%d, %d)", rows, cols)
	cells := tabulate(rows, cols, tallCell)
	shorts := make([]int16, len(cells))
	for k, v := range cells {
		shorts[k] = int16(v)
	}
	byColumns := tabulate(cols, rows, func(j, i int) float64 { return tallCell(i, j) })
	threeWays := tabulate(cols, rows, func(k, i int) float64 { return tallCell(i, k%3*7+k/3) })
	tensor := fmt.Sprintf(`{"x":{"dtype":"F64","shape":[%d,3,7],"data_offsets":[0,%d]}}`, rows, 8*len(cells))
	little := binary.LittleEndian
	for name, content := range map[string]string{
		"big-endian.npy": npy(">f8", "False", shape, binary.BigEndian, cells),
		"int16.npy":      npy("<i2", "False", shape, little, shorts),
		"fortran.npy":    npy("<f8", "True", shape, little, byColumns),
		"three-ways.npy": npy("<f8", "True", fmt.Sprintf("(%d, 3, 7)", rows), little, threeWays),
		"x.safetensors":  encoded(little, uint64(len(tensor)), []byte(tensor), cells),
		"x.dbdf": encoded(little, []byte{1, 1}, []uint64{rows, cols}, byte(7), []uint64{0, 0}, []uint32{rows, cols},
			[]byte{1, 7}, cells),
	} {
		t.Run(name, func(t *testing.T) {
			path, r := save(t, name, content), withBudget(t, "host")
			x := sure(matio.Read[float64](path, r))
			if read, written := diskBytes(r); read+written > 0 {
				t.Errorf("opening it read %d bytes and wrote %d", read, written)
			}
			expectCells(t, sure(x.Slice(17, 3000, 2, 20).Eval()), func(i, j int) float64 { return tallCell(17+i, 2+j) })
			expectCells(t, x, tallCell)
		})
	}
}

func TestALargeResultIsWrittenWithinTheBudget(t *testing.T) {
	source := tallFile(t)
	for _, name := range []string{"y.npy", "y.dbdf", "y.safetensors", "y.npz", "y.parquet", "y.csv"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			x := sure(matio.Read[float64](source, withBudget(t, "host")))
			must(t, matio.Write(path, sure(x.Neg().Eval())))
			y := sure(matio.Read[float64](path, matrix.On("host")))
			defer y.Close()
			expectCells(t, y, func(i, j int) float64 { return -tallCell(i, j) })
		})
	}
}

func TestEveryCellOfALargeFileCanBeRead(t *testing.T) {
	x := sure(matio.Read[float64](tallFile(t), withBudget(t, "host")))
	for i := range tallRows {
		if got := sure(x.Get(i, i%tallCols)); got != tallCell(i, i%tallCols) {
			t.Fatalf("row %d: got %v, want %v", i, got, tallCell(i, i%tallCols))
		}
	}
}

func TestALargeFileThatIntegersCannotHoldIsRefused(t *testing.T) {
	cells := tabulate(tallRows, tallCols, tallCell)
	cells[7000*tallCols+3] = 0.5
	path := save(t, "x.npy", npy("<f8", "False", fmt.Sprintf("(%d, %d)", tallRows, tallCols), binary.LittleEndian, cells))
	_, err := matio.Read[int32](path, withBudget(t, "host"))
	if !errors.Is(err, matrix.ErrType) || !strings.Contains(err.Error(), "cell [7000, 3] is 0.5") {
		t.Errorf("got %v", err)
	}
}

func TestWritingToAMatrixLeavesItsFileAndItsClonesAlone(t *testing.T) {
	path := tallFile(t)
	before := sure(os.ReadFile(path))
	r := withBudget(t, "host")
	x := sure(matio.Read[float64](path, r))
	clone := sure(x.Clone())
	isSet := func(i, j int) bool { return i%13 == 0 && j == i%tallCols }
	for k := range tallRows {
		if i := k * 2731 % tallRows; i%13 == 0 { // in a scattered order
			if err := x.Set(i, i%tallCols, 99); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := x.Assign(x.Neg()); err != nil {
		t.Fatal(err)
	}
	expectCells(t, x, func(i, j int) float64 {
		if isSet(i, j) {
			return -99
		}
		return -tallCell(i, j)
	})
	expectCells(t, clone, tallCell)
	if !slices.Equal(before, sure(os.ReadFile(path))) {
		t.Error("the file has changed")
	}
}

func TestAFileThatChangesInUseIsAnError(t *testing.T) {
	overwrite := func(path string) error {
		file := sure(os.OpenFile(path, os.O_WRONLY, 0))
		_, err := file.WriteAt([]byte{1}, tallBytes/2)
		return errors.Join(err, file.Close())
	}
	for _, c := range []struct {
		name   string
		change func(path string) error
		want   string
	}{
		{"cut", func(path string) error { return os.Truncate(path, tallBytes/2) }, "was cut short"},
		{"overwritten", overwrite, "was changed"},
		{"overwritten, with its old time", func(path string) error {
			old := sure(os.Stat(path)).ModTime()
			return errors.Join(overwrite(path), os.Chtimes(path, time.Time{}, old))
		}, "was changed"},
	} {
		for _, device := range []string{"host", "fake"} {
			t.Run(device+"/"+c.name, func(t *testing.T) {
				path := tallFile(t)
				x := sure(matio.Read[float64](path, withBudget(t, device)))
				if err := c.change(path); err != nil {
					t.Fatal(err)
				}
				_, err := x.Sum(matrix.All).Value()
				if !errors.Is(err, alloc.ErrLost) || !strings.Contains(err.Error(), path+": the file "+c.want) {
					t.Errorf("got %v, want that %s %s", err, path, c.want)
				}
			})
		}
	}
}

func setTemporaryFolder(t *testing.T, folder string) {
	t.Setenv("TMPDIR", folder)
	t.Setenv("TMP", folder) // for Windows
}

func TestTemporaryFilesHaveNoName(t *testing.T) {
	path, folder := tallFile(t), t.TempDir()
	setTemporaryFolder(t, folder)
	r := withBudget(t, "host")
	x := sure(matio.Read[float64](path, r))
	expectCells(t, sure(x.Neg().Eval()), func(i, j int) float64 { return -tallCell(i, j) })
	if _, written := diskBytes(r); written != tallBytes {
		t.Errorf("wrote %d bytes for a result of %d", written, tallBytes)
	}
	if runtime.GOOS == "windows" { // where they have names until they are closed, as the end of a process does too
		must(t, r.Close())
	}
	if names := sure(os.ReadDir(folder)); len(names) > 0 {
		t.Errorf("%s would outlive a process that is killed", names[0].Name())
	}
}

func TestWithoutATemporaryFileNothingIsLost(t *testing.T) {
	path, folder := tallFile(t), filepath.Join(t.TempDir(), "missing")
	setTemporaryFolder(t, folder)
	x := sure(matio.Read[float64](path, withBudget(t, "host")))
	if _, err := x.Neg().Eval(); !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), folder) {
		t.Errorf("got %v, want an error that names %s", err, folder)
	}
	expectCells(t, x, tallCell)
}

// BenchmarkStreaming gives the speed of a pass over a file of eight times the budget, as a
// ratio to that of plain reads of a megabyte at a time. The system has the file in its cache.
func BenchmarkStreaming(b *testing.B) {
	const budget, cols = 128 << 20, 64
	const rows = 8 * budget / 8 / cols
	path := filepath.Join(b.TempDir(), "x.npy")
	plenty := sure(matrix.Open(matrix.Config{Device: "host"}))
	noise := matrix.Cast[float64](matrix.Index(matrix.PerRow, rows, cols)).Sin()
	if err := errors.Join(matio.Write(path, sure(noise.Eval(plenty))), plenty.Close()); err != nil {
		b.Fatal(err)
	}
	passes := map[string]func(x *dense) expr{
		"sum":     func(x *dense) expr { return x.Sum(matrix.All) },
		"moments": func(x *dense) expr { return x.MulElem(x).Sum(matrix.PerCol) },
		"query":   func(x *dense) expr { return x.MatMul(weights(x, cols, 1)).Max(matrix.All) },
	}
	for _, device := range []string{"host", "cuda", "vulkan"} {
		for name, pass := range passes {
			b.Run(device+"/"+name, func(b *testing.B) {
				testenv.Use(b, device)
				r, err := matrix.Open(matrix.Config{Device: device, HostMemory: budget, DeviceMemory: budget})
				testenv.Opened(b, device, err, alloc.ErrNoDevice)
				defer r.Close()
				x := pass(sure(matio.Read[float64](path, r)))
				plain, streamed := math.Inf(1), math.Inf(1)
				for b.Loop() {
					plain = min(plain, seconds(func() { readPlainly(path) }))
					streamed = min(streamed, seconds(func() { sure(x.Values()) }))
				}
				b.ReportMetric(8*budget/streamed/1e9, "GB/s")
				b.ReportMetric(plain/streamed, "of-plain")
			})
		}
	}
}

func seconds(f func()) float64 {
	start := time.Now()
	f()
	return time.Since(start).Seconds()
}

func readPlainly(path string) {
	file := sure(os.Open(path))
	defer file.Close()
	// The wrappers hide the shortcuts that would bypass the buffer.
	sure(io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{file}, make([]byte, 1<<20)))
}
