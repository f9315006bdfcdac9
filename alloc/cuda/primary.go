package cuda

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
)

// A primary is a device's primary context, which other CUDA code in the process
// shares, and the pinned memory made in it. Both drivers build on it.
type primary struct {
	*library
	device  int32
	context uintptr
	pinned  *byte

	uploads, uploaded uintptr // a second stream, and an event in it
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

func (p *primary) freeBytes() (int, error) {
	var free, all int
	err := p.check("ask for the free memory", p.memInfo.Call(uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&all))))
	return free, err
}

// allow lets a function have more shared memory than the usual 48 KiB.
func (p *primary) allow(function uintptr, sharedBytes int) error {
	return p.check("allow shared memory", p.functionSet.Call(function, functionMaxShared, uintptr(sharedBytes)))
}

func (p *primary) close() error {
	if p.uploaded != 0 {
		p.eventDestroy.Call(p.uploaded)
	}
	if p.uploads != 0 {
		p.streamDestroy.Call(p.uploads)
	}
	if p.pinned != nil {
		p.hostFree.Call(uintptr(unsafe.Pointer(p.pinned)))
	}
	return p.check("close the context", p.release.Call(uintptr(p.device)))
}

// copySide is the origin or the destination in a CUDA_MEMCPY2D.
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

func (p *primary) copyAhead(stream uintptr, dst, src uint64, n int) error {
	var result uintptr
	then := func(call func() uintptr) {
		if int32(result) == 0 {
			result = call()
		}
	}
	if p.uploads == 0 {
		then(func() uintptr { return p.streamCreate.Call(uintptr(unsafe.Pointer(&p.uploads)), streamNonBlocking) })
	}
	if p.uploaded == 0 {
		then(func() uintptr { return p.eventCreate.Call(uintptr(unsafe.Pointer(&p.uploaded)), eventDisableTiming) })
	}
	then(func() uintptr { return p.memcpy.Call(uintptr(dst), uintptr(src), uintptr(n), p.uploads) })
	then(func() uintptr { return p.eventRecord.Call(p.uploaded, p.uploads) })
	then(func() uintptr { return p.streamAwait.Call(stream, p.uploaded, 0) })
	return p.check("upload", result)
}
