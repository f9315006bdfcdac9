package interp

import (
	"maps"
	"slices"
)

// KnownNames returns every name in the tables of builtins and of unsupported functions.
func KnownNames() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(builtins())), maps.Keys(unsupported()))
}

// BuiltinNames returns every name in the table of builtins.
func BuiltinNames() []string { return slices.Collect(maps.Keys(builtins())) }

// Flushes returns the number of epochs that have ended.
func (in *Interpreter) Flushes() int { return in.store.epoch }
