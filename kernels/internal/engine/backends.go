package engine

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/cuda"
	"github.com/daphne-lite/daphne-lite/alloc/host"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
)

// This file knows the built-in backends by name.

// Devices lists the devices of this machine, the host first, and says why each
// other that it looked for is missing.
func Devices() (found []alloc.Info, missing []error) {
	found = append(found, host.New().Info())
	found[0].Model += ", " + isa.Best().String()
	for _, kind := range []string{"cuda", "vulkan"} {
		list, err := listBackend(kind)
		found = append(found, list...)
		if err != nil {
			missing = append(missing, fmt.Errorf("%s: %w", kind, err))
		}
	}
	return found, missing
}

func listBackend(kind string) ([]alloc.Info, error) {
	switch kind {
	case "cuda":
		return cuda.List()
	case "vulkan":
		return vulkan.List()
	default:
		return nil, nil
	}
}

func openBackend(name string) (alloc.IAllocationDescriptor, error) {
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
