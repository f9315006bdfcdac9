package gpu

import (
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/irmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// scan runs code down the columns of src, which may be dst. It totals blocks of
// rows, scans those totals, and starts each block from the total above it.
func (e *Executor) scan(code op.Code, t op.Type, dst, src plan.Memory) error {
	scanRows := 32    // that one thread takes in sequence
	if src.Cols < 4 { // so that neighbouring threads still read neighbouring memory
		scanRows = 4
	}
	blocks := intmath.CeilDiv(src.Rows, scanRows)
	pass := func(totalsOnly bool, operands ...plan.Memory) error {
		e.describe(int(code), int(t), scanRows, flag(totalsOnly))
		l := &launch{Binding: &plan.Binding{Operands: operands}, groups: intmath.CeilDiv(blocks*src.Cols, e.threads)}
		return e.launch("scan", e.threads, l, func(g *generator) { writeScan(g, code, t, scanRows, totalsOnly) })
	}
	if blocks == 1 {
		return pass(false, dst, src, src)
	}
	lease, totals, err := e.scratch(t, blocks, src.Cols)
	if err != nil {
		return err
	}
	defer lease.Release()
	if err := pass(true, totals, src); err != nil {
		return err
	}
	if err := e.scan(code, t, totals, totals); err != nil {
		return err
	}
	return pass(false, dst, src, totals)
}

// writeScan gives each thread one column of one block. The operands are the
// result, the source and the scanned totals.
func writeScan(g *generator, code op.Code, t op.Type, scanRows int, totalsOnly bool) {
	typ, zero := irmath.Type(t), g.Int(kir.U64, 0)
	block, col := g.DivMod(g.Add(g.Times(g.group(), g.threads), g.wide(g.Thread())), g.colsOf(1))
	top := g.Times(block, scanRows)
	g.If(g.Lt(top, g.rowsOf(1)), func() {
		identity, _ := code.Identity(t)
		total := g.Var(g.Bits(typ, identity.Bits()))
		if !totalsOnly {
			g.If(g.Ne(block, zero), func() { g.Set(total, g.Load(typ, g.cell(2, g.Plus(block, -1), col))) })
		}
		g.For(top, g.Min(g.Plus(top, scanRows), g.rowsOf(1)), 1, func(row kir.Value) {
			x := g.Load(typ, g.cell(1, row, col))
			g.Set(total, g.Select(g.Eq(row, zero), x, irmath.Apply(g.Builder, g.limits, code, g.Get(total), x)))
			if !totalsOnly {
				g.Store(g.cell(0, row, col), g.Get(total))
			}
		})
		if totalsOnly {
			g.Store(g.cell(0, block, col), g.Get(total))
		}
	})
}
