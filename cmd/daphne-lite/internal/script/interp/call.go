package interp

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A builtin is a row of the table.
//
// Its signature has a word "name:kind" for each parameter, with "?" after those
// that may be left out and "..." after one that may repeat. The kinds are:
//
//	m  a numeric matrix       M  a matrix
//	a  m, computed before the call; A likewise
//	x  numeric, of any shape  X  a scalar or a matrix
//	n  one number, known      N  one number or string, known
//	s  one string             l  a list
//	f  a frame                *  anything
type builtin struct {
	signature string
	rule      rule
	run       func(c *call) value

	// forFrames, if set, stands in for it in a call that has a frame among its arguments.
	forFrames *builtin

	// direct, if set, is the operation that it is on f64 numbers, and with two operands on si64.
	direct op.Code

	// skipped, if set, is the parameter that a call with all but one leaves out.
	skipped string

	// allowsGaps is set if its optional parameters are options, of which a call may name any.
	allowsGaps bool

	// fuses is set if it stores no operand that has the rows of its result.
	fuses bool

	// takesBare is set if its arguments may be bare matrices. Other builtins get them dressed.
	takesBare bool

	// knowsEdits is set if its last argument may be a matrix that has edits.
	knowsEdits bool

	// acts is set if it does more than give a result that follows from its arguments.
	// A turn that calls it cannot be recorded.
	acts bool
}

// A rule gives the types of the results for those of the arguments, which have
// the kinds of the signature.
type rule func(x *check.Expr, args []check.Type) ([]check.Type, error)

func (b *builtin) Params(given int) (names []string, least, most int) {
	for word := range strings.FieldsSeq(b.signature) {
		name, _, _ := strings.Cut(word, ":")
		names = append(names, name)
		if !strings.HasSuffix(word, "?") {
			least++
		}
	}
	most = len(names)
	if strings.HasSuffix(b.signature, "...") {
		most = math.MaxInt
	} else if given == most-1 {
		names = slices.DeleteFunc(names, func(name string) bool { return name == b.skipped })
	}
	return names, least, most
}

func (b *builtin) AllowsGaps() bool { return b.allowsGaps }

// kinds returns the kind of each of n arguments.
func (b *builtin) kinds(n int) []byte {
	kinds := make([]byte, n)
	words := strings.Fields(b.signature)
	for i := range kinds {
		word := words[min(i, len(words)-1)]
		kinds[i] = word[strings.IndexByte(word, ':')+1]
	}
	return kinds
}

// rowFor returns the row of the table that serves a call of b.
func (b *builtin) rowFor(x *check.Expr) *builtin {
	if b.forFrames != nil && slices.ContainsFunc(x.Args, func(arg *check.Expr) bool { return arg.Type().Kind == check.Frame }) {
		return b.forFrames
	}
	return b
}

func (b *builtin) Results(x *check.Expr, args []check.Type) ([]check.Type, error) {
	b = b.rowFor(x)
	for i, kind := range b.kinds(len(args)) {
		if want, ok := suits(args[i], kind); !ok && x.Args[i] != nil {
			names, _, _ := b.Params(len(args))
			advice := ""
			if args[i].Kind == check.Frame && kind != 'l' {
				advice = "; as.matrix converts a frame"
			}
			return nil, fmt.Errorf("%s needs %s as its %s, not %v%s", describe(x), want, names[min(i, len(names)-1)], args[i], advice)
		}
	}
	return b.rule(x, args)
}

// describe returns what messages call a builtin.
func describe(x *check.Expr) string {
	switch {
	case x.Name == "u-" || x.Name == "u+":
		return "the sign " + x.Name[1:]
	case !strings.ContainsFunc(x.Name, unicode.IsLetter):
		return "the operator " + x.Name
	default:
		return x.Name
	}
}

// suits reports whether a type is of a signature's kind, and describes that kind.
func suits(t check.Type, kind byte) (want string, ok bool) {
	numeric, hasCells := t.Value != check.Str, !t.Kind.HoldsMatrices()
	switch kind {
	case 'm', 'a':
		return "a numeric matrix", t.Kind == check.Matrix && numeric
	case 'M', 'A':
		return "a matrix", t.Kind == check.Matrix
	case 'x':
		return "numbers", hasCells && numeric
	case 'n':
		return "a number", hasCells && numeric
	case 'X', 'N':
		return "a scalar or a matrix", hasCells
	case 's':
		return "a string", hasCells && (!numeric || t.Value == check.Unknown)
	case 'l':
		return "a list", t.Kind == check.List
	case 'f':
		return "a frame", t.Kind == check.Frame
	default:
		return "", true
	}
}

// A call is one use of a builtin in the script. It borrows its arguments.
type call struct {
	cursor
	*check.Expr
	builtin    *builtin
	kinds      []byte
	given      []check.Type // the types of the arguments when results was worked out
	results    []check.Type
	args       valueList
	memo       memo
	began      time.Time
	warned     bool
	inBind     bool // whether it is a bind whose result is the operand of another
	mayWait    bool // as an edit, if it is an indexed assignment
	lastRows   int  // that it assigned to
	postponing postponing
}

// builtinCall compiles a call, which with inBind is a bind and the operand of another.
func (in *Interpreter) builtinCall(x *check.Expr, inBind bool) expression {
	b := x.Builtin.(*builtin).rowFor(x)
	var args []expression
	for _, arg := range x.Args {
		if isBind(x) && isBind(arg) {
			args = append(args, in.builtinCall(arg, true))
		} else {
			args = append(args, in.expression(arg))
		}
	}
	c := &call{cursor: in.at(x.Pos), Expr: x, builtin: b, kinds: b.kinds(len(args))}
	c.inBind = inBind
	c.mayWait = in.within != nil
	if short := c.shortWay(args); short != nil {
		return short
	}
	return func(f valueList) value { return c.apply(in.push(args, f)) }
}

// apply runs the builtin on the stack from base up, and pops that.
func (c *call) apply(base int) value {
	in := c.in
	c.makeRoom()
	if c.builtin.acts {
		c.stopForecast()
	}
	c.args = in.stack[base:]
	if c.given == nil || !slices.EqualFunc(c.args, c.given, func(v value, t check.Type) bool { return v.Type == t }) {
		c.retype()
	}
	in.engine.At(c.site)
	if slices.ContainsFunc(c.args, value.varies) {
		if result, ok := c.takeVarying(); ok {
			in.stack = in.stack[:base]
			return result
		}
	}
	for i, kind := range c.kinds {
		switch v := c.args[i]; {
		case v.matrix() == nil && !v.isBare():
		case kind == 'a' || kind == 'A':
			c.args[i] = c.dressed(v)
			c.array(i)
		case kind == 'n' || kind == 'N' || kind == 's':
			c.args.set(i, c.known(v))
		case !c.builtin.takesBare:
			c.args[i] = c.dressed(v)
		}
	}
	if in.options.Observe != nil {
		c.began = time.Now()
	}
	result := c.builtin.run(c)
	if result.matrix() != nil && c.Name != check.UpdateName { // whose result is not new
		in.store.noteCall(c, result, in.stack[base:])
	}
	in.stack[base:].release()
	in.stack = in.stack[:base]
	return result
}

// retype applies the rule to the types that the arguments really have, which the
// checker cannot know for what comes from a file.
func (c *call) retype() {
	given := make([]check.Type, len(c.args))
	for i, v := range c.args {
		given[i] = v.Type
	}
	results, err := c.builtin.Results(c.Expr, given)
	c.must(err)
	c.given = given
	c.results = results
}

func (c *call) has(i int) bool             { return i < len(c.args) && c.args[i].Kind != check.Any }
func (c *call) typ() check.ValueType       { return c.results[0].Value }
func (c *call) array(i int) *kernels.Array { return c.cursor.array(c.args[i]) }
func (c *call) shape(i int) kernels.Shape  { return c.args[i].shape() }
func (c *call) text(i int) string          { return c.args[i].text() }
func (c *call) float(i int) float64        { return c.number(c.args[i]).Float64() }

// int returns an argument as an integer. A ui64 beyond the range of int becomes the
// largest int, so that it is refused as too large and not taken as negative.
func (c *call) int(i int) int {
	n := c.number(c.args[i])
	if n.Type() == op.Uint64 {
		return int(min(n.Bits(), math.MaxInt))
	}
	return int(n.Int64())
}

func (c *call) flag(i int, otherwise bool) bool {
	if c.has(i) {
		return c.float(i) != 0
	}
	return otherwise
}

// size returns the shape that two arguments give.
func (c *call) size(i int) kernels.Shape {
	shape := kernels.Shape{Rows: c.int(i), Cols: c.int(i + 1)}
	if min(shape.Rows, shape.Cols) < 0 {
		c.fail("%s of %v: a size must not be negative", c.Name, shape)
	}
	return shape
}

// unify casts the arguments c.args[from:to] to one value type.
func (c *call) unify(t check.ValueType, from, to int) {
	for i := from; i < to; i++ {
		if v := c.args[i]; v.Value != t {
			c.args.set(i, c.cast(v, check.Type{Kind: v.Kind, Value: t}))
		}
	}
}

// expr returns an argument as an expression. Nothing may be computed between
// this and the use of the expression.
func (c *call) expr(i int) *kernels.Expr { return c.cells(c.args[i]) }

// as returns a numeric argument as an expression of the result's value type.
func (c *call) as(i int) *kernels.Expr { return convert(c.expr(i), c.typ()) }

// give returns an expression as the result.
func (c *call) give(x *kernels.Expr) value { return c.lazy(c.results[0], x) }

// giveDue is give for a primitive, whose failure the script must hear of even if it
// never uses the result.
func (c *call) giveDue(x *kernels.Expr) value { return c.due(c.results[0], x) }

func (c *call) observe() {
	if observe := c.in.options.Observe; observe != nil {
		observe(c.site, alloc.Event{Kind: "kernel", Cause: c.Name, Device: "host", Start: c.began, Duration: time.Since(c.began)})
	}
}

// several returns the first of several results, and leaves them all in Interpreter.results.
func (c *call) several(results ...value) value {
	c.in.results = append(c.in.results[:0], results...)
	return results[0]
}
