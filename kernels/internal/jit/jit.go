// Package jit turns a chain of elementwise operations into machine code, which
// keeps their intermediate results in registers.
//
// A routine gives the same bits as the routines of package simd would, one after
// another. To Go's runtime it is like a leaf function in assembly: it calls nothing,
// and leaves the stack and the registers BP, R14 and R15 alone, so a signal may come
// at any time. It is not preempted, so a call should be short. Its memory is never
// writable and executable at once, and is to be had only on Linux for amd64.
package jit

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/formula"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Chain is elementwise work on rows of one type and length. Its values are
// numbered: first the inputs, then the results of the links.
type Chain struct {
	Type    op.Type
	Inputs  []Input
	Links   []Link // at most MaxLinks
	Outputs []int  // the values that are stored
	Aheads  int    // how many further operands are only prefetched, at most MaxAheads
}

// The limits of a chain.
const (
	MaxLinks  = 96
	MaxAheads = 8

	maxOperands  = 4*MaxLinks + MaxAheads // a link has at most three inputs and one output
	spareVectors = 8 * MaxLinks           // more than for its operands, its result and that as a mask
)

// An Input says which cells an operand has.
type Input uint8

// The kinds of input.
const (
	Rows   Input = iota // all
	Column              // one for each row
	Scalar              // one for all
)

// A Link is one operation of a chain.
type Link struct {
	Code    op.Code
	Args    []int // earlier values
	Checked bool  // whether to look for operands outside its domain
}

// Takes reports whether an operation can be a link.
func Takes(code op.Code, t op.Type) bool {
	return (t == op.Float32 || t == op.Float64) && formula.Has(code)
}

// An Operand is rows of cells, whose memory the caller keeps alive. It must not be on a stack.
type Operand struct {
	Address uintptr
	Stride  int // bytes from a row to the next
}

// A Call holds the arguments of a routine and its working memory.
type Call struct {
	// spare has the inputs of one cell as vectors, and the values that the registers have
	// no room for. It comes first because Go aligns so large an object to the cache's lines.
	spare [spareVectors]formula.Vector

	// Operands has the inputs, then the outputs, then the rows to prefetch, which need not be
	// valid. An output may be the same cells as an input, but must not otherwise overlap one.
	Operands [maxOperands]Operand

	rows     int // that remain
	rowBytes int
	tailBits uint64           // one for each of the cells that do not fill a vector
	faults   [MaxLinks]uint64 // for each checked link, not 0 if it has met a cell outside its domain
}

// A Routine is the code of a chain. Its memory is released when it is unreachable.
type Routine struct {
	constants, entry uintptr
	lanes            int
	cell             int
	checked          []int // the links
}

// newRoutine returns the routine whose pages start with its constants.
func newRoutine(level isa.Level, chain *Chain, pages []byte, entry int) *Routine {
	r := &Routine{constants: uintptr(unsafe.Pointer(&pages[0])), cell: chain.Type.Size()}
	r.entry = r.constants + uintptr(entry)
	r.lanes = level.VectorBytes() / r.cell
	for i, link := range chain.Links {
		if link.Checked {
			r.checked = append(r.checked, i)
		}
	}
	return r
}

// Run computes the given rows and columns, which must be positive, and changes the
// operands of c. It returns the first checked link that met a cell outside its domain, or -1.
// A fault does not stop it.
func (r *Routine) Run(c *Call, rows, cols int) (faulty int) {
	c.rows = rows
	c.rowBytes = cols * r.cell
	c.tailBits = 1<<(cols&(r.lanes-1)) - 1
	clear(c.faults[:len(r.checked)])
	enter(r.entry, r.constants, c)
	runtime.KeepAlive(r)
	for i, link := range r.checked {
		if c.faults[i] != 0 {
			return link
		}
	}
	return -1
}

// Faulted reports whether a link met a cell outside its domain in the latest Run with c.
func (r *Routine) Faulted(c *Call, link int) bool {
	i := slices.Index(r.checked, link)
	return i >= 0 && c.faults[i] != 0
}
