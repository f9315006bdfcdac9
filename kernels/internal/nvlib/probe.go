package nvlib

import (
	"errors"
	"fmt"
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Workspace returns the address of memory on the device that lasts until a probe ends.
type Workspace func(bytes int) (addr uint64, err error)

// Probe puts some cells on the device, and gives their address to call. It returns an
// error unless that succeeds and leaves about the wanted value in the first cell.
func (h *Handle) Probe(cells []float32, want float64, call func(addr uint64, workspace Workspace) error) (err error) {
	var buffers []*alloc.Buffer
	defer func() {
		for _, b := range buffers {
			err = errors.Join(err, h.device.Free(b))
		}
	}()
	workspace := func(bytes int) (uint64, error) {
		b, err := h.device.Alloc(bytes)
		if err != nil {
			return 0, err
		}
		buffers = append(buffers, b)
		return b.Addr, nil
	}
	bytes := op.Bytes(cells)
	addr, err := workspace(len(bytes))
	if err != nil {
		return err
	}
	region, extent := alloc.Region{Buffer: buffers[0]}, alloc.Extent{Width: len(bytes), Rows: 1}
	if err := h.device.Upload(region, bytes, 0, extent); err != nil {
		return err
	}
	if err := call(addr, workspace); err != nil {
		return err
	}
	if err := h.device.Download(bytes, 0, region, extent); err != nil {
		return err
	}
	if near := math.Abs(float64(cells[0])-want) < 1e-3; !near {
		return fmt.Errorf("%s gave %v in place of %v", h.library.Name, cells[0], want)
	}
	return nil
}
