package main

import (
	"bufio"
	"context"
	"io"
	"math"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/examples/internal/exampletest"
	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

func TestAnIndexGrowsIsSavedAndEmpties(t *testing.T) {
	exampletest.OnEachDevice(t, matrix.Config{}, func(t *testing.T, runtime *matrix.Runtime) {
		settings := options{dimensions: 5, capacity: 100, file: filepath.Join(t.TempDir(), "index.safetensors")}
		o := newOwner(serve(t, runtime, settings), 1, 5)
		reopen := func() {
			check(t, o.post("/save", nothing{}, new(nothing)))
			o.client = serve(t, runtime, settings)
		}
		check(t, o.query(2, 3))
		reopen()
		check(t, o.add(40))
		check(t, o.add(1))
		check(t, o.remove(7))
		check(t, o.query(1, 5))
		reopen()
		check(t, o.query(3, 50))
		if arrays, err := matio.List(settings.file); err != nil || arrays[1].Type != "float16" {
			t.Errorf("the file has %v, %v", arrays, err)
		}
		check(t, o.remove(34))
		check(t, o.query(1, 5))
		check(t, o.add(2))
		check(t, o.query(1, 5))
	})
}

// Copying the index would show in the peak, and sending it to a GPU again in the bytes that move.
func TestAChangeCostsOnlyItsRows(t *testing.T) {
	const count, dimensions = 4096, 256
	const indexBytes = count * dimensions * 2
	for _, device := range []string{"host", "vulkan", "cuda"} {
		t.Run(device, func(t *testing.T) {
			runtime := exampletest.Open(t, matrix.Config{Device: device})
			o := newOwner(serve(t, runtime, options{dimensions: dimensions, random: count, capacity: 2 * count}), 1, dimensions)
			check(t, o.add(3)) // which moves the index, and leaves spare rows
			before, _ := exampletest.GPU(t, runtime)
			for range 20 {
				check(t, o.remove(3))
				check(t, o.add(4))
			}
			after, _ := exampletest.GPU(t, runtime)
			moved := after.BytesIn + after.BytesOut - before.BytesIn - before.BytesOut
			if after.PeakBytes > before.PeakBytes || moved > indexBytes/16 {
				t.Errorf("before: %+v\nafter:  %+v", before, after)
			}
		})
	}
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	c := serve(t, exampletest.Open(t, matrix.Config{Device: "host"}), options{dimensions: 2, random: 2, capacity: 4})
	refused := func(method, path, body string, header http.Header, wantStatus int, want string) {
		status, text, err := c.send(method, path, []byte(body), header)
		if err != nil || status != wantStatus || !strings.Contains(string(text), want) {
			t.Errorf("%s %.60s: got %d %q, %v; want %d %q", path, body, status, text, err, wantStatus, want)
		}
	}
	for _, r := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"/add", `{"ids": [5], "vectors": [[1, 2]]`, 400, "unexpected EOF"},
		{"/add", `{"ids": [5], "vectors": [[1, 2]]} 7`, 400, "more follows"},
		{"/add", `{"ids": [5], "vector": [[1, 2]]}`, 400, `unknown field "vector"`},
		{"/add", `{"ids": [5.5], "vectors": [[1, 2]]}`, 400, "5.5"},
		{"/add", `{"ids": [5], "vectors": [[1, null]]}`, 400, "null"},
		{"/add", `{"ids": [5], "vectors": [[1, "2"]]}`, 400, "string"},
		{"/add", `{"ids": [5], "vectors": [[1, 1e39]]}`, 400, "1e39"},
		{"/add", `{"ids": [5], "vectors": [[1, -70000]]}`, 400, "float16 cannot hold"},
		{"/add", `{"ids": [5, 6], "vectors": [[1, 2]]}`, 400, "2 ids for 1 vectors"},
		{"/add", `{"ids": [5, 6], "vectors": [[1, 2], [3]]}`, 400, "vector 1 has 1 dimensions"},
		{"/add", ``, 400, "no vectors"},
		{"/add", `{"ids": [5, 1], "vectors": [[1, 2], [3, 4]]}`, 409, "duplicate id 1"},
		{"/add", `{"ids": [5, 5], "vectors": [[1, 2], [3, 4]]}`, 409, "duplicate id 5"},
		{"/add", `{"ids": [5, 6, 7], "vectors": [[1, 2], [3, 4], [5, 6]]}`, 507, "takes 4 vectors"},
		{"/add", strings.Repeat(" ", mostBodyBytes+1), 413, "too large"},
		{"/delete", `[0]`, 400, "array"},
		{"/query", `{"vectors": [[1, 2]]}`, 400, "k is 0"},
		{"/query", `{"vectors": [[1, 2]], "k": 1001}`, 400, "k is 1001"},
		{"/query", `{"vectors": [` + strings.Repeat("[1, 2], ", mostQueries) + `[1, 2]], "k": 1}`, 400, "257 vectors"},
		{"/save", ``, 400, "without -file"},
		{"/drop", ``, 404, "not found"},
	} {
		refused(http.MethodPost, r.path, r.body, nil, r.status, r.want)
	}
	refused(http.MethodGet, "/delete", `{"ids": [0]}`, nil, 405, "Not Allowed")
	refused(http.MethodPost, "/delete", `{"ids": [0]}`, http.Header{"Sec-Fetch-Site": {"cross-site"}}, 403, "cross-origin")
	if status, err := c.status(); err != nil || status.Vectors != 2 || status.Report.Open != 1 {
		t.Errorf("afterwards: %+v, %v", status, err)
	}
}

func TestABadFileIsRefused(t *testing.T) {
	runtime := exampletest.Open(t, matrix.Config{Device: "host"})
	for want, c := range map[string]struct {
		ids  []int64
		cell float32
	}{
		"1 ids for 2 vectors": {[]int64{1}, 0},
		"duplicate id 1":      {[]int64{1, 1}, 0},
		"magnitude NaN":       {[]int64{1, 2}, float32(math.NaN())},
	} {
		ids, err := matrix.FromSlice(len(c.ids), 1, c.ids)
		check(t, err)
		vectors, err := matrix.FromSlice(2, 1, []float32{1, c.cell})
		check(t, err)
		path := filepath.Join(t.TempDir(), "index.npz")
		check(t, matio.WriteAll(path, matio.NewEntry("ids", ids), matio.NewEntry("vectors", vectors)))
		if _, err := loadIndex(runtime, path, 10); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheProgramSavesWhenItStops(t *testing.T) {
	o := options{address: "127.0.0.1:0", device: "host", dimensions: 3, random: 10, capacity: 10}
	o.file = filepath.Join(t.TempDir(), "index.npz")
	for _, want := range []string{"10 vectors of 3 dimensions", "8 vectors of 3 dimensions"} {
		ctx, stop := context.WithCancel(t.Context())
		printed, out := io.Pipe()
		ended := make(chan error, 1)
		go func() {
			ended <- run(ctx, o, out)
			out.Close()
		}()
		line, _ := bufio.NewReader(printed).ReadString('\n')
		if got, url, _ := strings.Cut(strings.TrimSpace(line), " at "); got != want {
			t.Errorf("got %q, want %q", line, want)
		} else {
			check(t, client(url).post("/delete", deleteRequest{[]int64{0, 9}}, new(deleteAnswer)))
		}
		stop()
		check(t, <-ended)
	}
}
