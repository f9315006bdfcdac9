package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
)

// maxTyping bounds the nesting of functions that are typed for each other's sake.
const maxTyping = 200_000

// A function is one definition, and its typings so far.
type function struct {
	def       *syntax.Def
	params    []Type
	instances map[string]*Func // by the types of the parameters

	// Its body sees the first so many functions of its file: the earlier ones, and itself.
	functions *functionTable
	visible   int
}

func (b *body) define(def *syntax.Def) {
	f := &function{def: def, instances: map[string]*Func{}}
	for _, p := range def.Params {
		f.params = append(f.params, typeNamed(p.Type))
	}
	b.addFunction(def.Name, f)
	f.functions = b.functions
	f.visible = b.visible
	// Typing it for unknown arguments finds the faults of a function that is never called.
	b.instantiate(f, make([]Type, len(f.params)), def.Pos)
}

func (b *body) addFunction(name string, f *function) {
	b.functions.add(name, f)
	b.visible++
}

// overloads returns the script's functions of a name that are visible here.
func (b *body) overloads(name string) []*function { return b.functions.overloads(name, b.visible) }

// instantiate returns f typed for arguments that fit it.
func (c *Checker) instantiate(f *function, args []Type, pos syntax.Pos) *Func {
	params := slices.Clone(f.params)
	for i := range params {
		if params[i].Kind == Any {
			params[i].Kind = args[i].Kind
		}
		if params[i].Value == Unknown {
			params[i].Value = args[i].Value
		}
	}
	key := fmt.Sprint(params)
	if fn := f.instances[key]; fn != nil {
		if !fn.typed {
			fail(pos, "%s calls itself, so its definition must give the types of its results", fn.Name)
		}
		return fn
	}
	fn := &Func{Name: f.def.Name, Params: params, Depth: f.def.Depth + 1}
	for _, name := range f.def.Results {
		fn.Results = append(fn.Results, typeNamed(name))
	}
	fn.typed = f.def.Results != nil || !returnsValues(f.def.Body)
	if c.depth > maxTyping {
		fail(pos, "functions call each other too deeply")
	}
	f.instances[key] = fn
	c.depth += fn.Depth
	err := syntax.Catch(func() { c.typeBody(f, fn) })
	c.depth -= fn.Depth
	if err != nil {
		delete(f.instances, key)
		failure := err.(*syntax.Error) //nolint:errorlint // Catch returns nothing else
		if pos != f.def.Pos {
			failure.Calls = append(failure.Calls, pos)
		}
		panic(failure)
	}
	return fn
}

func returnsValues(stmt syntax.Stmt) bool {
	switch s := stmt.(type) {
	case *syntax.Return:
		return len(s.Values) > 0
	case *syntax.Compound:
		return slices.ContainsFunc(s.Body, returnsValues)
	case *syntax.If:
		return returnsValues(s.Then) || returnsValues(s.Else)
	case *syntax.While:
		return returnsValues(s.Body)
	case *syntax.For:
		return returnsValues(s.Body)
	default:
		return false
	}
}

// neverEnds reports whether every way through some code meets a return, or a call of the builtin stop.
func neverEnds(code []*Stmt) bool {
	return slices.ContainsFunc(code, func(s *Stmt) bool {
		switch s.Kind {
		case Return:
			return true
		case If:
			return neverEnds(s.Body) && neverEnds(s.Else)
		case Assign:
			return s.Exprs[0].Builtin != nil && s.Exprs[0].Name == "stop"
		default:
			return false
		}
	})
}

func (c *Checker) typeBody(f *function, fn *Func) {
	b := c.newBody(fn, f.def, f.functions)
	b.visible = f.visible
	for i, p := range f.def.Params {
		b.variables.set(p.Name, variable{slot: b.newSlot(), typ: fn.Params[i]})
	}
	b.statements(f.def.Body.Body)
	fn.typed = true
	if len(fn.Results) > 0 && !b.returned && !neverEnds(b.out) {
		fail(f.def.Pos, "%s can reach its end without returning %s", fn.Name, count(len(fn.Results), "value"))
	}
	code, live := markLastUses(b.out, nil)
	var unused []int
	for slot, t := range fn.Params {
		if t.Kind != Scalar && !live[slot] {
			unused = append(unused, slot)
		}
	}
	fn.Body = append(drop(unused), code...)
}

func (b *body) ret(s *syntax.Return) {
	if b.def == nil {
		fail(s.Pos, "return is allowed only in a function")
	}
	fn := b.fn
	values := b.values(s.Values...)
	if fn.Results == nil && !fn.typed {
		fn.Results = typesOf(values)
	}
	if len(values) != len(fn.Results) {
		fail(s.Pos, "%s returns %s, but here it returns %d", fn.Name, count(len(fn.Results), "value"), len(values))
	}
	for i, x := range values {
		want := fn.Results[i]
		if b.def.Results != nil && x.TypeFor(x.Type(), want) != x.Type() && !x.isOpen() {
			x = b.builtin(&Expr{Pos: x.Pos, Name: CastName, Args: []*Expr{x}, Target: Type{Value: Bool}})
		}
		switch {
		case !x.Type().Fits(want):
			fail(x.Pos, "%s returns %v, but this is %v", fn.Name, want, x.Type())
		case b.def.Results == nil:
			fn.Results[i] = join(want, x.Type())
		default:
			values[i] = b.expect(x, want, "what "+fn.Name+" returns")
		}
	}
	b.emit(&Stmt{Pos: s.Pos, Kind: Return, Exprs: values})
	b.returned = true
}

func (f *function) String() string {
	var params []string
	for i, p := range f.def.Params {
		params = append(params, p.Name)
		if f.params[i].Kind != Any {
			params[i] += ": " + f.params[i].String()
		}
	}
	return f.def.Name + "(" + strings.Join(params, ", ") + ")"
}

// takes reports whether the arguments may fit f, and whether they surely do.
func (f *function) takes(args []Type) (maybe, surely bool) {
	surely = true
	for i, want := range f.params {
		if !args[i].Fits(want) {
			return false, false
		}
		surely = surely && (want.Value == Unknown || args[i].Value != Unknown)
	}
	return true, surely
}

func (b *body) userCall(x *syntax.Call, overloads []*function) *Expr {
	if x.Hinted {
		fail(x.Pos, "a kernel hint cannot be given to %s, which is not a builtin", x.Name)
	}
	args := b.values(x.Args...)
	// Comparisons count as bools only if no overload takes them as they are.
	for _, asBools := range [...]bool{false, true} {
		call := b.resolve(x, args, overloads, asBools)
		if call.isOpen() {
			return call
		}
		if call.Funcs != nil {
			call.Types = resultsOf(call)
			return call
		}
	}
	noOverload(x.Pos, typesOf(args), overloads)
	return nil
}

// resolve returns a call with the overloads that may take the arguments, if any do.
// There are several only if the type of an argument is not known before running, and
// then they must all take the arguments in one order.
func (b *body) resolve(x *syntax.Call, args []*Expr, overloads []*function, asBools bool) *Expr {
	call := &Expr{Pos: x.Pos, Name: x.Name}
	var chosenOrder []int
	for _, f := range overloads {
		var names []string
		for _, p := range f.def.Params {
			names = append(names, p.Name)
		}
		order, err := arrange(x, names, len(names), len(names), false)
		if err != nil && len(overloads) == 1 {
			fail(x.Pos, "%w", err)
		}
		if err != nil || call.Funcs != nil && !slices.Equal(order, chosenOrder) {
			continue
		}
		chosenOrder = order
		call.Args = permute(args, order)
		types := typesOf(call.Args)
		if asBools {
			for i, arg := range call.Args {
				types[i] = arg.TypeFor(types[i], f.params[i])
			}
		}
		if call.isOpen() || b.consider(call, f, types) {
			break
		}
	}
	return call
}

// consider adds f to a call's overloads if it may fit, and reports whether it surely does.
func (b *body) consider(call *Expr, f *function, args []Type) bool {
	maybe, surely := f.takes(args)
	if maybe {
		call.Funcs = append(call.Funcs, b.instantiate(f, args, call.Pos))
	}
	return surely
}

func noOverload(pos syntax.Pos, args []Type, overloads []*function) {
	fail(pos, "no definition of %s takes %s; there is %s", overloads[0].def.Name, Describe(args), listed(overloads))
}

// Describe returns a list in parentheses, with commas.
func Describe[T fmt.Stringer](list []T) string { return "(" + listed(list) + ")" }

func listed[T fmt.Stringer](list []T) string {
	var texts []string
	for _, item := range list {
		texts = append(texts, item.String())
	}
	return strings.Join(texts, ", ")
}

// resultsOf returns the types that all of a call's overloads agree on.
func resultsOf(call *Expr) []Type {
	results := slices.Clone(call.Funcs[0].Results)
	for _, fn := range call.Funcs[1:] {
		if !slices.EqualFunc(results, fn.Results, func(a, b Type) bool { return a.Kind == b.Kind }) {
			fail(call.Pos, "which %s this calls depends on the value type of a file; cast the argument, as in as.f64(X)", fn.Name)
		}
		for i := range results {
			results[i] = join(results[i], fn.Results[i])
		}
	}
	return results
}

// mapCall checks map(arg, udf), whose second argument names a function.
func (b *body) mapCall(call *Expr, arg, udf syntax.Expr) *Expr {
	name, ok := udf.(*syntax.Name)
	if !ok || len(b.overloads(name.Name)) == 0 {
		fail(udf.Position(), "the second argument of map must name a function that the script defines")
	}
	call.Args = b.values(arg)
	if call.isOpen() {
		return call
	}
	cell := []Type{{Scalar, call.Args[0].Type().Value}}
	for _, f := range b.overloads(name.Name) {
		if len(f.params) == 1 && b.consider(call, f, cell) {
			break
		}
	}
	if call.Funcs == nil {
		noOverload(call.Pos, cell, b.overloads(name.Name))
	}
	results := resultsOf(call)
	if len(results) != 1 || results[0].Kind != Scalar {
		fail(name.Pos, "map needs a function that returns one scalar, and %s returns %s", name.Name, Describe(results))
	}
	call.Target = results[0]
	return call
}
