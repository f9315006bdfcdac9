package kernels

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/cuda"
	"github.com/daphne-lite/daphne-lite/alloc/host"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
)

// Devices lists the devices of this machine, the host first, and says why each
// other that it looked for is missing.
func Devices() (found []alloc.Info, missing []error) {
	found = append(found, host.New().Info())
	found[0].Model += ", " + isa.Best().String()
	for _, kind := range []struct {
		name string
		list func() ([]alloc.Info, error)
	}{{"cuda", cuda.List}, {"vulkan", vulkan.List}} {
		list, err := kind.list()
		if found = append(found, list...); err != nil {
			missing = append(missing, fmt.Errorf("%s: %w", kind.name, err))
		}
	}
	return found, missing
}

func openDescriptor(name string) (alloc.IAllocationDescriptor, error) {
	kind, number, _ := strings.Cut(name, ":")
	ordinal, err := strconv.Atoi(number)
	switch {
	case err == nil && kind == "cuda":
		return cuda.Open(ordinal)
	case err == nil && kind == "vulkan":
		return vulkan.Open(ordinal, vulkan.Options{})
	default:
		return nil, fmt.Errorf("%q: %w: the names are auto, host, cuda[:N] and vulkan[:N]", name, alloc.ErrNoDevice)
	}
}

// openNamed opens the devices that the configuration names.
func (e *Engine) openNamed() error {
	if name := e.config.Device; name == "" || name == "auto" {
		if name == "" && len(e.devices) > 1 {
			e.chosen = slices.Clone(e.devices[1:])
		}
		return nil
	}
	for name := range strings.SplitSeq(e.config.Device, ",") {
		d, err := e.named(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		if !slices.Contains(e.chosen, d) {
			e.chosen = append(e.chosen, d)
		}
	}
	// The first one's plans serve all, and the host can run a GPU's but not the reverse.
	if len(e.chosen) > 1 && e.chosen[0] == e.host {
		e.chosen[0], e.chosen[1] = e.chosen[1], e.chosen[0]
	}
	return nil
}

// Device returns the context of a device, which it opens if need be.
func (e *Engine) Device(name string) (*alloc.Context, error) {
	d, err := e.named(name)
	if err != nil {
		return nil, err
	}
	return d.context, nil
}

func (e *Engine) named(name string) (*device, error) {
	if name == "cuda" || name == "vulkan" {
		name += ":0"
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed.Load() {
		return nil, alloc.ErrClosed
	}
	if i := slices.IndexFunc(e.devices, func(d *device) bool { return d.name == name }); i >= 0 {
		return e.devices[i], nil
	}
	descriptor, err := openDescriptor(name)
	if err != nil {
		return nil, err
	}
	return e.adopt(descriptor), nil
}

// openBest returns the best real GPU, or nil. The caller holds e.mu.
func (e *Engine) openBest() *device {
	if len(e.devices) > 1 {
		return e.devices[1]
	}
	for _, name := range [...]string{"cuda:0", "vulkan:0"} {
		descriptor, err := openDescriptor(name)
		if err == nil && !descriptor.Info().Software {
			return e.adopt(descriptor)
		}
		if err == nil {
			_ = descriptor.Close() // it was never used
		}
	}
	return nil
}
