package gpulinalg

import (
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file solves systems, and judges their condition on the way. The probes for that are
// solved for beside the right sides, which takes hardly longer.

// SolveTriangular sets x to the solution of t @ x = b. It reports the flaws of [Program.checkTriangle].
func (p *Program) SolveTriangular(x, t, b View, part Triangle) {
	p.checkTriangle(t, part)
	p.copyCells(x, b)
	p.substitute(t, x, part)
}

// sidesWithProbes returns scratch memory for some right sides, followed by a probe for each gauge.
func (p *Program) sidesWithProbes(rows, cols int, gauges []gauge) (both, sides, probes View) {
	const alignment = 4 // cells, at which the library's fastest products want their rows
	all := cols + len(gauges)
	both = p.scratch(rows, intmath.RoundUp(all, alignment)).ColRange(0, all)
	p.startProbes(both.ColRange(cols, all), gauges)
	return both, both.ColRange(0, cols), both.ColRange(cols, all)
}

// Solve sets x to the solution of a @ x = b, and doubt as [Program.judge] does. It reports a
// cell of a that is not finite, and a pivot of 0. Like the host, it first evens out the rows.
func (p *Program) Solve(x, doubt, a, b View) {
	n := a.Rows
	packed, order := p.scratch(n, n), p.scratchOf(op.Int64, n, 1)
	if p.suitsLibrary(a) {
		packed = packed.Transpose()
	}
	peaks, ones := p.columnPeaks(a.Transpose()), p.ones(n)
	p.scaleColumns(packed.Transpose(), a.Transpose(), peaks, scaleFinite)
	scales := p.relativeScales(peaks)
	gauges := p.gauges(p.newGauge(packed, ones, scales), func() gauge { return p.newGauge(packed, p.columnPeaks(packed), ones) })
	p.eliminate(packed, order)
	p.checkDiagonal(packed)

	gauges[0].colWeights = p.scratch(n, 1)
	p.takeRows(gauges[0].colWeights, scales, order, ones)
	both, sides, probes := p.sidesWithProbes(n, b.Cols, gauges)
	p.takeRows(sides, b, order, peaks)
	solve, solveTransposed := p.solver(Factor{packed, Triangle{Lower: true, Unit: true}}, Factor{View: packed})
	solve(both)
	p.copyCells(x, sides)
	p.measureInverse(probes, gauges, solveTransposed, false)
	p.judge(doubt, gauges)
}

// takeRows sets dst to the rows of src in the given order, each scaled as its peak demands.
func (p *Program) takeRows(dst, src, order, peaks View) {
	p.visit(pass{
		name: "takeScaledRows",
		read: func(w writer, row, col kir.Value) []kir.Value {
			row = w.Load(kir.U64, w.atRow(2, row))
			return []kir.Value{w.Mul(w.load(1, row, col), w.scalingAt(3, row).factor())}
		},
		use: storeCell,
	}, dst, src, order, peaks)
}

// LeastSquares sets x to the matrix that brings a @ x nearest to b, or to the shortest of them.
// It reports a cell of a that is not finite, and a rank that is not full; see [Program.judgeRank].
func (p *Program) LeastSquares(x, a, b View, rankLimit float64) {
	if a.Rows < a.Cols {
		p.shortest(x, a, b, rankLimit)
		return
	}
	// Q changes no length, so R @ x = t(Q) @ b has the same solution.
	n, width := a.Cols, a.Cols+b.Cols
	work, r := p.scratchByColumns(a.Rows, width), p.scratch(n, width)
	peaks, sidePeaks := p.columnPeaks(a), p.columnPeaks(b)
	p.scaleColumns(work.ColRange(0, n), a, peaks, scaleFinite)
	p.scaleColumns(work.ColRange(n, width), b, sidePeaks, scaleAnything)
	p.newTree().triangulate(work, r, p.scratch(1, 1))

	gauges := p.gaugesOfR(r.ColRange(0, n), peaks)
	both, sides, probes := p.sidesWithProbes(n, b.Cols, gauges)
	p.copyCells(sides, r.ColRange(n, width))
	solve, solveTransposed := p.solver(Factor{View: r.ColRange(0, n)})
	solve(both)
	p.visit(pass{name: "unscaleSolution", use: func(w writer, row, col kir.Value, cells []kir.Value) {
		w.Store(w.at(1, row, col), w.timesRatio(cells[0], w.scalingAt(2, row).exponent, w.scalingAt(3, col).exponent))
	}}, sides, x, peaks, sidePeaks)
	p.measureInverse(probes, gauges, solveTransposed, false)
	p.judgeRank(gauges, rankLimit)
}

// ReduceSystem sets r to the R of a tall matrix a, and c to the same rows of t(Q) @ b.
func (p *Program) ReduceSystem(r, c, a, b View) {
	q := p.scratch(a.Rows, a.Cols)
	p.QR(q, r, p.scratch(1, 1), a)
	p.setProduct(c, q.Transpose(), b)
}

// gaugesOfR returns those for the R of a matrix whose columns had the given peaks before they were
// scaled. The first has the caller's units, and the second divides each column of R by its peak.
func (p *Program) gaugesOfR(r, peaks View) []gauge {
	ones := p.ones(r.Rows)
	return []gauge{p.newGauge(r, p.relativeScales(peaks), ones), p.newGauge(r, p.columnPeaks(r), ones)}
}

// judgeRank takes the gauges of an R. It reports a matrix as [errs.Singular] if [Program.judge]
// does, or if the norm of the inverse in the second gauge is above the limit.
func (p *Program) judgeRank(gauges []gauge, limit float64) {
	p.judge(View{}, gauges)
	p.visit(pass{name: "judgeRank", checks: true, numbers: []int{int(limit)}, use: func(w writer, _, _ kir.Value, cells []kir.Value) {
		w.failIf(w.Not(w.Le(cells[0], w.Convert(w.float, w.Number(0)))), errs.Singular)
	}}, gauges[1].inverseNorm)
}

// shortest solves a wide system. With t(a) = Q @ R, that is t(R) @ t(Q) @ x = b, and the
// shortest x lies among the combinations of the thin Q's columns.
func (p *Program) shortest(x, a, b View, rankLimit float64) {
	m := a.Rows
	work, q, r := p.scratchByColumns(a.Cols, m), p.scratch(a.Cols, m), p.scratch(m, m)
	peaks := p.columnPeaks(a.Transpose())
	p.scaleColumns(work, a.Transpose(), peaks, scaleFinite)
	p.newTree().triangulate(work, r, p.scratch(1, 1)).form(q)

	gauges := p.gaugesOfR(r, peaks)
	both, sides, probes := p.sidesWithProbes(m, b.Cols, gauges)
	p.scaleColumns(sides.Transpose(), b.Transpose(), peaks, scaleAnything)
	solve, solveTransposed := p.solver(Factor{View: r})
	solve(probes)
	p.measureInverse(probes, gauges, func(View) { solveTransposed(both) }, false)
	p.setProduct(x, q, sides)
	p.judgeRank(gauges, rankLimit)
}
