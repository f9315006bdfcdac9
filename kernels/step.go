package kernels

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// A part is the range of an array that one run of a step uses as an operand.
type part struct {
	array *Array
	cells alloc.Range
}

// A block is one run of a step, on all of its rows or on some.
type block struct {
	parts      []part // by operand
	row0, rows int
	accumulate bool
}

// step runs a step on the devices that were chosen, or else on the host.
func (v *evaluation) step(s *plan.Step, devices []*device) error {
	if err := v.ctx.Err(); err != nil {
		return err
	}
	if err := v.provide(s); err != nil {
		return err
	}
	var room [8]part
	whole := block{parts: room[:0], rows: s.Rows}
	for _, o := range s.Operands {
		a := v.slots[o.Slot].array
		whole.parts = append(whole.parts, part{a, a.Shape().Whole()})
	}
	d := devices[0]
	if len(devices) > 1 || d != v.host {
		if shares, ok := v.divide(s, whole, devices); !ok {
			v.NoteFallback(s.Name)
			d = v.host
		} else if shares != nil {
			return v.runShares(s, whole, shares)
		}
	}
	return v.runBlock(s, d, whole, &v.binding, &v.leases)
}

// runBlock leases the parts on a device, and runs the step there. The binding
// and the leases are only memory for it to reuse.
func (v *evaluation) runBlock(s *plan.Step, d *device, blk block, b *plan.Binding, leases *[]alloc.Lease) (err error) {
	if d != v.host {
		d.turn.Lock()
		defer d.turn.Unlock()
	}
	if v.config.Observe != nil {
		v.site.Store(s.Site)
	}
	*b = plan.Binding{Row0: blk.row0, Rows: blk.rows, Operands: b.Operands[:0], Scalars: v.scalars, Accumulate: blk.accumulate}
	b.Operands = append(b.Operands, make([]plan.Memory, len(s.Operands))...)
	held := (*leases)[:0]
	// Writes go first, because one may move its storage to other memory.
	for _, written := range [...]bool{true, false} {
		for i, o := range s.Operands {
			if o.Written != written || err != nil {
				continue
			}
			var lease alloc.Lease
			lease, err = blk.parts[i].array.Acquire(d.context, blk.parts[i].cells, modeOf(o, blk.accumulate))
			held = append(held, lease)
			b.Operands[i] = locate(&lease, o, blk.parts[i])
		}
	}
	if err == nil {
		err = v.launch(s, d, b)
	}
	for i := range held {
		if err == nil {
			held[i].Release()
		} else {
			held[i].Abort()
		}
	}
	*leases = held[:0]
	return err
}

func modeOf(o plan.Operand, accumulate bool) alloc.Mode {
	switch {
	case !o.Written:
		return alloc.Read
	case accumulate:
		return alloc.ReadWrite
	default:
		return alloc.Write
	}
}

func locate(lease *alloc.Lease, o plan.Operand, p part) plan.Memory {
	m := plan.Memory{
		Addr: lease.Addr, Ptr: unsafe.Pointer(unsafe.SliceData(lease.Bytes)),
		Rows: p.cells.Rows(), Cols: p.cells.Cols(), RowStride: lease.Pitch, ColStride: p.array.typ.Size(),
	}
	if o.Transposed {
		m.Rows, m.Cols, m.RowStride, m.ColStride = m.Cols, m.Rows, m.ColStride, m.RowStride
	}
	if m.Rows == 1 && !o.Sliced && !o.Written {
		m.RowStride = 0
	}
	return m
}

func (v *evaluation) launch(s *plan.Step, d *device, b *plan.Binding) error {
	if v.config.Observe == nil {
		return d.executor.Run(v.ctx, s, b)
	}
	// Waiting on both sides makes the time the kernel's own.
	rows, queue := alloc.Range{Row0: b.Row0, Row1: b.Row0 + b.Rows}, d.context.Descriptor()
	err := queue.Wait()
	start := time.Now()
	if err == nil {
		err = d.executor.Run(v.ctx, s, b)
	}
	if err == nil {
		err = queue.Wait()
	}
	event := alloc.Event{Kind: "kernel", Cause: s.Name, Device: d.name, Range: rows, Bytes: s.Bytes, Start: start, Duration: time.Since(start)}
	v.config.Observe(Site(s.Site), event)
	return err
}

// cellError gives an executor's fault its public form.
func cellError(err error) error {
	switch fault, ok := errors.AsType[plan.Fault](err); {
	case !ok:
		return err
	case fault.Code == 0:
		return &CellError{Site(fault.Site), fmt.Errorf("gather: a position is %w", alloc.ErrRange)}
	default:
		return &CellError{Site(fault.Site), OutsideDomain(fault.Code)}
	}
}
