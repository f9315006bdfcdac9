package cuda

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/dynlib"
)

// Numbers from cuda.h.
const (
	errorOutOfMemory = 2

	attributeMaxPitch            = 11
	attributeMultiprocessorCount = 16
	attributeUnifiedAddressing   = 41
	attributeComputeMajor        = 75
	attributeFloat64Slowdown     = 87
	attributeMaxShared           = 97

	functionMaxShared = 8

	streamNonBlocking  = 1
	eventDisableTiming = 2
	memoryUnified      = 4
	jitErrorLog        = 5
	jitErrorLogSize    = 6
)

// A library is the CUDA driver's entry points.
type library struct {
	init, errorString                                           dynlib.Func
	deviceCount, deviceGet, deviceName, deviceMemory, attribute dynlib.Func
	retain, release, setCurrent                                 dynlib.Func
	streamCreate, streamDestroy, streamWait                     dynlib.Func
	eventCreate, eventDestroy, eventRecord, eventWait           dynlib.Func
	memAlloc, memFree, hostAlloc, hostFree, memcpy, memcpy2D    dynlib.Func
	moduleLoad, moduleUnload, moduleFunction, launchKernel      dynlib.Func
	functionSet                                                 dynlib.Func
}

// system is the process's one driver, started at the first call.
var system = sync.OnceValues(func() (*library, error) {
	name := "libcuda.so.1"
	if runtime.GOOS == "windows" {
		name = "nvcuda.dll"
	}
	shared, err := dynlib.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%w: no NVIDIA driver: %w", alloc.ErrNoDevice, err)
	}
	l := new(library)
	err = shared.Bind(map[string]*dynlib.Func{
		"cuInit": &l.init, "cuGetErrorString": &l.errorString,
		"cuDeviceGetCount": &l.deviceCount, "cuDeviceGet": &l.deviceGet, "cuDeviceGetName": &l.deviceName,
		"cuDeviceTotalMem_v2": &l.deviceMemory, "cuDeviceGetAttribute": &l.attribute,
		"cuDevicePrimaryCtxRetain": &l.retain, "cuDevicePrimaryCtxRelease_v2": &l.release, "cuCtxSetCurrent": &l.setCurrent,
		"cuStreamCreate": &l.streamCreate, "cuStreamDestroy_v2": &l.streamDestroy, "cuStreamSynchronize": &l.streamWait,
		"cuEventCreate": &l.eventCreate, "cuEventDestroy_v2": &l.eventDestroy,
		"cuEventRecord": &l.eventRecord, "cuEventSynchronize": &l.eventWait,
		"cuMemAlloc_v2": &l.memAlloc, "cuMemFree_v2": &l.memFree, "cuMemHostAlloc": &l.hostAlloc, "cuMemFreeHost": &l.hostFree,
		"cuMemcpyAsync": &l.memcpy, "cuMemcpy2DAsync_v2": &l.memcpy2D,
		"cuModuleLoadDataEx": &l.moduleLoad, "cuModuleUnload": &l.moduleUnload,
		"cuModuleGetFunction": &l.moduleFunction, "cuFuncSetAttribute": &l.functionSet, "cuLaunchKernel": &l.launchKernel,
	})
	if err == nil {
		err = l.check("start the driver", l.init.Call(0))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", alloc.ErrNoDevice, err)
	}
	return l, nil
})

// check turns a CUresult into an error.
func (l *library) check(what string, result uintptr) error {
	switch code := int32(result); code {
	case 0:
		return nil
	case errorOutOfMemory:
		return fmt.Errorf("%s: %w", what, alloc.ErrNoMemory)
	default:
		var text *byte
		l.errorString.Call(uintptr(code), uintptr(unsafe.Pointer(&text)))
		return fmt.Errorf("%s: %s (CUDA error %d)", what, dynlib.StringAt(text), code)
	}
}

// A gpu is what the driver says of a device before it is opened.
type gpu struct {
	info            alloc.Info
	handle          int32
	units, maxPitch int
	maxShared       int
	tensor64        bool
}

func (l *library) count() (int, error) {
	var n int32
	err := l.check("count devices", l.deviceCount.Call(uintptr(unsafe.Pointer(&n))))
	return int(n), err
}

func (l *library) describe(ordinal int) (gpu, error) {
	var g gpu
	n, err := l.count()
	if err == nil && (ordinal < 0 || ordinal >= n) {
		err = fmt.Errorf("%w: the driver has %d", alloc.ErrNoDevice, n)
	}
	note := func(result uintptr) {
		if err == nil {
			err = l.check("describe the device", result)
		}
	}
	attribute := func(which uintptr) int {
		var v int32
		note(l.attribute.Call(uintptr(unsafe.Pointer(&v)), which, uintptr(g.handle)))
		return int(v)
	}
	var name [256]byte
	note(l.deviceGet.Call(uintptr(unsafe.Pointer(&g.handle)), uintptr(ordinal)))
	note(l.deviceName.Call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)), uintptr(g.handle)))
	note(l.deviceMemory.Call(uintptr(unsafe.Pointer(&g.info.Memory)), uintptr(g.handle)))
	g.info.Name, g.info.Model = fmt.Sprintf("cuda:%d", ordinal), dynlib.String(name[:])
	g.units, g.maxPitch = attribute(attributeMultiprocessorCount), attribute(attributeMaxPitch)
	g.maxShared = max(attribute(attributeMaxShared), 48<<10)
	g.tensor64 = attribute(attributeComputeMajor) >= 9 && attribute(attributeFloat64Slowdown) <= 2
	if old := attribute(attributeComputeMajor) < 5 || attribute(attributeUnifiedAddressing) == 0; old && err == nil {
		err = fmt.Errorf("%w: %s lacks compute capability 5.0 or unified addressing", alloc.ErrNoDevice, g.info.Model)
	}
	return g, err
}

// A primary is a device's primary context, which other CUDA code in the process
// shares, and the pinned memory made in it. Both drivers build on it.
type primary struct {
	*library
	device  int32
	context uintptr
	pinned  *byte
}

func (p *primary) open() error {
	return p.check("open the context", p.retain.Call(uintptr(unsafe.Pointer(&p.context)), uintptr(p.device)))
}

func (p *primary) enter() error { return p.check("enter the context", p.setCurrent.Call(p.context)) }

func (p *primary) pin(n int) ([]byte, error) {
	if err := p.check("pin memory", p.hostAlloc.Call(uintptr(unsafe.Pointer(&p.pinned)), uintptr(n), 0)); err != nil {
		return nil, err
	}
	return unsafe.Slice(p.pinned, n), nil
}

// allow lets a function have more shared memory than the usual 48 KiB.
func (p *primary) allow(function uintptr, sharedBytes int) error {
	return p.check("allow shared memory", p.functionSet.Call(function, functionMaxShared, uintptr(sharedBytes)))
}

func (p *primary) close() error {
	if p.pinned != nil {
		p.hostFree.Call(uintptr(unsafe.Pointer(p.pinned)))
	}
	return p.check("close the context", p.release.Call(uintptr(p.device)))
}

// copySide is the source or the destination in a CUDA_MEMCPY2D.
type copySide struct {
	_, _       uintptr // x and y
	memoryType uint32
	_          uintptr // host
	device     uint64
	_          uintptr // array
	pitch      int
}

func (p *primary) copyRows(stream uintptr, dst uint64, dstPitch int, src uint64, srcPitch int, e alloc.Extent) error {
	request := &struct {
		src, dst      copySide
		width, height int
	}{
		copySide{memoryType: memoryUnified, device: src, pitch: srcPitch},
		copySide{memoryType: memoryUnified, device: dst, pitch: dstPitch},
		e.Width, e.Rows,
	}
	return p.check("copy rows", p.memcpy2D.Call(uintptr(unsafe.Pointer(request)), stream))
}
