//go:build (amd64 || arm64) && !purego

package prefetch

import "unsafe"

// all asks the second level of cache, which can wait for more lines at once than the first. n is positive.
//
//go:noescape
func all(first *unsafe.Pointer, n int)
