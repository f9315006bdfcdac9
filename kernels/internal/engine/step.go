package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// A part is the range of an array that one batch of a step uses as an operand.
type part struct {
	array  *array.Array
	cells  alloc.Range
	packed bool // whether to run on a copy of just those cells
}

// partOf returns all of an array.
func partOf(a *array.Array) part { return part{array: a, cells: a.Shape().Whole()} }

// extent returns the cells of p in their storage.
func (p *part) extent() array.Extent {
	whole := p.array.Extent()
	return array.Extent{Storage: whole.Storage, Range: p.cells.Shift(whole.Range.Row0, whole.Range.Col0)}
}

// A batch is a [plan.Batch] before its memory is leased.
type batch struct {
	parts      []part // by operand
	row0, rows int
	cutProduct bool
	accumulate bool
}

// mostCells bounds work on matrices that no memory or file holds. Constants and fused
// work need none, but a slip in a size would have them run for hours.
const mostCells = 1 << 35

// step runs a step on the devices that were chosen, or else on the host.
func (v *evaluation) step(s *plan.Step, devices []*device) error {
	if err := v.mayRun(s, s.Rows); err != nil {
		return err
	}
	if err := v.provide(s, v.mayOverwrite); err != nil {
		return err
	}
	var room [8]part
	whole := batch{parts: room[:0], rows: s.Rows}
	for i := range s.Operands {
		whole.parts = append(whole.parts, partOf(v.operand(&s.Operands[i])))
	}
	return v.runWhole(s, whole, devices)
}

// mayRun returns an error if so many rows of a step are not to be begun.
func (v *evaluation) mayRun(s *plan.Step, rows int) error {
	if err := v.ctx.Err(); err != nil {
		return err
	}
	if p := s.Pipeline; p != nil && rows > max(mostCells, v.host.info.Memory, int(v.sourceCells.Load()))/p.Width {
		return fmt.Errorf("%s of %dx%d, which is far larger than the memory: %w", s.Name, s.Rows, p.Width, alloc.ErrNoMemory)
	}
	return nil
}

// runWhole runs all of a step that falls to this process, in as many batches as it takes.
func (v *evaluation) runWhole(s *plan.Step, whole batch, devices []*device) error {
	if len(devices) == 1 && devices[0] == v.host || v.staysOnHost(s) {
		return v.runOnHost(s, whole)
	}
	switch portions, ok := v.divide(s, whole, devices); {
	case !ok:
		return v.fallBack(s, func() error { return v.runOnHost(s, whole) })
	case portions == nil:
		return v.runBatch(s, devices[0], whole, &v.runner)
	default:
		return v.runDivided(s, whole, portions)
	}
}

// operand returns the cells that an operand stands for.
func (v *evaluation) operand(o *plan.Operand) *array.Array {
	a := v.slots[o.Slot].array
	if o.Partial {
		return a.Window(v.graph.Ranges[o.Range])
	}
	return a
}

// staysOnHost reports whether a step only prepares operands for the host from what
// the host has. On a GPU it would send them there and back for nothing.
func (v *evaluation) staysOnHost(s *plan.Step) bool {
	return s.Prepares && !slices.ContainsFunc(s.Operands, func(o plan.Operand) bool {
		if o.Written {
			return false
		}
		a := v.operand(&o)
		return a.Missing(v.host.context) > 0
	})
}

// fallBack has the host do work that was meant for another device, and reports
// that. Nothing else does either.
func (v *evaluation) fallBack(s *plan.Step, onHost func() error) error {
	// A primitive must not fail, or have its effects, on what a faulty kernel left.
	if s.Pipeline == nil {
		if err := v.failure.holdBack(s, v.Check()); err != nil {
			return err
		}
	}
	v.NoteFallback(prim.Name(s, v.params(s)))
	return onHost()
}

// runBatch runs a batch on a device, or on the host if that has no room.
func (v *evaluation) runBatch(s *plan.Step, d *device, b batch, r *runner) error {
	if v.config.Observe != nil {
		v.site.Store(v.siteOf(s))
	}
	// A user's function must hold no claim, because it may itself evaluate.
	if d == v.host && (!d.context.Swaps() || prim.CallsBack(s)) {
		_, err := v.attempt(s, d, b, r)
		return err
	}
	intact, err := v.attemptWithClaim(s, d, b, r)
	// After a loss the operands are as they were too, or else they cannot be read.
	if d != v.host && intact && errors.Is(err, alloc.ErrNoMemory) || d.isLostBy(err) {
		return v.fallBack(s, func() error { return v.runBatch(s, v.host, b, r) })
	}
	return err
}

// attempt leases the parts and runs the step. It reports whether the operands
// are sure to be as they were.
func (v *evaluation) attempt(s *plan.Step, d *device, b batch, r *runner) (intact bool, err error) {
	defer r.abort() // also if a function of the user's panics
	inPlace, err := r.lease(s, d, &b)
	if err != nil {
		return true, err
	}
	r.batch.Scalars = v.graph.Scalars
	run := prim.Run{Step: s, Batch: &r.batch, Params: v.params(s), Production: &v.production}
	err = v.failure.run(v.plan, s, func() error { return v.launch(d, run) })
	if err == nil {
		r.release()
	}
	return !inPlace, err
}

func (v *evaluation) launch(d *device, r prim.Run) error {
	if v.config.Observe == nil {
		return d.run(v.ctx, r)
	}
	event := alloc.Event{
		Kind: "kernel", Cause: prim.Name(r.Step, r.Params), Device: d.info.Name, Bytes: r.Step.Bytes,
		Range: alloc.Range{Row0: r.Batch.Row0, Row1: r.Batch.Row0 + r.Batch.Rows},
	}
	// Waiting on both sides makes the time the kernel's own.
	queue := d.context.Descriptor()
	err := queue.Wait()
	event.Start = time.Now()
	if err == nil {
		err = d.run(v.ctx, r)
	}
	if err == nil {
		err = queue.Wait()
	}
	event.Duration = time.Since(event.Start)
	v.config.Observe(v.siteOf(r.Step), event)
	return err
}
