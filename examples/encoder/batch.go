package main

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/matrix"
)

// A batch embeds ids of one shape again and again. A server would keep one for each shape and worker.
//
// Its assignment is prepared, so a request does not build the expression anew while a GPU waits.
type batch struct {
	ids        *matrix.DenseMatrix[int64]
	embeddings dense // of the latest ids
	compute    *matrix.Prepared
}

// newBatch returns a batch whose matrices belong to a place.
func (e *encoder) newBatch(sentences, length int, place matrix.Place) (b batch, err error) {
	if sentences == 0 || length == 0 || length > e.Positions {
		return b, fmt.Errorf("%d sentences of %d tokens: the model takes one or more, of 1 to %d tokens", sentences, length, e.Positions)
	}
	if b.ids, err = matrix.New[int64](sentences, length, place); err != nil {
		return b, err
	}
	if b.embeddings, err = matrix.New[float32](sentences, e.Hidden, place); err != nil {
		return b, err
	}
	b.compute, err = matrix.Prepare(b.embeddings.Becomes(e.embed(b.ids)))
	return b, err
}

// embed takes the ids of one sentence after another, and returns their embeddings likewise.
// An id outside the vocabulary gives [matrix.ErrRange].
func (b batch) embed(ids []int64) ([]float32, error) {
	err := b.ids.Access(matrix.Write, func(cells matrix.Cells[int64]) error {
		for i := range cells.Rows {
			copy(cells.Row(i), ids[i*cells.Cols:])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := b.compute.Run(); err != nil {
		return nil, err
	}
	return b.embeddings.Values()
}
