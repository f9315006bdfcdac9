package shard

import (
	"slices"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A handover sends each rank a run of rows, of a length that only the sender knows.
type handover struct {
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
	accumulate(runs)
	next := slices.Clone(runs)
	for i, rank := range places {
		if rank >= 0 {
			places[i] = next[rank]
			next[rank]++
		}
	}
	return runs
}

// newHandover tells each rank how many rows it will get.
func (c *call) newHandover(out ends) handover {
	if !c.agree() {
		return handover{c, make(ends, c.Ranks+1), make(ends, c.Ranks+1)}
	}
	sent, received := make([]int64, c.Ranks), make([]int64, c.Ranks)
	for rank := range sent {
		sent[rank] = int64(out.rows(rank))
	}
	oneEach := ends(c.EvenEnds(c.Ranks))
	c.tradeRuns(op.Bytes(sent), oneEach, op.Bytes(received), oneEach, op.Int64.Size())
	return handover{c, out, c.endsBy(func(rank int) int { return int(received[rank]) })}
}

// apply returns the rows that this rank receives when each sends its own a, in the order of the senders.
func (h handover) apply(a *array.Array) *array.Array {
	received := h.landing(a.Type(), array.Shape{Rows: h.in[h.Ranks], Cols: a.Shape().Cols})
	h.move(side{array: a, parts: byRows(h.out, a.Shape()).parts}, side{array: received, parts: byRows(h.in, a.Shape()).parts})
	return received
}

// applyAtOnce is apply for temporary matrices that are small enough to be lent whole. They travel uncopied, and to many ranks at once.
func (h handover) applyAtOnce(list ...*array.Array) (received []*array.Array) {
	for _, a := range list {
		received = append(received, h.temp(a.Type(), array.Shape{Rows: h.in[h.Ranks], Cols: a.Shape().Cols}))
	}
	h.lendAll(list, alloc.Read, func(out [][]byte) {
		h.lendAll(received, alloc.Write, func(in [][]byte) {
			if !h.agree() { // so every rank has its memory
				return
			}
			for i, a := range list {
				h.trade(out[i], in[i], a.Shape().Cols, a.Type())
			}
		})
	})
	return received
}

// trade is apply for rows that lie one after another in memory, and have so many cells of a type.
func (h handover) trade(out, in []byte, cols int, t op.Type) {
	start := time.Now()
	for _, leg := range h.tradeRuns(out, h.out, in, h.in, cols*t.Size()) {
		h.tell("send", leg.To, h.out.of(leg.To, cols), len(leg.Out), start)
		h.tell("receive", leg.From, h.in.of(leg.From, cols), len(leg.In), start)
	}
}

// back returns the handover that takes each run to the rank from which it came.
func (h handover) back() handover { return handover{h.call, h.in, h.out} }
