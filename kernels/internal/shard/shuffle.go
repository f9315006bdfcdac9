package shard

import (
	"slices"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A shuffle sends each rank a run of rows, of a length that only the sender knows.
type shuffle struct {
	*call
	out, in ends // of the runs that this rank sends, and of those that it receives
}

// placeByRank is given the rank to which each row goes, and replaces that by the row's place in what
// is sent. It returns the ends of the ranks' runs there, in which the rows keep their order. A -1 stays.
func placeByRank(places []int, ranks int) (runs ends) {
	runs = make(ends, ranks+1)
	for _, rank := range places {
		if rank >= 0 {
			runs[rank+1]++
		}
	}
	runs.accumulate()
	next := slices.Clone(runs)
	for i, rank := range places {
		if rank >= 0 {
			places[i] = next[rank]
			next[rank]++
		}
	}
	return runs
}

// newShuffle tells each rank how many rows it will get.
func (c *call) newShuffle(out ends) shuffle {
	if !c.agree() {
		return shuffle{c, make(ends, c.Ranks+1), make(ends, c.Ranks+1)}
	}
	sent, received := make([]int64, c.Ranks), make([]int64, c.Ranks)
	for rank := range sent {
		sent[rank] = int64(out.rows(rank))
	}
	oneEach := ends(c.EvenEnds(c.Ranks))
	c.tradeRuns(op.Bytes(sent), oneEach, op.Bytes(received), oneEach, op.Int64.Size())
	return shuffle{c, out, c.endsBy(func(rank int) int { return int(received[rank]) })}
}

// apply returns the rows that this rank receives when each sends its own a, in the order of the senders.
func (s shuffle) apply(a *array.Array) *array.Array {
	received := s.landing(a.Type(), array.Shape{Rows: s.in[s.Ranks], Cols: a.Shape().Cols})
	s.move(side{array: a, parts: byRows(s.out, a.Shape()).parts}, side{array: received, parts: byRows(s.in, a.Shape()).parts})
	return received
}

// applyAtOnce is apply for temporary matrices that are small enough to be lent whole. They travel uncopied, and to many ranks at once.
func (s shuffle) applyAtOnce(list ...*array.Array) (received []*array.Array) {
	for _, a := range list {
		received = append(received, s.temp(a.Type(), array.Shape{Rows: s.in[s.Ranks], Cols: a.Shape().Cols}))
	}
	s.lendAll(list, alloc.Read, func(out [][]byte) {
		s.lendAll(received, alloc.Write, func(in [][]byte) {
			if !s.agree() { // so every rank has its memory
				return
			}
			for i, a := range list {
				s.trade(out[i], in[i], a.Shape().Cols, a.Type())
			}
		})
	})
	return received
}

// trade is apply for rows that lie one after another in memory, and have so many cells of a type.
func (s shuffle) trade(out, in []byte, cols int, t op.Type) {
	start := time.Now()
	for _, leg := range s.tradeRuns(out, s.out, in, s.in, cols*t.Size()) {
		s.tell("send", leg.To, s.out.of(leg.To, cols), len(leg.Out), start)
		s.tell("receive", leg.From, s.in.of(leg.From, cols), len(leg.In), start)
	}
}

// back returns the shuffle that takes each run to the rank from which it came.
func (s shuffle) back() shuffle { return shuffle{s.call, s.in, s.out} }
