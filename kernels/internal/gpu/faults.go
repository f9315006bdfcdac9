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
// Such a pair follows for each tier above 0. An evaluation that has used those ends with
// [Queue.EndTiers], so that the first pair alone speaks for all earlier evaluations.
type faultWord struct {
	buffer *alloc.Buffer // not from the pool, where it would keep a whole segment from being freed
	zeroed bool          // whether it is known to have started from 0
	armed  bool          // whether a kernel may have set it since it was last read
	tiers  int           // the pairs that such a kernel may have set
}

const faultBytes = 16

// The fields of a fault's bits, above those of its code. The top bit is always set.
const (
	siteShift      = 8
	primitiveShift = 40
	tierShift      = 48
)

func faultBits(f plan.Fault) uint64 {
	return 1<<63 | uint64(f.Tier)<<tierShift | uint64(f.Primitive)<<primitiveShift | uint64(uint32(f.Site))<<siteShift | uint64(f.Code)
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

// arm makes a word ready for a kernel that may report faults up to a tier, and returns its address.
func (e *Executor) arm(w *faultWord, tier uint8) (addr uint64, err error) {
	if w.buffer == nil {
		if w.buffer, err = e.device.Alloc(plan.MostTiers * faultBytes); err != nil {
			return 0, err
		}
	}
	if !w.zeroed {
		if err := e.upload(alloc.Region{Buffer: w.buffer}, make([]uint64, plan.MostTiers*faultBytes/8)); err != nil {
			return 0, err
		}
		w.zeroed = true
	}
	w.armed, w.tiers = true, max(w.tiers, int(tier)+1)
	return w.buffer.Addr, nil
}

// readFault returns the fault in a word, if any. It waits only if one is possible.
func (e *Executor) readFault(w *faultWord) error {
	if !w.armed {
		return nil
	}
	pairs := make([]uint64, 2*w.tiers)
	if err := e.download(pairs, alloc.Region{Buffer: w.buffer}); err != nil {
		return e.named(err)
	}
	w.armed, w.tiers = false, 0
	for tier := range len(pairs) / 2 {
		if bits := pairs[2*tier]; bits != 0 {
			w.zeroed = false
			return plan.Fault{
				Code: op.Code(bits), Site: int32(bits >> siteShift), Tier: uint8(tier),
				Primitive: int(uint8(bits >> primitiveShift)), Detail: int64(pairs[2*tier+1]),
			}
		}
	}
	return nil
}

// highestTier returns that of the faults which a launch of the queue's step may report.
func (q *Queue) highestTier(l *launch) uint8 {
	if l.pipeline == nil {
		return q.step.Tier
	}
	var tier uint8
	for i := range l.pipeline.Values {
		if v := &l.pipeline.Values[i]; v.Checked {
			tier = max(tier, v.Tier)
		}
	}
	return tier
}

// pairOf returns the address at which a fault with the given bits is reported.
func (g *generator) pairOf(fault kir.Value) kir.Value {
	tier := g.And(g.Shr(fault, tierShift), g.Like(fault, plan.MostTiers-1))
	return g.Add(g.faultWord(), g.Times(tier, faultBytes))
}

// EndTiers is the program that follows the steps of a tiered plan. It moves the fault of the
// lowest tier, if there is any, to the front.
func (q *Queue) EndTiers() error {
	e := q.e
	e.mu.Lock()
	tiers := e.faults.tiers
	e.mu.Unlock()
	if tiers <= 1 {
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
	if err := q.Launch(Kernel{Name: "endTiers", Write: write, Threads: 1, Checks: true, Groups: 1, Numbers: []int{tiers}}); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.faults.tiers = min(e.faults.tiers, 1)
	return nil
}

// Check implements [plan.Executor].
func (e *Executor) Check() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.readFault(&e.faults)
}
