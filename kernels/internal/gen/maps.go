package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// maps writes the functions that compute each cell of Dst from the same cell of the operands.
func (v vector) maps() {
	write := func(key simd.Key, operands int, f func() formula) {
		if v.needs(key) {
			v.newWalk(v.begin(key), operands).cells(key.Splat, f())
		}
	}
	for _, code := range op.Codes() {
		for _, splat := range simd.Splats(code.Arity()) {
			write(simd.Key{Kind: simd.KindMap, Code: code, Splat: splat}, code.Arity(), func() formula { return v.formula(code) })
		}
	}
	for _, splat := range []simd.Splat{0, simd.SplatA} {
		write(simd.Key{Kind: simd.KindCopy, Splat: splat}, 1, unchanged)
	}
	for _, splat := range []simd.Splat{0, simd.SplatB, simd.SplatC, simd.SplatB | simd.SplatC} {
		for _, code := range []op.Code{op.Add, op.Sub} {
			write(simd.Key{Kind: simd.KindMapProduct, Code: code, Splat: splat}, 3, func() formula { return v.withProduct(code) })
		}
	}
}

// withProduct is the formula of [simd.MapProduct]. It is not fused, because it must
// round as the two operations do apart.
func (v vector) withProduct(code op.Code) formula {
	return cheap(formula{of: func(x ...value) value {
		product := v.formula(op.Mul).of(x[0], x[1])
		if code == op.Add {
			return v.plus(product, x[2])
		}
		return v.formula(op.Sub).of(x[2], product)
	}})
}

// count writes [simd.Count].
func (v vector) count() {
	w := v.newWalk(v.begin(simd.Key{Kind: simd.KindCount}), 1)
	lanes := v.copy(v.table("lanes", func(i int) int { return i }))
	w.cells(simd.SplatA, unary(func(first value) value {
		col := v.inLane(w.col)
		return v.addInts(v.addInts(first, lanes), v.broadcast(col))
	}))
}

// A mapping writes the loops over one row of a map.
type mapping struct {
	*walk
	formula
	splats []value // for each operand, its one cell in all lanes, or nil
}

// cells ends a function with the loops that set each cell of Dst to f of the operands.
func (w *walk) cells(splat simd.Splat, f formula) {
	if f.cheap || w.roomy() && !f.long {
		defer w.keepConstants()()
	}
	var tail operand.Op
	if f.abreast == 0 { // or else it needs the register
		tail = w.firstLanes(w.tailCells)
	}
	w.eachRow(func() {
		m := mapping{w, f, make([]value, len(w.rows)-1)}
		for i, row := range w.rows[1:] {
			if splat.Has(i) {
				m.splats[i] = w.broadcast(operand.Mem{Base: row})
			}
		}
		if f.cheap {
			w.runs(func(i int) { w.store(m.cellOf(0, i), f.of(m.operands(i, nil)...), nil) })
		}
		if f.shortcut != nil {
			m.turns(*f.shortcut)
		}
		if f.abreast > 1 {
			m.turns(f)
		}
		w.upTo("vector", w.vectorsEnd, 1, func() {
			w.readAhead(1)
			m.single(nil)
		})
		w.ifTail(func() {
			if tail == nil {
				tail = w.firstLanes(w.tailCells)
			}
			m.single(tail)
		})
	})
}

// cellOf returns the address of a vector, counted from the present one, in w.rows[i].
func (m mapping) cellOf(i, vector int) operand.Mem {
	return m.at(m.rows[i], m.cell).Offset(vector * m.bytes)
}

// operands loads the operands of a vector, counted from the present one.
func (m mapping) operands(vector int, mask operand.Op) []value {
	x := make([]value, len(m.splats))
	for i, splat := range m.splats {
		x[i] = splat
		if splat == nil {
			x[i] = m.loadOperand(i, m.rows[1+i], vector, mask)
		}
	}
	return x
}

// turns writes the loop that takes f.abreast vectors at a time. It gives way to the
// next loop at the first of them that has a lane which f excludes.
func (m mapping) turns(f formula) {
	limit := m.loaded(m.field("Cols"))
	m.scalar.sub(operand.I8(f.abreast*m.lanes()-1), limit)
	unusual := m.label("unusual")
	m.upTo("turn", limit, f.abreast, func() {
		operands := make([][]value, f.abreast)
		var excluded operand.Op
		for i := range operands {
			operands[i] = m.operands(i, nil)
			switch {
			case f.excludes == nil:
			case i == 0:
				excluded = f.excludes(operands[i]...)
			default:
				excluded = m.either(excluded, f.excludes(operands[i]...))
			}
		}
		if excluded != nil {
			m.jumpIfAny(excluded, unusual)
		}
		m.readAhead(f.abreast)
		for i, result := range abreast(m.vector, operands, f.of) {
			m.store(m.cellOf(0, i), result, nil)
		}
	})
	m.scalar.mark(unusual)
}

// single computes the lanes of the mask in the present vector, or all if it is nil. If the
// formula excludes some, it leaves their cells as they were and ends the call, as
// [simd.Call] describes.
func (m mapping) single(mask operand.Op) {
	x := m.operands(0, mask)
	dst := m.cellOf(0, 0)
	if m.excludes == nil {
		m.store(dst, m.of(x...), mask)
		return
	}
	excluded := m.excludes(x...)
	if mask != nil {
		excluded = m.both(excluded, mask)
	}
	result := m.of(x...)
	lanes := m.laneBits(excluded)
	usual := m.label("usual")
	m.scalar.test(lanes)
	m.scalar.jumpIf(ifZero, usual)
	m.store(dst, m.choose(excluded, m.load(dst, mask), result), mask)
	m.scalar.move(lanes, m.field("unfinished"))
	m.scalar.move(m.left, m.field("rowsLeft"))
	m.scalar.move(m.col, m.field("col"))
	m.scalar.end()
	m.scalar.mark(usual)
	m.store(dst, result, mask)
}
