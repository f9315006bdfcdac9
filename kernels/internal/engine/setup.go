package engine

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// A setup is a graph and, if its plan is small, memory for each slot of that. It is all
// that [evaluation.runSmall] needs, so one that is kept can run again with no other work.
type setup struct {
	graph expr.Graph

	small  *cachedPlan // or nil
	grips  array.Grips
	gripOf []int // by slot: the number of its array in the grips, or inArena
	copies []lateCopy
}

const inArena = -1

// A lateCopy takes an output from the arena to its array after the last step. Writing it
// there at once would overwrite an input too early.
type lateCopy struct{ slot, grip int }

// reset empties a setup, and keeps the memory of its lists.
func (set *setup) reset() {
	set.graph.Reset()
	set.grips.Reset()
	set.small, set.copies = nil, set.copies[:0]
}

// params returns the parameters of a step's primitive, if it has any.
func (set *setup) params(s *plan.Step) any {
	if s.Pipeline != nil || s.Primitive == plan.Product {
		return nil
	}
	return set.graph.Params[s.Params]
}

// A smallResult is the array in which a small plan computes the Result of a job.
type smallResult struct {
	job      *Job
	array    *array.Array
	recycled bool // it is a spent array, and not a new one
}

// setUpSmall finds memory for each slot, if the graph has a small plan.
func (v *evaluation) setUpSmall() error {
	if v.smallHost == nil || v.spansRanks() && slices.ContainsFunc(v.graph.Inputs, v.mayChangePitch) {
		return nil
	}
	p := v.host.plans.plan(v.graph.Nodes)
	if p.layout == nil {
		return nil
	}
	v.small = p
	v.gripOf = reuse.Resized(v.gripOf, len(p.Slots))
	for i := range p.Slots {
		v.gripOf[i] = inArena
		if input := p.Slots[i].Input; input >= 0 {
			v.gripOf[i] = v.grips.Add(v.graph.Inputs[input], alloc.Read)
		}
	}
	for i, job := range v.planned {
		slot, out := p.Outputs[i], job.Into
		if out == nil {
			result, err := v.findResult(job, &p.Slots[slot])
			if err != nil {
				return err
			}
			v.smallResults = append(v.smallResults, result)
			out = result.array
		}
		grip := v.grips.Add(out, alloc.Write)
		if v.mayWriteStraight(p.Plan, slot, out) {
			v.gripOf[slot] = grip
		} else {
			v.copies = append(v.copies, lateCopy{slot, grip})
		}
	}
	return nil
}

// findResult returns an array for a job that has no Into. A spent one spares an allocation.
func (v *evaluation) findResult(job *Job, slot *plan.Slot) (smallResult, error) {
	for _, spent := range v.spent.list {
		if a := spent.array; a != nil && a.Shape() == slot.Shape && a.Type() == slot.Type && v.mayRecycle(a) {
			return smallResult{job, a, true}, nil
		}
	}
	a, err := array.NewIn(v.host.context, slot.Type, slot.Shape)
	return smallResult{job, a, false}, err
}

// mayRecycle reports whether a spent array can take a result, and has not been given one yet.
func (v *evaluation) mayRecycle(a *array.Array) bool {
	taken := slices.ContainsFunc(v.smallResults, func(r smallResult) bool { return r.array == a })
	sharded := v.team != nil && v.team.IsSharded(a)
	return !taken && !sharded && !a.Closed() && a.Owner() == a && v.targets.overlapping(a.Extent(), nil) == nil && a.Exclusive()
}

// mayWriteStraight reports whether the steps can write a slot in the given array, and
// still read all their inputs as they were.
func (v *evaluation) mayWriteStraight(p *plan.Plan, slot int, out *array.Array) bool {
	slots := p.Slots
	for i := range slots {
		if slots[i].Input < 0 {
			continue
		}
		in := v.graph.Inputs[slots[i].Input]
		if in.Overlaps(out) && (in.Extent() != out.Extent() || !slices.Contains(slots[slot].Reusable, i)) && !diesBefore(p, i, slot) {
			return false
		}
	}
	return true
}

// diesBefore reports whether a slot is last read by an earlier step than the one that writes another.
func diesBefore(p *plan.Plan, read, written int) bool {
	for _, s := range p.Steps {
		if slices.ContainsFunc(s.Operands, func(o plan.Operand) bool { return o.Slot == written }) {
			return false
		}
		if slices.Contains(s.Last, read) {
			return true
		}
	}
	return false
}

// deliverSmall gives the jobs the results that a small plan has computed.
func (v *evaluation) deliverSmall() (err error) {
	for i := range v.smallResults {
		r := &v.smallResults[i]
		if !r.recycled {
			r.job.Result, r.array = r.array, nil
		} else if r.job.Result, err = r.array.HandOver(); err != nil {
			return err
		}
	}
	return nil
}

// dropSmallResults closes the new arrays that have not been delivered.
func (v *evaluation) dropSmallResults() {
	for _, r := range v.smallResults {
		if !r.recycled {
			r.array.Close()
		}
	}
	v.smallResults = emptied(v.smallResults)
}
