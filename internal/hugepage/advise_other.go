//go:build !linux

package hugepage

// advise does nothing, since only Linux takes such a hint.
func advise([]byte) {}
