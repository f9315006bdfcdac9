package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/daphne-lite/daphne-lite/matrix"
)

// These bound the memory and the time that clients can take.
const (
	mostBodyBytes = 4 << 20
	mostQueries   = 256 // in one request
	mostMatches   = 1000
	mostRequests  = 32 // at once; the others wait
)

// A server offers an index over HTTP. Requests and answers are JSON.
type server struct {
	index *index
	path  string        // of the index's file, or empty
	turns chan struct{} // has an element for each request under way
}

func newHandler(x *index, path string) http.Handler {
	s := &server{x, path, make(chan struct{}, mostRequests)}
	mux := http.NewServeMux()
	mux.Handle("POST /add", handle(s, s.add))
	mux.Handle("POST /delete", handle(s, s.remove))
	mux.Handle("POST /query", handle(s, s.query))
	mux.Handle("POST /save", handle(s, s.save))
	mux.Handle("GET /status", handle(s, s.status))
	// Loopback alone would let a web page in the user's browser change the index.
	return http.NewCrossOriginProtection().Handler(mux)
}

type addRequest struct {
	IDs     []int64     `json:"ids"`
	Vectors [][]float32 `json:"vectors"`
}

type addAnswer struct {
	Added int `json:"added"`
}

func (s *server) add(_ context.Context, r addRequest) (addAnswer, error) {
	return addAnswer{len(r.IDs)}, s.index.add(r.IDs, r.Vectors)
}

type deleteRequest struct {
	IDs []int64 `json:"ids"`
}

type deleteAnswer struct {
	Deleted int `json:"deleted"`
}

func (s *server) remove(_ context.Context, r deleteRequest) (deleteAnswer, error) {
	removed, err := s.index.remove(r.IDs)
	return deleteAnswer{removed}, err
}

type queryRequest struct {
	Vectors [][]float32 `json:"vectors"`
	K       int         `json:"k"`
}

type queryAnswer struct {
	Matches [][]match `json:"matches"`
}

func (s *server) query(ctx context.Context, r queryRequest) (queryAnswer, error) {
	if r.K < 1 || r.K > mostMatches {
		return queryAnswer{}, fmt.Errorf("%w: k is %d, and must be from 1 to %d", errInvalid, r.K, mostMatches)
	}
	if len(r.Vectors) > mostQueries {
		return queryAnswer{}, fmt.Errorf("%w: %d vectors, and a query takes at most %d", errInvalid, len(r.Vectors), mostQueries)
	}
	matches, err := s.index.query(ctx, r.Vectors, r.K)
	return queryAnswer{matches}, err
}

type nothing struct{}

func (s *server) save(context.Context, nothing) (nothing, error) {
	if s.path == "" {
		return nothing{}, fmt.Errorf("%w: the server was started without -file", errInvalid)
	}
	return nothing{}, s.index.save(s.path)
}

type statusAnswer struct {
	Vectors    int           `json:"vectors"`
	Dimensions int           `json:"dimensions"`
	Report     matrix.Report `json:"report"`
}

func (s *server) status(context.Context, nothing) (statusAnswer, error) {
	return statusAnswer{s.index.size(), s.index.dimensions, s.index.runtime.Report()}, nil
}

// handle returns the handler that waits for a turn, decodes a request, and encodes the answer of f.
func handle[Request, Answer any](s *server, f func(context.Context, Request) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case s.turns <- struct{}{}:
			defer func() { <-s.turns }()
		case <-r.Context().Done():
			return
		}
		var request Request
		var answer Answer
		err := decode(http.MaxBytesReader(w, r.Body, mostBodyBytes), &request)
		if err == nil {
			answer, err = f(r.Context(), request)
		}
		if err != nil {
			http.Error(w, err.Error(), statusOf(err))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) // it fails only if the client has gone
	}
}

// decode reads one JSON object that has only the request's fields. An empty body sets none of them.
func decode(body io.Reader, request any) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return fmt.Errorf("%w: %w", errInvalid, err)
	}
	if len(text) == 0 {
		return nil
	}
	// Package json would take null for 0. No request has a string in which the word could stand.
	if bytes.Contains(text, []byte("null")) {
		return fmt.Errorf("%w: it has a null", errInvalid)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(request); err != nil {
		return fmt.Errorf("%w: %w", errInvalid, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: more follows the JSON object", errInvalid)
	}
	return nil
}

func statusOf(err error) int {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errInvalid):
		return http.StatusBadRequest
	case errors.Is(err, errDuplicate):
		return http.StatusConflict
	case errors.Is(err, errFull), errors.Is(err, matrix.ErrNoMemory):
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}
