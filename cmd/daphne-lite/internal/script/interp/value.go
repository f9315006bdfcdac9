package interp

import (
	"strings"

	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A value is what a script computes with. Whoever is given one must release it.
// The zero value stands for nothing.
//
// A number that comes from a matrix is itself a 1x1 matrix until the interpreter
// needs to know it, so that aggregates fuse and a GPU is not waited for.
// The other way round, a numeric 1x1 matrix whose cell is known may be bare: it
// has no ref, as if it were a number.
type value struct {
	check.Type
	bits uint64    // of a number that is known
	ref  reference // a text, a *matrix, a *list or a *dataFrame; nil for a number that is known
}

type reference interface {
	retain()
	release()
}

func (v value) retain() value {
	if v.ref != nil {
		v.ref.retain()
	}
	return v
}

func (v value) release() {
	if v.ref != nil {
		v.ref.release()
	}
}

func (v value) matrix() *matrix {
	m, _ := v.ref.(*matrix)
	return m
}

// shape returns the size of a matrix or a frame.
func (v value) shape() kernels.Shape {
	if m := v.matrix(); m != nil {
		return m.shape()
	}
	if f := v.dataFrame(); f != nil {
		return kernels.Shape{Rows: f.rows, Cols: len(f.columns)}
	}
	return kernels.Shape{Rows: 1, Cols: 1}
}

// isKnownInteger reports whether v is a known si64 or size.
func (v value) isKnownInteger() bool {
	return v.Kind == check.Scalar && v.ref == nil && (v.Value == check.SI64 || v.Value == check.Size)
}

// text returns a scalar string.
func (v value) text() string { return v.ref.(text).content }

// number returns a number that is known.
func (v value) number() op.Scalar { return op.FromBits(cellType(v.Value), v.bits) }

func scalarOf(t check.ValueType) check.Type { return check.Type{Kind: check.Scalar, Value: t} }
func matrixOf(t check.ValueType) check.Type { return check.Type{Kind: check.Matrix, Value: t} }

// numberValue converts n to a numeric type.
func numberValue(t check.ValueType, n op.Scalar) value {
	if t == check.Bool {
		n = op.Ne.Apply(n, op.Int(n.Type(), 0))
	}
	return value{Type: scalarOf(t), bits: n.To(cellType(t)).Bits()}
}

func sizeValue(n int) value    { return value{Type: scalarOf(check.Size), bits: uint64(n)} }
func textValue(s string) value { return value{Type: scalarOf(check.Str), ref: text{content: s}} }

// cellType returns how values of type t are kept. Truth values are 1 and 0, and
// the strings of a matrix are their numbers in the lexicon.
func cellType(t check.ValueType) op.Type {
	return [...]op.Type{
		check.Bool: op.Int64, check.SI8: op.Int8, check.UI8: op.Uint8, check.SI32: op.Int32, check.UI32: op.Uint32,
		check.Size: op.Int64, check.SI64: op.Int64, check.UI64: op.Uint64,
		check.F32: op.Float32, check.F64: op.Float64, check.Str: op.Int64,
	}[t]
}

// valueType returns the name in scripts of a type of cells. Where several value
// types are kept alike, it is the number of the highest rank.
func valueType(t op.Type) check.ValueType {
	v := check.F64
	for cellType(v) != t {
		v--
	}
	return v
}

// convert casts numeric cells to a numeric type.
func convert(x *kernels.Expr, t check.ValueType) *kernels.Expr {
	if t == check.Bool && x.Err() == nil {
		x = kernels.Map(op.Ne, x, kernels.Const(op.Int(x.Type(), 0)))
	}
	if x.Type() == cellType(t) { // a cast would give a narrow matrix its full width
		return x
	}
	return kernels.Cast(x, cellType(t))
}

// A text is a string. It never changes, but a longer one may share its memory.
type text struct {
	content string
	buffer  *strings.Builder // that begins with the content, or nil
}

func (text) retain()  {}
func (text) release() {}

// plus returns a text with more at its end. It copies only that if nothing else has been
// added to t, so a loop that appends takes time in proportion to its result.
func (t text) plus(more string) text {
	const leastShared = 256 // bytes, below which a copy is as fast
	length := len(t.content) + len(more)
	if length < leastShared {
		return text{content: t.content + more}
	}
	if t.buffer == nil || t.buffer.Len() != len(t.content) {
		t.buffer = new(strings.Builder)
		t.buffer.Grow(length)
		t.buffer.WriteString(t.content)
	}
	t.buffer.WriteString(more)
	return text{t.buffer.String(), t.buffer}
}

// A list is matrices of one value type. It changes only while one value refers to it.
type list struct {
	refs  int
	items valueList
}

func (l *list) retain() { l.refs++ }

func (l *list) release() {
	l.refs--
	if l.refs == 0 {
		l.items.release()
	}
}

func (l *list) clone() *list {
	for _, item := range l.items {
		item.retain()
	}
	return &list{1, slices.Clone(l.items)}
}

// remove takes an item out, and passes on the list's hold on it. It moves the
// items on the shorter side, so either end costs the same however long the list is.
func (l *list) remove(i int) value {
	item := l.items[i]
	if i >= len(l.items)/2 {
		l.items = slices.Delete(l.items, i, i+1)
		return item
	}
	copy(l.items[1:], l.items[:i])
	l.items[0] = value{}
	l.items = l.items[1:]
	return item
}

// A valueList is the variables of one call, by their slots, or its arguments.
type valueList []value

func (f valueList) release() {
	for i := range f {
		f.set(i, value{})
	}
}

func (f valueList) set(slot int, v value) {
	f[slot].release()
	f[slot] = v
}
