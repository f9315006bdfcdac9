package engine

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// This file finds an array for each slot of a plan, and frees it as early as it can.

// A slot is the array that stands for a [plan.Slot].
type slot struct {
	array *array.Array
	owned bool // the evaluation made it, and closes it unless it is a result
}

// fillSlots puts the inputs and the targets in their slots. An input that a target
// would overwrite too early is replaced by a snapshot, which copies on write.
func (v *evaluation) fillSlots() error {
	v.slots = reuse.Resized(v.slots, len(v.plan.Slots)) // emptySlots has left them zero
	for _, t := range v.targets.list {
		v.slots[v.plan.Outputs[t.job]].array = t.array
		v.spent.hold(t.array)
	}
	var room [4]int
	inPlace := room[:0] // the inputs that their targets can overwrite
	snapshotCells := map[*alloc.Storage]int{}
	for i, s := range v.plan.Slots {
		if s.Input < 0 {
			continue
		}
		in := v.graph.Inputs[s.Input]
		switch t := v.targets.overlapping(in.Extent(), nil); {
		case t == nil:
			v.useInput(i)
		case t.Extent == in.Extent() && slices.Contains(v.plan.Slots[v.plan.Outputs[t.job]].Reusable, i):
			inPlace = append(inPlace, i)
		default:
			snapshotCells[in.Extent().Storage] += in.Shape().Cells()
			if err := v.snapshot(i); err != nil {
				return err
			}
		}
	}
	for _, i := range inPlace {
		in := v.graph.Inputs[v.plan.Slots[i].Input]
		if staysInPlace(in, snapshotCells[in.Extent().Storage]) {
			v.useInput(i)
		} else if err := v.snapshot(i); err != nil {
			return err
		}
	}
	return nil
}

func (v *evaluation) useInput(i int) {
	v.slots[i].array = v.graph.Inputs[v.plan.Slots[i].Input]
	v.spent.hold(v.slots[i].array)
}

func (v *evaluation) snapshot(i int) error {
	in := v.graph.Inputs[v.plan.Slots[i].Input]
	if v.spansRanks() && v.team.IsSharded(in) {
		return v.snapshotSharded(i, in)
	}
	clone, err := in.Clone(v.host.context, in.Shape().Whole())
	v.slots[i] = slot{array: clone, owned: true}
	return err
}

// staysInPlace reports whether a target that is also an input is best overwritten where it is,
// which takes a copy of the given cells. Otherwise its matrix moves, and takes only its other
// cells along, which for a stencil are just the border.
func staysInPlace(input *array.Array, snapshotCells int) bool {
	cells := input.Shape().Cells()
	others := input.Owner().Shape().Cells() - cells // as far as is known
	return snapshotCells <= max(others, cells/2)
}

// copySlivers lets a result overwrite a spent array that the plan also reads a few rows
// or columns of, as elimination does, by giving those slots copies. On the host, that
// saves a third of the traffic, since a write to other memory first has to read it.
func (v *evaluation) copySlivers() error {
	const sliver = 32    // times smaller than its matrix
	const mostSlots = 64 // bounds the search
	if len(v.slots) > mostSlots {
		return nil
	}
	for i := range v.slots {
		s := &v.slots[i]
		if s.array == nil || s.owned || v.plan.Slots[i].Input < 0 {
			continue
		}
		owner := s.array.Owner()
		if s.array.Shape().Cells() > owner.Shape().Cells()/sliver || !v.spent.has(owner) || !v.isReusable(owner) {
			continue
		}
		if v.host.isLarge(partOf(owner)) {
			continue
		}
		separate, err := s.array.CopyIn(v.host.context)
		if err != nil {
			return err
		}
		v.spent.drop(s.array)
		*s = slot{array: separate, owned: true}
	}
	return nil
}

// isReusable reports whether the plan could write some result over an array.
func (v *evaluation) isReusable(a *array.Array) bool {
	return slices.ContainsFunc(v.plan.Slots, func(s plan.Slot) bool {
		return slices.ContainsFunc(s.Reusable, func(i int) bool { return v.slots[i].array == a })
	})
}

// emptySlots closes the arrays that the evaluation has made, other than its results.
func (v *evaluation) emptySlots() {
	closeOwned(v.slots)
	v.slots = emptied(v.slots)
}

func closeOwned(slots []slot) {
	for _, s := range slots {
		if s.owned {
			s.array.Close()
		}
	}
}

// provide gives an array to each slot that a step writes: that of an operand
// which dies in the step if possible, so that the work is done in place.
func (v *evaluation) provide(step *plan.Step, mayOverwrite func(slot int) bool) (err error) {
	for _, o := range step.Operands {
		out := &v.slots[o.Slot]
		if out.array != nil {
			continue
		}
		planned := &v.plan.Slots[o.Slot]
		if i := slices.IndexFunc(planned.Reusable, mayOverwrite); i >= 0 {
			in := &v.slots[planned.Reusable[i]]
			out.array, err = in.array.HandOver()
			*in = slot{array: out.array}
		} else {
			out.array, err = array.New(planned.Type, planned.Shape, alloc.Constant{})
		}
		if err != nil {
			return err
		}
		out.owned = true
	}
	return nil
}

// mayOverwrite reports whether nothing but a slot, which is about to die, needs its memory.
func (v *evaluation) mayOverwrite(i int) bool {
	s := v.slots[i]
	return (s.owned || v.spent.heldOnce(s.array)) && s.array.Owner() == s.array && s.array.Exclusive()
}

// free lets go of a slot that no later step reads.
func (v *evaluation) free(i int) {
	if s := v.slots[i]; s.owned {
		s.array.Close()
	} else if s.array != nil {
		v.spent.drop(s.array)
	}
}

// spentArrays are the operands that the caller has no more use for. Each is closed
// when the last slot that holds it, or a window of it, is dropped.
type spentArrays struct {
	numbers numbering.List[*array.Array]
	list    []spentArray
}

type spentArray struct {
	array *array.Array
	holds int
}

func (s *spentArrays) add(a *array.Array) {
	if _, added := s.numbers.Number(a); added {
		s.list = append(s.list, spentArray{array: a})
	}
}

func (s *spentArrays) has(a *array.Array) bool { return s.numbers.Find(a) >= 0 }

func (s *spentArrays) hold(a *array.Array) {
	if i := s.numbers.Find(a.Owner()); i >= 0 {
		s.list[i].holds++
	}
}

func (s *spentArrays) heldOnce(a *array.Array) bool {
	i := s.numbers.Find(a.Owner())
	return i >= 0 && s.list[i].holds == 1
}

func (s *spentArrays) drop(a *array.Array) {
	i := s.numbers.Find(a.Owner())
	if i < 0 {
		return
	}
	s.list[i].holds--
	if s.list[i].holds == 0 {
		s.list[i].array.Close()
	}
}

func (s *spentArrays) closeAll() {
	for _, spent := range s.list {
		spent.array.Close()
	}
	s.list = emptied(s.list)
	s.numbers.Reset()
}
