package kernels

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// A part is the range of an array that one run of a step uses as an operand.
type part struct {
	array  *Array
	cells  alloc.Range
	packed bool // whether to run on a copy of just those cells
}

// A block is one run of a step, on all of its rows or on some.
type block struct {
	parts      []part // by operand
	row0, rows int
	cutProduct bool
	accumulate bool
}

// mostCells bounds work on matrices that no memory could hold. Constants and fused
// work need none, but a slip in a size would have them run for hours.
const mostCells = 1 << 35

// step runs a step on the devices that were chosen, or else on the host.
func (v *evaluation) step(s *plan.Step, devices []*device) error {
	if err := v.ctx.Err(); err != nil {
		return err
	}
	if p := s.Pipeline; p != nil && s.Rows > max(mostCells, v.host.info.Memory)/p.Width {
		return fmt.Errorf("%s of %v, which is far larger than the memory: %w", s.Name, Shape{s.Rows, p.Width}, alloc.ErrNoMemory)
	}
	if err := v.provide(s); err != nil {
		return err
	}
	var room [8]part
	whole := block{parts: room[:0], rows: s.Rows}
	for _, o := range s.Operands {
		a := v.slots[o.Slot].array
		whole.parts = append(whole.parts, part{array: a, cells: a.Shape().Whole()})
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

// runBlock runs a block on a device. The binding and the leases are only memory
// for it to reuse.
func (v *evaluation) runBlock(s *plan.Step, d *device, blk block, b *plan.Binding, leases *[]alloc.Lease) error {
	if v.config.Observe != nil {
		v.site.Store(s.Site)
	}
	if d == v.host {
		_, err := v.attempt(s, d, blk, b, leases)
		return err
	}
	d.turn.Lock()
	defer d.turn.Unlock()
	// A block that fits the budget can still find no room, if its first operands
	// split the free space. It fits an empty device, unless other programs or
	// pinned matrices fill that; the host is the last resort.
	intact, err := v.attempt(s, d, blk, b, leases)
	if intact && errors.Is(err, alloc.ErrNoMemory) {
		if err = d.context.Purge(); err == nil {
			intact, err = v.attempt(s, d, blk, b, leases)
		}
	}
	if intact && errors.Is(err, alloc.ErrNoMemory) {
		v.NoteFallback(s.Name)
		_, err = v.attempt(s, v.host, blk, b, leases)
	}
	return err
}

// attempt leases the parts and runs the step. It reports whether the operands
// are sure to be as they were.
func (v *evaluation) attempt(s *plan.Step, d *device, blk block, b *plan.Binding, leases *[]alloc.Lease) (intact bool, err error) {
	*b = plan.Binding{Row0: blk.row0, Rows: blk.rows, Operands: b.Operands[:0], Scalars: v.scalars, Accumulate: blk.accumulate}
	b.Operands = slices.Grow(b.Operands, len(s.Operands))[:len(s.Operands)]
	held, inPlace := slices.Grow((*leases)[:0], len(s.Operands)), false
	// Writes go first, because one may move its storage to other memory.
	for _, written := range [...]bool{true, false} {
		for i := range s.Operands {
			o := &s.Operands[i]
			if o.Written != written || err != nil {
				continue
			}
			p, mode := &blk.parts[i], blk.mode(s, i)
			held, inPlace = held[:len(held)+1], inPlace || mode == alloc.ReadWrite
			lease := &held[len(held)-1]
			*lease, err = p.array.Acquire(d.context, p.cells, mode)
			p.locate(&b.Operands[i], lease, o, s.Rows)
		}
	}
	if intact = err != nil || !inPlace; err == nil {
		err = v.launch(s, d, b)
	}
	if err == nil && s.Unsure && !v.config.Strict { // within the device's turn, so the fault is this step's
		err = d.executor.Check()
	}
	for i := range held {
		if err == nil {
			held[i].Release()
		} else {
			held[i].Abort()
		}
	}
	*leases = held[:0]
	return intact, err
}

// mode returns what the step does with the cells of operand i.
func (b *block) mode(s *plan.Step, i int) alloc.Mode {
	if !s.Operands[i].Written {
		return alloc.Read
	}
	for j, p := range b.parts {
		if b.accumulate || j != i && p.same(b.parts[i]) {
			return alloc.ReadWrite
		}
	}
	return alloc.Write
}

func (p part) same(q part) bool { return p.array.same(q.array) && p.cells == q.cells }

func (p *part) locate(m *plan.Memory, lease *alloc.Lease, o *plan.Operand, rows int) {
	m.Addr, m.Ptr = lease.Addr, unsafe.Pointer(unsafe.SliceData(lease.Bytes))
	m.Rows, m.Cols, m.RowStride, m.ColStride = p.cells.Rows(), p.cells.Cols(), lease.Pitch, p.array.typ.Size()
	if o.Reshaped {
		m.Rows, m.Cols = rows, m.Rows*m.Cols/rows
		m.RowStride = m.Cols * m.ColStride
	}
	if o.Transposed {
		m.Rows, m.Cols, m.RowStride, m.ColStride = m.Cols, m.Rows, m.ColStride, m.RowStride
	}
	if m.Rows == 1 && !o.Sliced && !o.Written {
		m.RowStride = 0
	}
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
