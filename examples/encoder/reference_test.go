package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// A plainModel is BERT in loops over float64. It drops the padding, and so needs no mask.
type plainModel struct {
	config
	arrays map[string][]float64
}

func readPlainModel(t *testing.T, folder string, c config) plainModel {
	p := plainModel{c, map[string][]float64{}}
	for _, a := range arraysOf(c) {
		m, _, err := matio.ReadWith[float64](filepath.Join(folder, weightsFile), matio.Options{Array: a.name})
		check(t, err)
		p.arrays[a.name], err = m.Values()
		check(t, err)
	}
	return p
}

func (p plainModel) embed(sentence []int64) []float64 {
	var states [][]float64
	for position, id := range sentence {
		if id == p.Padding {
			continue
		}
		x := make([]float64, p.Hidden)
		for name, row := range map[string]int{"word": int(id), "position": position, "token_type": 0} {
			floats.Add(x, p.arrays["embeddings."+name+"_embeddings.weight"][row*p.Hidden:][:p.Hidden])
		}
		states = append(states, p.norm("embeddings.LayerNorm", x))
	}
	for i := range p.Layers {
		states = p.layer(fmt.Sprintf("encoder.layer.%d.", i), states)
	}
	mean := make([]float64, p.Hidden)
	for _, x := range states {
		floats.AddScaled(mean, 1/float64(len(states)), x)
	}
	return mean
}

func (p plainModel) layer(name string, states [][]float64) (next [][]float64) {
	for _, x := range states {
		mixed := p.linear(name+"attention.output.dense", p.attend(name+"attention.self.", x, states))
		floats.Add(mixed, x)
		x = p.norm(name+"attention.output.LayerNorm", mixed)
		inner := p.linear(name+"intermediate.dense", x)
		for j, v := range inner {
			inner[j] = v * (1 + math.Erf(v/math.Sqrt2)) / 2
		}
		floats.Add(x, p.linear(name+"output.dense", inner))
		next = append(next, p.norm(name+"output.LayerNorm", x))
	}
	return next
}

func (p plainModel) attend(name string, x []float64, states [][]float64) []float64 {
	width := p.Hidden / p.Heads
	attended := make([]float64, p.Hidden)
	for from := 0; from < p.Hidden; from += width {
		head := func(part string, of []float64) []float64 { return p.linear(name+part, of)[from : from+width] }
		total := 0.0
		for _, other := range states {
			weight := math.Exp(floats.Dot(head("query", x), head("key", other)) / math.Sqrt(float64(width)))
			floats.AddScaled(attended[from:from+width], weight, head("value", other))
			total += weight
		}
		floats.Scale(1/total, attended[from:from+width])
	}
	return attended
}

func (p plainModel) linear(name string, x []float64) []float64 {
	y := slices.Clone(p.arrays[name+".bias"])
	for i := range y {
		y[i] += floats.Dot(p.arrays[name+".weight"][i*len(x):][:len(x)], x)
	}
	return y
}

func (p plainModel) norm(name string, x []float64) []float64 {
	mean, variance := stat.PopMeanVariance(x, nil)
	y := make([]float64, len(x))
	for i, v := range x {
		y[i] = (v-mean)/math.Sqrt(variance+float64(p.Epsilon))*p.arrays[name+".weight"][i] + p.arrays[name+".bias"][i]
	}
	return y
}
