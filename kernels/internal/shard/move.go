package shard

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file sends the cells of matrices to other ranks.

// messageBytes bounds the memory that a move needs, however large it is.
const messageBytes = 1 << 20

// A side is one end of a move on this rank.
type side struct {
	array *array.Array

	// parts returns what is exchanged with a rank, which must list the same shapes in the same
	// order. They are ranges of a whole in which the array starts at the origin, and events show them so.
	parts  func(rank int) []alloc.Range
	origin alloc.Range

	// restores is set if the cells that arrive are copies of the array's own values.
	restores bool
}

// only returns the parts of a side that exchanges a range with one rank.
func only(peer int, r alloc.Range) func(int) []alloc.Range {
	return func(rank int) []alloc.Range {
		if rank != peer {
			return nil
		}
		return []alloc.Range{r}
	}
}

// move sends the parts of one side to each rank, itself too, and fills those of the other.
func (w *Errand) move(from, to side) {
	for distance := range w.Ranks {
		receiver, sender := w.peers(distance)
		w.swap(from, receiver, to, sender)
	}
}

// peers returns the ranks so many places after this one and before it. If each rank sends to the
// first while it receives from the second, for one distance after another, none waits in a circle.
func (t *Team) peers(distance int) (receiver, sender int) {
	return (t.Rank + distance) % t.Ranks, (t.Rank - distance + t.Ranks) % t.Ranks
}

// tradeRuns is move for rows of so many bytes, which travel uncopied and to many ranks at once. Each rank gets its run of
// out, and fills its run of in. The ranks must have met. Unlike those of move, its messages cannot say that their sender
// has failed, so the caller must first agree, or else accept any bytes. It returns a leg for each other rank, with or without bytes.
func (t *Team) tradeRuns(out []byte, outEnds ends, in []byte, inEnds ends, rowBytes int) (legs []ranks.Leg) {
	runOf := func(rows []byte, e ends, rank int) []byte { return rows[e[rank]*rowBytes : e[rank+1]*rowBytes] }
	legs = make([]ranks.Leg, 0, t.Ranks)
	copy(runOf(in, inEnds, t.Rank), runOf(out, outEnds, t.Rank))
	for distance := 1; distance < t.Ranks; distance++ {
		receiver, sender := t.peers(distance)
		legs = append(legs, ranks.Leg{To: receiver, Out: runOf(out, outEnds, receiver), From: sender, In: runOf(in, inEnds, sender)})
	}
	t.Swap(legs...)
	return legs
}

// send is the half of a move between two ranks that the sender does.
func (w *Errand) send(a *array.Array, receiver int) {
	w.swap(side{array: a, parts: only(receiver, a.Shape().Whole())}, receiver, side{}, ranks.Nobody)
}

// receive is the other half.
func (w *Errand) receive(a *array.Array, sender int) {
	w.swap(side{}, ranks.Nobody, side{array: a, parts: only(sender, a.Shape().Whole())}, sender)
}

// swap does the part of a move that concerns one receiver and one sender. The ranks must have met.
func (w *Errand) swap(from side, receiver int, to side, sender int) {
	out, in := from.pieces(receiver), to.pieces(sender)
	for i := 0; i < max(len(out), len(in)) && w.err == nil; i++ {
		var sent, received []byte
		if i < len(out) {
			sent = w.pack(from, out[i])
		}
		if receiver == w.Rank {
			w.unpack(to, in[i], sent)
			continue
		}
		if i < len(in) {
			received = to.message(&w.incoming, in[i])
		}
		start := time.Now()
		w.Swap(ranks.Leg{To: receiver, Out: sent, From: sender, In: received})
		if sent != nil {
			w.tell("send", receiver, out[i], len(sent), start)
		}
		if received != nil {
			w.tell("receive", sender, in[i], len(received), start)
			w.unpack(to, in[i], received)
		}
	}
}

// pieces cuts the parts that concern a rank into messages.
func (s side) pieces(rank int) (pieces []alloc.Range) {
	if rank == ranks.Nobody {
		return nil
	}
	for _, r := range s.parts(rank) {
		if r.Empty() {
			continue
		}
		cells := messageBytes / s.array.Type().Size()
		width := min(r.Cols(), cells)
		height := cells / width
		for row := r.Row0; row < r.Row1; row += height {
			for col := r.Col0; col < r.Col1; col += width {
				pieces = append(pieces, alloc.Range{Row0: row, Row1: min(row+height, r.Row1), Col0: col, Col1: min(col+width, r.Col1)})
			}
		}
	}
	return pieces
}

// A message is the cells of a piece, and then one of these. Even a sender that is idle, and so may lack the cells, must send.
const (
	intact byte = iota
	spoilt
)

// message returns memory for the message of a piece, in a buffer that it may replace.
func (s side) message(buffer *[]byte, piece alloc.Range) []byte {
	size := array.ShapeOf(piece).Cells()*s.array.Type().Size() + 1
	if len(*buffer) < size {
		*buffer = make([]byte, max(size, min(2*len(*buffer), messageBytes+1)))
	}
	return (*buffer)[:size]
}

func (s side) locate(piece alloc.Range) (*alloc.Storage, alloc.Range, error) {
	return s.array.Locate(piece.Shift(-s.origin.Row0, -s.origin.Col0))
}

func (w *Errand) pack(from side, piece alloc.Range) []byte {
	message := from.message(&w.outgoing, piece)
	if !w.idle() {
		w.fail(from.copyTo(message, piece))
	}
	message[len(message)-1] = intact
	if w.idle() {
		message[len(message)-1] = spoilt
	}
	return message
}

func (s side) copyTo(message []byte, piece alloc.Range) error {
	storage, r, err := s.locate(piece)
	if err != nil {
		return err
	}
	return storage.CopyTo(message, r)
}

func (w *Errand) unpack(to side, piece alloc.Range, message []byte) {
	storage, r, err := to.locate(piece)
	switch {
	case err != nil:
		w.fail(err)
	case message[len(message)-1] == spoilt:
		w.deprived = true
	case to.restores:
		w.fail(storage.Sealed(sealed.Key{}).Restore(w.host, r, message))
	default:
		w.fail(w.put(storage, r, array.GridAt(pointerTo(message), to.array.Type(), array.ShapeOf(r), r.Cols()*to.array.Type().Size())))
	}
}

// put writes cells to a range of a storage.
func (t *Team) put(storage *alloc.Storage, r alloc.Range, cells array.Grid) error {
	lease, err := storage.Acquire(t.host, r, alloc.Write)
	if err != nil {
		return err
	}
	defer lease.Release()
	array.GridAt(pointerTo(lease.Bytes), cells.Type, cells.Shape, lease.Pitch).Copy(cells)
	return nil
}

func pointerTo(bytes []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(bytes)) }

func (w *Errand) tell(kind string, peer int, r alloc.Range, bytes int, start time.Time) {
	if w.observe != nil && bytes > 0 {
		w.observe(alloc.Event{Kind: kind, Cause: w.cause, Device: fmt.Sprint("rank ", peer), Range: r, Bytes: bytes, Start: start, Duration: time.Since(start)})
	}
}

// landing returns a temporary matrix whose memory is reserved.
func (w *Errand) landing(t op.Type, shape array.Shape) *array.Array {
	a := w.temp(t, shape)
	w.reserve(a)
	return a
}

// reserve gives a matrix that has no values yet all its memory, since cells that arrive in
// pieces would otherwise get a band each.
func (w *Errand) reserve(a *array.Array) {
	if w.host.Swaps() && a.Shape().Cells()*a.Type().Size() > w.host.Budget()/4 {
		return
	}
	lease, err := a.Acquire(w.host, a.Shape().Whole(), alloc.Write)
	w.fail(err)
	lease.Abort()
}
