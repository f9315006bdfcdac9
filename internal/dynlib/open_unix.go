//go:build !windows

package dynlib

import "github.com/ebitengine/purego"

func open(name string, shared bool) (uintptr, error) {
	if shared {
		return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	}
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func lookup(handle uintptr, name string) (uintptr, error) { return purego.Dlsym(handle, name) }
