package engine

import (
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// This file runs small plans on the host, whose steps take less time than leasing their
// operands and allocating their results would. It grips the matrices once for all the
// steps, and keeps what lies between the steps in an arena. Where a grip is refused, the
// same plan goes the long way, which mostly removes the obstacle for the next time.

// These bound a small plan, and so the time for which it locks its matrices.
const (
	smallWork  = 1 << 16
	smallBytes = 1 << 20 // of all its slots
	smallSlots = 128
)

// A layout is an offset in an arena for each slot that a plan writes.
type layout struct {
	offsets []int // by slot
	bytes   int
}

// layOut leaves out the slots that are to be elsewhere.
func layOut(p *plan.Plan, elsewhere ...int) *layout {
	const lineBytes = 64 // of the cache
	l := &layout{offsets: make([]int, len(p.Slots))}
	for i, s := range p.Slots {
		if s.Input < 0 && !slices.Contains(elsewhere, i) {
			l.offsets[i] = l.bytes
			l.bytes += intmath.RoundUp(s.Cells()*s.Type.Size(), lineBytes)
		}
	}
	return l
}

func isSmall(p *plan.Plan) bool {
	work := 0.0
	for _, s := range p.Steps {
		if prim.CallsBack(s) { // the user's function might wait for a gripped matrix
			return false
		}
		work += s.Work
	}
	room := smallBytes
	for _, s := range p.Slots {
		bytes := s.Cells() * s.Type.Size()
		if bytes > room {
			return false
		}
		room -= bytes
	}
	return work <= smallWork && len(p.Slots) <= smallSlots
}

// A smallRunner is the memory for running one small plan at a time.
type smallRunner struct {
	slots     []slotCells
	arena     cpu.Arena
	batch     plan.Batch
	pipelines cpu.Runner
}

// slotCells says where the cells of a [plan.Slot] are.
type slotCells struct {
	first unsafe.Pointer
	pitch int
}

func (c slotCells) grid(s *plan.Slot) array.Grid {
	return array.GridAt(c.first, s.Type, s.Shape, c.pitch)
}

// runSmall runs a small plan if its matrices can be gripped, and reports whether it did.
func (v *evaluation) runSmall(set *setup) (ran bool, err error) {
	if set.small == nil || v.ctx.Err() != nil || !set.grips.Take() {
		return false, nil
	}
	defer set.grips.Release()
	r, p := v.smallRunner, set.small
	r.locateSlots(set)
	for _, step := range p.Steps {
		r.locateOperands(set, step)
		err = v.failure.run(p.Plan, step, func() error {
			if step.Pipeline != nil {
				return v.host.cpu.RunWith(v.ctx, &r.pipelines, step, &r.batch)
			}
			return v.smallHost.run(v.ctx, prim.Run{Step: step, Batch: &r.batch, Params: set.params(step)})
		})
		if err != nil {
			return true, v.conclude(blame(step, err))
		}
	}
	for _, late := range set.copies {
		var to slotCells
		to.first, to.pitch = set.grips.Cells(late.grip)
		to.grid(&p.Slots[late.slot]).Copy(r.slots[late.slot].grid(&p.Slots[late.slot]))
	}
	return true, v.conclude(nil)
}

// locateSlots finds the cells of each slot of a setup whose grips have been taken.
func (r *smallRunner) locateSlots(set *setup) {
	p := set.small
	arena := r.arena.Reserve(p.layout.bytes)
	r.slots = reuse.Resized(r.slots, len(p.Slots))
	for i, grip := range set.gripOf {
		cells := &r.slots[i]
		if grip == inArena {
			cells.first, cells.pitch = unsafe.Add(arena, p.layout.offsets[i]), p.Slots[i].Cols*p.Slots[i].Type.Size()
		} else {
			cells.first, cells.pitch = set.grips.Cells(grip)
		}
	}
}

// locateOperands makes the runner's batch all of a step.
func (r *smallRunner) locateOperands(set *setup, step *plan.Step) {
	set.wholeBatch(&r.batch, step)
	for i := range step.Operands {
		o, m := &step.Operands[i], &r.batch.Operands[i]
		cells := r.slots[o.Slot]
		m.Ptr = unsafe.Add(cells.first, set.locate(m, set.small.Plan, o, cells.pitch, step.Rows))
	}
}

// wholeBatch makes a batch all of a step, with operands that are yet to be located.
func (set *setup) wholeBatch(batch *plan.Batch, step *plan.Step) {
	batch.Row0, batch.Rows, batch.Scalars = 0, step.Rows, set.graph.Scalars
	batch.Operands = reuse.Resized(batch.Operands, len(step.Operands))
}

// locate gives m the layout of an operand whose slot has the given pitch. It returns the
// bytes from the slot's first cell to the operand's.
func (set *setup) locate(m *plan.Memory, p *plan.Plan, o *plan.Operand, pitch, rows int) (offset int) {
	shape := p.Slots[o.Slot].Shape
	if o.Partial {
		part := set.graph.Ranges[o.Range]
		shape, offset = array.ShapeOf(part), part.Row0*pitch+part.Col0*o.Type.Size()
	}
	setLayout(m, shape, pitch, o, rows)
	return offset
}
