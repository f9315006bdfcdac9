// Package ranks keeps in step the processes that run one program together.
//
// Every rank makes the same calls in the same order, so each can work out what the others
// will send. Before any bytes travel, the ranks agree: they compare a digest of all their
// calls so far, and learn whether one of them has failed. An agreement is the same message
// whatever it precedes, so ranks that have gone different ways get an error and never hang.
package ranks

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"
	"sync/atomic"
)

// Nobody stands for a rank that is not there.
const Nobody = -1

// A Leg sends bytes to one rank while it fills others from a second. A half without bytes is left out.
type Leg struct {
	To, From int
	Out, In  []byte
}

// A Transport moves bytes between the ranks. A failure of its own ends all the processes.
type Transport interface {
	// Max replaces each word by the greatest that any rank has in its place.
	Max(words *[2]uint64)

	// Swap does some legs, in order or at once, and returns when all are done. Messages between two
	// ranks keep their order. There are at most [MostLegs], and none is longer than [LongestMessage].
	Swap(legs []Leg)

	// Close is the last call, and every rank must make it.
	Close()
}

// LongestMessage is the most bytes that a transport is given at once. MPI counts them in 32 bits.
const LongestMessage = 1 << 30

// MostLegs is the most that a transport is given at once. MPI searches all that are open for each message.
const MostLegs = 32

// A Seat says where a rank is.
type Seat struct {
	Rank, Ranks int

	Neighbour, Neighbours int // likewise, among the ranks of its machine
	Threads               int // its part of that machine's cores, or 0 for all
}

// A Group is one rank's view of them all. Its methods that involve the others must be called by
// every rank, in the same order.
type Group struct {
	seat      Seat
	transport Transport

	// Holding mu through a message keeps goroutines from being in the transport at once.
	mu      sync.Mutex
	history uint64   // a digest of what has been noted
	failure *Failure // of this rank, which the others do not know of yet
	ended   error    // why there can be no more agreements
	closed  bool

	sent, received, messages atomic.Int64
}

// New returns a group over a transport, which it will close.
func New(transport Transport, seat Seat) *Group { return &Group{seat: seat, transport: transport} }

// Seat returns where this rank is.
func (g *Group) Seat() Seat { return g.seat }

// Note adds to what the ranks must have in common.
func (g *Group) Note(words ...uint64) {
	const oddAndDense = 0x9e3779b97f4a7c15
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, word := range words {
		mixed := (g.history ^ word) * oddAndDense
		g.history = mixed ^ mixed>>29 + 1
	}
}

// NoteBytes is [Group.Note] for any number of bytes.
func (g *Group) NoteBytes(bytes []byte) {
	g.Note(uint64(len(bytes))<<32 ^ uint64(crc32.Checksum(bytes, crc32.MakeTable(crc32.Castagnoli))))
}

// Traffic counts what a rank has sent and received.
type Traffic struct{ Sent, Received, Messages int }

// Traffic returns the bytes so far, and the number of messages sent. An agreement counts as one.
func (g *Group) Traffic() Traffic {
	return Traffic{int(g.sent.Load()), int(g.received.Load()), int(g.messages.Load())}
}

// Swap is [Transport.Swap] for any number of legs, of any length. Like all that sends, it must follow an agreement.
//
// Legs that go at once wait for the slowest peer once, and not for each in turn. The ranks need not
// divide their legs among calls alike, if they would not hang with a call for each.
func (g *Group) Swap(legs ...Leg) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.swap(legs...)
}

func (g *Group) swap(legs ...Leg) {
	short := make([]Leg, 0, len(legs))
	for _, l := range legs {
		for len(l.Out) > 0 || len(l.In) > 0 {
			sent, received := min(len(l.Out), LongestMessage), min(len(l.In), LongestMessage)
			short = append(short, Leg{To: l.To, Out: l.Out[:sent], From: l.From, In: l.In[:received]})
			g.count(sent, received)
			l.Out, l.In = l.Out[sent:], l.In[received:]
		}
	}
	for some := range slices.Chunk(short, MostLegs) {
		g.transport.Swap(some)
	}
}

func (g *Group) count(sent, received int) {
	g.sent.Add(int64(sent))
	g.received.Add(int64(received))
	g.messages.Add(int64(min(sent, 1)))
}

// Broadcast returns the bytes of rank 0.
func (g *Group) Broadcast(bytes []byte) []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.broadcast(bytes)
}

func (g *Group) broadcast(bytes []byte) []byte {
	if parent := g.seat.Parent(); parent != Nobody {
		bytes = g.receive(parent)
	}
	children := g.seat.Children()
	for i := range children {
		g.send(children[len(children)-1-i], bytes)
	}
	return bytes
}

// Collect returns the bytes of each rank to rank 0, and nil to the others.
func (g *Group) Collect(bytes []byte) [][]byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.collect(bytes)
}

func (g *Group) collect(bytes []byte) [][]byte {
	if g.seat.Rank != 0 {
		g.send(0, bytes)
		return nil
	}
	all := [][]byte{bytes}
	for rank := 1; rank < g.seat.Ranks; rank++ {
		all = append(all, g.receive(rank))
	}
	return all
}

// send tells the length first, for a receiver that does not know it.
func (g *Group) send(to int, bytes []byte) {
	g.swap(Leg{To: to, Out: encode([]uint64{uint64(len(bytes))})}, Leg{To: to, Out: bytes})
}

func (g *Group) receive(from int) []byte {
	length := make([]byte, 8)
	g.swap(Leg{From: from, In: length})
	bytes := make([]byte, binary.LittleEndian.Uint64(length))
	g.swap(Leg{From: from, In: bytes})
	return bytes
}

// Parent returns the rank above this one in a tree whose root is rank 0, or Nobody.
// Each rank and all below it are a run of ranks.
func (s Seat) Parent() int {
	if s.Rank == 0 {
		return Nobody
	}
	return s.Rank & (s.Rank - 1)
}

// Children returns the ranks whose [Seat.Parent] this one is, in rising order.
func (s Seat) Children() (children []int) {
	for bit := 1; s.Rank&bit == 0 && s.Rank+bit < s.Ranks; bit *= 2 {
		children = append(children, s.Rank+bit)
	}
	return children
}

// Close ends this rank's part, as [Group.Leave] does, and closes the transport. It returns an
// error that no agreement has told of yet. Closing again does nothing.
func (g *Group) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil
	}
	g.closed = true
	defer g.transport.Close()
	if g.ended != nil {
		return nil
	}
	return g.agree(true)
}
