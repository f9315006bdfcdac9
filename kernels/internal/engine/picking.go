package engine

import (
	"cmp"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file gathers rows from a matrix that passes through the host. Each batch fetches
// only the rows that it picks, and then gathers from those.

// A pick is one operand that a step gathers from.
type pick struct {
	operand   int
	source    part
	positions *plan.Step // stores the rows of the source that a batch needs
}

// runPicking runs a step that gathers from the given operands, and reports whether it could.
func (v *evaluation) runPicking(s *plan.Step, whole batch, operands []int) (ran bool, err error) {
	// The batches are cut as if the rows that they pick were an operand that lay beside the others.
	sizing := *s
	sizing.Operands = slices.Clone(s.Operands)
	whole.parts = slices.Clone(whole.parts)
	var picks []pick
	rest := s
	for _, i := range operands {
		p := pick{operand: i, source: whole.parts[i]}
		p.positions, rest = rest.SplitAtPick(i)
		picks = append(picks, p)
		standIn, err := array.New(s.Operands[i].Type, array.Shape{Rows: whole.rows, Cols: p.source.cells.Cols()}, alloc.Constant{})
		if err != nil {
			return false, err
		}
		defer standIn.Close()
		sizing.Operands[i].Sliced = true
		whole.parts[i] = partOf(standIn)
	}
	if !splitsByRows(s, whole) {
		return false, nil
	}
	batches := v.host.rowBatches(&sizing, whole, 0, whole.rows)
	if batches == nil {
		return false, nil
	}
	return true, v.runPortions(s, whole, []portion{{v.host, batches}}, func(_ *device, b batch, r *runner) error {
		b.parts = slices.Clone(b.parts)
		for _, p := range picks {
			rows, column, err := v.fetchPicked(p, b, r)
			if err != nil {
				return err
			}
			defer rows.Close()
			defer column.Close()
			b.parts[p.operand] = partOf(rows)
			b.parts = append(b.parts, partOf(column))
			if added := len(b.parts) - 1; !rest.Operands[added].Sliced {
				b.parts[added].cells.Row1 = 1
			}
		}
		return v.runPacked(rest, v.host, onlyUsed(rest, b), r)
	})
}

// onlyUsed returns b without the cells of the operands that a pipeline does not use.
func onlyUsed(s *plan.Step, b batch) batch {
	b.parts = slices.Clone(b.parts)
	for i, p := range b.parts {
		if s.Pipeline != nil && !s.Pipeline.Uses(i) {
			b.parts[i] = part{array: p.array}
		}
	}
	return b
}

// fetchPicked returns the rows that a batch picks, and a column that says which of them each of
// its own rows takes. The caller closes both.
func (v *evaluation) fetchPicked(p pick, b batch, r *runner) (rows, column *array.Array, err error) {
	column, err = array.New(op.Int64, array.Column(b.rows), alloc.Constant{})
	if err != nil {
		return nil, nil, err
	}
	b.parts = append(slices.Clip(b.parts), partOf(column))
	err = v.runPacked(p.positions, v.host, onlyUsed(p.positions, b), r)
	var wanted []int
	if err == nil {
		err = v.access(column, column.Shape().Whole(), alloc.ReadWrite, func(g array.Grid) error {
			wanted = numbering.Renumber(op.Cells[int64](g.Bytes), p.source.cells.Rows())
			return nil
		})
	}
	if err == nil {
		shape := array.Shape{Rows: max(len(wanted), 1), Cols: p.source.cells.Cols()}
		rows, err = v.build(p.positions.Operands[p.operand].Type, shape, func(g array.Grid) error { return v.copyRows(g, p.source, wanted) })
	}
	if err != nil {
		column.Close()
		return nil, nil, err
	}
	return rows, column, nil
}

// copyRows fills a grid with the given rows of a source, which are in rising order. Rows
// that lie close together are read at once, along with those between them.
func (v *evaluation) copyRows(to array.Grid, source part, rows []int) error {
	const longestGap, longestRun = 16 << 10, 1 << 20 // in bytes
	cells := source.extent()
	pitch, width := cells.Storage.Pitch(), len(to.RowBytes(0))
	var run []byte
	for first, end := 0, 0; first < len(rows); first = end {
		top := rows[first]
		end = first + 1
		for end < len(rows) && (rows[end]-rows[end-1]-1)*pitch <= longestGap && (rows[end]-top)*pitch < longestRun {
			end++
		}
		r := cells.Range
		r.Row0, r.Row1 = r.Row0+top, r.Row0+rows[end-1]+1
		run = reuse.Resized(run, r.Rows()*width)
		if err := cmp.Or(cells.Storage.CopyTo(run, r), v.ctx.Err()); err != nil {
			return err
		}
		for i := first; i < end; i++ {
			copy(to.RowBytes(i), run[(rows[i]-top)*width:])
		}
	}
	return nil
}
