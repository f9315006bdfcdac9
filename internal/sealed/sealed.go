// Package sealed lets the engine do things to a storage of package alloc that other modules cannot.
// Those could lose cells if they were misused, and no release promises to keep them.
package sealed

// A Key proves that a caller is within this module, since no other can name its type.
type Key struct{ _ bool }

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
