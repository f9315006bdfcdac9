package main

import (
	"math"

	"github.com/daphne-lite/daphne-lite/matrix"
)

type (
	dense = *matrix.DenseMatrix[float32]
	expr  = matrix.Expr[float32]
)

// An encoder is a BERT model. It is safe for concurrent use.
//
// All its states have a row for each token, with one sentence below the other.
type encoder struct {
	config
	words, positions, segments dense // a row of the embedding for each
	norm                       norm
	layers                     []layer
}

type layer struct {
	projections   linear // to the queries, the keys and the values
	mix           linear // of the heads
	attentionNorm norm
	widen, narrow linear
	outputNorm    norm
}

// embed returns a row for each sentence: the mean of its tokens' last states. The ids have a
// row for each sentence too, filled up with the padding token. A row of padding alone gives zeros.
//
// The whole model is one expression, so the library plans it once for each shape of ids.
func (e *encoder) embed(ids *matrix.DenseMatrix[int64]) expr {
	sentences, length := ids.Dims()
	isToken := matrix.Cast[float32](ids.NotEqual(matrix.Const(e.Padding)))

	position := matrix.Index(matrix.PerRow, sentences*length, 1).ModElem(matrix.Const(int64(length)))
	x := e.words.TakeRows(ids.Reshape(sentences*length, 1))
	x = x.Add(e.segments.Rows(0, 1)).Add(e.positions.TakeRows(position))
	x = e.norm.apply(x)

	for _, l := range e.layers {
		attended := e.attend(l.projections.apply(x), isToken)
		x = l.attentionNorm.apply(l.mix.apply(attended).Add(x))
		x = l.outputNorm.apply(l.narrow.apply(gelu(l.widen.apply(x))).Add(x))
	}

	shares := isToken.DivElem(isToken.Sum(matrix.PerRow).AtLeast(1))
	return shares.BlockMatMul(x, matrix.Blocks{Down: sentences, Across: 1})
}

// attend lets each token gather the values of its sentence's tokens, in each head.
// The queries, keys and values are side by side, and so are the heads within each.
func (e *encoder) attend(projected, isToken expr) expr {
	sentences, length := isToken.Dims()
	tokens := sentences * length
	queries := projected.Cols(0, e.Hidden)
	keys := projected.Cols(e.Hidden, 2*e.Hidden)
	values := projected.Cols(2*e.Hidden, 3*e.Hidden)
	scores := queries.BlockMatMul(keys, matrix.Blocks{Down: sentences, Across: e.Heads, TransposeRight: true})

	// Softmax works on rows, so each head of each token gets one.
	scores = scores.Reshape(tokens*e.Heads, length).Scale(float32(1 / math.Sqrt(float64(e.Hidden/e.Heads))))
	sentence := matrix.Index(matrix.PerRow, tokens*e.Heads, 1).DivElem(matrix.Const(int64(length * e.Heads)))
	weights := matrix.Where(isToken.TakeRows(sentence), scores, matrix.Const[float32](-math.MaxFloat32)).Softmax()

	return weights.Reshape(tokens, e.Heads*length).BlockMatMul(values, matrix.Blocks{Down: sentences, Across: e.Heads})
}

// A linear layer has a column of weights for each output, and a row of biases.
type linear struct{ weight, bias dense }

func (l linear) apply(x expr) expr { return x.MatMul(l.weight).Add(l.bias) }

// A norm brings each row to a mean of 0 and a variance of 1, and then scales and shifts each column.
type norm struct {
	gain, bias dense
	epsilon    float32
}

func (n norm) apply(x expr) expr {
	deviation := x.Variance(matrix.PerRow).Shift(n.epsilon).Sqrt()
	return x.Sub(x.Mean(matrix.PerRow)).DivElem(deviation).MulElem(n.gain).Add(n.bias)
}

func gelu(x expr) expr { return x.Scale(0.5).MulElem(x.Scale(1 / math.Sqrt2).Erf().Shift(1)) }
