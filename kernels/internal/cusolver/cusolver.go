// Package cusolver factorises matrices with NVIDIA's library, if it is installed.
package cusolver

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/dynlib"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cublas"
	"github.com/daphne-lite/daphne-lite/kernels/internal/nvlib"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Handle runs calls on one device. It is safe for concurrent use.
type Handle struct {
	*nvlib.Handle
	entries [routines]entry // whose arguments name the type, and whose sizes have 64 bits
}

// An entry is a routine, and the function that tells how much workspace it needs.
type entry struct{ run, size dynlib.Func }

// Open loads the library; see [nvlib.Library.Open]. It is built on cuBLAS, and so is off if that is.
func Open(device nvlib.Device) (*Handle, error) {
	if cublas.Off() {
		return nil, errors.New("cuSOLVER needs cuBLAS, which is off")
	}
	library := &nvlib.Library{
		Name: "cuSOLVER", Versions: []int{12, 11}, NoMemory: statusAllocFailed,
		Create: "cusolverDnCreate", Destroy: "cusolverDnDestroy", SetStream: "cusolverDnSetStream",
	}
	h := new(Handle)
	funcs := map[string]*dynlib.Func{}
	for r := range routines {
		name := "cusolverDnX" + r.String()
		funcs[name], funcs[name+"_bufferSize"] = &h.entries[r].run, &h.entries[r].size
	}
	var err error
	if h.Handle, err = library.Open(device, funcs, h.probe); err != nil {
		return nil, err
	}
	return h, nil
}

// probe finds Cholesky's factor of a matrix of 2 × 2.
func (h *Handle) probe(candidate *nvlib.Handle) error {
	h.Handle = candidate
	return h.Probe([]float32{4, 2, 2, 10}, 2, func(addr uint64, workspace nvlib.Workspace) error {
		info, err := workspace(op.Int32.Size())
		if err != nil {
			return err
		}
		a := Matrix{Addr: addr, Rows: 2, Cols: 2, Stride: 2}
		return h.Run(&Call{Routine: Potrf, Type: op.Float32, A: a, Info: info, Workspace: workspace})
	})
}

// ErrDeclined says that a call is too large for the library, or got no workspace. Nothing
// has been changed then. It wraps [alloc.ErrNoMemory].
var ErrDeclined = fmt.Errorf("cuSOLVER declines: %w", alloc.ErrNoMemory)

// Run queues a call, and may wait for it. The error may wrap [ErrDeclined].
func (h *Handle) Run(c *Call) error {
	// Parts of the library index cells by 32 bits, even behind its 64-bit interface.
	for _, m := range [...]Matrix{c.A, c.B, c.V} {
		if m.Cols*m.Stride > math.MaxInt32 {
			return declined(c, errors.New("the matrix is too large"))
		}
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	return h.runPinned(c, &pins)
}

func declined(c *Call, reason error) error {
	return fmt.Errorf("%v: %w: %w", c.Routine, ErrDeclined, reason)
}

// pinned returns an address that the library may use until the pins are released.
func pinned[T any](pins *runtime.Pinner, p *T) uintptr {
	pins.Pin(p)
	return uintptr(unsafe.Pointer(p))
}

func (h *Handle) runPinned(c *Call, pins *runtime.Pinner) error {
	e := h.entries[c.Routine]
	const defaults = 0 // in place of a set of options
	args := slices.Concat([]uintptr{defaults}, c.arguments())
	computeType := dataType(c.Type)
	var deviceBytes, hostBytes uintptr
	if err := h.Call(e.size, slices.Concat(args, []uintptr{computeType, pinned(pins, &deviceBytes), pinned(pins, &hostBytes)})...); err != nil {
		return declined(c, err)
	}
	onDevice, err := c.Workspace(max(int(deviceBytes), 1))
	if err != nil {
		return declined(c, err)
	}
	onHost := make([]complex128, hostBytes/16+1)
	if c.Routine == Getrf {
		args = append(args, uintptr(c.List))
	}
	args = append(args, computeType, uintptr(onDevice), deviceBytes, pinned(pins, &onHost[0]), hostBytes, uintptr(c.Info))
	if c.Routine == Gesvdp {
		args = append(args, pinned(pins, &c.Perturbation))
	}
	return h.Call(e.run, args...)
}
