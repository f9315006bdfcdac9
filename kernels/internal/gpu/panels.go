package gpu

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file lets cuBLAS multiply factors of short cells, which it cannot read. They are widened
// in scratch memory, a panel at a time. Our own kernel widens as it loads, and needs none of this.

const (
	// These bound the panels of both factors together, widened. Smaller ones would not fill the device.
	panelBytes      = 256 << 20
	leastPanelBytes = 8 << 20

	// panelSide is the least side of a result for which the library gains more than
	// writing and reading the panels costs.
	panelSide = 256
)

// panelRoom returns the scratch memory for the panels of p, or 0 if they would not repay.
func (q *Queue) panelRoom(p *product) int {
	room := min(panelBytes, q.Spare()/2)
	if room < leastPanelBytes || min(p.C.Rows, p.C.Cols) < panelSide {
		return 0
	}
	return room
}

// multiplyPanels halves a product until its short factors, widened, fit so many bytes.
func (q *Queue) multiplyPanels(p product, room int) error {
	m, n, k := p.C.Rows*flag(p.ShortA != 0), p.C.Cols*flag(p.ShortB != 0), p.A.Cols
	if (m+n)*k*p.Type.Size() <= room {
		return q.Scoped(func() error { return q.multiplyWidened(p) })
	}
	first, second := p, p
	switch {
	case k >= max(m, n) || p.cells != allCells && k > 1:
		first.B, second.B = halves(p.B)
		first.A, second.A = halvesAcross(p.A)
		if p.Update == Overwrite {
			second.Update = Add
		}
	case p.cells != allCells:
		return q.multiply(&p)
	case m >= n:
		first.A, second.A = halves(p.A)
		first.C, second.C = halves(p.C)
	default:
		first.B, second.B = halvesAcross(p.B)
		first.C, second.C = halvesAcross(p.C)
	}
	if err := q.multiplyPanels(first, room); err != nil {
		return err
	}
	return q.multiplyPanels(second, room)
}

// halves cuts m into its upper and its lower rows.
func halves(m plan.Memory) (upper, lower plan.Memory) {
	const aligned = 128 // rows, so that the library's tiles are whole
	upper, lower = m, m
	upper.Rows = m.Rows / 2
	if upper.Rows > aligned {
		upper.Rows -= upper.Rows % aligned
	}
	lower.Rows -= upper.Rows
	lower.Addr += uint64(upper.Rows * m.RowStride)
	return upper, lower
}

func halvesAcross(m plan.Memory) (left, right plan.Memory) {
	left, right = halves(m.Transpose())
	return left.Transpose(), right.Transpose()
}

func (q *Queue) multiplyWidened(p product) (err error) {
	symmetric := p.B == p.A.Transpose() && p.ShortA == p.ShortB
	if p.A, err = q.widened(p.A, p.ShortA); err != nil {
		return err
	}
	if symmetric {
		p.B = p.A.Transpose()
	} else if p.B, err = q.widened(p.B, p.ShortB); err != nil {
		return err
	}
	p.ShortA, p.ShortB = 0, 0
	return q.multiplySomehow(&p)
}

// widened returns a Float32 copy of m, which lies as m does, or m itself if it has no short type.
func (q *Queue) widened(m plan.Memory, short op.Type) (plan.Memory, error) {
	if short == 0 {
		return m, nil
	}
	if liesByColumns(m, short) {
		wide, err := q.widened(m.Transpose(), short)
		return wide.Transpose(), err
	}
	wide, err := q.Scratch(op.Float32, m.Rows, m.Cols)
	if err != nil {
		return wide, err
	}
	values := plan.LoadingAs([]plan.Value{{Action: plan.Load, Type: op.Float32, Width: m.Cols}}, []op.Type{short})
	p := &plan.Pipeline{Values: values, Sinks: []plan.Sink{{Kind: plan.Store, Value: len(values) - 1, Operand: 1}}, Width: m.Cols}
	return wide, q.pipeline(p, &plan.Batch{Rows: m.Rows, Operands: []plan.Memory{m, wide}})
}
