package interp

import (
	"fmt"
	"slices"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
)

// A function is one of the script's own. It is compiled when it is first called.
type function struct {
	body statement
	at   cursor
}

// maxDepth bounds the nesting of all the calls under way, and so Go's stack.
const maxDepth = 1_000_000

// overload returns the first function of a call that takes the arguments as they are,
// or else the first that does once comparisons count as bools, or else nil.
func overload(x *check.Expr, args valueList) *check.Func {
	for _, fn := range x.Funcs {
		if slices.EqualFunc(args, fn.Params, func(v value, t check.Type) bool { return v.Type == t || v.Fits(t) }) {
			return fn
		}
	}
	for _, fn := range x.Funcs {
		fits := true
		for i, want := range fn.Params {
			fits = fits && x.Args[i].TypeFor(args[i].Type, want).Fits(want)
		}
		if fits {
			return fn
		}
	}
	return nil
}

// invoke calls the overload of x that takes the stack from base up, and pops that.
func (in *Interpreter) invoke(x *check.Expr, base int) value {
	args := in.stack[base:]
	def := overload(x, args)
	if def == nil {
		in.must(x.Pos, fmt.Errorf("no definition of %s takes %s", x.Funcs[0].Name, check.Describe(args)))
	}
	fn := in.functions[def]
	if fn == nil {
		fn = &function{in.sequence(def.Body, false), in.at(x.Pos)}
		in.functions[def] = fn
	}
	// Many variables count as depth too, so that endless recursion stops before memory does.
	weight := def.Depth + def.Slots/8
	in.depth += weight
	if in.depth > maxDepth {
		in.must(x.Pos, fmt.Errorf("%s is called %d levels deep, which is too many; does the recursion end?", def.Name, len(in.calls)))
	}
	in.poll(x.Pos)
	f := make(valueList, def.Slots)
	for i, v := range args {
		f[i] = v
		// The types differ if a size is passed for an integer, or a comparison for a bool.
		if want := def.Params[i].Value; want != check.Unknown && want != v.Value {
			f.set(i, fn.at.cast(v, check.Type{Kind: v.Kind, Value: want}))
		}
	}
	in.stack = in.stack[:base]
	in.calls = append(in.calls, x.Pos)
	fn.body(f)
	f.release()
	in.calls = in.calls[:len(in.calls)-1]
	in.depth -= weight
	if len(def.Results) == 0 {
		return value{}
	}
	return in.results[0]
}
