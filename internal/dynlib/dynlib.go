// Package dynlib loads the system's shared libraries and calls them, without cgo.
package dynlib

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Library is a loaded shared library. It stays loaded until the process
// ends, because drivers leave threads behind that run its code.
type Library struct {
	name   string
	handle uintptr
}

// Open loads the first of the named libraries that it can.
func Open(names ...string) (*Library, error) { return openFirst(names, false) }

// OpenShared is [Open] for a library whose plugins must see its symbols.
func OpenShared(names ...string) (*Library, error) { return openFirst(names, true) }

func openFirst(names []string, shared bool) (*Library, error) {
	first := errors.New("this system has no such library")
	for i, name := range names {
		handle, err := open(name, shared)
		if err == nil {
			return &Library{name, handle}, nil
		}
		if i == 0 {
			first = err
		}
	}
	return nil, first
}

// Address returns that of a symbol, or 0 if the library has none of that name.
func (l *Library) Address(name string) uintptr {
	addr, _ := lookup(l.handle, name)
	return addr
}

// A Func is a C function whose parameters and result are integers or pointers.
type Func uintptr

// Resolve finds each named function, and stores it where the map points.
func (l *Library) Resolve(funcs map[string]*Func) error {
	var missing []string
	for name, f := range funcs {
		addr, err := lookup(l.handle, name)
		*f = Func(addr)
		if err != nil {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s is too old: it lacks %s", l.name, strings.Join(missing, ", "))
	}
	return nil
}

// Call calls f. A Go pointer must be converted to uintptr in the argument list
// itself, which keeps its target alive and at one address during the call.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(uintptr(f), args...)
	return result
}

// String returns the text in a C array of characters.
func String(chars []byte) string {
	text, _, _ := strings.Cut(string(chars), "\x00")
	return text
}

// StringAt returns the C string that starts at p, which may be nil.
func StringAt(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}
