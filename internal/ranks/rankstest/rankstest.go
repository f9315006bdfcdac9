// Package rankstest runs a test on several ranks: as goroutines, or as processes under MPI.
package rankstest

import (
	"fmt"
	"sync"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
)

// Run calls f once for each of so many ranks, side by side, and closes their groups. As with
// MPI, a message leaves only when its receiver is ready, so a wrong order hangs here too.
func Run(t *testing.T, n int, f func(*testing.T, *ranks.Group)) {
	t.Helper()
	Each(t, n, func(g *ranks.Group) {
		t.Run(fmt.Sprint("rank", g.Seat().Rank), func(t *testing.T) { f(t, g) })
	})
}

// Each is [Run] without a subtest for each rank, as a benchmark needs it.
func Each(t testing.TB, n int, f func(*ranks.Group)) {
	t.Helper()
	w := &wires{pairs: make([]chan []byte, n*n), maxima: make(chan [2]uint64), results: make([]chan [2]uint64, n)}
	for i := range w.pairs {
		w.pairs[i] = make(chan []byte)
	}
	for rank := range n {
		w.results[rank] = make(chan [2]uint64)
	}
	var all sync.WaitGroup
	for rank := range n {
		all.Go(func() {
			g := ranks.New(&socket{w, rank, n}, ranks.Seat{Rank: rank, Ranks: n, Neighbour: rank, Neighbours: n, Threads: 1})
			f(g)
			if err := g.Close(); err != nil && !t.Failed() {
				t.Errorf("close rank %d: %v", rank, err)
			}
		})
	}
	all.Wait()
}

// wires are what the ranks have in common.
type wires struct {
	pairs   []chan []byte // by sender and receiver
	maxima  chan [2]uint64
	results []chan [2]uint64
}

// A socket is one rank's transport.
type socket struct {
	*wires
	rank, ranks int
}

func (s *socket) Max(words *[2]uint64) {
	if s.rank != 0 {
		s.maxima <- *words
		*words = <-s.results[s.rank]
		return
	}
	for range s.ranks - 1 {
		theirs := <-s.maxima
		words[0], words[1] = max(words[0], theirs[0]), max(words[1], theirs[1])
	}
	for _, result := range s.results[1:] {
		result <- *words
	}
}

func (s *socket) Swap(legs []ranks.Leg) {
	for _, l := range legs {
		s.swap(l)
	}
}

func (s *socket) swap(l ranks.Leg) {
	var outgoing, incoming chan []byte
	if len(l.Out) > 0 {
		outgoing = s.pairs[s.rank*s.ranks+l.To]
	}
	if len(l.In) > 0 {
		incoming = s.pairs[l.From*s.ranks+s.rank]
	}
	out := append([]byte(nil), l.Out...)
	for outgoing != nil || incoming != nil {
		select {
		case outgoing <- out:
			outgoing = nil
		case message := <-incoming:
			if len(message) != len(l.In) {
				panic(fmt.Sprintf("rank %d expects %d bytes of rank %d, and gets %d", s.rank, len(l.In), l.From, len(message)))
			}
			copy(l.In, message)
			incoming = nil
		}
	}
}

func (s *socket) Close() {}
