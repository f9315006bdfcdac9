package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/examples/internal/exampletest"
	"github.com/daphne-lite/daphne-lite/matrix"
)

var check = exampletest.Check

// A client talks to the server at a URL.
type client string

// serve starts a server on loopback, with a new index of the given dimensions or the one in the file.
func serve(t *testing.T, runtime *matrix.Runtime, o options) client {
	x, err := openIndex(runtime, o)
	check(t, err)
	server := httptest.NewServer(newHandler(x, o.file))
	t.Cleanup(server.Close)
	return client(server.URL)
}

// send returns the status and the text of an answer.
func (c client) send(method, path string, body []byte, header http.Header) (int, []byte, error) {
	request, err := http.NewRequest(method, string(c)+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, text, err
}

func (c client) post(path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	status, text, err := c.send(http.MethodPost, path, body, nil)
	if err != nil || status != http.StatusOK {
		return errorOf(path, status, text, err)
	}
	return json.Unmarshal(text, answer)
}

func (c client) status() (answer statusAnswer, err error) {
	status, text, err := c.send(http.MethodGet, "/status", nil, nil)
	if err != nil || status != http.StatusOK {
		return answer, errorOf("/status", status, text, err)
	}
	return answer, json.Unmarshal(text, &answer)
}

func errorOf(path string, status int, text []byte, err error) error {
	return cmp.Or(err, fmt.Errorf("%s: %d %s", path, status, text))
}

// An owner keeps a plain copy of the vectors that it has added. Several share an index without
// knowing of each other: each has a dimension in which only its own vectors and queries are large.
//
// All cells are small multiples of 1/8, so float16 holds them, and the scores are exact.
type owner struct {
	client
	*rand.Rand
	number, dimensions int
	vectors            map[int64][]float32
	nextID             int64
}

func newOwner(c client, number, dimensions int) *owner {
	return &owner{c, rand.New(rand.NewPCG(uint64(number), 0)), number, dimensions, map[int64][]float32{}, int64(number) << 60}
}

func (o *owner) randomVectors(count int) [][]float32 {
	vectors := make([][]float32, count)
	for i := range vectors {
		for range o.dimensions {
			vectors[i] = append(vectors[i], float32(o.IntN(17)-8)/8)
		}
		vectors[i][o.number] = 64
	}
	return vectors
}

func (o *owner) add(count int) error {
	request := addRequest{Vectors: o.randomVectors(count)}
	for _, vector := range request.Vectors {
		request.IDs = append(request.IDs, o.nextID)
		o.vectors[o.nextID] = vector
		o.nextID++
	}
	return o.post("/add", request, new(addAnswer))
}

// remove also names an id that was never added.
func (o *owner) remove(count int) error {
	ids := slices.Sorted(maps.Keys(o.vectors))
	o.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	for _, id := range ids[:count] {
		delete(o.vectors, id)
	}
	var answer deleteAnswer
	if err := o.post("/delete", deleteRequest{append(ids[:count], -1)}, &answer); err != nil {
		return err
	}
	if answer.Deleted != count {
		return fmt.Errorf("%d of %d were deleted", answer.Deleted, count)
	}
	return nil
}

// query compares the matches with those of a plain search. Equal scores may come in any order.
func (o *owner) query(count, k int) error {
	request := queryRequest{o.randomVectors(count), k}
	var answer queryAnswer
	if err := o.post("/query", request, &answer); err != nil {
		return err
	}
	if len(answer.Matches) != count {
		return fmt.Errorf("%d answers to %d queries", len(answer.Matches), count)
	}
	for i, matches := range answer.Matches {
		scores := o.scores(request.Vectors[i])
		best := slices.SortedFunc(maps.Values(scores), func(a, b float64) int { return cmp.Compare(b, a) })
		best = best[:min(k, len(best))]
		isRight := func(m match, want float64) bool {
			score, ok := scores[m.ID]
			delete(scores, m.ID) // so that it cannot match twice
			return ok && score == want && float64(m.Score) == want
		}
		if !slices.EqualFunc(matches, best, isRight) {
			return fmt.Errorf("got %v, want the scores %v", matches, best)
		}
	}
	return nil
}

func (o *owner) scores(query []float32) map[int64]float64 {
	scores := make(map[int64]float64, len(o.vectors))
	for id, vector := range o.vectors {
		sum := 0.0
		for j, v := range vector {
			sum += float64(v) * float64(query[j])
		}
		scores[id] = sum
	}
	return scores
}
