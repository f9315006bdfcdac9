// Package sealed lets this module reach parts of the packages alloc and kernels that other modules cannot. Some
// could lose cells if they were misused, and no release promises to keep any.
package sealed

import (
	"context"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
)

// A Key proves that a caller is within this module, since no other can name its type.
type Key struct{ _ bool }

// A Context is what a context of package alloc shares with the engine.
type Context struct {
	// Team reads the files of a host, and should also run its kernels. Its goroutines spin between
	// jobs, so those of a second team would keep them from the threads.
	Team *parallel.Team
}

// A Storage calls the unexported methods of the same names in package alloc, which give the contracts.
// S, C and R are its *Storage, *Context and Range, which lie above this package.
type Storage[S, C, R any] interface {
	Confine(row0, row1 int) bool
	Discard(host C, r R) error
	Restore(host C, r R, memory []byte) error
	Extend(old S, r R) bool
	RetainRange(r R) bool
	ReleaseRange(r R)
}

// Kernels is what package kernels shares with the interpreter. E, X and A are its *Engine, *Expr and *Array.
type Kernels[E, X, A any] interface {
	// MayFail reports whether the values of some cells could make computing x fail on a strict
	// engine. It errs towards true.
	MayFail(x X) bool

	// FindOnes is the engine's Find for a column that must have only 0 and 1.
	FindOnes(ctx context.Context, e E, x X) (A, error)
}
