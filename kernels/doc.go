// Package kernels computes on matrices of any value type, on any device. Most
// programs use it through the typed package matrix.
//
// An [Array] is a range of an [alloc.Storage] with a value-type tag. An [Expr]
// describes work on arrays, and does none. An [Engine] plans expressions into
// fused steps and runs them on its devices. Each step asks the storages for the
// ranges that it needs, so that only missing bytes move.
//
// An evaluation reads all of its operands before it writes any result, however
// they overlap. Arrays belong to no engine, and outlive them.
package kernels
