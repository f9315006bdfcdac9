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
	captureRelaxed     = 2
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
	streamAwait, memInfo                                        dynlib.Func
	functionSet                                                 dynlib.Func

	hasGraphs                              bool // whether it has the following, which came with CUDA 11.4
	beginCapture, endCapture, instantiate  dynlib.Func
	graphLaunch, graphDestroy, execDestroy dynlib.Func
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
	err = shared.Resolve(map[string]*dynlib.Func{
		"cuInit": &l.init, "cuGetErrorString": &l.errorString,
		"cuDeviceGetCount": &l.deviceCount, "cuDeviceGet": &l.deviceGet, "cuDeviceGetName": &l.deviceName,
		"cuDeviceTotalMem_v2": &l.deviceMemory, "cuDeviceGetAttribute": &l.attribute,
		"cuDevicePrimaryCtxRetain": &l.retain, "cuDevicePrimaryCtxRelease_v2": &l.release, "cuCtxSetCurrent": &l.setCurrent,
		"cuStreamCreate": &l.streamCreate, "cuStreamDestroy_v2": &l.streamDestroy, "cuStreamSynchronize": &l.streamWait,
		"cuStreamWaitEvent": &l.streamAwait, "cuEventCreate": &l.eventCreate, "cuEventDestroy_v2": &l.eventDestroy,
		"cuEventRecord": &l.eventRecord, "cuEventSynchronize": &l.eventWait,
		"cuMemAlloc_v2": &l.memAlloc, "cuMemFree_v2": &l.memFree, "cuMemHostAlloc": &l.hostAlloc, "cuMemFreeHost": &l.hostFree,
		"cuMemcpyAsync": &l.memcpy, "cuMemcpy2DAsync_v2": &l.memcpy2D, "cuMemGetInfo_v2": &l.memInfo,
		"cuModuleLoadDataEx": &l.moduleLoad, "cuModuleUnload": &l.moduleUnload,
		"cuModuleGetFunction": &l.moduleFunction, "cuFuncSetAttribute": &l.functionSet, "cuLaunchKernel": &l.launchKernel,
	})
	l.hasGraphs = shared.Resolve(map[string]*dynlib.Func{
		"cuStreamBeginCapture_v2": &l.beginCapture, "cuStreamEndCapture": &l.endCapture, "cuGraphInstantiateWithFlags": &l.instantiate,
		"cuGraphLaunch": &l.graphLaunch, "cuGraphDestroy": &l.graphDestroy, "cuGraphExecDestroy": &l.execDestroy,
	}) == nil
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
		return fatal(int(code), fmt.Errorf("%s: %s (CUDA error %d)", what, dynlib.StringAt(text), code))
	}
}

// fatal adds [alloc.ErrLost] to the errors after which a context is of no more
// use: those of memory that cannot be corrected, and of a kernel's fault or timeout.
func fatal(code int, err error) error {
	if code == 214 || code == 700 || code == 702 || code == 710 || code >= 714 && code <= 719 {
		return fmt.Errorf("%w: %w", err, alloc.ErrLost)
	}
	return err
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
