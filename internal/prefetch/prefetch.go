// Package prefetch brings scattered cells into the processor's cache.
//
// A loop that reads a large array at random waits for memory at nearly every cell, and the
// processor overlaps only a few of those waits. It overlaps more if it is asked for the cells beforehand.
package prefetch

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// Run is how many cells a loop takes between its calls of [Ahead].
const Run = 16

// lead is how many cells lie between the one in use and the first that is asked for.
const lead = 64

// Ahead asks for a later run of the cells that a loop will visit in a list. The positions are those
// that it has yet to visit, with a step from one to the next. They may lie beyond the list, which must not be empty.
func Ahead[T any, P uint32 | uint64](list []T, positions []P, step int) {
	if len(positions) < (lead+Run)*step {
		return
	}
	var cells [Run]unsafe.Pointer
	later, last := positions[lead*step:], uint64(len(list)-1)
	for i := range cells {
		cells[i] = unsafe.Pointer(&list[min(uint64(later[i*step]), last)])
	}
	all(&cells[0], Run)
}

// RowLead is how many rows lie between the one in use and the one that a loop asks for with [Row].
const RowLead = 4

// Row asks for the first of some bytes, which must be valid. The processor finds the rest of a long row by itself.
func Row(first unsafe.Pointer, bytes int) {
	const lineBytes = 64
	var lines [8]unsafe.Pointer
	n := min(intmath.CeilDiv(bytes, lineBytes), len(lines))
	for i := range n {
		lines[i] = unsafe.Add(first, i*lineBytes)
	}
	All(lines[:n])
}

// All asks for the memory at each address, which must be valid.
func All(addresses []unsafe.Pointer) {
	if len(addresses) > 0 {
		all(&addresses[0], len(addresses))
	}
}
