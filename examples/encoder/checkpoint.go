package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// The files of a checkpoint, as Hugging Face names them.
const (
	configFile  = "config.json"
	weightsFile = "model.safetensors"
)

// A config is the part of config.json that the encoder needs.
type config struct {
	Model      string  `json:"model_type"`
	Activation string  `json:"hidden_act"`
	Embedding  string  `json:"position_embedding_type"`
	IsDecoder  bool    `json:"is_decoder"`
	Words      int     `json:"vocab_size"`
	Positions  int     `json:"max_position_embeddings"`
	Segments   int     `json:"type_vocab_size"`
	Hidden     int     `json:"hidden_size"`
	Inner      int     `json:"intermediate_size"`
	Layers     int     `json:"num_hidden_layers"`
	Heads      int     `json:"num_attention_heads"`
	Epsilon    float32 `json:"layer_norm_eps"`
	Padding    int64   `json:"pad_token_id"`
}

// defaultConfig has what transformers takes for a setting that the file leaves out.
func defaultConfig() config {
	return config{Model: "bert", Activation: "gelu", Embedding: "absolute", Segments: 2, Epsilon: 1e-12}
}

func readConfig(path string) (config, error) {
	c := defaultConfig()
	text, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(text, &c); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	switch {
	case c.Model != "bert":
		return c, fmt.Errorf("%s: model_type is %q, and only bert is supported", path, c.Model)
	case c.Activation != "gelu":
		return c, fmt.Errorf("%s: hidden_act is %q, and only gelu is supported", path, c.Activation)
	case c.Embedding != "absolute":
		return c, fmt.Errorf("%s: position_embedding_type is %q, and only absolute is supported", path, c.Embedding)
	case c.IsDecoder:
		return c, fmt.Errorf("%s: is_decoder is set, and only encoders are supported", path)
	case c.Layers < 1:
		return c, fmt.Errorf("%s: num_hidden_layers is %d, and must be positive", path, c.Layers)
	case c.Heads < 1 || c.Hidden%c.Heads != 0:
		return c, fmt.Errorf("%s: a hidden_size of %d cannot be shared by %d heads", path, c.Hidden, c.Heads)
	}
	return c, nil
}

// load reads the checkpoint in a folder. The encoder's matrices belong to the place.
func load(folder string, place matrix.Place) (*encoder, error) {
	c, err := readConfig(filepath.Join(folder, configFile))
	if err != nil {
		return nil, err
	}
	r := &reader{path: filepath.Join(folder, weightsFile), saved: map[string]string{}, place: place}
	arrays, err := matio.List(r.path)
	if err != nil {
		return nil, err
	}
	for _, a := range arrays {
		r.saved[usualName(a.Name)] = a.Name
	}

	e := &encoder{
		config:    c,
		words:     r.array("embeddings.word_embeddings.weight", c.Words, c.Hidden),
		positions: r.array("embeddings.position_embeddings.weight", c.Positions, c.Hidden),
		segments:  r.array("embeddings.token_type_embeddings.weight", c.Segments, c.Hidden),
		norm:      r.norm("embeddings.LayerNorm", c),
	}
	for i := 0; i < c.Layers && r.err == nil; i++ {
		name := fmt.Sprintf("encoder.layer.%d.", i)
		e.layers = append(e.layers, layer{
			projections:   r.linear(c.Hidden, c.Hidden, name+"attention.self.query", name+"attention.self.key", name+"attention.self.value"),
			mix:           r.linear(c.Hidden, c.Hidden, name+"attention.output.dense"),
			attentionNorm: r.norm(name+"attention.output.LayerNorm", c),
			widen:         r.linear(c.Hidden, c.Inner, name+"intermediate.dense"),
			narrow:        r.linear(c.Inner, c.Hidden, name+"output.dense"),
			outputNorm:    r.norm(name+"output.LayerNorm", c),
		})
	}
	if r.err != nil {
		return nil, r.err
	}
	return e, nil
}

// usualName returns what BertModel calls an array. A model with a head, such as BertForMaskedLM,
// puts a prefix before that. Older checkpoints have other words for the parameters of a norm.
func usualName(saved string) string {
	return strings.NewReplacer(".gamma", ".weight", ".beta", ".bias").Replace(strings.TrimPrefix(saved, "bert."))
}

// A reader reads the arrays of a checkpoint. After its first error it reads no more, and returns nil.
type reader struct {
	path  string
	saved map[string]string // the name of each array in the file, by its usual name
	place matrix.Place
	err   error
}

// array reads an array that must have the given shape. One of a single dimension is a column.
func (r *reader) array(name string, rows, cols int) dense {
	if r.err != nil {
		return nil
	}
	var m dense
	m, _, r.err = matio.ReadWith[float32](r.path, matio.Options{Array: cmp.Or(r.saved[name], name)}, r.place)
	if r.err != nil {
		return nil
	}
	if haveRows, haveCols := m.Dims(); haveRows != rows || haveCols != cols {
		r.err = fmt.Errorf("%s: %s is %dx%d, but %s asks for %dx%d", r.path, name, haveRows, haveCols, configFile, rows, cols)
	}
	return m
}

// transposed reads arrays of one shape, and returns their transposes side by side.
func (r *reader) transposed(rows, cols int, suffix string, names ...string) dense {
	var parts []matrix.Operand[float32]
	for _, name := range names {
		m := r.array(name+suffix, rows, cols)
		defer m.Close()
		if r.err != nil {
			return nil
		}
		parts = append(parts, m.Transpose())
	}
	var joined dense
	joined, r.err = matrix.Full[float32](cols, 0, 0).Augment(parts...)
	return joined
}

// linear reads one or more linear layers as one, whose outputs are theirs side by side.
// PyTorch saves a weight with a row for each output.
func (r *reader) linear(inputs, outputs int, names ...string) linear {
	return linear{
		weight: r.transposed(outputs, inputs, ".weight", names...),
		bias:   r.transposed(outputs, 1, ".bias", names...),
	}
}

func (r *reader) norm(name string, c config) norm {
	return norm{
		gain:    r.transposed(c.Hidden, 1, ".weight", name),
		bias:    r.transposed(c.Hidden, 1, ".bias", name),
		epsilon: c.Epsilon,
	}
}
