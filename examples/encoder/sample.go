package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// writeSample saves a small checkpoint with random weights in a folder, and a file of
// three sentences, whose path it returns.
func writeSample(folder string) (ids string, err error) {
	c := defaultConfig()
	c.Words, c.Positions, c.Hidden, c.Inner, c.Layers, c.Heads = 100, 16, 24, 40, 2, 3
	if err := writeRandomCheckpoint(folder, c); err != nil {
		return "", err
	}
	ids = filepath.Join(folder, "ids.csv")
	return ids, os.WriteFile(ids, []byte("1,17,42,99,8,63,2\n1,17,42,2,0,0,0\n1,2,0,0,0,0,0\n"), 0o600)
}

func writeRandomCheckpoint(folder string, c config) error {
	seeds := matrix.NewGenerator(1)
	var entries []matio.Entry
	for _, a := range arraysOf(c) {
		m, err := matrix.RandNormal(a.rows, a.cols, a.mean, 0.2, seeds.Next()).Eval()
		if err != nil {
			return err
		}
		defer m.Close()
		entries = append(entries, matio.NewEntry(a.name, m))
	}
	if err := matio.WriteAll(filepath.Join(folder, weightsFile), entries...); err != nil {
		return err
	}
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, configFile), text, 0o600)
}

type randomArray struct {
	name       string
	rows, cols int
	mean       float32
}

func arraysOf(c config) []randomArray {
	arrays := []randomArray{
		{"embeddings.word_embeddings.weight", c.Words, c.Hidden, 0},
		{"embeddings.position_embeddings.weight", c.Positions, c.Hidden, 0},
		{"embeddings.token_type_embeddings.weight", c.Segments, c.Hidden, 0},
	}
	addLinear := func(name string, inputs, outputs int) {
		arrays = append(arrays, randomArray{name + ".weight", outputs, inputs, 0}, randomArray{name + ".bias", outputs, 1, 0})
	}
	addNorm := func(name string) {
		arrays = append(arrays, randomArray{name + ".weight", c.Hidden, 1, 1}, randomArray{name + ".bias", c.Hidden, 1, 0})
	}
	addNorm("embeddings.LayerNorm")
	for i := range c.Layers {
		name := fmt.Sprintf("encoder.layer.%d.", i)
		for _, part := range []string{"self.query", "self.key", "self.value", "output.dense"} {
			addLinear(name+"attention."+part, c.Hidden, c.Hidden)
		}
		addNorm(name + "attention.output.LayerNorm")
		addLinear(name+"intermediate.dense", c.Hidden, c.Inner)
		addLinear(name+"output.dense", c.Inner, c.Hidden)
		addNorm(name + "output.LayerNorm")
	}
	return arrays
}
