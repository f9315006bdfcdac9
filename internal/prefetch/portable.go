//go:build !(amd64 || arm64) || purego

package prefetch

import (
	"runtime"
	"unsafe"
)

// all reads a byte at each address. No load depends on another, so they wait together.
func all(first *unsafe.Pointer, n int) {
	var bits byte
	for _, address := range unsafe.Slice(first, n) {
		bits |= *(*byte)(address)
	}
	runtime.KeepAlive(bits) // or else the compiler would drop the loads
}
