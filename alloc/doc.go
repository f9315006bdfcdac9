// Package alloc keeps track of which cells of a matrix are valid in which
// memory, and moves only those that are missing.
//
// An [IAllocationDescriptor] is one device's raw memory. A [Context] puts a
// pool, a budget and counters over it. A [Storage] holds the cells of one
// matrix in any number of contexts at once: its object metadata lists
// placements, each a band of rows in one context with the rectangles in it that
// are up to date.
//
// A kernel never copies. It calls [Storage.Acquire] with a context, a range and
// a [Mode], and gets a [Lease] on memory that stays put until it is released. A
// read fetches only what that context lacks. A write fetches nothing, and makes
// its range stale everywhere else. Every cell is valid somewhere, also after a
// failed allocation or transfer, unless the engine has left it to another process.
//
// Everything here is safe for concurrent use. Leases of one storage that overlap
// give a cell an unspecified value if one of them writes it. Otherwise leases do not
// affect each other, and nothing that happens to a storage or its clones changes the
// cells under a lease.
//
// The page docs/memory.md has a picture of how these things fit together.
package alloc
