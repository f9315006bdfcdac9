package interp

import (
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the short ways of arithmetic, casts and indexing, of which small loops
// consist. Each takes only the plain case, whose types need no rule, and leaves all else
// to [call.apply], errors included.

// shortWay returns the short way of a call, or nil if it has none.
func (c *call) shortWay(args []expression) expression {
	switch {
	case c.builtin.direct != 0 && len(args) == 1:
		return c.shortUnary(args[0])
	case c.builtin.direct != 0:
		return c.shortBinary(args[0], args[1])
	case c.Name == check.CastName:
		return c.shortCast(args[0])
	case c.Name == check.IndexName && c.Ranges == [2]bool{} && c.Args[0] != nil && c.Args[2] != nil:
		return c.shortCell(args[0], args[2], args[indexed])
	case c.Name == check.IndexName:
		return c.shortIndex(args)
	case c.Name == check.UpdateName && [4]*check.Expr(c.Args) != [4]*check.Expr{}:
		return c.shortUpdate(args)
	default:
		return nil
	}
}

// longWay applies the builtin to arguments that a short way has declined.
func (c *call) longWay(args ...value) value {
	base := len(c.in.stack)
	c.in.stack = append(c.in.stack, args...)
	return c.apply(base)
}

// shortUnary takes a known f64 number, or negates an integer.
func (c *call) shortUnary(operand expression) expression {
	code := c.builtin.direct
	float, domain := op.Func[float64](code), code.Domain(op.Float64)
	approximate := isApproximate(code)
	return func(f valueList) value {
		v := operand(f)
		switch x := math.Float64frombits(v.bits); {
		case v.ref != nil || v.Kind == check.Matrix && approximate:
		case v.Value == check.F64 && !domain.Excludes(x):
			return value{Type: v.Type, bits: math.Float64bits(float(x, x))}
		case v.Value == check.SI64 && code == op.Neg:
			return value{Type: v.Type, bits: -v.bits}
		}
		return c.longWay(v)
	}
}

// shortBinary takes the integers and the f64 numbers that loops count and sum with, and
// floating-point work that is to be pending.
func (c *call) shortBinary(left, right expression) expression {
	code := c.builtin.direct
	float, integer := op.Func[float64](code), op.Func[int64](code)
	anyDivisor := code.Domain(op.Int64) == op.Everything
	return func(f valueList) value {
		a, b := left(f), right(f)
		if a.ref != nil || b.ref != nil {
			a, b = c.bared(a), c.bared(b)
		}
		t := check.Type{Kind: max(a.Kind, b.Kind), Value: max(a.Value, b.Value)}
		switch low := min(a.Value, b.Value); {
		case a.ref != nil || b.ref != nil:
			return c.shortMap(t, a, b)
		case t.Value == check.SI64 && low >= check.Size && (anyDivisor || b.bits != 0):
			return value{Type: t, bits: uint64(integer(int64(a.bits), int64(b.bits)))}
		case code == op.Pow && t.Kind == check.Matrix: // see computesAtOnce
		case low == check.F64:
			return value{Type: t, bits: math.Float64bits(float(math.Float64frombits(a.bits), math.Float64frombits(b.bits)))}
		case t.Value == check.F64:
			return value{Type: t, bits: math.Float64bits(float(a.number().Float64(), b.number().Float64()))}
		}
		return c.longWay(a, b)
	}
}

// shortMap applies the builtin to operands that promote to type t, and are not both known.
func (c *call) shortMap(t check.Type, a, b value) value {
	code, args := c.builtin.direct, [...]value{a, b}
	if !t.Value.IsFloat() || t.Kind == check.List || a.varies() || b.varies() || c.in.store.full() ||
		c.computesAtOnce(t.Kind, code, t.Value, args[:]) {
		return c.longWay(a, b)
	}
	x := c.mapped(code, t.Value, args[:])
	if x.Err() != nil {
		return c.longWay(a, b)
	}
	result := c.pendingMap(t, x, args[:])
	c.in.store.noteCall(c, result, args[:])
	a.release()
	b.release()
	return result
}

// shortCast goes between a number and a 1x1 matrix, if the cell is known.
func (c *call) shortCast(operand expression) expression {
	to := c.Target
	return func(f valueList) value {
		v := operand(f)
		if v.ref != nil || to.Kind != check.Scalar && to.Kind != check.Matrix || to.Value != check.Unknown && to.Value != v.Value {
			return c.longWay(v)
		}
		v.Kind = to.Kind
		return v
	}
}

// bounds are the first four arguments of an index.
type bounds [4]value

func (b *bounds) evaluate(c *call, args []expression, f valueList) {
	for i := range b {
		if c.Args[i] != nil {
			b[i] = args[i](f)
		}
	}
}

// plainRange returns the range that known integers select of a matrix, if there is one.
func (b *bounds) plainRange(c *call, m *matrix) (r alloc.Range, ok bool) {
	if m == nil {
		return r, false
	}
	return b.rangeOf(c, m.shape())
}

// rangeOf is plainRange for a matrix of some shape.
func (b *bounds) rangeOf(c *call, shape kernels.Shape) (r alloc.Range, ok bool) {
	for i := range b {
		if v := &b[i]; v.Kind != check.Any && !v.isKnownInteger() {
			return r, false
		}
	}
	row0, row1, hasRows := span(&b[0], &b[1], c.Ranges[0], shape.Rows)
	col0, col1, hasCols := span(&b[2], &b[3], c.Ranges[1], shape.Cols)
	return alloc.Range{Row0: row0, Row1: row1, Col0: col0, Col1: col1}, hasRows && hasCols
}

// shortCell takes a cell of an array, if the host has it and no edit is waiting.
func (c *call) shortCell(row, col, operand expression) expression {
	return func(f valueList) value {
		i, j, v := row(f), col(f), operand(f)
		m := v.matrix()
		if m != nil && m.array != nil && len(c.in.store.edits) == 0 && i.isKnownInteger() && j.isKnownInteger() {
			shape := m.shape()
			if i.bits < uint64(shape.Rows) && j.bits < uint64(shape.Cols) {
				if cell, ok := c.cellOnHost(v, int(i.bits), int(j.bits)); ok {
					m.release()
					return cell
				}
			}
		}
		return c.longWay(i, value{}, j, value{}, v)
	}
}

// shortIndex takes a range of a matrix.
func (c *call) shortIndex(args []expression) expression {
	return func(f valueList) value {
		var b bounds
		b.evaluate(c, args, f)
		v := args[indexed](f)
		r, ok := b.plainRange(c, v.matrix())
		if !ok || c.in.store.full() {
			return c.longWay(b[0], b[1], b[2], b[3], v)
		}
		part := c.slice(v, r)
		if part.ref != nil {
			c.in.store.noteCall(c, part, nil)
		}
		v.release()
		return part
	}
}

// shortUpdate assigns cells of the right type and shape to an array that has one holder.
func (c *call) shortUpdate(args []expression) expression {
	return func(f valueList) value {
		var b bounds
		b.evaluate(c, args, f)
		y, v := c.bared(args[assigned](f)), args[assignee](f)
		m := v.matrix()
		r, ok := b.plainRange(c, m)
		if !ok || m.array == nil || m.refs > 1 || m.isNarrow() || y.Value != v.Value || y.Value == check.Str || y.Kind == check.List ||
			y.varies() || y.shape().Rows != r.Rows() || y.shape().Cols != r.Cols() {
			return c.longWay(b[0], b[1], b[2], b[3], y, v)
		}
		c.in.engine.At(c.site)
		if y.ref == nil && c.in.store.maySet(m) {
			c.set(m, r, y.number())
			return v
		}
		c.prepareEdit(m, r, false)
		x := c.cells(y)
		y.release()
		c.write(m, r, x, c.mayWait)
		return v
	}
}
