// Package host is the descriptor of the CPU's own memory.
package host

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/bounds"
	"github.com/daphne-lite/daphne-lite/alloc/internal/rowcopy"
)

// A Descriptor supplies host memory. Its buffers lie outside the Go heap, so that a
// failed allocation is an error. They are on huge pages where the system allows.
type Descriptor struct {
	info alloc.Info

	mu      sync.RWMutex
	buffers bounds.BufferTable
}

// New returns a descriptor of the host's memory.
func New() *Descriptor {
	model := fmt.Sprintf("%s, %d threads", runtime.GOARCH, runtime.GOMAXPROCS(0))
	return &Descriptor{info: alloc.Info{Name: "host", Model: model, Memory: usableMemory(), Host: true}}
}

// Info implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Info() alloc.Info { return d.info }

// Alloc implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Alloc(n int) (*alloc.Buffer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.buffers.Admit(n, d.info); err != nil {
		return nil, err
	}
	whole, align, err := reserve(n)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", alloc.ErrNoMemory, err)
	}
	addr := uintptr(unsafe.Pointer(&whole[0]))
	skip := int(-addr & uintptr(align-1))
	return d.buffers.Add(&alloc.Buffer{Addr: uint64(addr) + uint64(skip), Size: n, Bytes: whole[skip:][:n:n], Handle: whole}), nil
}

// Free implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Free(b *alloc.Buffer) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.buffers.Remove(b); err != nil {
		return err
	}
	return release(b.Handle.([]byte))
}

// Upload implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Upload(dst alloc.Region, src []byte, pitch int, e alloc.Extent) error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	err := d.buffers.Transfer(dst, src, pitch, e)
	if err == nil && e.Bytes() > 0 {
		rowcopy.Copy(dst.Buffer.Bytes[dst.Offset:], dst.Pitch, src, pitch, e.Width, e.Rows)
	}
	return err
}

// Download implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Download(dst []byte, pitch int, src alloc.Region, e alloc.Extent) error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	err := d.buffers.Transfer(src, dst, pitch, e)
	if err == nil && e.Bytes() > 0 {
		rowcopy.Copy(dst, pitch, src.Buffer.Bytes[src.Offset:], src.Pitch, e.Width, e.Rows)
	}
	return err
}

// Copy implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Copy(dst, src alloc.Region, e alloc.Extent) error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	err := d.buffers.Regions(e, dst, src)
	if err == nil && e.Bytes() > 0 {
		rowcopy.Copy(dst.Buffer.Bytes[dst.Offset:], dst.Pitch, src.Buffer.Bytes[src.Offset:], src.Pitch, e.Width, e.Rows)
	}
	return err
}

// Wait implements [alloc.IAllocationDescriptor]. The host queues nothing.
func (d *Descriptor) Wait() error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.buffers.Open()
}

// Close implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	buffers, _ := d.buffers.Close()
	var errs []error
	for _, b := range buffers {
		errs = append(errs, release(b.Handle.([]byte)))
	}
	return errors.Join(errs...)
}
