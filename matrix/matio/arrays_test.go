package matio_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

func selfDescribing() []string { return []string{"a.npz", "a.safetensors", "a.parquet"} }

// readArray is read for one array of a file.
func readArray(path, name string) string {
	m, _, err := matio.ReadWith[float64](path, matio.Options{Array: name}, matrix.On("host"))
	return asText(m, err)
}

func tensors(header string, cells ...float32) string {
	return encoded(binary.LittleEndian, uint64(len(header))) + header + encoded(binary.LittleEndian, cells)
}

// A member is a file of a zip archive. Its header may be changed, so that it lies.
type member struct {
	name, content string
	deflated      bool
	change        func(*zip.FileHeader)
}

func archive(members ...member) string {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for _, m := range members {
		raw := []byte(m.content)
		h := &zip.FileHeader{Name: m.name, CRC32: crc32.ChecksumIEEE(raw), UncompressedSize64: uint64(len(raw))}
		if m.deflated {
			var packed bytes.Buffer
			z, _ := flate.NewWriter(&packed, flate.BestSpeed)
			_, _ = z.Write(raw)
			_ = z.Close()
			raw = packed.Bytes()
			h.Method = zip.Deflate
		}
		h.CompressedSize64 = uint64(len(raw))
		if m.change != nil {
			m.change(h)
		}
		to, _ := w.CreateRaw(h)
		_, _ = to.Write(raw)
	}
	_ = w.Close()
	return file.String()
}

func pair() string { return npy("<f4", "False", "(2,)", binary.LittleEndian, []float32{1, 2}) }

func badArrayFiles() []sample {
	const two = `{"dtype":"F32","shape":[2],"data_offsets":[0,8]}`
	one := func(fields string) string { return tensors(`{"a":{`+fields+`}}`, 1, 2) }
	changed := func(content string, deflated bool, change func(*zip.FileHeader)) string {
		return archive(member{"a.npy", content, deflated, change})
	}
	huge := npy("<f8", "False", "(1000000000,)", binary.LittleEndian, []float64{})
	promise := func(h *zip.FileHeader) { h.UncompressedSize64 += 8e9 }
	return []sample{
		{"a.safetensors", "", "cut short"},
		{"a.safetensors", "a table, perhaps\n", "not a whole safetensors file"},
		{"a.safetensors", tensors(`[]`), "does not start with {"},
		{"a.safetensors", tensors(`{"a":`), "not the JSON"},
		{"a.safetensors", tensors(`{}{}`), "goes on after"},
		{"a.safetensors", tensors(`{}`), "no arrays"},
		{"a.safetensors", tensors(`{"a":`+two+`}`, 1), `"a" would end 4 bytes too late`},
		{"a.safetensors", tensors(`{"a":`+two+`}`, 1, 2, 3), "4 of its bytes belong to no array"},
		{"a.safetensors", tensors(`{"a":`+two+`,"b":`+two+`}`, 1, 2), `"a" and "b" overlap`},
		{"a.safetensors", tensors(`{"a":`+two+`,"a":`+two+`}`, 1, 2), `"a" is used twice`},
		{"a.safetensors", one(`"dtype":"F32","shape":[90000000,90000000],"data_offsets":[0,8]`), "but 8 bytes follow"},
		{"a.safetensors", one(`"dtype":"F32","shape":[2,4294967296,4294967296],"data_offsets":[0,8]`), "not one that a matrix can have"},
		{"a.safetensors", one(`"dtype":"F32","shape":[-1,-2],"data_offsets":[0,8]`), "not one that a matrix can have"},
		{"a.safetensors", one(`"dtype":"F32","shape":[2],"data_offsets":[8,0]`), "impossible"},
		{"a.safetensors", one(`"dtype":"F32","shape":[2],"data_offsets":[-8,0]`), "impossible"},
		{"a.safetensors", one(`"dtype":"F32","data_offsets":[0,8]`), "must have a dtype, a shape"},
		{"a.safetensors", one(`"dtype":"F8_E5M2","shape":[8],"data_offsets":[0,8]`), `"F8_E5M2" is not supported`},

		{"a.npz", pair(), "not a whole zip archive"},
		{"a.npz", archive(member{name: "notes.txt"}), "no arrays"},
		{"a.npz", archive(member{name: "a.npy", content: pair()}, member{name: "a.npy", content: pair()}), `"a" is used twice`},
		{"a.npz", changed("1,2\n", false, nil), `array "a": it is not a NumPy file`},
		{"a.npz", changed(npy("|O", "False", "(1,)", binary.LittleEndian, 1.0), false, nil), `"|O" is not supported`},
		{"a.npz", changed(huge, true, nil), "but 0 bytes follow"},
		{"a.npz", changed(huge, true, promise), "cannot expand"},
		{"a.npz", changed(huge, false, promise), "cannot expand"},
		{"a.npz", changed(pair(), false, func(h *zip.FileHeader) { h.CRC32++ }), "checksum is wrong"},
		{"a.npz", changed(pair(), false, func(h *zip.FileHeader) { h.Method = 12 }), "another method"},
		{"a.npz", changed(pair(), false, func(h *zip.FileHeader) { h.Flags = 1 }), "encrypted"},
		{"a.npz", changed("\xff\xff\xff", false, func(h *zip.FileHeader) { h.Method = zip.Deflate }), "compression is damaged"},
		{"a.npz", changed(pair(), false, func(h *zip.FileHeader) { h.CompressedSize64 = 1 << 40 }), "too late"},
		{"a.npz", changed(pair()+strings.Repeat("0", 1000), true, func(h *zip.FileHeader) { h.UncompressedSize64 -= 1000 }), "not a whole zip archive"},
		{"a.npz", changed(pair()[:len(pair())-4], true, func(h *zip.FileHeader) { h.UncompressedSize64 += 4 }), "cut short"},
		{"a.npz", archive(
			member{"a.npy", pair(), false, func(h *zip.FileHeader) { h.CompressedSize64 += 50 }},
			member{name: "b.npy", content: pair()}), `"a" and "b" overlap`},
	}
}

func TestLyingFilesAreRefusedBeforeTheyTakeMemory(t *testing.T) {
	for _, c := range append(badArrayFiles(), badParquetFiles(t)...) {
		path := save(t, c.name, c.content)
		var err error
		cost := allocated(func() { _, err = matio.Read[float64](path, matrix.On("host")) })
		if !errors.Is(err, matio.ErrFormat) || !strings.Contains(err.Error(), c.want) || cost > 16<<20 {
			t.Errorf("%s %q: got %v for %d bytes, want %s", c.name, c.content, err, cost, c.want)
		}
	}
}

func TestAFileOfSeveralArraysNeedsAName(t *testing.T) {
	for _, name := range []string{"a.npz", "a.safetensors"} {
		path := filepath.Join(t.TempDir(), name)
		must(t, matio.WriteAll(path, column(t, "bias", 1.0, 2), column[int8](t, "steps", 3)))
		for array, want := range map[string]string{
			"bias":  "2x1 [1 2]",
			"steps": "1x1 [3]",
			"":      `it holds 2 arrays, so name the one to read: "bias", "steps"`,
			"Bias":  `it has no array named "Bias", only "bias", "steps"`,
		} {
			if got := readArray(path, array); !strings.HasSuffix(got, want) {
				t.Errorf("%s %q: got %s, want %s", name, array, got, want)
			}
		}
	}
}

func TestFormatsThatDescribeThemselvesHaveNoMetaFile(t *testing.T) {
	for _, name := range selfDescribing() {
		for _, shape := range [][2]int{{2, 3}, {6, 1}, {0, 3}} {
			cells := []float32{1, 2, 3, 4, 5, 0.5}[:shape[0]*shape[1]]
			m, _ := matrix.FromSlice(shape[0], shape[1], cells)
			path := filepath.Join(t.TempDir(), name)
			must(t, matio.Write(path, m))
			if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
				t.Errorf("%s: wrote %v", name, files)
			}
			for _, meta := range []string{`{"numRows": 1, "numCols": 1, "valueType": "si8"}`, "damaged"} {
				must(t, os.WriteFile(path+".meta", []byte(meta), 0o600))
				if got, want := read[float32](path), fmt.Sprintf("%dx%d %v", shape[0], shape[1], cells); got != want {
					t.Errorf("%s beside %s: got %s, want %s", name, meta, got, want)
				}
			}
		}
	}
}

func TestTextFilesAreTables(t *testing.T) {
	for _, name := range []string{"a.txt", "a.DAT", "a.data"} {
		if got, want := read[float64](save(t, name, "x  y\n1  2\n3  4\n")), "2x2 [1 2 3 4]"; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestARefusedWriteLeavesTheOldFile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stopped, _ := matrix.Rand(1, 1, 0.0, 1, 1, matrix.NewScope(ctx))
	cancel()
	closed, _ := matrix.New[float64](1, 1)
	closed.Close()
	good := column(t, "a", 1.0)
	for _, name := range selfDescribing() {
		for want, entry := range map[string]matio.Entry{
			`"a" is used twice`:    good,
			"cannot name":          column(t, "", 1.0),
			"not made by NewEntry": {},
			"nil or was never":     matio.NewEntry[float32]("b", nil),
			"use after Close":      matio.NewEntry("b", closed),
			ctx.Err().Error():      matio.NewEntry("b", stopped),
		} {
			path := save(t, name, "old")
			err := matio.WriteAll(path, good, entry)
			content, _ := os.ReadFile(path)
			files, _ := os.ReadDir(filepath.Dir(path))
			if !strings.Contains(fmt.Sprint(err), want) || string(content) != "old" || len(files) != 1 {
				t.Errorf("%s: got %v and the files %v, want %s", name, err, files, want)
			}
		}
	}
	if err := matio.WriteAll(filepath.Join(t.TempDir(), "a.csv"), good); !errors.Is(err, matio.ErrFormat) {
		t.Errorf("a table of named arrays gives %v", err)
	}
}

// Files that a release has written must open in every later one.
func TestWrittenArraysStillOpen(t *testing.T) {
	for _, name := range selfDescribing() {
		path := "testdata/first" + filepath.Ext(name)
		if got, want := read[float64](path), "2x3 [0.1 -2 3e+100 NaN 5 +Inf]"; got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestWrittenFilesOfSeveralArraysStillOpen(t *testing.T) {
	for _, path := range []string{"testdata/several.npz", "testdata/several.safetensors"} {
		for name, want := range map[string]string{
			"ids": "2x1 [7 -8]", "single": "1x2 [0.25 -3]", "half": "1x2 [0.25 -3]", "brain": "1x2 [0.25 -3]",
		} {
			if got := readWith[float64](path, matio.Options{Array: name}).cells; got != want {
				t.Errorf("%s of %s: got %s, want %s", name, path, got, want)
			}
		}
	}
}

// Whatever the content, listing and reading give a result or an error that they have explained.
func FuzzArrays(f *testing.F) {
	names := []string{"a.npz", "a.safetensors", "a.npy", "a.parquet"}
	for _, c := range append(badArrayFiles(), badParquetFiles(f)...) {
		f.Add(uint8(slices.Index(names, c.name)), c.content)
	}
	cube := npy(">f2", "True", "(2, 2, 2)", binary.BigEndian, make([]uint16, 8))
	f.Add(uint8(0), archive(member{"a.npy", cube, true, nil}, member{name: "b.npy", content: pair()}))
	f.Add(uint8(1), tensors(`{"__metadata__":{"k":"v"},"a":{"dtype":"BF16","shape":[1,2,2],"data_offsets":[0,8]}}`, 1, 2))
	f.Add(uint8(2), cube)
	f.Add(uint8(3), withFooter(f, func(*format.FileMetaData) {}))
	f.Fuzz(func(t *testing.T, kind uint8, content string) {
		checkExplained(t, save(t, names[int(kind)%len(names)], content))
	})
}

// checkExplained lists a file and reads each of its arrays.
func checkExplained(t *testing.T, path string) {
	check := func(err error) {
		known := func(cause error) bool { return errors.Is(err, cause) }
		if err != nil && !slices.ContainsFunc([]error{matio.ErrFormat, matrix.ErrNoMemory, matrix.ErrRange}, known) {
			t.Errorf("an error of no known kind: %v", err)
		}
	}
	arrays, err := matio.List(path)
	check(err)
	for _, array := range append(arrays, matio.ArrayInfo{}) {
		m, _, err := matio.ReadWith[float64](path, matio.Options{Array: array.Name}, matrix.On("host"))
		check(err)
		m.Close()
	}
}

func ExampleWriteAll() {
	folder, _ := os.MkdirTemp("", "matio")
	defer os.RemoveAll(folder)
	weights, _ := matrix.New[float32](784, 10)
	labels, _ := matrix.New[uint8](10, 1)

	path := folder + "/model.safetensors"
	if err := matio.WriteAll(path, matio.NewEntry("weights", weights), matio.NewEntry("labels", labels)); err != nil {
		log.Print(err)
	}
	fmt.Println(matio.List(path))
	// Output:
	// [{labels [10 1] uint8} {weights [784 10] float32}] <nil>
}
