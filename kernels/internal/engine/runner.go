package engine

import (
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// A runner holds the leases of one batch at a time, and says where its operands
// lie. It keeps its lists for the next.
type runner struct {
	batch  plan.Batch
	leases leases
	leased []array.Extent // by lease
}

// lease leases the parts of a batch on a device, and reports whether it writes
// cells that it also reads. The caller must abort in the end, also after an error.
func (r *runner) lease(s *plan.Step, d *device, b *batch) (inPlace bool, err error) {
	n := len(s.Operands)
	r.batch = plan.Batch{Row0: b.row0, Rows: b.rows, Accumulate: b.accumulate, Operands: reuse.Resized(r.batch.Operands, n)}
	r.leases = slices.Grow(r.leases, n)
	// Writes go first, because one may move its storage to other memory.
	for _, written := range [...]bool{true, false} {
		for i := range s.Operands {
			o, p := &s.Operands[i], &b.parts[i]
			if o.Written != written {
				continue
			}
			// Operands that are the same cells need only one lease.
			cells := p.extent()
			held := slices.Index(r.leased, cells)
			if held < 0 {
				mode := b.mode(s, i)
				inPlace = inPlace || mode == alloc.ReadWrite
				held = len(r.leases)
				r.leased = append(r.leased, cells)
				r.leases = r.leases[:held+1]
				if r.leases[held], err = p.array.Acquire(d.context, p.cells, mode); err != nil {
					return false, err
				}
			}
			lease, m := &r.leases[held], &r.batch.Operands[i]
			m.Addr, m.Ptr = lease.Addr, unsafe.Pointer(unsafe.SliceData(lease.Bytes))
			setLayout(m, array.ShapeOf(p.cells), lease.Pitch, o, b.rows)
		}
	}
	return inPlace, nil
}

func (r *runner) release() { r.leases.release() }

// abort ends any leases that have not been released, and makes r ready for the next batch.
func (r *runner) abort() {
	r.leases.abort()
	r.leased = emptied(r.leased)
}

// leases are those of some work, and all end in the same way.
type leases []alloc.Lease

// release ends the leases of work that has succeeded, and empties the list.
func (l *leases) release() { l.end((*alloc.Lease).Release) }

// abort ends the leases of work that has not, and empties the list.
func (l *leases) abort() { l.end((*alloc.Lease).Abort) }

func (l *leases) end(each func(*alloc.Lease)) {
	for i := range *l {
		each(&(*l)[i])
	}
	*l = (*l)[:0]
}

// mode returns what the step does with the cells of operand i.
func (b *batch) mode(s *plan.Step, i int) alloc.Mode {
	if !s.Operands[i].Written {
		return alloc.Read
	}
	if b.accumulate && !s.Operands[i].Sliced {
		return alloc.ReadWrite
	}
	cells := b.parts[i].extent()
	for j := range b.parts {
		if j != i && b.parts[j].extent() == cells {
			return alloc.ReadWrite
		}
	}
	return alloc.Write
}

// setLayout gives m the sizes and strides of stored cells, as an operand of a batch of
// the given rows sees them.
func setLayout(m *plan.Memory, stored array.Shape, pitch int, o *plan.Operand, rows int) {
	rowStride, colStride := pitch, o.Type.Size()
	if o.Reshaped {
		stored = array.Shape{Rows: rows, Cols: stored.Cells() / rows}
		rowStride = stored.Cols * colStride
	}
	if o.Transposed {
		stored = stored.Transposed()
		rowStride, colStride = colStride, rowStride
	}
	if stored.Rows == 1 && !o.Sliced && !o.Written { // it is broadcast over the step's rows
		rowStride = 0
	}
	m.Rows, m.Cols, m.RowStride, m.ColStride = stored.Rows, stored.Cols, rowStride, colStride
}
