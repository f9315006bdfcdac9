// Package cuda is the descriptor of an NVIDIA GPU.
//
// It loads the driver when the program runs, so it needs neither cgo nor the
// CUDA toolkit. Work is queued on one stream of the device's primary context; a
// second only lets large uploads overlap it.
// With the build tag cuda, the same descriptor calls the driver through
// gorgonia.org/cu, which needs both, and ends the process if there is no GPU.
package cuda

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/bounds"
	"github.com/daphne-lite/daphne-lite/alloc/internal/staging"
)

// A Descriptor is an open GPU. It implements [alloc.Launcher], [alloc.Unloader], [alloc.Repeater]
// and [alloc.Gauge].
type Descriptor struct {
	gpu gpu

	driver driver

	// Loads compile without mu. They hold this for reading, which keeps Close away.
	loading sync.RWMutex

	mu      sync.Mutex
	kernels bounds.KernelTable[*kernel]
	buffers bounds.BufferTable
	ring    *staging.Ring
	pinned  uint64     // the ring's address
	mirror  uint64     // of as much memory on the device, or 0 if that had no room
	kept    *keptGraph // or nil
}

// List describes the GPUs, in the order of their ordinals. If it has to stop
// early, or there is no driver, the error says why.
func List() ([]alloc.Info, error) {
	l, err := system()
	if err != nil {
		return nil, err
	}
	n, err := l.count()
	var list []alloc.Info
	for i := 0; i < n && err == nil; i++ {
		var g gpu
		g, err = l.describe(i)
		if err == nil {
			list = append(list, g.info)
		}
	}
	return list, err
}

// Open opens a GPU. If there is none of that ordinal, the error wraps
// [alloc.ErrNoDevice].
func Open(ordinal int) (*Descriptor, error) {
	d, err := open(ordinal)
	if err != nil {
		return nil, fmt.Errorf("cuda:%d: %w", ordinal, err)
	}
	return d, nil
}

func open(ordinal int) (*Descriptor, error) {
	l, err := system()
	if err != nil {
		return nil, err
	}
	g, err := l.describe(ordinal)
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	p := &primary{library: l, device: g.handle}
	if err := p.open(); err != nil {
		return nil, err
	}
	if err := p.enter(); err != nil {
		return nil, errors.Join(err, p.close())
	}
	drv, err := newDriver(p)
	if err != nil {
		return nil, errors.Join(err, drv.close())
	}
	return newDescriptor(g, drv, staging.SlotBytes), nil
}

func newDescriptor(g gpu, drv driver, slotBytes int) *Descriptor {
	d := &Descriptor{gpu: g, driver: drv, kernels: bounds.KernelTable[*kernel]{}}
	d.ring = staging.New(ringQueue{d}, slotBytes)
	return d
}

// do calls f under the lock, with the context current.
func (d *Descriptor) do(f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.buffers.Open(); err != nil {
		return err
	}
	return d.inContext(f)
}

// inContext calls f with the context current. A context belongs to a thread, and a
// goroutine may move between threads unless it is locked to one.
func (d *Descriptor) inContext(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.driver.enter(); err != nil {
		return err
	}
	return f()
}

// Do calls f with the device's context current, and gives it the CUstream on
// which to queue work of its own. The function must not call d. If the caller is
// locked to its thread, the context is still current there afterwards.
func (d *Descriptor) Do(f func(stream uintptr) error) error {
	return d.do(func() error { return f(d.driver.stream()) })
}

// Info implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Info() alloc.Info { return d.gpu.info }

// Limits implements [alloc.Launcher].
func (d *Descriptor) Limits() alloc.Limits {
	return alloc.Limits{
		Dialect: alloc.PTX, Float64: true, Tensor64: d.gpu.tensor64, Threads: 1024, Groups: math.MaxInt32,
		Args: maxArgs, SharedBytes: d.gpu.maxShared, Subgroup: 32, Units: d.gpu.units, ByteAccess: true, Driver: alloc.NVIDIA,
	}
}

// Alloc implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Alloc(n int) (b *alloc.Buffer, err error) {
	err = d.do(func() error {
		if err := d.buffers.Admit(n, d.gpu.info); err != nil {
			return err
		}
		addr, err := d.driver.alloc(n)
		if err == nil {
			b = d.buffers.Add(&alloc.Buffer{Addr: addr, Size: n})
		}
		return err
	})
	return b, err
}

// FreeBytes implements [alloc.Gauge].
func (d *Descriptor) FreeBytes() (free int, err error) {
	err = d.do(func() error {
		free, err = d.driver.freeBytes()
		return err
	})
	return free, err
}

// Foreign returns a buffer for device memory that other code in the primary
// context has allocated, and will free. [alloc.Context.Wrap] takes it.
func (d *Descriptor) Foreign(addr uint64, size int) *alloc.Buffer {
	return d.buffers.Foreign(addr, size)
}

// Free implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Free(b *alloc.Buffer) error {
	return d.do(func() error {
		if err := d.buffers.Remove(b); err != nil {
			return err
		}
		return errors.Join(d.driver.wait(), d.driver.free(b.Addr))
	})
}

// Upload implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Upload(dst alloc.Region, src []byte, pitch int, e alloc.Extent) error {
	return d.do(func() error {
		if err := d.buffers.Transfer(dst, src, pitch, e); err != nil {
			return err
		}
		return d.ring.Upload(dst, src, pitch, e)
	})
}

// Download implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Download(dst []byte, pitch int, src alloc.Region, e alloc.Extent) error {
	return d.do(func() error {
		if err := d.buffers.Transfer(src, dst, pitch, e); err != nil {
			return err
		}
		return d.ring.Download(dst, pitch, src, e)
	})
}

// Copy implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Copy(dst, src alloc.Region, e alloc.Extent) error {
	return d.do(func() error {
		if err := d.buffers.Regions(e, dst, src); err != nil || e.Bytes() == 0 {
			return err
		}
		return d.copyRows(address(dst), dst.Pitch, address(src), src.Pitch, e)
	})
}

func address(r alloc.Region) uint64 { return r.Buffer.Addr + uint64(r.Offset) }

func (d *Descriptor) copyRows(dst uint64, dstPitch int, src uint64, srcPitch int, e alloc.Extent) error {
	if e.Rows == 1 || dstPitch == e.Width && srcPitch == e.Width {
		return d.driver.copy(dst, src, e.Bytes())
	}
	// The driver may refuse any pitch that it has not chosen itself.
	if max(dstPitch, srcPitch) <= d.gpu.maxPitch && d.driver.copyRows(d.driver.stream(), dst, dstPitch, src, srcPitch, e) == nil {
		return nil
	}
	for i := range e.Rows {
		if err := d.driver.copy(dst+uint64(i*dstPitch), src+uint64(i*srcPitch), e.Width); err != nil {
			return err
		}
	}
	return nil
}

// Wait implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Wait() error { return d.do(d.driver.wait) }

// Close implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Close() error {
	d.loading.Lock()
	defer d.loading.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	buffers, open := d.buffers.Close()
	if !open {
		return nil
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := d.driver.enter()
	if err == nil {
		err = d.driver.wait()
	}
	d.dropGraph()
	if d.mirror != 0 {
		buffers = append(buffers, &alloc.Buffer{Addr: d.mirror})
	}
	// These fail only on a lost device, which the wait has reported.
	for _, b := range buffers {
		_ = d.driver.free(b.Addr)
	}
	for k := range d.kernels {
		_ = d.driver.unload(k)
	}
	clear(d.kernels)
	return errors.Join(err, d.driver.close())
}

// ringQueue is a descriptor as its staging ring sees it.
type ringQueue struct{ *Descriptor }

func (q ringQueue) Pin(n int) ([]byte, error) {
	memory, err := q.driver.pin(n)
	if err != nil {
		return nil, err
	}
	q.pinned = uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
	q.mirror, _ = q.driver.alloc(n) // uploads work without it
	return memory, nil
}

func (q ringQueue) In(dst alloc.Region, offset int, e alloc.Extent, large bool) error {
	from := q.pinned + uint64(offset)
	if large && q.mirror != 0 {
		if err := q.driver.copyAhead(q.driver.stream(), q.mirror+uint64(offset), from, e.Bytes()); err != nil {
			return err
		}
		from = q.mirror + uint64(offset)
	}
	return q.copyRows(address(dst), dst.Pitch, from, e.Width, e)
}

func (q ringQueue) Out(offset int, src alloc.Region, e alloc.Extent) error {
	return q.copyRows(q.pinned+uint64(offset), e.Width, address(src), src.Pitch, e)
}

func (q ringQueue) Mark(slot int) error  { return q.driver.mark(slot) }
func (q ringQueue) Await(slot int) error { return q.driver.await(slot) }
