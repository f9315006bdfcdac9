package interp

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A cursor is the interpreter at one position of the script. The errors and the work
// of its methods are reported at that position. They borrow their arguments.
type cursor struct {
	in   *Interpreter
	site kernels.Site
}

func (in *Interpreter) at(pos syntax.Pos) cursor { return cursor{in, in.newSite(pos)} }

func (at cursor) must(err error) {
	if err != nil {
		at.in.must(at.in.sites[at.site].pos, err)
	}
}

func (at cursor) fail(format string, args ...any) { at.must(fmt.Errorf(format, args...)) }

func (at cursor) flush(jobs ...kernels.Job) {
	at.must(at.in.store.flush(jobs...))
	at.in.engine.At(at.site)
}

// makeRoom flushes the store if another pending matrix would make too large a plan.
func (at cursor) makeRoom() {
	if at.in.store.full() {
		at.flush()
	}
}

// lazy returns a pending value of type t. It converts the cells of x, which for
// strings must already be their numbers in the lexicon.
func (at cursor) lazy(t check.Type, x *kernels.Expr) value {
	at.must(x.Err())
	at.in.sites[at.site].use(at.in.calls)
	return value{Type: t, ref: at.in.store.lazy(convert(x, t.Value).From(at.site))}
}

// due is lazy for a value whose failure counts at once, even if nothing uses it.
func (at cursor) due(t check.Type, x *kernels.Expr) value {
	v := at.lazy(t, x)
	v.matrix().dueAtOnce()
	return v
}

// warn tells the user of something that does not stop the script.
func (at cursor) warn(message string) {
	fmt.Fprintf(at.in.options.Stderr, "%v: warning: %s\n", at.in.sites[at.site].pos, message)
}

// adopt returns a new array as a matrix.
func (at cursor) adopt(t check.ValueType, a *kernels.Array, err error) value {
	at.must(err)
	at.stopRecording() // no evaluation has made it
	v := value{Type: matrixOf(t), ref: at.in.store.adopt(a)}
	if a.Type() == cellType(t) && t != check.Bool {
		return v
	}
	defer v.release()
	return at.lazy(v.Type, v.matrix().operand())
}

// array returns the cells of a matrix. If it is pending, this flushes the store,
// after which no expression that the caller made earlier may be used.
func (at cursor) array(v value) *kernels.Array {
	at.stopRecording() // the caller is about to look at them
	m := v.matrix()
	if m.array == nil {
		at.flush()
	}
	return m.array
}

// cells returns a scalar or a matrix as an expression, in its own value type.
func (at cursor) cells(v value) *kernels.Expr {
	switch ref := v.ref.(type) {
	case *matrix:
		return ref.operand()
	case text:
		return kernels.Const(at.in.words.id(ref.content))
	default:
		return kernels.Const(v.number())
	}
}

// known returns a scalar, or the one cell of a matrix, as a scalar that is known.
func (at cursor) known(v value) value {
	m := v.matrix()
	if v.isBare() {
		v.Kind = check.Scalar
	}
	if m == nil {
		return at.in.store.pin(v)
	}
	if m.shape() != (kernels.Shape{Rows: 1, Cols: 1}) {
		at.fail("one value is needed, and this is a %v matrix", m.shape())
	}
	at.stopRecording()
	if _, ok := m.expr.Constant(); !ok {
		at.in.store.judgePostponers(true)
		at.spareOthers(m)
	}
	n, ok := m.expr.Constant()
	if !ok {
		var err error
		n, err = at.in.engine.Get(at.array(v), 0, 0)
		at.must(err)
	}
	return at.in.cell(v.Value, n)
}

func (at cursor) number(v value) op.Scalar {
	if v.Value == check.Str {
		at.fail("a number is needed, and this is a string")
	}
	return at.known(v).number()
}

// numberOf computes a 1x1 expression, which flushes the store.
func (at cursor) numberOf(x *kernels.Expr) float64 {
	v := at.lazy(scalarOf(check.F64), x)
	defer v.release()
	return at.number(v).Float64()
}

// cell returns a cell of a matrix as a scalar.
func (in *Interpreter) cell(t check.ValueType, n op.Scalar) value {
	if t == check.Str {
		return textValue(in.words.text(n))
	}
	return value{Type: scalarOf(t), bits: n.Bits()}
}

// asCell returns a known scalar as a cell of a matrix.
func (in *Interpreter) asCell(v value) op.Scalar {
	if s, ok := v.ref.(text); ok {
		return in.words.id(s.content)
	}
	return v.number()
}

// cast returns a scalar or a matrix as type t.
func (at cursor) cast(v value, t check.Type) value {
	m := v.matrix()
	textual := v.Value == check.Str || t.Value == check.Str
	switch {
	case v.Type == t:
		return v.retain()
	case t.Kind == check.Scalar && (m == nil || textual || m.shape().Cells() != 1):
		return at.castScalar(at.known(v), t.Value)
	case m != nil && v.Value == t.Value:
		v.Type = t
		return v.retain()
	case m == nil && !textual:
		return value{Type: t, bits: at.castScalar(v, t.Value).bits}
	case textual && v.Value != t.Value:
		return at.eachString(t.Value, []value{v}, func(cell []value) value { return at.castScalar(cell[0], t.Value) })
	default:
		converted := at.lazy(t, at.cells(v))
		converted.matrix().ofNumbers = standForNumbers(v)
		converted.matrix().prompt = t.Kind == check.Scalar && v.Kind == check.Scalar && v.isOverdue()
		return converted
	}
}

func (at cursor) castScalar(v value, t check.ValueType) value {
	switch {
	case v.Value == t:
		return v
	case t == check.Str:
		return textValue(toText(v.number()))
	case v.Value == check.Str:
		n, err := leadingNumber(v.text(), cellType(t))
		at.must(err)
		return numberValue(t, n)
	default:
		return numberValue(t, v.number())
	}
}
