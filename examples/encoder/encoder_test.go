package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/examples/internal/exampletest"
	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

var check = exampletest.Check

// The widest layer is too large for a pipeline, and the others are not.
func testConfig() config {
	c := defaultConfig()
	c.Words, c.Positions, c.Hidden, c.Inner, c.Layers, c.Heads, c.Padding = 50, 9, 12, 520, 2, 3, 1
	return c
}

func agree(got float32, want float64) bool { return math.Abs(float64(got)-want) < 1e-4 }

func TestEmbeddingsAreThoseOfPlainGo(t *testing.T) {
	c, folder := testConfig(), t.TempDir()
	check(t, writeRandomCheckpoint(folder, c))
	plain := readPlainModel(t, folder, c)
	batches := [][][]int64{
		{{0, 49, 7, 7, 23}, {5, 6, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 8, 1, 30, 2}},
		{{3}},
	}
	exampletest.OnEachDevice(t, matrix.Config{}, func(t *testing.T, runtime *matrix.Runtime) {
		model, err := load(folder, runtime)
		check(t, err)
		for _, batch := range batches {
			ids, err := matrix.FromRows(batch, runtime)
			check(t, err)
			got, err := model.embed(ids).Values()
			check(t, err)
			var want []float64
			for _, sentence := range batch {
				want = append(want, plain.embed(sentence)...)
			}
			if !slices.EqualFunc(got, want, agree) {
				t.Errorf("%v:\ngot  %.5f\nwant %.5f", batch, got, want)
			}
		}
	})
}

func TestABatchEmbedsTheIdsOfEachRequest(t *testing.T) {
	c, folder := testConfig(), t.TempDir()
	check(t, writeRandomCheckpoint(folder, c))
	plain := readPlainModel(t, folder, c)
	exampletest.OnEachDevice(t, matrix.Config{}, func(t *testing.T, runtime *matrix.Runtime) {
		model, err := load(folder, runtime)
		check(t, err)
		b, err := model.newBatch(2, 3, runtime)
		check(t, err)
		for _, ids := range [][]int64{{4, 5, 1, 6, 7, 8}, {9, 1, 1, 0, 49, 1}} {
			got, err := b.embed(ids)
			check(t, err)
			if want := append(plain.embed(ids[:3]), plain.embed(ids[3:])...); !slices.EqualFunc(got, want, agree) {
				t.Errorf("%v:\ngot  %.5f\nwant %.5f", ids, got, want)
			}
		}
	})
}

func TestOnlyIdsAndEmbeddingsMove(t *testing.T) {
	c, folder := testConfig(), t.TempDir()
	check(t, writeRandomCheckpoint(folder, c))
	runtime := exampletest.Open(t, matrix.Config{Device: "fake"})
	model, err := load(folder, runtime)
	check(t, err)
	embed := func() {
		ids, err := matrix.FromRows([][]int64{{4, 5, 1}, {6, 7, 8}}, runtime)
		check(t, err)
		_, err = model.embed(ids).Values()
		check(t, err)
	}
	embed()
	before, _ := exampletest.GPU(t, runtime)
	embed()
	after, _ := exampletest.GPU(t, runtime)
	if in, out := after.BytesIn-before.BytesIn, after.BytesOut-before.BytesOut; in != 6*8 || out != 2*c.Hidden*4 {
		t.Errorf("%d bytes went up, and %d came down", in, out)
	}
	if launches, most := after.Launches-before.Launches, 5+11*c.Layers; launches > most {
		t.Errorf("%d launches, which is more than %d", launches, most)
	}
}

func TestOtherNamesOfTheArraysGiveTheSameModel(t *testing.T) {
	folder := t.TempDir()
	ids, err := writeSample(folder)
	check(t, err)
	embeddings := func() string {
		var out strings.Builder
		check(t, run(options{model: folder, ids: ids, device: "host"}, &out))
		return out.String()
	}
	want := embeddings()

	path := filepath.Join(folder, weightsFile)
	arrays, err := matio.List(path)
	check(t, err)
	older := strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")
	var renamed []matio.Entry
	for _, a := range arrays {
		m, _, err := matio.ReadWith[float32](path, matio.Options{Array: a.Name})
		check(t, err)
		renamed = append(renamed, matio.NewEntry("bert."+older.Replace(a.Name), m))
	}
	check(t, matio.WriteAll(path, renamed...))
	if got := embeddings(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestTheSampleRuns(t *testing.T) {
	var out strings.Builder
	check(t, run(options{device: "host", repeat: 2}, &out))
	if text := out.String(); strings.Count(text, " ms\n") != 2 || !strings.HasSuffix(text, "(3x24)\n") {
		t.Errorf("it prints\n%s", text)
	}
}

func TestBadInputIsExplained(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{configFile, `"gelu"`, `"relu"`, `hidden_act is "relu"`},
		{configFile, `"is_decoder":false`, `"is_decoder":true`, "only encoders"},
		{configFile, `"bert"`, `"roberta"`, `model_type is "roberta"`},
		{configFile, `"num_attention_heads":3`, `"num_attention_heads":5`, "cannot be shared by 5 heads"},
		{configFile, `"intermediate_size":40`, `"intermediate_size":41`, "dense.weight is 40x24, but config.json asks for 41x24"},
		{configFile, `"num_hidden_layers":2`, `"num_hidden_layers":3`, "encoder.layer.2.attention.self.query.weight"},
		{configFile, `}`, ``, "unexpected end of JSON"},
		{"ids.csv", "99", "100", "the ids must be from 0 to 99"},
		{"ids.csv", "99", "9.5", "9.5"},
		{"ids.csv", "\n", strings.Repeat(",0", 10) + "\n", "of 1 to 16 tokens"},
	} {
		folder := t.TempDir()
		ids, err := writeSample(folder)
		check(t, err)
		path := filepath.Join(folder, c.file)
		text, err := os.ReadFile(path)
		check(t, err)
		check(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), c.old, c.new)), 0o600))
		err = run(options{model: folder, ids: ids, device: "host"}, new(strings.Builder))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s for %s: got %v, want %q", c.new, c.old, err, c.want)
		}
	}
}
