package gpu

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A faultWord is where kernels report a [plan.Fault]. It holds 0, or the bits of the
// first fault since it was last read. A primitive writes its detail to the
// word after it.
//
// Such a pair follows for each rank above 0. An evaluation that has used those ends with
// [Queue.EndRanks], so that the first pair alone speaks for all earlier evaluations.
type faultWord struct {
	buffer *alloc.Buffer // not from the pool, where it would keep a whole segment from being freed
	zeroed bool          // whether it is known to have started from 0
	armed  bool          // whether a kernel may have set it since it was last read
	ranks  int           // the pairs that such a kernel may have set
}

const faultBytes = 16

// The fields of a fault's bits, above those of its code. The top bit is always set.
const (
	siteShift      = 8
	primitiveShift = 40
	rankShift      = 48
)

func faultBits(f plan.Fault) uint64 {
	return 1<<63 | uint64(f.Rank)<<rankShift | uint64(f.Primitive)<<primitiveShift | uint64(uint32(f.Site))<<siteShift | uint64(f.Code)
}

// faultWord returns where the step's kernels report. A step whose own call must return
// its fault has a word to itself, since other steps may run beside it. The caller holds
// the executor's lock.
func (q *Queue) faultWord() *faultWord {
	e := q.e
	if e.strict || !q.step.Unsure {
		return &e.faults
	}
	if q.ownFaults == nil {
		if len(e.spareFaults) == 0 {
			e.spareFaults = append(e.spareFaults, new(faultWord))
		}
		last := len(e.spareFaults) - 1
		q.ownFaults = e.spareFaults[last]
		e.spareFaults = e.spareFaults[:last]
	}
	return q.ownFaults
}

// giveBack keeps a step's own word for a later one.
func (e *Executor) giveBack(w *faultWord) {
	if w.armed { // the step failed before it could read it
		*w = faultWord{buffer: w.buffer}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.spareFaults = append(e.spareFaults, w)
}

// arm makes a word ready for a kernel that may report faults up to a rank, and returns its address.
func (e *Executor) arm(w *faultWord, rank uint8) (addr uint64, err error) {
	if w.buffer == nil {
		if w.buffer, err = e.device.Alloc(plan.MostRanks * faultBytes); err != nil {
			return 0, err
		}
	}
	if !w.zeroed {
		if err := e.upload(alloc.Region{Buffer: w.buffer}, make([]uint64, plan.MostRanks*faultBytes/8)); err != nil {
			return 0, err
		}
		w.zeroed = true
	}
	w.armed, w.ranks = true, max(w.ranks, int(rank)+1)
	return w.buffer.Addr, nil
}

// readFault returns the fault in a word, if any. It waits only if one is possible.
func (e *Executor) readFault(w *faultWord) error {
	if !w.armed {
		return nil
	}
	pairs := make([]uint64, 2*w.ranks)
	bytes := op.Bytes(pairs)
	if err := e.device.Download(bytes, 0, alloc.Region{Buffer: w.buffer}, alloc.Extent{Width: len(bytes), Rows: 1}); err != nil {
		return e.named(err)
	}
	w.armed, w.ranks = false, 0
	for rank := range len(pairs) / 2 {
		if bits := pairs[2*rank]; bits != 0 {
			w.zeroed = false
			return plan.Fault{
				Code: op.Code(bits), Site: int32(bits >> siteShift), Rank: uint8(rank),
				Primitive: int(uint8(bits >> primitiveShift)), Detail: int64(pairs[2*rank+1]),
			}
		}
	}
	return nil
}

// highestRank returns that of the faults which a launch of the queue's step may report.
func (q *Queue) highestRank(l *launch) uint8 {
	if l.pipeline == nil {
		return q.step.Rank
	}
	var rank uint8
	for i := range l.pipeline.Values {
		if v := &l.pipeline.Values[i]; v.Checked {
			rank = max(rank, v.Rank)
		}
	}
	return rank
}

// pairOf returns the address at which a fault with the given bits is reported.
func (g *generator) pairOf(fault kir.Value) kir.Value {
	rank := g.And(g.Shr(fault, rankShift), g.Like(fault, plan.MostRanks-1))
	return g.Add(g.faultWord(), g.Times(rank, faultBytes))
}

// EndRanks is the program that follows the steps of a ranked plan. It moves the fault of the
// lowest rank, if there is any, to the front.
func (q *Queue) EndRanks() error {
	e := q.e
	e.mu.Lock()
	ranks := e.faults.ranks
	e.mu.Unlock()
	if ranks <= 1 {
		return nil
	}
	write := func(w *Writer) {
		front := w.g.faultWord()
		w.For(front, w.Add(front, w.Times(w.Number(0), faultBytes)), faultBytes, func(pair kir.Value) {
			fault := w.Load(kir.U64, pair)
			zero := w.Like(fault, 0)
			w.If(w.And(w.Ne(fault, zero), w.Eq(w.Load(kir.U64, front), zero)), func() {
				w.Store(front, fault)
				w.Store(w.Plus(front, 8), w.Load(kir.U64, w.Plus(pair, 8)))
			})
		})
	}
	if err := q.Launch(Kernel{Name: "endRanks", Write: write, Threads: 1, Checks: true, Groups: 1, Numbers: []int{ranks}}); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.faults.ranks = min(e.faults.ranks, 1)
	return nil
}

// Check implements [plan.Executor].
func (e *Executor) Check() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.readFault(&e.faults)
}
