// Package nvlib finds and loads NVIDIA's optional libraries, and calls them on one
// device. They all have the same outline: a handle is created, is tied to a stream, and
// is then the first argument of each function, which returns a status.
package nvlib

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/dynlib"
)

// A Device lends its context and its stream, as *cuda.Descriptor does.
type Device interface {
	alloc.IAllocationDescriptor
	Do(f func(stream uintptr) error) error
}

// A Library describes one of the libraries.
type Library struct {
	// Name is as NVIDIA writes it, such as cuBLAS. It gives the names of the files, and
	// that of the variable, such as DAPHNE_CUBLAS, which names the file or is "off".
	Name     string
	Versions []int // the preferred one first

	Create, Destroy, SetStream string // the names of these functions
	NoMemory                   int32  // the status for an allocation that failed
}

func (l *Library) variable() string { return "DAPHNE_" + strings.ToUpper(l.Name) }

// Off reports whether the user has turned the library off.
func (l *Library) Off() bool { return os.Getenv(l.variable()) == "off" }

// candidates returns where to look on the given system.
func (l *Library) candidates(system string) []string {
	if name := os.Getenv(l.variable()); name != "" {
		return []string{name}
	}
	pattern := "lib%s.so.%d"
	if system == "windows" {
		pattern = "%s64_%d.dll"
	}
	var names []string
	for _, version := range l.Versions {
		names = append(names, fmt.Sprintf(pattern, strings.ToLower(l.Name), version))
	}
	for _, name := range slices.Clone(names) {
		for _, folder := range folders(system) {
			if filepath.IsAbs(folder) { // or it would depend on the current folder
				names = append(names, filepath.Join(folder, name))
			}
		}
	}
	return names
}

// folders returns where NVIDIA's installers put libraries that the system does not find by itself.
func folders(system string) []string {
	if system == "windows" {
		return filepath.SplitList(os.Getenv("PATH"))
	}
	return []string{filepath.Join(os.Getenv("CUDA_HOME"), "lib64"), "/usr/local/cuda/lib64", "/opt/cuda/lib64"}
}

// A Handle is a library's state for one device. It is safe for concurrent use.
type Handle struct {
	library *Library
	device  Device
	destroy dynlib.Func

	mu     sync.Mutex // held during a call
	handle uintptr    // 0 once it is closed
}

// Open loads the first version of the library that passes the probe, and stores each named
// function where the map points. That takes some tenths of a second for each version that is
// there. Others can use the device meanwhile, but must not close it.
//
// New versions drop old GPUs, and may say so only when they are to run a kernel. A call that
// fails may have changed its operands by then, so the probe makes one whose operands do not matter.
func (l *Library) Open(device Device, funcs map[string]*dynlib.Func, probe func(*Handle) error) (*Handle, error) {
	if l.Off() {
		return nil, fmt.Errorf("%s is off", l.variable())
	}
	if os.Getenv("NVIDIA_TF32_OVERRIDE") == "1" {
		return nil, fmt.Errorf("%s: NVIDIA_TF32_OVERRIDE would lower the precision of float32", l.Name)
	}
	var failures []error
	for _, name := range l.candidates(runtime.GOOS) {
		h, err := l.openFile(name, device, funcs)
		if err == nil {
			if err = probe(h); err == nil {
				return h, nil
			}
			err = errors.Join(fmt.Errorf("%s does not work on this GPU: %w", name, err), h.Close())
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (l *Library) openFile(name string, device Device, funcs map[string]*dynlib.Func) (*Handle, error) {
	file, err := dynlib.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.Name, err)
	}
	h := &Handle{library: l, device: device}
	var create, setStream dynlib.Func
	all := map[string]*dynlib.Func{l.Create: &create, l.Destroy: &h.destroy, l.SetStream: &setStream}
	maps.Copy(all, funcs)
	if err := file.Resolve(all); err != nil {
		return nil, err
	}
	var stream uintptr
	err = h.inContext(func(s uintptr) uintptr {
		stream = s
		return create.Call(uintptr(unsafe.Pointer(&h.handle)))
	})
	if err != nil {
		return nil, err
	}
	if err := h.Call(setStream, stream); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// inContext turns the status of a call into an error. The call needs only the device's
// context, which Do leaves current on this thread. So the device is not held up, although
// some calls load kernels or wait for their results.
func (h *Handle) inContext(call func(stream uintptr) (status uintptr)) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var stream uintptr
	err := h.device.Do(func(s uintptr) error {
		stream = s
		return nil
	})
	if err != nil {
		return err
	}
	switch status := int32(call(stream)); status {
	case 0:
		return nil
	case h.library.NoMemory:
		return fmt.Errorf("%s: %w", h.library.Name, alloc.ErrNoMemory)
	default:
		return fmt.Errorf("%s failed with status %d", h.library.Name, status)
	}
}

// Call calls f with the handle and then the arguments, as [dynlib.Func.Call] does.
//
//go:uintptrescapes
func (h *Handle) Call(f dynlib.Func, args ...uintptr) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.call(f, args)
}

func (h *Handle) call(f dynlib.Func, args []uintptr) error {
	if h.handle == 0 {
		return fmt.Errorf("%s: %w", h.library.Name, alloc.ErrClosed)
	}
	return h.inContext(func(uintptr) uintptr { return f.Call(append([]uintptr{h.handle}, args...)...) })
}

// Close waits for any call, and releases the handle.
func (h *Handle) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.handle == 0 {
		return nil
	}
	err := h.call(h.destroy, nil)
	h.handle = 0
	return err
}
