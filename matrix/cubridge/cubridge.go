//go:build cuda

package cubridge

import (
	"cmp"
	"fmt"

	"gorgonia.org/cu"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/cuda"
	"github.com/daphne-lite/daphne-lite/kernels/op"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// find returns the context and the descriptor of a CUDA device, by its name.
func find(r *matrix.Runtime, device string) (*alloc.Context, *cuda.Descriptor, error) {
	if r == nil {
		return nil, nil, matrix.ErrClosed
	}
	c, err := r.Context(device)
	if err != nil {
		return nil, nil, err
	}
	d, ok := c.Descriptor().(*cuda.Descriptor)
	if !ok {
		return nil, nil, fmt.Errorf("%s is not CUDA's: %w", device, matrix.ErrNoDevice)
	}
	return c, d, nil
}

// Wrap returns a matrix whose copy on the named device is the memory at ptr, in
// which rows start stride cells apart. Until the matrix is closed, that memory
// must not be freed, and may be touched only within [Borrow].
func Wrap[T matrix.Number](r *matrix.Runtime, device string, ptr cu.DevicePtr, rows, cols, stride int) (*matrix.DenseMatrix[T], error) {
	c, d, err := find(r, device)
	if err != nil {
		return nil, err
	}
	var region alloc.Region
	err = d.Do(func(uintptr) error {
		size, base, err := ptr.AddressRange()
		region = alloc.Region{Buffer: d.Foreign(uint64(base), int(size)), Offset: int(ptr - base), Pitch: stride * op.TypeOf[T]().Size()}
		return cmp.Or(err, cu.Synchronize())
	})
	if err != nil {
		return nil, fmt.Errorf("wrap %v: %w", ptr, err)
	}
	return matrix.WrapRegion[T](c, region, rows, cols, r)
}

// Borrow lends f the cells of m on the named device, whose context is current
// meanwhile. It must not keep them, and must not use m's runtime. A matrix that
// is stored narrow is [matrix.ErrType].
func Borrow[T matrix.Number](m *matrix.DenseMatrix[T], device string, mode matrix.Mode, f func(ptr cu.DevicePtr, stride int) error) error {
	c, d, err := find(m.Runtime(), device)
	if err != nil {
		return err
	}
	lease, err := m.Acquire(c, mode)
	if err != nil {
		return err
	}
	defer lease.Abort()
	err = d.Do(func(uintptr) error {
		if err := cu.Synchronize(); err != nil {
			return err
		}
		return cmp.Or(f(cu.DevicePtr(lease.Addr), lease.Pitch/op.TypeOf[T]().Size()), cu.Synchronize())
	})
	if err == nil {
		lease.Release()
	}
	return err
}
